//! Reads `models/phrasings/`, whose files explain their format, and draws example questions from it.

use std::collections::HashMap;

use rand::Rng;
use rand::seq::IndexedRandom;

use super::form::{Activity, Form, Intent, Role, Tense};
use super::words;

const SLOTS: &str = include_str!("../../models/phrasings/slots.txt");
const FORMS: &str =
    concat!(include_str!("../../models/phrasings/forms.txt"), include_str!("../../models/phrasings/free-forms.txt"));

pub struct Example {
    pub form: Form,
    pub words: Vec<(String, Role)>,
}

pub struct Phrasings {
    slots: HashMap<&'static str, Vec<&'static str>>,
    sections: Vec<Section>,
}

struct Section {
    form: Form,
    weight: u32,
    frame: &'static str,
    patterns: Vec<&'static str>,
}

fn lines(text: &'static str) -> impl Iterator<Item = &'static str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Every word of the phrasings, with repeats.
pub fn all_words() -> impl Iterator<Item = String> {
    lines(SLOTS).chain(lines(FORMS)).flat_map(|line| line.split(['{', '}']).step_by(2)).flat_map(words)
}

impl Section {
    fn headed(head: &'static str) -> Option<Self> {
        let [intent, tense, activity, weight, frame] = *Vec::from_iter(head.split(' ')) else { return None };
        let form = Form {
            intent: Intent::named(intent)?,
            tense: Tense::named(tense)?,
            activity: Activity::named(activity.strip_suffix(']')?)?,
        };
        Some(Self { form, weight: weight.parse().ok()?, frame, patterns: Vec::new() })
    }
}

impl Phrasings {
    pub fn built_in() -> Self {
        let (mut slots, mut sections) = (HashMap::<_, Vec<_>>::new(), Vec::<Section>::new());
        for line in lines(SLOTS) {
            let (slot, choices) = line.split_once(" = ").expect("a line is `{slot} = a, b`");
            slots.entry(slot.trim_matches(['{', '}'])).or_default().extend(choices.split(','));
        }
        for line in lines(FORMS) {
            match line.strip_prefix('[') {
                Some(head) => sections.push(Section::headed(head).expect("a section's head is well formed")),
                None => sections.last_mut().expect("a pattern is in a section").patterns.push(line),
            }
        }
        Self { slots, sections }
    }

    pub fn draw(&self, random: &mut impl Rng) -> Example {
        let section = self.sections.choose_weighted(random, |section| section.weight).expect("there are sections");
        let pattern = section.patterns.choose(random).expect("a section has patterns");
        let framed = self.expand(section.frame, random).replace('_', pattern);

        let text = self.expand(&framed, random);
        let mut tagged = Vec::new();
        for (index, part) in text.split(['<', '>']).enumerate() {
            let (mark, part) = if index % 2 == 1 { part.split_at(1) } else { ("", part) };
            let role = Role::named(mark).expect("a mark is a role");
            tagged.extend(words(part).into_iter().map(|word| (word, role)));
        }
        Example { form: section.form, words: tagged }
    }

    /// One wording of a pattern that may use the slots, without its roles.
    pub fn plain(&self, pattern: &str, random: &mut impl Rng) -> String {
        let text = self.expand(pattern, random);
        text.split(['<', '>']).enumerate().map(|(index, part)| &part[index % 2..]).collect()
    }

    fn expand(&self, pattern: &str, random: &mut impl Rng) -> String {
        let mut text = pattern.to_owned();
        // The last bracket to open holds no other, so choices can nest.
        while let Some(open) = text.rfind(['(', '{']) {
            let close = open + text[open..].find([')', '}']).expect("brackets are closed");
            let inside = &text[open + 1..close];
            let choice = match text[open..].starts_with('{') {
                true => self.slots[inside].choose(random).map(|choice| choice.trim().to_owned()),
                false => Vec::from_iter(inside.split('|')).choose(random).map(|choice| choice.to_string()),
            };
            text.replace_range(open..=close, &choice.expect("there is a choice"));
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn every_form_and_role_can_be_drawn() {
        let (phrasings, mut random) = (Phrasings::built_in(), rand::rngs::StdRng::seed_from_u64(1));
        let examples = Vec::from_iter((0..20_000).map(|_| phrasings.draw(&mut random)));
        assert!(phrasings.sections.iter().all(|section| examples.iter().any(|example| example.form == section.form)));
        let drawn = || examples.iter().flat_map(|example| &example.words);
        assert!(Role::ALL.iter().all(|role| drawn().any(|(_, other)| other == role)));
    }
}
