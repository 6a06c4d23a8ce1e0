//! Whether there were any, how many, and the most at once.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::{Facts, RELIABILITY, Sighted, tally};
use crate::answer::finding::Finding;
use crate::answer::wording::described;
use crate::question::Activity;

/// The chance that one more person in a crowd, or one more passer-by, is not hidden, merged or counted twice.
const COUNTED_ONCE: f32 = 0.965;

/// Words that ask about one moment of a span, rather than the whole of it.
const AT_ONCE: [&str; 6] = ["at once", "same time", "together", "simultaneously", "one time", "at a time"];

impl<'a> Facts<'a> {
    /// Those that would be counted: each track once, but each crossing of a line and each entry to a zone.
    pub(super) fn counted(&self) -> Result<Vec<Sighted<'a>>> {
        let mut seen = self.sighted()?;
        let of_events = self.query.says("times")
            || self.query.says("often")
            || [Activity::Arrived, Activity::Left].contains(&self.activity);
        let mut tracks = std::collections::HashSet::new();
        seen.retain(|seen| tracks.insert(std::ptr::from_ref(seen.track)) || of_events || seen.stay.is_moment());
        Ok(seen)
    }

    pub fn presence(&self) -> Result<Finding> {
        if self.subjects.len() > 1
            && self.query.says("and")
            && self.query.wanted == (1..=usize::MAX)
            && !self.query.negated
        {
            return self.presence_of_each();
        }
        let mut seen = self.counted()?;
        if self.subjects[0].pick.is_some() && self.subjects[0].traits.iter().any(|said| said.follows_noun) {
            return self.is_so(&seen);
        }
        if AT_ONCE.iter().any(|phrase| self.query.says(phrase)) {
            seen = busiest(&seen);
        }
        let (wanted, believed) = (&self.query.wanted, believed(&seen));
        let chance = tally(&seen).chance_within(wanted);
        let within = wanted.contains(&believed.len());
        // The count of a crowd is far less certain than the yes, so the sentence claims only what was asked.
        let grounds = match *wanted.start() {
            least @ 1.. if within && believed.len() > least && *wanted.end() == usize::MAX => {
                format!("at least {}", self.how_many(least))
            }
            _ => self.how_many(believed.len()),
        };
        let is_close = |bound: usize| bound > 1 && believed.len().abs_diff(bound) <= 1;
        let miscount = if is_close(*wanted.start()) || is_close(*wanted.end()) {
            COUNTED_ONCE.powf(believed.len() as f32 / 2.0)
        } else {
            1.0
        };
        let confidence = RELIABILITY * miscount * if within { chance } else { 1.0 - chance };
        // Seeing more can change the answer only while the count has a bound left to cross.
        let needs_full_watch = believed.len() < *wanted.start() || (within && *wanted.end() != usize::MAX);
        Ok(Finding::yes_or_no(within != self.query.negated, &grounds, confidence)
            .showing(believed.iter().map(Sighted::exhibit))
            .unless_unwatched(needs_full_watch))
    }

    /// "Is there a man and a dog?"
    fn presence_of_each(&self) -> Result<Finding> {
        let mut each: Vec<Finding> =
            self.subjects.chunks(1).map(|subjects| Facts { subjects, ..*self }.presence()).collect::<Result<_>>()?;
        if let Some(missing) = each.iter().position(|finding| finding.value == false) {
            return Ok(each.swap_remove(missing));
        }
        let grounds =
            Vec::from_iter(each.iter().map(|finding| finding.statement.trim_start_matches("yes: "))).join(", and ");
        let confidence = each.iter().map(|finding| finding.confidence).product();
        Ok(Finding::yes_or_no(true, &grounds, confidence)
            .showing(each.into_iter().flat_map(|finding| finding.exhibits)))
    }

    /// "Was the last car red?"
    fn is_so(&self, seen: &[Sighted<'a>]) -> Result<Finding> {
        let (subject, Some(one)) = (&self.subjects[0], self.choose(seen)) else {
            let Finding { statement, confidence, .. } = self.nothing(seen);
            return Ok(Finding::yes_or_no(self.query.negated, &statement, confidence).unless_unwatched(true));
        };
        let chance = self.likeness(subject).of_traits(&one, subject.traits.iter().filter(|said| said.follows_noun))?;
        let grounds = format!(
            "that {} {} {}",
            one.track.label.name(),
            if chance >= 0.5 { "fits" } else { "does not fit" },
            format_args!("\"{}\"", described(subject, 1))
        );
        Ok(Finding::yes_or_no((chance >= 0.5) != self.query.negated, &grounds, one.chance * chance.max(1.0 - chance))
            .showing([one.exhibit()]))
    }

    pub fn count(&self) -> Result<Finding> {
        let seen = self.counted()?;
        Ok(number_of(&seen, |count| self.how_many(count)))
    }

    pub fn peak(&self) -> Result<Finding> {
        let statement = |count| format!("the most {} at once{}{} was {count}", self.noun(2), self.place, self.period());
        Ok(number_of(&busiest(&self.sighted()?), statement))
    }
}

fn believed<'a>(seen: &[Sighted<'a>]) -> Vec<Sighted<'a>> {
    seen.iter().copied().filter(Sighted::is_believed).collect()
}

/// A count is right if it is within a tenth, so one under ten must be exact.
fn number_of(seen: &[Sighted], statement: impl Fn(usize) -> String) -> Finding {
    let believed = believed(seen);
    let (count, slack) = (believed.len(), believed.len() / 10);
    let confidence = RELIABILITY
        * COUNTED_ONCE.powi(count.min(9) as i32)
        * tally(seen).chance_within(&(count - slack..=count + slack));
    Finding::new(count.to_string(), json!(count), statement(count), confidence)
        .showing(believed.iter().map(Sighted::exhibit))
        .unless_unwatched(true)
}

/// Those that were there when the most were. A tracker holds a lost object for a moment after it is found anew, so
/// the crowd must last a little.
fn busiest<'a>(seen: &[Sighted<'a>]) -> Vec<Sighted<'a>> {
    let stay = |seen: &Sighted| {
        let stay = seen.in_question();
        let trim = if seen.is_in_view() { jiff::SignedDuration::ZERO } else { jiff::SignedDuration::from_millis(600) };
        crate::clock::Span { to: (stay.to - trim).max(stay.from), ..stay }
    };
    let mut changes: Vec<(Timestamp, bool)> =
        believed(seen).iter().flat_map(|seen| [(stay(seen).from, false), (stay(seen).to, true)]).collect();
    changes.sort();
    let levels = changes.into_iter().scan(0, |level: &mut usize, (time, leaves)| {
        *level = if leaves { *level - 1 } else { *level + 1 };
        Some((*level, time))
    });
    match levels.max() {
        Some((_, time)) => seen.iter().filter(|seen| stay(seen).contains(time)).copied().collect(),
        None => seen.to_vec(),
    }
}
