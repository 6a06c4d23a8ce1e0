//! WordNet 3.0 in all four parts of speech (`man 5 wndb`), with Wu-Palmer similarity by NLTK 3.3's rules.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque, hash_map::Entry};
use std::path::Path;

use anyhow::{Context, Result};

/// Each part of speech's file name and `ending>replacement` rules (`man 7 morphy`), in the order senses are listed.
const PARTS: [(&str, &str); 4] = [
    ("noun", "s> ses>s ves>f xes>x zes>z ches>ch shes>sh men>man ies>y"),
    ("verb", "s> ies>y es>e es> ed>e ed> ing>e ing>"),
    ("adj", "er> est> er>e est>e"),
    ("adv", ""),
];
const VERB: usize = 1;

/// A position in `PARTS`, and an offset in that part's data file.
type SynsetId = (usize, u32);

struct Synset {
    /// Its first word and which sense of that word it is, which together order synsets by name.
    name: (String, Option<usize>),
    parents: Vec<SynsetId>,
}

#[derive(Default)]
pub struct Lexicon {
    senses: [HashMap<String, Vec<u32>>; 4],
    irregular: [HashMap<String, Vec<String>>; 4],
    corpus_counts: [HashMap<String, u32>; 4],
    synsets: HashMap<SynsetId, Synset>,
}

impl Lexicon {
    pub fn open(dir: &Path) -> Result<Self> {
        let mut lexicon = Self::default();
        for (part, (name, _)) in PARTS.into_iter().enumerate() {
            read_records(&dir.join(format!("index.{name}")), |fields| {
                let first_offset = fields.len().checked_sub(fields.get(2)?.parse().ok()?)?;
                let offsets = fields[first_offset..].iter().map(|offset| offset.parse().ok()).collect::<Option<_>>()?;
                lexicon.senses[part].insert(fields[0].into(), offsets);
                Some(())
            })?;
            read_records(&dir.join(format!("{name}.exc")), |fields| {
                let (form, bases) = fields.split_first()?;
                lexicon.irregular[part].insert((*form).into(), bases.iter().map(|&base| base.into()).collect());
                Some(())
            })?;
            read_records(&dir.join(format!("data.{name}")), |fields| lexicon.add_synset(part, fields))?;
        }
        read_records(&dir.join("cntlist.rev"), |fields| {
            let (lemma, key) = fields.first()?.split_once('%')?;
            // Type 5 is a satellite adjective.
            let part = ["1", "2", "35", "4"].iter().position(|types| key.starts_with(|digit| types.contains(digit)))?;
            *lexicon.corpus_counts[part].entry(lemma.into()).or_default() += fields.get(2)?.parse::<u32>().ok()?;
            Some(())
        })?;
        Ok(lexicon)
    }

    fn add_synset(&mut self, part: usize, fields: &[&str]) -> Option<()> {
        let offset = fields.first()?.parse().ok()?;
        let word = fields.get(4)?.to_lowercase();
        let sense = self.senses[part].get(&word).and_then(|senses| senses.iter().position(|&other| other == offset));
        let word_count = usize::from(u8::from_str_radix(fields[3], 16).ok()?);
        let (pointer_count, pointers) = fields.get(4 + 2 * word_count..)?.split_first()?;
        let pointers = pointers.chunks_exact(4).take(pointer_count.parse().ok()?);
        let upward = pointers.filter(|pointer| matches!(pointer[0], "@" | "@i"));
        let parents = upward.map(|pointer| Some((part, pointer[1].parse().ok()?))).collect::<Option<_>>()?;
        self.synsets.insert((part, offset), Synset { name: (word, sense), parents });
        Some(())
    }

    /// The forms of `word`, itself included, that WordNet lists under this part of speech.
    fn morphy(&self, word: &str, part: usize) -> Vec<String> {
        let detach = |form: &str| -> Vec<String> {
            let rules = PARTS[part].1.split(' ').filter_map(|rule| rule.split_once('>'));
            rules.filter_map(|(ending, base)| Some(format!("{}{base}", form.strip_suffix(ending)?))).collect()
        };
        let irregular = self.irregular[part].get(word);
        let mut forms = irregular.cloned().unwrap_or_else(|| detach(word));
        forms.insert(0, word.into());
        loop {
            let listed: Vec<_> = forms.iter().filter(|form| self.senses[part].contains_key(*form)).cloned().collect();
            if !listed.is_empty() || irregular.is_some() || forms.is_empty() {
                return listed;
            }
            forms = forms.iter().flat_map(|form| detach(form)).collect();
            forms.sort();
            forms.dedup();
        }
    }

