//! What this node says on the broker, and where.

use std::collections::{BTreeMap, HashSet};

use parking_lot::Mutex;
use serde_json::json;

use super::{Kind, Message, Outbox, Topics};
use crate::answer::{Evidence, Reply, Watched};
use crate::config::Config;
use crate::serve::desk::Desk;
use crate::serve::home_assistant::{Announcement, Discovery};
use crate::serve::peers::Peers;

/// Where a reply is to go.
pub struct Address {
    pub topic: String,
    pub correlation: Option<Vec<u8>>,
    /// The request named it.
    pub is_given: bool,
}

pub struct Publisher {
    pub outbox: Outbox,
    pub topics: Topics,
    pub node: String,
    pub discovery: Discovery,
    /// Each camera's latest evidence. Pictures are never retained, since `forget` could not reach them on the broker.
    shown: Mutex<BTreeMap<String, Evidence>>,
}

fn status(is_up: bool) -> &'static str {
    if is_up { "online" } else { "offline" }
}

impl Publisher {
    pub fn new(config: &Config) -> Self {
        let (topics, discovery) = (Topics::new(&config.mqtt), Discovery::new(config));
        Self { outbox: Outbox::default(), topics, node: config.node.to_string(), discovery, shown: Mutex::default() }
    }

    pub fn reply(&self, Address { topic, correlation, .. }: Address, reply: &Reply) {
        self.outbox.send(Message::new(Kind::Reply, topic, reply.json()).correlated(correlation));
    }

    pub fn node_is(&self, up: bool) {
        self.outbox.retain(self.topics.of_node(&self.node, "status"), status(up));
    }

    /// Every node says the same of it.
    pub fn announce_site(&self, peers: &Peers) {
        self.announce(self.discovery.of_site(&peers.nodes()));
    }

    pub fn announce_camera(&self, camera: &Watched) {
        self.outbox.retain(self.topics.of_camera(&camera.name, "names"), json!(camera.all_names()).to_string());
        self.outbox.retain(self.topics.of_camera(&camera.name, "node"), &self.node);
        self.announce(self.discovery.of_camera(&camera.name));
    }

    pub fn camera_is(&self, camera: &str, up: bool) {
        self.outbox.retain(self.topics.of_camera(camera, "status"), status(up));
    }

    /// It has been taken out of the config.
    pub fn withdraw_camera(&self, camera: &str) {
        self.withdraw("camera", camera);
        ["node", "names", "status", "counts"]
            .into_iter()
            .for_each(|leaf| self.outbox.clear(self.topics.of_camera(camera, leaf)));
        self.shown.lock().remove(camera);
    }

    pub fn watch_is(&self, watch: &str, state: &str, grounds: &Reply) {
        self.announce(self.discovery.of_watch(watch));
        self.outbox.retain(self.topics.of_watch(watch, "answer"), grounds.json());
        self.outbox.retain(self.topics.of_watch(watch, "state"), state);
    }

    /// Another node publishes it from now on.
    pub fn hand_over_watch(&self, watch: &str) {
        ["answer", "state"].into_iter().for_each(|leaf| self.outbox.disown(&self.topics.of_watch(watch, leaf)));
        self.outbox.disown(&self.discovery.topic("watch", watch));
    }

    pub fn withdraw_watch(&self, watch: &str, has_part: bool) {
        self.withdraw("watch", watch);
        ["answer", "state"].into_iter().for_each(|leaf| self.outbox.clear(self.topics.of_watch(watch, leaf)));
        if has_part {
            self.outbox.clear(self.topics.of_node(&self.node, &format!("watch/{watch}")));
        }
    }

    /// Gives Home Assistant the first picture from each of this node's cameras.
    pub fn show_evidence(&self, evidence: &[Evidence], desk: &Desk) {
        let (mut cameras, own) = (HashSet::new(), desk.cameras());
        for item in evidence
            .iter()
            .filter(|item| self.discovery.is_enabled && own.iter().any(|camera| camera.name == item.camera))
        {
            let picture = || desk.snapshots.follow(item.snapshot.as_ref()?, desk.clock.now());
            if let Some(jpeg) = (!cameras.contains(&item.camera)).then(picture).flatten() {
                cameras.insert(&item.camera);
                self.shown.lock().insert(item.camera.clone(), item.clone());
                self.outbox.send(Message::new(Kind::Event, self.topics.of_camera(&item.camera, "evidence"), jpeg));
            }
        }
    }

    /// After an erasure, which may cover any picture that is still waiting for the broker.
    pub fn withhold_evidence(&self) {
        self.outbox.withhold(|topic| topic.ends_with("/evidence"));
    }

    /// Another node may have written over these, while it took itself to lead.
    pub fn repeat_what_it_leads(&self) {
        self.outbox.repeat(|topic| topic.starts_with(&self.topics.named("watch/")) || self.discovery.is_ours(topic));
    }

    pub fn show_evidence_again(&self, desk: &Desk) {
        let shown = Vec::from_iter(self.shown.lock().values().cloned());
        self.show_evidence(&shown, desk);
    }

    fn announce(&self, (topic, config): Announcement) {
        if self.discovery.is_enabled {
            self.outbox.retain(topic, config);
        }
    }

    fn withdraw(&self, kind: &str, name: &str) {
        if self.discovery.is_enabled {
            self.outbox.clear(self.discovery.topic(kind, name));
        }
    }
}
