//! What one camera saw, and the immutable windows onto it that questions are answered from.
//!
//! Every track and shot of the retention is listed in RAM. With a [`History`], their pictures and embeddings move to
//! disk, and are read from there by the few questions that need them. Without one, all stays in RAM, for as long as
//! its limits allow.

mod glimpse;
mod history;
mod kept;
mod path;
mod saving;
mod shot;
mod track;
mod tracks;
mod visits;
mod window;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

pub use glimpse::{Glimpse, View};
pub use history::{Archive, Erasure, History};
pub use kept::{Id, Kept};
pub use path::Path;
pub use shot::Shot;
pub use track::Track;
pub use window::Window;

use crate::clock::Span;
use crate::knowledge::ConceptFilter;
use crate::picture::Rect;
use crate::vision::{Observation, Sighting, Snapshot, TrackId};
use saving::Ledger;
use tracks::Tracks;

/// After a break in the watching, the detector may take this long to find again what never left.
const FINDING_AGAIN: SignedDuration = SignedDuration::from_mins(2);
/// The tracker has let go of anything unseen for this long.
const LONGEST_ABSENCE: SignedDuration = SignedDuration::from_hours(1);

pub type SharedMemory = Arc<Mutex<Memory>>;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// These two bound what is in RAM.
    pub keep: SignedDuration,
    pub bytes: usize,
    /// How long an observation speaks for the camera. Past that, it was not being watched.
    pub shelf_life: SignedDuration,
}

impl Limits {
    /// For a file, which is kept whole, and whose frames stand until the next one.
    pub const NONE: Limits = Limits { keep: SignedDuration::MAX, bytes: usize::MAX, shelf_life: SignedDuration::MAX };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Usage {
    pub bytes: usize,
    pub tracks: usize,
    pub shots: usize,
}

pub struct Memory {
    pub limits: Limits,
    filter: Arc<ConceptFilter>,
    tracks: Tracks,
    /// The track that each of the tracker's targets adds to.
    following: HashMap<TrackId, Id>,
    /// Those that were in view when the watching last broke off, and have not been found again.
    awaited: Vec<Id>,
    shots: VecDeque<Arc<Shot>>,
    /// The sums of [`Shot::bytes`] and [`Shot::bulk`].
    shot_bytes: [usize; 2],
    /// When the camera was really being analysed.
    coverage: VecDeque<Span>,
    /// The first frame, or the earliest time not yet forgotten.
    began: Option<Timestamp>,
    connected: bool,
    /// The latest frame. Many observations in a row have the same.
    picture: Option<(Snapshot, Kept<Snapshot>)>,
    /// What the history has yet to be given, if there is one.
    ledger: Option<Ledger>,
    erasures: u64,
}

impl Memory {
    pub fn new(limits: Limits, filter: Arc<ConceptFilter>) -> Self {
        Self {
            limits,
            filter,
            tracks: Tracks::default(),
            following: HashMap::new(),
            awaited: Vec::new(),
            shots: VecDeque::new(),
            shot_bytes: [0; 2],
            coverage: VecDeque::new(),
            began: None,
            connected: true,
            picture: None,
            ledger: None,
            erasures: 0,
        }
    }

