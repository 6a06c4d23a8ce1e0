//! Both papers, and what lies between them, as settings of one network. `configs/recipes/kcga-hga.toml` explains each.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub task: Task,
    pub encoder: Encoder,
    pub width: i64,
    pub dropout: f64,
    pub co_attention: CoAttention,
    pub graph_layers: usize,
    pub graph_residual: bool,
    pub block: BlockSize,
    pub knowledge: Knowledge,
    pub concept_filter: bool,
    pub fusion: Fusion,
    pub slots: i64,
    pub clip_cues: bool,
    #[serde(default)]
    pub shortcut: bool,
    pub answerer: Answerer,
    pub head_share: f32,
    pub blindfold: f64,
    pub noise: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    Open,
    Choice,
    Count,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Encoder {
    Hga,
    Clipbert,
}

/// HGA's figure 3.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CoAttention {
    None,
    LinguisticVisual,
    VisualLinguistic,
    Both,
    PseudoSiamese,
    Siamese,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BlockSize {
    pub chunks: i64,
    pub chunk_width: i64,
    pub rank: i64,
}

/// How the concepts become F^K.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Knowledge {
    None,
    Mean,
    Memory,
}

/// KcGA's figure 3. With `None`, the encoder's own summary is all that the heads see, as in HGA.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fusion {
    None,
    Cat1,
    Cat2,
    Srl,
    Sca,
    Msicm,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answerer {
    Classifier,
    Decoder,
}

impl Settings {
    /// libtorch would stop the process at a size that makes no sense.
    pub fn check(&self) -> Result<()> {
        let BlockSize { chunks, chunk_width, rank } = self.block;
        for (key, value, least, most) in [
            ("width", self.width, 4, 2048),
            ("slots", self.slots, 1, 64),
            ("graph_layers", self.graph_layers as i64, 0, 16),
            ("block.chunks", chunks, 1, 64),
            ("block.chunk_width", chunk_width, 1, 256),
            ("block.rank", rank, 1, 64),
        ] {
            ensure!((least..=most).contains(&value), "`{key}` is {value}, and must be from {least} to {most}");
        }
        for (key, share) in
            [("dropout", self.dropout), ("head_share", self.head_share.into()), ("blindfold", self.blindfold)]
        {
            ensure!((0.0..=1.0).contains(&share), "`{key}` is {share}, and must be from 0 to 1");
        }
        ensure!(
            self.fusion != Fusion::None || self.knowledge == Knowledge::None,
            "with no `fusion`, the `knowledge` would go unused"
        );
        Ok(())
    }

    pub fn has_decoder(&self) -> bool {
        self.task == Task::Open && self.answerer == Answerer::Decoder
    }
}
