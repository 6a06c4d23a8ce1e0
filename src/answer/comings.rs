//! What is in view, and what has just come or gone, judged as a question about them would be.

use jiff::{SignedDuration, Timestamp};

use super::facts::Sighted;
use super::reply::Evidence;
use super::site::{Shape, Site, Watched};
use crate::clock::Span;
use crate::knowledge::Label;
use crate::memory::{Id, Window};
use crate::question::Activity;

/// A new track may yet be renamed by CLIP, or turn out to be a blink, and an event cannot be taken back.
const JUDGING: SignedDuration = SignedDuration::from_millis(1300);
/// The tracker waits nearly this long for something that is hidden.
const GONE: SignedDuration = SignedDuration::from_secs(3);
/// What was not seen to walk out may only have been overlooked.
const GONE_UNSEEN: SignedDuration = SignedDuration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Passage {
    Arrived,
    Left,
}

pub struct Coming<'a> {
    pub track: Id,
    pub passage: Passage,
    pub time: Timestamp,
    seen: Sighted<'a>,
}

/// The tracks that are more likely real than not.
pub fn believed(window: &Window) -> impl Iterator<Item = Sighted<'_>> {
    Sighted::all(std::slice::from_ref(window)).filter(|seen| seen.is_believed() && seen.track.label != Label::THING)
}

/// Those of a window that ends now.
pub fn comings(window: &Window) -> Vec<Coming<'_>> {
    let mut found = Vec::new();
    for seen in believed(window) {
        let (track, Span { from, to }) = (seen.track.id, seen.stay);
        let is_judged = to.duration_since(from) >= JUDGING
            || window.live_since.is_some_and(|latest| latest.duration_since(to) > GONE);
        if is_judged && seen.chance_of(Activity::Arrived) >= 0.5 && !seen.track.already_there {
            found.push(Coming { track, passage: Passage::Arrived, time: from, seen });
        }
        let (went, unseen_for) =
            (seen.chance_of(Activity::Left), window.live_since.map(|latest| latest.duration_since(to)));
        if went >= 0.5 && unseen_for > Some(if went < 1.0 { GONE_UNSEEN } else { GONE }) {
            found.push(Coming { track, passage: Passage::Left, time: to, seen });
        }
    }
    found.sort_by_key(|coming| coming.time);
    found
}

impl<'a> Coming<'a> {
    /// Of one that was taken to have left, and was only hidden.
    pub fn return_of(seen: Sighted<'a>) -> Self {
        let time = seen.track.absences.last().map_or(seen.stay.to, |absence| absence.to);
        Self { track: seen.track.id, passage: Passage::Arrived, time, seen }
    }

    pub fn evidence(&self, camera: &Watched, site: &Site) -> Evidence {
        Evidence::of(self.seen.exhibit(), &camera.name, self.seen.window, site)
    }

    /// The zones that it has been in.
    pub fn zones<'c>(&self, camera: &'c Watched) -> Vec<&'c str> {
        let places = self.seen.track.path.waypoints();
        let was_in = |shape: &Shape| matches!(shape, Shape::Zone(zone) if places.iter().any(|(_, place)| zone.contains(place.foot())));
        camera.areas.iter().filter(|area| was_in(&area.shape)).map(|area| area.names[0].as_str()).collect()
    }
}
