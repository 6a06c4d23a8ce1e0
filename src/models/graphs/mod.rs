//! The pretrained encoders, written as ONNX graphs from their published safetensors.

mod builder;
mod detr;
mod int8;
mod onnx;
mod siglip;

use anyhow::Result;
use sha2::{Digest, Sha256};

pub use int8::Ranges;

use super::catalog::{CLIP_WEIGHTS, DETR_WEIGHTS, Download};
use crate::config::Precision;
use builder::{Graph, Numbers, Weight};

/// From `eyewitness models calibrate`.
const RANGES: &[u8] = include_bytes!("../../../models/ranges.bin");

pub struct GraphRecipe {
    /// Ends in a version, which must rise whenever the graph changes.
    name: &'static str,
    pub(super) weights: &'static Download,
    write: fn(&Graph),
}

pub const DETECTOR: GraphRecipe = GraphRecipe { name: "detr-2", weights: &DETR_WEIGHTS, write: detr::write };
pub const CLIP_IMAGE: GraphRecipe =
    GraphRecipe { name: "siglip-image-2", weights: &CLIP_WEIGHTS, write: siglip::write_image };
pub const CLIP_TEXT: GraphRecipe =
    GraphRecipe { name: "siglip-text-2", weights: &CLIP_WEIGHTS, write: siglip::write_text };

pub(super) const ALL: [&GraphRecipe; 3] = [&DETECTOR, &CLIP_IMAGE, &CLIP_TEXT];

impl GraphRecipe {
    pub(super) fn file(&self, precision: Precision) -> String {
        match precision {
            Precision::Int8 => format!("onnx/{}-int8-{}.onnx", self.name, hex::encode(&Sha256::digest(RANGES)[..4])),
            _ => format!("onnx/{}-{precision}.onnx", self.name),
        }
    }

    pub(super) fn onnx(&self, safetensors: &[u8], precision: Precision) -> Result<Vec<u8>> {
        match precision {
            Precision::Float32 => self.written(safetensors, Numbers::Float32),
            Precision::Float16 => self.written(safetensors, Numbers::Float16),
            Precision::Int8 => self.written(safetensors, Numbers::Int8(&postcard::from_bytes(RANGES)?)),
        }
    }

    /// With each tensor's range as an output, under the name that [`Ranges`] gives it.
    pub(super) fn probed(&self, safetensors: &[u8]) -> Result<Vec<u8>> {
        self.written(safetensors, Numbers::Probed)
    }

    fn written(&self, safetensors: &[u8], numbers: Numbers) -> Result<Vec<u8>> {
        let file = safetensors::SafeTensors::deserialize(safetensors)?;
        let weight = |name: &str| {
            // The checkpoint's hash is pinned, so a missing name is a mistake in the recipe.
            let view = file.tensor(name).unwrap_or_else(|error| panic!("{name}: {error}"));
            let values = view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
            Weight { shape: view.shape().iter().map(|&side| side as i64).collect(), values }
        };
        let graph = Graph::new(&weight, numbers);
        (self.write)(&graph);
        Ok(graph.finish())
    }
}

/// A detector that gives the same `output` whatever it is shown.
#[cfg(test)]
pub fn constant_detector(side: i64, shape: [i64; 3], output: Vec<f32>) -> Vec<u8> {
    let g = Graph::new(&|name| unreachable!("{name} is not a weight of it"), Numbers::Float32);
    g.input("images", onnx::FLOAT, &[1, 3, side, side].map(Some));
    g.output("output0", g.constant(Weight { shape: shape.into(), values: output }), &shape.map(Some));
    g.finish()
}

/// One linear map in int8, from `x` [rows, inputs]. `weight` is [outputs, inputs].
pub fn narrow_linear(weight: Vec<f32>, bias: Vec<f32>) -> Vec<u8> {
    let [outputs, inputs] = [bias.len(), weight.len() / bias.len()].map(|count| count as i64);
    let g = Graph::new(&|name| unreachable!("{name} is not a weight of a lone map"), Numbers::Float32);
    let parameters =
        [Weight { shape: vec![outputs, inputs], values: weight }, Weight { shape: vec![outputs], values: bias }];
    g.output(
        "y",
        g.blockwise_affine(g.input("x", onnx::FLOAT, &[None, Some(inputs)]), parameters),
        &[None, Some(outputs)],
    );
    g.finish()
}
