//! A part of one frame: where and when it was, and what CLIP made of it.

use jiff::Timestamp;

use crate::embedding::Embedding;
use crate::knowledge::Vocabulary;
use crate::picture::Rect;
use crate::vision::{Observation, Snapshot};

#[derive(Clone, Debug)]
pub struct View {
    pub time: Timestamp,
    pub rect: Rect,
    pub snapshot: Option<Snapshot>,
}

impl View {
    pub(super) fn of(observation: &Observation, rect: Rect) -> Self {
        Self { time: observation.time, rect, snapshot: observation.snapshot.clone() }
    }

    pub(super) fn bytes(&self) -> usize {
        self.snapshot.as_ref().map_or(0, |jpeg| jpeg.len())
    }
}

#[derive(Clone, Debug)]
pub struct Glimpse {
    pub view: View,
    pub embedding: Embedding,
    /// See [`Vocabulary::bar_in`].
    pub bar: f32,
}

impl Glimpse {
    pub(super) fn new(view: View, embedding: &Embedding, vocabulary: &Vocabulary) -> Self {
        Self { view, embedding: embedding.clone(), bar: vocabulary.bar_in(embedding) }
    }
}
