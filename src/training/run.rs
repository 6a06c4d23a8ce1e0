//! One run of training: the encoder through its head, which is quick, and then GPT-2's prefix.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::corpus::{Corpus, word_counts};
use super::dataset::{self, Split};
use super::descent::Descent;
use super::evaluation::Report;
use super::items::Item;
use super::losses;
use super::recipe::{Recipe, Schedule};
use crate::config::Config;
use crate::knowledge::WordNet;
use crate::models::Runtime;
use crate::reasoner::{Checkpoint, Network, Reasoner, Settings, Thought};

const DECODER_BATCH: usize = 32;
const DECODER_RATE: f64 = 1e-3;
/// A scene is encoded once for all its questions in a batch, so they come a few together.
const QUESTIONS_A_SCENE: usize = 4;
/// Some questions come with no video, so that the network is a fair baseline for itself when it is scored without any.
const ITEMS_FOR_A_BLIND_ONE: usize = 25;

/// How far a run has got. It is kept, with the latest weights, in `OUTPUT.latest`, and the best so far in `OUTPUT.best`.
#[derive(Serialize, Deserialize)]
struct Standing {
    /// Of the recipe and the data, so that only the same run resumes.
    fingerprint: String,
    epochs: usize,
    best_epoch: usize,
    best_loss: f64,
}

/// `start` is a network to fine-tune, whose settings stand in place of the recipe's, but for its blurring.
pub fn train(
    config: &Config,
    data: &[PathBuf],
    mut recipe: Recipe,
    start: Option<Checkpoint>,
    output: &Path,
) -> Result<Report> {
    // Better found now than after hours of work.
    tempfile::tempfile_in(std::path::absolute(output)?.with_file_name(""))
        .with_context(|| format!("cannot write {}", output.display()))?;
    let runtime = Runtime::new(config)?;
    let start = start.map(|checkpoint| checkpoint.network(&runtime)).transpose()?;
    let Settings { blindfold, noise, .. } = recipe.network;
    recipe.network = start.as_ref().map_or(recipe.network, |start| Settings { blindfold, noise, ..start.settings });
    let examples =
        dataset::read(data, Split::Train, recipe.network.task, &WordNet::open(&config.knowledge.wordnet_dir)?)?;
    let fingerprint = hex::encode(Sha256::digest(format!("{recipe:?} {} {examples:?}", start.is_some())));
    let corpus =
        Corpus::prepare(&runtime, &config.vision, &recipe, examples, start.as_ref().map(|start| &*start.vocabulary))?;
    tracing::info!("{} questions to train on, with {} words", corpus.training.len(), corpus.vocabulary.words.len());

    tch::manual_seed(recipe.training.seed as i64);
    let mut network = Network::new(&runtime, recipe.network, corpus.vocabulary.clone())?;
    if let Some(start) = &start {
        network.adopt(start);
    }
    let counts = word_counts(&corpus.training, &corpus.vocabulary);
    network.add_word_counts(&counts);

    let [latest, best] = ["latest", "best"].map(|ending| output.with_added_extension(ending));
    let mut standing = Standing { fingerprint, epochs: 0, best_epoch: 0, best_loss: f64::MAX };
    if latest.exists() {
        let checkpoint = Checkpoint::open(Some(&latest))?;
        if let Some(earlier) =
            checkpoint.note::<Standing>()?.filter(|earlier| earlier.fingerprint == standing.fingerprint)
        {
            tracing::info!("resuming after epoch {}", earlier.epochs);
            network.adopt(&checkpoint.network(&runtime)?);
            standing = earlier;
        }
    }

    let mut run =
        Run { reasoner: Reasoner::new(&runtime.exact(), network)?, corpus: &corpus, schedule: &recipe.training };
    run.train_encoder(&mut standing, &latest, &best)?;
    run.reasoner.network.adopt(&Checkpoint::open(Some(&best))?.network(&runtime)?);
    // Weight decay has worn down the untaught words, which had nothing to hold them up.
    run.reasoner.network.add_word_counts(&counts);
    run.train_prefix()?;
    Checkpoint::save(&run.reasoner.network, &(), output)?;
    [latest, best].iter().try_for_each(std::fs::remove_file)?;

    // Scored as saved, in half precision.
    run.reasoner.network.adopt(&Checkpoint::open(Some(output))?.network(&runtime)?);
    Report::of(&run.reasoner, &corpus.held_out, None)
}

struct Run<'a> {
    reasoner: Reasoner,
    corpus: &'a Corpus,
    schedule: &'a Schedule,
}