    /// Observations must come in the order of their times.
    pub fn observe(&mut self, observation: &Observation) {
        let (time, previous) = (observation.time, self.latest());
        let watched_since = self.cover(observation);
        let frame = View { time, rect: Rect::WHOLE, snapshot: self.keep_picture(observation) };
        for target in &observation.rejected {
            // What was seen before a break is not undone by doubts about what took it up again.
            let is_its_own = |id: &Id| self.tracks.get(*id).is_some_and(|track| track.stay.from >= watched_since);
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

    fn push_shot(&mut self, shot: Shot) {
        self.shot_bytes = [self.shot_bytes[0] + shot.bytes(), self.shot_bytes[1] + shot.bulk()];
        self.shots.push_back(shot.into());
    }

    /// The camera has no "now", however recent its last frame, until one comes from a new connection.
    pub fn disconnect(&mut self) {
        self.connected = false;
    }

    /// The next observations come from another tracker, whose targets are numbered afresh.
    pub fn change_tracker(&mut self) {
        self.following.clear();
        self.disconnect();
    }

    /// How often something has been erased. Whoever was watching then must start afresh, or would put it back.
    pub fn erasures(&self) -> u64 {
        self.erasures
    }

    /// Keeps to the limits.
    pub fn expire(&mut self, now: Timestamp) {
        if let Some(ledger) = &mut self.ledger {
            let horizon = ledger.expire(now, &self.limits);
            return self.forget_before(horizon);
        }
        self.forget_before(Span::ending_at(now, self.limits.keep).from);
        while self.usage().bytes > self.limits.bytes
            && let Some(oldest) = self.oldest_end().filter(|&oldest| Some(oldest) < self.latest())
        {
            self.forget_before(oldest + SignedDuration::from_nanos(1));
        }
        // What is still in view cannot be forgotten, but can do with less.
        if self.usage().bytes > self.limits.bytes {
            self.tracks.edit(Timestamp::MIN, Track::keep_best_portrait);
        }
    }

    pub fn began(&self) -> Option<Timestamp> {
        self.began
    }

    pub fn latest(&self) -> Option<Timestamp> {
        self.coverage.back().map(|run| run.to)
    }

    /// The latest frame in which anything had changed.
    pub fn picture(&self) -> Option<(Id, Snapshot)> {
        self.picture.as_ref().map(|(jpeg, kept)| (kept.id, jpeg.clone()))
    }

    pub fn usage(&self) -> Usage {
        let listed = self.tracks.bytes + self.shot_bytes[0] + self.coverage.len() * size_of::<Span>();
        let bulk = self.ledger.as_ref().map_or(self.tracks.bulk + self.shot_bytes[1], Ledger::cached_bytes);
        Usage { bytes: listed + bulk, tracks: self.tracks.len(), shots: self.shots.len() }
    }

    pub fn window(&self, span: Span, now: Timestamp) -> Window {
        // What the last frame showed is taken to hold until now, if the camera is still being watched.
        let live_since =
            self.latest().filter(|&latest| self.connected && now.duration_since(latest) <= self.limits.shelf_life);
        let until_now =
            |stay: Span| if Some(stay.to) == live_since { Span { to: now.max(stay.to), ..stay } } else { stay };
        let earliest_end = span.from.min(live_since.unwrap_or(span.from));

        // Watching that began as the span ended saw none of it.
        let watched_part = |&run: &Span| {
            until_now(run)
                .overlap(&span)
                .filter(|part| !part.is_moment() || span.is_moment() || until_now(run).is_moment())
        };
        let runs = self.coverage.range(self.coverage.partition_point(|run| run.to < earliest_end)..);
        let watched: Vec<Span> = runs.filter_map(watched_part).collect();
        let was_watched = |stay: Span| {
            watched.get(watched.partition_point(|run| run.to < stay.from)).is_some_and(|run| run.from <= stay.to)
        };
        let tracks = self
            .tracks
            .ending_since(earliest_end)
            .filter(|track| was_watched(until_now(track.stay)))
            .cloned()
            .collect();
        let first_shot = self.shots.partition_point(|shot| shot.time() <= span.from).saturating_sub(1);
        let shots = self
            .shots
            .range(first_shot..)
            .take_while(|shot| shot.time() <= span.to && !watched.is_empty())
            .cloned()
            .collect();
        let archive = self.ledger.as_ref().map(|ledger| (ledger.archive.clone(), ledger.archive.failures()));
        Window { span, began: self.began, live_since, watched, tracks, shots, archive, by_time: Default::default() }
    }

    /// The earliest time at which forgetting would free something.
    fn oldest_end(&self) -> Option<Timestamp> {
        let (shot, run) = (self.shots.get(1).map(|next| next.time()), self.coverage.front().map(|run| run.to));
        [shot, run, self.tracks.oldest().map(|track| track.stay.to)].into_iter().flatten().min()
    }

    /// Coverage goes with the rest, so that nothing forgotten is ever denied.
    fn forget_before(&mut self, horizon: Timestamp) {
        if self.began.is_none_or(|began| horizon <= began) {
            return;
        }
        self.began = Some(horizon);
        while let Some(id) = self.tracks.oldest().filter(|track| track.stay.to < horizon).map(|track| track.id) {
            self.tracks.take(id);
            self.ledger.iter_mut().for_each(|ledger| ledger.drop_track(id));
        }
        while self.coverage.pop_front_if(|run| run.to < horizon).is_some() {}
        if let Some(run) = self.coverage.front_mut() {
            run.from = run.from.max(horizon);
        }
        while self.shots.get(1).map_or(self.coverage.is_empty(), |next| next.time() < horizon)
            && let Some(shot) = self.shots.pop_front()
        {
            self.shot_bytes = [self.shot_bytes[0] - shot.bytes(), self.shot_bytes[1] - shot.bulk()];
        }
        self.picture.take_if(|_| self.coverage.is_empty());
    }

    /// The system's clock has stepped, so all from `since` on was dated wrongly by this much.
    pub fn redate(&mut self, since: Timestamp, by: SignedDuration) {
        let moved = |time: Timestamp| if time >= since { time + by } else { time };
        let ids = self.tracks.edit(since, |track| track.retime(moved));
        self.edit_shots(
            |shot| {
                shot.whole.view.retime(moved);
                true
            },
            |tile| {
                tile.view.retime(moved);
                true
            },
        );
        self.coverage.iter_mut().for_each(|run| *run = run.map(moved));
        (self.began, self.picture) = (self.began.map(moved), None);
        self.ledger.iter_mut().for_each(|ledger| ledger.redate(since, by));
        ids.into_iter().for_each(|id| self.touch(id));
    }

    /// Each function says whether to keep what it has changed. Shots go on sharing their survey's tiles.
    fn edit_shots(&mut self, of_shot: impl Fn(&mut Shot) -> bool, of_tile: impl Fn(&mut Glimpse) -> bool) {
        let mut survey: Option<(Id, Arc<[Glimpse]>)> = None;
        self.shot_bytes = [0; 2];
        for mut shot in std::mem::take(&mut self.shots).into_iter().map(Arc::unwrap_or_clone) {
            survey.take_if(|(id, _)| *id != shot.survey);
            let edited = || shot.tiles.iter().cloned().filter_map(|mut tile| of_tile(&mut tile).then_some(tile));
            shot.tiles = survey.get_or_insert_with(|| (shot.survey, edited().collect())).1.clone();
            if of_shot(&mut shot) {
                self.push_shot(shot);
            }
        }
    }
}

#[cfg(test)]
mod tests;
