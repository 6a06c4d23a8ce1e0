//! Where both doors bring their requests: it limits how many wait, has them answered, and counts the replies.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use jiff::tz::TimeZone;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::snapshots::Snapshots;
use crate::answer::{Answerer, BadRequest, Reason, Reply, Request, Site, Status, Watched};
use crate::clock::Clock;
use crate::memory::Kept;
use crate::metrics::METRICS;
use crate::vision::{Eyes, Snapshot};
use crate::worker::Pulse;

const MOST_WAITING: u32 = 1024;

pub struct Desk {
    /// Other nodes' cameras, each with its node.
    pub elsewhere: Mutex<BTreeMap<String, String>>,
    pub answerer: Answerer,
    pub clock: Clock,
    pub snapshots: Snapshots,
    cameras: Mutex<Arc<[Watched]>>,
    zone: TimeZone,
    is_healthy: AtomicBool,
    pulses: Vec<Pulse>,
    places: Semaphore,
}

impl Desk {
    pub fn new(answerer: Answerer, eyes: &Eyes, clock: Clock, zone: TimeZone, snapshots: Snapshots) -> Self {
        let pulses = [&answerer.pulses()[..], &eyes.pulses()].concat();
        Self {
            elsewhere: Mutex::default(),
            answerer,
            cameras: Mutex::default(),
            is_healthy: true.into(),
            clock,
            zone,
            snapshots,
            pulses,
            places: Semaphore::new(MOST_WAITING as usize),
        }
    }

    pub fn cameras(&self) -> Arc<[Watched]> {
        self.cameras.lock().clone()
    }

    pub fn set_cameras(&self, cameras: Vec<Watched>) {
        *self.cameras.lock() = cameras.into();
    }

    /// Whether no thread has hung, of the models' or the others'.
    pub fn check_health(&self, are_others_healthy: bool) -> bool {
        let is_healthy = are_others_healthy && !self.pulses.iter().any(Pulse::is_hung);
        if self.is_healthy.swap(is_healthy, Ordering::Relaxed) && !is_healthy {
            tracing::error!("a thread has hung; the watchdog is no longer fed");
        }
        is_healthy
    }

    /// As of the last check.
    pub fn is_healthy(&self) -> bool {
        self.is_healthy.load(Ordering::Relaxed)
    }

    pub fn is_closed(&self) -> bool {
        self.places.is_closed()
    }

    pub async fn reply(self: &Arc<Self>, request: Result<Request, BadRequest>, arrival: Instant) -> Reply {
        let node = &self.answerer.node;
        let reply = match (request, self.places.try_acquire()) {
            (Err(bad), _) => Reply::bad_request(&bad, node),
            (Ok(request), Err(_)) => Reply::refusal(
                &request,
                node,
                Status::Error,
                Reason::Overloaded,
                "too many questions are waiting; ask again shortly",
            ),
            (Ok(request), Ok(_place)) => {
                let desk = self.clone();
                tokio::task::spawn_blocking(move || desk.answer(&request)).await.expect("a panic ends the daemon")
            }
        };
        let label = |value: serde_json::Value| value.as_str().unwrap_or_default().to_owned();
        METRICS.questions.with_label_values(&[label(serde_json::json!(reply.status))]).inc();
        METRICS
            .question_seconds
            .with_label_values(&[label(serde_json::json!(reply.source))])
            .observe(arrival.elapsed().as_secs_f64());
        reply.timed_from(arrival)
    }

    /// Waits a little for the questions in hand, and takes no more.
    pub async fn drain(&self) {
        let _ = tokio::time::timeout(Duration::from_secs(5), self.places.acquire_many(MOST_WAITING)).await;
        self.places.close();
    }

    fn answer(&self, request: &Request) -> Reply {
        let elsewhere = self.elsewhere.lock().clone();
        let link = |snapshot: &Kept<Snapshot>| Some(self.snapshots.link(snapshot, self.clock.now()));
        let site = Site {
            cameras: &self.cameras(),
            elsewhere: &elsewhere,
            now: self.clock.now().to_zoned_datetime(self.zone.clone()),
            is_live: true,
            link: &link,
        };
        self.answerer.answer(request, &site).unwrap_or_else(|error| {
            tracing::error!("a model failed: {error:#}");
            Reply::refusal(
                request,
                &self.answerer.node,
                Status::Error,
                Reason::Overloaded,
                "a model failed; the daemon's log has the cause",
            )
        })
    }
}
