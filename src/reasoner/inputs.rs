//! What the network is given: a question, and a scene drawn from memory.

use std::sync::Arc;

use tch::{Device, Tensor};

use super::layers::Sequences;
use crate::clock::Span;
use crate::embedding::{CLIP_WIDTH, Embedding};
use crate::knowledge::{Concept, ConceptFilter, Vocabulary};
use crate::memory::{Glimpse, Limits, Memory, Shot, Track, Window};
use crate::question::{TOKEN_WIDTH, Tokens};
use crate::vision::{Label, MOTION_CELLS, Observation};

const MOST_SHOTS: usize = 8;
const MOST_OBJECTS: usize = 4;
/// KcGA's limit.
const MOST_CONCEPTS: usize = 30;

/// A visual node is a CLIP embedding; whether it is a shot or an object; and its motion or its place and travel.
pub const NODE_WIDTH: usize = CLIP_WIDTH + 2 + MOTION_CELLS;
pub const NODE_IS_SHOT: i64 = CLIP_WIDTH as i64;

pub struct Asked {
    tokens: Tokens,
    /// The vocabulary's words that the question uses, which are seldom its answer.
    mentions: Vec<i64>,
}

impl Asked {
    pub fn new(words: &[String], tokens: Tokens, vocabulary: &Vocabulary) -> Self {
        Self {
            tokens,
            mentions: words.iter().flat_map(|word| vocabulary.forms_of(word)).map(|&index| index as i64).collect(),
        }
    }

    pub fn length(&self) -> usize {
        self.tokens.rows().len()
    }
}

/// The default is no video at all, which is how questions that have no clip are trained on.
#[derive(Default)]
pub struct Scene {
    nodes: Vec<[f32; NODE_WIDTH]>,
    concepts: Vec<Embedding>,
}

impl Scene {
    /// A whole clip, through the daemon's own memory, so that the network is trained on just what it will be given.
    pub fn of_clip(observations: &[Observation], filter: &Arc<ConceptFilter>) -> Self {
        let mut memory = Memory::new(Limits::NONE, filter.clone());
        observations.iter().for_each(|observation| memory.observe(observation));
        let whole = memory.began().zip(memory.latest()).map(|(from, to)| memory.window(Span { from, to }, to));
        Self::of(whole.as_slice(), &[])
    }

    /// The most prominent objects, of the labels in `focus` if it has any, and then shots spread evenly in time.
    pub fn of(windows: &[Window], focus: &[Label]) -> Self {
        let mut objects: Vec<(&Window, &Arc<Track>)> =
            (windows.iter().flat_map(|window| window.tracks.iter().map(move |track| (window, track))))
                .filter(|(_, track)| track.portrait().is_some() && track.label != Label::THING)
                .filter(|(_, track)| focus.is_empty() || focus.contains(&track.label))
                .collect();
        objects.sort_by(|(_, a), (_, b)| prominence(b).total_cmp(&prominence(a)));
        objects.truncate(MOST_OBJECTS);

        let mut shots: Vec<&Arc<Shot>> = windows.iter().flat_map(|window| &window.shots).collect();
        shots.sort_by_key(|shot| shot.time);
        if shots.len() > MOST_SHOTS {
            shots = (0..MOST_SHOTS).map(|pick| shots[pick * (shots.len() - 1) / (MOST_SHOTS - 1)]).collect();
        }

        let mut concepts: Vec<&Concept> = shots.iter().flat_map(|shot| &shot.concepts).collect();
        concepts.sort_by(|a, b| b.support.total_cmp(&a.support));
        let mut named = std::collections::HashSet::new();
        let concepts = (objects.iter().flat_map(|(_, track)| &track.concepts).chain(concepts))
            .filter(|concept| named.insert(&concept.word))
            .take(MOST_CONCEPTS)
            .map(|concept| concept.embedding.clone());

        let objects = objects.iter().filter_map(|(window, track)| {
            let Glimpse { view, embedding, .. } = track.portrait()?;
            let moved = [f32::from(track.path.moved_during(window.span)), 0.0];
            Some(node(
                embedding,
                false,
                [view.rect.centre(), view.rect.size(), track.path.travel(window.span), moved].as_flattened(),
            ))
        });
        let shots = shots.iter().map(|shot| node(&shot.scene.embedding, true, &shot.scene.motion));
        Self { nodes: objects.chain(shots).collect(), concepts: concepts.collect() }
    }
}

fn prominence(track: &Track) -> f32 {
    let size = track.portrait().map_or(0.0, |portrait| portrait.view.rect.scale());
    size * track.verdict.confidence() * if track.label.is_traffic() { 2.0 } else { 1.0 }
}

fn node(embedding: &Embedding, is_shot: bool, details: &[f32]) -> [f32; NODE_WIDTH] {
    let mut node = [0.0; NODE_WIDTH];
    node[..CLIP_WIDTH].copy_from_slice(embedding.values());
    node[CLIP_WIDTH + usize::from(!is_shot)] = 1.0;
    node[CLIP_WIDTH + 2..][..details.len()].copy_from_slice(details);
    node
}

pub struct Batch {
    /// [b, words, 384]
    pub(super) words: Sequences,
    /// The question and the word of each mention.
    pub(super) mentions: [Tensor; 2],
    /// Each question's row of `nodes` and `concepts`: [b]
    pub(super) scenes: Tensor,
    /// [scenes, n, NODE_WIDTH]
    pub(super) nodes: Sequences,
    /// [scenes, r, 768]
    pub(super) concepts: Sequences,
}

impl Batch {
    pub fn new(items: &[(&Asked, &Scene)], device: Device) -> Self {
        let mut distinct: Vec<&Scene> = Vec::new();
        let mut scenes = Vec::new();
        for &(_, scene) in items {
            let known = distinct.iter().position(|&known| std::ptr::eq(known, scene));
            scenes.push(known.unwrap_or(distinct.len()) as i64);
            distinct.extend(known.is_none().then_some(scene));
        }
        let mentions = items
            .iter()
            .zip(0i64..)
            .flat_map(|((question, _), row)| question.mentions.iter().map(move |&word| (row, word)));
        let (rows, words): (Vec<i64>, Vec<i64>) = mentions.unzip();

        let tokens = items.iter().map(|(question, _)| question.tokens.rows().iter().map(|row| &row[..]).collect());
        let nodes = distinct.iter().map(|scene| scene.nodes.iter().map(|node| &node[..]).collect());
        let concepts = distinct.iter().map(|scene| scene.concepts.iter().map(Embedding::values).collect());
        Self {
            words: pad(tokens.collect(), TOKEN_WIDTH, device),
            mentions: [rows, words].map(|indices| Tensor::from_slice(&indices).to_device(device)),
            scenes: Tensor::from_slice(&scenes).to_device(device),
            nodes: pad(nodes.collect(), NODE_WIDTH, device),
            concepts: pad(concepts.collect(), CLIP_WIDTH, device),
        }
    }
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
