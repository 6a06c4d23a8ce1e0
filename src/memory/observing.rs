//! Folds each observation into coverage, tracks and shots.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Id, Kept, Memory, Shot, Track, View};
use crate::clock::Span;
use crate::picture::Rect;
use crate::vision::{Observation, Sighting, Snapshot};

/// After a break in the watching, the detector may take this long to find again what never left.
const FINDING_AGAIN: SignedDuration = SignedDuration::from_mins(2);
/// The tracker has let go of anything unseen for this long.
const LONGEST_ABSENCE: SignedDuration = SignedDuration::from_hours(1);

impl Memory {
    /// Observations must come in the order of their times.
    pub fn observe(&mut self, observation: &Observation) {
        let (time, previous) = (observation.time, self.latest());
        let watched_since = self.cover(observation);
        let frame = View { time, rect: Rect::WHOLE, snapshot: self.keep_picture(observation) };
        for target in &observation.rejected {
            // What was seen before a break is not undone by doubts about what took it up again.
            let is_its_own = |id: &Id| {
                self.tracks
                    .get(*id)
                    .is_some_and(|track| track.stay.from >= watched_since - SignedDuration::from_secs(1))
            };
            if let Some(id) = self.following.remove(target).filter(is_its_own) {
                self.tracks.take(id);
                self.touch(id);
            }
        }
        for sighting in &observation.sightings {
            let known = self.following.get(&sighting.track).and_then(|&id| self.tracks.take(id));
            let mut track = known.unwrap_or_else(|| self.follow(sighting, time, watched_since));
            Arc::make_mut(&mut track).extend(sighting, &frame, previous, &self.filter);
            self.awaited.retain(|&id| id != track.id);
            self.touch(track.id);
            self.tracks.put(track);
        }
        for sighting in &observation.removed {
            let track = Track::removed(sighting, &frame, &self.filter);
            self.touch(track.id);
            self.tracks.put(track.into());
        }
        if let Some(scene) = &observation.scene {
            self.push_shot(Shot::new(scene, &frame, self.shots.back().map(|shot| &**shot), &self.filter));
        }
        self.expire(time);
    }

    /// Returns when the present run of watching began.
    fn cover(&mut self, &Observation { time, continuous, .. }: &Observation) -> Timestamp {
        self.began.get_or_insert(time);
        self.connected |= !continuous;
        match self.coverage.back_mut() {
            Some(run) if continuous && time.duration_since(run.to) <= self.limits.shelf_life => run.to = time,
            last => {
                // A connection that lasted a moment says nothing of what it had no time to find.
                let was_brief = last.as_ref().is_some_and(|run| run.to.duration_since(run.from) < FINDING_AGAIN);
                self.awaited
                    .retain(|&id| was_brief && self.tracks.get(id).is_some_and(|track| !track.label.is_alive()));
                self.awaited.extend(last.iter().flat_map(|run| self.tracks.ending_since(run.to)).map(|track| track.id));
                self.coverage.push_back(Span::moment(time));
            }
        }
        self.coverage.back().map_or(time, |run| run.from)
    }

    fn keep_picture(&mut self, observation: &Observation) -> Option<Kept<Snapshot>> {
        let jpeg = observation.snapshot.as_ref()?;
        self.picture.take_if(|(known, _)| !Snapshot::ptr_eq(known, jpeg));
        Some(self.picture.get_or_insert_with(|| (jpeg.clone(), Kept::new(jpeg.clone(), observation.time))).1.clone())
    }

    /// The track for a target that is new: that of what stood there before a break, or else a fresh one.
    fn follow(&mut self, sighting: &Sighting, time: Timestamp, watched_since: Timestamp) -> Arc<Track> {
        if time.duration_since(watched_since) > FINDING_AGAIN {
            self.awaited.clear();
        }
        let likeness = |&id: &Id| Some((self.tracks.get(id)?.likeness_to(sighting, watched_since)?, id));
        let same = self.awaited.iter().filter_map(likeness).max_by(|a, b| a.0.total_cmp(&b.0));
        let track = same.and_then(|(_, id)| self.tracks.take(id));
        if track.is_some() || self.following.len() == self.following.capacity() {
            let is_live = |old: &Arc<Track>| time.duration_since(old.stay.to) < LONGEST_ABSENCE;
            self.following.retain(|_, id| self.tracks.get(*id).is_some_and(is_live));
        }
        let track = track.unwrap_or_else(|| Track::begin(sighting, watched_since).into());
        self.following.insert(sighting.track, track.id);
        track
    }
}
