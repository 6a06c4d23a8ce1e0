//! The network on disk: half-precision safetensors, whose header says what they are and what they need.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};
use tch::{Device, Tensor};

use super::Network;
use crate::embedding::{CLIP_WIDTH, Embedding};
use crate::knowledge::Vocabulary;
use crate::models::{ENCODERS, save_in_half_precision, tensor_from};

const SHIPPED: &[u8] = include_bytes!("../../models/kcga-hga.safetensors");
const FORMAT: u32 = 1;
const HEADER_KEY: &str = "eyewitness";
const EMBEDDINGS: &str = "vocabulary.embeddings";
const TYPICAL_PICTURE: &str = "vocabulary.typical_picture";

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub width: i64,
    /// The rows of F^M, each of which becomes one position of GPT-2's prefix.
    pub slots: i64,
    pub dropout: f64,
    /// In training: the share of scenes hidden from the encoder, and the noise on the rest, relative to their spread.
    pub blindfold: f64,
    pub noise: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { width: 256, slots: 4, dropout: 0.15, blindfold: 0.4, noise: 1.5 }
    }
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    encoders: String,
    settings: Settings,
    words: Vec<Arc<str>>,
}

pub struct Checkpoint {
    name: String,
    bytes: Cow<'static, [u8]>,
}

impl Checkpoint {
    /// The given file, or else the weights that are built into the binary.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self { name: "the shipped checkpoint".into(), bytes: SHIPPED.into() }) };
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { name: path.display().to_string(), bytes: bytes.into() })
    }

    pub fn network(&self, device: Device) -> Result<Network> {
        self.read(device).with_context(|| format!("cannot load {}", self.name))
    }

    fn read(&self, device: Device) -> Result<Network> {
        let (_, metadata) = SafeTensors::read_metadata(&self.bytes).context("it is not a whole safetensors file")?;
        let header = metadata
            .metadata()
            .as_ref()
            .and_then(|texts| texts.get(HEADER_KEY))
            .context("it was not written by `eyewitness train`")?;
        let header: serde_json::Value = serde_json::from_str(header)?;
        ensure!(
            header["format"] == FORMAT,
            "it is in format {}, and this version reads format {FORMAT}",
            header["format"]
        );
        let header: Header = serde_json::from_value(header)?;
        ensure!(header.encoders == ENCODERS, "it was trained on {}, and this version has {ENCODERS}", header.encoders);

        let file = SafeTensors::deserialize(&self.bytes)?;
        let shaped = |name: &str, shape: &[i64]| {
            let tensor = tensor_from(&file, name)?;
            ensure!(tensor.size() == shape, "{name} has shape {:?}, not {shape:?}", tensor.size());
            Ok(tensor)
        };
        let embeddings =
            Vec::<f32>::try_from(shaped(EMBEDDINGS, &[header.words.len() as i64, CLIP_WIDTH as i64])?.view(-1))?;
        let embeddings = embeddings.chunks(CLIP_WIDTH).map(Embedding::normalised).collect();
        let vocabulary =
            Vocabulary::new(header.words, embeddings, shaped(TYPICAL_PICTURE, &[CLIP_WIDTH as i64])?.try_into()?);

        let mut network = Network::new(header.settings, Arc::new(vocabulary), device);
        network.weights.freeze();
        for (name, mut weight) in network.weights.variables() {
            weight.copy_(&shaped(&name, &weight.size())?);
        }
        Ok(network)
    }

    pub fn save(network: &Network, path: &Path) -> Result<()> {
        let Vocabulary { words, embeddings, typical_picture, .. } = &*network.vocabulary;
        let mut tensors = network.weights.variables();
        tensors.extend([
            (EMBEDDINGS.into(), stack(embeddings)),
            (TYPICAL_PICTURE.into(), Tensor::from_slice(typical_picture)),
        ]);
        let header =
            Header { format: FORMAT, encoders: ENCODERS.into(), settings: network.settings, words: words.clone() };
        let header = HashMap::from([(HEADER_KEY.to_owned(), serde_json::to_string(&header)?)]);
        save_in_half_precision(&tensors, header, path)
    }
}

/// [count, 768]
pub(super) fn stack(embeddings: &[Embedding]) -> Tensor {
    Tensor::from_slice(&Vec::from_iter(embeddings.iter().flat_map(Embedding::values).copied()))
        .view([-1, CLIP_WIDTH as i64])
}
