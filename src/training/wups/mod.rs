//! WUPS at threshold 0, as NExT-OE scores open-ended answers, but without a part-of-speech tagger.

mod lexicon;

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use lexicon::Lexicon;

pub struct Wups {
    lexicon: Lexicon,
    stopwords: HashSet<String>,
}

impl Wups {
    /// `stopwords` is the text of NExT-OE's `stopwords.txt`; without it, only articles are dropped.
    pub fn open(wordnet_dir: &Path, stopwords: Option<&str>) -> Result<Self> {
        let stopwords = stopwords.unwrap_or("a an the").split_whitespace().map(String::from).collect();
        Ok(Self { lexicon: Lexicon::open(wordnet_dir)?, stopwords })
    }

    /// Lower-case lemmas and punctuation. Stop words go last, so that a form such as "done" is judged by its lemma.
    pub fn normalised(&self, text: &str) -> Vec<String> {
        let lemmas = tokens(text).into_iter().map(|word| self.lemma(word));
        lemmas.filter(|lemma| !self.stopwords.contains(lemma)).collect()
    }

    /// From 0 to 1. `exact` is for question types DB and DC, where a near miss earns nothing.
    pub fn score(&self, guess: &str, reference: &str, exact: bool) -> f64 {
        let (guess, reference) = (self.normalised(guess), self.normalised(reference));
        if exact {
            return f64::from(guess == reference);
        }
        self.coverage(&guess, &reference).min(self.coverage(&reference, &guess))
    }

    fn lemma(&self, word: String) -> String {
        // The benchmark Porter-stems words that WordNet lacks; this is that stemmer's plural step.
        let stem = || word.strip_suffix('s').filter(|stem| self.lexicon.lemma(stem).is_some()).map(String::from);
        self.lexicon.lemma(&word).or_else(stem).unwrap_or(word)
    }

    /// The product of each word's best match. The benchmark skips words that match nothing.
    fn coverage(&self, words: &[String], others: &[String]) -> f64 {
        let similarity = |a: &str, b: &str| if a == b { Some(1.0) } else { self.lexicon.wu_palmer(a, b) };
        let best_match = |word: &String| others.iter().filter_map(|other| similarity(word, other)).reduce(f64::max);
        words.iter().filter_map(best_match).reduce(|product, best| product * best).unwrap_or(0.0)
    }
}

/// Lower-case tokens in the Treebank's manner: punctuation and clitics stand alone, and hyphenated words stay whole.
fn tokens(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let text = text.to_lowercase().replace("cannot", "can not");
    for (at, letter) in text.char_indices() {
        let rest = &text[at + letter.len_utf8()..];
        let inside_word = letter == '.' && rest.starts_with(char::is_alphanumeric);
        if letter.is_alphanumeric() || "-/'".contains(letter) || inside_word {
            spaced.push(letter);
        } else {
            spaced.extend([' ', letter, ' ']);
        }
    }
    let words = spaced.split_whitespace().flat_map(|word| {
        let stem = ["n't", "'s", "'m", "'d", "'ll", "'re", "'ve", "'"].iter().find_map(|end| word.strip_suffix(end));
        <[&str; 2]>::from(word.split_at(stem.unwrap_or(word).len()))
    });
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wups(stopwords: Option<&str>) -> Wups {
        Wups::open(&crate::config::Knowledge::default().wordnet_dir, stopwords).unwrap()
    }

    #[test]
    fn wu_palmer_gives_known_values() {
        let lexicon = wups(None).lexicon;
        assert_eq!(lexicon.wu_palmer("dog", "cats"), Some(6.0 / 7.0));
        // Only a verb in first place reaches the virtual root: two steps from "eat", one from "happy".
        assert_eq!(lexicon.wu_palmer("eat", "happy"), Some(0.4));
        assert_eq!(lexicon.wu_palmer("happy", "eat"), None);
        assert!(lexicon.wu_palmer("paris", "city").unwrap() > 0.8, "instance links count");
    }

    #[test]
    fn answers_are_normalised_then_scored() {
        let wups = wups(Some("the\nbe\n"));
        assert_eq!(wups.normalised("The children weren't eating."), ["child", "n't", "eat", "."]);
        assert_eq!(wups.score("the dogs", "cat", false), 6.0 / 7.0);
        assert_eq!(wups.score("dog xyzzy", "dog", false), 1.0);
        assert_eq!(wups.score("The dogs", "dog", true), 1.0);
        assert_eq!(wups.score("two", "three", true), 0.0);
        assert_eq!(wups.score("", "dog", false), 0.0);
        assert_eq!(wups.score("the", "the", false), 0.0);
    }
}
