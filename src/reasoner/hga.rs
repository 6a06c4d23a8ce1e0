//! HGA's encoder (eq. 1-15). Its graph nodes and fused vector stand where KcGA has ClipBERT's output, F^V.

use tch::nn::{self, RNN};
use tch::{Kind, Tensor};

use super::layers::{Sequences, grouped_weight, gru, linear, normalise};

const GRAPH_LAYERS: usize = 3;
const BLOCK_CHUNKS: i64 = 16;
const BLOCK_RANK: i64 = 8;

pub struct Hga {
    words: Stream,
    video: Stream,
    words_to_video: Attention,
    video_to_words: Attention,
    graph: Graph,
    pooling: [nn::Linear; 2],
    global: Block,
    local: Block,
}

pub struct Encoded {
    /// F^V: [b, words + visual nodes + 1, d]
    pub features: Sequences,
    /// The question's last GRU state, which has seen no video: [b, d]
    pub question: Tensor,
}

impl Hga {
    pub fn new(path: nn::Path, word_width: i64, node_width: i64, d: i64, dropout: f64) -> Self {
        Self {
            words: Stream::new(&path / "words", word_width, d, dropout),
            video: Stream::new(&path / "video", node_width, d, dropout),
            words_to_video: Attention::new(&path / "words_to_video", d, dropout),
            video_to_words: Attention::new(&path / "video_to_words", d, dropout),
            graph: Graph::new(&path / "graph", d, dropout),
            pooling: [linear(&path / "pool_hidden", d, d / 2), linear(&path / "pool_score", d / 2, 1)],
            global: Block::new(&path / "global", d),
            local: Block::new(&path / "local", d),
        }
    }

    /// `scenes` picks each question's row of `video`, so that a scene shared by several is encoded once.
    pub fn forward(&self, words: &Sequences, video: &Sequences, scenes: &Tensor, train: bool) -> Encoded {
        let (words, video) = (self.words.forward(words, train), self.video.forward(video, train).select(scenes));
        let (question, seen) = (words.last(), video.last());

        let aligned = self
            .words_to_video
            .forward(&words, &video, train)
            .joined(&self.video_to_words.forward(&video, &words, train));
        let nodes = self.graph.forward(&aligned, train);

        // Eq. 13-15
        let scores = nodes.items.apply(&self.pooling[0]).tanh().apply(&self.pooling[1]).transpose(1, 2);
        let pooled = nodes.softmax(&scores).matmul(&nodes.items).squeeze_dim(1);
        let fused = normalise(&self.local.forward(&self.global.forward(&question, &seen), &pooled));

        let summary = Sequences { items: fused.unsqueeze(1), mask: nodes.mask.narrow(1, 0, 1) };
        Encoded { features: nodes.joined(&summary), question }
    }
}

/// Eq. 1-2: a projection and a GRU. [b, n, inputs] → [b, n, d]
struct Stream {
    project: nn::Linear,
    gru: nn::GRU,
    dropout: f64,
}

impl Stream {
    fn new(path: nn::Path, inputs: i64, d: i64, dropout: f64) -> Self {
        Self { project: linear(&path / "project", inputs, d), gru: gru(&path / "gru", d), dropout }
    }

    fn forward(&self, x: &Sequences, train: bool) -> Sequences {
        let projected = x.items.dropout(self.dropout, train).apply(&self.project).relu();
        x.with(normalise(&self.gru.seq(&projected).0))
    }
}

/// Eq. 3-7: one direction of co-attention.
struct Attention {
    query: nn::Linear,
    key: nn::Linear,
    value: nn::Linear,
    feed_forward: nn::Linear,
    dropout: f64,
}

impl Attention {
    fn new(path: nn::Path, d: i64, dropout: f64) -> Self {
        let [query, key, value, feed_forward] =
            ["query", "key", "value", "feed_forward"].map(|name| linear(&path / name, d, d));
        Self { query, key, value, feed_forward, dropout }
    }

    fn forward(&self, own: &Sequences, other: &Sequences, train: bool) -> Sequences {
        let weights = other.with(other.items.apply(&self.key)).attention_from(&own.items.apply(&self.query));
        let attended = weights.matmul(&other.items.apply(&self.value)).apply(&self.feed_forward);
        own.with(normalise(&(attended.dropout(self.dropout, train) + &own.items)))
    }
}

/// Eq. 10-12: a graph over words and visual nodes alike, whose edges are their learned alignment.
struct Graph {
    align: [nn::Linear; 2],
    layers: Vec<nn::Linear>,
    dropout: f64,
}

impl Graph {
    fn new(path: nn::Path, d: i64, dropout: f64) -> Self {
        Self {
            align: [0, 1].map(|index| linear(&path / "align" / index, d, d)),
            layers: (0..GRAPH_LAYERS).map(|index| linear(&path / "layer" / index, d, d)).collect(),
            dropout,
        }
    }

    fn forward(&self, nodes: &Sequences, train: bool) -> Sequences {
        let projected = nodes.items.apply(&self.align[0]).relu().apply(&self.align[1]).relu();
        let adjacency = nodes.with(projected.shallow_clone()).attention_from(&projected);
        // The paper has no residual. One keeps three rounds of averaging from making every node alike.
        let convolve = |x: Tensor, layer: &nn::Linear| {
            normalise(&(adjacency.matmul(&x).apply(layer).relu().dropout(self.dropout, train) + x))
        };
        nodes.with(self.layers.iter().fold(nodes.items.shallow_clone(), convolve))
    }
}

/// BLOCK bilinear fusion (Ben-younes et al. 2019). Two of [b, d] → [b, d]
struct Block {
    project: [nn::Linear; 2],
    factors: [Tensor; 2],
    output: nn::Linear,
}

impl Block {
    fn new(path: nn::Path, d: i64) -> Self {
        let chunk = 2 * d / BLOCK_CHUNKS;
        Self {
            project: [0, 1].map(|side| linear(&path / "project" / side, d, 2 * d)),
            factors: ["factor0", "factor1"]
                .map(|name| grouped_weight(&path, name, [BLOCK_CHUNKS, chunk, chunk * BLOCK_RANK])),
            output: linear(&path / "output", 2 * d, d),
        }
    }

    fn forward(&self, first: &Tensor, second: &Tensor) -> Tensor {
        let b = first.size()[0];
        let expand = |x: &Tensor, side: usize| {
            x.apply(&self.project[side]).view([b, BLOCK_CHUNKS, -1]).transpose(0, 1).bmm(&self.factors[side])
        };
        let product = (expand(first, 0) * expand(second, 1)).view([BLOCK_CHUNKS, b, BLOCK_RANK, -1]).sum_dim_intlist(
            2,
            false,
            Kind::Float,
        );
        // A signed square root, softened at zero where its slope is infinite.
        let root = &product * (product.abs() + 1e-2).rsqrt();
        let unit = &root * (root.square().sum_dim_intlist(2, true, None) + 1e-8).rsqrt();
        unit.transpose(0, 1).reshape([b, -1]).apply(&self.output)
    }
}
