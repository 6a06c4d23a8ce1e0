//! A track that may be what a question is about.

use jiff::SignedDuration;

use crate::answer::finding::Exhibit;
use crate::clock::Span;
use crate::knowledge::Label;
use crate::memory::{Glimpse, Track, View, Window};
use crate::question::{Activity, Course};
use crate::scores::logistic;

/// Movement at a moment is judged over this long.
pub const GLANCE: SignedDuration = SignedDuration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Sighted<'a> {
    /// The place of its camera among those in question.
    pub camera: usize,
    pub window: &'a Window,
    pub track: &'a Track,
    /// Its stay in the place asked about.
    pub stay: Span,
    /// That it is real, and is all that the question asks.
    pub chance: f32,
}

impl<'a> Sighted<'a> {
    /// With the chance that it is real.
    pub fn of(camera: usize, window: &'a Window, track: &'a Track) -> Self {
        Self { camera, window, track, stay: track.stay, chance: reality(window, track, &[track.label]) }
    }

    pub fn all(windows: &'a [Window]) -> impl Iterator<Item = Sighted<'a>> {
        let of_window = |(camera, window): (usize, &'a Window)| {
            window.tracks.iter().rev().map(move |track| Self::of(camera, window, track))
        };
        windows.iter().enumerate().flat_map(of_window)
    }

    pub fn is_believed(&self) -> bool {
        self.chance >= 0.5
    }

    /// That it is something which could be put down or taken away. What it is does not matter, so long as it stood
    /// there plainly.
    pub fn chance_of_goods(&self) -> f32 {
        let track = self.track;
        match () {
            _ if track.label.is_traffic() => 0.0,
            _ if track.label == Label::THING || (track.absences.is_empty() && track.stay.seconds() > 5.0) => 0.85,
            _ => reality(self.window, track, &Vec::from_iter(Label::all().filter(|label| !label.is_traffic()))),
        }
    }

    pub fn is_in_view(&self) -> bool {
        self.window.live_since == Some(self.stay.to)
    }

    /// Its stay, up to the end of the span.
    pub fn stay_so_far(&self) -> Span {
        let to = if self.is_in_view() { self.window.span.to } else { self.stay.to.min(self.window.span.to) };
        Span { from: self.stay.from, to: to.max(self.stay.from) }
    }

    /// The part of its stay that the question is about. A moment is taken with the glance before it.
    pub fn in_question(&self) -> Span {
        let stay = self.stay_so_far();
        Span { from: self.asked().from.clamp(stay.from, stay.to), to: stay.to }
    }

    pub(super) fn asked(&self) -> Span {
        let span = self.window.span;
        if span.is_moment() { Span::ending_at(span.to, GLANCE) } else { span }
    }

    /// A span over which it moves if it counts as moving, and otherwise does not.
    pub fn span_of_movement(&self) -> Span {
        let is_moving_now = self.window.span.is_moment() && self.chance_of(Activity::Moving) > 0.5;
        if is_moving_now { Span::ending_at(self.in_question().to, 2 * GLANCE) } else { self.in_question() }
    }

    pub fn has_moved(&self) -> bool {
        self.track.has_moved
    }

    /// Its way in and its way out, or at a moment its way now, in units of the picture's height.
    pub fn legs(&self) -> [[f32; 2]; 2] {
        let span = if self.stay.is_moment() {
            Span { from: self.stay.from - GLANCE, to: self.stay.to + GLANCE }
        } else if self.window.span.is_moment() {
            Span::ending_at(self.in_question().to, GLANCE * 3 / 2)
        } else {
            self.in_question()
        };
        self.track.path.legs(span).map(|[across, down]| [across * self.window.aspect(), down])
    }

    pub fn chance_of_course(&self, course: Course) -> f32 {
        let (way, leg) = match course {
            Course::Toward(way) => (way, self.legs()[1]),
            Course::From(way) => (way.opposite(), self.legs()[0]),
            Course::Origin => return 1.0,
        };
        let length = leg[0].hypot(leg[1]);
        if length < 0.15 * self.track.last.rect.scale() {
            0.0
        } else {
            logistic(10.0 * (way.share_of(leg) / length - 0.55))
        }
    }

    /// What CLIP saw of it during the span. At a moment, or if it saw nothing then, its latest view.
    pub fn portraits(&self) -> &'a [Glimpse] {
        let (all, span) = (&self.track.portraits[..], self.in_question());
        let end = all.partition_point(|portrait| portrait.view.time <= span.to).max(1).min(all.len());
        let start = if self.window.span.is_moment() { end } else { all.partition_point(|it| it.view.time < span.from) };
        &all[start.min(end.saturating_sub(1))..end]
    }

    /// A picture from the part of its stay that is in question, where one was kept.
    pub fn exhibit(&self) -> Exhibit {
        let span = self.in_question();
        let own = self.track.view(if self.window.span.is_moment() { Span::moment(span.to) } else { span });
        let shot = || self.window.shot_at(span.to).filter(|shot| span.contains(shot.time()));
        let view = match shot() {
            Some(shot) if !span.contains(own.time) => {
                View { rect: self.track.path.place_at(shot.time()), ..shot.whole.view.clone() }
            }
            _ => own.clone(),
        };
        Exhibit { camera: self.camera, label: self.track.label.name().into(), view }
    }
}

/// The chance that a track is real, and has one of these labels. What travels is seldom a mistake, and what comes and
/// goes in a blink often is.
pub fn reality(window: &Window, track: &Track, labels: &[Label]) -> f32 {
    let travelled = track.has_moved && track.stay.seconds() > 1.3;
    // CLIP has not had its say on one that it had no time for.
    let shortest = if track.portraits.is_empty() { 1.3 } else { 0.8 };
    let blinked = track.stay.seconds() < shortest && !window.is_in_view(track) && !track.already_there;
    logistic(
        12.0 * (track.verdict.confidence_in(labels) - 0.72) + 1.2 * f32::from(travelled) - 2.0 * f32::from(blinked),
    )
}
