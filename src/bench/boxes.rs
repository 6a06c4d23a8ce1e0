//! COCO's mean average precision, over photos with boxes.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::table;
use crate::config::Config;
use crate::ingest::first_picture;
use crate::knowledge::Label;
use crate::models::Runtime;
use crate::picture::{Picture, Rect, fit};
use crate::training::boxed_photos;
use crate::vision::{Detection, Detector};

struct Photo {
    picture: Picture,
    truths: Vec<(Label, Rect)>,
}

pub fn boxes(runtime: &Runtime, config: &Config, dir: &Path) -> Result<()> {
    let photos = photos(dir)?;
    table(&format!("Detection on {} photos", photos.len()), &["detector", "mAP"]);
    let built_in = Config { detector: Default::default(), ..config.clone() };
    for (name, runtime, config) in
        [("as configured", runtime, config), ("DETR in float32", &runtime.exact(), &built_in)]
    {
        let score = mean_average_precision(&Detector::load(runtime, config)?, &photos, config.vision.detect_size.0)?;
        println!("| {name} | {score:.1} |");
    }
    Ok(())
}

fn photos(dir: &Path) -> Result<Vec<Photo>> {
    let mut photos = Vec::new();
    for (path, boxes) in boxed_photos(dir).with_context(|| format!("cannot read the photos in {}", dir.display()))? {
        let truths = boxes.into_iter().filter_map(|(name, rect)| Some((Label::named(&name)?, rect))).collect();
        photos.push(Photo { picture: first_picture(&path)?, truths });
    }
    ensure!(!photos.is_empty(), "{} has no photos with boxes", dir.display());
    Ok(photos)
}

/// In percent, over each label that the photos have and each least overlap from 0.5 to 0.95.
fn mean_average_precision(detector: &Detector, photos: &[Photo], size: u32) -> Result<f64> {
    let mut found = Vec::new();
    for (index, Photo { picture, .. }) in photos.iter().enumerate() {
        let candidates = detector.candidates(picture, Rect::WHOLE, fit(picture.size(), size))?;
        found.extend(candidates.into_iter().map(|candidate| (index, candidate)));
    }
    Ok(score(found, &Vec::from_iter(photos.iter().map(|photo| &photo.truths[..]))))
}

fn score(mut found: Vec<(usize, Detection)>, truths: &[&[(Label, Rect)]]) -> f64 {
    found.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
    let labels = BTreeSet::from_iter(truths.iter().copied().flatten().map(|(label, _)| *label));
    let mut total = 0.0;
    for (label, twentieths) in labels.iter().flat_map(|&label| (10..20u8).map(move |least| (label, least))) {
        let of_label =
            |truths: &&[(Label, Rect)]| Vec::from_iter(truths.iter().filter(|it| it.0 == label).map(|it| it.1));
        let mut unmatched = Vec::from_iter(truths.iter().map(of_label));
        let wanted = unmatched.iter().map(Vec::len).sum::<usize>();
        // The precision at each match.
        let mut precisions = Vec::new();
        for (tried, (photo, guess)) in found.iter().filter(|(_, guess)| guess.label == label).enumerate() {
            let (nearest, overlap) = crate::scores::best(unmatched[*photo].iter().map(|rect| rect.iou(&guess.rect)));
            if overlap >= f32::from(twentieths) / 20.0 {
                unmatched[*photo].swap_remove(nearest);
                precisions.push((precisions.len() + 1) as f64 / (tried + 1) as f64);
            }
        }
        let at_recall = |percent: usize| {
            precisions.iter().skip((percent * wanted).div_ceil(100).saturating_sub(1)).copied().fold(0.0, f64::max)
        };
        total += (0..=100).map(at_recall).sum::<f64>() / 101.0;
    }
    100.0 * total / (10 * labels.len()) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_false_alarm_above_the_second_of_two_matches_costs_a_third_of_the_later_half() {
        let [left, right, nowhere] = [0.2, 0.8, 0.5].map(|x| Rect::around([x, 0.5], [0.1, 0.1]));
        let found = [(0.9, left), (0.8, nowhere), (0.7, right)];
        let found = found.map(|(score, rect)| (0, Detection { label: Label::PERSON, score, rect }));
        let expected = 100.0 * (51.0 + 50.0 * 2.0 / 3.0) / 101.0;
        assert!((score(found.into(), &[&[(Label::PERSON, left), (Label::PERSON, right)]]) - expected).abs() < 1e-9);
    }
}
