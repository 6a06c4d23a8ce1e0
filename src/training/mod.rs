//! Trains the network in two stages: the encoder through the word head, which is quick, and then GPT-2's prefix.

mod corpus;
mod dataset;
mod descent;
mod features;
mod reader;

use std::path::Path;

use anyhow::{Context, Result};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use tch::Tensor;

pub use reader::train_reader;

use crate::config::{self, Config, Length};
use crate::knowledge::WordNet;
use crate::models::Runtime;
use crate::progress::Progress;
use crate::reasoner::{Batch, Checkpoint, Network, Reasoner, Scene, Settings};
use corpus::{Corpus, Item};
use descent::Descent;

const ENCODER_BATCH: usize = 128;
const DECODER_BATCH: usize = 32;
const LEARNING_RATE: f64 = 1e-3;
/// Questions with a clip are the few, and the only ones that teach how far to trust CLIP.
const CLIP_REPEATS: usize = 2;

#[derive(clap::Args)]
pub struct Recipe {
    /// The time between the frames of a clip that are analysed
    #[arg(long, default_value = "2s", value_parser = |text: &str| Length::try_from(text.to_owned()))]
    pub frame_interval: Length,
    /// Passes over the questions to train the encoder
    #[arg(long, default_value_t = 3)]
    pub epochs: usize,
    /// Batches to train the decoder's prefix
    #[arg(long, default_value_t = 1000)]
    pub decoder_steps: usize,
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

/// Exact match on the held-out clips, from 0 to 100.
#[derive(Debug)]
pub struct Scores {
    pub questions: usize,
    pub with_video: f64,
    pub without_video: f64,
}

pub fn train(config: &Config, data: &Path, recipe: &Recipe, output: &Path) -> Result<Scores> {
    // Better found now than after hours of work.
    tempfile::tempfile_in(std::path::absolute(output)?.with_file_name(""))
        .with_context(|| format!("cannot write {}", output.display()))?;
    let runtime = Runtime::new(config)?;
    let examples = dataset::read(data, &WordNet::open(&config.knowledge.wordnet_dir)?)?;
    let vision = config::Vision { frame_interval: recipe.frame_interval, ..config.vision.clone() };
    let corpus = Corpus::prepare(&runtime, &vision, &examples)?;
    tracing::info!("{} questions to train on, with {} words", corpus.training.len(), corpus.vocabulary.words.len());

    tch::manual_seed(recipe.seed as i64);
    let mut random = StdRng::seed_from_u64(recipe.seed);
    let mut network = Network::new(Settings::default(), corpus.vocabulary.clone(), runtime.device);
    train_encoder(&mut network, &corpus, recipe.epochs, &mut random)?;
    let reasoner = Reasoner::new(&runtime, network)?;
    train_prefix(&reasoner, &corpus, recipe.decoder_steps, &mut random)?;
    Checkpoint::save(&reasoner.network, output)?;

    // Scored as saved, in half precision.
    let network = Checkpoint::open(Some(output))?.network(runtime.device)?;
    score(&Reasoner { network, ..reasoner }, &corpus.held_out)
}

fn train_encoder(network: &mut Network, corpus: &Corpus, epochs: usize, random: &mut StdRng) -> Result<()> {
    let mut counts = vec![0.0; corpus.vocabulary.words.len()];
    corpus.training.iter().filter_map(|item| item.answer).for_each(|word| counts[word] += 1.0);
    network.set_word_counts(&counts);

    let repeats = |item: &Item| if item.has_clip { CLIP_REPEATS } else { 1 };
    let items: Vec<&Item> = corpus.training.iter().flat_map(|item| std::iter::repeat_n(item, repeats(item))).collect();
    let mut descent = Descent::new(
        "training the encoder",
        &network.weights,
        LEARNING_RATE,
        epochs * items.len().div_ceil(ENCODER_BATCH),
    )?;
    for epoch in 1..=epochs {
        for items in batches(items.clone(), ENCODER_BATCH, |item| item.question.length(), random) {
            let logits = network.forward(&batch(&items, network), true).word_logits;
            descent.step(&logits.cross_entropy_for_logits(&answers(&items, network)));
        }
        let mut right = 0;
        for items in Vec::from_iter(&corpus.held_out).chunks(ENCODER_BATCH) {
            let logits = tch::no_grad(|| network.forward(&batch(items, network), false).word_logits);
            right += logits.argmax(1, false).eq_tensor(&answers(items, network)).sum(None).int64_value(&[]);
        }
        let accuracy = 100.0 * right as f64 / corpus.held_out.len() as f64;
        tracing::info!(
            "epoch {epoch}: loss {:.3}; the word head is right on {accuracy:.1}% held out",
            descent.take_mean_loss()
        );
    }
    Ok(())
}

/// The encoder and GPT-2 stay as they are, so only the map between them learns.
fn train_prefix(
    Reasoner { network, decoder }: &Reasoner,
    corpus: &Corpus,
    steps: usize,
    random: &mut StdRng,
) -> Result<()> {
    let mut descent = Descent::new("training the decoder's prefix", &network.weights, LEARNING_RATE, steps)?;
    let tokens = |item: &Item| item.answer.map_or(0, |word| decoder.token_count(word));
    let with_clips = corpus.training.iter().filter(|item| item.has_clip).collect();
    for items in batches(with_clips, DECODER_BATCH, tokens, random).iter().cycle().take(steps) {
        let fused = tch::no_grad(|| network.forward(&batch(items, network), false).fused);
        descent
            .step(&decoder.loss(&network.prefix(&fused), &Vec::from_iter(items.iter().filter_map(|item| item.answer))));
    }
    tracing::info!("decoder loss {:.3}", descent.take_mean_loss());
    Ok(())
}

fn score(reasoner: &Reasoner, items: &[Item]) -> Result<Scores> {
    let mut progress = Progress::new("scoring the held-out clips", items.len() as u64);
    let mut right = [0, 0];
    for item in items {
        for (right, scene) in right.iter_mut().zip([&*item.scene, &Scene::default()]) {
            let guess = reasoner.answer(&item.question, scene)?;
            *right += usize::from(item.answer.is_some_and(|word| *reasoner.vocabulary().words[word] == guess.text));
        }
        progress.advance(1);
    }
    let [with_video, without_video] = right.map(|right| 100.0 * right as f64 / items.len() as f64);
    Ok(Scores { questions: items.len(), with_video, without_video })
}

/// In random order, each of items about equally long, so that little work goes on padding.
fn batches<'a>(
    mut items: Vec<&'a Item>,
    size: usize,
    length: impl Fn(&Item) -> usize,
    random: &mut StdRng,
) -> Vec<Vec<&'a Item>> {
    items.shuffle(random);
    items.chunks_mut(8 * size).for_each(|pool| pool.sort_by_key(|item| length(item)));
    let mut batches: Vec<Vec<&Item>> = items.chunks(size).map(Vec::from).collect();
    batches.shuffle(random);
    batches
}

fn batch(items: &[&Item], network: &Network) -> Batch {
    Batch::new(&Vec::from_iter(items.iter().map(|item| (&item.question, &*item.scene))), network.device())
}

fn answers(items: &[&Item], network: &Network) -> Tensor {
    Tensor::from_slice(&Vec::from_iter(items.iter().map(|item| item.answer.map_or(-1, |word| word as i64))))
        .to_device(network.device())
}
