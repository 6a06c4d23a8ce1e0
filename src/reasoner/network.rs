//! The blocks, joined.
//!
//! ```text
//! shots, tracks + words ─► HGA or ClipBERT ─► F^V ─┐                   ┌─► prefix ────► GPT-2
//! concepts ─► episodic memory ─► F^K ──────────────┴─► fusion ─► F^M ──┴─► word head ───┘ (bias)
//! ```

use std::sync::Arc;

use anyhow::Result;
use tch::{Device, Tensor, nn};

use super::clipbert::ClipBert;
use super::episodic::Knowledge;
use super::fusion::Fusion;
use super::gpt2::GPT2_WIDTH;
use super::hga::Hga;
use super::inputs::{Batch, MOTION_PARTS};
use super::layers::{linear, normalise};
use super::settings::{self, Settings, Task};
use super::word_head::{WordHead, cues};
use crate::embedding::CLIP_WIDTH;
use crate::knowledge::Vocabulary;
use crate::models::Runtime;
use crate::question::{Bert, TOKEN_WIDTH};

/// For each unit of `noise`, in shares of the picture.
const MOTION_NOISE: f64 = 0.12;

enum Encoder {
    Hga(Box<Hga>),
    ClipBert(Box<ClipBert>),
}

enum Head {
    Words(Box<WordHead>),
    /// A count, or how well one option of a multiple choice fits.
    Number(nn::Linear),
}

pub struct Network {
    pub settings: Settings,
    pub vocabulary: Arc<Vocabulary>,
    pub weights: nn::VarStore,
    /// Added to the words of an everyday question: [384]
    manner: Tensor,
    encoder: Encoder,
    knowledge: Knowledge,
    fusion: Fusion,
    head: Head,
    prefix: Option<[nn::Linear; 2]>,
    /// [v, 768] as CLIP gives them; their mean; and each less that mean, normalised.
    embeddings: Tensor,
    typical_word: Tensor,
    standardised: Tensor,
    typical_picture: Tensor,
}

pub struct Thought {
    /// F^M: [b, slots, d]
    pub fused: Tensor,
    /// [b, v] for open questions, and otherwise [b, 1].
    pub logits: Tensor,
}

impl Network {
    /// With random weights.
    pub fn new(runtime: &Runtime, settings: Settings, vocabulary: Arc<Vocabulary>) -> Result<Self> {
        settings.check()?;
        let Settings { width: d, slots, dropout, .. } = settings;
        let weights = nn::VarStore::new(runtime.device);
        let root = weights.root();
        let embeddings = super::checkpoint::stack(&vocabulary.embeddings).to_device(runtime.device);
        let typical_word = embeddings.mean_dim(0, false, None);
        let words = vocabulary.words.len() as i64;
        Ok(Self {
            manner: root.randn("manner", &[TOKEN_WIDTH as i64], 0.0, 0.3),
            encoder: match settings.encoder {
                settings::Encoder::Hga => Encoder::Hga(Hga::new(&root / "hga", &settings).into()),
                settings::Encoder::Clipbert => {
                    Encoder::ClipBert(ClipBert::new(&root / "clipbert", Bert::load(runtime)?, d).into())
                }
            },
            knowledge: Knowledge::new(&root / "knowledge", settings.knowledge, CLIP_WIDTH as i64, d, dropout),
            fusion: Fusion::new(&root / "fusion", settings.fusion, d, slots),
            head: match settings.task {
                Task::Open => Head::Words(WordHead::new(&root / "head", &settings, words).into()),
                Task::Choice | Task::Count => Head::Number(linear(&root / "head", slots * d, 1)),
            },
            prefix: settings.has_decoder().then(|| {
                [linear(&root / "prefix" / 0, slots * d, d), linear(&root / "prefix" / 1, d, slots * GPT2_WIDTH)]
            }),
            standardised: normalise(&(&embeddings - &typical_word)),
            typical_picture: Tensor::from_slice(&vocabulary.typical_picture).to_device(runtime.device),
            typical_word,
            embeddings,
            settings,
            vocabulary,
            weights,
        })
    }

