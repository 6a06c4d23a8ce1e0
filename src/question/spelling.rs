//! Mends slips of the finger, toward the words that people use of their cameras.

use std::collections::HashMap;

use super::{phrasings, words};
use crate::knowledge::everyday_words;

pub struct Speller {
    /// How often the phrasings use each word, which settles ties.
    uses: HashMap<String, usize>,
}

impl Speller {
    pub fn new() -> Self {
        let mut uses = HashMap::new();
        for word in phrasings::all_words().chain(everyday_words().flat_map(words)) {
            *uses.entry(word).or_default() += 1;
        }
        Self { uses }
    }

    pub fn is_familiar(&self, word: &str) -> bool {
        self.uses.contains_key(word)
    }

    /// A word that is in any dictionary is left alone, however odd.
    pub fn corrected(&self, text: Vec<String>, names: &[String], is_word: impl Fn(&str) -> bool) -> Vec<String> {
        let names: Vec<String> = names.iter().flat_map(|name| words(name)).collect();
        let mend = |word: String| {
            let is_right = self.is_familiar(&word) || names.contains(&word) || is_word(&word);
            if is_right || word.len() < 3 || !word.chars().all(|letter| letter.is_ascii_alphabetic()) {
                return word;
            }
            let slips = if word.len() >= 8 { 2 } else { 1 };
            let known = self.uses.iter().map(|(known, &uses)| (known, uses)).chain(names.iter().map(|name| (name, 99)));
            let near = known
                .filter(|(known, _)| known.len() > 2 && known.len().abs_diff(word.len()) <= slips)
                .map(|(known, uses)| (strsim::osa_distance(known, &word), std::cmp::Reverse(uses), known))
                .filter(|(distance, ..)| *distance <= slips);
            near.min().map_or(word.clone(), |(.., known)| known.clone())
        };
        text.into_iter().map(mend).collect()
    }
}
