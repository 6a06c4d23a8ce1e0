//! A pretrained model's tokenizer.

use anyhow::{Result, anyhow};
use tokenizers::{DecodeOptions, EncodeOptions};

use super::{Download, Store};

pub struct Tokenizer(tokenizers::Tokenizer);

impl Tokenizer {
    pub fn load(store: &Store, download: &Download) -> Result<Self> {
        let path = store.file(download)?;
        tokenizers::from_file(&path).map(Self).map_err(|error| anyhow!("cannot read {}: {error}", path.display()))
    }

    /// The model's own markers are added. A marker that a user types, such as `[SEP]`, stays text.
    pub fn encode(&self, text: &str) -> Result<Vec<i64>> {
        let options = EncodeOptions::default().with_encode_special_tokens(true).without_padding();
        let encodings = self.0.encode(text, &options).wait().map_err(|error| anyhow!(error))?;
        Ok(encodings.iter().flat_map(|encoding| encoding.ids()).map(|&id| id.into()).collect())
    }

    pub fn decode(&self, ids: &[i64]) -> Result<String> {
        let ids: Vec<u32> = ids.iter().map(|&id| id as u32).collect();
        self.0.decode(&ids, &DecodeOptions::default()).map_err(|error| anyhow!(error))
    }
}
