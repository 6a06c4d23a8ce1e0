//! The bulk of memory: pictures and embeddings, which leave RAM once the history has them, and are read back when wanted.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use parking_lot::Mutex;

use super::history::{Archive, Bulk};

/// Of a track, a shot, a snapshot or an embedding. No two share one.
pub type Id = i64;

/// Starting from the clock keeps clear of earlier runs' ids, even while the history cannot be read.
static NEXT_ID: LazyLock<AtomicI64> = LazyLock::new(|| Timestamp::now().as_microsecond().into());

pub(super) fn next_id() -> Id {
    NEXT_ID.fetch_add(1, Ordering::Relaxed)
}

pub(super) fn keep_ids_above(used: Id) {
    NEXT_ID.fetch_max(used.saturating_add(1), Ordering::Relaxed);
}

enum Place<T> {
    /// With the time that it is of.
    Unsaved(T, Timestamp),
    Cached(T, Arc<Archive>),
    Archived(Arc<Archive>),
}

/// Its clones all follow it to disk.
#[derive(Clone)]
pub struct Kept<T> {
    pub id: Id,
    /// What it took in RAM when it was new.
    pub(super) bytes: u32,
    place: Arc<Mutex<Place<T>>>,
}

impl<T: Bulk> Kept<T> {
    pub fn new(value: T, time: Timestamp) -> Self {
        Self { id: next_id(), bytes: value.bytes() as u32, place: Arc::new(Place::Unsaved(value, time).into()) }
    }

    pub(super) fn archived(id: Id, archive: &Arc<Archive>) -> Self {
        Self { id, bytes: 0, place: Arc::new(Place::Archived(archive.clone()).into()) }
    }

    /// `None` if it has been erased, or cannot be read.
    pub fn get(&self) -> Option<T> {
        let archive = match &*self.place.lock() {
            Place::Unsaved(value, _) | Place::Cached(value, _) => return Some(value.clone()),
            Place::Archived(archive) => archive.clone(),
        };
        archive.read(self.id)
    }

    pub(super) fn unsaved(&self) -> Option<(T, Timestamp)> {
        match &*self.place.lock() {
            Place::Unsaved(value, time) => Some((value.clone(), *time)),
            _ => None,
        }
    }

    pub(super) fn note_saved(&self, archive: &Arc<Archive>) {
        let mut place = self.place.lock();
        if let Place::Unsaved(value, _) = &*place {
            *place = Place::Cached(value.clone(), archive.clone());
        }
    }

    /// Frees its RAM, if it is saved.
    pub(super) fn release(&self) {
        let mut place = self.place.lock();
        if let Place::Cached(_, archive) = &*place {
            *place = Place::Archived(archive.clone());
        }
    }

    /// After the history has been lost, or the clock has stepped. Returns whether it is still in RAM.
    pub(super) fn note_unsaved(&self, time: Timestamp) -> bool {
        let mut place = self.place.lock();
        let (Place::Unsaved(value, _) | Place::Cached(value, _)) = &*place else { return false };
        *place = Place::Unsaved(value.clone(), time);
        true
    }
}

impl<T> std::fmt::Debug for Kept<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Kept({})", self.id)
    }
}
