//! Tells a question's form, by logistic regression on the text encoder's view of it and on its small words.

use anyhow::Result;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::phrasings::{self, Phrasings};
use super::{Form, TOKEN_WIDTH, TextEncoder, Tokens, words};
use crate::embedding::{best, dot, softmax};
use crate::models::Store;
use crate::progress::Progress;

const DRAWS_A_PATTERN: usize = 40;
const EPOCHS: usize = 8;
const LEARNING_RATE: f32 = 0.5;
const DECAY: f32 = 2e-5;
const PHRASE_SLOTS: usize = 2048;
const PHRASE_WEIGHT: f32 = 0.35;
const UNEXPLAINED: f32 = 0.02;

/// One row of weights for each section of the phrasings.
#[derive(Serialize, Deserialize)]
pub struct Classifier(Vec<Vec<f32>>);

impl Classifier {
    /// Learning takes some seconds, so it is done once and kept with the models.
    pub fn load(store: &Store, encoder: &mut TextEncoder, phrasings: &Phrasings) -> Result<Self> {
        let inputs = (phrasings::SOURCE, DRAWS_A_PATTERN, EPOCHS, LEARNING_RATE, DECAY, PHRASE_SLOTS, PHRASE_WEIGHT);
        store.remembered("reader", &inputs, || Self::learn(encoder, phrasings))
    }

    fn learn(encoder: &mut TextEncoder, phrasings: &Phrasings) -> Result<Self> {
        let mut random = StdRng::seed_from_u64(1);
        let mut progress = Progress::new("learning to read questions", phrasings.sections.len() as u64);
        let mut examples = Vec::new();
        for (index, section) in phrasings.sections.iter().enumerate() {
            // A form with few patterns is no rarer for that.
            let patterns = section.patterns.iter().cycle().take(DRAWS_A_PATTERN * section.patterns.len().max(3));
            let texts: Vec<String> = patterns.map(|pattern| phrasings.draw(pattern, &mut random)).collect();
            examples.extend(
                encoder
                    .encode(&texts)?
                    .iter()
                    .zip(&texts)
                    .map(|(tokens, text)| (features(&words(text), tokens, phrasings), index)),
            );
            progress.advance(1);
        }

        let mut learned = Self(vec![vec![0.0; examples[0].0.len()]; phrasings.sections.len()]);
        for epoch in 0..EPOCHS {
            let rate = LEARNING_RATE * (1.0 - epoch as f32 / EPOCHS as f32);
            examples.shuffle(&mut random);
            for (features, right) in &examples {
                for (section, chance) in learned.chances(features).into_iter().enumerate() {
                    let error = f32::from(section == *right) - chance;
                    learned.0[section]
                        .iter_mut()
                        .zip(features)
                        .for_each(|(weight, x)| *weight += rate * (error * x - DECAY * *weight));
                }
            }
        }
        Ok(learned)
    }

    /// The likeliest form of the likeliest intent, and the chance of that intent. Forms of one intent can differ by a
    /// single verb, so each word that a form leaves unexplained counts against it.
    pub fn classify(&self, words: &[String], tokens: &Tokens, phrasings: &Phrasings) -> (Form, f32) {
        let chances = self.chances(&features(words, tokens, phrasings));
        let forms = || phrasings.sections.iter().map(|section| section.form).zip(chances.iter().copied());
        let of_intent = |form: Form| {
            forms().filter(|(other, _)| other.intent == form.intent).map(|(_, chance)| chance).sum::<f32>()
        };
        let (leader, chance) = best(forms().map(|(form, _)| of_intent(form)));
        let intent = phrasings.sections[leader].form.intent;
        let unexplained = |form| words.iter().filter(|word| !phrasings.explains(form, word)).count() as i32;
        let fit = |(form, chance): (Form, f32)| {
            if form.intent == intent { chance * UNEXPLAINED.powi(unexplained(form)).max(1e-20) } else { -1.0 }
        };
        let (section, _) = best(forms().map(fit));
        (phrasings.sections[section].form, chance)
    }

    fn chances(&self, features: &[f32]) -> Vec<f32> {
        let mut logits: Vec<f32> = self.0.iter().map(|weights| dot(weights, features)).collect();
        softmax(&mut logits);
        logits
    }
}

fn features(words: &[String], tokens: &Tokens, phrasings: &Phrasings) -> Vec<f32> {
    [meaning(tokens), phrases(words, phrasings)].concat()
}

/// Hashed runs of one to three words, with every word that the phrasings lack as a blank: "how long has the _ been".
fn phrases(words: &[String], phrasings: &Phrasings) -> Vec<f32> {
    let inner = words.iter().map(|word| if phrasings.is_literal(word) { word } else { "_" });
    let mut skeleton: Vec<&str> = std::iter::once("^").chain(inner).chain(["$"]).collect();
    skeleton.dedup();
    let mut slots = vec![0.0; PHRASE_SLOTS];
    for run in (1..=3).flat_map(|length| skeleton.windows(length)) {
        let hash = Sha256::digest(run.join(" "));
        slots[usize::from(u16::from_le_bytes([hash[0], hash[1]])) % PHRASE_SLOTS] = PHRASE_WEIGHT;
    }
    slots
}

/// A sentence embedding is mostly about its topic. The form is in small words, so each token is first taken less
/// that mean, and the opening word and the extremes are kept too.
fn meaning(tokens: &Tokens) -> Vec<f32> {
    let rows = tokens.rows();
    let column = |axis: usize| rows.iter().map(move |row| row[axis]);
    let mean: Vec<f32> = (0..TOKEN_WIDTH).map(|axis| column(axis).sum::<f32>() / rows.len() as f32).collect();
    let about_mean = |pick: &dyn Fn(usize) -> f32| Vec::from_iter((0..TOKEN_WIDTH).map(|axis| pick(axis) - mean[axis]));
    let parts = [
        about_mean(&|axis| rows[1][axis]),
        about_mean(&|axis| column(axis).fold(f32::MIN, f32::max)),
        about_mean(&|axis| column(axis).fold(f32::MAX, f32::min)),
        mean.clone(),
    ];
    let unit = |part: &Vec<f32>| crate::embedding::Embedding::normalised(part).values().to_vec();
    parts.iter().flat_map(unit).collect()
}
