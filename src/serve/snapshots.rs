//! Signed, expiring links to the pictures that replies cite, so that a phone can load one with no login.

use std::collections::VecDeque;

use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::vision::Snapshot;

const LIFE_SECONDS: i64 = 3600;
/// About 80 MB. Past that, the links cited longest ago expire early.
const MOST_HELD: usize = 2000;

struct Held {
    id: String,
    expires: i64,
    snapshot: Snapshot,
}

pub struct Snapshots {
    base_url: String,
    key: [u8; 32],
    /// Memory may drop a picture while a link to it is still good. The soonest to expire come first.
    held: Mutex<VecDeque<Held>>,
}

impl Snapshots {
    pub fn new(base_url: String) -> Self {
        Self { base_url, key: rand::random(), held: Mutex::default() }
    }

    pub fn link(&self, snapshot: &Snapshot, now: Timestamp) -> String {
        let expires = now.as_second() + LIFE_SECONDS;
        let mut held = self.held.lock();
        let cited =
            held.iter().rposition(|held| Snapshot::ptr_eq(&held.snapshot, snapshot)).and_then(|at| held.remove(at));
        let id = cited.map_or_else(|| format!("{}.jpg", hex::encode(&Sha256::digest(snapshot)[..12])), |held| held.id);
        held.retain(|held| held.expires >= now.as_second());
        if held.len() == MOST_HELD {
            held.pop_front();
        }
        let signature = hex::encode(self.mac(&id, expires).finalize().into_bytes());
        let link = format!("{}/snapshots/{id}?expires={expires}&signature={signature}", self.base_url);
        held.push_back(Held { id, expires, snapshot: snapshot.clone() });
        link
    }

    pub fn fetch(&self, id: &str, expires: i64, signature: &str, now: Timestamp) -> Option<Snapshot> {
        self.mac(id, expires)
            .verify_slice(&hex::decode(signature).ok()?)
            .ok()
            .filter(|()| now.as_second() <= expires)?;
        self.held.lock().iter().find(|held| held.id == id).map(|held| held.snapshot.clone())
    }

    fn mac(&self, id: &str, expires: i64) -> Hmac<Sha256> {
        Hmac::new_from_slice(&self.key).expect("any length of key will do").chain_update(format!("{id} {expires}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clock::file_time;

    #[test]
    fn a_link_works_only_as_signed_and_until_it_expires() {
        let snapshots = Snapshots::new("http://host".into());
        let [first, second] =
            [&b"one"[..], b"two"].map(|jpeg| url::Url::parse(&snapshots.link(&jpeg.into(), file_time(0.0))).unwrap());
        let id = |link: &url::Url| link.path().strip_prefix("/snapshots/").unwrap().to_owned();
        let signature = first.query_pairs().last().unwrap().1;

        assert_eq!(snapshots.fetch(&id(&first), 3600, &signature, file_time(3600.0)).as_deref(), Some(&b"one"[..]));
        assert_eq!(snapshots.fetch(&id(&first), 3600, &signature, file_time(3601.0)), None);
        assert_eq!(snapshots.fetch(&id(&first), 9999, &signature, file_time(1.0)), None);
        assert_eq!(snapshots.fetch(&id(&second), 3600, &signature, file_time(1.0)), None);
    }
}