impl Run<'_> {
    /// `step` is `None` outside training.
    fn think(&self, items: &[&Item], step: Option<usize>) -> Thought {
        let (network, blind) = (&self.reasoner.network, step.map_or(0, |_| items.len() / ITEMS_FOR_A_BLIND_ONE));
        network.forward(&Item::batch(items, step.unwrap_or(0), blind, network), step.is_some())
    }

    fn loss(&self, items: &[&Item], step: Option<usize>) -> Result<tch::Tensor> {
        let thought = self.think(items, step);
        let of_head = losses::of_head(self.reasoner.network.settings.task, &thought.logits, items);
        let of_decoder =
            if self.schedule.end_to_end { losses::of_decoder(&self.reasoner, &thought, items)? } else { None };
        Ok(of_decoder.into_iter().fold(of_head, |sum, loss| sum + loss))
    }

    /// Each epoch is seeded afresh, so a run that resumes sees the batches that it would have seen.
    fn seeded(&self, epoch: usize) -> StdRng {
        let seed = self.schedule.seed.wrapping_mul(1000).wrapping_add(epoch as u64);
        tch::manual_seed(seed as i64);
        StdRng::seed_from_u64(seed)
    }

    fn train_encoder(&self, standing: &mut Standing, latest: &Path, best: &Path) -> Result<()> {
        let (schedule, network) = (self.schedule, &self.reasoner.network);
        let repeats =
            |item: &Item| if item.example.clip.is_some() && !item.example.everyday { schedule.clip_repeats } else { 1 };
        let rounds = (0..schedule.clip_repeats)
            .map(|round| Vec::from_iter(self.corpus.training.iter().filter(|item| round < repeats(item))));
        let rounds = Vec::from_iter(rounds);
        let epoch_of = |epoch: usize| {
            let mut batches = batches(&rounds, schedule.batch, &mut self.seeded(epoch));
            batches.truncate(schedule.most_steps_an_epoch.unwrap_or(usize::MAX));
            batches
        };

        let steps = epoch_of(0).len();
        let mut descent =
            Descent::new("training the encoder", &network.weights, schedule.learning_rate, schedule.epochs * steps)?;
        descent.skip(standing.epochs * steps);
        while standing.epochs < schedule.epochs && standing.epochs - standing.best_epoch < schedule.patience.max(1) {
            for (step, items) in epoch_of(standing.epochs).into_iter().enumerate() {
                descent.step(&self.loss(&items, Some(step))?);
            }
            let (held_out, mut loss) = (Vec::from_iter(&self.corpus.held_out), 0.0);
            for items in held_out.chunks(schedule.batch) {
                loss += tch::no_grad(|| self.loss(items, None))?.double_value(&[]) * items.len() as f64
                    / held_out.len() as f64;
            }
            standing.epochs += 1;
            anyhow::ensure!(loss.is_finite(), "training has diverged; lower `training.learning_rate`");
            tracing::info!("epoch {}: loss {:.3}, and {loss:.3} held out", standing.epochs, descent.take_mean_loss());
            if loss <= standing.best_loss {
                (standing.best_loss, standing.best_epoch) = (loss, standing.epochs);
                Checkpoint::save(network, &(), best)?;
            }
            Checkpoint::save(network, standing, latest)?;
        }
        Ok(())
    }

    /// The encoder and GPT-2 stay as they are, so only the map between them learns.
    fn train_prefix(&self) -> Result<()> {
        let (steps, network) = (self.schedule.decoder_steps, &self.reasoner.network);
        if self.reasoner.decoder.is_none() || steps == 0 {
            return Ok(());
        }
        let mut descent = Descent::new("training the decoder's prefix", &network.weights, DECODER_RATE, steps)?;
        let mut items = Vec::from_iter(self.corpus.training.iter().filter(|item| !item.scenes[0].shots.is_empty()));
        let mut random = self.seeded(self.schedule.epochs);
        items.shuffle(&mut random);
        // Answers of like length waste little on padding.
        items
            .chunks_mut(8 * DECODER_BATCH)
            .for_each(|pool| pool.sort_by_key(|item| item.example.text().map_or(0, str::len)));
        let mut batches = Vec::from_iter(items.chunks(DECODER_BATCH));
        batches.shuffle(&mut random);
        for items in batches.iter().cycle().take(steps) {
            let thought = tch::no_grad(|| self.think(items, None));
            losses::of_decoder(&self.reasoner, &thought, items)?.into_iter().for_each(|loss| descent.step(&loss));
        }
        tracing::info!("decoder loss {:.3}", descent.take_mean_loss());
        Ok(())
    }
}

/// In random order, each of items about equally long, so that little work goes on padding.
fn batches<'a>(rounds: &[Vec<&'a Item>], size: usize, random: &mut StdRng) -> Vec<Vec<&'a Item>> {
    let length = |item: &Item| item.questions[0].length();
    let mut groups: Vec<Vec<&Item>> = Vec::new();
    for round in rounds {
        let (mut places, mut by_scene) = (BTreeMap::new(), Vec::<Vec<&Item>>::new());
        for &item in round {
            let place = *places.entry(item.scenes.as_ptr()).or_insert(by_scene.len());
            by_scene.resize_with(by_scene.len().max(place + 1), Vec::new);
            by_scene[place].push(item);
        }
        for mut items in by_scene {
            items.shuffle(random);
            items.sort_by_key(|item| length(item) / 3);
            groups.extend(items.chunks(QUESTIONS_A_SCENE).map(Vec::from));
        }
    }
    groups.shuffle(random);
    groups.chunks_mut(2 * size).for_each(|pool| pool.sort_by_key(|group| group.iter().map(|item| length(item)).max()));
    let mut batches: Vec<Vec<&Item>> = groups.concat().chunks(size).map(Vec::from).collect();
    batches.shuffle(random);
    batches
}
