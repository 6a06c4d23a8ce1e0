//! What the installed GStreamer can do.

use anyhow::Result;
use gst::prelude::*;

const NVIDIA_DECODERS: [&str; 5] = ["nvh264dec", "nvh265dec", "nvjpegdec", "nvvp9dec", "nvav1dec"];

/// What each is for, an element that does it, and that element's package.
const NEEDED: [(&str, &str, &str); 9] = [
    ("any source", "uridecodebin", "plugins-base"),
    ("turned pictures", "videoflip", "plugins-good"),
    ("RTSP", "rtspsrc", "plugins-good"),
    ("HTTP", "souphttpsrc", "plugins-good"),
    ("webcams", "v4l2src", "plugins-good"),
    ("H.264", "avdec_h264", "libav"),
    ("H.265", "avdec_h265", "libav"),
    ("H.264 and H.265 streams", "h264parse", "plugins-bad"),
    ("MJPEG", "jpegdec", "plugins-good"),
];

pub struct Capability {
    pub purpose: &'static str,
    /// The package to install, if it is missing.
    pub missing: Option<String>,
}

/// GStreamer's version, what it is needed for, and those of NVIDIA's decoders that it has.
pub fn capabilities() -> Result<(String, Vec<Capability>, Vec<&'static str>)> {
    gst::init()?;
    let has = |element: &str| gst::ElementFactory::find(element).is_some();
    let needed = NEEDED.map(|(purpose, element, package)| Capability {
        purpose,
        missing: (!has(element)).then(|| format!("gstreamer1.0-{package}")),
    });
    Ok((gst::version_string().into(), needed.into(), NVIDIA_DECODERS.into_iter().filter(|name| has(name)).collect()))
}

/// GStreamer lists them only where the driver has them, and falls back on the next decoder for a stream that they refuse.
pub fn prefer_nvidia_decoders() -> Result<()> {
    gst::init()?;
    NVIDIA_DECODERS
        .into_iter()
        .filter_map(gst::ElementFactory::find)
        .for_each(|decoder| decoder.set_rank(gst::Rank::PRIMARY + 2));
    Ok(())
}
