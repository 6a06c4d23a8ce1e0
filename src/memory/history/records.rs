//! Tracks and shots as they are stored, in postcard's encoding. Labels and concepts go by name, since their numbers
//! depend on the detector and the checkpoint.

use std::sync::Arc;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Archive;
use super::schema::Damaged;
use crate::clock::Span;
use crate::knowledge::{Concept, ConceptFilter, Label};
use crate::memory::{Glimpse, Id, Kept, Path, Shot, Track, View};
use crate::picture::Rect;
use crate::vision::{MOTION_CELLS, Palette, Verdict};

pub(super) type Millis = i64;

#[derive(Serialize, Deserialize)]
struct ViewRecord {
    time: Millis,
    rect: Rect,
    snapshot: Option<Id>,
}

#[derive(Serialize, Deserialize)]
struct GlimpseRecord {
    view: ViewRecord,
    embedding: Id,
    bar: f32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct TrackRecord<'a> {
    #[serde(borrow)]
    verdict: Vec<(&'a str, f32)>,
    already_there: bool,
    has_moved: bool,
    absences: Vec<[Millis; 2]>,
    path: Vec<(Millis, Rect)>,
    palette: Palette,
    last: ViewRecord,
    portraits: Vec<GlimpseRecord>,
    concepts: Vec<(&'a str, f32)>,
}

/// Its views are dated by its row.
#[derive(Serialize, Deserialize)]
pub(super) struct ShotRecord<'a> {
    snapshot: Option<Id>,
    /// The whole, and then its own tiles: each one's box, embedding and bar.
    parts: Vec<(Rect, Id, f32)>,
    #[serde(borrow)]
    concepts: Vec<(&'a str, f32)>,
    motion: [f32; MOTION_CELLS],
    aspect: f32,
    colourless: bool,
}

pub(super) fn decode<'a, T: Deserialize<'a>>(record: &'a [u8]) -> Result<T> {
    postcard::from_bytes(record).context(Damaged)
}

pub(super) fn time_at(millis: Millis) -> Result<Timestamp> {
    Timestamp::from_millisecond(millis).context(Damaged)
}

pub(super) fn span_of([from, to]: [Millis; 2]) -> Result<Span> {
    Ok(Span { from: time_at(from)?, to: time_at(to.max(from))? })
}

pub(super) fn millis_of(span: Span) -> [Millis; 2] {
    [span.from, span.to].map(Timestamp::as_millisecond)
}

fn words_of(concepts: &[Concept]) -> Vec<(&str, f32)> {
    concepts.iter().map(|concept| (&*concept.word, concept.support)).collect()
}

impl ViewRecord {
    fn of(view: &View) -> Self {
        Self { time: view.time.as_millisecond(), rect: view.rect, snapshot: view.snapshot.as_ref().map(|it| it.id) }
    }

    fn restore(&self, archive: &Arc<Archive>) -> Result<View> {
        let snapshot = self.snapshot.map(|id| Kept::archived(id, archive));
        Ok(View { time: time_at(self.time)?, rect: self.rect, snapshot })
    }
}

impl<'a> TrackRecord<'a> {
    pub fn of(track: &'a Track, last: &View) -> Self {
        let portrait =
            |it: &Glimpse| GlimpseRecord { view: ViewRecord::of(&it.view), embedding: it.embedding.id, bar: it.bar };
        Self {
            verdict: track.verdict.rivals().iter().map(|(label, belief)| (label.name(), *belief)).collect(),
            already_there: track.already_there,
            has_moved: track.has_moved,
            absences: track.absences.iter().copied().map(millis_of).collect(),
            path: track.path.waypoints().iter().map(|(time, rect)| (time.as_millisecond(), *rect)).collect(),
            palette: track.palette.clone(),
            last: ViewRecord::of(last),
            portraits: track.portraits.iter().map(portrait).collect(),
            concepts: words_of(&track.concepts),
        }
    }

    pub fn restore(self, id: Id, stay: Span, archive: &Arc<Archive>, filter: &ConceptFilter) -> Result<Track> {
        let verdict =
            Verdict::of_rivals(self.verdict.iter().map(|&(name, belief)| (Label::adopt(name), belief)).collect());
        let portrait = |it: &GlimpseRecord| {
            Ok(Glimpse {
                view: it.view.restore(archive)?,
                embedding: Kept::archived(it.embedding, archive),
                bar: it.bar,
            })
        };
        let waypoints = self.path.iter().map(|&(time, rect)| Ok((time_at(time)?, rect)));
        Ok(Track {
            id,
            revision: 0,
            label: verdict.label(),
            stay,
            already_there: self.already_there,
            absences: exactly(self.absences.into_iter().map(span_of))?,
            path: Path::through(exactly(waypoints)?).context(Damaged)?,
            has_moved: self.has_moved,
            palette: self.palette,
            last: self.last.restore(archive)?,
            portraits: exactly(self.portraits.iter().map(portrait))?,
            concepts: filter.recall(Some(verdict.label()), &self.concepts),
            verdict,
        })
    }

    /// Takes out all that was seen of it during `erased`. Returns what is left of its stay, if anything.
    pub fn cut(&mut self, [began, ended]: [Millis; 2], erased @ [from, to]: [Millis; 2]) -> Option<[Millis; 2]> {
        let is_erased = |time: Millis| (from..=to).contains(&time);
        let stay = [if is_erased(began) { to + 1 } else { began }, if is_erased(ended) { from - 1 } else { ended }];
        if stay[0] > stay[1] {
            return None;
        }
        let resumed_at = self.path.iter().rfind(|(time, _)| is_erased(*time)).map(|&(_, rect)| (to + 1, rect));
        self.path.retain(|(time, _)| !is_erased(*time));
        if let Some(place) = resumed_at.filter(|_| !is_erased(ended)) {
            self.path.insert(self.path.partition_point(|(time, _)| *time < from), place);
        }
        let (first, last) = (self.path.first()?.1, self.path.last()?.1);
        if is_erased(self.last.time) {
            self.last = ViewRecord { time: stay[1], rect: last, snapshot: None };
        }
        if self.portraits.extract_if(.., |portrait| is_erased(portrait.view.time)).count() > 0 {
            self.concepts.clear();
        }
        self.absences.retain(|absence| absence[1] < erased[0] || absence[0] > erased[1]);
        self.already_there |= is_erased(began);
        self.has_moved &= self.path.iter().any(|(_, place)| *place != first);
        Some(stay)
    }
}

impl<'a> ShotRecord<'a> {
    pub fn of(shot: &'a Shot) -> Self {
        let parts = std::iter::once(&shot.whole).chain(shot.own_tiles());
        Self {
            snapshot: shot.whole.view.snapshot.as_ref().map(|snapshot| snapshot.id),
            parts: parts.map(|part| (part.view.rect, part.embedding.id, part.bar)).collect(),
            concepts: words_of(&shot.concepts),
            motion: shot.motion,
            aspect: shot.aspect,
            colourless: shot.colourless,
        }
    }

    /// `previous` lends its tiles, if it has the same survey.
    pub fn restore(
        self,
        [id, survey, time]: [i64; 3],
        previous: Option<&Shot>,
        archive: &Arc<Archive>,
        filter: &ConceptFilter,
    ) -> Result<Shot> {
        let frame = ViewRecord { time, rect: Rect::WHOLE, snapshot: self.snapshot }.restore(archive)?;
        let glimpse =
            |&(rect, id, bar)| Glimpse { view: frame.part(rect), embedding: Kept::archived(id, archive), bar };
        let (whole, tiles) = self.parts.split_first().context(Damaged)?;
        let tiles = match previous.filter(|previous| previous.survey == survey) {
            Some(previous) => previous.tiles.clone(),
            None => tiles.iter().map(glimpse).collect(),
        };
        let Self { motion, aspect, colourless, .. } = self;
        let concepts = filter.recall(None, &self.concepts);
        Ok(Shot { id, whole: glimpse(whole), survey, tiles, concepts, motion, aspect, colourless })
    }
}

/// Collecting results leaves spare capacity, which a week of tracks would hold on to.
fn exactly<T>(items: impl ExactSizeIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut all = Vec::with_capacity(items.len());
    for item in items {
        all.push(item?);
    }
    Ok(all)
}
