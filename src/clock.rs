//! Time as the rest of the program sees it: a steady clock, and spans between its moments.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use jiff::{SignedDuration, Timestamp};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// A smaller difference from the system's clock is not worth redating memory for.
const SMALLEST_STEP: SignedDuration = SignedDuration::from_secs(2);

/// Wall time that only steps when it is told to, so that a stepped system clock cannot reorder events.
#[derive(Clone, Debug)]
pub struct Clock {
    booted: Timestamp,
    started: Timestamp,
    /// It never starts before this, which is where earlier runs' history ends.
    floor: Timestamp,
    lead_millis: Arc<AtomicI64>,
}

/// Unlike `Instant`, this counts the time spent suspended.
fn uptime() -> SignedDuration {
    let time = clock_gettime(ClockId::Boottime);
    SignedDuration::new(time.tv_sec, time.tv_nsec as i32)
}

fn whole_millis(time: Timestamp) -> Timestamp {
    time.round(jiff::Unit::Millisecond).unwrap_or(time)
}

impl Clock {
    pub fn start_after(floor: Option<Timestamp>) -> Self {
        let floor = floor.map_or(Timestamp::MIN, |floor| floor + SignedDuration::from_millis(2));
        let started = Timestamp::now().max(floor);
        Self { booted: started - uptime(), started: whole_millis(started), floor, lead_millis: Arc::default() }
    }

    /// Frames are dated by this, which never steps.
    pub fn steady(&self) -> Timestamp {
        whole_millis(self.booted + uptime())
    }

    /// How far [`Self::now`] is ahead of [`Self::steady`].
    pub fn lead(&self) -> SignedDuration {
        SignedDuration::from_millis(self.lead_millis.load(Ordering::Relaxed))
    }

    pub fn now(&self) -> Timestamp {
        self.steady() + self.lead()
    }

    /// If the system's clock has stepped: the start of what has been dated wrongly, and by how much it must move.
    /// History from before `forgotten` is no longer in its way.
    pub fn step_due(&self, forgotten: Timestamp) -> Option<(Timestamp, SignedDuration)> {
        let (before, system, since) = (self.now(), whole_millis(Timestamp::now()), self.started + self.lead());
        // Being set aside between the two readings would look like a step.
        let was_prompt = self.now().duration_since(before) < SMALLEST_STEP / 4;
        let floor = if self.floor < forgotten { Timestamp::MIN } else { self.floor };
        let by = system.duration_since(before).max(floor.duration_since(since));
        (was_prompt && by.abs() >= SMALLEST_STEP).then_some((since, by))
    }

    /// Whether it has been kept from following the system's clock back.
    pub fn is_ahead(&self) -> bool {
        self.now().duration_since(Timestamp::now()) >= SMALLEST_STEP
    }

    pub fn step(&self, by: SignedDuration) {
        self.lead_millis.fetch_add(by.as_millis() as i64, Ordering::Relaxed);
    }
}

/// A moment on a video file's own clock, which starts at the Unix epoch.
pub fn file_time(seconds: f64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_millis((seconds * 1e3).round() as i64)
}

pub fn seconds_between(earlier: Timestamp, later: Timestamp) -> f64 {
    later.duration_since(earlier).as_secs_f64()
}

/// A closed interval; `from == to` is one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub from: Timestamp,
    pub to: Timestamp,
}

impl Span {
    pub fn moment(time: Timestamp) -> Self {
        Self { from: time, to: time }
    }

    pub fn ending_at(to: Timestamp, length: SignedDuration) -> Self {
        Self { from: to.checked_sub(length).unwrap_or(Timestamp::MIN), to }
    }

    pub fn map(self, moved: impl Fn(Timestamp) -> Timestamp) -> Self {
        Self { from: moved(self.from), to: moved(self.to) }
    }

    pub fn seconds(&self) -> f64 {
        seconds_between(self.from, self.to)
    }

    pub fn is_moment(&self) -> bool {
        self.from == self.to
    }

    pub fn contains(&self, time: Timestamp) -> bool {
        self.from <= time && time <= self.to
    }

    pub fn overlap(&self, other: &Span) -> Option<Span> {
        let shared = Span { from: self.from.max(other.from), to: self.to.min(other.to) };
        (shared.from <= shared.to).then_some(shared)
    }
}
