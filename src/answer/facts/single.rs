//! When, how long, which way, what colour and which kind, of the one track that is meant.

use anyhow::Result;
use serde_json::{Value, json};

use super::likeness::{companion, is_colourless};
use super::{Facts, RELIABILITY, Sighted};
use crate::answer::Reason;
use crate::answer::finding::Finding;
use crate::answer::reply::rounded;
use crate::answer::sight::Sight;
use crate::answer::wording::{length, time_of_day};
use crate::clock::{Span, seconds_between};
use crate::knowledge::{Colour, Contrast, Label, Naming};
use crate::question::{Activity, Course, Pick, Tense, Trait, TraitKind, Way};
use crate::scores::{best, logistic};

/// The chance that a track begins and ends when its object does, and is not broken or joined to another.
const WHOLE_STAY: f32 = 0.9;

impl<'a> Facts<'a> {
    fn about_one(
        &self,
        seen: &[Sighted<'a>],
        tell: impl FnOnce(&Sighted<'a>, String) -> Result<Finding>,
    ) -> Result<Finding> {
        let Some(one) = self.choose(seen) else { return Ok(self.nothing(seen)) };
        let kind = &self.subjects[0].kind;
        // The asker's own word, unless the label says more: "the van", but "the cat" for "the animal".
        let is_wider = kind.naming == Naming::Exact && one.track.label != Label::THING;
        let name = if is_wider { one.track.label.name() } else { &kind.name };
        let finding = self.resting_on(tell(&one, format!("the {name}"))?, &one, seen);
        Ok(Finding { confidence: finding.confidence * one.chance, ..finding }.showing([one.exhibit()]))
    }

    pub fn when(&self) -> Result<Finding> {
        let is_first = matches!(self.subjects[0].pick, Some(Pick::FromFirst(_)))
            && [Activity::Any, Activity::Moving].contains(&self.activity);
        self.about_one(&self.sighted()?, |one, it| {
            let time = if is_first { one.stay.from } else { one.time_of(self.activity) };
            let seconds = seconds_between(time, self.now.timestamp());
            let when = if seconds < 0.5 { "just now".into() } else { format!("{} ago", length(seconds)) };
            let event = match self.activity {
                _ if is_first => "was first seen",
                Activity::Arrived => "arrived",
                Activity::Left => "left",
                Activity::Moving => "last moved",
                Activity::Placed => "was put down",
                Activity::Taken => "was taken away",
                Activity::Any | Activity::Still | Activity::Loitering => "was last seen",
            };
            let clock = if self.is_live && seconds >= 60.0 {
                format!(", {}", time_of_day(time, self.now))
            } else {
                String::new()
            };
            let statement = format!("{it} {event}{} {when}{clock}", self.place);
            // There may have been a later one during a gap.
            Ok(Finding::new(when, json!(rounded(seconds, 1)), statement, WHOLE_STAY)
                .unless_unwatched(!one.is_in_view()))
        })
    }

    pub fn duration(&self) -> Result<Finding> {
        let (mut seen, tense) = (self.sighted()?, self.query.form.tense);
        let lasted = |seconds: f64, what: String| {
            Finding::new(
                length(seconds),
                json!(rounded(seconds, 1)),
                format!("{what} for {}", length(seconds)),
                WHOLE_STAY,
            )
        };
        let state = if self.activity == Activity::Still { "standing still" } else { "in view" };
        if self.subjects[0].pick == Some(Pick::Total) && seen.iter().any(Sighted::is_believed) {
            seen.retain(Sighted::is_believed);
            let what = format!("{} were {state}{}{}, in all,", self.noun(2), self.place, self.period());
            return Ok(lasted(seconds_covered(&seen), what)
                .among(seen.len())
                .showing(seen.iter().map(Sighted::exhibit))
                .unless_unwatched(true));
        }
        // "Has been" is said of one that is still here, and "was" of one that has gone.
        let fits_tense = |seen: &Sighted| seen.is_in_view() == (tense == Tense::Now);
        let keeps_to_tense = matches!(self.subjects[0].pick, None | Some(Pick::FromLast(_)));
        if keeps_to_tense && seen.iter().any(|seen| fits_tense(seen) && seen.is_believed()) {
            seen.retain(fits_tense);
        }
        self.about_one(&seen, |one, it| {
            let was = if one.is_in_view() { "has been" } else { "was" };
            let mut finding = lasted(one.seconds(self.activity), format!("{it} {was} {state}{}", self.place));
            if one.track.already_there && one.stay.from == one.track.stay.from {
                finding.remarks.push("it was already there when I began watching".into());
            }
            Ok(match tense == Tense::Now && !one.is_in_view() {
                true => finding.doubted(Reason::WeakEvidence, "it is not in view now"),
                false => finding,
            })
        })
    }

    pub fn direction(&self) -> Result<Finding> {
        let moving = Facts { activity: Activity::Moving, ..*self };
        let seen = moving.sighted()?;
        moving.about_one(&seen, |one, it| {
            let from = self.course == Some(Course::Origin);
            let leg = if from { one.legs()[0].map(|along| -along) } else { one.legs()[1] };
            let way = Way::of(leg);
            let lead = leg[0].abs().max(leg[1].abs()) / leg[0].abs().min(leg[1].abs()).max(1e-3);
            let confidence = RELIABILITY * logistic(3.0 * lead.ln()) * f32::from(one.has_moved());
            let statement = match from {
                true => format!("{it} came from the {} of the picture{}", way.side(), self.place),
                false => format!(
                    "{it} {} {} in the picture{}",
                    if self.is_now() { "is going" } else { "went" },
                    way.name(),
                    self.place
                ),
            };
            Ok(Finding::new(way.name(), json!(way.name()), statement, confidence))
        })
    }

    /// The last item that is named with no colour is the one asked about.
    pub fn colour(&self) -> Result<Finding> {
        let mut subject = self.subjects[0].clone();
        let is_bare_item = |said: &Trait| matches!(said.kind, TraitKind::Item(_)) && !said.is_attached;
        let asked = subject.traits.iter().rposition(is_bare_item).map(|index| subject.traits.remove(index).kind);
        let item = if let Some(TraitKind::Item(item)) = asked { Some(item) } else { None };
        let subjects = [subject];
        let facts = Facts { subjects: &subjects, ..*self };
        facts.about_one(&facts.sighted()?, |one, it| {
            let (mut chances, mut worn) =
                (self.sight.colours(one.track, item.as_ref().map(|item| item.name.as_str()))?, 1.0);
            if let Some(item) = item.as_ref().filter(|item| !Sight::is_clothing(&item.name)) {
                match companion(one, item) {
                    Some(own) => chances = self.sight.colours(own, None)?,
                    None => worn = (2.0 * self.sight.has(&one.track.portraits, &item.name)?.unwrap_or(0.0)).min(1.0),
                }
            }
            let what = match &item {
                Some(item) => format!("{it}'s {}", item.name),
                None if one.track.label == Label::PERSON => format!("{it}'s top"),
                None => it,
            };
            let finding = self.named_colour(&chances, &what, item.as_ref().is_some_and(|item| item.name == "hair"));
            Ok(match is_colourless(one) {
                true => finding.doubted(Reason::WeakEvidence, "the picture has no colour"),
                false => Finding { confidence: finding.confidence * worn, ..finding },
            })
        })
    }

    /// The likeliest colour, or the likelier of those that the question offers.
    pub fn named_colour(&self, chances: &[f32], what: &str, is_hair: bool) -> Finding {
        let offered = self.query.states.iter().filter_map(|word| Colour::meant_by(&Vec::from_iter(word.split(' '))));
        let offered = Vec::from_iter(offered.flatten());
        let weight = |colour: Colour| chances[colour as usize] * if offered.contains(&colour) { 4.0 } else { 1.0 };
        let total: f32 = Colour::all().map(weight).sum();
        let mut colours = Vec::from_iter(Colour::all());
        colours.sort_by(|a, b| weight(*b).total_cmp(&weight(*a)));
        // Navy and black, or silver and white, are often not to be told apart, and a witness says so.
        colours.truncate(if offered.is_empty() && weight(colours[1]) > 0.5 * weight(colours[0]) { 2 } else { 1 });
        let name =
            Vec::from_iter(colours.iter().map(|colour| if is_hair { colour.name_of_hair() } else { colour.name() }))
                .join(" or ");
        let looks = if !self.is_now() {
            "looked"
        } else if what.ends_with('s') && !what.ends_with("ss") && !what.ends_with("us") {
            "look"
        } else {
            "looks"
        };
        let statement = format!("{what}{} {looks} {name}", self.place);
        Finding::new(name, Value::Null, statement, RELIABILITY * colours.into_iter().map(weight).sum::<f32>() / total)
    }

    /// "Was it a fox or a cat?", "Is the van parked or moving?"
    pub fn choice(&self) -> Result<Finding> {
        let options = &self.query.states;
        self.about_one(&self.sighted()?, |one, it| {
            let is_of_motion = |word: &String| {
                ["moving", "driving", "parked", "stopped", "stationary", "still"].contains(&word.as_str())
            };
            let is_moving = one.chance_of(Activity::Moving);
            let moves = |word: &String| ["moving", "driving", "walking", "running"].contains(&word.as_str());
            let views = if Contrast::with(&options[0]).is_some_and(|group| group.name == "posture") {
                &one.track.portraits[one.track.portraits.len().saturating_sub(1)..]
            } else {
                &one.track.portraits[..]
            };
            let mut chances = match views {
                [_, ..] if !options.iter().any(is_of_motion) => {
                    self.sight.choose(options, one.track.label.name(), views)?
                }
                _ => vec![1.0; options.len()],
            };
            if options.iter().any(moves) {
                let agreement = |word| if moves(word) { is_moving } else { 1.0 - is_moving }.clamp(0.05, 0.95);
                chances.iter_mut().zip(options).for_each(|(chance, word)| *chance *= agreement(word));
            }
            Ok(chosen_among(options, &chances, &it))
        })
    }
}

pub fn chosen_among(options: &[String], chances: &[f32], what: &str) -> Finding {
    let (index, chance) = best(chances.iter().copied());
    let confidence = RELIABILITY * chance / chances.iter().sum::<f32>();
    let finding = Finding::new(
        &options[index],
        Value::Null,
        format!("\"{}\" is the best fit for {what}", options[index]),
        confidence,
    );
    if confidence < 0.6 { finding.doubted(Reason::WeakEvidence, "another fits almost as well") } else { finding }
}

/// The time during which at least one of them was there.
fn seconds_covered(seen: &[Sighted]) -> f64 {
    let mut stays: Vec<Span> = seen.iter().map(Sighted::in_question).collect();
    stays.sort_by_key(|stay| stay.from);
    let (mut total, mut reached) = (0.0, jiff::Timestamp::MIN);
    for stay in stays {
        total += seconds_between(stay.from.max(reached), stay.to).max(0.0);
        reached = reached.max(stay.to);
    }
    total
}
