//! Scores each word of the vocabulary as the answer. It is the encoder's training signal, and the decoder's bias.
//!
//! A word is scored through its CLIP embedding and by CLIP's support for it in the scene, so even one that was never
//! a training answer can win.

use tch::{Kind, Tensor, nn};

use super::inputs::{Batch, NODE_IS_SHOT};
use super::layers::{linear, normalise};
use crate::embedding::CLIP_WIDTH;

/// Support in the average shot, the best shot and the best object; and whether the question has the word.
const CUES: i64 = 4;
/// Brings support, which spreads by about 0.02, to the scale of a logit.
const SUPPORT_SCALE: f64 = 50.0;

pub struct WordHead {
    summary: nn::Linear,
    meaning: nn::Linear,
    habits: Tensor,
    pub bias: Tensor,
    trust: nn::Linear,
    visibility: nn::Linear,
    dropout: f64,
}

impl WordHead {
    pub fn new(path: nn::Path, inputs: i64, d: i64, words: i64, dropout: f64) -> Self {
        Self {
            summary: linear(&path / "summary", inputs, d),
            meaning: linear(&path / "meaning", CLIP_WIDTH as i64, d),
            habits: path.zeros("habits", &[words, d]),
            bias: path.zeros("bias", &[words]),
            trust: linear(&path / "trust", d, CUES),
            visibility: linear(&path / "visibility", d, CUES),
            dropout,
        }
    }

    /// Each word as the head sees it, from its standardised embedding: [v, d]
    pub fn words(&self, standardised: &Tensor) -> Tensor {
        0.1 * standardised.apply(&self.meaning) + &self.habits
    }

    /// F^M [b, slots, d] → logits [b, v]. How far to trust each cue is learned from the question and from the word.
    pub fn forward(&self, fused: &Tensor, question: &Tensor, words: &Tensor, cues: &Tensor, train: bool) -> Tensor {
        let summary = normalise(&fused.flatten(1, 2).apply(&self.summary)).dropout(self.dropout, train);
        let trust: Tensor = 0.3 * (question.apply(&self.trust).unsqueeze(2) + words.apply(&self.visibility).tr());
        summary.linear(words, Some(&self.bias)) + (trust * cues).sum_dim_intlist(1, false, None)
    }
}

/// [b, CUES, v], from the centred pictures [scenes, n, 768] and the words' embeddings [v, 768].
pub fn cues(batch: &Batch, pictures: &Tensor, embeddings: &Tensor) -> Tensor {
    let support = pictures.matmul(&embeddings.tr()) * SUPPORT_SCALE;
    let shots = batch.nodes.items.select(2, NODE_IS_SHOT).gt(0.0).unsqueeze(2);
    let objects = batch.nodes.mask.unsqueeze(2).logical_xor(&shots);
    let highest =
        |chosen: &Tensor| support.masked_fill(&chosen.logical_not(), -1e4).amax(1, false) * chosen.any_dim(1, false);
    let mean = (&support * &shots).sum_dim_intlist(1, false, None)
        / shots.sum_dim_intlist(1, false, Kind::Float).clamp_min(1.0);
    let seen = Tensor::stack(&[mean, highest(&shots), highest(&objects)], 1).index_select(0, &batch.scenes);

    let mut mentioned = seen.select(1, 0).zeros_like();
    let _ =
        mentioned.index_put_(&batch.mentions.each_ref().map(Some), &Tensor::from(3f32).to_device(seen.device()), false);
    Tensor::cat(&[seen, mentioned.unsqueeze(1)], 1)
}
