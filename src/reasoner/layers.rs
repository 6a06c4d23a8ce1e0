//! Small pieces that the blocks share.

use tch::nn::{self, Init};
use tch::{Kind, Tensor};

use super::inputs::MOTION_WIDTH;
use crate::embedding::CLIP_WIDTH;

/// PyTorch's initial weights; tch's own are over twice as large.
fn fan_in(inputs: i64) -> Init {
    let bound = (inputs as f64).powf(-0.5);
    Init::Uniform { lo: -bound, up: bound }
}

pub fn linear(path: nn::Path, inputs: i64, outputs: i64) -> nn::Linear {
    nn::linear(path, inputs, outputs, nn::LinearConfig { ws_init: fan_in(inputs), ..Default::default() })
}

/// One linear map for each of `groups` slices: [groups, inputs, outputs].
pub fn grouped_weight(path: &nn::Path, name: &str, [groups, inputs, outputs]: [i64; 3]) -> Tensor {
    path.var(name, &[groups, inputs, outputs], fan_in(inputs))
}

pub fn gru(path: nn::Path, width: i64) -> nn::GRU {
    let init = fan_in(width);
    nn::gru(path, width, width, nn::RNNConfig { w_ih_init: init, w_hh_init: init, ..Default::default() })
}

/// Layer norm with no learned scale.
pub fn normalise(x: &Tensor) -> Tensor {
    x.layer_norm(&x.size()[x.dim() - 1..], None::<Tensor>, None, 1e-5, false)
}

/// Each vector of the last axis at length 1.
pub fn unit(x: &Tensor) -> Tensor {
    x * (x.square().sum_dim_intlist(-1, true, None) + 1e-8).rsqrt()
}

/// A node's appearance and motion, joined by two layers as in HGA: [b, n, NODE_WIDTH] → [b, n, width]
pub struct VisualInput {
    appearance: nn::Linear,
    motion: nn::Linear,
    output: nn::Linear,
}

impl VisualInput {
    pub fn new(path: nn::Path, width: i64) -> Self {
        Self {
            // Two maps whose sum is the one map of the joined inputs, so that the few motion inputs start as large.
            appearance: linear(&path / "appearance", CLIP_WIDTH as i64, width),
            motion: linear(&path / "motion", MOTION_WIDTH as i64, width),
            output: linear(&path / "output", width, width),
        }
    }

    pub fn forward(&self, nodes: &Tensor) -> Tensor {
        let parts = nodes.split(CLIP_WIDTH as i64, 2);
        (parts[0].apply(&self.appearance) + parts[1].apply(&self.motion)).relu().apply(&self.output)
    }
}

/// Padded sequences. Each has one item or more, and its padding comes last.
pub struct Sequences {
    /// [b, n, width]
    pub items: Tensor,
    /// [b, n], true where there is an item.
    pub mask: Tensor,
}

impl Sequences {
    /// [b, width], as sequences of one item each.
    pub fn of_one(items: &Tensor) -> Self {
        Self { items: items.unsqueeze(1), mask: Tensor::ones([items.size()[0], 1], (Kind::Bool, items.device())) }
    }

    pub fn with(&self, items: Tensor) -> Self {
        Self { items, mask: self.mask.shallow_clone() }
    }

    pub fn select(&self, rows: &Tensor) -> Self {
        Self { items: self.items.index_select(0, rows), mask: self.mask.index_select(0, rows) }
    }

    /// Padding stays where it was, so [`Self::last`] does not apply to the result.
    pub fn joined(&self, other: &Self) -> Self {
        Self { items: Tensor::cat(&[&self.items, &other.items], 1), mask: Tensor::cat(&[&self.mask, &other.mask], 1) }
    }

    /// Softmax of [b, m, n] scores over these items.
    pub fn softmax(&self, scores: &Tensor) -> Tensor {
        scores.masked_fill(&self.mask.logical_not().unsqueeze(1), f64::NEG_INFINITY).softmax(-1, None)
    }

    /// Scaled dot-product attention weights of [b, m, width] queries over these items: [b, m, n].
    pub fn attention_from(&self, queries: &Tensor) -> Tensor {
        self.softmax(&(queries.matmul(&self.items.transpose(1, 2)) / (self.items.size()[2] as f64).sqrt()))
    }

    /// [b, 1, n] weights that average the items.
    pub fn even_weights(&self) -> Tensor {
        let mask = self.mask.to_kind(Kind::Float).unsqueeze(1);
        &mask / mask.sum_dim_intlist(2, true, None)
    }

    pub fn mean(&self) -> Tensor {
        self.even_weights().matmul(&self.items).squeeze_dim(1)
    }

    pub fn last(&self) -> Tensor {
        let ends = self.mask.sum_dim_intlist(1, false, Kind::Int64) - 1;
        self.items.take_along_dim(&ends.view([-1, 1, 1]), 1).squeeze_dim(1)
    }
}
