//! What a question is about: each noun, with the words that describe it or single one out.

use std::ops::Range;

use super::sentence::{Sentence, WHERE};
use super::{Activity, Form, Intent, Role};
use crate::knowledge::{Colour, Kind, Kinds};

const DEFINITE: [&str; 7] = ["the", "my", "our", "this", "that", "those", "these"];
const PRONOUNS: [&str; 12] = ["he", "him", "his", "she", "her", "they", "them", "their", "it", "that", "this", "one"];
const ATTACHES: [&str; 6] = ["with", "in", "wearing", "carrying", "holding", "pushing"];
const HAIR_COLOURS: [&str; 4] = ["blond", "blonde", "brunette", "ginger"];
const MOVEMENT: [&str; 5] = ["movement", "movements", "motion", "activity", "traffic"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pick {
    /// Counting from 0.
    FromFirst(usize),
    FromLast(usize),
    Nearest,
    Longest,
    Shortest,
    /// All of them together.
    Total,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TraitKind {
    /// Any of these, on this item or else on the subject itself.
    Colour(Vec<Colour>, Option<Kind>),
    /// Something worn or carried.
    Item(Kind),
    Manner(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trait {
    pub kind: TraitKind,
    /// As it was said: "dark blue", "red jacket".
    pub words: String,
    pub negated: bool,
    /// In "was the last car red?", the colour is what is asked and not how the car is found.
    pub follows_noun: bool,
    /// In "the colour of the hat of the man with the bag", the bag only tells which man.
    pub is_attached: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    /// As it was said; empty if it was only implied.
    pub noun: String,
    pub kind: Kind,
    /// The asker takes it that there is one: "the man", "her".
    pub definite: bool,
    pub pick: Option<Pick>,
    pub traits: Vec<Trait>,
}

impl Subject {
    pub fn is_plural(&self) -> bool {
        let is_regular = self.noun.ends_with('s') && !["bus", "his", "this"].contains(&self.noun.as_str());
        is_regular || ["people", "men", "women", "children", "they", "them", "traffic"].contains(&self.noun.as_str())
    }
}

/// One for each noun, or one that is implied if there is none.
pub fn take_subjects(sentence: &mut Sentence, form: &mut Form, kinds: &Kinds) -> Vec<Subject> {
    let runs = sentence.runs();
    let mut subjects: Vec<(Range<usize>, Subject)> = Vec::new();
    for (index, (_, range)) in runs.iter().enumerate().filter(|(_, (role, _))| *role == Role::Subject) {
        let before = runs[..index].iter().rev();
        let modifiers = before.take_while(|(role, _)| [Role::Colour, Role::Manner, Role::Ordinal].contains(role));
        let start = modifiers.last().map_or(range.start, |(_, first)| first.start);
        for noun in nouns(&sentence.text(range.clone()), kinds) {
            let kind = match (noun.as_str(), subjects.last()) {
                ("one" | "ones", Some((_, earlier))) => earlier.kind.clone(),
                _ => kinds.resolve(&noun),
            };
            if form.activity == Activity::Any && MOVEMENT.contains(&noun.as_str()) {
                form.activity = Activity::Moving;
            }
            let definite = PRONOUNS.contains(&noun.as_str()) || sentence.is(start.checked_sub(1), &DEFINITE);
            subjects.push((start..range.end, Subject { noun, kind, definite, pick: None, traits: Vec::new() }));
        }
        sentence.mark_read(range.clone());
    }
    if subjects.is_empty() {
        subjects.push((0..0, implied(sentence, *form, kinds)));
    }

    for (index, (role, range)) in runs.iter().enumerate() {
        let owner = subjects.iter().rposition(|(noun, _)| noun.start <= range.start).unwrap_or(0);
        let (noun, subject) = &mut subjects[owner];
        let (mut said, follows_noun) = (range.clone(), range.start >= noun.end);
        let kind = match role {
            _ if sentence.roles[range.start].is_none() => continue,
            Role::Ordinal => {
                let Some(pick) = pick(&sentence.text(range.clone())) else { continue };
                // In "when did you last see the first car", the noun's own ordinal comes later, and stands.
                subject.pick = Some(pick);
                sentence.mark_read(said);
                continue;
            }
            Role::Colour => {
                let Some(colours) = Colour::meant_by(&sentence.text(range.clone())) else { continue };
                let item = runs.get(index + 1).filter(|(role, next)| *role == Role::Item && next.start == range.end);
                said.end = item.map_or(range.end, |(_, item)| item.end);
                let is_of_hair = subject.kind.is_person() && sentence.is(Some(range.end - 1), &HAIR_COLOURS);
                let item = item.map(|(_, item)| item_of(sentence, item.clone(), kinds));
                TraitKind::Colour(colours, item.or_else(|| is_of_hair.then(|| kinds.resolve("hair"))))
            }
            Role::Item => TraitKind::Item(item_of(sentence, range.clone(), kinds)),
            Role::Manner if range.len() == 1 && sentence.is(Some(range.start), &WHERE) => {
                sentence.mark_read(said);
                continue;
            }
            Role::Manner => TraitKind::Manner(sentence.text(range.clone()).join(" ")),
            _ => continue,
        };
        // "Without a hat" and "not wearing a hat" deny the hat, and not the person.
        let denial = runs[..index].iter().rev().find(|(role, _)| *role != Role::Filler).filter(|(role, denial)| {
            *role == Role::Negation && follows_noun && denial.start >= noun.end && range.start - denial.end <= 2
        });
        let words = sentence.text(said.clone()).join(" ");
        let is_attached = (1..=2).any(|back| sentence.is(range.start.checked_sub(back), &ATTACHES));
        subject.traits.push(Trait { kind, words, negated: denial.is_some(), follows_noun, is_attached });
        denial.into_iter().map(|(_, denial)| denial.clone()).chain([said]).for_each(|read| sentence.mark_read(read));
    }
    subjects.into_iter().map(|(_, subject)| subject).collect()
}

/// It keeps the name that it was given, since CLIP knows a briefcase from a bag.
fn item_of(sentence: &Sentence, range: Range<usize>, kinds: &Kinds) -> Kind {
    let said = sentence.text(range).join(" ");
    let kind = kinds.resolve(&said);
    if kind.is_anything() { kind } else { Kind { name: said, ..kind } }
}

/// A list loses its commas, so "cats dogs" is two nouns where "police car" is one.
fn nouns(run: &[&str], kinds: &Kinds) -> Vec<String> {
    let whole = run.join(" ");
    let is_plural_mover = |word: &&str| word.ends_with('s') && kinds.resolve(word).is_mover();
    match run {
        [_, _, ..] if !kinds.is_noun(&whole) && run.iter().all(is_plural_mover) => {
            run.iter().map(|word| word.to_string()).collect()
        }
        _ => vec![whole],
    }
}

fn implied(sentence: &Sentence, form: Form, kinds: &Kinds) -> Subject {
    let of_clothes = sentence.roles.contains(&Some(Role::Item));
    let of_people = [Intent::Presence, Intent::Count, Intent::Peak, Intent::When].contains(&form.intent)
        && ![Activity::Moving, Activity::Placed, Activity::Taken].contains(&form.activity);
    let kind = kinds.resolve(if of_clothes || of_people { "person" } else { "anything" });
    Subject { noun: String::new(), kind, definite: false, pick: None, traits: Vec::new() }
}

fn pick(run: &[&str]) -> Option<Pick> {
    const RANKS: [[&str; 2]; 5] =
        [["first", "1st"], ["second", "2nd"], ["third", "3rd"], ["fourth", "4th"], ["fifth", "5th"]];
    let has = |options: &[&str]| run.iter().any(|word| options.contains(word));
    let rank = RANKS.iter().position(|names| has(names)).or(has(&["earliest"]).then_some(0));
    match () {
        _ if has(&["last", "latest", "recent", "recently", "previous", "final"]) => {
            Some(Pick::FromLast(rank.unwrap_or(0)))
        }
        _ if has(&["nearest", "closest", "front", "main"]) => Some(Pick::Nearest),
        _ if has(&["longest"]) => Some(Pick::Longest),
        _ if has(&["shortest"]) => Some(Pick::Shortest),
        _ if has(&["total", "altogether", "overall"]) => Some(Pick::Total),
        _ => rank.map(Pick::FromFirst),
    }
}
