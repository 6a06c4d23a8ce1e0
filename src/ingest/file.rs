//! A video file, read as fast as it is wanted, on its own clock. No frame is dropped, so each reading is the same.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::Frame;
use super::pipeline::{Pipeline, Stop};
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
    first_stamp: Option<gst::ClockTime>,
    /// When the last frame began and when it ended, counted from the first.
    last: Option<(gst::ClockTime, gst::ClockTime)>,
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
        Ok(Self { path: path.into(), pipeline, first_stamp: None, last: None })
    }

    pub fn next_frame(&mut self) -> Result<Option<Frame>> {
        self.read().with_context(|| format!("cannot read {}", self.path.display()))
    }

    fn read(&mut self) -> Result<Option<Frame>> {
        let sample = match self.pipeline.next(Duration::from_secs(60), || false) {
            Ok(sample) => sample,
            Err(Stop::Ended | Stop::Cancelled) if self.last.is_some() => return Ok(None),
            Err(Stop::Ended | Stop::Cancelled) => bail!("it has no video frames"),
            Err(Stop::Silent(wait)) => bail!("no frame came in {} s", wait.as_secs()),
            Err(Stop::Failed(error)) => return Err(error),
        };
        let buffer = sample.buffer().ok_or_else(|| anyhow!("a frame is empty"))?;
        let stamped = buffer.pts().map(|stamp| stamp.saturating_sub(*self.first_stamp.get_or_insert(stamp)));
        // A frame whose timestamp is missing, or goes backwards, follows straight on from the last.
        let offset = match self.last {
            Some((began, ended)) => stamped.filter(|&offset| offset > began).unwrap_or(ended),
            None => gst::ClockTime::ZERO,
        };
        self.last = Some((offset, offset + buffer.duration().unwrap_or(gst::ClockTime::from_mseconds(40))));
        Ok(Some(Frame { time: file_time(offset.seconds_f64()), connection: 0, sample }))
    }
}
