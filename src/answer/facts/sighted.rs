//! A track that may be what a question is about, and what it was seen to do.

use jiff::{SignedDuration, Timestamp};

use crate::answer::chance::logistic;
use crate::answer::finding::Exhibit;
use crate::clock::{Span, seconds_between};
use crate::memory::{Glimpse, Track, View, Window};
use crate::picture::Rect;
use crate::question::{Activity, Course};
use crate::vision::Label;

/// Movement at a moment is judged over this long.
pub const GLANCE: SignedDuration = SignedDuration::from_secs(2);
/// The chance that a person or animal came or went, when it was not seen to move. In poor light the detector may
/// find one only while it pauses. A vehicle that is found standing was parked.
const UNSEEN_MOVE: f32 = 0.55;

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
    pub fn all(windows: &'a [Window]) -> impl Iterator<Item = Sighted<'a>> {
        let of_window = |(camera, window): (usize, &'a Window)| {
            window.tracks.iter().map(move |track| Sighted {
                camera,
                window,
                track,
                stay: track.stay,
                chance: reality(window, track, &[track.label]),
            })
        };
        windows.iter().enumerate().flat_map(of_window)
    }

    pub fn is_believed(&self) -> bool {
        self.chance >= 0.5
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

    fn asked(&self) -> Span {
        let span = self.window.span;
        if span.is_moment() { Span::ending_at(span.to, GLANCE) } else { span }
    }

    pub fn has_moved(&self) -> bool {
        self.track.path.moved_during(self.track.stay)
    }

    pub fn chance_of(&self, activity: Activity) -> f32 {
        let (track, path, stay) = (self.track, &self.track.path, self.stay);
        let is_alive = track.label.is_traffic() && !track.label.is_vehicle();
        let unseen = if is_alive { UNSEEN_MOVE } else { 0.0 };
        let came = self.asked().contains(stay.from) && !(track.already_there && stay.from == track.stay.from);
        // What was in view when the watching broke off was not seen to go.
        let is_cut_off = stay.to < self.window.span.to && self.window.watched.iter().any(|run| run.to == stay.to);
        let went = self.asked().contains(stay.to) && !self.is_in_view() && !is_cut_off;
        let moved_near = |time: Timestamp| path.moved_during(Span { from: time - 2 * GLANCE, to: time + 2 * GLANCE });
        let rests = || path.rests(self.stay_so_far(), GLANCE);
        match activity {
            Activity::Any | Activity::Loitering => 1.0,
            Activity::Arrived | Activity::Left if !track.label.is_traffic() && track.label != Label::THING => {
                self.chance_of(if activity == Activity::Left { Activity::Taken } else { Activity::Placed })
            }
            Activity::Arrived if came => {
                if moved_near(stay.from) {
                    1.0
                } else {
                    unseen
                }
            }
            // One that the first frame caught on its way in.
            Activity::Arrived => f32::from(
                self.asked().contains(stay.from) && path.place_at(stay.from).touches_border() && moved_near(stay.from),
            ),
            Activity::Left if went => {
                if moved_near(stay.to) {
                    1.0
                } else {
                    unseen
                }
            }
            Activity::Left => 0.0,
            Activity::Moving if stay.is_moment() && stay != track.stay => 1.0,
            Activity::Moving if path.moved_during(self.in_question()) => 1.0,
            Activity::Moving if self.window.span.is_moment() => {
                // Someone who walks toward the camera hardly moves in the picture, but keeps at it.
                let longer = Span::ending_at(self.in_question().to, 2 * GLANCE);
                let is_steady = path.moved_during(longer) && path.reach(self.in_question()) > 0.15;
                if is_steady {
                    0.85
                } else if came {
                    unseen
                } else {
                    0.0
                }
            }
            Activity::Moving => {
                if came || went {
                    unseen
                } else {
                    0.0
                }
            }
            Activity::Still => {
                let part = self.in_question();
                let is_young = self.window.span.is_moment() || track.already_there;
                let length = if is_young { GLANCE.min(part.to.duration_since(part.from)) } else { GLANCE };
                f32::from(!path.rests(part, length).is_empty())
            }
            Activity::Placed => {
                let put_down = rests().into_iter().find(|rest| {
                    self.asked().contains(rest.from) && !(track.already_there && rest.from == track.stay.from)
                });
                put_down.map_or(0.0, |rest| self.chance_of_handling(rest, rest.from))
            }
            Activity::Taken => match rests().last() {
                Some(rest) if went => self.chance_of_handling(*rest, rest.to),
                _ => 0.0,
            },
        }
    }

    /// That someone put it down or took it at that time. The detector's hold on a small thing comes and goes, so
    /// someone must have been beside it then. And it must have stood by itself, as what is merely held does not.
    fn chance_of_handling(&self, rest: Span, time: Timestamp) -> f32 {
        let place = self.track.path.place_at(rest.from);
        let is_attended = |span: Span, reach: f32| {
            let is_beside = |(_, rect): &(Timestamp, Rect)| rect.grown(reach).shared_area(&place.grown(reach)) > 0.0;
            let mut people = self.window.tracks.iter().filter(|other| other.label == Label::PERSON);
            people.any(|person| {
                person.stay.overlap(&span).is_some_and(|both| person.path.places(both).iter().any(is_beside))
            })
        };
        let moments = (0..=8).map(|step| rest.from + rest.to.duration_since(rest.from) * step / 8);
        let mut in_sight =
            moments.filter(|&moment| !self.track.absences.iter().any(|absence| absence.contains(moment)));
        match in_sight.any(|moment| !is_attended(Span::moment(moment), 1.0)) {
            true if is_attended(Span { from: time - 4 * GLANCE, to: time + GLANCE }, 1.5) => 0.9,
            true => 0.2,
            false => 0.03,
        }
    }

    /// When it did what was asked about.
    pub fn time_of(&self, activity: Activity) -> Timestamp {
        let (path, stay) = (&self.track.path, self.stay_so_far());
        match activity {
            Activity::Arrived => stay.from,
            Activity::Placed => path
                .rests(stay, GLANCE)
                .iter()
                .map(|rest| rest.from)
                .find(|&from| self.asked().contains(from))
                .unwrap_or(stay.from),
            Activity::Taken => path.rests(stay, GLANCE).last().map_or(stay.to, |rest| rest.to),
            Activity::Moving if self.is_in_view() && !path.moved_during(Span::ending_at(stay.to, GLANCE)) => {
                path.settled(stay)
            }
            _ => stay.to,
        }
    }

    /// How long it had been there, or standing there, by the end of the span.
    pub fn seconds(&self, activity: Activity) -> f64 {
        let stay = self.stay_so_far();
        match activity {
            Activity::Still if self.is_in_view() => seconds_between(self.track.path.settled(stay), stay.to),
            Activity::Still => self.track.path.rests(stay, GLANCE).iter().map(Span::seconds).fold(0.0, f64::max),
            _ => stay.seconds(),
        }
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
        let shot = || self.window.shots.iter().rfind(|shot| span.contains(shot.time));
        let view = match shot() {
            Some(shot) if !span.contains(own.time) => {
                View { rect: self.track.path.place_at(shot.time), ..shot.whole.view.clone() }
            }
            _ => own.clone(),
        };
        Exhibit { camera: self.camera, label: self.track.label.name().into(), view }
    }
}

/// The chance that a track is real, and has one of these labels. What travels is seldom a mistake, and what comes and
/// goes in a blink often is.
pub fn reality(window: &Window, track: &Track, labels: &[Label]) -> f32 {
    let travelled = track.path.moved_during(track.stay) && track.stay.seconds() > 1.3;
    // CLIP has not had its say on one that it had no time for.
    let shortest = if track.portraits.is_empty() { 1.3 } else { 0.8 };
    let blinked = track.stay.seconds() < shortest && !window.is_in_view(track) && !track.already_there;
    logistic(
        12.0 * (track.verdict.confidence_in(labels) - 0.72) + 1.2 * f32::from(travelled) - 2.0 * f32::from(blinked),
    )
}
