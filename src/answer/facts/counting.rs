//! Whether there were any, how many, and the most at once.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{Facts, RELIABILITY, Sighted, tally};
use crate::answer::finding::Finding;
use crate::answer::place::Place;
use crate::clock::Span;
use crate::question::Activity;

/// The chance that one more person in a crowd, or one more passer-by, is not hidden, merged or counted twice.
const COUNTED_ONCE: f32 = 0.965;

impl<'a> Facts<'a> {
    /// Those that would be counted: each track once, but each crossing of a line and each entry to a zone.
    pub(super) fn counted(&self) -> Result<Vec<Sighted<'a>>> {
        let mut seen = self.sighted()?;
        let of_events = self.query.says("times")
            || self.query.says("often")
            || [Activity::Arrived, Activity::Left].contains(&self.activity);
        // In one whole picture, a track has only one stay.
        if !of_events && !self.lookouts.iter().all(|lookout| matches!(lookout[..], [] | [Place::Whole])) {
            let mut tracks = std::collections::HashSet::new();
            seen.retain(|seen| tracks.insert(std::ptr::from_ref(seen.track)) || seen.stay.is_moment());
        }
        Ok(seen)
    }

    pub fn presence(&self) -> Result<Finding> {
        if self.subjects.len() > 1
            && !self.query.says("or")
            && self.query.wanted == (1..=usize::MAX)
            && !self.query.negated
        {
            return self.presence_of_each();
        }
        let subject = &self.subjects[0];
        let is_singular = subject.definite && !subject.is_plural();
        if subject.pick.is_some() || (is_singular && self.activity == Activity::Left && subject.kind.is_mover()) {
            return self.is_so();
        }
        let mut seen = self.counted()?;
        if self.query.asks_at_once() {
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
            .counting(believed.len())
            .showing(believed.iter().map(Sighted::exhibit))
            .unless_unwatched(needs_full_watch))
    }

    /// "Is there a man and a dog?"
    fn presence_of_each(&self) -> Result<Finding> {
        let mut each: Vec<Finding> =
            self.subjects.chunks(1).map(|subjects| Facts { subjects, ..*self }.presence()).collect::<Result<_>>()?;
        if let Some(missing) = each.iter().position(|finding| finding.value == false) {
            let found = each.iter().filter(|finding| finding.value == true).count();
            return Ok(Finding { count: None, ..each.swap_remove(missing) }.among(found));
        }
        let grounds =
            Vec::from_iter(each.iter().map(|finding| finding.statement.trim_start_matches("yes: "))).join(", and ");
        let confidence = each.iter().map(|finding| finding.confidence).product();
        Ok(Finding::yes_or_no(true, &grounds, confidence)
            .among(each.len())
            .showing(each.into_iter().flat_map(|finding| finding.exhibits)))
    }

    /// "Was the last car red?", "Has she left?": first which one is meant, and then whether it is so.
    fn is_so(&self) -> Result<Finding> {
        let (subject, whole) = (&self.subjects[0], Vec::from_iter(self.lookouts.iter().map(|_| vec![Place::Whole])));
        let lookouts = if subject.pick.is_some() { &whole } else { self.lookouts };
        let any = Facts { activity: Activity::Any, course: None, stay: None, lookouts, ..*self };
        let seen = any.sighted()?;
        let Some(one) = any.choose(&seen) else {
            let Finding { statement, confidence, basis, .. } = any.nothing(&seen);
            return Ok(Finding::yes_or_no(self.query.negated, &statement, confidence)
                .among(basis.candidates)
                .unless_unwatched(true));
        };
        let acts = self
            .stays(Sighted { stay: one.track.stay, ..one })
            .map(|stay| self.acting(stay).chance)
            .fold(0.0, f32::max);
        let asked = subject.traits.iter().filter(|said| self.is_asked_of_one(subject, said));
        let chance = acts * self.likeness(subject).of_traits(&one, asked)?;
        let holds = chance >= 0.5;
        let claim = self.how_many(1).replacen('1', "the", 1);
        let grounds = match self.activity {
            _ if holds => claim,
            Activity::Left if one.is_in_view() => format!("the {} is still in view{}", self.noun(1), self.place),
            _ => format!("\"{claim}\" is not true of that {}", one.track.label.name()),
        };
        let confidence = RELIABILITY * one.chance * chance.max(1.0 - chance);
        Ok(any
            .resting_on(Finding::yes_or_no(holds != self.query.negated, &grounds, confidence), &one, &seen)
            .showing([one.exhibit()])
            .unless_unwatched(!holds && !one.is_in_view()))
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
        .counting(count)
        .showing(believed.iter().map(Sighted::exhibit))
        .unless_unwatched(true)
}

/// Those that were there when the most were. A tracker holds a lost object for a moment after it is found anew, so
/// the crowd must last a little.
fn busiest<'a>(seen: &[Sighted<'a>]) -> Vec<Sighted<'a>> {
    let stay = |seen: &Sighted| {
        let stay = seen.in_question();
        let trim = if seen.is_in_view() { SignedDuration::ZERO } else { SignedDuration::from_millis(600) };
        Span { to: (stay.to - trim).max(stay.from), ..stay }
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
