//! Where both doors bring their requests: it limits how many wait, has them answered, and counts the replies.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use jiff::tz::TimeZone;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::peers::Peers;
use super::snapshots::Snapshots;
use crate::answer::{Answerer, BadRequest, Reason, Reply, Request, Site, Status, Watched};
use crate::clock::Clock;
use crate::memory::Kept;
use crate::metrics::METRICS;
use crate::question::Query;
use crate::vision::{Eyes, Snapshot};
use crate::worker::Pulse;

const MOST_WAITING: u32 = 1024;

pub struct Desk {
    pub peers: Mutex<Peers>,
    pub answerer: Answerer,
    pub clock: Clock,
    pub snapshots: Snapshots,
    cameras: Mutex<Arc<[Watched]>>,
    zone: TimeZone,
    is_healthy: AtomicBool,
    pulses: Vec<Pulse>,
    places: Arc<Semaphore>,
}

impl Desk {
    pub fn new(answerer: Answerer, eyes: &Eyes, clock: Clock, zone: TimeZone, snapshots: Snapshots) -> Self {
        let pulses = [&answerer.pulses()[..], &eyes.pulses()].concat();
        Self {
            peers: Peers::new(&answerer.node).into(),
            answerer,
            cameras: Mutex::default(),
            is_healthy: true.into(),
            clock,
            zone,
            snapshots,
            pulses,
            places: Semaphore::new(MOST_WAITING as usize).into(),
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

    /// For this node's cameras, with the question as it was read.
    pub async fn reply(
        self: &Arc<Self>,
        request: Result<Request, BadRequest>,
        arrival: Instant,
    ) -> (Reply, Option<Query>) {
        let (reply, query) = match (request, self.places.clone().try_acquire_owned()) {
            (Err(bad), _) => (Reply::bad_request(&bad, &self.answerer.node), None),
            (Ok(request), Err(_)) => (self.overloaded(&request), None),
            // The place goes with the work, which goes on even if whoever asked hangs up.
            (Ok(request), Ok(place)) => {
                let desk = self.clone();
                let answer = move || (desk.answer(&request), place).0;
                tokio::task::spawn_blocking(answer).await.expect("a panic ends the daemon")
            }
        };
        let label = |value: serde_json::Value| value.as_str().unwrap_or_default().to_owned();
        METRICS.questions.with_label_values(&[label(serde_json::json!(reply.status))]).inc();
        METRICS
            .question_seconds
            .with_label_values(&[label(serde_json::json!(reply.source))])
            .observe(arrival.elapsed().as_secs_f64());
        (reply.timed_from(arrival), query)
    }

    /// Waits a little for the questions in hand, and takes no more.
    pub async fn drain(&self) {
        let _ = tokio::time::timeout(Duration::from_secs(5), self.places.acquire_many(MOST_WAITING)).await;
        self.places.close();
    }

    /// The cameras as they are now. Only what is to be published needs links to its pictures.
    pub fn with_site<T>(&self, has_links: bool, work: impl FnOnce(&Site) -> T) -> T {
        let (now, elsewhere) = (self.clock.now(), self.peers.lock().cameras());
        let link = |snapshot: &Kept<Snapshot>| has_links.then(|| self.snapshots.link(snapshot, now));
        let now = now.to_zoned_datetime(self.zone.clone());
        work(&Site { cameras: &self.cameras(), elsewhere: &elsewhere, now, is_live: true, link: &link })
    }

    fn answer(&self, request: &Request) -> (Reply, Option<Query>) {
        let answered = self.with_site(true, |site| {
            let query = self.answerer.read(request, site)?;
            anyhow::Ok((self.answerer.answer_as_read(request, &query, site)?, Some(query)))
        });
        answered.unwrap_or_else(|error| (self.failure(request, &error), None))
    }

    pub fn overloaded(&self, request: &Request) -> Reply {
        let cause = "too many questions are waiting; ask again shortly";
        Reply::refusal(request, &self.answerer.node, Status::Error, Reason::Overloaded, cause)
    }

    /// The contract has no reason of its own for this.
    pub fn failure(&self, request: &Request, error: &anyhow::Error) -> Reply {
        tracing::error!("a model failed: {error:#}");
        let cause = "a model failed; the daemon's log has the cause";
        Reply::refusal(request, &self.answerer.node, Status::Error, Reason::Overloaded, cause)
    }
}
