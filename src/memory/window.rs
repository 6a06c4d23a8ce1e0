//! What one camera saw during one span. It never changes, so an answer needs no lock.

use std::sync::{Arc, OnceLock};

use jiff::{SignedDuration, Timestamp};

use super::{Archive, Shot, Track};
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
    pub(super) archive: Option<(Arc<Archive>, u64)>,
    /// The long stays and the rest, each with its place in `tracks`. It is made when first wanted.
    pub(super) by_time: OnceLock<[Vec<(Span, usize)>; 2]>,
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

    /// Enough of its shots to judge it by, evenly spread, the latest first.
    pub fn sample_of_shots(&self) -> impl Iterator<Item = &Shot> {
        self.shots.iter().rev().step_by(self.shots.len().div_ceil(MOST_SHOTS).max(1)).map(|shot| &**shot)
    }

    pub fn is_in_view(&self, track: &Track) -> bool {
        self.live_since == Some(track.stay.to)
    }
}
