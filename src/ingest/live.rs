//! A camera that reconnects by itself, and offers only its newest frame.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender, bounded};

use super::Frame;
use super::pipeline::{Pipeline, Stop};
use crate::clock::Clock;
use crate::config::{Camera, Source};
use crate::metrics::METRICS;

/// Long enough to connect and then wait for a key frame.
const FIRST_FRAME_WAIT: Duration = Duration::from_secs(20);
const NEXT_FRAME_WAIT: Duration = Duration::from_secs(10);
const SHORTEST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(10);

/// Dropping it disconnects.
pub struct LiveFeed {
    newest: Receiver<Frame>,
    cancelled: Arc<AtomicBool>,
}

impl LiveFeed {
    /// `on_state` is told whenever the camera comes up or goes down.
    pub fn start(camera: &Camera, clock: Clock, on_state: impl Fn(bool) + Send + 'static) -> Result<Self> {
        let (slot, newest) = bounded(1);
        let cancelled = Arc::new(AtomicBool::new(false));
        let mut reader = Reader {
            name: camera.name().into(),
            source: camera.source(),
            clock,
            slot,
            untaken: newest.clone(),
            cancelled: cancelled.clone(),
            on_state: Box::new(on_state),
            connection: 0,
            up: false,
        };
        std::thread::Builder::new().name(format!("ingest {}", camera.name())).spawn(move || reader.run())?;
        Ok(Self { newest, cancelled })
    }

    pub fn newest(&self, patience: Duration) -> Option<Frame> {
        self.newest.recv_timeout(patience).ok()
    }
}

impl Drop for LiveFeed {
    fn drop(&mut self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }
}

struct Reader {
    name: String,
    source: Source,
    clock: Clock,
    slot: Sender<Frame>,
    untaken: Receiver<Frame>,
    cancelled: Arc<AtomicBool>,
    on_state: Box<dyn Fn(bool) + Send>,
    connection: u64,
    up: bool,
}

impl Reader {
    fn run(&mut self) {
        METRICS.camera_up.with_label_values(&[&self.name]).set(0);
        let mut retry = SHORTEST_RETRY;
        loop {
            let began = Instant::now();
            let (reason, cause) = match self.read_until_stopped() {
                Stop::Cancelled => return,
                // A file plays in a loop, though not in a spin if it is a single picture.
                Stop::Ended if self.up && self.source.url.scheme() == "file" => {
                    std::thread::sleep(SHORTEST_RETRY.saturating_sub(began.elapsed()));
                    continue;
                }
                Stop::Ended => ("ended", "the stream ended".into()),
                Stop::Silent(wait) => ("silent", format!("no frame came in {} s", wait.as_secs())),
                Stop::Failed(error) => ("failed", format!("{error:#}")),
            };
            if self.up {
                retry = SHORTEST_RETRY;
            }
            self.set_up(false);
            self.connection += 1;
            METRICS.camera_restarts.with_label_values(&[&self.name, reason]).inc();
            tracing::warn!("camera {}: {cause}; trying again in {retry:?}", self.name);
            std::thread::sleep(retry);
            retry = (retry * 2).min(LONGEST_RETRY);
        }
    }

    fn read_until_stopped(&mut self) -> Stop {
        if self.cancelled.load(Ordering::Relaxed) {
            return Stop::Cancelled;
        }
        let pipeline = match Pipeline::start(&self.source) {
            Ok(pipeline) => pipeline,
            Err(error) => return Stop::Failed(error),
        };
        let decoded = METRICS.frames.with_label_values(&[&self.name]);
        let dropped = METRICS.frames_dropped.with_label_values(&[&self.name]);
        let mut first = true;
        loop {
            let patience = if first { FIRST_FRAME_WAIT } else { NEXT_FRAME_WAIT };
            let sample = match pipeline.next(patience, || self.cancelled.load(Ordering::Relaxed)) {
                Ok(sample) => sample,
                Err(stop) => return stop,
            };
            if std::mem::take(&mut first) {
                let scheme = self.source.url.scheme();
                if scheme == "file" || (scheme.starts_with("http") && pipeline.is_recording()) {
                    pipeline.keep_pace();
                }
                self.set_up(true);
            }
            decoded.inc();
            if self.untaken.try_recv().is_ok() {
                dropped.inc();
            }
            let _ = self.slot.send(Frame { time: self.clock.now(), connection: self.connection, sample });
        }
    }

    fn set_up(&mut self, up: bool) {
        if std::mem::replace(&mut self.up, up) != up {
            tracing::info!("camera {} is {}", self.name, if up { "up" } else { "down" });
            METRICS.camera_up.with_label_values(&[&self.name]).set(up.into());
            (self.on_state)(up);
        }
    }
}
