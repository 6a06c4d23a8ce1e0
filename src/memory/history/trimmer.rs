//! Keeps the history to its retention and its size, a little at a time, so that saving is never held up for long.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::{Archive, Database};
use crate::clock::{Span, seconds_between};
use crate::config;
use crate::metrics::METRICS;

const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(1);
/// A clock that gains this much at once may be wrong, and would make the history look old.
const LEAP: SignedDuration = SignedDuration::from_hours(1);
/// Long enough for a machine that has just started to reach its time server.
const DOUBT: SignedDuration = SignedDuration::from_mins(10);
/// Of snapshots or shots, in one turn.
const MOST_AT_ONCE: u32 = 512;
/// Less than what most take, so that a trim for size makes room for a while.
const ITEM_BYTES: u64 = 16_000;
/// Snapshots are most of the bytes, and answers need none, so they go first. But RAM lists every track, so the rest may
/// take only one part in this many.
const SHARE_OF_FACTS: u64 = 4;

pub(super) struct Trimmer {
    retention: SignedDuration,
    cap: u64,
    next: Timestamp,
    last_turn: Option<Timestamp>,
    /// The cap has taken something from just before this.
    capped_before: Timestamp,
}

impl Trimmer {
    pub fn new(settings: config::History) -> Self {
        let cap = u64::from(settings.max_megabytes.0) * 1_000_000;
        Self {
            retention: settings.retention.0,
            cap,
            next: Timestamp::MIN,
            last_turn: None,
            capped_before: Timestamp::MIN,
        }
    }

    /// Comes before each turn's saving. Returns whether the clock has leapt back.
    pub fn note_time(&mut self, database: &Database, now: Timestamp) -> Result<bool> {
        let before = match self.last_turn {
            Some(turn) => turn,
            None => database.extent()?.map_or(now, |extent| extent.to),
        };
        self.last_turn = Some(now);
        if now < before {
            self.next = self.next.min(now + DOUBT);
        } else if now > before + LEAP {
            self.next = now + DOUBT;
        }
        Ok(now + LEAP < before)
    }

    /// Returns the time before which the cap has taken everything, if it just has.
    pub fn trim(&mut self, database: &mut Database, archive: &Archive, now: Timestamp) -> Result<Option<Timestamp>> {
        let due = Span::ending_at(now, self.retention).from;
        if now >= self.next {
            let reach = database.time_after_snapshots(MOST_AT_ONCE)?.map_or(due, |reach| reach.min(due));
            database.forget_before(reach)?;
            self.next = if reach < due { now } else { now + LONGEST_WAIT.min(self.retention / 20) };
        }
        let horizon = self.keep_to_size(database)?;

        let [facts, pictures] = [database.extent()?.map(|extent| extent.from), database.time_after_snapshots(0)?];
        *archive.pictured_since.lock() = pictures.unwrap_or(Timestamp::MIN);
        let is_capped = self.capped_before > due;
        if is_capped && METRICS.history_capped.get() == 0 {
            tracing::warn!("the history has reached `history.max_megabytes`, so less than `history.retention` is kept");
        }
        METRICS.history_capped.set(is_capped.into());
        METRICS.history_bytes.set(database.bytes()? as i64);
        for (kind, since) in [("tracks", facts), ("snapshots", pictures)] {
            METRICS.history_seconds.with_label_values(&[kind]).set(seconds_between(since.unwrap_or(now), now) as i64);
        }
        Ok(horizon)
    }

    fn keep_to_size(&mut self, database: &mut Database) -> Result<Option<Timestamp>> {
        let excess = database.bytes()?.saturating_sub(self.cap);
        if excess == 0 {
            return Ok(None);
        }
        let count = (1 + (excess + self.cap / 100) / ITEM_BYTES).min(MOST_AT_ONCE.into()) as u32;
        let facts_fit = database.bytes_of_facts()? <= self.cap / SHARE_OF_FACTS;
        let (of_snapshots, of_shots) = (
            time_after_some(count, |n| database.time_after_snapshots(n))?,
            time_after_some(count, |n| database.time_after_shots(n))?,
        );
        match (of_snapshots, of_shots) {
            (Some(horizon), _) if facts_fit || of_shots.is_none() => {
                self.capped_before = self.capped_before.max(horizon);
                database.forget_snapshots_before(horizon).map(|()| None)
            }
            (_, Some(horizon)) => {
                self.capped_before = self.capped_before.max(horizon);
                database.forget_before(horizon).map(|()| Some(horizon))
            }
            _ => Ok(None),
        }
    }
}

/// After `count` items, or after fewer if that would be over half of them.
fn time_after_some(mut count: u32, time_after: impl Fn(u32) -> Result<Option<Timestamp>>) -> Result<Option<Timestamp>> {
    while count > 1 && time_after(2 * count)?.is_none() {
        count /= 2;
    }
    time_after(count)
}
