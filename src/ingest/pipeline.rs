//! One connection to one source. Elements are built and set one by one, so a URL is never parsed as a pipeline.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use gst::prelude::*;

use super::quirks;
use crate::config::Source;

/// Room for 8K video and for a phone's 50-megapixel photo.
const LONGEST_SIDE: i32 = 8192;

/// Why no frame came.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("the stream ended")]
    Ended,
    #[error("no frame came in {} s", .0.as_secs())]
    Silent(Duration),
    #[error("{0:#}")]
    Failed(anyhow::Error),
    #[error("it is no longer wanted")]
    Cancelled,
}

pub struct Pipeline {
    pipeline: gst::Pipeline,
    sink: gst_app::AppSink,
    missing_decoder: OnceLock<String>,
}

impl Pipeline {
    /// Starts decoding as fast as frames are taken.
    pub fn start(source: &Source) -> Result<Self> {
        gst::init()?;
        if source.url.has_host() {
            quirks::register_socket_types();
        }
        let element = |name: &str, package: &str| {
            (gst::ElementFactory::make(name).build())
                .with_context(|| format!("GStreamer has no {name}; install gstreamer1.0-plugins-{package}"))
        };
        let decoder = element("uridecodebin", "base")?;
        decoder.set_property("uri", source.url.as_str());
        // A decoder is passed over unless all that it can output, in any kind of memory, fits these caps.
        decoder.set_property("caps", gst::Caps::builder("video/x-raw").any_features().build());
        decoder.set_property("expose-all-streams", false);
        let login = source.login.clone();
        decoder.connect("source-setup", false, move |arguments| {
            let element: gst::Element = arguments[1].get().expect("source-setup passes the source");
            if let Some((user, password)) = login.revealed().filter(|_| element.has_property("user-pw")) {
                element.set_property("user-id", user);
                element.set_property("user-pw", password);
            }
            quirks::mend(&element);
            None
        });

        // The size is known before a decoder is chosen, and so before it has taken memory for such frames.
        decoder.connect("autoplug-continue", false, |arguments| {
            let fault = arguments[2].get::<gst::Caps>().ok().and_then(|caps| check_size(&caps).err());
            if let Some((decoder, fault)) = arguments[0].get::<gst::Element>().ok().zip(fault.as_ref()) {
                gst::element_error!(decoder, gst::StreamError::Format, ("{fault}"));
            }
            Some(fault.is_none().into())
        });

        // Both pass frames through untouched, unless the source says that it was filmed on its side.
        let (convert, turn) = (element("videoconvert", "base")?, element("videoflip", "good")?);
        turn.set_property_from_str("video-direction", "auto");
        let video = gst::Caps::new_empty_simple("video/x-raw");
        let sink = gst_app::AppSink::builder().caps(&video).sync(false).max_buffers(1).build();

        let pipeline = gst::Pipeline::new();
        pipeline.add_many([&decoder, &convert, &turn, sink.upcast_ref()])?;
        gst::Element::link_many([&convert, &turn, sink.upcast_ref()])?;
        pipeline.connect_deep_element_added(|_, _, element| quirks::mend(element));
        let entrance = convert.static_pad("sink").expect("videoconvert has a sink pad");
        // Only the first video stream can link; the others are meant to fail.
        decoder.connect_pad_added(move |_, pad| _ = pad.link(&entrance));

        let started = Self { pipeline, sink, missing_decoder: OnceLock::new() };
        if started.pipeline.set_state(gst::State::Playing).is_err() {
            return Err(started.failure().unwrap_or_else(|| anyhow!("the source would not start")));
        }
        Ok(started)
    }

    pub fn next(&self, patience: Duration, cancelled: impl Fn() -> bool) -> Result<gst::Sample, Stop> {
        let began = Instant::now();
        while !cancelled() {
            let sample = self.sink.try_pull_sample(gst::ClockTime::from_mseconds(100));
            // Reading the bus also empties it, which a long connection needs.
            match (sample, self.failure()) {
                (_, Some(error)) => return Err(Stop::Failed(error)),
                (Some(sample), None) => {
                    sample.caps().map(check_size).transpose().map_err(Stop::Failed)?;
                    return Ok(sample);
                }
                _ if self.sink.is_eos() => return Err(Stop::Ended),
                _ if began.elapsed() > patience => return Err(Stop::Silent(patience)),
                _ => {}
            }
        }
        Err(Stop::Cancelled)
    }

    /// Whether the source has an end, as a file does and a camera does not. Known once a frame has come.
    pub fn is_recording(&self) -> bool {
        self.pipeline.query_duration::<gst::ClockTime>().is_some_and(|length| !length.is_zero())
    }

    fn failure(&self) -> Option<anyhow::Error> {
        let message = self.pipeline.bus()?.iter_filtered(&[gst::MessageType::Error, gst::MessageType::Element]).find(
            |message| {
                missing_video_decoder(message).into_iter().for_each(|name| _ = self.missing_decoder.set(name));
                message.type_() == gst::MessageType::Error
            },
        )?;
        let gst::MessageView::Error(error) = message.view() else { return None };
        // The debug text's second line has the real cause, but may go on to the URL, whose query may hold a password.
        let (debug, error) = (error.debug().unwrap_or_default(), error.error());
        let cause =
            debug.lines().nth(1).and_then(|line| line.split(", URL").next()).filter(|line| !line.contains("://"));
        let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
        let found_nothing =
            error.matches(gst::CoreError::MissingPlugin) || error.matches(gst::StreamError::CodecNotFound);
        // Neither rtspsrc nor, with libsoup 3, souphttpsrc gives a cause for this.
        let is_unreachable = cause.contains("Failed to connect")
            || (cause.ends_with("reason error (-5)") && debug.contains("/GstSoupHTTPSrc:"));
        Some(match self.missing_decoder.get() {
            Some(name) => anyhow!("GStreamer has no {name}; install gstreamer1.0-libav and gstreamer1.0-plugins-bad"),
            None if found_nothing => anyhow!("it has no video"),
            None if error.matches(gst::ResourceError::NotAuthorized) => {
                anyhow!("it refused the login (401 Unauthorized); check `username` and `password`")
            }
            None if is_unreachable => {
                anyhow!("cannot connect; check that it is on, the host and port in `source`, and any certificate")
            }
            None if error.matches(gst::ResourceError::NotFound) => {
                anyhow!("it is not found; check the path in `source`")
            }
            None => anyhow!("{}{cause}", error.message().trim_end_matches('.')),
        })
    }
}

fn check_size(caps: &gst::CapsRef) -> Result<()> {
    let side = |name| caps.structure(0).and_then(|format| format.get::<i32>(name).ok()).unwrap_or(0);
    let (width, height) = (side("width"), side("height"));
    ensure!(
        width.max(height) <= LONGEST_SIDE,
        "its frames are {width}x{height}, and the limit is {LONGEST_SIDE} pixels a side"
    );
    Ok(())
}

/// Such as "H.265 decoder".
fn missing_video_decoder(message: &gst::Message) -> Option<String> {
    let report = message.structure().filter(|report| report.name() == "missing-plugin")?;
    let format = report.get::<gst::Caps>("detail").ok()?;
    let is_video =
        ["video/", "image/"].iter().any(|kind| format.structure(0).is_some_and(|it| it.name().starts_with(kind)));
    report.get("name").ok().filter(|_| is_video)
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        let _ = self.pipeline.set_state(gst::State::Null);
    }
}
