//! The topics, under the configured prefix.

use crate::config::{Mqtt, TopicFilter};

const MOST_TOPIC_BYTES: usize = 256;
/// Mosquitto drops a client that publishes more than 200 levels deep.
const MOST_LEVELS: usize = 32;

#[derive(Debug, PartialEq)]
pub enum Incoming<'a> {
    Ask { camera: Option<&'a str> },
    Owner { camera: &'a str },
    Status { node: &'a str },
}

pub struct Topics {
    prefix: String,
    reply_filters: Vec<TopicFilter>,
}

impl Topics {
    pub fn new(settings: &Mqtt) -> Self {
        Self { prefix: format!("{}/", settings.prefix.0), reply_filters: settings.reply_topics.clone() }
    }

    pub fn named(&self, rest: &str) -> String {
        format!("{}{rest}", self.prefix)
    }

    pub fn of_camera(&self, camera: &str, leaf: &str) -> String {
        self.named(&format!("camera/{camera}/{leaf}"))
    }

    pub fn of_node(&self, node: &str, leaf: &str) -> String {
        self.named(&format!("node/{node}/{leaf}"))
    }

    pub fn incoming<'a>(&self, topic: &'a str) -> Option<Incoming<'a>> {
        match Vec::from_iter(topic.strip_prefix(&self.prefix)?.split('/'))[..] {
            ["ask"] => Some(Incoming::Ask { camera: None }),
            ["camera", camera, "ask"] => Some(Incoming::Ask { camera: Some(camera) }),
            ["camera", camera, "node"] => Some(Incoming::Owner { camera }),
            ["node", node, "status"] => Some(Incoming::Status { node }),
            _ => None,
        }
    }

    /// A request must not be able to have us publish on a lock's command topic, or on our own.
    pub fn allows_reply_to(&self, topic: &str) -> bool {
        let well_formed = topic.len() <= MOST_TOPIC_BYTES
            && topic.split('/').count() <= MOST_LEVELS
            && topic.chars().all(|letter| {
                (letter.is_ascii_graphic() || letter.is_alphanumeric() || letter == ' ') && !"+#".contains(letter)
            });
        well_formed
            && match topic.strip_prefix(&self.prefix) {
                Some(rest) => rest == "answer" || rest == "reply" || rest.starts_with("reply/"),
                // `matches` slices off the first byte.
                None => {
                    topic.is_char_boundary(1)
                        && self.reply_filters.iter().any(|filter| rumqttc::matches(topic, &filter.0))
                }
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    #[test]
    fn replies_go_only_where_they_are_allowed() {
        let topics = |config| Topics::new(&Config::parse(config).unwrap().mqtt);
        let (usual, wide) = (topics(""), topics("mqtt.reply_topics = ['#']"));
        assert!(usual.allows_reply_to("eyewitness/reply/küche/7"));
        assert!(!usual.allows_reply_to("home/door/unlock") && wide.allows_reply_to("home/door/unlock"));
        for topic in [
            "eyewitness/ask",
            "eyewitness/replyx",
            "eyewitness/reply/#",
            "eyewitness/reply/\0",
            "",
            "é",
            "$SYS/x",
            &"a/".repeat(99),
        ] {
            assert!(!usual.allows_reply_to(topic) && !wide.allows_reply_to(topic), "{topic}");
        }
    }
}
