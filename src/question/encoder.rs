//! MiniLM as it was published, which reads questions for the network. It stands where HGA has GloVe.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::bert::{Bert, TOKEN_WIDTH};
use crate::models::{BERT_TOKENIZER, Runtime, Tokenizer};

/// MiniLM was trained on no more than this.
const MOST_TOKENS: usize = 128;
const BATCH: usize = 64;

/// A text's tokens in context, markers included.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tokens(Vec<f32>);

impl Tokens {
    pub fn rows(&self) -> &[[f32; TOKEN_WIDTH]] {
        self.0.as_chunks().0
    }
}

pub struct TextEncoder {
    tokenizer: Tokenizer,
    bert: Bert,
}

impl TextEncoder {
    pub fn load(runtime: &Runtime) -> Result<Self> {
        let mut bert = Bert::load(runtime)?;
        bert.settle(runtime)?;
        Ok(Self { tokenizer: Tokenizer::load(&runtime.store, &BERT_TOKENIZER)?, bert })
    }

    pub fn ids(&self, text: &str) -> Result<Vec<i64>> {
        let mut ids = self.tokenizer.encode(text)?;
        ids.truncate(MOST_TOKENS);
        Ok(ids)
    }

    /// Only texts of equal length run together, so there is no padding to affect a result.
    pub fn encode(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Tokens>> {
        let mut by_length: BTreeMap<usize, Vec<(usize, Vec<i64>)>> = BTreeMap::new();
        for (index, text) in texts.iter().enumerate() {
            let ids = self.ids(text.as_ref())?;
            by_length.entry(ids.len()).or_default().push((index, ids));
        }
        let mut encoded = vec![Tokens::default(); texts.len()];
        for (length, texts) in by_length {
            for batch in texts.chunks(BATCH) {
                let ids: Vec<i64> = batch.iter().flat_map(|(_, ids)| ids).copied().collect();
                let tokens = self.bert.forward(&Tensor::from_slice(&ids).view([-1, length as i64]));
                let values = Vec::<f32>::try_from(tokens.view(-1))?;
                for ((index, _), values) in batch.iter().zip(values.chunks(length * TOKEN_WIDTH)) {
                    encoded[*index] = Tokens(values.to_vec());
                }
            }
        }
        Ok(encoded)
    }
}
