//! One camera's tracks, in the order that they ended, so that a question about now looks at none of the past.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;

use super::Track;
use super::kept::Id;

#[derive(Default)]
pub(super) struct Tracks {
    by_end: BTreeMap<(Timestamp, Id), Arc<Track>>,
    ends: HashMap<Id, Timestamp>,
    /// The sums of [`Track::bytes`] and [`Track::bulk`].
    pub bytes: usize,
    pub bulk: usize,
}

impl Tracks {
    pub fn len(&self) -> usize {
        self.by_end.len()
    }

    pub fn get(&self, id: Id) -> Option<&Arc<Track>> {
        self.by_end.get(&(*self.ends.get(&id)?, id))
    }

    pub fn ending_since(&self, time: Timestamp) -> impl Iterator<Item = &Arc<Track>> {
        self.by_end.range((time, Id::MIN)..).map(|(_, track)| track)
    }

    pub fn oldest(&self) -> Option<&Arc<Track>> {
        self.by_end.values().next()
    }

    pub fn take(&mut self, id: Id) -> Option<Arc<Track>> {
        let track = self.by_end.remove(&(self.ends.remove(&id)?, id))?;
        self.bytes -= track.bytes();
        self.bulk -= track.bulk();
        Some(track)
    }

    pub fn put(&mut self, track: Arc<Track>) {
        self.bytes += track.bytes();
        self.bulk += track.bulk();
        self.ends.insert(track.id, track.stay.to);
        self.by_end.insert((track.stay.to, track.id), track);
    }

    /// Changes those that ended at `since` or later, and returns which they were.
    pub fn edit(&mut self, since: Timestamp, change: impl Fn(&mut Track)) -> Vec<Id> {
        let ids = Vec::from_iter(self.ending_since(since).map(|track| track.id));
        for &id in &ids {
            let mut track = self.take(id).expect("it was just listed");
            change(Arc::make_mut(&mut track));
            self.put(track);
        }
        ids
    }
}
