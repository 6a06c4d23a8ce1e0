//! One object's stay.

use jiff::{SignedDuration, Timestamp};

use crate::clock::Span;
use crate::embedding::Embedding;
use crate::knowledge::{Concept, ConceptFilter};
use crate::picture::Rect;
use crate::vision::{Label, Observation, Sighting, Snapshot};

/// In units of the object's own size, as is the next. A box jitters by less than this.
const STEP: f32 = 0.12;
const MOVEMENT: f32 = 0.35;
const MOST_WAYPOINTS: usize = 256;

/// The object as one frame showed it.
#[derive(Clone, Debug)]
pub struct View {
    pub time: Timestamp,
    pub rect: Rect,
    pub snapshot: Option<Snapshot>,
}

#[derive(Clone, Debug)]
pub struct Track {
    pub label: Label,
    pub confidence: f32,
    pub stay: Span,
    pub last: View,
    /// Its best view, with CLIP's embedding of the crop.
    pub portrait: Option<(View, Embedding)>,
    pub concepts: Vec<Concept>,
    /// Each place that it stepped to, and when. It stayed at each until the next.
    path: Vec<(Timestamp, Rect)>,
}

impl Track {
    pub(super) fn begin(sighting: &Sighting) -> Self {
        let (time, rect) = sighting.first_seen;
        Self {
            label: sighting.label,
            confidence: sighting.confidence,
            stay: Span::moment(time),
            last: View { time, rect, snapshot: None },
            portrait: None,
            concepts: Vec::new(),
            path: vec![sighting.first_seen],
        }
    }

    pub(super) fn extend(&mut self, sighting: &Sighting, observation: &Observation, filter: &ConceptFilter) {
        let (time, rect) = (observation.time, sighting.rect);
        self.stay.to = time;
        self.last = View { time, rect, snapshot: observation.snapshot.clone() };
        if self.path.last().is_none_or(|(_, place)| place.distance(&rect) > STEP * place.scale()) {
            if self.path.len() == MOST_WAYPOINTS {
                self.path = self.path.iter().copied().step_by(2).collect();
            }
            self.path.push((time, rect));
        }

        if let Some(embedding) = &sighting.portrait {
            self.portrait = Some((self.last.clone(), embedding.clone()));
        }
        if let Some((_, crop)) =
            self.portrait.as_ref().filter(|_| sighting.portrait.is_some() || sighting.label != self.label)
        {
            self.concepts = filter.of_object(sighting.label, crop);
        }
        (self.label, self.confidence) = (sighting.label, sighting.confidence);
    }

    /// Where it was when the span began, and each place that it went to during it.
    fn places(&self, span: Span) -> &[(Timestamp, Rect)] {
        let first = self.path.partition_point(|(time, _)| *time <= span.from).saturating_sub(1);
        &self.path[first..self.path.partition_point(|(time, _)| *time <= span.to).max(first + 1)]
    }

    pub fn moved_during(&self, span: Span) -> bool {
        let places = self.places(span);
        let start = places[0].1;
        places.iter().any(|(_, place)| place.distance(&start) > MOVEMENT * start.scale().max(place.scale()))
    }

    /// Whether it kept to one place for `length` or longer, within a span that lies inside its stay.
    pub fn rested_during(&self, span: Span, length: SignedDuration) -> bool {
        let starts = self.places(span).iter().map(|(time, _)| span.from.max(*time));
        starts.map(|from| Span { from, to: from + length }).any(|rest| rest.to <= span.to && !self.moved_during(rest))
    }

    pub fn first_place(&self) -> Rect {
        self.path[0].1
    }

    pub fn last_step(&self) -> Timestamp {
        self.path.last().map_or(self.stay.from, |(time, _)| *time)
    }

    /// How far it went across and down the picture.
    pub fn travel(&self, span: Span) -> [f32; 2] {
        let places = self.places(span);
        let (from, to) = (places[0].1.centre(), places[places.len() - 1].1.centre());
        [to[0] - from[0], to[1] - from[1]]
    }

    /// The view that best shows it during the span.
    pub fn view(&self, span: Span) -> &View {
        let best = self.portrait.as_ref().map(|(view, _)| view);
        best.filter(|view| span.contains(view.time)).unwrap_or(&self.last)
    }

    pub(super) fn bytes(&self) -> usize {
        let jpeg = |view: &View| view.snapshot.as_ref().map_or(0, |jpeg| jpeg.len());
        size_of::<Self>()
            + size_of_val(&self.path[..])
            + size_of_val(&self.concepts[..])
            + jpeg(&self.last)
            + self.portrait.as_ref().map_or(0, |(view, crop)| jpeg(view) + size_of_val(crop.values()))
    }
}
