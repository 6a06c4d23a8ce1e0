//! One live camera's thread: its newest frame goes through vision into memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;

use super::mqtt::Publisher;
use crate::clock::{Clock, seconds_between};
use crate::config::{self, Camera};
use crate::ingest::LiveFeed;
use crate::memory::SharedMemory;
use crate::metrics::METRICS;
use crate::vision::{Analyser, Eyes};
use crate::worker::{Priority, Pulse};

const POLL: Duration = Duration::from_millis(200);

pub struct Watcher {
    stopping: Arc<AtomicBool>,
    pulses: [Pulse; 2],
    thread: JoinHandle<()>,
}

struct Watching {
    name: String,
    settings: config::Vision,
    eyes: Eyes,
    memory: SharedMemory,
    clock: Clock,
    feed: LiveFeed,
    pulse: Pulse,
    stopping: Arc<AtomicBool>,
}

impl Watcher {
    pub fn start(
        camera: &Camera,
        settings: &config::Vision,
        eyes: &Eyes,
        memory: &SharedMemory,
        clock: &Clock,
        publisher: &Arc<Publisher>,
    ) -> Result<Self> {
        let (name, of_feed, publisher) = (camera.name().to_owned(), memory.clone(), publisher.clone());
        let on_state = move |up: bool| {
            if !up {
                of_feed.lock().disconnect();
            }
            publisher.camera_is(&name, up);
        };
        let watching = Watching {
            name: camera.name().into(),
            settings: settings.clone(),
            eyes: eyes.clone(),
            memory: memory.clone(),
            clock: clock.clone(),
            feed: LiveFeed::start(camera, clock.clone(), on_state)?,
            pulse: Pulse::default(),
            stopping: Arc::default(),
        };
        let (stopping, pulses) = (watching.stopping.clone(), [watching.pulse.clone(), watching.feed.pulse()]);
        let thread =
            std::thread::Builder::new().name(format!("watch {}", camera.name())).spawn(move || watching.run())?;
        Ok(Self { stopping, pulses, thread })
    }

    pub fn is_hung(&self) -> bool {
        self.pulses.iter().any(Pulse::is_hung)
    }

    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
    }

    pub fn join(self) {
        self.stop();
        let _ = self.thread.join();
    }
}

impl Watching {
    fn run(self) {
        Priority::Background.take();
        self.pulse.begin();
        let mut complaint = None;
        while !self.stopping.load(Ordering::Relaxed) {
            // The frame is not remembered, so failures that last show as an outage.
            if let Err(cause) = self.watch().map_err(|error| format!("{error:#}"))
                && complaint.replace(cause.clone()).is_none_or(|last| last != cause)
            {
                tracing::error!("camera {}: {cause}", self.name);
            }
        }
    }

    /// An analyser remembers pictures and times, so an erasure ends it, as does a frame that it left half done.
    fn watch(&self) -> Result<()> {
        let Self { name, memory, clock, .. } = self;
        let mut analyser = Analyser::new(&self.eyes, &self.settings, Some(name));
        let (erasures, skipped) = (memory.lock().erasures(), METRICS.frames_skipped.with_label_values(&[name]));
        memory.lock().change_tracker();
        if erasures > 0 {
            // The frame that is waiting may be of the erased span.
            self.feed.newest(Duration::ZERO);
        }
        while !self.stopping.load(Ordering::Relaxed) {
            self.pulse.beat();
            let now = clock.steady();
            if analyser.due() > now {
                std::thread::sleep(analyser.due().duration_since(now).unsigned_abs().min(POLL));
                continue;
            }
            let outcome = self.feed.newest(POLL).map(|frame| analyser.analyse(&frame));
            let mut memory = memory.lock();
            match outcome {
                _ if memory.erasures() != erasures => break,
                Some(Ok(mut observation)) => {
                    let _timer = METRICS.time("remember");
                    observation.redate(clock.lead());
                    memory.observe(&observation);
                    METRICS.frames_analysed.with_label_values(&[name]).inc();
                    skipped.inc_by(analyser.beats_missed_by(clock.steady()));
                    METRICS
                        .frame_age
                        .with_label_values(&[name])
                        .observe(seconds_between(observation.time, clock.now()));
                }
                Some(Err(error)) => return Err(error),
                None => memory.expire(clock.now()),
            }
            let usage = memory.usage();
            METRICS.cache_bytes.with_label_values(&[name]).set(usage.bytes as i64);
            METRICS.cache_items.with_label_values(&[name, "track"]).set(usage.tracks as i64);
            METRICS.cache_items.with_label_values(&[name, "shot"]).set(usage.shots as i64);
        }
        Ok(())
    }
}
