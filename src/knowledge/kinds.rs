//! Which of the detector's labels a noun means.

use std::collections::{HashMap, HashSet};

use super::starter;
use super::wordnet::{Synset, WordNet};
use crate::vision::Label;

/// Labels whose own first sense in WordNet is another thing, or that it spells otherwise.
const WORDNET_NAMES: [(&str, &str); 9] = [
    ("cake", "sponge cake"),
    ("cell phone", "cellphone"),
    ("hot dog", "frankfurter"),
    ("mouse", "computer mouse"),
    ("potted plant", "houseplant"),
    ("skis", "ski"),
    ("sports ball", "ball"),
    ("toaster", "toaster oven"),
    ("wine glass", "wineglass"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Kind {
    /// The noun, in the singular.
    pub name: String,
    pub labels: Vec<Label>,
    /// The noun means only some of what has these labels, as "poodle" means only some dogs.
    pub narrower: bool,
}

pub struct Kinds {
    wordnet: WordNet,
    /// Nouns that the starter graph settles, ahead of WordNet.
    settled: HashMap<&'static str, Kind>,
    senses: Vec<(Label, Synset, HashSet<Synset>)>,
}

impl Kinds {
    pub fn new(wordnet: WordNet) -> Self {
        let itself = Label::all().map(|label| (label.name(), "Synonym", label.name()));
        let mut settled = HashMap::new();
        for (noun, relation, end) in
            itself.chain(starter::edges()).filter(|(_, relation, _)| ["Synonym", "IsA"].contains(relation))
        {
            let kind = settled.entry(noun).or_insert(Kind {
                name: noun.into(),
                labels: Vec::new(),
                narrower: relation == "IsA",
            });
            kind.labels.extend(Label::named(end));
        }
        let sense = |label: Label| {
            let renamed = WORDNET_NAMES.iter().find(|(name, _)| *name == label.name());
            let synset = wordnet.visible_sense(renamed.map_or(label.name(), |(_, name)| name))?;
            Some((label, synset, wordnet.lineage(synset)))
        };
        Self { senses: Label::all().filter_map(sense).collect(), wordnet, settled }
    }

    pub fn resolve(&self, noun: &str) -> Option<Kind> {
        let forms = self.wordnet.base_forms(noun);
        let settled = forms.iter().find_map(|form| self.settled.get(form.as_str()).cloned());
        settled.or_else(|| forms.into_iter().find_map(|form| self.through_wordnet(form)))
    }

    /// Whether this is a label or one of the starter graph's nouns, rather than whatever else WordNet knows.
    pub fn is_everyday(&self, kind: &Kind) -> bool {
        self.settled.contains_key(kind.name.as_str())
    }

    fn through_wordnet(&self, name: String) -> Option<Kind> {
        let synset = self.wordnet.visible_sense(&name)?;
        let kinds_of_it: Vec<Label> =
            self.senses.iter().filter(|(_, _, above)| above.contains(&synset)).map(|sense| sense.0).collect();
        if !kinds_of_it.is_empty() {
            return Some(Kind { name, labels: kinds_of_it, narrower: false });
        }
        let above = self.wordnet.lineage(synset);
        let labels: Vec<Label> =
            self.senses.iter().filter(|(_, sense, _)| above.contains(sense)).map(|sense| sense.0).collect();
        (!labels.is_empty()).then_some(Kind { name, labels, narrower: true })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Knowledge;

    #[test]
    fn nouns_resolve_to_labels() {
        let kinds = Kinds::new(WordNet::open(&Knowledge::default().wordnet_dir).unwrap());
        let resolve = |noun| {
            kinds.resolve(noun).map(|kind| (kind.labels.iter().map(|l| l.name()).collect::<Vec<_>>(), kind.narrower))
        };
        assert_eq!(resolve("automobiles"), Some((vec!["car"], false)));
        assert_eq!(resolve("somebody"), Some((vec!["person"], false)));
        assert_eq!(resolve("lorries"), Some((vec!["truck"], false)));
        assert_eq!(resolve("children"), Some((vec!["person"], true)));
        assert_eq!(resolve("poodles"), Some((vec!["dog"], true)));
        assert_eq!(resolve("van"), Some((vec!["truck", "car"], true)));
        assert_eq!(resolve("furniture"), Some((vec!["bench", "chair", "couch", "bed", "dining table"], false)));

        let (animals, _) = resolve("animal").unwrap();
        assert!(animals.contains(&"cat") && !animals.contains(&"person") && !animals.contains(&"mouse"), "{animals:?}");
        // In a rarer sense, a fox is a person.
        assert_eq!(resolve("fox"), None);
        assert_eq!(resolve(""), None);
    }

    #[test]
    fn the_starter_graph_covers_every_label_and_points_only_at_labels() {
        for label in Label::all() {
            assert!(starter::neighbours(label.name()).count() >= 3, "{}", label.name());
        }
        for (start, relation, end) in starter::edges().filter(|(_, relation, _)| ["Synonym", "IsA"].contains(relation))
        {
            assert!(Label::named(end).is_some(), "{start} {relation} {end}");
        }
    }
}
