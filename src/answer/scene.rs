//! What the shots hold: the weather, the light, a fixture's state, and things that have no track.

use anyhow::Result;
use serde_json::json;

use super::Reason;
use super::facts::{Facts, chosen_among};
use super::finding::{Exhibit, Finding};
use super::place::Place;
use super::wording::{during, quoted};
use crate::knowledge::{Contrast, Kind};
use crate::memory::{Glimpse, Shot};
use crate::question::{Intent, TraitKind};
use crate::scores::{logistic, odds};

/// In odds. A camera more often shows the tree or the door that is asked about than the parcel, and an animal
/// would have had a track.
const GOODS_HANDICAP: f32 = 1.5;
const MOVERS_HANDICAP: f32 = 2.2;
const FIXTURE_HANDICAP: f32 = -0.3;
/// CLIP is never as sure of a scene as its arithmetic says.
const SUREST: f32 = 0.95;

pub struct Scene<'a>(pub Facts<'a>);

/// A camera, the part of a shot that bears on the question, and the chance that it says yes.
type Reading<'a> = (usize, &'a Glimpse, f32);

impl<'a> Scene<'a> {
    /// The best reading on any camera. Of many shots one will err, so the best of each twenty is set aside.
    fn best(&self, read: impl Fn(usize, &'a Shot) -> Result<(&'a Glimpse, f32)>) -> Result<Option<Reading<'a>>> {
        let mut best: Option<Reading> = None;
        for (camera, window) in
            self.0.windows.iter().enumerate().filter(|(camera, _)| !self.0.lookouts[*camera].is_empty())
        {
            let shots = window.sample_of_shots();
            let mut readings: Vec<(&Glimpse, f32)> = shots.map(|shot| read(camera, shot)).collect::<Result<_>>()?;
            readings.sort_by(|a, b| b.1.total_cmp(&a.1));
            let reading = readings.get(readings.len().div_ceil(20).min(readings.len() / 4));
            best = best
                .into_iter()
                .chain(reading.map(|&(view, chance)| (camera, view, chance)))
                .max_by(|a, b| a.2.total_cmp(&b.2));
        }
        Ok(best)
    }

    fn find(&self, kind: &Kind) -> Result<Option<Reading<'a>>> {
        let handicap = match () {
            _ if kind.is_mover() => MOVERS_HANDICAP,
            _ if kind.is_tracked() => GOODS_HANDICAP,
            _ => FIXTURE_HANDICAP,
        };
        let finder = self.0.sight.finder(&kind.name)?;
        self.best(|camera, shot| {
            let is_there =
                |part: &&Glimpse| self.0.lookouts[camera].iter().any(|place| place.overlaps(&part.view.rect));
            let whole = Some(&shot.whole)
                .filter(|_| shot.tiles.is_empty() || self.0.lookouts[camera].iter().any(Place::is_rough));
            let parts = shot.tiles.iter().filter(is_there).chain(whole).map(|part| (part, finder(part)));
            let (part, chance) = parts.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((&shot.whole, 0.0));
            Ok((part, logistic(odds(chance) - handicap)))
        })
    }

    fn scope(&self) -> String {
        format!("{}{}", self.0.place, during(self.0.windows[0].span, self.0.now, self.0.is_live))
    }

    /// A second opinion, where the tracks have none of a thing that may have been there all along.
    pub fn reconsider(&self, of_tracks: Finding) -> Result<Finding> {
        let (query, mut best) = (self.0.query, None::<(Reading, &Kind)>);
        for subject in self.0.subjects {
            let found = self.find(&subject.kind)?.map(|reading| (reading, &subject.kind));
            best = best.into_iter().chain(found).max_by(|a, b| a.0.2.total_cmp(&b.0.2));
        }
        let Some((reading @ (_, view, chance), kind)) = best else { return Ok(of_tracks) };
        if chance < 0.5 {
            return Ok(Finding { confidence: of_tracks.confidence.min(1.0 - chance), ..of_tracks });
        }
        let (grounds, subject) = (format!("the picture{} shows \"{}\"", self.scope(), kind.name), &self.0.subjects[0]);
        let finding = match query.form.intent {
            Intent::Colour => {
                let finding = self.0.named_colour(
                    &self.0.sight.colours_in(view, &kind.name)?,
                    &format!("the {}", kind.name),
                    false,
                );
                Finding { confidence: finding.confidence * chance, ..finding }
            }
            Intent::Presence if query.wanted == (1..=usize::MAX) => {
                let mut chance = chance.min(SUREST);
                for said in &subject.traits {
                    let fit: f32 = match &said.kind {
                        TraitKind::Colour(colours, None) => {
                            let chances = self.0.sight.colours_in(view, &kind.name)?;
                            colours.iter().map(|&colour| chances[colour as usize]).sum()
                        }
                        _ => self.0.sight.fits(view, &format!("a {} {}", said.words, kind.name), &kind.name)?,
                    };
                    chance *= if said.negated { 1.0 - fit } else { fit };
                }
                match chance >= 0.5 {
                    true => Finding::yes_or_no(!query.negated, &grounds, chance),
                    false => Finding { confidence: of_tracks.confidence.min(1.0 - chance), ..of_tracks },
                }
            }
            _ => Finding::new("some", json!(null), grounds, chance)
                .doubted(Reason::Unsupported, "it has no track to count or follow"),
        };
        Ok(finding.showing([exhibit(reading, &kind.name)]))
    }

    /// The thing that a state is said of, and the part of a shot that shows it.
    fn focus(&self, shot: &'a Shot) -> Result<(&'a Glimpse, &'a str, f32)> {
        match &self.0.subjects[0] {
            subject if subject.kind.is_anything() || subject.noun.is_empty() => Ok((&shot.whole, "place", 1.0)),
            subject => self
                .0
                .sight
                .find_in(&subject.kind.name, shot)
                .map(|(chance, part)| (part, subject.noun.as_str(), chance)),
        }
    }

    /// "Is it raining?", "Is the gate open?"
    pub fn state(&self) -> Result<Finding> {
        let (sight, states) = (self.0.sight, &self.0.query.states);
        let reading = self.best(|_, shot| {
            let (part, noun, _) = self.focus(shot)?;
            let chance_of = |state: &String| match Contrast::with(state) {
                _ if ["black and white", "infrared", "night vision", "monochrome"]
                    .iter()
                    .any(|name| state.ends_with(name)) =>
                {
                    Ok(f32::from(shot.colourless))
                }
                _ if state.ends_with("colour") || state.ends_with("color") => Ok(f32::from(!shot.colourless)),
                Some(group) => sight.contrast(
                    group,
                    state,
                    noun,
                    std::slice::from_ref(if group.needs_subject() { part } else { &shot.whole }),
                ),
                None if noun == "place" => Ok(logistic(odds(sight.finder(state)?(part)) - 1.0)),
                None => sight.fits(part, &format!("a {state} {noun}"), noun),
            };
            Ok((part, states.iter().map(chance_of).try_fold(0f32, |best, chance| anyhow::Ok(best.max(chance?)))?))
        })?;
        let Some(reading @ (_, _, chance)) = reading else { return Ok(self.0.nothing(&[])) };
        let holds = chance >= 0.5;
        let grounds =
            format!("{} {} the picture{}", quoted(states), if holds { "fits" } else { "does not fit" }, self.scope());
        let finding = Finding::yes_or_no(holds != self.0.query.negated, &grounds, chance.max(1.0 - chance).min(SUREST));
        self.checked(finding.unless_unwatched(!holds), reading)
    }

    /// "Is it day or night?"
    pub fn choice(&self) -> Result<Finding> {
        let Some(reading @ (_, part, _)) =
            self.best(|_, shot| self.focus(shot).map(|(part, _, chance)| (part, chance)))?
        else {
            return Ok(self.0.nothing(&[]));
        };
        let (options, noun) = (&self.0.query.states, &self.0.subjects[0].noun);
        let chances = self.0.sight.choose(options, noun, std::slice::from_ref(part))?;
        self.checked(chosen_among(options, &chances, &format!("the picture{}", self.scope())), reading)
    }

    /// A gate must be in view to be open, and the weather cannot be seen from indoors.
    fn checked(&self, finding: Finding, reading @ (camera, part, _): Reading<'a>) -> Result<Finding> {
        let finding = finding.showing([exhibit(reading, "scene")]);
        let Some(shot) = self.0.windows[camera].shot_at(part.view.time) else { return Ok(finding) };
        let (_, noun, in_view) = self.focus(shot)?;
        if in_view < 0.25 {
            return Ok(Finding::none(format!("I see no {noun}{}", self.scope()), 1.0 - in_view));
        }
        let of_weather =
            self.0.query.states.iter().filter_map(|state| Contrast::with(state)).any(|group| group.name == "weather");
        Ok(match of_weather && noun == "place" && self.0.sight.is_indoors(shot)? > 0.9 {
            true => finding.doubted(Reason::WeakEvidence, "the camera is indoors"),
            false => finding,
        })
    }
}

fn exhibit((camera, part, _): Reading, label: &str) -> Exhibit {
    Exhibit { camera, label: label.into(), view: part.view.clone() }
}
