//! Whether, when and for how long a track did what is asked about.

use jiff::Timestamp;

use super::sighted::{GLANCE, Sighted};
use crate::clock::{Span, seconds_between};
use crate::knowledge::Label;
use crate::picture::Rect;
use crate::question::Activity;

/// The chance that a person or animal came or went, when it was not seen to move. In poor light the detector may
/// find one only while it pauses. A vehicle that is found standing was parked.
const UNSEEN_MOVE: f32 = 0.55;

impl Sighted<'_> {
    pub fn chance_of(&self, activity: Activity) -> f32 {
        let (track, path, stay) = (self.track, &self.track.path, self.stay);
        let unseen = if track.label.is_alive() { UNSEEN_MOVE } else { 0.0 };
        let came = self.asked().contains(stay.from) && !(track.already_there && stay.from == track.stay.from);
        // What was in view when the watching broke off was not seen to go.
        let is_cut_off =
            stay.to < self.window.span.to && self.window.watched.binary_search_by_key(&stay.to, |run| run.to).is_ok();
        let went = self.asked().contains(stay.to) && !self.is_in_view() && !is_cut_off;
        let moved_near = |time: Timestamp| path.moved_during(Span { from: time - 2 * GLANCE, to: time + 2 * GLANCE });
        let rests = || path.rests(self.stay_so_far(), GLANCE);
        match activity {
            Activity::Any | Activity::Loitering => 1.0,
            Activity::Arrived | Activity::Left if !track.label.is_traffic() && track.label != Label::THING => {
                self.chance_of(if activity == Activity::Left { Activity::Taken } else { Activity::Placed })
            }
            Activity::Arrived if came => unseen.max(f32::from(moved_near(stay.from))),
            // One that the first frame caught on its way in.
            Activity::Arrived => f32::from(
                self.asked().contains(stay.from) && path.place_at(stay.from).touches_border() && moved_near(stay.from),
            ),
            Activity::Left if went => unseen.max(f32::from(moved_near(stay.to))),
            Activity::Left => 0.0,
            Activity::Moving if path.moved_during(self.in_question()) => 1.0,
            Activity::Moving if self.window.span.is_moment() => {
                // Someone who walks toward the camera hardly moves in the picture, but keeps at it.
                let longer = Span::ending_at(self.in_question().to, 2 * GLANCE);
                let is_steady = path.moved_during(longer) && path.reach(self.in_question()) > 0.15;
                if is_steady { 0.85 } else { unseen * f32::from(came) }
            }
            Activity::Moving => unseen * f32::from(came || went),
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
            let mut people = self.window.tracks_during(span).filter(|other| other.label == Label::PERSON);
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
}