    /// Takes over the weights of a network with the same settings, whose vocabulary is the start of this one's.
    pub fn adopt(&mut self, other: &Network) {
        let others = other.weights.variables();
        for (name, weight) in self.weights.variables() {
            tch::no_grad(|| weight.narrow(0, 0, others[&name].size()[0]).copy_(&others[&name]));
        }
    }

    pub fn device(&self) -> Device {
        self.weights.device()
    }

    /// How often each word is a training answer, and how often it is in a training question.
    pub fn add_word_counts(&mut self, counts: &[[f32; 2]]) {
        if let Head::Words(head) = &mut self.head {
            head.add_counts(counts);
        }
    }

    pub fn was_taught(&self, answer: &str) -> bool {
        matches!((&self.head, self.vocabulary.position(answer)), (Head::Words(head), Some(word)) if head.was_taught(word))
    }

    pub fn forward(&self, batch: &Batch, train: bool) -> Thought {
        let [pictures, mut motion] =
            <[Tensor; 2]>::try_from(batch.nodes.items.split(CLIP_WIDTH as i64, 2)).expect("a node has two parts");
        let pictures = centred(&pictures, &self.typical_picture);
        let mut appearance = normalise(&pictures);
        let mut concepts = normalise(&centred(&batch.concepts.items, &self.typical_word));
        let mut overview = normalise(&batch.nodes.with(pictures.shallow_clone()).mean()).unsqueeze(1);
        if train && self.settings.blindfold + self.settings.noise > 0.0 {
            // With few clips, the encoder would learn each by heart and leave the head no reason to trust CLIP.
            let shown = overview.narrow(2, 0, 1).rand_like().ge(self.settings.blindfold);
            // All of a scene's items get the same noise, which would otherwise average out over them.
            let blur = |x: &Tensor| {
                (x + x.narrow(1, 0, 1).randn_like() * self.settings.noise * x.std_dim(2, false, true)) * &shown
            };
            (appearance, concepts, overview) = (blur(&appearance), blur(&concepts), blur(&overview));
            // Where things are, and how they move, would give a clip away as surely as its looks.
            let parts = motion.split_with_sizes(MOTION_PARTS, 2);
            let blurred = (&parts[1] + parts[1].randn_like() * MOTION_NOISE * self.settings.noise) * &shown;
            motion = Tensor::cat(&[&parts[0], &blurred, &parts[2]], 2);
        }

        let nodes = batch.nodes.with(Tensor::cat(&[appearance, motion], 2));
        let encoded = match &self.encoder {
            Encoder::Hga(hga) => {
                let words = batch.words.with(&batch.words.items + batch.everyday.view([-1, 1, 1]) * &self.manner);
                hga.forward(&words, &nodes, &batch.scenes, train)
            }
            Encoder::ClipBert(bert) => {
                bert.forward(&batch.words.with(batch.ids.shallow_clone()), &nodes.select(&batch.scenes))
            }
        };
        let knowledge = self.knowledge.forward(&batch.concepts.with(concepts), train).index_select(0, &batch.scenes);
        let fused = self.fusion.forward(&encoded, &knowledge, train);
        let logits = match &self.head {
            Head::Words(head) => {
                let cues = self.settings.clip_cues.then(|| cues(batch, &pictures, &self.embeddings));
                let overview = overview.squeeze_dim(1).index_select(0, &batch.scenes);
                head.forward(&fused, [&encoded.question, &overview], &self.standardised, cues.as_ref(), train)
            }
            Head::Number(head) => fused.flatten(1, 2).apply(head),
        };
        Thought { fused, logits }
    }

    /// F^M as the embeddings that GPT-2 continues from (eq. 13): [b, slots, 768]. `None` for a classifier.
    pub fn prefix(&self, fused: &Tensor) -> Option<Tensor> {
        let [hidden, output] = self.prefix.as_ref()?;
        let hidden = normalise(&fused.flatten(1, 2)).apply(hidden).gelu("none");
        Some(hidden.apply(output).view([-1, self.settings.slots, GPT2_WIDTH]))
    }
}

/// Less the mean, except for padding and null items, which stay zero.
fn centred(embeddings: &Tensor, mean: &Tensor) -> Tensor {
    (embeddings - mean) * embeddings.ne(0.0).any_dim(2, true)
}
