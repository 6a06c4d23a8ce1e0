//! The topics, under the configured prefix.

use crate::config::{Mqtt, Name, TopicFilter};

const MOST_TOPIC_BYTES: usize = 256;
/// Mosquitto drops a client that publishes more than 200 levels deep.
const MOST_LEVELS: usize = 32;

/// Who a request is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience<'a> {
    EachNode,
    Camera(&'a str),
    /// This one alone.
    Node,
    /// The node that leads, on behalf of all.
    Site,
}

pub enum Incoming<'a> {
    Ask(Audience<'a>),
    /// Another node's reply to a request that we passed on.
    Gathered,
    SiteAnswer,
    Owner {
        camera: &'a str,
    },
    Names {
        camera: &'a str,
    },
    Status {
        node: &'a str,
    },
    Watches {
        node: &'a str,
    },
    Part {
        node: &'a str,
        watch: &'a str,
    },
    Set {
        watch: &'a str,
    },
    State {
        watch: &'a str,
    },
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

    pub fn of_watch(&self, watch: &str, leaf: &str) -> String {
        self.named(&format!("watch/{watch}/{leaf}"))
    }

    pub fn of_gathering(&self, node: &str) -> String {
        self.named(&format!("reply/node/{node}"))
    }

    /// A broker sends retained messages in this order, so the nodes and their cameras are known before any watch is set.
    pub fn subscriptions(&self, node: &str) -> Vec<String> {
        let shared = [
            "node/+/status",
            "node/+/alive",
            "camera/+/names",
            "camera/+/node",
            "node/+/watches",
            "node/+/watch/+",
            "watch/+/state",
            "watch/+/set",
            "ask",
            "camera/+/ask",
            "site/ask",
            "site/answer",
        ];
        shared
            .map(|rest| self.named(rest))
            .into_iter()
            .chain([self.of_node(node, "ask"), self.of_gathering(node)])
            .collect()
    }

    /// A name that we may go on to put in a topic is checked here.
    pub fn incoming<'a>(&self, topic: &'a str) -> Option<Incoming<'a>> {
        Some(match Vec::from_iter(topic.strip_prefix(&self.prefix)?.split('/'))[..] {
            ["ask"] => Incoming::Ask(Audience::EachNode),
            ["camera", camera, "ask"] => Incoming::Ask(Audience::Camera(camera)),
            ["node", _, "ask"] => Incoming::Ask(Audience::Node),
            ["site", "ask"] => Incoming::Ask(Audience::Site),
            ["site", "answer"] => Incoming::SiteAnswer,
            ["reply", "node", _] => Incoming::Gathered,
            ["watch", watch, "set"] => Incoming::Set { watch },
            [_, name, ..] if !Name::is_valid(name) => return None,
            ["camera", camera, "node"] => Incoming::Owner { camera },
            ["camera", camera, "names"] => Incoming::Names { camera },
            ["node", node, "status" | "alive"] => Incoming::Status { node },
            ["node", node, "watches"] => Incoming::Watches { node },
            ["node", node, "watch", watch] => Incoming::Part { node, watch },
            ["watch", watch, "state"] => Incoming::State { watch },
            _ => return None,
        })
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
