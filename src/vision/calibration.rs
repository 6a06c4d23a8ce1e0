//! Measures the ranges that the int8 graphs are written with.

use anyhow::Result;

use super::clip::{picture_inputs, text_inputs};
use super::detector::detr;
use crate::models::{Array, CLIP_IMAGE, CLIP_TEXT, CLIP_TOKENIZER, DETECTOR, GraphRecipe, Ranges, Runtime, Tokenizer};
use crate::picture::{Picture, Rect, fit};
use crate::progress::Progress;

/// CLIP is shown crops more often than whole pictures.
const CROP: Rect = Rect { left: 0.35, top: 0.3, right: 0.6, bottom: 0.8 };

pub fn calibrate(runtime: &Runtime, pictures: &[Picture], subjects: &[&str]) -> Result<Ranges> {
    let tokenizer = Tokenizer::load(&runtime.store, &CLIP_TOKENIZER)?;
    let frames = pictures.iter().map(|picture| detr::inputs(picture, Rect::WHOLE, fit(picture.size(), 640)));
    let crops =
        pictures.iter().zip([Rect::WHOLE, CROP].iter().cycle()).map(|(picture, &part)| picture_inputs(picture, part));
    let texts: Vec<_> = subjects.iter().map(|subject| text_inputs(&tokenizer, subject)).collect::<Result<_>>()?;
    let mut ranges = Ranges::new();
    for (recipe, inputs) in [(&DETECTOR, frames.collect()), (&CLIP_IMAGE, crops.collect()), (&CLIP_TEXT, texts)] {
        ranges.extend(mean_ranges(runtime, recipe, &inputs)?);
    }
    Ok(ranges)
}

/// The mean of each input's greatest values, so that one odd picture does not coarsen the steps for all.
fn mean_ranges(runtime: &Runtime, recipe: &GraphRecipe, inputs: &[Vec<Array>]) -> Result<Ranges> {
    let (mut model, mut ranges) = (runtime.probed(recipe)?, Ranges::new());
    let mut progress = Progress::new("measuring ranges", inputs.len() as u64);
    for input in inputs {
        let outputs = model.run(input)?;
        for (port, output) in model.outputs.iter().zip(outputs).filter(|(_, output)| output.shape.len() == 1) {
            let means = ranges.entry(port.name.clone()).or_insert_with(|| vec![0.0; output.values.len()]);
            means.iter_mut().zip(output.values).for_each(|(mean, value)| *mean += value / inputs.len() as f32);
        }
        progress.advance(1);
    }
    Ok(ranges)
}
