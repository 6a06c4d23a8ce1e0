//! MiniLM, a six-layer BERT (Wang et al. 2020, <https://arxiv.org/abs/2002.10957>), which can be tuned through
//! low-rank adapters (Hu et al. 2021, <https://arxiv.org/abs/2106.09685>) while its own weights stay as they are.

use anyhow::Result;
use tch::nn::{self, Init};
use tch::{Device, Kind, Tensor};

use crate::models::{BERT_WEIGHTS, Linear, Norm, Runtime, Table, pretrained};

pub const TOKEN_WIDTH: usize = 384;
const HEADS: i64 = 12;
const LAYERS: usize = 6;
const RANK: i64 = 16;
const EPSILON: f64 = 1e-12;

struct Map {
    frozen: Linear,
    /// [inputs, rank] and [rank, outputs], whose product is added to the weight.
    adapter: Option<[Tensor; 2]>,
}

impl Map {
    fn linear(&self, x: &Tensor) -> Tensor {
        let frozen = self.frozen.forward(x);
        match &self.adapter {
            Some([down, up]) => frozen + x.matmul(down).matmul(up),
            None => frozen,
        }
    }
}

struct Layer {
    /// Query, key, value, attention output, hidden and output.
    maps: [Map; 6],
    norms: [Norm; 2],
}

pub struct Bert {
    words: Table,
    /// With the first segment's embedding added.
    positions: Tensor,
    norm: Norm,
    layers: Vec<Layer>,
}

impl Bert {
    pub fn load(runtime: &Runtime) -> Result<Self> {
        pretrained(runtime, &BERT_WEIGHTS, |file| {
            let layer = |index: usize| {
                let map = |name: &str| {
                    let [weight, bias] = file.weight_and_bias(&format!("encoder.layer.{index}.{name}"))?;
                    anyhow::Ok(Map { frozen: Linear::Exact { weight, bias }, adapter: None })
                };
                let norm = |name: &str| file.norm(&format!("encoder.layer.{index}.{name}.LayerNorm"), EPSILON);
                Ok(Layer {
                    maps: [
                        map("attention.self.query")?,
                        map("attention.self.key")?,
                        map("attention.self.value")?,
                        map("attention.output.dense")?,
                        map("intermediate.dense")?,
                        map("output.dense")?,
                    ],
                    norms: [norm("attention.output")?, norm("output")?],
                })
            };
            Ok(Self {
                words: file.table("embeddings.word_embeddings.weight")?,
                positions: file.tensor("embeddings.position_embeddings.weight")?
                    + file.tensor("embeddings.token_type_embeddings.weight")?.get(0),
                norm: file.norm("embeddings.LayerNorm", EPSILON)?,
                layers: (0..LAYERS).map(layer).collect::<Result<_>>()?,
            })
        })
    }

    pub fn device(&self) -> Device {
        self.positions.device()
    }

    /// Gives every linear map an adapter, which at first changes nothing.
    pub fn add_adapters(&mut self, path: &nn::Path) {
        for (index, map) in self.layers.iter_mut().flat_map(|layer| &mut layer.maps).enumerate() {
            let Linear::Exact { weight, .. } = &map.frozen else { continue };
            let (outputs, inputs) = weight.size2().expect("a weight is a matrix");
            let spread = Init::Randn { mean: 0.0, stdev: (inputs as f64).powf(-0.5) };
            let path = path / index;
            map.adapter = Some([path.var("down", &[inputs, RANK], spread), path.zeros("up", &[RANK, outputs])]);
        }
    }

    /// Ends its training: folds the adapters into the weights, so that they cost nothing, and narrows those.
    pub fn settle(&mut self, runtime: &Runtime) -> Result<()> {
        for map in self.layers.iter_mut().flat_map(|layer| &mut layer.maps) {
            if let (Some([down, up]), Linear::Exact { weight, .. }) = (map.adapter.take(), &mut map.frozen) {
                *weight += down.matmul(&up).tr().detach();
            }
            map.frozen.narrow(runtime)?;
        }
        Ok(())
    }

    /// Token ids [b, n], with no padding → [b, n, 384]
    pub fn forward(&self, ids: &Tensor) -> Tensor {
        self.encode(&self.embed(ids), None)
    }

    pub fn embed(&self, ids: &Tensor) -> Tensor {
        self.norm.forward(&(self.words.rows(ids) + self.positions.narrow(0, 0, ids.size()[1])))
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
            let x = norms[0].forward(&(mixed.linear(&attended) + x));
            norms[1].forward(&(output.linear(&hidden.linear(&x).gelu("none")) + x))
        })
    }
}
