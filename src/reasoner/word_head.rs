//! Scores each word of the vocabulary as the answer. It is the encoder's training signal, and the decoder's bias.
//!
//! A word is scored through its CLIP embedding and by CLIP's support for it in the scene, so even one that was never
//! a training answer can win.

use tch::{Kind, Tensor, nn};

use super::inputs::{Batch, NODE_IS_SHOT};
use super::layers::{linear, normalise};
use super::settings::Settings;
use crate::embedding::CLIP_WIDTH;

/// Support in the average shot, the best shot and the best object; whether the question has the word; and whether a
/// track has it as its label.
const CUES: i64 = 5;
/// A word that training never gave as an answer is taken to be as common as one that it gave this often, and more so for
/// each question that used it. More would name more unseen answers, and spoil more of the rest.
const UNTAUGHT_USES: f32 = 6.0;
const USES_A_MENTION: f32 = 1.5;
const MOST_UNTAUGHT_USES: f32 = 200.0;
/// Brings support, which spreads by about 0.02, to the scale of a logit.
const SUPPORT_SCALE: f64 = 50.0;

pub struct WordHead {
    summary: nn::Linear,
    /// Of the question, of the overview, and the gate that the one sets on the other.
    shortcut: Option<[nn::Linear; 3]>,
    meaning: nn::Linear,
    habits: Tensor,
    bias: Tensor,
    /// 1 for a word that has been a training answer.
    taught: Tensor,
    trust: nn::Linear,
    visibility: nn::Linear,
    dropout: f64,
}

impl WordHead {
    pub fn new(path: nn::Path, settings: &Settings, words: i64) -> Self {
        let Settings { width: d, slots, dropout, .. } = *settings;
        let shortcut = [("question", d), ("overview", CLIP_WIDTH as i64), ("gate", d)];
        Self {
            summary: linear(&path / "summary", slots * d, d),
            shortcut: settings.shortcut.then(|| shortcut.map(|(name, inputs)| linear(&path / name, inputs, d))),
            meaning: linear(&path / "meaning", CLIP_WIDTH as i64, d),
            habits: path.zeros("habits", &[words, d]),
            bias: path.zeros("bias", &[words]),
            taught: path.zeros_no_train("taught", &[words]),
            trust: linear(&path / "trust", d, CUES),
            visibility: linear(&path / "visibility", d, CUES),
            dropout,
        }
    }

    /// Starts each new word at its frequency, which would otherwise take many steps to learn. `counts` has how often each
    /// is an answer, and how often it is in a question.
    pub fn add_counts(&mut self, counts: &[[f32; 2]]) {
        let guess = |mentions: f32| (UNTAUGHT_USES + USES_A_MENTION * mentions).min(MOST_UNTAUGHT_USES);
        let start = counts
            .iter()
            .map(|&[answers, mentions]| if answers > 0.0 { answers.ln_1p() } else { guess(mentions).ln() });
        let [start, counts] = [Vec::from_iter(start), counts.iter().map(|[answers, _]| *answers).collect()]
            .map(|values| Tensor::from_slice(&values).to_device(self.bias.device()));
        tch::no_grad(|| {
            self.bias.copy_(&self.bias.where_self(&self.taught.gt(0.0), &start));
            self.taught.copy_(&(&self.taught + counts).gt(0.0));
        });
    }

    pub fn was_taught(&self, word: usize) -> bool {
        self.taught.double_value(&[word as i64]) > 0.0
    }

    /// F^M [b, slots, d], the question [b, d], the scene's mean picture [b, 768] and the standardised embeddings [v, 768]
    /// → logits [b, v]. How far to trust each cue is learned from the question and from the word.
    pub fn forward(
        &self,
        fused: &Tensor,
        [question, overview]: [&Tensor; 2],
        embeddings: &Tensor,
        cues: Option<&Tensor>,
        train: bool,
    ) -> Tensor {
        let mut words: Tensor = 0.1 * embeddings.apply(&self.meaning) + &self.habits;
        if !train {
            // The taught words' habits sink together as they learn, and would leave the others standing above them all.
            let usual = self.taught.matmul(&self.habits) / self.taught.sum(None).clamp_min(1.0);
            words = words.addr(&(1.0 - &self.taught), &usual);
        }
        let mut summary = fused.flatten(1, 2).apply(&self.summary);
        if let Some([of_question, of_overview, gate]) = &self.shortcut {
            summary += question.apply(of_question) + 0.5 * overview.apply(of_overview) * question.apply(gate).sigmoid();
        }
        let summary = normalise(&summary).dropout(self.dropout, train);
        let mut logits = summary.linear(&words, Some(&self.bias));
        if let Some(cues) = cues {
            let trust: Tensor = 0.3 * (question.apply(&self.trust).unsqueeze(2) + words.apply(&self.visibility).tr());
            logits += (trust * cues).sum_dim_intlist(1, false, None);
        }
        // A word that is never the answer would only ever be pushed down, until it could not win.
        if train { logits.masked_fill(&self.taught.eq(0.0), -1e4) } else { logits }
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

    let [mentioned, tracked] = [&batch.mentions, &batch.labels].map(|places| {
        let marked = Tensor::from(3f32).to_device(seen.device());
        seen.select(1, 0).zeros_like().index_put(&places.each_ref().map(Some), &marked, false).unsqueeze(1)
    });
    Tensor::cat(&[seen, mentioned, tracked], 1)
}
