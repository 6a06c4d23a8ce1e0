//! What vision reports of one frame. Memory is built from these alone, so replaying them rebuilds it.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{MOTION_CELLS, Palette, Verdict};
use crate::embedding::Embedding;
use crate::picture::Rect;

pub type TrackId = u64;

/// Overlapping parts of the picture, in which CLIP finds things too small to show in the whole.
pub const TILES: [Rect; 6] =
    [tile(0.0, 0.0), tile(0.3, 0.0), tile(0.6, 0.0), tile(0.0, 0.4), tile(0.3, 0.4), tile(0.6, 0.4)];

const fn tile(left: f32, top: f32) -> Rect {
    Rect { left, top, right: left + 0.4, bottom: top + 0.6 }
}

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
    /// Things that had always been there, noticed only because they have just gone.
    pub removed: Vec<Sighting>,
    pub scene: Option<SceneChange>,
    #[serde(skip)]
    pub snapshot: Option<Snapshot>,
}

impl Observation {
    /// Moves it to a clock that is this far ahead.
    pub fn redate(&mut self, by: SignedDuration) {
        self.time += by;
        self.sightings.iter_mut().chain(&mut self.removed).for_each(|sighting| sighting.first_seen.0 += by);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    pub track: TrackId,
    pub verdict: Verdict,
    pub rect: Rect,
    /// Earlier than the first report, since a track is reported only once it is confirmed.
    pub first_seen: (Timestamp, Rect),
    pub palette: Palette,
    /// CLIP's embedding of the object, if it was shown this frame.
    pub portrait: Option<Embedding>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SceneChange {
    pub embedding: Embedding,
    /// How much of each part of the picture has changed since the last shot.
    pub motion: [f32; MOTION_CELLS],
    /// The embedding of each of [`TILES`], or of none if the old ones no longer hold. `None` if they still do.
    pub tiles: Option<Vec<Embedding>>,
    /// Width over height.
    pub aspect: f32,
    pub colourless: bool,
}
