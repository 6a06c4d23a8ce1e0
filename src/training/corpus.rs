//! Examples as the network's inputs, with the vocabulary that they call for.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::dataset::Example;
use super::features;
use crate::config;
use crate::embedding::CLIP_WIDTH;
use crate::knowledge::{ConceptFilter, Vocabulary, everyday_words};
use crate::models::Runtime;
use crate::reasoner::{Asked, Scene};
use crate::vision::{Observation, embed_subjects};

/// A rarer answer is mostly a typing mistake.
const FEWEST_USES: usize = 3;
/// One clip in so many is kept out of training, to measure it.
const HOLD_OUT_EVERY: usize = 12;

pub struct Item {
    pub question: Asked,
    pub scene: Arc<Scene>,
    pub has_clip: bool,
    /// Its place in the vocabulary.
    pub answer: Option<usize>,
}

pub struct Corpus {
    pub vocabulary: Arc<Vocabulary>,
    /// Every answer here is in the vocabulary.
    pub training: Vec<Item>,
    pub held_out: Vec<Item>,
}

impl Corpus {
    pub fn prepare(runtime: &Runtime, settings: &config::Vision, examples: &[Example]) -> Result<Self> {
        let clips: Vec<&Path> =
            Vec::from_iter(BTreeSet::from_iter(examples.iter().filter_map(|example| example.clip.as_deref())));
        ensure!(clips.len() >= 2, "training needs two clips or more, and the `videos` folders hold {}", clips.len());
        let observations = features::of_clips(runtime, settings, &clips)?;
        let vocabulary = Arc::new(vocabulary(runtime, examples, &observations)?);

        let filter = Arc::new(ConceptFilter::load(runtime, vocabulary.clone())?);
        let scenes = observations.iter().map(|observations| Arc::new(Scene::of_clip(observations, &filter)));
        let scenes: HashMap<&Path, (usize, Arc<Scene>)> = clips.into_iter().zip(scenes.enumerate()).collect();
        let no_scene = Arc::new(Scene::default());

        let texts: Vec<String> = examples.iter().map(|example| example.question.join(" ")).collect();
        let (mut training, mut held_out) = (Vec::new(), Vec::new());
        for (example, tokens) in examples.iter().zip(features::of_questions(runtime, &texts)?) {
            let clip = example.clip.as_deref().map(|clip| &scenes[clip]);
            let item = Item {
                question: Asked::new(&example.question, tokens, &vocabulary),
                scene: clip.map_or(&no_scene, |(_, scene)| scene).clone(),
                has_clip: clip.is_some(),
                answer: vocabulary.position(&example.answer),
            };
            if clip.is_some_and(|(number, _)| number % HOLD_OUT_EVERY == 0) {
                held_out.push(item);
            } else if item.answer.is_some() {
                training.push(item);
            }
        }
        ensure!(training.len() >= 2, "too few questions have an answer that occurs {FEWEST_USES} times or more");
        Ok(Self { vocabulary, training, held_out })
    }
}

fn vocabulary(runtime: &Runtime, examples: &[Example], observations: &[Vec<Observation>]) -> Result<Vocabulary> {
    let mut uses: BTreeMap<&str, usize> = everyday_words().map(|word| (word, FEWEST_USES)).collect();
    for example in examples {
        *uses.entry(&example.answer).or_default() += 1;
    }
    let words: Vec<Arc<str>> =
        uses.into_iter().filter(|&(_, uses)| uses >= FEWEST_USES).map(|(word, _)| word.into()).collect();

    let shots: Vec<&[f32]> =
        observations.iter().flatten().filter_map(|seen| Some(seen.scene.as_ref()?.embedding.values())).collect();
    let typical =
        (0..CLIP_WIDTH).map(|axis| shots.iter().map(|shot| shot[axis]).sum::<f32>() / shots.len() as f32).collect();
    let embeddings = embed_subjects(runtime, &words)?;
    Ok(Vocabulary::new(words, embeddings, typical))
}
