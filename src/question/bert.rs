//! MiniLM, a six-layer BERT (Wang et al. 2020, <https://arxiv.org/abs/2002.10957>), which can be tuned through
//! low-rank adapters (Hu et al. 2021, <https://arxiv.org/abs/2106.09685>) while its own weights stay as they are.

use anyhow::Result;
use tch::nn::{self, Init};
use tch::{Device, Kind, Tensor};

use crate::models::{BERT_WEIGHTS, Runtime, pretrained};

pub const TOKEN_WIDTH: usize = 384;
const HEADS: i64 = 12;
const LAYERS: usize = 6;
const RANK: i64 = 16;

struct Affine {
    weight: Tensor,
    bias: Tensor,
    /// [inputs, rank] and [rank, outputs], whose product is added to the weight.
    adapter: Option<[Tensor; 2]>,
}

impl Affine {
    fn linear(&self, x: &Tensor) -> Tensor {
        let frozen = x.linear(&self.weight, Some(&self.bias));
        match &self.adapter {
            Some([down, up]) => frozen + x.matmul(down).matmul(up),
            None => frozen,
        }
    }

    fn norm(&self, x: &Tensor) -> Tensor {
        x.layer_norm([TOKEN_WIDTH as i64], Some(&self.weight), Some(&self.bias), 1e-12, false)
    }
}

struct Layer {
    /// Query, key, value, attention output, hidden and output.
    maps: [Affine; 6],
    norms: [Affine; 2],
}

pub struct Bert {
    words: Tensor,
    /// With the first segment's embedding added.
    positions: Tensor,
    norm: Affine,
    layers: Vec<Layer>,
}

impl Bert {
    pub fn load(runtime: &Runtime) -> Result<Self> {
        pretrained(runtime, &BERT_WEIGHTS, |tensor| {
            let affine = |name: &str| {
                let [weight, bias] = ["weight", "bias"].map(|part| tensor(&format!("{name}.{part}")));
                anyhow::Ok(Affine { weight: weight?, bias: bias?, adapter: None })
            };
            let layer = |index: usize| {
                let part = |name: &str| affine(&format!("encoder.layer.{index}.{name}"));
                Ok(Layer {
                    maps: [
                        part("attention.self.query")?,
                        part("attention.self.key")?,
                        part("attention.self.value")?,
                        part("attention.output.dense")?,
                        part("intermediate.dense")?,
                        part("output.dense")?,
                    ],
                    norms: [part("attention.output.LayerNorm")?, part("output.LayerNorm")?],
                })
            };
            Ok(Self {
                words: tensor("embeddings.word_embeddings.weight")?,
                positions: tensor("embeddings.position_embeddings.weight")?
                    + tensor("embeddings.token_type_embeddings.weight")?.get(0),
                norm: affine("embeddings.LayerNorm")?,
                layers: (0..LAYERS).map(layer).collect::<Result<_>>()?,
            })
        })
    }

    pub fn device(&self) -> Device {
        self.words.device()
    }

    /// Gives every linear map an adapter, which at first changes nothing.
    pub fn add_adapters(&mut self, path: &nn::Path) {
        for (index, map) in self.layers.iter_mut().flat_map(|layer| &mut layer.maps).enumerate() {
            let (outputs, inputs) = map.weight.size2().expect("a weight is a matrix");
            let spread = Init::Randn { mean: 0.0, stdev: (inputs as f64).powf(-0.5) };
            let path = path / index;
            map.adapter = Some([path.var("down", &[inputs, RANK], spread), path.zeros("up", &[RANK, outputs])]);
        }
    }

    /// Folds the adapters into the weights, so that they cost nothing.
    pub fn merge_adapters(&mut self) {
        for map in self.layers.iter_mut().flat_map(|layer| &mut layer.maps) {
            if let Some([down, up]) = map.adapter.take() {
                map.weight += down.matmul(&up).tr().detach();
            }
        }
    }

    /// Token ids [b, n], with no padding → [b, n, 384]
    pub fn forward(&self, ids: &Tensor) -> Tensor {
        self.encode(&self.embed(ids), None)
    }

    pub fn embed(&self, ids: &Tensor) -> Tensor {
        let words = Tensor::embedding(&self.words, &ids.to_device(self.device()), -1, false, false);
        self.norm.norm(&(words + self.positions.narrow(0, 0, ids.size()[1])))
    }

    /// [b, n, 384] → [b, n, 384]. `mask` [b, n] is false for padding.
    pub fn encode(&self, embedded: &Tensor, mask: Option<&Tensor>) -> Tensor {
        let (batch, length, _) = embedded.size3().expect("there is a batch of sequences");
        let (start, padding) =
            (embedded.shallow_clone(), mask.map(|mask| mask.logical_not().view([batch, 1, 1, length])));
        self.layers.iter().fold(start, |x, Layer { maps: [query, key, value, mixed, hidden, output], norms }| {
            let [query, key, value] =
                [query, key, value].map(|map| map.linear(&x).view([batch, length, HEADS, -1]).transpose(1, 2));
            let scores = query.matmul(&key.transpose(2, 3)) / (TOKEN_WIDTH as f64 / HEADS as f64).sqrt();
            let scores = padding.iter().fold(scores, |scores, padding| scores.masked_fill(padding, f64::NEG_INFINITY));
            let attended = scores.softmax(-1, Kind::Float).matmul(&value).transpose(1, 2).reshape([batch, length, -1]);
            let x = norms[0].norm(&(mixed.linear(&attended) + x));
            norms[1].norm(&(output.linear(&hidden.linear(&x).gelu("none")) + x))
        })
    }
}
