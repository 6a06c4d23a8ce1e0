//! KcGA's knowledge step (eq. 3): a label's top neighbours, kept only where CLIP sees them too.

use std::sync::Arc;

use anyhow::Result;

use super::{ConceptNet, Label, Vocabulary, starter};
use crate::embedding::Embedding;

const NEIGHBOURS: usize = 3;
const WORDS_A_SHOT: usize = 12;
/// The paper's β, for support rather than a raw cosine. docs/network.md gives its calibration.
const BETA: f32 = 0.025;
/// Words that fit almost any picture, which the paper drops too.
const VAGUE: [&str; 9] = ["people", "hair", "sky", "thing", "something", "someone", "object", "video", "picture"];

#[derive(Clone, Debug)]
pub struct Concept {
    pub word: Arc<str>,
    pub embedding: Embedding,
    /// See [`Vocabulary::support_in`].
    pub support: f32,
}

pub struct ConceptFilter {
    vocabulary: Arc<Vocabulary>,
    /// For each label: the label itself, then its neighbours.
    candidates: Vec<Vec<(Arc<str>, Embedding)>>,
    filters: bool,
}

impl ConceptFilter {
    /// `embed` gives CLIP's embedding of each word. ConceptNet comes first, and the starter graph fills its gaps.
    pub fn new(
        vocabulary: Arc<Vocabulary>,
        conceptnet: Option<&ConceptNet>,
        embed: impl FnOnce(&[String]) -> Result<Vec<Embedding>>,
    ) -> Result<Self> {
        let related = |label: Label| {
            let imported = conceptnet.map(|index| index.neighbours(label.name())).unwrap_or_default();
            let mut words = vec![label.name().to_owned()];
            for word in imported.into_iter().chain(starter::neighbours(label.name()).map(String::from)) {
                if words.len() <= NEIGHBOURS && !VAGUE.contains(&word.as_str()) && !words.contains(&word) {
                    words.push(word);
                }
            }
            words
        };
        let related: Vec<Vec<String>> = Label::all().map(related).collect();
        let unknown: Vec<String> =
            related.iter().flatten().filter(|word| vocabulary.embedding(word).is_none()).cloned().collect();
        let mut fresh = if unknown.is_empty() { Vec::new() } else { embed(&unknown)? }.into_iter();
        let mut with_embedding = |word: &String| {
            Some((Arc::from(word.as_str()), vocabulary.embedding(word).cloned().or_else(|| fresh.next())?))
        };
        let candidates = related.iter().map(|words| words.iter().filter_map(&mut with_embedding).collect()).collect();
        Ok(Self { vocabulary, candidates, filters: true })
    }

    /// Without the filter CLIP has no say: every neighbour is kept, and a shot has no concepts.
    pub fn filtering(self, filters: bool) -> Self {
        Self { filters, ..self }
    }

    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// The label, which has passed vision's own filter, and those of its neighbours that the crop supports.
    pub fn of_object(&self, label: Label, crop: &Embedding) -> Vec<Concept> {
        let support = self.vocabulary.support_in(crop);
        let concepts = self.candidates.get(label.index()).into_iter().flatten().map(|(word, embedding)| Concept {
            word: word.clone(),
            embedding: embedding.clone(),
            support: support(embedding),
        });
        concepts.filter(|concept| !self.filters || &*concept.word == label.name() || concept.support > BETA).collect()
    }

    /// Concepts that were stored by their words, of an object or a scene. Those that are no longer known are left out.
    pub fn recall(&self, label: Option<Label>, words: &[(&str, f32)]) -> Vec<Concept> {
        let candidates = label.and_then(|label| self.candidates.get(label.index())).map_or(&[][..], Vec::as_slice);
        let concept = |&(word, support): &(&str, f32)| {
            let Vocabulary { words, embeddings, .. } = &*self.vocabulary;
            let in_vocabulary = || self.vocabulary.position(word).map(|at| (words[at].clone(), embeddings[at].clone()));
            let (word, embedding) =
                candidates.iter().find(|(known, _)| &**known == word).cloned().or_else(in_vocabulary)?;
            Some(Concept { word, embedding, support })
        };
        let mut concepts = Vec::with_capacity(words.len());
        concepts.extend(words.iter().filter_map(concept));
        concepts
    }

    /// The words of the open vocabulary that a shot supports best.
    pub fn of_scene(&self, shot: &Embedding) -> Vec<Concept> {
        let Vocabulary { words, embeddings, .. } = &*self.vocabulary;
        let supports = embeddings.iter().map(self.vocabulary.support_in(shot)).enumerate();
        let mut found: Vec<_> =
            supports.filter(|&(index, support)| support > BETA && !VAGUE.contains(&&*words[index])).collect();
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        let concept = |&(index, support): &(usize, f32)| Concept {
            word: words[index].clone(),
            embedding: embeddings[index].clone(),
            support,
        };
        found.iter().take(if self.filters { WORDS_A_SHOT } else { 0 }).map(concept).collect()
    }
}
