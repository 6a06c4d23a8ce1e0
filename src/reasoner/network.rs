//! The blocks, joined.
//!
//! ```text
//! shots, tracks + words ─► HGA ─► F^V ─┐                  ┌─► prefix ────► GPT-2
//! concepts ─► episodic memory ─► F^K ──┴─► MsICM ─► F^M ──┴─► word head ───┘ (bias)
//! ```

use std::sync::Arc;

use tch::{Device, Tensor, nn};

use super::Settings;
use super::episodic::EpisodicMemory;
use super::gpt2::GPT2_WIDTH;
use super::hga::Hga;
use super::inputs::{Batch, NODE_WIDTH};
use super::layers::{linear, normalise};
use super::msicm::Msicm;
use super::word_head::{WordHead, cues};
use crate::embedding::CLIP_WIDTH;
use crate::knowledge::Vocabulary;
use crate::question::TOKEN_WIDTH;

pub struct Network {
    pub settings: Settings,
    pub vocabulary: Arc<Vocabulary>,
    pub weights: nn::VarStore,
    hga: Hga,
    memory: EpisodicMemory,
    msicm: Msicm,
    head: WordHead,
    prefix: [nn::Linear; 2],
    /// [v, 768] as CLIP gives them; their mean; and each less that mean, normalised.
    embeddings: Tensor,
    typical_word: Tensor,
    standardised: Tensor,
    typical_picture: Tensor,
}

pub struct Thought {
    /// F^M: [b, slots, d]
    pub fused: Tensor,
    /// [b, v]
    pub word_logits: Tensor,
}

impl Network {
    /// With random weights.
    pub fn new(settings: Settings, vocabulary: Arc<Vocabulary>, device: Device) -> Self {
        let Settings { width: d, slots, dropout, .. } = settings;
        let weights = nn::VarStore::new(device);
        let root = weights.root();
        let embeddings = super::checkpoint::stack(&vocabulary.embeddings).to_device(device);
        let typical_word = embeddings.mean_dim(0, false, None);
        Self {
            hga: Hga::new(&root / "hga", TOKEN_WIDTH as i64, NODE_WIDTH as i64, d, dropout),
            memory: EpisodicMemory::new(&root / "memory", CLIP_WIDTH as i64, d, dropout),
            msicm: Msicm::new(&root / "msicm", d, slots),
            head: WordHead::new(&root / "head", slots * d, d, vocabulary.words.len() as i64, dropout),
            prefix: [linear(&root / "prefix" / 0, slots * d, d), linear(&root / "prefix" / 1, d, slots * GPT2_WIDTH)],
            standardised: normalise(&(&embeddings - &typical_word)),
            typical_picture: Tensor::from_slice(&vocabulary.typical_picture).to_device(device),
            typical_word,
            embeddings,
            settings,
            vocabulary,
            weights,
        }
    }

    pub fn device(&self) -> Device {
        self.weights.device()
    }

    /// Starts the head at each word's frequency, which would otherwise take many steps to learn.
    pub fn set_word_counts(&mut self, counts: &[f32]) {
        tch::no_grad(|| self.head.bias.copy_(&Tensor::from_slice(counts).log1p()));
    }

    pub fn forward(&self, batch: &Batch, train: bool) -> Thought {
        let parts = batch.nodes.items.split(CLIP_WIDTH as i64, 2);
        let pictures = centred(&parts[0], &self.typical_picture);
        let cues = cues(batch, &pictures, &self.embeddings);

        let mut nodes = Tensor::cat(&[&normalise(&pictures), &parts[1]], 2);
        let mut concepts = normalise(&centred(&batch.concepts.items, &self.typical_word));
        if train {
            // With few clips, the encoder would learn each by heart and leave the head no reason to trust CLIP.
            let shown = nodes.narrow(1, 0, 1).narrow(2, 0, 1).rand_like().ge(self.settings.blindfold);
            let blur = |x: &Tensor| (x + x.randn_like() * self.settings.noise * x.std_dim(2, false, true)) * &shown;
            (nodes, concepts) = (blur(&nodes), blur(&concepts));
        }

        let encoded = self.hga.forward(&batch.words, &batch.nodes.with(nodes), &batch.scenes, train);
        let knowledge = self.memory.forward(&batch.concepts.with(concepts), train).index_select(0, &batch.scenes);
        let fused = self.msicm.forward(&encoded.features, &knowledge, train);
        let word_logits =
            self.head.forward(&fused, &encoded.question, &self.head.words(&self.standardised), &cues, train);
        Thought { fused, word_logits }
    }

    /// F^M as the embeddings that GPT-2 continues from (eq. 13): [b, slots, 768]
    pub fn prefix(&self, fused: &Tensor) -> Tensor {
        let hidden = normalise(&fused.flatten(1, 2)).apply(&self.prefix[0]).gelu("none");
        hidden.apply(&self.prefix[1]).view([-1, self.settings.slots, GPT2_WIDTH])
    }
}

/// Less the mean, except for padding and null items, which stay zero.
fn centred(embeddings: &Tensor, mean: &Tensor) -> Tensor {
    (embeddings - mean) * embeddings.ne(0.0).any_dim(2, true)
}
