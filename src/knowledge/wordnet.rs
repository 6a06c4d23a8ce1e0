//! Reads WordNet 3.0's database files, whose format is in `man 5 wndb`.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result};
use memmap2::Mmap;

use crate::models::map;

/// A set of synonyms, known by where its line starts in `data.noun`.
pub(super) type Synset = usize;

/// The lexicographer files of things that a camera can see: Tops, animal, artifact, food, person and plant.
const VISIBLE_FILES: [&str; 6] = ["03", "05", "06", "13", "18", "20"];
const PEOPLE_FILE: &str = "18";
const PLURAL_ENDINGS: [(&str, &str); 8] =
    [("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh"), ("men", "man"), ("ies", "y")];

pub struct WordNet {
    synsets: Mmap,
    nouns: Index,
    verbs: Index,
    /// Irregular plurals, and their singulars.
    singulars: HashMap<String, String>,
    /// Verbs, and their irregular -ing forms.
    participles: HashMap<String, String>,
}

impl WordNet {
    pub fn open(dir: &Path) -> Result<Self> {
        let open = || -> Result<Self> {
            let exceptions = |file: &str| -> Result<Vec<(String, String)>> {
                let text = std::fs::read_to_string(dir.join(file))?;
                let pairs = text.lines().map(|line| line.split(' '));
                Ok(pairs.filter_map(|mut words| Some((words.next()?.into(), words.next()?.into()))).collect())
            };
            let participles = exceptions("verb.exc")?.into_iter().filter(|(form, _)| form.ends_with("ing"));
            Ok(Self {
                synsets: map(&dir.join("data.noun"))?,
                nouns: Index::read(&dir.join("index.noun"))?,
                verbs: Index::read(&dir.join("index.verb"))?,
                singulars: exceptions("noun.exc")?.into_iter().collect(),
                participles: participles.map(|(form, verb)| (verb, form)).collect(),
            })
        };
        open().with_context(|| {
            format!("cannot read WordNet in {}; install wordnet-base, or set `knowledge.wordnet_dir`", dir.display())
        })
    }

    /// The word itself, and each word that it could be the plural of.
    pub(super) fn base_forms(&self, word: &str) -> Vec<String> {
        let regular = PLURAL_ENDINGS
            .iter()
            .filter_map(|(plural, singular)| Some(format!("{}{singular}", word.strip_suffix(plural)?)));
        [word.to_owned()].into_iter().chain(self.singulars.get(word).cloned()).chain(regular).collect()
    }

    /// Whether it is a noun or a verb, in any regular form.
    pub(super) fn has(&self, word: &str) -> bool {
        let stems = ["", "ed", "d", "ing"].iter().filter_map(|ending| word.strip_suffix(ending)).map(String::from);
        self.base_forms(word)
            .into_iter()
            .chain(stems)
            .any(|form| self.nouns.line(&form).or(self.verbs.line(&form)).is_some())
    }

    /// "walking" for "walk", if the word is a verb.
    pub fn participle(&self, verb: &str) -> Option<String> {
        self.verbs.line(verb)?;
        let stem = verb.strip_suffix('e').filter(|stem| stem.len() > 1 && !stem.ends_with('e')).unwrap_or(verb);
        Some(self.participles.get(verb).cloned().unwrap_or_else(|| format!("{stem}ing")))
    }

    /// The commonest sense of a noun in which it is something to be seen.
    pub(super) fn visible_sense(&self, noun: &str) -> Option<Synset> {
        let fields: Vec<&str> = self.nouns.line(&noun.replace(' ', "_"))?.split_whitespace().collect();
        let senses = &fields[fields.len().checked_sub(fields.get(2)?.parse().ok()?)?..];
        let is_visible = |&synset: &Synset| self.fields(synset).get(1).is_some_and(|file| VISIBLE_FILES.contains(file));
        let mut senses: Vec<Synset> = senses.iter().filter_map(|offset| offset.parse().ok()).collect();
        // A pillar is a person only in a figure of speech.
        senses.get_mut(1..)?.sort_by_key(|&synset| self.fields(synset).get(1) == Some(&PEOPLE_FILE));
        senses.into_iter().find(is_visible)
    }

    /// A synset and everything that it is a kind of.
    pub(super) fn lineage(&self, synset: Synset) -> HashSet<Synset> {
        let (mut found, mut pending) = (HashSet::new(), vec![synset]);
        while let Some(synset) = pending.pop() {
            if found.insert(synset) {
                let fields = self.fields(synset);
                pending.extend(
                    fields.windows(2).filter(|pair| pair[0] == "@").filter_map(|pair| pair[1].parse::<Synset>().ok()),
                );
            }
        }
        found
    }

    /// A synset's line, up to its gloss.
    fn fields(&self, synset: Synset) -> Vec<&str> {
        let line = self.synsets.get(synset..).and_then(|rest| rest.split(|&byte| byte == b'|').next());
        line.and_then(|line| str::from_utf8(line).ok()).unwrap_or_default().split(' ').collect()
    }
}

/// An index file, whose lines are sorted by their first word.
struct Index {
    text: String,
    starts: Vec<usize>,
}

impl Index {
    fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path)?;
        Ok(Self { starts: text.match_indices('\n').map(|(offset, _)| offset + 1).collect(), text })
    }

    fn line(&self, word: &str) -> Option<&str> {
        let key = |start: usize| self.text[start..].split(' ').next().unwrap_or_default();
        let found =
            self.starts[..self.starts.len().checked_sub(1)?].binary_search_by(|&start| key(start).cmp(word)).ok()?;
        self.text[self.starts[found]..].lines().next().filter(|_| !word.is_empty())
    }
}
