//! A question's words with their roles. Each grammar takes out what it reads, so what is left was not understood.

use std::ops::Range;

use super::Role;
use crate::knowledge::Colour;

pub const WHERE: [&str; 9] = ["in", "on", "at", "by", "near", "behind", "under", "inside", "beside"];

pub struct Sentence {
    pub words: Vec<String>,
    /// `None` for a word that has been read.
    pub roles: Vec<Option<Role>>,
}

impl Sentence {
    pub fn new(words: Vec<String>, roles: Vec<Role>) -> Self {
        Self { words, roles: roles.into_iter().map(Some).collect() }
    }

    /// Corrects the tagger where a word's role is plain. `is_filler` tells the words that may have none.
    pub fn mend(&mut self, is_filler: impl Fn(&str) -> bool) {
        for at in (0..self.words.len()).rev() {
            let follows_where = self.is(at.checked_sub(2), &WHERE) && self.is(at.checked_sub(1), &["the", "my", "our"]);
            let is_before_place = self.roles.get(at + 1) == Some(&Some(Role::Place));
            let ends_phrase = at + 1 == self.words.len() || self.is(Some(at + 1), &WHERE);
            self.roles[at] = match self.roles[at] {
                // "An orange" has nothing to colour.
                Some(Role::Colour) if ends_phrase && self.is(at.checked_sub(1), &["an"]) => Some(Role::Subject),
                Some(Role::Filler) if follows_where && !is_filler(&self.words[at]) => Some(Role::Place),
                // In "by the blue shed", it is the shed that is blue.
                Some(Role::Colour | Role::Manner) if is_before_place => Some(Role::Place),
                Some(Role::Item | Role::Manner) if Colour::is_named(&self.words[at]) => Some(Role::Colour),
                role => role,
            };
        }
    }

    pub fn text(&self, range: Range<usize>) -> Vec<&str> {
        self.words[range].iter().map(String::as_str).collect()
    }

    /// Whether the word at this place, if there is one, is among `options`.
    pub fn is(&self, at: Option<usize>, options: &[&str]) -> bool {
        at.and_then(|at| self.words.get(at)).is_some_and(|word| options.contains(&word.as_str()))
    }

    /// Each stretch of unread words that share a role.
    pub fn runs(&self) -> Vec<(Role, Range<usize>)> {
        let mut start = 0;
        let runs = self.roles.chunk_by(|a, b| a == b).map(|run| {
            start += run.len();
            Some((run[0]?, start - run.len()..start))
        });
        runs.flatten().collect()
    }

    pub fn mark_read(&mut self, range: Range<usize>) {
        self.roles[range].fill(None);
    }

    /// Takes out each run of this role that `grammar` can read.
    pub fn read<T>(&mut self, role: Role, grammar: impl Fn(&[&str]) -> Option<T>) -> Vec<T> {
        let mut found = Vec::new();
        for (_, range) in self.runs().into_iter().filter(|(other, _)| *other == role) {
            if let Some(value) = grammar(&self.text(range.clone())) {
                found.push(value);
                self.mark_read(range);
            }
        }
        found
    }

    pub fn take(&mut self, role: Role) -> Vec<String> {
        self.read(role, |run| Some(run.join(" ")))
    }

    pub fn take_words(&mut self, role: Role) -> Vec<String> {
        self.take(role).iter().flat_map(|run| run.split(' ')).map(String::from).collect()
    }

    pub fn remaining(&self) -> Vec<String> {
        self.words.iter().zip(&self.roles).filter(|(_, role)| role.is_some()).map(|(word, _)| word.clone()).collect()
    }
}
