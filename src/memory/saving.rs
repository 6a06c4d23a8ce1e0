//! Memory's side of the history: what has changed since it was last saved, and what may now leave RAM.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::kept::Id;
use super::{Archive, Glimpse, Kept, Limits, Memory, Shot, Track, View};
use crate::clock::Span;
use crate::embedding::{CLIP_WIDTH, Embedding};

const EMBEDDING_BYTES: usize = CLIP_WIDTH * size_of::<f32>();

pub(super) struct Ledger {
    pub archive: Arc<Archive>,
    retention: SignedDuration,
    /// Counts the changes, so that one made while saving is not taken as saved.
    serial: u64,
    touched: HashMap<Id, u64>,
    /// The tracks that are saved as being in view, each with its revision. A parked car is not written again each second.
    open: HashMap<Id, u32>,
    /// Shots and coverage are saved up to here.
    until: Timestamp,
    /// Those of them that RAM has had to let go of.
    abandoned: Vec<Id>,
    steps: Vec<Step>,
    /// Saved embeddings that are still in RAM, oldest first.
    cached: VecDeque<(Timestamp, Kept<Embedding>)>,
}

/// What is dated from the first on must move by the second.
pub(super) type Step = (Timestamp, SignedDuration);

/// What a memory holds, or what of it has changed.
#[derive(Default)]
pub(super) struct Contents {
    pub tracks: Vec<Arc<Track>>,
    pub shots: Vec<Arc<Shot>>,
    pub coverage: Vec<Span>,
}

#[derive(Default)]
pub(super) struct Changes {
    pub contents: Contents,
    pub rejected: Vec<Id>,
    pub abandoned: Vec<Id>,
    pub steps: Vec<Step>,
    latest: Option<Timestamp>,
    serial: u64,
}

impl Changes {
    pub fn is_in_view(&self, track: &Track) -> bool {
        Some(track.stay.to) == self.latest
    }

    /// The frames of something in view keep changing, so until it has gone, its latest portrait stands for its last view.
    pub fn last_view<'a>(&self, track: &'a Track) -> &'a View {
        track.portraits.last().filter(|_| self.is_in_view(track)).map_or(&track.last, |portrait| &portrait.view)
    }

    /// Each with the track or shot that it belongs to.
    pub fn glimpses(&self) -> impl Iterator<Item = (Id, &Glimpse)> {
        let Contents { tracks, shots, .. } = &self.contents;
        let of_tracks = tracks.iter().flat_map(|track| track.portraits.iter().map(|it| (track.id, it)));
        let parts = |shot| std::iter::once(&Arc::<Shot>::as_ref(shot).whole).chain(shot.own_tiles());
        of_tracks.chain(shots.iter().flat_map(move |shot| parts(shot).map(|it| (shot.id, it))))
    }

    pub fn snapshots(&self) -> impl Iterator<Item = &Kept<crate::vision::Snapshot>> {
        let last_views = self.contents.tracks.iter().map(|track| self.last_view(track));
        self.glimpses().map(|(_, glimpse)| &glimpse.view).chain(last_views).filter_map(|view| view.snapshot.as_ref())
    }

    fn bulk(&self) -> usize {
        let Contents { tracks, shots, .. } = &self.contents;
        tracks.iter().map(|track| track.bulk()).chain(shots.iter().map(|shot| shot.bulk())).sum()
    }
}

impl Ledger {
    pub fn new(archive: Arc<Archive>, retention: SignedDuration) -> Self {
        let (touched, open, abandoned, steps, cached) = Default::default();
        Self { archive, retention, serial: 0, touched, open, abandoned, until: Timestamp::MIN, steps, cached }
    }

    pub fn cached_bytes(&self) -> usize {
        self.cached.len() * EMBEDDING_BYTES
    }

    /// Frees the embeddings that are past the limits, and returns the start of the retention.
    pub fn expire(&mut self, now: Timestamp, limits: &Limits) -> Timestamp {
        let oldest = Span::ending_at(now, limits.keep.min(self.retention)).from;
        while let is_full = self.cached_bytes() > limits.bytes
            && let Some((_, embedding)) = self.cached.pop_front_if(|(time, _)| is_full || *time < oldest)
        {
            embedding.release();
        }
        Span::ending_at(now, self.retention).from
    }

    pub fn drop_track(&mut self, id: Id) {
        self.touched.remove(&id);
        self.abandoned.extend(self.open.remove(&id).map(|_| id));
    }

    pub fn redate(&mut self, since: Timestamp, by: SignedDuration) {
        self.steps.push((since, by));
        let times = self.cached.iter_mut().map(|(time, _)| time).chain([&mut self.until]);
        times.filter(|time| **time >= since).for_each(|time| *time += by);
    }
}

