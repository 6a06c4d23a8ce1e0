//! The other nodes on the broker, as their retained messages describe them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::answer::{Names, Remote};

/// Of nodes, and of cameras.
const MOST_KNOWN: usize = 4096;

pub const HEARTBEAT: Duration = Duration::from_secs(5);
/// A broker that went down together with a node never sends that node's will, and may have kept its `online`.
const SILENCE: Duration = Duration::from_secs(16);

pub struct Peers {
    node: String,
    /// When each last said that it was online, unless it has said otherwise since.
    statuses: BTreeMap<String, Option<Instant>>,
    owners: BTreeMap<String, String>,
    names: BTreeMap<String, Names>,
    cameras: Option<Arc<BTreeMap<String, Remote>>>,
}

fn note<T>(known: &mut BTreeMap<String, T>, key: &str, value: Option<T>) {
    known.remove(key);
    known.extend(value.filter(|_| known.len() < MOST_KNOWN).map(|value| (key.into(), value)));
}

impl Peers {
    pub fn new(node: &str) -> Self {
        let (statuses, owners, names) = Default::default();
        Self { node: node.into(), statuses, owners, names, cameras: None }
    }

    /// The silence may have been ours. Nothing is forgotten: a broker that has lost its retained messages must not make a
    /// dead node's cameras vanish.
    pub fn note_reconnected(&mut self) {
        self.statuses.values_mut().flatten().for_each(|heard| *heard = Instant::now());
    }

    pub fn note_status(&mut self, node: &str, is_online: Option<bool>) {
        note(&mut self.statuses, node, is_online.map(|is_online| is_online.then(Instant::now)));
    }

    pub fn note_owner(&mut self, camera: &str, node: Option<&str>) {
        note(&mut self.owners, camera, node.map(String::from));
        self.cameras = None;
    }

    pub fn note_names(&mut self, camera: &str, names: Option<Names>) {
        note(&mut self.names, camera, names);
        self.cameras = None;
    }

    pub fn cameras(&mut self) -> Arc<BTreeMap<String, Remote>> {
        let remote = |(camera, node): (&String, &String)| {
            (camera.clone(), Remote { node: node.clone(), names: self.names.get(camera).cloned().unwrap_or_default() })
        };
        self.cameras.get_or_insert_with(|| Arc::new(self.owners.iter().map(remote).collect())).clone()
    }

    /// This one included.
    pub fn nodes(&self) -> Vec<String> {
        let mut nodes = Vec::from_iter(self.statuses.keys().chain([&self.node]).cloned());
        nodes.sort();
        nodes
    }

    pub fn is_online(&self, node: &str) -> bool {
        self.statuses.get(node).copied().flatten().is_some_and(|heard| heard.elapsed() < SILENCE)
    }

    pub fn online(&self) -> Vec<String> {
        self.statuses.keys().filter(|node| self.is_online(node)).cloned().collect()
    }

    /// One that has never said is neither.
    pub fn is_offline(&self, node: &str) -> bool {
        self.statuses.contains_key(node) && !self.is_online(node)
    }

    /// Whether this node is the one to do what must be done only once. That is the first by name that is online.
    pub fn leads(&self) -> bool {
        !self.statuses.keys().any(|node| *node < self.node && self.is_online(node))
    }

    /// The same among the nodes that have cameras in question, unless none of them is online.
    pub fn leads_among(&self, others: &[String], has_cameras: bool) -> bool {
        match others.iter().filter(|node| self.is_online(node)).min() {
            Some(first) => has_cameras && self.node < *first,
            None => has_cameras || self.leads(),
        }
    }
}
