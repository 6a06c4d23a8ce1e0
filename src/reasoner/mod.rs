//! The KcGA/HGA network, written once for training and serving.
//!
//! HGA: Jiang and Han, "Reasoning with Heterogeneous Graph Alignment for Video Question Answering", AAAI 2020.
//! KcGA: Jin et al., "Knowledge-Constrained Answer Generation for Open-Ended Video Question Answering", AAAI 2023.
//! In shapes, `b` is the batch, `d` the width and `v` the vocabulary.

mod checkpoint;
mod clipbert;
mod co_attention;
mod decoder;
mod episodic;
mod fusion;
mod gpt2;
mod hga;
mod inputs;
mod layers;
mod network;
mod oracle;
mod scene;
mod settings;
mod word_head;

use std::sync::Arc;

use anyhow::Result;
use tch::Tensor;

pub use checkpoint::Checkpoint;
pub use decoder::{Decoder, Guess};
pub use inputs::{Asked, Batch};
pub use network::{Network, Thought};
pub use oracle::{Open, Oracle};
pub use scene::{Focus, MOMENT, Object, Scene};
pub use settings::{Settings, Task};

use crate::knowledge::Vocabulary;
use crate::models::Runtime;
use crate::scores::best;

/// What either encoder makes of a question and a scene.
struct Encoded {
    /// F^V: [b, n, d]
    features: layers::Sequences,
    /// All of that as one vector, and the question alone as one: [b, d]
    summary: Tensor,
    question: Tensor,
}

pub struct Reasoner {
    pub network: Network,
    pub decoder: Option<Decoder>,
}

impl Reasoner {
    pub fn new(runtime: &Runtime, network: Network) -> Result<Self> {
        let decoder =
            network.settings.has_decoder().then(|| Decoder::load(runtime, &network.vocabulary)).transpose()?;
        Ok(Self { decoder, network })
    }

    pub fn vocabulary(&self) -> &Arc<Vocabulary> {
        &self.network.vocabulary
    }

    /// The answer to each open question of a batch.
    pub fn spell(&self, thought: &Thought) -> Result<Vec<Guess>> {
        let _frozen = tch::no_grad_guard();
        let chances = Vec::<Vec<f32>>::try_from(thought.logits.softmax(-1, None))?;
        match self.decoder.as_ref().zip(self.network.prefix(&thought.fused)) {
            Some((decoder, prefix)) => decoder.generate(&prefix, &chances, self.network.settings.head_share),
            None => {
                let guess = |(word, confidence): (usize, f32)| Guess {
                    text: self.vocabulary().words[word].to_string(),
                    confidence,
                };
                Ok(chances.into_iter().map(best).map(guess).collect())
            }
        }
    }
}

#[cfg(test)]
mod tests;
