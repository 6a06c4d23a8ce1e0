//! A question's words with their roles. Each grammar takes out what it reads, so what is left was not understood.

use std::ops::Range;

use super::Role;

pub struct Sentence {
    pub words: Vec<String>,
    /// `None` for a word that has been read.
    pub roles: Vec<Option<Role>>,
}

impl Sentence {
    pub fn new(words: Vec<String>, roles: Vec<Role>) -> Self {
        Self { words, roles: roles.into_iter().map(Some).collect() }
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
