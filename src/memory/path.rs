//! Where an object went.

use jiff::{SignedDuration, Timestamp};

use crate::clock::Span;
use crate::picture::Rect;

/// In units of the object's own size, as is the next. A box jitters by less than this.
const STEP: f32 = 0.08;
const MOVEMENT: f32 = 0.35;
/// About twenty minutes of walking without a pause. Past that, the older half is thinned.
const MOST_WAYPOINTS: usize = 4096;

/// Each place that it stepped to, and when. It stayed at each until the next. Never empty.
#[derive(Clone, Debug)]
pub struct Path(Vec<(Timestamp, Rect)>);

impl Path {
    pub fn starting(time: Timestamp, rect: Rect) -> Self {
        Self(vec![(time, rect)])
    }

    pub fn extend(&mut self, time: Timestamp, rect: Rect) {
        let (_, last) = self.0[self.0.len() - 1];
        if last.distance(&rect) > STEP * last.scale() {
            if self.0.len() == MOST_WAYPOINTS {
                let newer = self.0.split_off(MOST_WAYPOINTS / 2);
                self.0 = self.0.iter().copied().step_by(2).chain(newer).collect();
            }
            self.0.push((time, rect));
        }
    }

    /// Where it was when the span began, and each place that it went to during it.
    pub fn places(&self, span: Span) -> &[(Timestamp, Rect)] {
        let first = self.0.partition_point(|(time, _)| *time <= span.from).saturating_sub(1);
        &self.0[first..self.0.partition_point(|(time, _)| *time <= span.to).max(first + 1)]
    }

    pub fn place_at(&self, time: Timestamp) -> Rect {
        self.places(Span::moment(time))[0].1
    }

    pub fn moved_during(&self, span: Span) -> bool {
        let places = self.places(span);
        places.iter().rev().any(|(_, place)| are_apart(place, &places[0].1))
    }

    /// Whether its latest place is away from its first.
    pub(super) fn has_left_its_start(&self) -> bool {
        are_apart(&self.0[0].1, &self.0[self.0.len() - 1].1)
    }

    /// How far it got from where it began the span, in units of its own size.
    pub fn reach(&self, span: Span) -> f32 {
        let places = self.places(span);
        places.iter().map(|(_, place)| separation(place, &places[0].1)).fold(0.0, f32::max)
    }

    /// When it came to the place where it ended the span.
    pub fn settled(&self, span: Span) -> Timestamp {
        let places = self.places(span);
        let (_, end) = places[places.len() - 1];
        let since = places.iter().rposition(|(_, place)| are_apart(place, &end)).map_or(0, |elsewhere| elsewhere + 1);
        places[since].0.max(span.from)
    }

    /// The stretches of `length` or longer in which it kept to one place, within a span that lies inside its stay.
    pub fn rests(&self, span: Span, length: SignedDuration) -> Vec<Span> {
        let (mut places, mut rests) = (self.places(span), Vec::new());
        while let Some(&(from, here)) = places.first() {
            places = &places[places.iter().position(|(_, place)| are_apart(place, &here)).unwrap_or(places.len())..];
            rests.push(Span { from: from.max(span.from), to: places.first().map_or(span.to, |(time, _)| *time) });
        }
        rests.retain(|rest| rest.to.duration_since(rest.from) >= length);
        rests
    }

    /// How far it went across and down the picture.
    pub fn travel(&self, span: Span) -> [f32; 2] {
        let places = self.places(span);
        shift(&places[0].1, &places[places.len() - 1].1)
    }

    /// Its travel out to the farthest point, and from the farthest point to the end. On a straight path they are the
    /// same; on a visit, they are the way in and the way out.
    pub fn legs(&self, span: Span) -> [[f32; 2]; 2] {
        let places = self.places(span);
        let farthest_from = |end: Rect| {
            places
                .iter()
                .map(|(_, place)| *place)
                .max_by(|a, b| a.distance(&end).total_cmp(&b.distance(&end)))
                .unwrap_or(end)
        };
        let (first, last) = (places[0].1, places[places.len() - 1].1);
        [shift(&first, &farthest_from(first)), shift(&farthest_from(last), &last)]
    }

    pub(super) fn through(waypoints: Vec<(Timestamp, Rect)>) -> Option<Self> {
        (!waypoints.is_empty()).then_some(Self(waypoints))
    }

    pub fn waypoints(&self) -> &[(Timestamp, Rect)] {
        &self.0
    }

    pub(super) fn retime(&mut self, moved: impl Fn(Timestamp) -> Timestamp) {
        self.0.iter_mut().for_each(|(time, _)| *time = moved(*time));
    }
}

fn are_apart(a: &Rect, b: &Rect) -> bool {
    separation(a, b) > MOVEMENT
}

fn separation(a: &Rect, b: &Rect) -> f32 {
    a.distance(b) / a.scale().max(b.scale())
}

fn shift(from: &Rect, to: &Rect) -> [f32; 2] {
    [0, 1].map(|axis| to.centre()[axis] - from.centre()[axis])
}
