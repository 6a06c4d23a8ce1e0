//! HGA's encoder (eq. 1-15). Its graph nodes and fused vector can stand where KcGA has ClipBERT's output, F^V.

use tch::nn::{self, RNN};
use tch::{Kind, Tensor};

use super::Encoded;
use super::co_attention::CoAttention;
use super::layers::{Sequences, VisualInput, grouped_weight, gru, linear, normalise, unit};
use super::settings::{BlockSize, Settings};
use crate::question::TOKEN_WIDTH;

pub struct Hga {
    word_input: nn::Linear,
    visual_input: VisualInput,
    /// For the words, and for the video.
    grus: [nn::GRU; 2],
    co_attention: CoAttention,
    graph: Option<Graph>,
    pooling: [nn::Linear; 2],
    global: Block,
    local: Block,
    dropout: f64,
}

impl Hga {
    pub fn new(path: nn::Path, settings: &Settings) -> Self {
        let Settings { width: d, dropout, block, .. } = *settings;
        Self {
            word_input: linear(&path / "word_input", TOKEN_WIDTH as i64, d),
            visual_input: VisualInput::new(&path / "visual_input", d),
            grus: ["word_gru", "video_gru"].map(|name| gru(&path / name, d)),
            co_attention: CoAttention::new(&path / "co_attention", settings.co_attention, d, dropout),
            graph: (settings.graph_layers > 0).then(|| Graph::new(&path / "graph", settings)),
            pooling: [linear(&path / "pool_hidden", d, d / 2), linear(&path / "pool_score", d / 2, 1)],
            global: Block::new(&path / "global", d, block),
            local: Block::new(&path / "local", d, block),
            dropout,
        }
    }

    /// Words [b, m, 384] and nodes [scenes, n, NODE_WIDTH] → F^V [b, m + n + 1, d], whose last item is s.
    /// `scenes` picks each question's row of `video`, so that a scene shared by several is encoded once.
    pub fn forward(&self, words: &Sequences, video: &Sequences, scenes: &Tensor, train: bool) -> Encoded {
        // Eq. 1-2
        let in_context = |side: usize, input: Tensor| normalise(&self.grus[side].seq(&input.relu()).0);
        let words = words.with(in_context(0, words.items.dropout(self.dropout, train).apply(&self.word_input)));
        let video = video.with(in_context(1, self.visual_input.forward(&video.items))).select(scenes);
        let (question, seen) = (words.last(), video.last());

        let aligned = self.co_attention.forward(&words, &video, train);
        let nodes = self.graph.iter().fold(aligned, |nodes, graph| graph.forward(&nodes, train));

        // Eq. 13-15
        let scores = nodes.items.apply(&self.pooling[0]).tanh().apply(&self.pooling[1]).transpose(1, 2);
        let pooled = nodes.softmax(&scores).matmul(&nodes.items).squeeze_dim(1);
        let summary = normalise(&self.local.forward(&self.global.forward(&question, &seen), &pooled));
        Encoded { features: nodes.joined(&Sequences::of_one(&summary)), summary, question }
    }
}

/// Eq. 10-12: a graph over words and visual nodes alike, whose edges are their learned alignment.
struct Graph {
    align: [nn::Linear; 2],
    layers: Vec<nn::Linear>,
    residual: bool,
    dropout: f64,
}

impl Graph {
    fn new(path: nn::Path, settings: &Settings) -> Self {
        let d = settings.width;
        Self {
            align: [0, 1].map(|index| linear(&path / "align" / index, d, d)),
            layers: (0..settings.graph_layers).map(|index| linear(&path / "layer" / index, d, d)).collect(),
            residual: settings.graph_residual,
            dropout: settings.dropout,
        }
    }

    /// X [b, n, d] → [b, n, d]
    fn forward(&self, nodes: &Sequences, train: bool) -> Sequences {
        let projected = nodes.items.apply(&self.align[0]).relu().apply(&self.align[1]).relu();
        let adjacency = nodes.with(projected.shallow_clone()).attention_from(&projected);
        // The paper has no residual. One keeps three rounds of averaging from making every node alike.
        let convolve = |x: Tensor, layer: &nn::Linear| {
            let mixed = adjacency.matmul(&x).apply(layer);
            match self.residual {
                true => normalise(&(mixed.relu().dropout(self.dropout, train) + x)),
                false => normalise(&mixed).relu().dropout(self.dropout, train),
            }
        };
        nodes.with(self.layers.iter().fold(nodes.items.shallow_clone(), convolve))
    }
}

/// BLOCK bilinear fusion (Ben-younes et al. 2019). Two of [b, d] → [b, d]
struct Block {
    project: [nn::Linear; 2],
    factors: [Tensor; 2],
    output: nn::Linear,
    size: BlockSize,
}

impl Block {
    fn new(path: nn::Path, d: i64, size: BlockSize) -> Self {
        let BlockSize { chunks, chunk_width, rank } = size;
        Self {
            project: [0, 1].map(|side| linear(&path / "project" / side, d, chunks * chunk_width)),
            factors: ["factor0", "factor1"]
                .map(|name| grouped_weight(&path, name, [chunks, chunk_width, chunk_width * rank])),
            output: linear(&path / "output", chunks * chunk_width, d),
            size,
        }
    }

    fn forward(&self, first: &Tensor, second: &Tensor) -> Tensor {
        let (b, BlockSize { chunks, rank, .. }) = (first.size()[0], self.size);
        let expand = |x: &Tensor, side: usize| {
            x.apply(&self.project[side]).view([b, chunks, -1]).transpose(0, 1).bmm(&self.factors[side])
        };
        let product =
            (expand(first, 0) * expand(second, 1)).view([chunks, b, rank, -1]).sum_dim_intlist(2, false, Kind::Float);
        // A signed square root, softened at zero where its slope is infinite.
        let root = &product * (product.abs() + 1e-2).rsqrt();
        unit(&root).transpose(0, 1).reshape([b, -1]).apply(&self.output)
    }
}
