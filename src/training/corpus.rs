//! All that a run trains on and is scored on, with the vocabulary that it calls for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, ensure};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::dataset::Example;
use super::everyday::Everyday;
use super::features::Analysis;
use super::imagined::{caption, imagine};
use super::items::{Footage, Item, Scenes};
use super::recipe::Recipe;
use super::topics::{Topic, topics};
use crate::config;
use crate::embedding::{Embedding, mean_of};
use crate::knowledge::{ConceptFilter, Vocabulary, everyday_words};
use crate::models::Runtime;
use crate::reasoner::Task;
use crate::vision::{concept_filter, embed_subjects};

/// An answer used more often than this is one of the few that a data set is made of, and is never withheld.
const MOST_USES_TO_WITHHOLD: usize = 500;

pub struct Corpus {
    pub vocabulary: Arc<Vocabulary>,
    pub training: Vec<Item>,
    pub held_out: Vec<Item>,
}

type Pairs = Vec<(Example, Scenes)>;

impl Corpus {
    /// `inherited` is the vocabulary of the network that is being fine-tuned.
    pub fn prepare(
        runtime: &Runtime,
        vision: &config::Vision,
        recipe: &Recipe,
        examples: Vec<Example>,
        inherited: Option<&Vocabulary>,
    ) -> Result<Self> {
        // Each use has its own stream, so that an ablation changes nothing but what it means to.
        let (data, seeded) = (&recipe.data, || StdRng::seed_from_u64(recipe.training.seed));
        let analysis = Analysis::new(vision, data.frame_interval, data.label_filter);
        let footage = Footage::analyse(runtime, &analysis, &examples)?;
        ensure!(footage.0.len() >= 2, "training needs two clips or more, and the data has {}", footage.0.len());

        let is_open = recipe.network.task == Task::Open;
        let topics = if is_open && data.everyday_scenes > 0 { topics() } else { Vec::new() };
        let fewest_uses = if inherited.is_some() { 1 } else { data.fewest_uses };
        let vocabulary = Arc::new(vocabulary(runtime, &examples, &footage, &topics, fewest_uses, inherited)?);
        let filter = concept_filter(runtime, vocabulary.clone())?.filtering(recipe.network.concept_filter);
        let filter = Arc::new(filter);

        // By name, so that the same clips are held out wherever the data lies, and whatever is trained beside it.
        let names = BTreeSet::from_iter(
            examples.iter().filter(|it| it.clip.is_some()).map(|it| (it.everyday, it.clip_name.clone())),
        );
        let held_names = BTreeSet::from_iter(names.into_iter().step_by(data.hold_out_every).map(|(_, name)| name));
        let scenes = footage.scenes(&examples, &filter);
        let mut pairs: Pairs = examples.into_iter().zip(scenes).collect();
        let is_held_out = |example: &Example| example.clip.is_some() && held_names.contains(&example.clip_name);

        if data.imagine_clips {
            imagine_missing(&mut pairs, is_held_out, &filter);
        }
        let seen = pairs.iter().filter(|(example, _)| example.clip.is_some() && !is_held_out(example));
        let seen = Vec::from_iter(
            BTreeMap::from_iter(seen.map(|(example, scene)| (&example.clip_name, &scene[0]))).into_values(),
        );
        let everyday = Everyday { topics: &topics, filter: &filter }.draw(
            &seen,
            data.everyday_scenes.min(10 * seen.len()),
            &mut seeded(),
        );
        for (scene, examples) in everyday {
            let scene = Scenes::from([scene]);
            pairs.extend(examples.into_iter().map(|example| (example, scene.clone())));
        }

        let (held_out, mut training): (Vec<Item>, Vec<Item>) =
            Item::all(runtime, pairs, &vocabulary)?.into_iter().partition(|item| is_held_out(&item.example));
        // Only a decoder that is trained with the encoder can learn from an answer outside the vocabulary.
        let learns_any_text = !is_open || (recipe.network.has_decoder() && recipe.training.end_to_end);
        let (uses, mut random) = (word_counts(&training, &vocabulary), seeded());
        let withheld = Vec::from_iter(
            uses.iter()
                .map(|&[uses, _]| random.random_bool(data.withhold_answers) && uses as usize <= MOST_USES_TO_WITHHOLD),
        );
        training.retain(|item| item.word.map_or(learns_any_text, |word| !withheld[word]));
        ensure!(
            training.len() >= 2,
            "too few questions have an answer that occurs {fewest_uses} times or more (`data.fewest_uses`)"
        );
        Ok(Self { vocabulary, training, held_out })
    }
}