    /// The shortest base form in the word's likeliest part of speech: sense counts stand in for a tagger.
    pub fn lemma(&self, word: &str) -> Option<String> {
        let readings = (0..PARTS.len()).filter_map(|part| {
            let forms = self.morphy(word, part);
            let count = forms.iter().filter_map(|form| self.corpus_counts[part].get(form)).max().copied();
            Some((count, forms.into_iter().min_by_key(String::len)?))
        });
        readings.min_by_key(|(count, _)| Reverse(*count)).map(|(_, lemma)| lemma)
    }

    fn first_synset(&self, word: &str) -> Option<SynsetId> {
        (0..PARTS.len()).find_map(|part| Some((part, *self.senses[part][self.morphy(word, part).first()?].first()?)))
    }

    fn parents(&self, synset: SynsetId) -> &[SynsetId] {
        self.synsets.get(&synset).map_or(&[], |synset| &synset.parents)
    }

    /// The fewest steps up to each ancestor, the synset itself included.
    fn ancestors(&self, synset: SynsetId) -> HashMap<SynsetId, usize> {
        let mut steps = HashMap::new();
        let mut queue = VecDeque::from([(synset, 0)]);
        while let Some((next, distance)) = queue.pop_front() {
            if let Entry::Vacant(unseen) = steps.entry(next) {
                unseen.insert(distance);
                queue.extend(self.parents(next).iter().map(|&parent| (parent, distance + 1)));
            }
        }
        steps
    }

    /// The shortest and the longest way up to a root. `below` breaks loops: some copies have one among the verbs.
    fn depths(&self, synset: SynsetId, below: &[SynsetId]) -> (usize, usize) {
        let path = [below, &[synset]].concat();
        let parents = self.parents(synset).iter().filter(|parent| !path.contains(parent));
        let via_parents = parents.map(|&parent| self.depths(parent, &path));
        via_parents.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).map_or((0, 0), |(min, max)| (min + 1, max + 1))
    }

    /// Similarity of two words' first synsets. Not symmetric: only a verb in first place gets the virtual root.
    pub fn wu_palmer(&self, first: &str, second: &str) -> Option<f64> {
        let (first, second) = (self.first_synset(first)?, self.first_synset(second)?);
        let sides = [self.ancestors(first), self.ancestors(second)];
        let common = sides[0].keys().copied().filter(|ancestor| sides[1].contains_key(ancestor));
        let subsumer = common.min_by_key(|id| {
            (Reverse(self.depths(*id, &[]).0), *id != first, self.synsets.get(id).map(|synset| &synset.name))
        });
        // The virtual root ties with the real roots, and its name sorts ahead of theirs.
        let subsumer = subsumer.filter(|&id| first.0 != VERB || id == first || !self.parents(id).is_empty());
        let (depth, steps): (usize, Option<usize>) = match subsumer {
            Some(subsumer) => {
                // The shortest path may climb past the subsumer and come back down.
                let above = self.ancestors(subsumer);
                let paths = sides.iter().map(|side| above.iter().filter_map(|(id, up)| Some(up + side.get(id)?)).min());
                (self.depths(subsumer, &[]).1 + 1, paths.sum())
            }
            None if first.0 == VERB => (1, sides.iter().map(|side| Some(side.values().max()? + 1)).sum()),
            None => return None,
        };
        Some((2 * depth) as f64 / (steps? + 2 * depth) as f64)
    }
}

/// Hands each line's fields to `parse`, leaving out glosses and the indented licence.
fn read_records(path: &Path, mut parse: impl FnMut(&[&str]) -> Option<()>) -> Result<()> {
    let text = std::fs::read_to_string(path).with_context(|| {
        format!("cannot read {}; install wordnet-base, or set `knowledge.wordnet_dir`", path.display())
    })?;
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.starts_with(' ')) {
        let fields: Vec<_> = line.split_ascii_whitespace().take_while(|&field| field != "|").collect();
        parse(&fields).with_context(|| format!("line {} of {} is malformed", index + 1, path.display()))?;
    }
    Ok(())
}
