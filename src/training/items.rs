//! Examples as the network's inputs.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::dataset::{Answer, Example};
use super::features::{self, Analysis};
use crate::clock::{Span, file_time};
use crate::knowledge::{ConceptFilter, Vocabulary};
use crate::models::Runtime;
use crate::question::{TextEncoder, words};
use crate::reasoner::{Asked, Batch, MOMENT, Network, Scene};
use crate::vision::Observation;

/// One, unless they are imagined.
pub type Scenes = Arc<[Scene]>;

pub struct Item {
    pub example: Example,
    /// One, or one for each option of a multiple choice.
    pub questions: Vec<Asked>,
    pub scenes: Scenes,
    /// The answer's place in the vocabulary.
    pub word: Option<usize>,
}

impl Item {
    pub fn all(runtime: &Runtime, examples: Vec<(Example, Scenes)>, vocabulary: &Vocabulary) -> Result<Vec<Item>> {
        let wordings = |example: &Example| match &example.answer {
            Answer::Choice(options, _) => {
                options.iter().map(|option| [example.question.clone(), words(option)].concat()).collect()
            }
            _ => vec![example.question.clone()],
        };
        let encoder = TextEncoder::load(runtime)?;
        let texts =
            Vec::from_iter(examples.iter().flat_map(|(example, _)| wordings(example)).map(|words| words.join(" ")));
        let mut tokens = features::of_questions(runtime, &encoder, &texts)?.into_iter();
        let item = |(example, scenes): (Example, Scenes)| {
            let asked = |(words, tokens): (Vec<String>, _)| {
                Asked::encoded(&words, example.everyday, tokens, &encoder, vocabulary)
            };
            let questions = wordings(&example).into_iter().zip(&mut tokens).map(asked).collect::<Result<_>>()?;
            Ok(Item { word: example.text().and_then(|text| vocabulary.position(text)), example, questions, scenes })
        };
        examples.into_iter().map(item).collect()
    }

    /// `turn` picks among an item's scenes, and the first `blind` items are shown no video.
    pub fn batch(items: &[&Item], turn: usize, blind: usize, network: &Network) -> Batch {
        let nothing = Scene::default();
        let rows = items.iter().enumerate().flat_map(|(place, item)| {
            let scene = if place < blind { &nothing } else { &item.scenes[turn % item.scenes.len()] };
            item.questions.iter().map(move |question| (question, scene))
        });
        Batch::new(&Vec::from_iter(rows), network)
    }
}

/// What vision made of each clip that the examples have.
pub struct Footage(pub HashMap<std::path::PathBuf, Vec<Observation>>);

impl Footage {
    pub fn analyse(runtime: &Runtime, analysis: &Analysis, examples: &[Example]) -> Result<Self> {
        let clips: Vec<&Path> =
            Vec::from_iter(BTreeSet::from_iter(examples.iter().filter_map(|example| example.clip.as_deref())));
        let observations = features::of_clips(runtime, analysis, &clips)?;
        Ok(Self(clips.into_iter().map(Into::into).zip(observations).collect()))
    }

    /// Each example's scene. Those of one clip and moment share one, as do all that have no clip.
    pub fn scenes(&self, examples: &[Example], filter: &Arc<ConceptFilter>) -> Vec<Scenes> {
        let mut known = HashMap::new();
        let scene = |example: &Example| {
            let moment = example.at.map(file_time);
            let fresh = || {
                let observations = example.clip.as_ref().map_or(&[][..], |clip| &self.0[clip]);
                Scenes::from([Scene::of_clip(observations, moment.map(|to| Span::ending_at(to, MOMENT)), filter)])
            };
            known.entry((example.clip.clone(), moment)).or_insert_with(fresh).clone()
        };
        examples.iter().map(scene).collect()
    }
}
