//! Which of the detector's labels a noun means.

use std::collections::{HashMap, HashSet};

use super::wordnet::{Synset, WordNet};
use super::{Label, starter};

/// Labels whose own first sense in WordNet is another thing, or that it spells otherwise.
const WORDNET_NAMES: [(&str, &str); 11] = [
    ("cake", "sponge cake"),
    ("cell phone", "cellphone"),
    ("hot dog", "frankfurter"),
    ("mouse", "computer mouse"),
    ("parcel", "package"),
    ("shopping trolley", "shopping cart"),
    ("potted plant", "houseplant"),
    ("skis", "ski"),
    ("sports ball", "ball"),
    ("toaster", "toaster oven"),
    ("wine glass", "wineglass"),
];

/// What the detector cannot name, it takes for another of the same family.
const FAMILIES: [&str; 2] = ["animal", "vehicle"];

/// How a noun stands to its labels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Naming {
    /// It means all that has them.
    Exact,
    /// It means only some, as "poodle" means only some dogs.
    Narrower,
    /// No label means it, but it might be mistaken for these, as a kangaroo for a dog.
    Unlabelled,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Kind {
    /// The noun, in the singular.
    pub name: String,
    pub labels: Vec<Label>,
    pub naming: Naming,
}

impl Kind {
    pub fn is_tracked(&self) -> bool {
        self.naming != Naming::Unlabelled
    }

    /// Whether it comes and goes by itself.
    pub fn is_mover(&self) -> bool {
        self.labels.iter().any(|label| label.is_traffic())
    }

    pub fn is_anything(&self) -> bool {
        self.name == "thing"
    }

    pub fn is_person(&self) -> bool {
        self.labels == [Label::PERSON]
    }
}

pub struct Kinds {
    wordnet: WordNet,
    /// Nouns that the starter graph settles, ahead of WordNet.
    settled: HashMap<&'static str, Kind>,
    aliases: HashMap<&'static str, &'static str>,
    senses: Vec<(Label, Synset, HashSet<Synset>)>,
}

impl Kinds {
    pub fn new(wordnet: WordNet) -> Self {
        let itself = Label::all().map(|label| (label.name(), "Synonym", label.name()));
        let anything = Label::all().filter(|label| label.is_traffic()).map(|label| ("thing", "Synonym", label.name()));
        let mut settled = HashMap::new();
        for (noun, relation, end) in itself
            .chain(anything)
            .chain(starter::edges())
            .filter(|(_, relation, _)| ["Synonym", "IsA"].contains(relation))
        {
            let kind = settled.entry(noun).or_insert(Kind {
                name: noun.into(),
                labels: Vec::new(),
                naming: if relation == "IsA" { Naming::Narrower } else { Naming::Exact },
            });
            kind.labels.extend(Label::named(end));
        }
        let aliases = starter::edges()
            .filter(|(_, relation, _)| *relation == "SimilarTo")
            .map(|(noun, _, other)| (other, noun))
            .collect();
        let sense = |label: Label| {
            let renamed = WORDNET_NAMES.iter().find(|(name, _)| *name == label.name());
            let synset = wordnet.visible_sense(renamed.map_or(label.name(), |(_, name)| name))?;
            Some((label, synset, wordnet.lineage(synset)))
        };
        Self { senses: Label::all().filter_map(sense).collect(), wordnet, settled, aliases }
    }

    /// Any words at all give a kind, since CLIP can look for what has no label.
    pub fn resolve(&self, noun: &str) -> Kind {
        let by_its_head = || {
            let (start, head) = noun.rsplit_once(' ')?;
            let Kind { name, labels, naming } = self.look_up(head)?;
            let naming = if naming == Naming::Exact { Naming::Narrower } else { naming };
            Some(Kind { name: format!("{start} {name}"), labels, naming })
        };
        let unknown = || Kind { name: noun.into(), labels: Vec::new(), naming: Naming::Unlabelled };
        self.look_up(noun).or_else(by_its_head).unwrap_or_else(unknown)
    }

    pub fn is_noun(&self, noun: &str) -> bool {
        self.look_up(noun).is_some()
    }

    pub fn is_word(&self, word: &str) -> bool {
        self.wordnet.has(word)
    }

    fn look_up(&self, noun: &str) -> Option<Kind> {
        let forms = self.wordnet.base_forms(noun);
        let adopted =
            |form: &str| Some(Kind { name: form.into(), labels: vec![Label::adopted(form)?], naming: Naming::Exact });
        // WordNet has no singular for what it does not know.
        if let Some(kind) =
            forms.iter().map(String::as_str).chain([noun]).chain(noun.strip_suffix('s')).find_map(adopted)
        {
            return Some(kind);
        }
        if let Some(meant) = forms.iter().find_map(|form| self.aliases.get(form.as_str())) {
            return self.look_up(meant);
        }
        let settled = forms.iter().find_map(|form| self.settled.get(form.as_str()).cloned());
        settled.or_else(|| forms.into_iter().find_map(|form| self.through_wordnet(form)))
    }

    fn through_wordnet(&self, name: String) -> Option<Kind> {
        let synset = self.wordnet.visible_sense(&name)?;
        let labels_where = |test: &dyn Fn(Synset, &HashSet<Synset>) -> bool| {
            Vec::from_iter(self.senses.iter().filter(|(_, sense, above)| test(*sense, above)).map(|sense| sense.0))
        };
        let above = self.wordnet.lineage(synset);
        let mut families = FAMILIES.iter().filter_map(|family| self.wordnet.visible_sense(family));
        let family = families.find(|family| above.contains(family));
        let readings = [
            (labels_where(&|_, lineage| lineage.contains(&synset)), Naming::Exact),
            (labels_where(&|sense, _| above.contains(&sense)), Naming::Narrower),
        ];
        let (labels, naming) = readings.into_iter().find(|(labels, _)| !labels.is_empty()).unwrap_or_else(|| {
            (labels_where(&|_, lineage| family.is_some_and(|family| lineage.contains(&family))), Naming::Unlabelled)
        });
        Some(Kind { name, labels, naming })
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
            let kind = kinds.resolve(noun);
            (Vec::from_iter(kind.labels.iter().map(|label| label.name())), kind.naming)
        };
        assert_eq!(resolve("automobiles"), (vec!["car"], Naming::Exact));
        assert_eq!(resolve("somebody"), (vec!["person"], Naming::Exact));
        assert_eq!(resolve("lorries"), (vec!["truck"], Naming::Exact));
        assert_eq!(resolve("packages"), (vec!["parcel"], Naming::Exact));
        assert_eq!(resolve("children"), (vec!["person"], Naming::Narrower));
        assert_eq!(resolve("poodles"), (vec!["dog"], Naming::Narrower));
        assert_eq!(resolve("delivery vans"), (vec!["truck", "car"], Naming::Narrower));
        assert_eq!(resolve("furniture"), (vec!["bench", "chair", "couch", "bed", "dining table"], Naming::Exact));
        assert_eq!([resolve("fence"), resolve("")], [(vec![], Naming::Unlabelled), (vec![], Naming::Unlabelled)]);

        let (animals, _) = resolve("animal");
        assert!(animals.contains(&"fox") && !animals.contains(&"person") && !animals.contains(&"mouse"), "{animals:?}");
        assert_eq!(resolve("kangaroo"), (animals, Naming::Unlabelled));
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
