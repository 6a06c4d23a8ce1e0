//! Two sides set against each other: which had more, and which came first.

use std::cmp::Ordering;

use anyhow::Result;
use serde_json::Value;

use super::{Facts, RELIABILITY, Sighted, tally};
use crate::answer::finding::Finding;
use crate::answer::wording::length;
use crate::clock::seconds_between;
use crate::question::{Activity, Pick, Relation};
use crate::scores::logistic;

impl<'a> Facts<'a> {
    pub fn compare(&self, other: &Facts<'a>, relation: Relation) -> Result<Finding> {
        let sides = [self.counted()?, other.counted()?];
        let [own, others] = sides.each_ref().map(|side| side.iter().filter(|seen| seen.is_believed()).count());
        let lead = tally(&sides[0]).less(tally(&sides[1]));
        let (fewer, no_more) = (lead.chance_under(-0.5), lead.chance_under(0.5));
        let grounds = format!("{}, and {}", self.how_many(own), other.how_many(others));
        let (wanted, chance) = match relation {
            Relation::Greater => (Ordering::Greater, 1.0 - no_more),
            Relation::Less => (Ordering::Less, fewer),
            Relation::Equal => (Ordering::Equal, no_more - fewer),
        };
        let holds = own.cmp(&others) == wanted;
        let finding = match self.asks_which() {
            true if own == others => Finding::new("neither", Value::Null, grounds, RELIABILITY * (no_more - fewer)),
            true => Finding::new(
                if holds { self } else { other }.noun(2),
                Value::Null,
                grounds,
                RELIABILITY * fewer.max(1.0 - no_more),
            ),
            false => Finding::yes_or_no(holds, &grounds, RELIABILITY * if holds { chance } else { 1.0 - chance }),
        };
        let shown = sides.iter().flat_map(|side| side.iter().filter(|seen| seen.is_believed()).take(5));
        Ok(finding.among(own + others).showing(shown.map(Sighted::exhibit)).unless_unwatched(true))
    }

    /// Each side stands for its first appearance, unless it picks another.
    pub fn order(&self, other: &Facts<'a>, relation: Relation) -> Result<Finding> {
        let time = |seen: &Sighted| if self.activity == Activity::Left { seen.stay.to } else { seen.stay.from };
        let (mut both, sides) = (Vec::new(), [self.sighted()?, other.sighted()?]);
        let candidates = sides.iter().flatten().filter(|seen| seen.is_believed()).count();
        let roles = [(self, relation == Relation::Greater), (other, relation == Relation::Less)];
        for ((side, comes_later), seen) in roles.into_iter().zip(sides) {
            let believed = seen.iter().copied().filter(Sighted::is_believed);
            // Any white car will do for "did a white car come after it?"
            let takes_latest = comes_later && !side.subjects[0].definite && !self.asks_which();
            let usual = if takes_latest { believed.max_by_key(time) } else { believed.min_by_key(time) };
            let picked = matches!(side.subjects[0].pick, Some(Pick::FromFirst(_) | Pick::FromLast(_)));
            match if picked { side.choose(&seen) } else { usual } {
                Some(one) => both.push(one),
                None => return Ok(side.nothing(&seen).among(candidates)),
            }
        }
        let gap = seconds_between(time(&both[0]), time(&both[1]));
        let (earlier, later) = if gap >= 0.0 { (self, other) } else { (other, self) };
        let did = if self.activity == Activity::Left { "left" } else { "came" };
        let grounds =
            format!("the {} {did} {} before the {}{}", earlier.noun(1), length(gap.abs()), later.noun(1), self.place);
        let confidence = both[0].chance * both[1].chance * logistic(4.0 * gap.abs() as f32);
        let holds = if relation == Relation::Greater { gap < 0.0 } else { gap > 0.0 };
        let finding = match self.asks_which() {
            true => Finding::new(
                format!("the {}", if holds { self } else { other }.noun(1)),
                Value::Null,
                grounds,
                confidence,
            ),
            false => Finding::yes_or_no(holds, &grounds, confidence),
        };
        Ok(finding.among(candidates).showing(both.iter().map(Sighted::exhibit)).unless_unwatched(true))
    }

    /// "More cars or more vans?" wants a side, where "more cars than vans?" wants a yes or a no.
    fn asks_which(&self) -> bool {
        self.query.says("or") && !["than", "before", "after", "as"].iter().any(|word| self.query.says(word))
    }
}
