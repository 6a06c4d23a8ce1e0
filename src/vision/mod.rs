//! Frames become observations: a motion gate, a detector, a tracker and a CLIP filter.

mod analyser;
mod attention;
mod background;
mod calibration;
mod clip;
mod detector;
mod label_filter;
mod motion;
mod observation;
mod palette;
mod phrases;
mod portraitist;
mod recording;
mod tracker;
mod verdict;

use std::sync::Arc;

use anyhow::Result;

pub use analyser::Analyser;
pub use calibration::calibrate;
pub use clip::{Clip, TextTower, embed_subjects};
pub use detector::{Detection, Detector};
pub use motion::MOTION_CELLS;
pub use observation::{Observation, SceneChange, Sighting, Snapshot, TILES, TrackId};
pub use palette::{Band, Palette};
pub use phrases::Phrases;
pub use recording::Recording;
pub use verdict::Verdict;

use crate::config::Config;
use crate::knowledge::{ConceptFilter, ConceptNet, Label, Vocabulary};
use crate::models::Runtime;
use crate::worker::Pulse;
use label_filter::LabelFilter;

/// With CLIP to embed whichever of the labels' neighbours the vocabulary lacks.
pub fn concept_filter(runtime: &Runtime, vocabulary: Arc<Vocabulary>) -> Result<ConceptFilter> {
    let conceptnet = ConceptNet::open(&ConceptNet::path(&runtime.store))?;
    ConceptFilter::new(vocabulary, conceptnet.as_ref(), |words| embed_subjects(runtime, words))
}

/// The models that every camera shares.
#[derive(Clone)]
pub struct Eyes {
    /// Whether CLIP looks at tiles, and whether it may overrule the detector. Only training turns them off.
    surveys: bool,
    filters_labels: bool,
    pub detector: Detector,
    pub clip: Clip,
    filter: Arc<LabelFilter>,
}

impl Eyes {
    pub fn load(runtime: &Runtime, config: &Config) -> Result<Self> {
        if runtime.device.is_cuda() {
            crate::ingest::prefer_nvidia_decoders()?;
        }
        Ok(Self {
            surveys: true,
            filters_labels: true,
            filter: Arc::new(LabelFilter::load(runtime)?),
            detector: Detector::load(runtime, config)?,
            clip: Clip::load(runtime)?,
        })
    }

    /// The network is shown no tiles.
    pub fn for_training(self, filters_labels: bool) -> Self {
        Self { surveys: false, filters_labels, ..self }
    }

    pub fn pulses(&self) -> [Pulse; 2] {
        [self.detector.pulse(), self.clip.pulse()]
    }
}
