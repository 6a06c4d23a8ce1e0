//! A camera that reconnects by itself, and offers only its newest frame.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use crossbeam_channel::{Receiver, Sender, bounded};
use parking_lot::Mutex;

use super::Frame;
use super::pipeline::{Pipeline, Stop};
use super::timeline::Timeline;
use crate::clock::Clock;
use crate::config::{Camera, Source};
use crate::metrics::METRICS;
use crate::worker::Pulse;

/// Long enough to connect and then wait for a key frame.
const FIRST_FRAME_WAIT: Duration = Duration::from_secs(20);
const NEXT_FRAME_WAIT: Duration = Duration::from_secs(10);
const SHORTEST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
const SETTLED: Duration = Duration::from_secs(3);

/// Connects once, and returns the size of its frames.
pub fn try_source(source: &Source) -> Result<[u32; 2]> {
    let sample = Pipeline::start(source)?.next(FIRST_FRAME_WAIT, || false).map_err(|stop| anyhow!("{stop}"))?;
    let format = gst_video::VideoInfo::from_caps(sample.caps().context("a frame has no format")?)?;
    Ok([format.width(), format.height()])
}

/// Dropping it disconnects.
pub struct LiveFeed {
    newest: Receiver<Frame>,
    presence: Arc<Presence>,
    pulse: Pulse,
}

type OnState = Box<dyn Fn(bool) + Send>;

/// Tells of the camera's state until the feed is dropped, which a source that is slow to close must not outlive.
struct Presence {
    name: String,
    on_state: Mutex<Option<OnState>>,
}

impl Presence {
    fn tell(&self, up: bool) {
        if let Some(on_state) = &*self.on_state.lock() {
            METRICS.camera_up.with_label_values(&[&self.name]).set(up.into());
            on_state(up);
        }
    }

    fn is_cancelled(&self) -> bool {
        self.on_state.lock().is_none()
    }
}

impl LiveFeed {
    /// `on_state` is told at the start, and whenever the camera comes up or goes down.
    pub fn start(camera: &Camera, clock: Clock, on_state: impl Fn(bool) + Send + 'static) -> Result<Self> {
        let (slot, newest) = bounded(1);
        let presence =
            Arc::new(Presence { name: camera.name().into(), on_state: Mutex::new(Some(Box::new(on_state))) });
        presence.tell(false);
        let pulse = Pulse::default();
        pulse.begin();
        let mut reader = Reader {
            name: camera.name().into(),
            source: camera.source(),
            clock,
            slot,
            untaken: newest.clone(),
            presence: presence.clone(),
            pulse: pulse.clone(),
            connection: 0,
            up: false,
        };
        std::thread::Builder::new().name(format!("ingest {}", camera.name())).spawn(move || reader.run())?;
        Ok(Self { newest, presence, pulse })
    }

    pub fn pulse(&self) -> Pulse {
        self.pulse.clone()
    }

    pub fn newest(&self, patience: Duration) -> Option<Frame> {
        self.newest.recv_timeout(patience).ok()
    }
}

impl Drop for LiveFeed {
    fn drop(&mut self) {
        self.presence.tell(false);
        self.presence.on_state.lock().take();
    }
}

struct Reader {
    name: String,
    source: Source,
    clock: Clock,
    slot: Sender<Frame>,
    untaken: Receiver<Frame>,
    presence: Arc<Presence>,
    pulse: Pulse,
    connection: u64,
    up: bool,
}

impl Reader {
    fn run(&mut self) {
        let (mut retry, mut complaint) = (SHORTEST_RETRY, None);
        loop {
            let began = Instant::now();
            let stop = self.read_until_stopped();
            let reason = match stop {
                Stop::Cancelled => return,
                // A file plays in a loop, though not in a spin if it is a single picture.
                Stop::Ended if self.up && self.source.url.scheme() == "file" => {
                    std::thread::sleep(SHORTEST_RETRY.saturating_sub(began.elapsed()));
                    continue;
                }
                Stop::Ended => "ended",
                Stop::Silent(_) => "silent",
                Stop::Failed(_) => "failed",
            };
            let cause = stop.to_string();
            // One that sends a frame and hangs up is no more worth hurrying back to than one that sends none.
            if self.up && began.elapsed() > SETTLED {
                (retry, complaint) = (SHORTEST_RETRY, None);
            }
            self.set_up(false);
            self.connection += 1;
            METRICS.camera_restarts.with_label_values(&[&self.name, reason]).inc();
            if complaint.replace(cause.clone()).is_none_or(|last| last != cause) {
                tracing::warn!("camera {}: {cause}; trying again until it works", self.name);
            }
            std::thread::sleep(retry);
            retry = (retry * 2).min(LONGEST_RETRY);
        }
    }

    fn read_until_stopped(&mut self) -> Stop {
        if self.is_cancelled() {
            return Stop::Cancelled;
        }
        let pipeline = match Pipeline::start(&self.source) {
            Ok(pipeline) => pipeline,
            Err(error) => return Stop::Failed(error),
        };
        let decoded = METRICS.frames.with_label_values(&[&self.name]);
        let dropped = METRICS.frames_dropped.with_label_values(&[&self.name]);
        let (mut first, mut playing) = (true, None);
        loop {
            let patience = if first { FIRST_FRAME_WAIT } else { NEXT_FRAME_WAIT };
            let sample = match pipeline.next(patience, || self.is_cancelled()) {
                Ok(sample) => sample,
                Err(stop) => return stop,
            };
            if std::mem::take(&mut first) {
                let scheme = self.source.url.scheme();
                if scheme == "file" || (scheme.starts_with("http") && pipeline.is_recording()) {
                    playing = Some((Instant::now(), Timeline::default()));
                }
                self.set_up(true);
            }
            if let Some((began, timeline)) = &mut playing {
                let due = *began + timeline.place(&sample);
                while Instant::now() < due && !self.is_cancelled() {
                    std::thread::sleep(due.saturating_duration_since(Instant::now()).min(SHORTEST_RETRY));
                }
            }
            decoded.inc();
            if self.untaken.try_recv().is_ok() {
                dropped.inc();
            }
            let _ = self.slot.send(Frame { time: self.clock.steady(), connection: self.connection, sample });
        }
    }

    /// It is asked all the time, which also shows that GStreamer has not hung.
    fn is_cancelled(&self) -> bool {
        self.pulse.beat();
        self.presence.is_cancelled()
    }

    fn set_up(&mut self, up: bool) {
        if std::mem::replace(&mut self.up, up) != up {
            tracing::info!("camera {} is {}", self.name, if up { "up" } else { "down" });
            self.presence.tell(up);
        }
    }
}
