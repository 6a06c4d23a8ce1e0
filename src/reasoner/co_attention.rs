//! HGA's co-attention embedding operations (eq. 3-9), in all five variants.

use tch::{Tensor, nn};

use super::layers::{Sequences, linear, normalise};
use super::settings::CoAttention as Variant;

/// Eq. 3, 4 and 6: each of its own items as a soft choice among the other modality's.
struct Caeo {
    query: nn::Linear,
    key: nn::Linear,
    value: nn::Linear,
}

impl Caeo {
    fn new(path: nn::Path, d: i64) -> Self {
        let [query, key, value] = ["query", "key", "value"].map(|name| linear(&path / name, d, d));
        Self { query, key, value }
    }

    /// [b, m, d] and [b, n, d] → [b, m, d]
    fn forward(&self, own: &Sequences, other: &Sequences) -> Tensor {
        let weights = other.with(other.items.apply(&self.key)).attention_from(&own.items.apply(&self.query));
        weights.matmul(&other.items.apply(&self.value))
    }
}

pub struct CoAttention {
    /// For the words and then for the video. A side that has none passes unchanged.
    sides: [Option<Caeo>; 2],
    /// One for each side that attends, or one that both share.
    feed_forward: Vec<nn::Linear>,
    concatenates: bool,
    dropout: f64,
}

impl CoAttention {
    pub fn new(path: nn::Path, variant: Variant, d: i64, dropout: f64) -> Self {
        let (attending, feed_forwards, concatenates) = match variant {
            Variant::None => ([false, false], 0, false),
            Variant::LinguisticVisual => ([true, false], 1, false),
            Variant::VisualLinguistic => ([false, true], 1, false),
            Variant::Both => ([true, true], 2, false),
            Variant::PseudoSiamese => ([true, true], 2, true),
            Variant::Siamese => ([true, true], 1, true),
        };
        let inputs = if concatenates { 2 * d } else { d };
        Self {
            sides: [0, 1].map(|side| attending[side].then(|| Caeo::new(&path / ["words", "video"][side], d))),
            feed_forward: (0..feed_forwards).map(|side| linear(&path / "feed_forward" / side, inputs, d)).collect(),
            concatenates,
            dropout,
        }
    }

    /// Q [b, words, d] and V [b, nodes, d] → X [b, words + nodes, d]
    pub fn forward(&self, words: &Sequences, video: &Sequences, train: bool) -> Sequences {
        let [words, video] = [(0, words, video), (1, video, words)].map(|(side, own, other)| {
            let Some(caeo) = &self.sides[side] else { return own.with(own.items.shallow_clone()) };
            let attended = caeo.forward(own, other);
            // Eq. 8-9, or else 5 and 7.
            let input = if self.concatenates { Tensor::cat(&[&attended, &own.items], 2) } else { attended };
            let change = input.apply(&self.feed_forward[side.min(self.feed_forward.len() - 1)]);
            own.with(normalise(&(change.dropout(self.dropout, train) + &own.items)))
        });
        words.joined(&video)
    }
}
