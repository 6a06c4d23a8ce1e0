//! A part of one frame: where and when it was, and what CLIP made of it.

use jiff::Timestamp;

use super::Kept;
use crate::embedding::{CLIP_WIDTH, Embedding};
use crate::knowledge::Vocabulary;
use crate::picture::Rect;
use crate::vision::Snapshot;

#[derive(Clone, Debug)]
pub struct View {
    pub time: Timestamp,
    pub rect: Rect,
    pub snapshot: Option<Kept<Snapshot>>,
}

impl View {
    /// Another part of the same frame.
    pub(super) fn part(&self, rect: Rect) -> Self {
        Self { rect, ..self.clone() }
    }

    pub(super) fn bulk(&self) -> usize {
        self.snapshot.as_ref().map_or(0, |jpeg| jpeg.bytes as usize)
    }

    pub(super) fn retime(&mut self, moved: impl Fn(Timestamp) -> Timestamp) {
        self.time = moved(self.time);
        self.snapshot.iter().for_each(|snapshot| _ = snapshot.note_unsaved(self.time));
    }
}

#[derive(Clone, Debug)]
pub struct Glimpse {
    pub view: View,
    pub(super) embedding: Kept<Embedding>,
    /// See [`Vocabulary::bar_in`].
    pub bar: f32,
}

impl Glimpse {
    pub(super) fn new(view: View, embedding: &Embedding, vocabulary: &Vocabulary) -> Self {
        Self { embedding: Kept::new(embedding.clone(), view.time), view, bar: vocabulary.bar_in(embedding) }
    }

    /// It may come from disk. One that cannot be read is like nothing, and its [`super::Window`] is no longer intact.
    pub fn embedding(&self) -> Embedding {
        self.embedding.get().unwrap_or_else(|| Embedding::normalised(&[0.0; CLIP_WIDTH]))
    }

    pub(super) fn bulk(&self) -> usize {
        self.embedding.bytes as usize + self.view.bulk()
    }

    /// After the history has been lost: keeps what is still in RAM, and returns whether its embedding is.
    pub(super) fn salvage(&mut self) -> bool {
        self.view.snapshot.take_if(|snapshot| !snapshot.note_unsaved(self.view.time));
        self.embedding.note_unsaved(self.view.time)
    }
}
