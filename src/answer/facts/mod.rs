//! What the tracks hold, computed exactly. Each track that might be meant has a chance, and from those come both the
//! answer and the confidence in it.

mod activity;
mod choosing;
mod comparison;
mod counting;
mod likeness;
mod recap;
mod sighted;
mod single;
mod statement;

use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::Result;
use jiff::ZonedDateTime;
use rayon::prelude::*;

pub use likeness::{is_colourless, is_unverifiable};
pub use sighted::Sighted;
pub use single::chosen_among;

use super::chance::Tally;
use super::finding::Finding;
use super::place::Place;
use super::sight::Sight;
use crate::clock::Span;
use crate::memory::{Track, Window};
use crate::question::{Activity, Course, Intent, Pick, Query, Subject, Trait};
use likeness::Likeness;

/// The confidence in having seen nothing, and in what was plainly seen. The detector misses small and hidden things.
const RELIABILITY: f32 = 0.96;
/// How long a stay must be to be loitering, when the question does not say.
const LOITERING_SECONDS: f64 = 15.0;
/// Less likely tracks make no difference to an answer.
const NEGLIGIBLE: f32 = 0.02;
/// A long history is weighed on every core, in parts of this size.
const TRACKS_A_TASK: usize = 2048;
/// The one that is meant by "the last" is among this many.
const ENOUGH: usize = 32;

/// Where to look on one camera. Nowhere, if the camera does not show the place.
pub type Lookout<'a> = Vec<Place<'a>>;

#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub sight: &'a Sight,
    pub query: &'a Query,
    pub subjects: &'a [Subject],
    pub activity: Activity,
    pub course: Option<Course>,
    /// The seconds that a stay must last.
    pub stay: Option<&'a RangeInclusive<f64>>,
    pub windows: &'a [Window],
    pub lookouts: &'a [Lookout<'a>],
    pub now: &'a ZonedDateTime,
    pub is_live: bool,
    /// With a leading space, for the statement.
    pub place: &'a str,
}

