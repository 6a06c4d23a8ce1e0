//! How well a track fits what the question says of its subject.

use anyhow::Result;

use super::sighted::{GLANCE, Sighted, reality};
use crate::answer::sight::Sight;
use crate::clock::Span;
use crate::knowledge::{Colour, Contrast, Kind, Label, Naming};
use crate::memory::Track;
use crate::question::{Subject, Trait, TraitKind};
use crate::scores::{logistic, odds};

/// For what CLIP had no time to look at, or cannot see.
const UNKNOWN: f32 = 0.45;
/// The same for a kind of vehicle or animal, of which there are many.
const RARE: f32 = 0.03;
/// In odds. Whoever says "the man" has most likely seen one.
const PRESUMPTION: f32 = 2.0;
/// In odds: a changed region is seldom the very thing that is asked about.
const STRAY_HANDICAP: f32 = 1.0;

pub struct Likeness<'a> {
    pub sight: &'a Sight,
    pub subject: &'a Subject,
    /// Whether what follows the noun is being asked, rather than taken for granted.
    pub asks_traits: bool,
}

/// A postman or a neighbour looks like anyone else.
pub fn is_unverifiable(kind: &Kind) -> bool {
    kind.is_person() && kind.naming == Naming::Narrower && Contrast::with(&kind.name).is_none()
}

impl Likeness<'_> {
    /// That it is real, and of the kind.
    pub fn of_kind(&self, seen: &Sighted) -> Result<f32> {
        let (kind, track) = (&self.subject.kind, seen.track);
        let presumed = |chance: f32| if self.subject.definite { logistic(odds(chance) + PRESUMPTION) } else { chance };
        let real = reality(seen.window, track, &kind.labels);
        if !kind.labels.contains(&track.label) {
            // What the detector did not explain, or is unsure of, may be anything that it does not know well.
            let is_open =
                track.label == Label::THING || (!track.label.is_traffic() && !kind.is_mover() && !kind.is_tracked());
            let is_detectors =
                kind.is_tracked() && kind.labels.iter().all(|label| *label == Label::PERSON || label.is_vehicle());
            return Ok(match () {
                _ if !is_open || is_detectors => {
                    if kind.naming == Naming::Exact {
                        real.min(0.45)
                    } else {
                        0.0
                    }
                }
                _ if kind.is_anything() => {
                    if seen.has_moved() {
                        0.3
                    } else {
                        0.0
                    }
                }
                _ if kind.is_mover() && !seen.has_moved() => 0.0,
                _ => self
                    .sight
                    .is_a(track, &kind.name)?
                    .map_or(0.0, |chance| presumed(logistic(odds(chance) - STRAY_HANDICAP))),
            });
        }
        let chance = match (kind.naming, Contrast::with(&kind.name)) {
            (Naming::Exact, _) => return Ok(real),
            _ if is_unverifiable(kind) => return Ok(real),
            _ if track.portraits.is_empty() => {
                if kind.is_person() {
                    UNKNOWN
                } else {
                    RARE
                }
            }
            (_, Some(group)) => self.sight.contrast(group, &kind.name, "", &track.portraits)?,
            _ => self.sight.is_a(track, &kind.name)?.unwrap_or(UNKNOWN),
        };
        // A kangaroo's track is doubtful as a dog's just because it is a kangaroo.
        Ok(presumed(chance) * if kind.is_tracked() { real } else { real.max(0.8) })
    }

    pub fn of_traits<'t>(&self, seen: &Sighted, traits: impl IntoIterator<Item = &'t Trait>) -> Result<f32> {
        let mut chance = 1.0;
        for said in traits {
            let fit = self.of_trait(seen, &said.kind)?;
            let fit = if said.negated { 1.0 - fit } else { fit };
            let is_presumed = self.subject.definite && !(self.asks_traits && said.follows_noun);
            chance *= if is_presumed { logistic(odds(fit) + PRESUMPTION / 2.0) } else { fit };
        }
        Ok(chance)
    }

    fn of_trait(&self, seen: &Sighted, said: &TraitKind) -> Result<f32> {
        let track = seen.track;
        Ok(match said {
            TraitKind::Colour(..) if is_colourless(seen) => UNKNOWN,
            TraitKind::Colour(colours, item) => {
                let share = |track: &Track, item: Option<&str>| {
                    let chances = self.sight.colours(track, item)?;
                    anyhow::Ok(colours.iter().map(|&colour: &Colour| chances[colour as usize]).sum::<f32>())
                };
                match item {
                    Some(item) if !Sight::is_clothing(&item.name) => match companion(seen, item) {
                        Some(own) => share(own, None)?,
                        None => self.of_item(seen, item)? * share(track, Some(&item.name))?,
                    },
                    _ => share(track, item.as_ref().map(|item| item.name.as_str()))?,
                }
            }
            TraitKind::Item(item) => self.of_item(seen, item)?,
            TraitKind::Manner(manner) => {
                let views = seen.portraits();
                let noun = track.label.name();
                let mut best = if views.is_empty() { UNKNOWN } else { 0.0 };
                for view in views {
                    best = best.max(match Contrast::with(manner) {
                        Some(group) if group.name != "posture" || track.label == Label::PERSON => {
                            self.sight.contrast(group, manner, noun, std::slice::from_ref(view))?
                        }
                        _ if manner.contains(' ') || manner.ends_with("ing") => {
                            self.sight.fits(view, &format!("a {noun} {manner}"), noun)?
                        }
                        _ => self.sight.fits(view, &format!("a {manner} {noun}"), noun)?,
                    });
                }
                best
            }
        })
    }

    fn of_item(&self, seen: &Sighted, item: &Kind) -> Result<f32> {
        if companion(seen, item).is_some() {
            return Ok(0.93);
        }
        let names = if item.is_anything() { vec!["bag", "box"] } else { vec![item.name.as_str()] };
        names
            .into_iter()
            .try_fold(0f32, |best, name| Ok(best.max(self.sight.has(seen.portraits(), name)?.unwrap_or(UNKNOWN))))
    }
}

