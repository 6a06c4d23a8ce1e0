//! One connection to one source. Elements are built and set one by one, so a URL is never parsed as a pipeline.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use gst::prelude::*;

use crate::config::Source;

const MOST_DECODING_THREADS: usize = 4;

/// Why no frame came.
#[derive(Debug)]
pub enum Stop {
    Ended,
    Silent(Duration),
    Failed(anyhow::Error),
    Cancelled,
}

pub struct Pipeline {
    pipeline: gst::Pipeline,
    sink: gst_app::AppSink,
}

impl Pipeline {
    /// Starts decoding as fast as frames are taken.
    pub fn start(source: &Source) -> Result<Self> {
        gst::init()?;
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
            if is_a(&element, "rtspsrc") {
                // Firewalls accept UDP's set-up and then drop its packets; and the default delay is two seconds.
                element.set_property_from_str("protocols", "tcp");
                element.set_property("latency", 200u32);
            }
            None
        });

        // Both pass frames through untouched, unless the source says that it was filmed on its side.
        let (convert, turn) = (element("videoconvert", "base")?, element("videoflip", "good")?);
        turn.set_property_from_str("video-direction", "auto");
        let video = gst::Caps::new_empty_simple("video/x-raw");
        let sink = gst_app::AppSink::builder().caps(&video).sync(false).max_buffers(1).build();

        let pipeline = gst::Pipeline::new();
        pipeline.add_many([&decoder, &convert, &turn, sink.upcast_ref()])?;
        gst::Element::link_many([&convert, &turn, sink.upcast_ref()])?;
        pipeline.connect_deep_element_added(|_, _, element| {
            // Otherwise MJPEG over HTTP shows nothing until megabytes have queued, in case another stream turns up.
            if is_a(element, "multipartdemux") {
                element.set_property("single-stream", true);
            }
            // FFmpeg would start a thread for each core, for each camera.
            if element.factory().is_some_and(|factory| factory.name().starts_with("avdec_"))
                && element.has_property("max-threads")
            {
                let cores = std::thread::available_parallelism().map_or(1, usize::from);
                element.set_property("max-threads", cores.min(MOST_DECODING_THREADS) as i32);
            }
        });
        let entrance = convert.static_pad("sink").expect("videoconvert has a sink pad");
        // Only the first video stream can link; the others are meant to fail.
        decoder.connect_pad_added(move |_, pad| _ = pad.link(&entrance));

        let started = Self { pipeline, sink };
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
                (Some(sample), None) => return Ok(sample),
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

    /// From now on, frames come no sooner than their timestamps say.
    pub fn keep_pace(&self) {
        self.sink.set_sync(true);
    }

    fn failure(&self) -> Option<anyhow::Error> {
        let message = self.pipeline.bus()?.pop_filtered(&[gst::MessageType::Error])?;
        let gst::MessageView::Error(error) = message.view() else { return None };
        // The debug text's second line has the real cause, but may go on to the URL, whose query may hold a password.
        let (debug, error) = (error.debug().unwrap_or_default(), error.error());
        let cause =
            debug.lines().nth(1).and_then(|line| line.split(", URL").next()).filter(|line| !line.contains("://"));
        let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
        Some(match error.matches(gst::CoreError::MissingPlugin) || error.matches(gst::StreamError::CodecNotFound) {
            true => anyhow!("it has no video, or its decoder is missing (gstreamer1.0-libav has most)"),
            false => anyhow!("{}{cause}", error.message().trim_end_matches('.')),
        })
    }
}

fn is_a(element: &gst::Element, kind: &str) -> bool {
    element.factory().is_some_and(|factory| factory.name() == kind)
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        let _ = self.pipeline.set_state(gst::State::Null);
    }
}
