//! The pretrained encoders, written as ONNX graphs from their published safetensors.

mod builder;
mod detr;
mod onnx;
mod siglip;

use anyhow::{Context, Result};

use super::catalog::{CLIP_WEIGHTS, DETR_WEIGHTS, Download};
use builder::Graph;

pub struct GraphRecipe {
    /// Ends in a version, which must rise whenever the graph changes.
    pub(super) file: &'static str,
    pub(super) weights: &'static Download,
    write: fn(&Graph),
}

pub const DETECTOR: GraphRecipe = GraphRecipe { file: "onnx/detr-1.onnx", weights: &DETR_WEIGHTS, write: detr::write };
pub const CLIP_IMAGE: GraphRecipe =
    GraphRecipe { file: "onnx/siglip-image-1.onnx", weights: &CLIP_WEIGHTS, write: siglip::write_image };
pub const CLIP_TEXT: GraphRecipe =
    GraphRecipe { file: "onnx/siglip-text-1.onnx", weights: &CLIP_WEIGHTS, write: siglip::write_text };

pub(super) const ALL: [&GraphRecipe; 3] = [&DETECTOR, &CLIP_IMAGE, &CLIP_TEXT];

impl GraphRecipe {
    pub(super) fn onnx(&self, safetensors: &[u8]) -> Result<Vec<u8>> {
        let weights = safetensors::SafeTensors::deserialize(safetensors).with_context(|| {
            format!("{} is damaged; `eyewitness models pull` repairs it", self.weights.local_name())
        })?;
        let graph = Graph::new(weights);
        (self.write)(&graph);
        Ok(graph.finish())
    }
}