pub fn is_colourless(seen: &Sighted) -> bool {
    let time = seen.track.portrait().map_or(seen.track.stay.to, |portrait| portrait.view.time);
    seen.window.shot_at(time).is_some_and(|shot| shot.colourless)
}

/// A track of this kind that kept beside it, as a bag or a dog does. What is merely passed does not.
pub fn companion<'a>(seen: &Sighted<'a>, item: &Kind) -> Option<&'a Track> {
    let is_item = |other: &Track| match item.is_anything() {
        true => !other.label.is_traffic() && other.label != Label::THING,
        false => item.is_tracked() && item.labels.contains(&other.label),
    };
    let keeps_beside = |other: &Track| {
        let Some(both) = other.stay.overlap(&seen.track.stay) else { return false };
        let is_beside = |time| {
            let (its, own) = (other.path.place_at(time), seen.track.path.place_at(time));
            own.grown(if other.label.is_traffic() { 2.5 } else { 1.2 }).shared_area(&its) > 0.3 * its.area()
        };
        let start = Span { from: both.from, to: both.to.min(both.from + GLANCE) };
        let stood_there_before = other.stay.from + GLANCE < both.from && !other.path.moved_during(both);
        let is_current =
            !seen.window.span.is_moment() || other.stay.to + GLANCE > seen.stay_so_far().to && is_beside(both.to);
        !stood_there_before && is_current && is_beside(start.from) && is_beside(start.to)
    };
    let others = seen.window.tracks_during(seen.track.stay).filter(|other| !std::ptr::eq(*other, seen.track));
    others.filter(|other| is_item(other) && other.verdict.confidence() > 0.6).find(|other| keeps_beside(other))
}
