//! CLIP's embeddings of the phrases that questions call for.

use std::collections::HashMap;

use anyhow::Result;
use parking_lot::RwLock;

use super::clip::{TextTower, embed_subjects};
use crate::embedding::Embedding;
use crate::models::Runtime;
use crate::worker::{Priority, Pulse, Worker};

/// About 12 MB.
const MOST_LEARNED: usize = 4096;

pub struct Phrases {
    prepared: HashMap<String, Embedding>,
    learned: RwLock<HashMap<String, Embedding>>,
    tower: Worker<TextTower>,
}

impl Phrases {
    /// `common` phrases are embedded once, and kept with the models.
    pub fn load(runtime: &Runtime, common: Vec<String>) -> Result<Self> {
        let embeddings = embed_subjects(runtime, &common)?;
        Ok(Self {
            prepared: common.into_iter().zip(embeddings).collect(),
            learned: RwLock::default(),
            tower: Worker::spawn("phrase", Priority::Questions, TextTower::load(runtime, Priority::Questions)?)?,
        })
    }

    pub fn pulse(&self) -> Pulse {
        self.tower.pulse()
    }

    /// "A photo of SUBJECT".
    pub fn embed(&self, subject: &str) -> Result<Embedding> {
        if let Some(known) = self.prepared.get(subject).cloned().or_else(|| self.learned.read().get(subject).cloned()) {
            return Ok(known);
        }
        let wanted = subject.to_owned();
        let embedding = self.tower.run(move |tower| tower.embed(&wanted))?;
        let mut learned = self.learned.write();
        if learned.len() == MOST_LEARNED {
            learned.clear();
        }
        learned.insert(subject.into(), embedding.clone());
        Ok(embedding)
    }
}
