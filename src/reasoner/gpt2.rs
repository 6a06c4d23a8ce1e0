//! A frozen GPT-2 (Radford et al. 2019), in the six-layer size of DistilGPT2.

use anyhow::Result;
use tch::{Kind, Tensor};

use crate::models::{GPT2_WEIGHTS, Runtime, pretrained};

pub const GPT2_WIDTH: i64 = 768;
const HEADS: i64 = 12;
const LAYERS: usize = 6;

struct Affine {
    weight: Tensor,
    bias: Tensor,
}

impl Affine {
    /// GPT-2 stores its matrices as [inputs, outputs].
    fn linear(&self, x: &Tensor) -> Tensor {
        x.matmul(&self.weight) + &self.bias
    }

    fn norm(&self, x: &Tensor) -> Tensor {
        x.layer_norm([GPT2_WIDTH], Some(&self.weight), Some(&self.bias), 1e-5, false)
    }
}

struct Layer {
    attention_norm: Affine,
    query_key_value: Affine,
    attention_output: Affine,
    mlp_norm: Affine,
    mlp_hidden: Affine,
    mlp_output: Affine,
}

/// Each layer's keys and values for the positions read so far, as [b, heads, positions, 64].
#[derive(Default)]
pub struct Past(Vec<[Tensor; 2]>);

pub struct Gpt2 {
    tokens: Tensor,
    positions: Tensor,
    layers: Vec<Layer>,
    final_norm: Affine,
}

impl Gpt2 {
    pub fn load(runtime: &Runtime) -> Result<Self> {
        pretrained(runtime, &GPT2_WEIGHTS, |tensor| Self::from_tensors(|name| tensor(&format!("transformer.{name}"))))
    }

    fn from_tensors(tensor: impl Fn(&str) -> Result<Tensor>) -> Result<Self> {
        let affine = |name: &str| {
            anyhow::Ok(Affine { weight: tensor(&format!("{name}.weight"))?, bias: tensor(&format!("{name}.bias"))? })
        };
        let layer = |index: usize| {
            let part = |name: &str| affine(&format!("h.{index}.{name}"));
            Ok(Layer {
                attention_norm: part("ln_1")?,
                query_key_value: part("attn.c_attn")?,
                attention_output: part("attn.c_proj")?,
                mlp_norm: part("ln_2")?,
                mlp_hidden: part("mlp.c_fc")?,
                mlp_output: part("mlp.c_proj")?,
            })
        };
        Ok(Self {
            tokens: tensor("wte.weight")?,
            positions: tensor("wpe.weight")?,
            layers: (0..LAYERS).map(layer).collect::<Result<_>>()?,
            final_norm: affine("ln_f")?,
        })
    }

    /// Token ids [b, n] → [b, n, 768]
    pub fn embed(&self, ids: &Tensor) -> Tensor {
        self.tokens.index(&[Some(ids.to_device(self.tokens.device()))])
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
                .linear(&layer.attention_norm.norm(&x))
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
            x = &x + layer.attention_output.linear(&attended.transpose(1, 2).reshape([b, n, GPT2_WIDTH]));
            x = &x + layer.mlp_output.linear(&layer.mlp_hidden.linear(&layer.mlp_norm.norm(&x)).gelu("tanh"));
        }
        self.final_norm.norm(&x)
    }

    /// States [m, 768] → log-probabilities of the next token, [m, 50257]
    pub fn next_token(&self, states: &Tensor) -> Tensor {
        states.linear(&self.tokens, None::<Tensor>).log_softmax(-1, Kind::Float)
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
        let gpt2 = Gpt2::load(&Runtime::new(&Config::default()).unwrap()).unwrap();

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
