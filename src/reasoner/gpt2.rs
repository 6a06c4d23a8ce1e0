//! A frozen GPT-2 (Radford et al. 2019), in the six-layer size of DistilGPT2.

use anyhow::Result;
use tch::{Kind, Tensor};

use crate::models::{GPT2_WEIGHTS, Linear, Norm, Runtime, Table, pretrained};

pub const GPT2_WIDTH: i64 = 768;
const HEADS: i64 = 12;
const LAYERS: usize = 6;
const EPSILON: f64 = 1e-5;

struct Layer {
    attention_norm: Norm,
    query_key_value: Linear,
    attention_output: Linear,
    mlp_norm: Norm,
    mlp_hidden: Linear,
    mlp_output: Linear,
}

/// Each layer's keys and values for the positions read so far, as [b, heads, positions, 64].
#[derive(Default)]
pub struct Past(Vec<[Tensor; 2]>);

pub struct Gpt2 {
    tokens: Table,
    positions: Tensor,
    layers: Vec<Layer>,
    final_norm: Norm,
    /// Has the same weights as `tokens`.
    head: Linear,
}

impl Gpt2 {
    /// Only in float32 can a prefix be trained through it.
    pub fn load(runtime: &Runtime) -> Result<Self> {
        let linear = |weight, bias| {
            let mut linear = Linear::Exact { weight, bias };
            linear.narrow(runtime).map(|()| linear)
        };
        pretrained(runtime, &GPT2_WEIGHTS, |file| {
            let layer = |index: usize| {
                let map = |name: &str| {
                    // GPT-2 stores its matrices as [inputs, outputs].
                    let [weight, bias] = file.weight_and_bias(&format!("transformer.h.{index}.{name}"))?;
                    linear(weight.tr(), bias)
                };
                let norm = |name: &str| file.norm(&format!("transformer.h.{index}.{name}"), EPSILON);
                Ok(Layer {
                    attention_norm: norm("ln_1")?,
                    query_key_value: map("attn.c_attn")?,
                    attention_output: map("attn.c_proj")?,
                    mlp_norm: norm("ln_2")?,
                    mlp_hidden: map("mlp.c_fc")?,
                    mlp_output: map("mlp.c_proj")?,
                })
            };
            let tokens = file.tensor("transformer.wte.weight")?;
            let no_bias = tokens.select(1, 0).zeros_like();
            Ok(Self {
                head: linear(tokens, no_bias)?,
                tokens: file.table("transformer.wte.weight")?,
                positions: file.tensor("transformer.wpe.weight")?,
                layers: (0..LAYERS).map(layer).collect::<Result<_>>()?,
                final_norm: file.norm("transformer.ln_f", EPSILON)?,
            })
        })
    }

    /// Token ids [b, n] → [b, n, 768]
    pub fn embed(&self, ids: &Tensor) -> Tensor {
        self.tokens.rows(ids)
    }

    /// Reads on from `past`, which it extends: any number of positions at first, and then one at a time.
    pub fn forward(&self, embeddings: &Tensor, past: &mut Past) -> Tensor {
        let (b, n) = (embeddings.size()[0], embeddings.size()[1]);
        let start = past.0.first().map_or(0, |[keys, _]| keys.size()[2]);
        let mut earlier = std::mem::take(&mut past.0).into_iter();
        let mut x = embeddings + self.positions.narrow(0, start, n);
        for layer in &self.layers {
            let projected = layer
                .query_key_value
                .forward(&layer.attention_norm.forward(&x))
                .view([b, n, 3, HEADS, -1])
                .permute([2, 0, 3, 1, 4]);
            let [keys, values] = match earlier.next() {
                Some([keys, values]) => {
                    [Tensor::cat(&[keys, projected.get(1)], 2), Tensor::cat(&[values, projected.get(2)], 2)]
                }
                None => [projected.get(1), projected.get(2)],
            };
            let attended = Tensor::scaled_dot_product_attention(
                &projected.get(0),
                &keys,
                &values,
                None::<Tensor>,
                0.0,
                start == 0,
                None,
                false,
            );
            past.0.push([keys, values]);
            x = &x + layer.attention_output.forward(&attended.transpose(1, 2).reshape([b, n, GPT2_WIDTH]));
            x = &x + layer.mlp_output.forward(&layer.mlp_hidden.forward(&layer.mlp_norm.forward(&x)).gelu("tanh"));
        }
        self.final_norm.forward(&x)
    }

    /// States [m, 768] → log-probabilities of the next token, [m, 50257]
    pub fn next_token(&self, states: &Tensor) -> Tensor {
        self.head.forward(states).log_softmax(-1, Kind::Float)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    #[test]
    fn matches_the_transformers_library_with_and_without_a_past() {
        let reference: serde_json::Value =
            serde_json::from_str(include_str!("../../tests/reference/numbers.json")).unwrap();
        let ids: Vec<i64> = serde_json::from_value(reference["gpt2"]["ids"].clone()).unwrap();
        let expected: Vec<(i64, f64)> = serde_json::from_value(reference["gpt2"]["next"].clone()).unwrap();
        let gpt2 = Gpt2::load(&Runtime::new(&Config::default()).unwrap().exact()).unwrap();

        for parts in [vec![&ids[..]], vec![&ids[..ids.len() - 1], &ids[ids.len() - 1..]]] {
            let mut past = Past::default();
            let states: Vec<_> = parts
                .iter()
                .map(|ids| gpt2.forward(&gpt2.embed(&Tensor::from_slice(ids).unsqueeze(0)), &mut past))
                .collect();
            let next = gpt2.next_token(&states.last().unwrap().select(1, -1));
            for &(token, log_chance) in &expected {
                assert!((next.double_value(&[0, token]) - log_chance).abs() < 2e-3, "token {token}");
            }
        }
    }
}
