//! Our devices and entities, for Home Assistant's MQTT discovery. Their ids come from names in the config alone, so
//! they outlast upgrades, and a camera's move to another node.

use serde_json::{Value, json};

use super::mqtt::Topics;
use crate::config::Config;

pub struct Discovery {
    pub is_enabled: bool,
    /// Home Assistant's prefix.
    root: String,
    /// Ours, as it may stand in an id.
    site: String,
    topics: Topics,
    node: String,
}

/// A topic, and what to retain there.
pub type Announcement = (String, String);

impl Discovery {
    pub fn new(config: &Config) -> Self {
        Self {
            is_enabled: config.home_assistant.enabled,
            root: config.home_assistant.discovery_prefix.0.clone(),
            site: config.mqtt.prefix.0.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_"),
            topics: Topics::new(&config.mqtt),
            node: config.node.to_string(),
        }
    }

    pub fn status_topic(&self) -> String {
        format!("{}/status", self.root)
    }

    pub fn every_device(&self) -> String {
        format!("{}/device/+/config", self.root)
    }

    pub fn topic(&self, kind: &str, name: &str) -> String {
        format!("{}/device/{}_{kind}_{name}/config", self.root, self.site)
    }

    pub fn is_ours(&self, topic: &str) -> bool {
        topic.starts_with(&format!("{}/device/{}_", self.root, self.site))
    }

    /// Whether it is something that this node announced.
    pub fn is_of_this_node(&self, topic: &str, payload: &[u8]) -> bool {
        self.is_ours(topic) && String::from_utf8_lossy(payload).contains(&self.topics.of_node(&self.node, "status"))
    }

    /// Each component is its key, its platform and its own settings.
    fn device(&self, kind: &str, name: &str, device: Value, components: Vec<(&str, &str, Value)>) -> Announcement {
        let entities = components.into_iter().map(|(key, platform, mut settings)| {
            let object = match kind {
                "camera" => format!("{}_{name}_{key}", self.site),
                "watch" => format!("{}_{name}", self.site),
                _ => format!("{}_{key}", self.site),
            };
            settings["platform"] = platform.into();
            settings["unique_id"] = format!("{}/{kind}/{name}/{key}", self.site).into();
            settings["default_entity_id"] = format!("{platform}.{}", object.to_lowercase().replace('-', "_")).into();
            (key.to_owned(), settings)
        });
        let origin = json!({"name": "eyewitness", "sw_version": env!("CARGO_PKG_VERSION")});
        let config = json!({"device": device, "origin": origin, "components": Value::from_iter(entities)});
        (self.topic(kind, name), config.to_string())
    }

    fn site_device(&self) -> Value {
        json!({"identifiers": [self.site], "name": self.site, "manufacturer": "eyewitness"})
    }

    fn online(&self, node: &str) -> Value {
        json!({"topic": self.topics.of_node(node, "status")})
    }

    /// Asking, which works while any of these nodes does.
    pub fn of_site(&self, nodes: &[String]) -> Announcement {
        let answers = self.topics.named("site/answer");
        let mut components = vec![
            ("ask", "text", json!({"name": "Ask", "icon": "mdi:cctv", "command_topic": self.topics.named("site/ask")})),
            (
                "last_answer",
                "sensor",
                json!({"name": "Last answer", "icon": "mdi:message-text", "state_topic": answers,
                    "value_template": "{{ value_json.text[:255] }}", "json_attributes_topic": answers}),
            ),
            (
                "answer",
                "event",
                json!({"name": "Answer", "state_topic": answers, "event_types": ["answered", "unsure", "declined", "error"],
                    "value_template": "{{ dict(value_json, event_type=value_json.status) | to_json }}"}),
            ),
        ];
        for (.., settings) in &mut components {
            settings["availability"] = nodes.iter().map(|node| self.online(node)).collect();
            settings["availability_mode"] = "any".into();
        }
        self.device("site", "all", self.site_device(), components)
    }

    pub fn of_camera(&self, camera: &str) -> Announcement {
        let (topic, node) = (|leaf| self.topics.of_camera(camera, leaf), self.online(&self.node));
        let count = |key, name, icon| {
            let settings = json!({"name": name, "icon": icon, "state_topic": topic("counts"), "state_class": "measurement",
                "value_template": format!("{{{{ value_json.{key} }}}}"),
                "availability": [node, {"topic": topic("status")}], "availability_mode": "all"});
            (key, "sensor", settings)
        };
        let components = vec![
            count("people", "People", "mdi:account"),
            count("vehicles", "Vehicles", "mdi:car"),
            count("animals", "Animals", "mdi:paw"),
            (
                "connected",
                "binary_sensor",
                json!({"name": "Connected", "device_class": "connectivity", "entity_category": "diagnostic",
                    "state_topic": topic("status"), "payload_on": "online", "payload_off": "offline", "availability": [node]}),
            ),
            (
                "evidence",
                "image",
                json!({"name": "Evidence", "image_topic": topic("evidence"), "content_type": "image/jpeg", "availability": [node]}),
            ),
            (
                "comings",
                "event",
                json!({"name": "Comings and goings", "state_topic": topic("event"), "event_types": ["arrived", "left"],
                    "value_template": "{{ dict(value_json, event_type=value_json.type) | to_json }}", "availability": [node]}),
            ),
        ];
        let device = json!({"identifiers": [format!("{}/camera/{camera}", self.site)], "name": format!("{} {camera}", self.site),
            "manufacturer": "eyewitness", "model": "camera"});
        self.device("camera", camera, device, components)
    }

    pub fn of_watch(&self, watch: &str) -> Announcement {
        let state = self.topics.of_watch(watch, "state");
        let is_known =
            json!({"topic": state, "value_template": "{{ 'online' if value in ['on', 'off'] else 'offline' }}"});
        let settings = json!({"name": watch.replace(['_', '-'], " "), "icon": "mdi:eye", "state_topic": state,
            "value_template": "{{ value | upper if value in ['on', 'off'] else 'None' }}",
            "json_attributes_topic": self.topics.of_watch(watch, "answer"),
            "availability": [self.online(&self.node), is_known], "availability_mode": "all"});
        self.device("watch", watch, self.site_device(), vec![("state", "binary_sensor", settings)])
    }
}
