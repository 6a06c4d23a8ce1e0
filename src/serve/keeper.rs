//! The thread that saves the history each second, follows the system's clock when it steps, and gives back freed memory.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::{RecvTimeoutError, Sender, bounded};
use jiff::SignedDuration;
use parking_lot::Mutex;

use super::desk::Desk;
use super::mqtt::Publisher;
use crate::clock::Span;
use crate::heap::release_free_memory;
use crate::memory::History;
use crate::metrics::METRICS;
use crate::worker::Pulse;

const BEAT: Duration = Duration::from_secs(1);
const BEATS_A_RELEASE: u64 = 30;

/// Locked before any camera's memory.
pub type SharedHistory = Arc<Mutex<Option<History>>>;

pub struct Keeper {
    pub pulse: Pulse,
    running: Sender<()>,
    thread: JoinHandle<()>,
}

struct Keeping {
    history: SharedHistory,
    retention: SignedDuration,
    desk: Arc<Desk>,
    publisher: Arc<Publisher>,
    pulse: Pulse,
    was_ahead: bool,
}

impl Keeper {
    pub fn start(
        history: SharedHistory,
        retention: SignedDuration,
        desk: Arc<Desk>,
        publisher: Arc<Publisher>,
    ) -> Result<Self> {
        let ((running, stopped), pulse) = (bounded(0), Pulse::default());
        let mut keeping = Keeping { history, retention, desk, publisher, pulse: pulse.clone(), was_ahead: false };
        keeping.turn();
        let thread = std::thread::Builder::new().name("history".into()).spawn(move || {
            for beat in (1..).take_while(|_| stopped.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout)) {
                keeping.turn();
                if beat % BEATS_A_RELEASE == 0 {
                    release_free_memory();
                }
            }
            keeping.turn();
        })?;
        Ok(Self { pulse, running, thread })
    }

    /// Saves once more.
    pub fn finish(self) {
        drop(self.running);
        let _ = self.thread.join();
    }
}

impl Keeping {
    fn turn(&mut self) {
        let (desk, publisher) = (&self.desk, &self.publisher);
        let mut history = self.history.lock();
        self.follow_the_clock();
        if let Some(history) = &mut *history {
            history.keep(desk.clock.now(), || {
                desk.snapshots.drop_held();
                publisher.withhold_evidence();
            });
        }
        METRICS.history_up.set(history.as_ref().is_none_or(|history| history.fault().is_none()).into());
        if !std::mem::replace(&mut self.was_ahead, desk.clock.is_ahead()) && self.was_ahead {
            tracing::warn!("the system's clock is behind the history; going on from {}", desk.clock.now());
        }
        self.pulse.beat();
    }

    fn follow_the_clock(&self) {
        let clock = &self.desk.clock;
        let Some((since, by)) = clock.step_due(Span::ending_at(clock.now(), self.retention).from) else { return };
        tracing::warn!("the system's clock has stepped by {by:#}; what was seen since the start moves with it");
        let cameras = self.desk.cameras();
        let mut memories = Vec::from_iter(cameras.iter().map(|camera| camera.memory.lock()));
        memories.iter_mut().for_each(|memory| memory.redate(since, by));
        clock.step(by);
    }
}
