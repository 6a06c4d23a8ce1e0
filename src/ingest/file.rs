//! A video file, read as fast as it is wanted, on its own clock. No frame is dropped, so each reading is the same.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::Frame;
use super::container::is_cut_off;
use super::pipeline::{Pipeline, Stop};
use super::timeline::Timeline;
use crate::clock::file_time;
use crate::config::Source;
use crate::picture::Picture;

/// A photo, or the start of a video.
pub fn first_picture(path: &Path) -> Result<Picture> {
    VideoFile::open(path)?.next_frame()?.context("it has no frame")?.picture()
}

pub struct VideoFile {
    path: PathBuf,
    pipeline: Pipeline,
    timeline: Timeline,
    is_damaged: bool,
}

impl VideoFile {
    pub fn open(path: &Path) -> Result<Self> {
        let start = || {
            let metadata = path.metadata()?;
            ensure!(metadata.is_file(), "it is not a file");
            ensure!(metadata.len() > 0, "it is empty");
            Pipeline::start(&Source::file(path).map_err(anyhow::Error::msg)?)
        };
        let pipeline = start().with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { path: path.into(), pipeline, timeline: Timeline::default(), is_damaged: false })
    }

    pub fn next_frame(&mut self) -> Result<Option<Frame>> {
        self.read().with_context(|| format!("cannot read {}", self.path.display()))
    }

    /// Whether it ended before it should have. Known once it has ended.
    pub fn is_cut_off(&self) -> bool {
        self.is_damaged || is_cut_off(&self.path)
    }

    fn read(&mut self) -> Result<Option<Frame>> {
        let has_begun = self.timeline.has_begun();
        // decodebin now and then swallows a demuxer's first error, and then nothing comes at all.
        let patience = if !has_begun && self.is_cut_off() { 5 } else { 60 };
        let sample = match self.pipeline.next(Duration::from_secs(patience), || false) {
            Ok(sample) => sample,
            Err(Stop::Ended | Stop::Cancelled) if has_begun => return Ok(None),
            Err(Stop::Failed(error)) if has_begun => {
                tracing::debug!("{} ends early: {error:#}", self.path.display());
                self.is_damaged = true;
                return Ok(None);
            }
            Err(_) if !has_begun && self.is_cut_off() => bail!("it is cut off before its index, or its first frame"),
            Err(Stop::Ended | Stop::Cancelled) => bail!("it has no video frames"),
            Err(stop) => return Err(stop.into()),
        };
        Ok(Some(Frame { time: file_time(self.timeline.place(&sample).as_secs_f64()), connection: 0, sample }))
    }
}
