//! The thread that saves the history each second, and follows the system's clock when it steps.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::{RecvTimeoutError, Sender, bounded};
use parking_lot::Mutex;

use super::desk::Desk;
use crate::memory::History;
use crate::metrics::METRICS;

const BEAT: Duration = Duration::from_secs(1);

/// Locked before any camera's memory.
pub type SharedHistory = Arc<Mutex<Option<History>>>;

pub struct Keeper {
    running: Sender<()>,
    thread: JoinHandle<()>,
}

impl Keeper {
    pub fn start(history: SharedHistory, desk: Arc<Desk>) -> Result<Self> {
        let (running, stopped) = bounded(0);
        keep(&history, &desk);
        let thread = std::thread::Builder::new().name("history".into()).spawn(move || {
            while stopped.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                keep(&history, &desk);
            }
            keep(&history, &desk);
        })?;
        Ok(Self { running, thread })
    }

    /// Saves once more.
    pub fn finish(self) {
        drop(self.running);
        let _ = self.thread.join();
    }
}

fn keep(history: &SharedHistory, desk: &Desk) {
    let mut history = history.lock();
    if let Some((since, by)) = desk.clock.step_due() {
        tracing::warn!("the system's clock has stepped by {by:#}; what was seen since the start moves with it");
        let cameras = desk.cameras();
        let mut memories = Vec::from_iter(cameras.iter().map(|camera| camera.memory.lock()));
        memories.iter_mut().for_each(|memory| memory.redate(since, by));
        desk.clock.step(by);
    }
    if let Some(history) = &mut *history {
        history.keep(desk.clock.now(), || desk.snapshots.drop_held());
    }
    METRICS.history_up.set(history.as_ref().is_none_or(|history| history.fault().is_none()).into());
}
