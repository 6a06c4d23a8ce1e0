//! KcGA's multi-stream information control (eq. 11-12): gates that pool F^V and F^K into a few slots, F^M.

use tch::{Tensor, nn};

use super::layers::{Sequences, linear};

pub struct Msicm {
    control: nn::Linear,
    norm: nn::BatchNorm,
    mix: nn::Linear,
}

impl Msicm {
    pub fn new(path: nn::Path, d: i64, slots: i64) -> Self {
        let norm = nn::BatchNormConfig { ws_init: nn::Init::Const(1.0), ..Default::default() };
        Self {
            control: linear(&path / "control", 2 * d, slots),
            norm: nn::batch_norm1d(&path / "norm", slots, norm),
            mix: linear(&path / "mix", 2 * d, d),
        }
    }

    /// F^V [b, n, d] and F^K [b, d] → [b, slots, d]
    pub fn forward(&self, visual: &Sequences, knowledge: &Tensor, train: bool) -> Tensor {
        let streams = Tensor::cat(&[&visual.items, &knowledge.unsqueeze(1).expand_as(&visual.items)], 2);
        let control = streams.apply(&self.control);
        // Only real items pass through the batch norm, so that padding stays out of its statistics.
        let real = [Some(&visual.mask)];
        let gates =
            control.zeros_like().index_put(&real, &control.index(&real).apply_t(&self.norm, train).sigmoid(), false);
        (gates.transpose(1, 2) * visual.even_weights()).matmul(&streams).apply(&self.mix).relu()
    }
}
