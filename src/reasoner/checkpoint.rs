//! The network on disk: half-precision safetensors, whose header says what they are and what they need.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use safetensors::SafeTensors;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{Network, Settings};
use crate::embedding::{CLIP_WIDTH, Embedding};
use crate::knowledge::Vocabulary;
use crate::models::{ENCODERS, Runtime, save_in_half_precision, tensor_from};

const SHIPPED: &[u8] = include_bytes!("../../models/kcga-hga.safetensors");
const FORMAT: u32 = 2;
const HEADER_KEY: &str = "eyewitness";
const EMBEDDINGS: &str = "vocabulary.embeddings";
const TYPICAL_PICTURE: &str = "vocabulary.typical_picture";

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    encoders: String,
    settings: Settings,
    words: Vec<Arc<str>>,
    note: serde_json::Value,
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

    pub fn network(&self, runtime: &Runtime) -> Result<Network> {
        self.read(runtime).with_context(|| format!("cannot load {}", self.name))
    }

    /// What was saved with it, if that is of this type.
    pub fn note<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let header = self.header().with_context(|| format!("cannot load {}", self.name))?;
        Ok(serde_json::from_value(header.note).ok())
    }

    fn header(&self) -> Result<Header> {
        let (_, metadata) = SafeTensors::read_metadata(&self.bytes).context("it is not a whole safetensors file")?;
        let header = metadata
            .metadata()
            .as_ref()
            .and_then(|texts| texts.get(HEADER_KEY))
            .context("it was not written by `eyewitness train`")?;
        let header: serde_json::Value = serde_json::from_str(header)?;
        ensure!(
            header["format"] == FORMAT,
            "it is in format {}, and this version reads format {FORMAT}; train it again",
            header["format"]
        );
        let header: Header = serde_json::from_value(header)?;
        ensure!(header.encoders == ENCODERS, "it was trained on {}, and this version has {ENCODERS}", header.encoders);
        ensure!(!header.words.is_empty(), "it has no vocabulary");
        Ok(header)
    }

    fn read(&self, runtime: &Runtime) -> Result<Network> {
        let header = self.header()?;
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

        let mut network = Network::new(runtime, header.settings, Arc::new(vocabulary))?;
        network.weights.freeze();
        for (name, mut weight) in network.weights.variables() {
            weight.copy_(&shaped(&name, &weight.size())?);
        }
        Ok(network)
    }

    pub fn save(network: &Network, note: &impl Serialize, path: &Path) -> Result<()> {
        let Vocabulary { words, embeddings, typical_picture, .. } = &*network.vocabulary;
        let mut tensors = network.weights.variables();
        tensors.extend([
            (EMBEDDINGS.into(), stack(embeddings)),
            (TYPICAL_PICTURE.into(), Tensor::from_slice(typical_picture)),
        ]);
        let header = Header {
            format: FORMAT,
            encoders: ENCODERS.into(),
            settings: network.settings,
            words: words.clone(),
            note: serde_json::to_value(note)?,
        };
        let header = HashMap::from([(HEADER_KEY.to_owned(), serde_json::to_string(&header)?)]);
        save_in_half_precision(&tensors, header, path)
    }
}

/// [count, 768]
pub(super) fn stack(embeddings: &[Embedding]) -> Tensor {
    Tensor::from_slice(&Vec::from_iter(embeddings.iter().flat_map(Embedding::values).copied()))
        .view([-1, CLIP_WIDTH as i64])
}