impl<'a> Facts<'a> {
    /// Every track that might be one of the subjects, the latest first. For a question that is only about the latest,
    /// the earlier ones may be left out.
    pub fn sighted(&self) -> Result<Vec<Sighted<'a>>> {
        let mut found = Vec::new();
        for (camera, window) in self.windows.iter().enumerate() {
            let mut parts = window.tracks.rchunks(TRACKS_A_TASK);
            let latest = self.sighted_among(camera, parts.next().unwrap_or_default())?;
            let is_enough =
                self.wants_only_latest() && latest.iter().filter(|seen| seen.is_believed()).count() >= ENOUGH;
            found.extend(latest);
            if !is_enough && parts.len() > 0 {
                let earlier = Vec::from_iter(parts).into_par_iter().map(|tracks| self.sighted_among(camera, tracks));
                found.extend(earlier.collect::<Result<Vec<_>>>()?.into_iter().flatten());
            }
        }
        found.sort_by_cached_key(|seen| std::cmp::Reverse((seen.time_of(self.activity), seen.stay.from)));
        Ok(found)
    }

    fn sighted_among(&self, camera: usize, tracks: &'a [Arc<Track>]) -> Result<Vec<Sighted<'a>>> {
        // What surely has another label of traffic is passed over at a glance.
        let may_be_meant = |track: &&Arc<Track>| {
            !track.label.is_traffic()
                || self.subjects.iter().any(|subject| track.verdict.confidence_in(&subject.kind.labels) > 0.0)
        };
        let mut found = Vec::new();
        for track in tracks.iter().rev().filter(may_be_meant) {
            let (seen, first) = (Sighted::of(camera, &self.windows[camera], track), found.len());
            found.extend(self.stays(seen).map(|stay| self.acting(stay)).filter(|stay| stay.chance > 0.0));
            if found.len() > first {
                let fit = self
                    .subjects
                    .iter()
                    .try_fold(0f32, |best, subject| anyhow::Ok(best.max(self.fit(&seen, subject)?)))?;
                found[first..].iter_mut().for_each(|stay| stay.chance *= fit);
            }
        }
        found.retain(|stay| stay.chance > NEGLIGIBLE);
        Ok(found)
    }

    fn wants_only_latest(&self) -> bool {
        let is_of_one =
            [Intent::When, Intent::Duration, Intent::Direction, Intent::Colour, Intent::Choice, Intent::Open];
        is_of_one.contains(&self.query.form.intent)
            && matches!(self.subjects[0].pick, None | Some(Pick::FromLast(..ENOUGH)))
    }

    /// Its stays in the places asked about, each with the chance that it was there. To cross a line takes a moment.
    fn stays(&self, seen: Sighted<'a>) -> impl Iterator<Item = Sighted<'a>> {
        let (track, span) = (seen.track, seen.window.span);
        let counts_crossings =
            [Activity::Arrived, Activity::Left, Activity::Moving].contains(&self.activity) && !span.is_moment();
        self.lookouts[seen.camera].iter().flat_map(move |place| {
            let visits: Vec<Span> = match place {
                Place::Whole => Vec::new(),
                Place::Line(line) if counts_crossings => {
                    let crossings = track.path.crossings(track.stay, line).into_iter();
                    let unwanted = |inward: bool| if inward { Activity::Left } else { Activity::Arrived };
                    crossings
                        .filter(|crossing| self.activity != unwanted(crossing.inward))
                        .map(|crossing| Span::moment(crossing.time))
                        .collect()
                }
                _ => track.path.visits(track.stay, |rect| place.holds(rect)),
            };
            let stays = visits.into_iter().chain(matches!(place, Place::Whole).then_some(track.stay));
            let is_in_span =
                move |it: &Sighted| it.stay.overlap(&span).is_some() || (it.is_in_view() && it.stay.from <= span.to);
            let mut stays = stays.map(move |stay| Sighted { stay, chance: 1.0, ..seen }).filter(is_in_span).peekable();
            let misplaced = (stays.peek().is_none() && place.trust() < 1.0)
                .then(|| Sighted { chance: 1.0 - place.trust(), ..seen });
            stays.chain(misplaced)
        })
    }

    fn acting(&self, seen: Sighted<'a>) -> Sighted<'a> {
        let is_crossing = seen.stay.is_moment() && seen.stay != seen.track.stay;
        let activity = if is_crossing { 1.0 } else { seen.chance_of(self.activity) };
        let lasted = self.least_stay().is_none_or(|stay| stay.contains(&seen.seconds(self.activity)));
        let course = self.course.map_or(1.0, |course| seen.chance_of_course(course));
        Sighted { chance: seen.chance * activity * course * f32::from(lasted), ..seen }
    }

    fn least_stay(&self) -> Option<RangeInclusive<f64>> {
        let loiters = self.activity == Activity::Loitering;
        self.stay.cloned().or(loiters.then_some(LOITERING_SECONDS..=f64::INFINITY))
    }

    fn fit(&self, seen: &Sighted, subject: &Subject) -> Result<f32> {
        // What is put down or taken away is goods, whatever else "anything" means.
        let of_goods = subject.kind.is_anything() && [Activity::Placed, Activity::Taken].contains(&self.activity);
        let kind = if of_goods { seen.chance_of_goods() } else { self.likeness(subject).of_kind(seen)? };
        if kind < NEGLIGIBLE {
            return Ok(0.0);
        }
        Ok(kind
            * self
                .likeness(subject)
                .of_traits(seen, subject.traits.iter().filter(|said| !self.is_asked_of_one(subject, said)))?)
    }

    fn likeness(&self, subject: &'a Subject) -> Likeness<'a> {
        Likeness { sight: self.sight, subject, asks_traits: self.query.form.intent == Intent::Presence }
    }

    /// Whether a trait is asked of the one track that is picked out, and so plays no part in picking it.
    fn is_asked_of_one(&self, subject: &Subject, said: &Trait) -> bool {
        self.query.form.intent == Intent::Presence && subject.pick.is_some() && said.follows_noun && !said.is_attached
    }

    /// The answer to a question about something that was not there.
    pub fn nothing(&self, seen: &[Sighted]) -> Finding {
        let believed = seen.iter().filter(|seen| seen.is_believed()).count();
        let statement = if believed == 0 { self.how_many(0) } else { format!("only {}", self.how_many(believed)) };
        Finding::none(statement, RELIABILITY * tally(seen).chance_within(&(0..=believed))).among(believed)
    }

    /// For a finding about the one that was chosen.
    fn resting_on(&self, mut finding: Finding, one: &Sighted, seen: &[Sighted]) -> Finding {
        let is_first = matches!(self.subjects[0].pick, Some(Pick::FromFirst(_)));
        finding.basis.time = Some(if is_first { one.stay.from } else { one.time_of(self.activity) });
        finding.among(seen.iter().filter(|seen| seen.is_believed()).count().max(1))
    }
}

/// Faint chances do not add up: of a hundred cars, each a little like a tractor, most likely none is one.
fn tally(seen: &[Sighted]) -> Tally {
    let (believed, mut faint): (Vec<f32>, Vec<f32>) =
        seen.iter().map(|seen| seen.chance).partition(|&chance| chance >= 0.5);
    faint.sort_by(|a, b| b.total_cmp(a));
    Tally::of(believed.into_iter().chain(faint.iter().zip(1u32..).map(|(chance, rank)| chance / (rank as f32).powi(2))))
}
