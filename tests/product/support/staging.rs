//! Clips whose truth is known, made by moving parts of real photos across a plain floor.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use eyewitness::ingest::first_picture;
use eyewitness::picture::{Picture, Rect};
use gst::prelude::*;

use super::sample;

const WIDTH: usize = 480;
const HEIGHT: usize = 240;
const FRAMES_A_SECOND: usize = 4;

/// Runs a GStreamer pipeline that ends in a file.
pub fn render(description: &str, file: &Path) {
    gst::init().unwrap();
    let pipeline = gst::parse::launch(&format!("{description} ! filesink name=file")).unwrap();
    let pipeline = pipeline.downcast::<gst::Pipeline>().unwrap();
    pipeline.by_name("file").unwrap().set_property("location", file);
    pipeline.set_state(gst::State::Playing).unwrap();
    let ends = [gst::MessageType::Eos, gst::MessageType::Error];
    assert_eq!(pipeline.bus().unwrap().timed_pop_filtered(gst::ClockTime::NONE, &ends).unwrap().type_(), ends[0]);
    pipeline.set_state(gst::State::Null).unwrap();
}

/// A footballer, 160 by 120.
pub fn player() -> Picture {
    let photo = first_picture(&sample("messi5.jpg")).unwrap();
    let region = Rect { left: 0.1, top: 0.15, right: 0.85, bottom: 1.0 };
    photo.resized(region, [160, 120], fast_image_resize::FilterType::Bilinear)
}

/// A 480 by 240 photo with someone in each half.
pub fn pair() -> &'static Path {
    static PAIR: LazyLock<PathBuf> = LazyLock::new(|| {
        let [clip, photo] = ["pair.mkv", "pair.jpg"].map(|name| Path::new(env!("CARGO_TARGET_TMPDIR")).join(name));
        let someone = player();
        stage(&clip, 1, |_| vec![(&someone, [30, 70]), (&someone, [290, 70])]);
        std::fs::write(&photo, first_picture(&clip).unwrap().jpeg()).unwrap();
        photo
    });
    &PAIR
}

/// Of its 18 seconds, someone walks in from the left at two, stands in the right half from five to nine, and walks out.
pub fn visitor(clip: &Path) {
    let someone = player();
    let place = |step: usize| match step {
        8..20 => Some((step - 8) * 24),
        20..36 => Some(288),
        36..44 => Some(288 - (step - 35) * 36),
        _ => None,
    };
    stage(clip, 18, |step| Vec::from_iter(place(step).map(|left| (&someone, [left, 70]))));
}

/// `cast` gives the cuttings in each quarter of a second, with their left and top edges in a 480 by 240 picture.
pub fn stage<'a>(clip: &Path, seconds: usize, cast: impl Fn(usize) -> Vec<(&'a Picture, [usize; 2])>) {
    let mut frames = vec![110; seconds * FRAMES_A_SECOND * HEIGHT * WIDTH * 3];
    for (step, frame) in frames.chunks_mut(HEIGHT * WIDTH * 3).enumerate() {
        for (cutting, [left, top]) in cast(step) {
            let rows = cutting.rgb().chunks(cutting.size()[0] as usize * 3);
            for (row, pixels) in frame.chunks_mut(WIDTH * 3).skip(top).zip(rows) {
                row[left * 3..][..pixels.len()].copy_from_slice(pixels);
            }
        }
    }
    let raw = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&raw, frames).unwrap();
    let parse = format!("rawvideoparse format=rgb width={WIDTH} height={HEIGHT} framerate={FRAMES_A_SECOND}/1");
    render(
        &format!("filesrc location={} ! {parse} ! videoconvert ! jpegenc ! matroskamux", raw.path().display()),
        clip,
    );
}
