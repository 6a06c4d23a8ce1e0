//! A clip's observations, made by the daemon's own vision code and kept on disk.

use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use crate::config;
use crate::models::{Store, map};
use crate::vision::{Eyes, Observation, Recording};

/// Must rise whenever vision would report something else of the same clip.
const VISION_VERSION: u32 = 1;

pub fn observations(clip: &Path, eyes: &Eyes, settings: &config::Vision, store: &Store) -> Result<Vec<Observation>> {
    let content = Sha256::digest(&*map(clip)?).to_vec();
    let inputs = (VISION_VERSION, content, settings.frame_interval.0.as_millis(), settings.detect_size.0);
    store
        .remembered("features", &inputs, || Ok(Recording::new(clip, eyes, settings).until(Timestamp::MAX)?.to_vec()))
        .with_context(|| format!("cannot analyse {}", clip.display()))
}
