//! Scenes for the questions whose clips are missing, which are most of them.
//!
//! The words of all a clip's questions and answers serve as its caption. A ridge regression over the real clips maps a
//! caption to a picture. A missing clip gets the scene of a real one with a like caption, shifted by the difference
//! between their two predictions, so it has about as much noise as a real one, and no more hint of the answer.
//! It gets several, to be shown in turn, or the network would know each clip by its noise after one epoch.

use std::collections::BTreeMap;

use tch::{Device, Kind, Tensor};

use super::dataset::Example;
use crate::embedding::{CLIP_WIDTH, mean_of};
use crate::knowledge::{ConceptFilter, Vocabulary};
use crate::reasoner::Scene;

/// With fewer real clips there is nothing to learn the map from.
const FEWEST_CLIPS: usize = 50;
const RIDGE: f64 = 0.5;
const NEIGHBOURS: i64 = 8;

/// The mean embedding of its words that the vocabulary has. A word that is repeated counts for more, but not by much.
pub fn caption(examples: &[&Example], vocabulary: &Vocabulary) -> Vec<f32> {
    let mut uses: BTreeMap<usize, f32> = BTreeMap::new();
    let words = examples.iter().flat_map(|example| example.question.iter().map(String::as_str).chain(example.text()));
    for word in words
        .filter(|word| word.len() > 2)
        .filter_map(|word| vocabulary.position(word).or(vocabulary.forms_of(word).first().copied()))
    {
        *uses.entry(word).or_default() += 1.0;
    }
    let total = uses.values().map(|count| count.sqrt()).sum::<f32>();
    let mut mean = vec![0.0; CLIP_WIDTH];
    for (word, count) in uses {
        mean.iter_mut()
            .zip(vocabulary.embeddings[word].values())
            .for_each(|(sum, value)| *sum += value * count.sqrt() / total);
    }
    mean
}

/// The scenes for each of the `missing` captions, or none at all if there are too few `real` clips.
pub fn imagine(real: &[(Vec<f32>, &Scene)], missing: &[Vec<f32>], filter: &ConceptFilter) -> Vec<Vec<Scene>> {
    if real.len() < FEWEST_CLIPS || missing.is_empty() {
        return Vec::new();
    }
    let known = Tensor::from_slice2(&Vec::from_iter(real.iter().map(|(caption, _)| caption)));
    let usual = known.mean_dim(0, false, None);
    let [known, wanted] = [&known, &Tensor::from_slice2(missing)].map(|captions| {
        let unusual = captions - &usual;
        &unusual / unusual.norm_scalaropt_dim(2, 1, true).clamp_min(1e-6)
    });
    let pictures = Tensor::from_slice2(&Vec::from_iter(
        real.iter().map(|(_, scene)| mean_of(scene.shots.iter().map(|(shot, _)| shot))),
    ));
    let pictures = &pictures - pictures.mean_dim(0, false, None);

    // CLIP has already aligned words with pictures, so the regression has only to learn what that leaves over.
    let alignment = (&pictures * &known).sum_dim_intlist(1, false, None).mean(None);
    let inverse =
        (known.matmul(&known.tr()) + RIDGE * Tensor::eye(real.len() as i64, (Kind::Float, Device::Cpu))).inverse();
    let weights = inverse.matmul(&(&pictures - &alignment * &known));
    let likeness = wanted.matmul(&known.tr());
    let predicted = &alignment * &wanted + likeness.matmul(&weights);
    // What the regression would predict for each real clip had that one been left out.
    let left_out = &pictures - weights / inverse.diag(0).unsqueeze(1);

    let (_, nearest) = likeness.topk(NEIGHBOURS, 1, true, true);
    let scene = |row: i64, rank: i64| {
        let donor = nearest.int64_value(&[row, rank]);
        let shift = Vec::<f32>::try_from(predicted.get(row) - left_out.get(donor)).expect("it is a vector");
        let mut scene = real[donor as usize].1.clone();
        let embeddings =
            scene.shots.iter_mut().map(|(shot, _)| shot).chain(scene.objects.iter_mut().map(|it| &mut it.embedding));
        embeddings.for_each(|embedding| *embedding = embedding.shifted(&shift));
        scene.find_concepts_again(filter);
        scene
    };
    (0..missing.len() as i64).map(|row| (0..NEIGHBOURS).map(|rank| scene(row, rank)).collect()).collect()
}
