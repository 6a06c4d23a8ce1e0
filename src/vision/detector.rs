//! DETR, with the steps before and after it.

use std::f32::consts::TAU;

use anyhow::Result;
use fast_image_resize::FilterType;
use ort::session::Session;
use ort::value::Tensor;

use super::Label;
use crate::embedding::{best, softmax};
use crate::models::{DETECTOR, Runtime};
use crate::picture::{Picture, Rect};

const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
const STRIDE: u32 = 32;
const POSITION_WIDTH: usize = 256;

/// Too weak to start a track, but enough to continue one.
const WEAKEST: f32 = 0.3;

#[derive(Clone, Copy, Debug)]
pub struct Detection {
    pub label: Label,
    pub score: f32,
    pub rect: Rect,
}

pub struct Detector(Session);

impl Detector {
    pub fn load(runtime: &Runtime) -> Result<Self> {
        runtime.session(&DETECTOR).map(Self)
    }

    /// The objects in the picture, as seen at `size`, strongest first.
    pub fn detect(&mut self, picture: &Picture, size: [u32; 2]) -> Result<Vec<Detection>> {
        Ok(without_duplicates(self.candidates(picture, size)?))
    }

    /// One guess from each of DETR's 100 object queries.
    pub fn candidates(&mut self, picture: &Picture, [width, height]: [u32; 2]) -> Result<Vec<Detection>> {
        let pixels = picture.resized(Rect::WHOLE, [width, height], FilterType::Bilinear).planes(MEAN, DEVIATION);
        let positions = sine_positions(width.div_ceil(STRIDE), height.div_ceil(STRIDE));
        let outputs = self.0.run(ort::inputs![
            "pixels" => Tensor::from_array(([1, 3, height as usize, width as usize], pixels))?,
            "positions" => Tensor::from_array(([1, positions.len() / POSITION_WIDTH, POSITION_WIDTH], positions))?,
        ])?;
        let (shape, logits) = outputs["logits"].try_extract_tensor::<f32>()?;
        let (_, boxes) = outputs["boxes"].try_extract_tensor::<f32>()?;

        let guesses = logits.chunks(shape[2] as usize).zip(boxes.as_chunks().0).map(|(logits, &[x, y, w, h])| {
            let mut chances = logits.to_vec();
            softmax(&mut chances);
            let (index, score) =
                best(Label::all().filter(|label| label.is_detectable()).map(|label| chances[label.logit()]));
            Detection { label: Label::at(index), score, rect: Rect::around([x, y], [w, h]) }
        });
        Ok(guesses.collect())
    }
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

/// Below the size it was trained at, DETR reports an object twice: under two labels, or whole and in part.
fn without_duplicates(mut candidates: Vec<Detection>) -> Vec<Detection> {
    candidates.retain(|candidate| candidate.score >= WEAKEST && candidate.rect.area() > 0.0);
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut kept: Vec<Detection> = Vec::new();
    for candidate in candidates {
        let repeats = |stronger: &Detection| {
            let overlap = stronger.rect.iou(&candidate.rect);
            let nested = stronger.rect.shared_area(&candidate.rect) / stronger.rect.area().min(candidate.rect.area());
            overlap > 0.7
                || (stronger.label == candidate.label && (overlap > 0.5 || (nested > 0.85 && candidate.score < 0.97)))
        };
        // Two people side by side get a row of boxes, each shifted a little from the last.
        let is_twin =
            |stronger: &&Detection| stronger.label == candidate.label && stronger.rect.is_sized_like(&candidate.rect);
        let smeared = kept.iter().filter(is_twin).map(|twin| twin.rect.shared_area(&candidate.rect)).sum::<f32>()
            > candidate.rect.area() * if candidate.score < 0.99 { 0.5 } else { 0.75 };
        if !smeared && !kept.iter().any(repeats) {
            kept.push(candidate);
        }
    }
    kept
}
