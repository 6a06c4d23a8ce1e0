//! Signed, expiring links to the pictures that replies cite, so that a phone can load one with no login.

use std::collections::VecDeque;
use std::sync::Arc;

use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use parking_lot::Mutex;
use sha2::Sha256;

use crate::memory::{Archive, Id, Kept};
use crate::vision::Snapshot;

const LIFE_SECONDS: i64 = 3600;
/// About 40 MB. Past that, the links cited longest ago expire early, unless the history has their pictures.
const MOST_HELD: usize = 1000;

pub struct Snapshots {
    base_url: String,
    key: [u8; 32],
    archive: Option<Arc<Archive>>,
    /// Most frames are never saved, and memory drops them while links to them are still good. Each has its expiry, and
    /// the soonest come first.
    held: Mutex<VecDeque<(i64, Kept<Snapshot>)>>,
}

impl Snapshots {
    pub fn new(base_url: String, key: [u8; 32], archive: Option<Arc<Archive>>) -> Self {
        Self { base_url, key, archive, held: Mutex::default() }
    }

    pub fn link(&self, snapshot: &Kept<Snapshot>, now: Timestamp) -> String {
        let (id, expires) = (snapshot.id, now.as_second() + LIFE_SECONDS);
        let mut held = self.held.lock();
        held.iter().rposition(|(_, held)| held.id == id).and_then(|at| held.remove(at));
        while let is_full = held.len() >= MOST_HELD
            && held.pop_front_if(|(expires, _)| is_full || *expires < now.as_second()).is_some()
        {}
        held.push_back((expires, snapshot.clone()));
        let signature = hex::encode(self.mac(id, expires).finalize().into_bytes());
        format!("{}/snapshots/{id}.jpg?expires={expires}&signature={signature}", self.base_url)
    }

    /// The picture that a link is good for.
    pub fn verify(&self, name: &str, expires: i64, signature: &str, now: Timestamp) -> Option<Id> {
        let id = name.strip_suffix(".jpg")?.parse().ok()?;
        self.mac(id, expires).verify_slice(&hex::decode(signature).ok()?).ok()?;
        (now.as_second() <= expires).then_some(id)
    }

    /// It may read the disk.
    pub fn fetch(&self, id: Id) -> Option<Snapshot> {
        let held = self.held.lock().iter().find(|(_, held)| held.id == id).map(|(_, held)| held.clone());
        held.and_then(|held| held.get()).or_else(|| self.archive.as_ref()?.read(id))
    }

    /// The picture behind one of our own links.
    pub fn follow(&self, link: &str, now: Timestamp) -> Option<Snapshot> {
        let (name, query) = link.rsplit_once('/')?.1.split_once("?expires=")?;
        let (expires, signature) = query.split_once("&signature=")?;
        self.fetch(self.verify(name, expires.parse().ok()?, signature, now)?)
    }

    /// After an erasure, which may cover any of them.
    pub fn drop_held(&self) {
        self.held.lock().clear();
    }

    fn mac(&self, id: Id, expires: i64) -> Hmac<Sha256> {
        Hmac::new_from_slice(&self.key).expect("any length of key will do").chain_update(format!("{id} {expires}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clock::file_time;

    #[test]
    fn a_link_works_only_as_signed_and_until_it_expires() {
        let snapshots = Snapshots::new("http://host".into(), [7; 32], None);
        let link = |jpeg: &[u8]| snapshots.link(&Kept::new(jpeg.into(), file_time(0.0)), file_time(0.0));
        let [first, second] = [b"one", b"two"].map(|jpeg| url::Url::parse(&link(jpeg)).unwrap());
        let signature = first.query_pairs().last().unwrap().1;
        let fetch = |link: &url::Url, expires, now| {
            snapshots.fetch(snapshots.verify(
                link.path().strip_prefix("/snapshots/")?,
                expires,
                &signature,
                file_time(now),
            )?)
        };

        assert_eq!(fetch(&first, 3600, 3600.0).as_deref(), Some(&b"one"[..]));
        assert_eq!(
            [fetch(&first, 3600, 3601.0), fetch(&first, 9999, 1.0), fetch(&second, 3600, 1.0)],
            [None, None, None]
        );
    }
}
