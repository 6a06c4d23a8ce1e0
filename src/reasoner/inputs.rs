//! Questions and scenes as tensors.

use anyhow::Result;
use tch::{Device, Tensor};

use super::Network;
use super::layers::Sequences;
use super::scene::{Object, Scene};
use crate::embedding::{CLIP_WIDTH, Embedding};
use crate::knowledge::Vocabulary;
use crate::question::{TOKEN_WIDTH, TextEncoder, Tokens};
use crate::vision::MOTION_CELLS;

/// A visual node is a CLIP embedding, which is its appearance, and then its motion: whether it is a shot or an object,
/// a shot's changes, and an object's place and travel.
pub const MOTION_WIDTH: usize = 2 + MOTION_CELLS + 9;
/// The kind of node, the measurements, and the flags.
pub const MOTION_PARTS: [i64; 3] = [2, MOTION_CELLS as i64 + 6, 3];
const NODE_WIDTH: usize = CLIP_WIDTH + MOTION_WIDTH;
pub const NODE_IS_SHOT: i64 = CLIP_WIDTH as i64;

pub struct Asked {
    tokens: Tokens,
    ids: Vec<i64>,
    /// The vocabulary's words that the question uses, which are seldom its answer.
    mentions: Vec<i64>,
    /// It is a person's question to a camera, and not one made from a web clip's caption. To "what is the man doing?",
    /// the one wants "standing" and the other "explaining".
    everyday: bool,
}

impl Asked {
    pub fn new(words: &[String], everyday: bool, encoder: &TextEncoder, vocabulary: &Vocabulary) -> Result<Self> {
        let tokens = encoder.encode(&[words.join(" ")])?.remove(0);
        Self::encoded(words, everyday, tokens, encoder, vocabulary)
    }

    pub fn encoded(
        words: &[String],
        everyday: bool,
        tokens: Tokens,
        encoder: &TextEncoder,
        vocabulary: &Vocabulary,
    ) -> Result<Self> {
        let mentions = words.iter().flat_map(|word| vocabulary.forms_of(word)).map(|&index| index as i64).collect();
        Ok(Self { tokens, ids: encoder.ids(&words.join(" "))?, mentions, everyday })
    }

    pub fn length(&self) -> usize {
        self.ids.len()
    }
}

pub struct Batch {
    /// [b, words, 384], and the same words as BERT's ids.
    pub(super) words: Sequences,
    pub(super) ids: Tensor,
    /// 1 or 0: [b]
    pub(super) everyday: Tensor,
    /// The question and the word of each mention, and of each label that has a track.
    pub(super) mentions: [Tensor; 2],
    pub(super) labels: [Tensor; 2],
    /// Each question's row of `nodes` and `concepts`: [b]
    pub(super) scenes: Tensor,
    /// [scenes, n, NODE_WIDTH]
    pub(super) nodes: Sequences,
    /// [scenes, r, 768]
    pub(super) concepts: Sequences,
}

impl Batch {
    pub fn new(items: &[(&Asked, &Scene)], network: &Network) -> Self {
        let device = network.device();
        let mut distinct: Vec<&Scene> = Vec::new();
        let mut scenes = Vec::new();
        for &(_, scene) in items {
            let known = distinct.iter().position(|&known| std::ptr::eq(known, scene));
            scenes.push(known.unwrap_or(distinct.len()) as i64);
            distinct.extend(known.is_none().then_some(scene));
        }
        let places = |words_of: &dyn Fn(&Asked, &Scene) -> Vec<i64>| {
            let pairs = items
                .iter()
                .zip(0i64..)
                .flat_map(|(item, row)| words_of(item.0, item.1).into_iter().map(move |word| (row, word)));
            <[Vec<i64>; 2]>::from(pairs.unzip()).map(|indices| Tensor::from_slice(&indices).to_device(device))
        };
        let labels = |_: &Asked, scene: &Scene| {
            scene.labels.iter().filter_map(|label| Some(network.vocabulary.position(label.name())? as i64)).collect()
        };

        let longest = items.iter().map(|(question, _)| question.length()).max().unwrap_or(0);
        let ids = items
            .iter()
            .flat_map(|(question, _)| question.ids.iter().copied().chain(std::iter::repeat(0)).take(longest));
        let tokens = items.iter().map(|(question, _)| question.tokens.rows().iter().map(|row| &row[..]).collect());
        let nodes = Vec::from_iter(distinct.iter().map(|scene| nodes(scene)));
        let concepts = distinct.iter().map(|scene| scene.concepts.iter().map(|it| it.embedding.values()).collect());
        Self {
            words: pad(tokens.collect(), TOKEN_WIDTH, device),
            ids: Tensor::from_slice(&Vec::from_iter(ids)).view([-1, longest as i64]).to_device(device),
            everyday: Tensor::from_slice(&Vec::from_iter(items.iter().map(|item| f32::from(item.0.everyday))))
                .to_device(device),
            mentions: places(&|question, _| question.mentions.clone()),
            labels: places(&labels),
            scenes: Tensor::from_slice(&scenes).to_device(device),
            nodes: pad(
                nodes.iter().map(|nodes| nodes.iter().map(|node| &node[..]).collect()).collect(),
                NODE_WIDTH,
                device,
            ),
            concepts: pad(concepts.collect(), CLIP_WIDTH, device),
        }
    }
}

fn nodes(scene: &Scene) -> Vec<[f32; NODE_WIDTH]> {
    let node = |embedding: &Embedding, is_shot: bool, details: &[f32]| {
        let mut node = [0.0; NODE_WIDTH];
        node[..CLIP_WIDTH].copy_from_slice(embedding.values());
        node[CLIP_WIDTH + usize::from(!is_shot)] = 1.0;
        node[CLIP_WIDTH + 2 + if is_shot { 0 } else { MOTION_CELLS }..][..details.len()].copy_from_slice(details);
        node
    };
    let object = |&Object { ref embedding, rect, travel, moved, is_subject, .. }: &Object| {
        let flags = [is_subject, is_subject && moved, moved].map(|flag| 3.0 * f32::from(flag));
        node(embedding, false, &[&rect.centre()[..], &rect.size(), &travel, &flags].concat())
    };
    scene.objects.iter().map(object).chain(scene.shots.iter().map(|(shot, motion)| node(shot, true, motion))).collect()
}

/// An empty sequence gets one item of zeros, which the next layer's bias makes into a learned null item.
fn pad(sequences: Vec<Vec<&[f32]>>, width: usize, device: Device) -> Sequences {
    let longest = sequences.iter().map(Vec::len).max().unwrap_or(0).max(1);
    let mut values = vec![0f32; sequences.len() * longest * width];
    for (sequence, row) in sequences.iter().zip(values.chunks_mut(longest * width)) {
        sequence.iter().zip(row.chunks_mut(width)).for_each(|(item, place)| place.copy_from_slice(item));
    }
    let mask: Vec<bool> =
        sequences.iter().flat_map(|sequence| (0..longest).map(|at| at < sequence.len().max(1))).collect();
    Sequences {
        items: Tensor::from_slice(&values).view([-1, longest as i64, width as i64]).to_device(device),
        mask: Tensor::from_slice(&mask).view([-1, longest as i64]).to_device(device),
    }
}
