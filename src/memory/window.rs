//! What one camera saw during one span. It never changes, so an answer needs no lock.

use std::sync::{Arc, OnceLock};

use jiff::{SignedDuration, Timestamp};

use super::{Archive, Memory, Shot, Track, View};
use crate::clock::Span;

const MOST_SHOTS: usize = 200;
const LONG_STAY: SignedDuration = SignedDuration::from_secs(60);

pub struct Window {
    pub span: Span,
    /// The camera's first frame that is still remembered.
    pub began: Option<Timestamp>,
    /// The time of the camera's latest frame, if it is being watched now.
    pub live_since: Option<Timestamp>,
    /// The parts of the span during which it was watched.
    pub watched: Vec<Span>,
    /// In the order that they ended.
    pub tracks: Vec<Arc<Track>>,
    pub shots: Vec<Arc<Shot>>,
    /// Where its older embeddings are, and how many reads had failed there when it was made.
    archive: Option<(Arc<Archive>, u64)>,
    /// The long stays and the rest, each with its place in `tracks`. It is made when first wanted.
    by_time: OnceLock<[Vec<(Span, usize)>; 2]>,
}

impl Memory {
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
}

impl Window {
    /// The share of the span that was watched.
    pub fn coverage(&self) -> f64 {
        match self.span.is_moment() {
            true => f64::from(!self.watched.is_empty()),
            false => self.watched.iter().map(Span::seconds).sum::<f64>() / self.span.seconds(),
        }
    }

    /// The share of the span lost to gaps. The time before the first frame is no gap.
    pub fn outage(&self) -> f64 {
        let Some(due) = self.began.and_then(|from| Span { from, to: Timestamp::MAX }.overlap(&self.span)) else {
            return 0.0;
        };
        let due_share = if self.span.is_moment() { 1.0 } else { due.seconds() / self.span.seconds() };
        (due_share - self.coverage()).max(0.0)
    }

    /// The picture's width over its height.
    pub fn aspect(&self) -> f32 {
        self.shots.last().map_or(1.0, |shot| shot.aspect)
    }

    /// The shot that stood at that time, or the nearest to it.
    pub fn shot_at(&self, time: Timestamp) -> Option<&Shot> {
        self.shots.get(self.shots.partition_point(|shot| shot.time() <= time).saturating_sub(1)).map(|shot| &**shot)
    }

    /// The gaps since the camera's first frame.
    pub fn outages(&self) -> Vec<Span> {
        let Some(began) = self.began.filter(|&began| began <= self.span.to) else { return Vec::new() };
        let starts = std::iter::once(began.max(self.span.from)).chain(self.watched.iter().map(|run| run.to));
        let ends = self.watched.iter().map(|run| run.from).chain([self.span.to]);
        starts.zip(ends).map(|(from, to)| Span { from, to }).filter(|gap| gap.from < gap.to).collect()
    }

    /// Quick enough to ask once for each track of a busy day.
    pub fn tracks_during(&self, span: Span) -> impl Iterator<Item = &Track> {
        let [long, short] = self.by_time.get_or_init(|| {
            let stays = self.tracks.iter().enumerate().map(|(index, track)| (track.stay, index));
            stays.partition(|(stay, _)| stay.to.duration_since(stay.from) > LONG_STAY).into()
        });
        let near = short[short.partition_point(|(stay, _)| stay.to < span.from)..].iter();
        let near = near.take_while(move |(stay, _)| stay.to.duration_since(span.to) <= LONG_STAY);
        long.iter()
            .chain(near)
            .filter(move |(stay, _)| stay.overlap(&span).is_some())
            .map(|&(_, index)| &*self.tracks[index])
    }

    /// Whether all that has been read of it from disk could be.
    pub fn is_intact(&self) -> bool {
        self.archive.as_ref().is_none_or(|(archive, failures)| archive.failures() == *failures)
    }

    /// Whether its snapshot is still kept.
    pub fn has_picture_of(&self, view: &View) -> bool {
        let since = self.archive.as_ref().map(|(archive, _)| archive.pictured_since());
        self.began.max(since).is_some_and(|since| since <= view.time)
    }

    /// Enough of its shots to judge it by, evenly spread, the latest first.
    pub fn sample_of_shots(&self) -> impl Iterator<Item = &Shot> {
        self.shots.iter().rev().step_by(self.shots.len().div_ceil(MOST_SHOTS).max(1)).map(|shot| &**shot)
    }

    pub fn is_in_view(&self, track: &Track) -> bool {
        self.live_since == Some(track.stay.to)
    }
}
