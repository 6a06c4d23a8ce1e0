//! What one camera saw, and the immutable windows onto it that questions are answered from.
//!
//! Every track and shot of the retention is listed in RAM. With a [`History`], their pictures and embeddings move to
//! disk, and are read from there by the few questions that need them. Without one, all stays in RAM, for as long as
//! its limits allow.

mod glimpse;
mod history;
mod kept;
mod observing;
mod path;
mod redating;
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
use crate::vision::{Snapshot, TrackId};
use saving::Ledger;
use tracks::Tracks;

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
}

#[cfg(test)]
mod tests;
