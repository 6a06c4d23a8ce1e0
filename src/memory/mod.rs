//! The rolling cache of what one camera saw, bounded in time and bytes. It hands out immutable windows.

mod glimpse;
mod path;
mod track;
mod visits;
mod window;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

pub use glimpse::{Glimpse, View};
pub use path::Path;
pub use track::Track;
pub use window::Window;

use crate::clock::Span;
use crate::knowledge::{Concept, ConceptFilter};
use crate::picture::Rect;
use crate::vision::{Observation, SceneChange, TILES, TrackId};

/// The scene from `time` until the next shot.
pub struct Shot {
    pub time: Timestamp,
    pub scene: SceneChange,
    pub concepts: Vec<Concept>,
    pub whole: Glimpse,
    /// Those of the latest survey, which may be older than the shot.
    pub tiles: Arc<[Glimpse]>,
}

impl Shot {
    fn bytes(&self) -> usize {
        size_of::<Self>()
            + size_of_val(self.scene.embedding.values())
            + size_of_val(&self.concepts[..])
            + self
                .scene
                .tiles
                .iter()
                .flatten()
                .map(|tile| size_of::<Glimpse>() + size_of_val(tile.values()))
                .sum::<usize>()
            + self.whole.view.bytes()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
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
    limits: Limits,
    filter: Arc<ConceptFilter>,
    /// By the end of their stay so far, so that a question about now looks at none of the past.
    tracks: BTreeMap<(Timestamp, TrackId), Arc<Track>>,
    ends: HashMap<TrackId, Timestamp>,
    shots: VecDeque<Arc<Shot>>,
    /// When the camera was really being analysed.
    coverage: VecDeque<Span>,
    /// The first frame, or the earliest time not yet forgotten.
    began: Option<Timestamp>,
    connected: bool,
    item_bytes: usize,
}

impl Memory {
    pub fn new(limits: Limits, filter: Arc<ConceptFilter>) -> Self {
        let (tracks, ends, shots, coverage) = Default::default();
        Self { limits, filter, tracks, ends, shots, coverage, began: None, connected: true, item_bytes: 0 }
    }

    /// Observations must come in the order of their times.
    pub fn observe(&mut self, observation: &Observation) {
        let (time, previous) = (observation.time, self.latest());
        self.began.get_or_insert(time);
        self.connected |= !observation.continuous;
        match self.coverage.back_mut() {
            Some(run) if observation.continuous && time.duration_since(run.to) <= self.limits.shelf_life => {
                run.to = time
            }
            _ => self.coverage.push_back(Span::moment(time)),
        }

        let watched_since = self.coverage.back().map_or(time, |run| run.from);
        observation.rejected.iter().for_each(|&id| _ = self.take(id));
        for sighting in &observation.sightings {
            let mut track =
                self.take(sighting.track).unwrap_or_else(|| Arc::new(Track::begin(sighting, watched_since)));
            Arc::make_mut(&mut track).extend(sighting, observation, previous, &self.filter);
            self.put(sighting.track, track);
        }
        for sighting in &observation.removed {
            self.put(sighting.track, Track::removed(sighting, observation, &self.filter).into());
        }
        if let Some(scene) = &observation.scene {
            let glimpse =
                |rect, embedding| Glimpse::new(View::of(observation, rect), embedding, self.filter.vocabulary());
            let tiles = match &scene.tiles {
                Some(tiles) => TILES.into_iter().zip(tiles).map(|(rect, tile)| glimpse(rect, tile)).collect(),
                None => self.shots.back().map(|shot| shot.tiles.clone()).unwrap_or_default(),
            };
            let concepts = self.filter.of_scene(&scene.embedding);
            let shot =
                Shot { time, scene: scene.clone(), concepts, whole: glimpse(Rect::WHOLE, &scene.embedding), tiles };
            self.item_bytes += shot.bytes();
            self.shots.push_back(Arc::new(shot));
        }

        self.expire(time);
        while self.usage().bytes > self.limits.bytes
            && let Some(oldest) = self.oldest_end().filter(|&oldest| oldest < time)
        {
            self.forget_before(oldest + SignedDuration::from_nanos(1));
        }
        // What is still in view cannot be forgotten, but can do with less.
        if self.usage().bytes > self.limits.bytes {
            for track in self.tracks.values_mut() {
                self.item_bytes -= track.bytes();
                Arc::make_mut(track).keep_best_portrait();
                self.item_bytes += track.bytes();
            }
        }
    }

