//! Trains the question reader's tagger on generated phrasings, roughened as people type and dictate them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use tch::{Reduction, Tensor};

use super::descent::Descent;
use crate::models::Runtime;
use crate::question::{Example, Phrasings, Role, Tagger};

const BATCH: usize = 32;
const LEARNING_RATE: f64 = 3e-3;
const SMOOTHING: f64 = 0.02;
/// The target of a token that does not begin a word.
const IGNORED: i64 = -1;

/// Words that a terse asker leaves out, and that a recogniser of speech puts in.
const DROPPED: [&str; 7] = ["the", "a", "an", "any", "there", "you", "of"];
const STUMBLES: [&str; 8] = ["um", "uh", "like", "er", "actually", "the", "really", "maybe"];

struct Lesson {
    ids: Vec<i64>,
    roles: Vec<i64>,
    form: [i64; 3],
}

pub fn train_reader(runtime: &Runtime, examples: usize, seed: u64, output: &Path) -> Result<()> {
    tch::manual_seed(seed as i64);
    let (phrasings, mut random) = (Phrasings::built_in(), StdRng::seed_from_u64(seed));
    let mut tagger = Tagger::untrained(runtime)?;

    // Only questions of equal length share a batch, so nothing is padded.
    let mut by_length: BTreeMap<usize, Vec<Lesson>> = BTreeMap::new();
    for _ in 0..examples {
        let example = phrasings.draw(&mut random);
        let fillers = example.words.iter().filter(|(_, role)| *role == Role::Filler);
        fillers.for_each(|(word, _)| tagger.note_filler(example.form.intent, word));
        let lesson = lesson(&tagger, roughened(example, &mut random))?;
        by_length.entry(lesson.ids.len()).or_default().push(lesson);
    }
    let mut batches: Vec<&[Lesson]> = by_length.values().flat_map(|lessons| lessons.chunks(BATCH)).collect();
    batches.shuffle(&mut random);

    let mut descent = Descent::new("training the reader", &tagger.weights, LEARNING_RATE, batches.len())?;
    for batch in batches {
        let stacked = |part: &dyn Fn(&Lesson) -> &[i64]| {
            Tensor::from_slice2(&Vec::from_iter(batch.iter().map(part))).to_device(runtime.device)
        };
        let loss = |logits: &Tensor, targets: &Tensor| {
            logits.cross_entropy_loss::<Tensor>(targets, None, Reduction::Mean, IGNORED, SMOOTHING)
        };
        let (logits, form) = (tagger.forward(&stacked(&|lesson| &lesson.ids)), stacked(&|lesson| &lesson.form));
        let of_roles = 3 * loss(&logits.roles.transpose(1, 2), &stacked(&|lesson| &lesson.roles));
        descent.step(&(0..).zip(&logits.form).fold(of_roles, |sum, (at, head)| sum + loss(head, &form.select(1, at))));
    }
    tracing::info!("mean loss {:.3}", descent.take_mean_loss());
    tagger.save(output)
}

fn lesson(tagger: &Tagger, Example { form, words }: Example) -> Result<Lesson> {
    let (words, roles): (Vec<String>, Vec<Role>) = words.into_iter().unzip();
    let pieces = tagger.pieces(&words)?;
    let mut targets = vec![IGNORED; pieces.ids.len()];
    pieces.starts.iter().zip(roles).for_each(|(&start, role)| targets[start as usize] = role as i64);
    Ok(Lesson { ids: pieces.ids, roles: targets, form: [form.intent as i64, form.tense as i64, form.activity as i64] })
}

fn roughened(Example { form, words }: Example, random: &mut StdRng) -> Example {
    let [terse, mistyped, dictated] = [0.15, 0.08, 0.06].map(|share| random.random_bool(share));
    let mut rough = Vec::new();
    for (mut word, role) in words {
        if terse && role == Role::Filler && DROPPED.contains(&word.as_str()) && random.random_bool(0.7) {
            continue;
        }
        if mistyped && word.len() > 2 && random.random_bool(0.2) {
            let mut letters: Vec<char> = word.chars().collect();
            let at = random.random_range(1..letters.len());
            match random.random_range(0..3) {
                0 => letters.swap(at - 1, at),
                1 => _ = letters.remove(at),
                _ => letters.insert(at, letters[at]),
            }
            word = String::from_iter(letters);
        }
        let ends_filler = role == Role::Filler && dictated && random.random_bool(0.2);
        rough.push((word, role));
        rough.extend(STUMBLES.choose(random).filter(|_| ends_filler).map(|word| (word.to_string(), Role::Filler)));
    }
    Example { form, words: rough }
}
