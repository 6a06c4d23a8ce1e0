//! What the frozen models make of the clips and questions, by the daemon's own code, kept on disk.

use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use crate::config::{self, Config, Length};
use crate::models::{Runtime, map};
use crate::progress::Progress;
use crate::question::{TextEncoder, Tokens};
use crate::vision::{Eyes, Observation, Recording};

/// Must rise whenever vision would report something else of the same clip.
const VISION_VERSION: u32 = 3;
const QUESTIONS_A_FILE: usize = 4096;

pub struct Analysis {
    settings: config::Vision,
    label_filter: bool,
}

impl Analysis {
    pub fn new(vision: &config::Vision, frame_interval: Length, label_filter: bool) -> Self {
        Self { settings: config::Vision { frame_interval, detect: None, ..vision.clone() }, label_filter }
    }
}

pub fn of_clips(
    runtime: &Runtime,
    Analysis { settings, label_filter }: &Analysis,
    clips: &[&Path],
) -> Result<Vec<Vec<Observation>>> {
    let eyes = Eyes::load(&runtime.one_at_a_time(), &Config::default())?.for_training(*label_filter);
    let mut progress = Progress::new(&format!("analysing {} clips", clips.len()), clips.len() as u64);
    let analyse = |clip: &&Path| {
        let content = Sha256::digest(&*map(clip)?).to_vec();
        let inputs = (
            VISION_VERSION,
            content,
            settings.frame_interval.0.as_millis(),
            settings.detect_size.0,
            label_filter,
            runtime.precision,
        );
        let fresh = || Ok(Recording::new(clip, &eyes, settings).until(Timestamp::MAX)?.to_vec());
        let observations = runtime.store.remembered("features", &inputs, fresh);
        progress.advance(1);
        observations.with_context(|| format!("cannot analyse {}", clip.display()))
    };
    clips.iter().map(analyse).collect()
}

pub fn of_questions(runtime: &Runtime, encoder: &TextEncoder, questions: &[String]) -> Result<Vec<Tokens>> {
    let mut progress = Progress::new(&format!("encoding {} questions", questions.len()), questions.len() as u64);
    let mut encoded = Vec::new();
    for some in questions.chunks(QUESTIONS_A_FILE) {
        encoded.extend(runtime.store.remembered("features", &(some, runtime.precision), || encoder.encode(some))?);
        progress.advance(some.len() as u64);
    }
    Ok(encoded)
}
