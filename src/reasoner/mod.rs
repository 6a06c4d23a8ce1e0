//! The KcGA/HGA network, written once for training and serving.
//!
//! HGA: Jiang and Han, "Reasoning with Heterogeneous Graph Alignment for Video Question Answering", AAAI 2020.
//! KcGA: Jin et al., "Knowledge-Constrained Answer Generation for Open-Ended Video Question Answering", AAAI 2023.
//! In shapes, `b` is the batch, `d` the width and `v` the vocabulary.

mod checkpoint;
mod decoder;
mod episodic;
mod gpt2;
mod hga;
mod inputs;
mod layers;
mod msicm;
mod network;
mod word_head;

use std::sync::Arc;

use anyhow::Result;

pub use checkpoint::{Checkpoint, Settings};
pub use decoder::{Decoder, Guess};
pub use inputs::{Asked, Batch, Scene};
pub use network::Network;

use crate::knowledge::Vocabulary;
use crate::models::Runtime;

pub struct Reasoner {
    pub network: Network,
    pub decoder: Decoder,
}

impl Reasoner {
    pub fn load(runtime: &Runtime, checkpoint: &Checkpoint) -> Result<Self> {
        Self::new(runtime, checkpoint.network(runtime.device)?)
    }

    pub fn new(runtime: &Runtime, network: Network) -> Result<Self> {
        Ok(Self { decoder: Decoder::load(runtime, &network.vocabulary)?, network })
    }

    pub fn vocabulary(&self) -> &Arc<Vocabulary> {
        &self.network.vocabulary
    }

    pub fn answer(&self, question: &Asked, scene: &Scene) -> Result<Guess> {
        tch::no_grad(|| {
            let thought = self.network.forward(&Batch::new(&[(question, scene)], self.network.device()), false);
            let chances = Vec::try_from(thought.word_logits.get(0).softmax(-1, None))?;
            self.decoder.generate(&self.network.prefix(&thought.fused), &chances)
        })
    }
}
