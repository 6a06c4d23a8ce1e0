//! The steps before and after DETR, the built-in detector.

use std::f32::consts::TAU;

use fast_image_resize::FilterType;

use super::Detection;
use crate::knowledge::Label;
use crate::models::Array;
use crate::picture::{Picture, Rect};
use crate::scores::{best, softmax};

const IMAGENET_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const IMAGENET_DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
const STRIDE: u32 = 32;
const POSITION_WIDTH: usize = 256;

pub fn inputs(picture: &Picture, region: Rect, [width, height]: [u32; 2]) -> Vec<Array> {
    let pixels =
        picture.resized(region, [width, height], FilterType::Bilinear).planes(IMAGENET_MEAN, IMAGENET_DEVIATION);
    let positions = sine_positions(width.div_ceil(STRIDE), height.div_ceil(STRIDE));
    vec![
        Array { shape: vec![1, 3, height as usize, width as usize], values: pixels },
        Array { shape: vec![1, positions.len() / POSITION_WIDTH, POSITION_WIDTH], values: positions },
    ]
}

/// One guess from each of its 100 object queries.
pub fn candidates(outputs: &[Array]) -> Vec<Detection> {
    let (logits, boxes) = (&outputs[0], &outputs[1]);
    let guesses =
        logits.values.chunks(logits.shape[2]).zip(boxes.values.as_chunks().0).map(|(logits, &[x, y, w, h])| {
            let mut chances = logits.to_vec();
            softmax(&mut chances);
            let (index, score) = best(Label::all().map_while(Label::logit).map(|logit| chances[logit]));
            Detection { label: Label::at(index), score, rect: Rect::around([x, y], [w, h]) }
        });
    guesses.collect()
}

/// DETR's fixed encoding of each cell of the backbone's grid: its row, then its column.
fn sine_positions(columns: u32, rows: u32) -> Vec<f32> {
    let half = POSITION_WIDTH / 2;
    let axis = |cells: u32| -> Vec<Vec<f32>> {
        let waves = |cell: u32| {
            let angle = (cell + 1) as f32 / (cells as f32 + 1e-6) * TAU;
            let pairs = (0..half).step_by(2).map(|index| angle / 10_000f32.powf(index as f32 / half as f32));
            pairs.flat_map(|phase| [phase.sin(), phase.cos()]).collect()
        };
        (0..cells).map(waves).collect()
    };
    let (down, across) = (axis(rows), axis(columns));
    down.iter().flat_map(|row| across.iter().flat_map(move |column| row.iter().chain(column))).copied().collect()
}
