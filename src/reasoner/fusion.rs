//! F^V and F^K become F^M: by KcGA's multi-stream information control (eq. 11-12), or by one of the four fusions that
//! its figure 3 sets beside that. The paper only draws those, so each follows the work that it cites.

use tch::{Tensor, nn};

use super::Encoded;
use super::layers::{Sequences, linear, unit};
use super::settings::Fusion as Variant;

/// The sharpness of SCA's attention.
const LAMBDA: f64 = 9.0;

enum Pooling {
    /// The encoder's summary, with no knowledge.
    Summary,
    /// Joined along the width.
    Cat1,
    /// Joined along the sequence, as one more item.
    Cat2(nn::Linear),
    /// Similarity representation, with attention filtration (Diao et al. 2021).
    Srl {
        similarity: nn::Linear,
        filter: nn::Linear,
    },
    /// Stacked cross attention (Lee et al. 2018).
    Sca,
    Msicm {
        control: nn::Linear,
        norm: nn::BatchNorm,
    },
}

pub struct Fusion {
    pooling: Pooling,
    mix: nn::Linear,
    slots: i64,
}

impl Fusion {
    pub fn new(path: nn::Path, variant: Variant, d: i64, slots: i64) -> Self {
        let norm = nn::BatchNormConfig { ws_init: nn::Init::Const(1.0), ..Default::default() };
        let (pooling, inputs) = match variant {
            Variant::None => (Pooling::Summary, d),
            Variant::Cat1 => (Pooling::Cat1, 2 * d),
            Variant::Cat2 => (Pooling::Cat2(linear(&path / "item", d, d)), d),
            Variant::Srl => {
                let (similarity, filter) = (linear(&path / "similarity", d, d), linear(&path / "filter", d, 1));
                (Pooling::Srl { similarity, filter }, 2 * d)
            }
            Variant::Sca => (Pooling::Sca, 2 * d),
            Variant::Msicm => {
                let control = linear(&path / "control", 2 * d, slots);
                (Pooling::Msicm { control, norm: nn::batch_norm1d(&path / "norm", slots, norm) }, 2 * d)
            }
        };
        // MsICM pools once for each slot. The others pool once, and spread that over the slots.
        let outputs = if variant == Variant::Msicm { d } else { slots * d };
        Self { pooling, mix: linear(&path / "mix", inputs, outputs), slots }
    }

    /// F^V [b, n, d] and F^K [b, d] → F^M [b, slots, d]
    pub fn forward(&self, encoded: &Encoded, knowledge: &Tensor, train: bool) -> Tensor {
        let (visual, known) = (&encoded.features, knowledge.unsqueeze(1));
        let pooled = match &self.pooling {
            Pooling::Summary => encoded.summary.shallow_clone(),
            Pooling::Cat1 => Tensor::cat(&[&visual.mean(), knowledge], 1),
            Pooling::Cat2(item) => {
                let both = visual.joined(&Sequences::of_one(knowledge));
                both.with(both.items.apply(item).relu()).mean()
            }
            Pooling::Srl { similarity, filter } => {
                let similarities = unit(&(&visual.items - &known).square().apply(similarity));
                let weights = similarities.apply(filter).sigmoid().transpose(1, 2) * visual.even_weights();
                let filtered = (&weights / weights.sum_dim_intlist(2, true, None)).matmul(&similarities);
                Tensor::cat(&[filtered.squeeze_dim(1), visual.mean()], 1)
            }
            Pooling::Sca => {
                let cosines =
                    unit(&known).matmul(&unit(&visual.items).transpose(1, 2)).relu() * visual.mask.unsqueeze(1);
                let attended = visual.softmax(&(LAMBDA * unit(&cosines))).matmul(&visual.items);
                Tensor::cat(&[&attended.squeeze_dim(1), knowledge], 1)
            }
            Pooling::Msicm { control, norm } => {
                let streams = Tensor::cat(&[&visual.items, &known.expand_as(&visual.items)], 2);
                // Eq. 11. Only real items pass through the batch norm, so that padding stays out of its statistics.
                let (control, real) = (streams.apply(control), [Some(&visual.mask)]);
                let gates = control.index(&real).apply_t(norm, train).sigmoid();
                let gates = control.zeros_like().index_put(&real, &gates, false);
                // Eq. 12
                (gates.transpose(1, 2) * visual.even_weights()).matmul(&streams)
            }
        };
        pooled.apply(&self.mix).relu().view([knowledge.size()[0], self.slots, -1])
    }
}
