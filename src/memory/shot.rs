//! The whole scene, as CLIP saw it.

use std::sync::Arc;

use jiff::Timestamp;

use super::kept::{Id, next_id};
use super::{Glimpse, View};
use crate::knowledge::{Concept, ConceptFilter};
use crate::vision::{MOTION_CELLS, SceneChange, TILES};

/// The scene from its time until the next shot.
#[derive(Clone)]
pub struct Shot {
    pub(super) id: Id,
    pub whole: Glimpse,
    /// The shot whose tiles these are, which may be an older one.
    pub(super) survey: Id,
    pub tiles: Arc<[Glimpse]>,
    pub concepts: Vec<Concept>,
    /// These three are as in [`SceneChange`].
    pub motion: [f32; MOTION_CELLS],
    pub aspect: f32,
    pub colourless: bool,
}

impl Shot {
    pub(super) fn new(scene: &SceneChange, frame: &View, previous: Option<&Shot>, filter: &ConceptFilter) -> Self {
        let (id, &SceneChange { motion, aspect, colourless, .. }) = (next_id(), scene);
        let glimpse = |(rect, embedding)| Glimpse::new(frame.part(rect), embedding, filter.vocabulary());
        let (survey, tiles) = match (&scene.tiles, previous) {
            (None, Some(previous)) => (previous.survey, previous.tiles.clone()),
            (tiles, _) => (id, TILES.into_iter().zip(tiles.iter().flatten()).map(glimpse).collect()),
        };
        let (whole, concepts) = (glimpse((frame.rect, &scene.embedding)), filter.of_scene(&scene.embedding));
        Self { id, whole, survey, tiles, concepts, motion, aspect, colourless }
    }

    pub fn time(&self) -> Timestamp {
        self.whole.view.time
    }

    pub(super) fn own_tiles(&self) -> &[Glimpse] {
        if self.survey == self.id { &self.tiles } else { &[] }
    }

    /// Without its picture and embeddings.
    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.concepts[..]) + size_of_val(self.own_tiles())
    }

    pub(super) fn bulk(&self) -> usize {
        self.whole.bulk() + self.own_tiles().iter().map(|tile| tile.embedding.bytes as usize).sum::<usize>()
    }
}