/// How often each word is an answer, and how often it is in a question.
pub fn word_counts(items: &[Item], vocabulary: &Vocabulary) -> Vec<[f32; 2]> {
    let mut counts = vec![[0.0; 2]; vocabulary.words.len()];
    items.iter().filter_map(|item| item.word).for_each(|word| counts[word][0] += 1.0);
    // The everyday questions come from a few patterns, so their words say nothing of what is common.
    let words = items.iter().filter(|item| !item.example.everyday).flat_map(|item| &item.example.question);
    words.filter_map(|word| vocabulary.position(word)).for_each(|word| counts[word][1] += 1.0);
    counts
}

fn imagine_missing(pairs: &mut Pairs, is_held_out: impl Fn(&Example) -> bool, filter: &ConceptFilter) {
    let mut by_clip: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, (example, _)) in pairs.iter().enumerate().filter(|(_, (it, _))| !it.everyday && !is_held_out(it)) {
        by_clip.entry(&example.clip_name).or_default().push(index);
    }
    let (real, missing): (Vec<_>, Vec<_>) = by_clip.into_values().partition(|rows| pairs[rows[0]].0.clip.is_some());
    let caption =
        |rows: &Vec<usize>| caption(&Vec::from_iter(rows.iter().map(|&row| &pairs[row].0)), filter.vocabulary());
    let real = Vec::from_iter(real.iter().map(|rows| (caption(rows), &pairs[rows[0]].1[0])));
    let scenes = imagine(&real, &Vec::from_iter(missing.iter().map(caption)), filter);
    for (rows, scene) in missing.iter().zip(scenes.into_iter().map(Scenes::from)) {
        rows.iter().for_each(|&row| pairs[row].1 = scene.clone());
    }
}

fn vocabulary(
    runtime: &Runtime,
    examples: &[Example],
    footage: &Footage,
    topics: &[Topic],
    fewest_uses: usize,
    inherited: Option<&Vocabulary>,
) -> Result<Vocabulary> {
    let mut prompts: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for topic in topics {
        topic
            .candidates
            .iter()
            .for_each(|it| _ = prompts.entry(it.answer).or_default().insert(topic.prompt_for(it.answer)));
    }
    let mut uses: BTreeMap<&str, usize> =
        everyday_words().chain(prompts.keys().copied()).map(|word| (word, fewest_uses)).collect();
    examples.iter().filter_map(Example::text).for_each(|answer| *uses.entry(answer).or_default() += 1);
    let is_new = |word: &str| inherited.is_none_or(|old| old.position(word).is_none());
    let words = Vec::from_iter(
        uses.into_iter().filter(|&(word, uses)| uses >= fewest_uses && is_new(word)).map(|(word, _)| word),
    );

    // A word's embedding takes in its topics' prompts: "wood" is seen better as "a floor made of wood".
    let phrases_of =
        |word: &str| std::iter::once(word.to_owned()).chain(prompts.get(word).into_iter().flatten().cloned());
    let mut embedded =
        embed_subjects(runtime, &Vec::from_iter(words.iter().flat_map(|word| phrases_of(word))))?.into_iter();
    let blend = |word: &&str| {
        Embedding::normalised(&mean_of(&Vec::from_iter(embedded.by_ref().take(phrases_of(word).count()))))
    };
    let (embeddings, words) = (words.iter().map(blend), words.iter().map(|&word| Arc::from(word)));

    Ok(match inherited {
        Some(old) => Vocabulary::new(
            old.words.iter().cloned().chain(words).collect(),
            old.embeddings.iter().cloned().chain(embeddings).collect(),
            old.typical_picture.clone(),
        ),
        None => {
            let clips = BTreeMap::from_iter(&footage.0);
            let shots = clips.values().copied().flatten().filter_map(|seen| Some(&seen.scene.as_ref()?.embedding));
            Vocabulary::new(words.collect(), embeddings.collect(), mean_of(shots))
        }
    })
}