    fn take(&mut self, id: TrackId) -> Option<Arc<Track>> {
        self.tracks.remove(&(self.ends.remove(&id)?, id)).inspect(|track| self.item_bytes -= track.bytes())
    }

    fn put(&mut self, id: TrackId, track: Arc<Track>) {
        self.item_bytes += track.bytes();
        self.ends.insert(id, track.stay.to);
        self.tracks.insert((track.stay.to, id), track);
    }

    /// The camera has no "now", however recent its last frame, until one comes from a new connection.
    pub fn disconnect(&mut self) {
        self.connected = false;
    }

    pub fn expire(&mut self, now: Timestamp) {
        self.forget_before(Span::ending_at(now, self.limits.keep).from);
    }

    pub fn began(&self) -> Option<Timestamp> {
        self.began
    }

    pub fn latest(&self) -> Option<Timestamp> {
        self.coverage.back().map(|run| run.to)
    }

    pub fn usage(&self) -> Usage {
        let bytes = self.item_bytes + self.coverage.len() * size_of::<Span>();
        Usage { bytes, tracks: self.tracks.len(), shots: self.shots.len() }
    }

    pub fn window(&self, span: Span, now: Timestamp) -> Window {
        // What the last frame showed is taken to hold until now, if the camera is still being watched.
        let live_since =
            self.latest().filter(|&latest| self.connected && now.duration_since(latest) <= self.limits.shelf_life);
        let until_now =
            |stay: Span| if Some(stay.to) == live_since { Span { to: now.max(stay.to), ..stay } } else { stay };

        // Watching that began as the span ended saw none of it.
        let watched_part = |&run: &Span| {
            until_now(run)
                .overlap(&span)
                .filter(|part| !part.is_moment() || span.is_moment() || until_now(run).is_moment())
        };
        let watched: Vec<Span> = self.coverage.iter().filter_map(watched_part).collect();
        let was_watched = |stay: Span| {
            watched.get(watched.partition_point(|run| run.to < stay.from)).is_some_and(|run| run.from <= stay.to)
        };
        let ended_since =
            self.tracks.range((span.from.min(live_since.unwrap_or(span.from)), 0)..).map(|(_, track)| track);
        let tracks = ended_since.filter(|track| was_watched(until_now(track.stay))).cloned().collect();
        let first_shot = self.shots.partition_point(|shot| shot.time <= span.from).saturating_sub(1);
        let shots = self
            .shots
            .range(first_shot..)
            .take_while(|shot| shot.time <= span.to && !watched.is_empty())
            .cloned()
            .collect();
        Window { span, began: self.began, live_since, watched, tracks, shots, by_time: Default::default() }
    }

    /// The earliest time at which forgetting would free something.
    fn oldest_end(&self) -> Option<Timestamp> {
        let (shot, run) = (self.shots.get(1).map(|successor| successor.time), self.coverage.front().map(|run| run.to));
        [shot, run, self.tracks.keys().next().map(|(end, _)| *end)].into_iter().flatten().min()
    }

    /// Coverage goes with the rest, so that nothing forgotten is ever denied.
    fn forget_before(&mut self, horizon: Timestamp) {
        if self.began.is_none_or(|began| horizon <= began) {
            return;
        }
        self.began = Some(horizon);
        while let Some(&(_, id)) = self.tracks.keys().next().filter(|(end, _)| *end < horizon) {
            self.take(id);
        }
        while self.coverage.pop_front_if(|run| run.to < horizon).is_some() {}
        if let Some(run) = self.coverage.front_mut() {
            run.from = run.from.max(horizon);
        }
        while self.shots.get(1).map_or(self.coverage.is_empty(), |successor| successor.time < horizon)
            && let Some(shot) = self.shots.pop_front()
        {
            self.item_bytes -= shot.bytes();
        }
    }
}

#[cfg(test)]
mod tests;
