//! One live camera's thread: its newest frame goes through vision into memory.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;
use jiff::SignedDuration;
use tokio::sync::watch;

use crate::answer::Watched;
use crate::clock::{Clock, seconds_between};
use crate::config::{Camera, Config};
use crate::ingest::LiveFeed;
use crate::knowledge::ConceptFilter;
use crate::memory::{Limits, Memory};
use crate::metrics::METRICS;
use crate::vision::{Analyser, Eyes};
use crate::worker::Priority;

/// Someone could come and go unseen in a longer gap between analysed frames.
const SHELF_LIFE: SignedDuration = SignedDuration::from_secs(5);
const POLL: Duration = Duration::from_millis(200);

/// Whether each camera is up.
pub type CameraStates = BTreeMap<String, bool>;

pub struct Watcher {
    pub watched: Watched,
    stopping: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl Watcher {
    pub fn start(
        camera: &Camera,
        config: &Config,
        eyes: &Eyes,
        filter: &Arc<ConceptFilter>,
        clock: Clock,
        states: watch::Sender<CameraStates>,
    ) -> Result<Self> {
        let limits = Limits {
            keep: config.memory.keep.0,
            bytes: config.memory.max_megabytes.0 as usize * 1_000_000 / config.cameras.len(),
            shelf_life: SHELF_LIFE + config.vision.frame_interval.0,
        };
        let watched = Watched::new(camera, Memory::new(limits, filter.clone()));
        let Watched { name, memory, .. } = watched.clone();
        let feed = LiveFeed::start(camera, clock, move |up| {
            if !up {
                memory.lock().disconnect();
            }
            states.send_modify(|states| _ = states.insert(name.clone(), up));
        })?;

        let analyser = Analyser::new(eyes, &config.vision, Some(camera.name()));
        let stopping = Arc::new(AtomicBool::new(false));
        let (camera, stop) = (watched.clone(), stopping.clone());
        let thread = std::thread::Builder::new()
            .name(format!("watch {}", camera.name))
            .spawn(move || watch(&camera, &feed, analyser, clock, &stop))?;
        Ok(Self { watched, stopping, thread })
    }

    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
    }

    pub fn join(self) {
        let _ = self.thread.join();
    }
}

fn watch(
    Watched { name, memory, .. }: &Watched,
    feed: &LiveFeed,
    mut analyser: Analyser,
    clock: Clock,
    stopping: &AtomicBool,
) {
    Priority::Background.take();
    let skipped = METRICS.frames_skipped.with_label_values(&[name]);
    while !stopping.load(Ordering::Relaxed) {
        let now = clock.now();
        if analyser.due() > now {
            std::thread::sleep(analyser.due().duration_since(now).unsigned_abs().min(POLL));
            continue;
        }
        match feed.newest(POLL).map(|frame| analyser.analyse(&frame)) {
            Some(Ok(observation)) => {
                let _timer = METRICS.time("remember");
                memory.lock().observe(&observation);
                METRICS.frames_analysed.with_label_values(&[name]).inc();
                skipped.inc_by(analyser.beats_missed_by(clock.now()));
                METRICS.frame_age.with_label_values(&[name]).observe(seconds_between(observation.time, clock.now()));
            }
            // The frame is not remembered, so failures that last show as an outage.
            Some(Err(error)) => tracing::error!("camera {name}: {error:#}"),
            None => memory.lock().expire(clock.now()),
        }
        let usage = memory.lock().usage();
        METRICS.cache_bytes.with_label_values(&[name]).set(usage.bytes as i64);
        METRICS.cache_items.with_label_values(&[name, "track"]).set(usage.tracks as i64);
        METRICS.cache_items.with_label_values(&[name, "shot"]).set(usage.shots as i64);
    }
}
