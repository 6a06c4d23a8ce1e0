//! A video file's observations, analysed only as far as has been asked, and never twice.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use super::{Analyser, Eyes, Observation};
use crate::config;
use crate::ingest::VideoFile;

pub struct Recording {
    path: PathBuf,
    analyser: Analyser,
    file: Option<VideoFile>,
    observations: Vec<Observation>,
    /// The time of the last frame read.
    reached: Option<Timestamp>,
    finished: bool,
    is_cut_off: bool,
}

impl Recording {
    pub fn new(path: &Path, eyes: &Eyes, settings: &config::Vision) -> Self {
        let analyser = Analyser::new(eyes, settings, None);
        Self {
            path: path.into(),
            analyser,
            file: None,
            observations: Vec::new(),
            reached: None,
            finished: false,
            is_cut_off: false,
        }
    }

    /// What was seen up to `time`. Later frames have no part in it, even if they have been analysed.
    pub fn until(&mut self, time: Timestamp) -> Result<&[Observation]> {
        while !self.finished && self.reached.is_none_or(|reached| reached < time) {
            let mut file = self.file.take().map_or_else(|| VideoFile::open(&self.path), Ok)?;
            let Some(frame) = file.next_frame()? else {
                (self.finished, self.is_cut_off) = (true, file.is_cut_off());
                break;
            };
            // A reopened file is decoded from its start, and what was analysed before is not due again.
            if frame.time >= self.analyser.due() {
                self.observations.push(self.analyser.analyse(&frame)?);
            }
            self.reached = self.reached.max(Some(frame.time));
            self.file = Some(file);
        }
        Ok(&self.observations[..self.observations.partition_point(|observation| observation.time <= time)])
    }

    /// The time of the last frame, once it has been reached.
    pub fn end(&self) -> Option<Timestamp> {
        self.reached.filter(|_| self.finished)
    }

    /// Known once its end has been reached.
    pub fn is_cut_off(&self) -> bool {
        self.is_cut_off
    }

    /// Frees the decoder until more of the file is wanted.
    pub fn close(&mut self) {
        self.file = None;
    }
}
