//! The cameras of the config, each with its thread and its memory, through any number of reloads.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use jiff::SignedDuration;
use parking_lot::Mutex;

use super::desk::Desk;
use super::keeper::SharedHistory;
use super::mqtt::Publisher;
use super::watcher::Watcher;
use crate::answer::Watched;
use crate::config::{Config, Source};
use crate::memory::{Limits, Memory, SharedMemory};
use crate::metrics::METRICS;
use crate::vision::Eyes;

/// Someone could come and go unseen in a longer gap between analysed frames.
const SHELF_LIFE: SignedDuration = SignedDuration::from_secs(5);

struct Running {
    source: Source,
    memory: SharedMemory,
    watcher: Watcher,
}

pub struct Cameras {
    eyes: Eyes,
    desk: Arc<Desk>,
    history: SharedHistory,
    publisher: Arc<Publisher>,
    running: BTreeMap<String, Running>,
}

impl Cameras {
    pub fn new(eyes: Eyes, desk: Arc<Desk>, history: SharedHistory, publisher: Arc<Publisher>) -> Self {
        Self { eyes, desk, history, publisher, running: BTreeMap::new() }
    }

    /// Only a camera whose source has changed is reconnected, and it keeps its memory.
    pub fn apply(&mut self, config: &Config) -> Result<()> {
        let limits = Limits {
            keep: config.memory.keep.0,
            bytes: config.memory.max_megabytes.0 as usize * 1_000_000 / config.cameras.len().max(1),
            shelf_life: SHELF_LIFE + config.vision.frame_interval.0,
        };
        // The keeper must not step the clock while a memory is in use that the desk does not yet list.
        let mut history = self.history.lock();
        let (mut before, mut watched) = (std::mem::take(&mut self.running), Vec::new());
        for camera in &config.cameras {
            let (name, source) = (camera.name(), camera.source());
            let (memory, watcher) = match before.remove(name) {
                Some(same) if same.source == source => (same.memory, Some(same.watcher)),
                Some(changed) => {
                    changed.watcher.join();
                    (changed.memory, None)
                }
                None => {
                    let empty = Memory::new(limits, self.desk.answerer.filter.clone());
                    match history.as_mut() {
                        Some(history) => (history.attach(name, empty), None),
                        None => (Arc::new(Mutex::new(empty)), None),
                    }
                }
            };
            memory.lock().limits = limits;
            let start =
                || Watcher::start(camera, &config.vision, &self.eyes, &memory, &self.desk.clock, &self.publisher);
            let watcher = watcher.map_or_else(start, Ok)?;
            watched.push(Watched::new(camera, memory.clone()));
            self.running.insert(name.into(), Running { source, memory, watcher });
        }
        self.desk.set_cameras(watched);
        for camera in self.desk.cameras().iter() {
            self.desk.peers.lock().note_owner(&camera.name, None);
            self.publisher.announce_camera(camera);
        }
        for (name, removed) in before {
            removed.watcher.join();
            history.iter_mut().for_each(|history| history.detach(&name));
            self.publisher.withdraw_camera(&name);
            METRICS.drop_camera(&name);
        }
        Ok(())
    }

    pub fn are_healthy(&self) -> bool {
        !self.running.values().any(|camera| camera.watcher.is_hung())
    }

    pub fn stop(self) {
        self.running.values().for_each(|camera| camera.watcher.stop());
        self.running.into_values().for_each(|camera| camera.watcher.join());
    }
}
