//! A decoded frame. It is converted to RGB only if it is analysed, so dropping one costs nothing.

use anyhow::{Context, Result};
use gst_video::prelude::*;
use gst_video::{VideoConverter, VideoFormat, VideoFrameRef, VideoInfo};
use jiff::Timestamp;

use crate::metrics::METRICS;
use crate::picture::{Picture, fit};

/// The longest side that any model or snapshot has a use for.
const LONGEST_SIDE: u32 = 1333;

pub struct Frame {
    pub time: Timestamp,
    /// Counts the source's connections. Whatever happened between two of them was not seen.
    pub connection: u64,
    pub(super) sample: gst::Sample,
}

impl Frame {
    /// The frame with square pixels and no row padding.
    pub fn picture(&self) -> Result<Picture> {
        let _timer = METRICS.time("convert");
        let source = VideoInfo::from_caps(self.sample.caps().context("a frame has no format")?)?;
        let aspect = f64::from(source.par().numer()) / f64::from(source.par().denom());
        let shown = [((f64::from(source.width()) * aspect).round() as u32).max(1), source.height()];
        let [width, height] = fit(shown, shown[0].max(shown[1]).min(LONGEST_SIDE));
        let target = VideoInfo::builder(VideoFormat::Rgb, width, height)
            .fps(source.fps())
            .interlace_mode(source.interlace_mode())
            .build()?;

        let mut buffer = gst::Buffer::with_size(target.size())?;
        let from = VideoFrameRef::from_buffer_ref_readable(self.sample.buffer().context("a frame is empty")?, &source)?;
        let mut to = VideoFrameRef::from_buffer_ref_writable(buffer.make_mut(), &target)?;
        VideoConverter::new(&source, &target, None)?.frame_ref(&from, &mut to);

        let rows = to.plane_data(0)?.chunks(to.plane_stride()[0] as usize);
        let rows: Vec<&[u8]> = rows.take(height as usize).map(|row| &row[..width as usize * 3]).collect();
        Ok(Picture::new(width, height, rows.concat()))
    }
}
