//! What vision reports of one frame. Memory is built from these alone, so replaying them rebuilds it.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Label, MOTION_CELLS};
use crate::embedding::Embedding;
use crate::picture::Rect;

pub type TrackId = u64;

/// A frame as JPEG.
pub type Snapshot = Arc<[u8]>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub time: Timestamp,
    /// Whether the camera was watched all the way from the last observation to this one.
    pub continuous: bool,
    /// Every object in view.
    pub sightings: Vec<Sighting>,
    /// Tracks, perhaps reported before, that CLIP finds to be no object at all.
    pub rejected: Vec<TrackId>,
    pub scene: Option<SceneChange>,
    #[serde(skip)]
    pub snapshot: Option<Snapshot>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    pub track: TrackId,
    pub label: Label,
    pub confidence: f32,
    pub rect: Rect,
    /// Earlier than the first report, since a track is reported only once it is confirmed.
    pub first_seen: (Timestamp, Rect),
    /// CLIP's embedding of the object, when this frame is the best view of it so far.
    pub portrait: Option<Embedding>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SceneChange {
    pub embedding: Embedding,
    /// How much of each part of the picture has changed since the last shot.
    pub motion: [f32; MOTION_CELLS],
}