impl Memory {
    pub(super) fn touch(&mut self, id: Id) {
        if let Some(ledger) = &mut self.ledger {
            ledger.serial += 1;
            ledger.touched.insert(id, ledger.serial);
        }
    }

    pub(super) fn has_unsaved_step(&self) -> bool {
        self.ledger.as_ref().is_some_and(|ledger| !ledger.steps.is_empty())
    }

    pub(super) fn changes(&self) -> Changes {
        let Some(ledger) = &self.ledger else { return Changes::default() };
        let mut changes = Changes {
            steps: ledger.steps.clone(),
            abandoned: ledger.abandoned.clone(),
            latest: self.latest(),
            serial: ledger.serial,
            ..Changes::default()
        };
        for &id in ledger.touched.keys().chain(ledger.open.keys().filter(|id| !ledger.touched.contains_key(id))) {
            match self.tracks.get(id) {
                Some(track) if changes.is_in_view(track) && ledger.open.get(&id) == Some(&track.revision) => {}
                Some(track) => changes.contents.tracks.push(track.clone()),
                None => changes.rejected.push(id),
            }
        }
        let first_shot = self.shots.partition_point(|shot| shot.time() <= ledger.until);
        changes.contents.shots.extend(self.shots.range(first_shot..).cloned());
        changes
            .contents
            .coverage
            .extend(self.coverage.range(self.coverage.partition_point(|run| run.to <= ledger.until)..));
        changes
    }

    pub(super) fn note_saved(&mut self, changes: &Changes) {
        let Some(ledger) = &mut self.ledger else { return };
        ledger.touched.retain(|_, serial| *serial > changes.serial);
        ledger.steps.drain(..changes.steps.len());
        ledger.abandoned.drain(..changes.abandoned.len());
        ledger.until = changes.latest.unwrap_or(ledger.until);
        changes.rejected.iter().for_each(|id| _ = ledger.open.remove(id));
        for track in &changes.contents.tracks {
            match changes.is_in_view(track) {
                true => ledger.open.insert(track.id, track.revision),
                false => ledger.open.remove(&track.id),
            };
        }
        for (_, Glimpse { embedding, .. }) in changes.glimpses().filter(|(_, it)| it.embedding.unsaved().is_some()) {
            embedding.note_saved(&ledger.archive);
            ledger.cached.push_back((ledger.until, embedding.clone()));
        }
        for snapshot in changes.snapshots() {
            snapshot.note_saved(&ledger.archive);
            snapshot.release();
        }
    }

    /// While nothing can be saved, RAM's limit holds for what is waiting, and the oldest goes.
    pub(super) fn shed_unsaved(&mut self) {
        while let changes = self.changes()
            && changes.bulk() > self.limits.bytes
            && let Some((first, latest)) = changes.contents.coverage.first().zip(changes.latest)
            && let from = first.from.max(self.ledger.as_ref().map_or(first.from, |ledger| ledger.until))
            && latest.duration_since(from) > self.limits.shelf_life
        {
            self.forget_before(from + latest.duration_since(from) / 4);
        }
    }

    /// Takes on what the history holds, in place of its own.
    pub(super) fn restore(&mut self, Contents { tracks, shots, coverage }: Contents) {
        (self.tracks, self.shots, self.shot_bytes) = Default::default();
        tracks.into_iter().for_each(|track| self.tracks.put(track));
        shots.into_iter().for_each(|shot| self.push_shot(Arc::unwrap_or_clone(shot)));
        (self.began, self.coverage) = (coverage.first().map(|run| run.from), coverage.into());
        let latest = self.latest();
        if let Some(ledger) = &mut self.ledger {
            let until = latest.unwrap_or(Timestamp::MIN);
            *ledger = Ledger { until, ..Ledger::new(ledger.archive.clone(), ledger.retention) };
        }
    }

    pub(super) fn note_erasure(&mut self) {
        self.erasures += 1;
        self.picture = None;
        self.change_tracker();
    }

    /// The history has been lost. All that RAM still holds is to be saved anew.
    pub(super) fn salvage(&mut self) {
        if let Some(ledger) = &mut self.ledger {
            *ledger = Ledger::new(ledger.archive.clone(), ledger.retention);
        }
        self.picture = None;
        self.edit_shots(|shot| shot.whole.salvage(), Glimpse::salvage);
        self.tracks.edit(Timestamp::MIN, Track::salvage).into_iter().for_each(|id| self.touch(id));
    }
}
