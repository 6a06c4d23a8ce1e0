//! Reads pictures and embeddings back from the history, for any thread.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use anyhow::{Context, Result};
use half::f16;
use half::slice::HalfFloatSliceExt;
use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension};

use super::schema::{Damaged, is_damage, reading};
use crate::embedding::{CLIP_WIDTH, Embedding};
use crate::memory::Id;
use crate::vision::Snapshot;

const CONNECTIONS: usize = 4;

/// What is large enough to be left on disk.
pub trait Bulk: Clone {
    fn bytes(&self) -> usize;
    fn read(archive: &Archive, id: Id) -> Option<Self>;
}

impl Bulk for Snapshot {
    fn bytes(&self) -> usize {
        self.len()
    }

    fn read(archive: &Archive, id: Id) -> Option<Self> {
        archive.fetch("SELECT jpeg FROM snapshots WHERE id = ?1", id, |jpeg| Some(jpeg.into()))
    }
}

impl Bulk for Embedding {
    fn bytes(&self) -> usize {
        size_of_val(self.values())
    }

    fn read(archive: &Archive, id: Id) -> Option<Self> {
        let embedding = archive.fetch("SELECT halves FROM embeddings WHERE id = ?1", id, from_halves);
        if embedding.is_none() {
            archive.failures.fetch_add(1, Ordering::Relaxed);
        }
        embedding
    }
}

pub(super) fn to_halves(embedding: &Embedding) -> Vec<u8> {
    embedding.values().iter().flat_map(|&value| f16::from_f32(value).to_le_bytes()).collect()
}

fn from_halves(bytes: &[u8]) -> Option<Embedding> {
    let pairs: &[[u8; 2]; CLIP_WIDTH] = bytes.as_chunks().0.try_into().ok()?;
    let mut values = [0.0; CLIP_WIDTH];
    pairs.map(f16::from_le_bytes).convert_to_f32_slice(&mut values);
    Some(Embedding::normalised(&values))
}

pub struct Archive {
    path: PathBuf,
    /// Each stays in its transaction until [`Self::catch_up`], since beginning one costs more than a read.
    connections: [Mutex<Option<Connection>>; CONNECTIONS],
    /// The cap on size has taken the snapshots before this.
    pub(super) pictured_since: Mutex<Timestamp>,
    failures: AtomicU64,
    has_met_damage: AtomicBool,
}

impl Archive {
    pub(super) fn new(path: PathBuf) -> Self {
        Self {
            path,
            connections: Default::default(),
            pictured_since: Timestamp::MIN.into(),
            failures: 0.into(),
            has_met_damage: false.into(),
        }
    }

    pub fn read<T: Bulk>(&self, id: Id) -> Option<T> {
        T::read(self, id)
    }

    pub(in crate::memory) fn pictured_since(&self) -> Timestamp {
        *self.pictured_since.lock()
    }

    /// How many embeddings have been wanted and not had.
    pub(in crate::memory) fn failures(&self) -> u64 {
        self.failures.load(Ordering::Relaxed)
    }

    pub(super) fn take_damage(&self) -> bool {
        self.has_met_damage.swap(false, Ordering::Relaxed)
    }

    /// Lets readers see what has just been written, and the log be emptied behind them.
    pub(super) fn catch_up(&self) {
        for slot in &self.connections {
            slot.lock().take_if(|connection| !connection.is_autocommit() && connection.execute_batch("END").is_err());
        }
    }

    /// No reader has the file open while `replace` runs.
    pub(super) fn while_closed<T>(&self, replace: impl FnOnce() -> T) -> T {
        let mut slots = self.connections.each_ref().map(Mutex::lock);
        slots.iter_mut().for_each(|slot| **slot = None);
        replace()
    }

    fn fetch<T>(&self, query: &str, id: Id, decode: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        let free = self.connections.iter().find_map(Mutex::try_lock);
        let mut slot = free.unwrap_or_else(|| self.connections[id as usize % CONNECTIONS].lock());
        let mut attempt = || -> Result<Option<T>> {
            let connection = match &mut *slot {
                Some(connection) => connection,
                None => slot.insert(reading(&self.path)?),
            };
            if connection.is_autocommit() {
                connection.execute_batch("BEGIN")?;
            }
            let decoded = |row: &rusqlite::Row| Ok(row.get_ref(0)?.as_blob().ok().and_then(&decode));
            let found = connection.prepare_cached(query)?.query_row([id], decoded).optional()?;
            found.map(|decoded| decoded.context(Damaged)).transpose()
        };
        attempt().unwrap_or_else(|error| {
            tracing::debug!("cannot read item {id} of the history: {error:#}");
            self.has_met_damage.fetch_or(is_damage(&error), Ordering::Relaxed);
            None
        })
    }
}
