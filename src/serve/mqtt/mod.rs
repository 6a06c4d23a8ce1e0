//! The MQTT door.

mod door;
mod link;
mod outbox;
mod session;
mod topics;

pub use door::Door;
pub use link::Dialler;
pub use outbox::{Kind, Message, Outbox};
pub use session::stay_connected;
pub use topics::Topics;

use crate::config::Config;

/// What this node says of itself on the broker.
pub struct Publisher {
    pub outbox: Outbox,
    pub topics: Topics,
    pub node: String,
}

fn status(is_up: bool) -> &'static str {
    if is_up { "online" } else { "offline" }
}

impl Publisher {
    pub fn new(config: &Config) -> Self {
        Self { outbox: Outbox::default(), topics: Topics::new(&config.mqtt), node: config.node.to_string() }
    }

    pub fn node_is(&self, up: bool) {
        self.outbox.retain(self.topics.of_node(&self.node, "status"), status(up));
    }

    pub fn camera_is(&self, camera: &str, up: bool) {
        self.outbox.retain(self.topics.of_camera(camera, "node"), &self.node);
        self.outbox.retain(self.topics.of_camera(camera, "status"), status(up));
    }

    /// It has been taken out of the config.
    pub fn withdraw_camera(&self, camera: &str) {
        ["node", "status"].into_iter().for_each(|leaf| self.outbox.clear(self.topics.of_camera(camera, leaf)));
    }
}
