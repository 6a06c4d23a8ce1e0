//! What the tracks hold, computed exactly.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::finding::{Finding, Sighted};
use super::reply::rounded;
use super::wording::{counted, length, plural};
use super::{Reason, Source};
use crate::clock::{Span, seconds_between};
use crate::knowledge::Kind;
use crate::memory::Window;
use crate::question::{Activity, Form, Intent, Tense, Wanted};

/// A track below this confidence is not counted, but it does make a "none" unsure.
const BELIEVED: f32 = 0.75;
/// The confidence in having seen nothing: the detector misses small and hidden things.
const IN_NOTHING: f32 = 0.9;
/// Movement at a moment is judged over this long.
const GLANCE: SignedDuration = SignedDuration::from_secs(2);

pub struct Facts<'a> {
    pub form: Form,
    pub subject: &'a Kind,
    pub wanted: &'a Wanted,
    pub first: bool,
    pub windows: &'a [Window],
    pub now: Timestamp,
    /// Where and when, with leading spaces, for the statement.
    pub place: &'a str,
    pub period: &'a str,
}

impl Facts<'_> {
    pub fn find(&self) -> Finding {
        let matching = Sighted::all(self.windows)
            .filter(|seen| self.subject.labels.contains(&seen.track.label) && self.takes_part(seen));
        let (mut believed, faint): (Vec<_>, Vec<_>) = matching.partition(|seen| seen.track.confidence >= BELIEVED);
        let only_faint = believed.is_empty() && !faint.is_empty();
        if only_faint {
            believed = faint;
        }
        believed.sort_by_key(|seen| std::cmp::Reverse((self.event_time(seen), seen.track.stay.from)));

        let mut finding = match self.form.intent {
            Intent::Presence => self.presence(&believed),
            Intent::Count => self.count(&believed, self.how_many(believed.len())),
            Intent::Peak => self.peak(&believed),
            _ => self.about_one(&believed),
        };
        if only_faint {
            finding.doubts.push((Reason::WeakEvidence, "the detector is not sure of what it saw".into()));
        }
        if believed.is_empty() && self.came_or_went_unseen() {
            finding.doubts.push((Reason::WeakEvidence, "one came or went without my seeing it move".into()));
        }
        finding
    }

    /// In poor light the detector may find an animal only while it pauses.
    fn came_or_went_unseen(&self) -> bool {
        let unexplained = |Sighted { window, track, .. }: Sighted| {
            let while_watching =
                |time: Timestamp| window.watched.iter().any(|run| run.from + GLANCE < time && time + GLANCE < run.to);
            self.subject.labels.contains(&track.label)
                && track.stay.from + GLANCE < track.stay.to
                && !track.moved_during(track.stay)
                && (while_watching(track.stay.from) || while_watching(track.stay.to))
        };
        matches!(self.form.activity, Activity::Arrived | Activity::Left | Activity::Moving)
            && Sighted::all(self.windows).any(unexplained)
    }

    fn takes_part(&self, Sighted { window, track, .. }: &Sighted) -> bool {
        let stay = track.stay;
        let span = if window.span.is_moment() { Span::ending_at(window.span.to, GLANCE) } else { window.span };
        match self.form.activity {
            Activity::Any => true,
            // Nothing has arrived that was parked when it was first seen, or well inside the camera's first frame.
            Activity::Arrived => {
                span.contains(stay.from)
                    && (window.began != Some(stay.from) || track.first_place().touches_border())
                    && track.moved_during(Span { from: stay.from, to: stay.from + 2 * GLANCE })
            }
            Activity::Left => {
                !window.is_in_view(track)
                    && span.contains(stay.to)
                    && track.moved_during(Span::ending_at(stay.to, 2 * GLANCE))
            }
            Activity::Moving => track.moved_during(span),
            Activity::Still => span
                .overlap(&stay)
                .is_some_and(|part| track.rested_during(part, GLANCE.min(part.to.duration_since(part.from)))),
        }
    }

    fn event_time(&self, Sighted { window, track, .. }: &Sighted) -> Timestamp {
        match self.form.activity {
            _ if self.first => track.stay.from,
            Activity::Arrived => track.stay.from,
            Activity::Moving => track.last_step(),
            _ if window.is_in_view(track) => window.span.to,
            _ => track.stay.to.min(window.span.to),
        }
    }

    /// "2 people were in view on the porch camera in the last minute"
    fn how_many(&self, count: usize) -> String {
        let now = self.windows.iter().all(|window| window.span == Span::moment(self.now));
        let be = [["were", "was"], ["are", "is"]][usize::from(now)][usize::from(count == 1)];
        let verb = match self.form.activity {
            Activity::Any => format!("{be} in view"),
            Activity::Arrived => "arrived".into(),
            Activity::Left => "left".into(),
            Activity::Moving if now => format!("{be} moving"),
            Activity::Moving => "passed or moved".into(),
            Activity::Still => format!("{be} standing still"),
        };
        format!("{} {verb}{}{}", counted(count, &self.subject.name), self.place, self.period)
    }

    fn presence(&self, seen: &[Sighted]) -> Finding {
        let holds = self.wanted.contains(&seen.len());
        let answer = if holds { "yes" } else { "no" };
        // The count of a crowd is far less certain than the yes, so the sentence claims only what was asked.
        let statement = match *self.wanted.start() {
            least @ 1.. if seen.len() > least => format!("{answer}: at least {}", self.how_many(least)),
            _ => format!("{answer}: {}", self.how_many(seen.len())),
        };
        let mut finding = finding(answer.into(), json!(holds), statement, seen);
        // Seeing more can change the answer only while the count has a bound left to cross.
        finding.needs_full_watch = seen.len() < *self.wanted.start() || (holds && *self.wanted.end() != usize::MAX);
        if *self.wanted.start() <= 1 {
            finding.confidence = seen.iter().map(|seen| seen.track.confidence).fold(finding.confidence, f32::max);
        }
        finding
    }

    fn count(&self, seen: &[Sighted], statement: String) -> Finding {
        Finding { needs_full_watch: true, ..finding(seen.len().to_string(), json!(seen.len()), statement, seen) }
    }

    fn peak(&self, seen: &[Sighted]) -> Finding {
        let mut changes: Vec<(Timestamp, bool)> =
            seen.iter().flat_map(|seen| [(seen.track.stay.from, false), (seen.track.stay.to, true)]).collect();
        changes.sort();
        let levels = changes.into_iter().scan(0, |level: &mut usize, (time, leaves)| {
            *level = if leaves { *level - 1 } else { *level + 1 };
            Some((*level, time))
        });
        let busiest = levels.max().map(|(_, time)| time);
        let together: Vec<Sighted> =
            seen.iter().filter(|seen| busiest.is_some_and(|time| seen.track.stay.contains(time))).copied().collect();
        let noun = plural(&self.subject.name);
        self.count(
            &together,
            format!("the most {noun} in view at once{}{} was {}", self.place, self.period, together.len()),
        )
    }

    /// When, how long or which way, of the track that is meant. `seen` has the latest first.
    fn about_one(&self, seen: &[Sighted]) -> Finding {
        let in_view = |seen: &&Sighted| seen.window.is_in_view(seen.track);
        let chosen = match (self.form.intent, self.form.tense) {
            _ if self.first => seen.last(),
            (Intent::Duration, Tense::Now) => seen.iter().rfind(in_view).or(seen.first()),
            (Intent::Duration, Tense::Past) => seen.iter().find(|seen| !in_view(seen)).or(seen.first()),
            _ => seen.first(),
        };
        let Some(chosen) = chosen else {
            return Finding { needs_full_watch: true, ..finding("none".into(), Value::Null, self.how_many(0), &[]) };
        };

        let (track, place, here) = (chosen.track, self.place, in_view(&chosen));
        let it = format!("the {}", track.label.name());
        let (answer, value, statement) = match self.form.intent {
            Intent::Duration => {
                let seconds = seconds_between(track.stay.from, if here { self.now } else { track.stay.to });
                let was = if here { "has been" } else { "was" };
                (
                    length(seconds),
                    json!(rounded(seconds, 1)),
                    format!("{it} {was} in view{place} for {}", length(seconds)),
                )
            }
            Intent::Direction => {
                let span =
                    if self.form.tense == Tense::Now { Span::ending_at(track.last_step(), GLANCE) } else { track.stay };
                let [across, down] = track.travel(span);
                let way = if across.abs() > down.abs() {
                    ["left", "right"][usize::from(across > 0.0)]
                } else {
                    ["up", "down"][usize::from(down > 0.0)]
                };
                (way.into(), json!(way), format!("{it} went {way} in the picture{place}"))
            }
            _ => {
                let seconds = seconds_between(self.event_time(chosen), self.now);
                let when = if seconds == 0.0 { "just now".into() } else { format!("{} ago", length(seconds)) };
                let event = match self.form.activity {
                    _ if self.first => "was first seen",
                    Activity::Arrived => "arrived",
                    Activity::Left => "left",
                    Activity::Moving => "last moved",
                    Activity::Any | Activity::Still => "was last seen",
                };
                (when.clone(), json!(rounded(seconds, 1)), format!("{it} {event}{place} {when}"))
            }
        };
        let mut finding = finding(answer, value, statement, &[*chosen]);
        // There may have been a later one during a gap.
        finding.needs_full_watch = self.form.intent == Intent::When && !here;
        if self.form.intent == Intent::Duration && self.form.tense == Tense::Now && !here {
            finding.doubts.push((Reason::WeakEvidence, "it is not in view now".into()));
        }
        finding
    }
}

fn finding(answer: String, value: Value, statement: String, seen: &[Sighted]) -> Finding {
    let total: f32 = seen.iter().map(|seen| seen.track.confidence).sum();
    Finding {
        answer,
        value,
        statement,
        confidence: if seen.is_empty() { IN_NOTHING } else { total / seen.len() as f32 },
        source: Source::Facts,
        exhibits: seen.iter().take(super::MOST_EVIDENCE).map(Sighted::exhibit).collect(),
        needs_full_watch: false,
        doubts: Vec::new(),
    }
}
