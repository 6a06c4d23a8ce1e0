//! Makes a clip, for the benchmark to play as a camera.

use std::path::Path;

use anyhow::{Context, Result, bail};
use gst::prelude::*;

use crate::picture::Picture;

/// As H.264, with a key frame every two seconds. The width must be a multiple of four.
pub fn write_clip(path: &Path, frames_a_second: u64, mut pictures: impl Iterator<Item = Picture>) -> Result<()> {
    gst::init()?;
    let first = pictures.next().context("a clip needs a frame")?;
    let [width, height] = first.size();
    let description = format!(
        "appsrc name=pictures format=time block=true caps=video/x-raw,format=RGB,width={width},height={height},framerate={frames_a_second}/1 \
         ! videoconvert ! video/x-raw,format=I420 ! x264enc speed-preset=veryfast bframes=0 bitrate=512 key-int-max={} ! matroskamux ! filesink name=file",
        2 * frames_a_second
    );
    let pipeline =
        gst::parse::launch(&description).context("cannot encode H.264; install gstreamer1.0-plugins-ugly")?;
    let pipeline = pipeline.downcast::<gst::Pipeline>().expect("several elements make a pipeline");
    let named = |name| pipeline.by_name(name).expect("it is named above");
    named("file").set_property("location", path);
    let source = named("pictures").downcast::<gst_app::AppSrc>().expect("it is an appsrc");

    pipeline.set_state(gst::State::Playing)?;
    for (index, picture) in (0..).zip(std::iter::once(first).chain(pictures)) {
        let mut buffer = gst::Buffer::from_slice(picture.rgb().to_vec());
        buffer.make_mut().set_pts(gst::ClockTime::SECOND * index / frames_a_second);
        source.push_buffer(buffer)?;
    }
    source.end_of_stream()?;
    let bus = pipeline.bus().expect("a pipeline has a bus");
    let ending = bus.timed_pop_filtered(gst::ClockTime::NONE, &[gst::MessageType::Eos, gst::MessageType::Error]);
    pipeline.set_state(gst::State::Null)?;
    match ending.as_ref().map(|message| message.view()) {
        Some(gst::MessageView::Error(error)) => bail!("cannot write {}: {}", path.display(), error.error()),
        _ => Ok(()),
    }
}
