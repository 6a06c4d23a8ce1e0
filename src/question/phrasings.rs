//! Reads `models/phrasings.txt`, whose head explains its format, and draws example questions from it.

use std::collections::{HashMap, HashSet};

use rand::Rng;
use rand::seq::IndexedRandom;
use serde::Deserialize;
use serde::de::IntoDeserializer;

use super::{Activity, Form, Intent, words};

pub const SOURCE: &str = include_str!("../../models/phrasings.txt");

pub struct Phrasings {
    slots: HashMap<&'static str, Vec<&'static str>>,
    common: Vec<&'static str>,
    pub sections: Vec<Section>,
}

pub struct Section {
    pub form: Form,
    pub patterns: Vec<&'static str>,
    /// The words that its patterns have outside slots.
    literal: HashSet<String>,
}

impl Phrasings {
    pub fn built_in() -> Self {
        let mut phrasings = Self { slots: HashMap::new(), common: Vec::new(), sections: Vec::new() };
        for line in SOURCE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some(head) = line.strip_prefix('[') {
                let names: Vec<&str> = head.trim_end_matches(']').split(' ').collect();
                let form = Form::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(names));
                phrasings.sections.push(Section {
                    form: form.expect("a section is [intent tense activity]"),
                    patterns: Vec::new(),
                    literal: HashSet::new(),
                });
            } else if let Some(list) = line.strip_prefix("common = ") {
                phrasings.common = list.split(' ').collect();
            } else if let Some((slot, list)) = line.split_once(" = ") {
                phrasings.slots.insert(slot.trim_matches(['{', '}']), list.split(',').map(str::trim).collect());
            } else {
                let section = phrasings.sections.last_mut().expect("a pattern is in a section");
                section.patterns.push(line);
                section.literal.extend(line.split(['{', '}']).step_by(2).flat_map(words));
            }
        }
        phrasings
    }

    /// Whether a question of this form is answered in full even though the word is passed over.
    pub fn explains(&self, form: Form, word: &str) -> bool {
        let applies = |other: Form| match other.activity {
            Activity::Any => other.intent == form.intent,
            // "Passed" is understood in any question about moving, but "which way" only in its own.
            activity => activity == form.activity && (other.intent == form.intent || other.intent != Intent::Direction),
        };
        self.common.contains(&word)
            || self.sections.iter().any(|section| applies(section.form) && section.literal.contains(word))
    }

    /// Whether any question can have this word outside its slots.
    pub fn is_literal(&self, word: &str) -> bool {
        self.common.contains(&word) || self.sections.iter().any(|section| section.literal.contains(word))
    }

    pub fn draw(&self, pattern: &str, random: &mut impl Rng) -> String {
        let mut text = pattern.to_owned();
        // The last bracket to open holds no other, so choices can nest.
        while let Some(open) = text.rfind(['(', '{']) {
            let close = open + text[open..].find([')', '}']).expect("brackets are closed");
            let inside = &text[open + 1..close];
            let choices =
                if text[open..].starts_with('{') { self.slots[inside].clone() } else { inside.split('|').collect() };
            let choice = choices.choose(random).expect("there is a choice").to_string();
            text.replace_range(open..=close, &choice);
        }
        words(&text).join(" ")
    }
}
