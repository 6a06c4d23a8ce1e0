//! Time as the rest of the program sees it: a steady clock, and spans between its moments.

use std::time::Instant;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// Wall time read once and then advanced monotonically, so that a stepped system clock cannot reorder events.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    started: Timestamp,
    origin: Instant,
}

impl Clock {
    pub fn start() -> Self {
        Self { started: Timestamp::now(), origin: Instant::now() }
    }

    pub fn now(&self) -> Timestamp {
        let now = self.started + self.origin.elapsed();
        now.round(jiff::Unit::Millisecond).unwrap_or(now)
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
