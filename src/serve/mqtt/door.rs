//! What is done with each message that arrives.

use std::sync::Arc;
use std::time::Instant;

use super::link::Received;
use super::topics::Incoming;
use super::{Kind, Message, Outbox, Publisher};
use crate::answer::{BadRequest, Cameras, Request};
use crate::metrics::METRICS;
use crate::serve::desk::Desk;

pub struct Door {
    pub publisher: Arc<Publisher>,
    pub desk: Arc<Desk>,
}

impl Door {
    pub(super) fn outbox(&self) -> &Outbox {
        &self.publisher.outbox
    }

    /// Readies it for a new connection, and returns what to subscribe to.
    pub(super) fn open(&self) -> Vec<String> {
        self.desk.elsewhere.lock().clear();
        let topics = &self.publisher.topics;
        vec![
            topics.of_node("+", "status"),
            topics.of_camera("+", "node"),
            topics.named("ask"),
            topics.of_camera("+", "ask"),
        ]
    }

    pub(super) fn receive(&self, message: Received) {
        let text = || String::from_utf8_lossy(&message.payload);
        match self.publisher.topics.incoming(&message.topic) {
            // A question that someone retained would otherwise be answered again at each start.
            Some(Incoming::Ask { .. }) if message.is_retained => {}
            Some(Incoming::Ask { camera }) => self.answer(&message, camera),
            Some(Incoming::Owner { camera }) => self.note_owner(&message, camera, &text()),
            // The will of an earlier connection can be late.
            Some(Incoming::Status { node })
                if node == self.publisher.node && text() != "online" && !self.desk.is_closed() =>
            {
                self.outbox().repeat(|topic| topic == message.topic)
            }
            _ => {}
        }
    }

    fn answer(&self, message: &Received, camera: Option<&str>) {
        let arrival = Instant::now();
        let (topic, request) = self.address(message, camera);
        let (publisher, desk, correlation) = (self.publisher.clone(), self.desk.clone(), message.correlation.clone());
        METRICS.mqtt_requests.inc();
        tokio::spawn(async move {
            let reply = desk.reply(request, arrival).await;
            if !reply.is_for_other_nodes() {
                publisher.outbox.send(Message::new(Kind::Reply, topic, reply.json()).correlated(correlation));
            }
        });
    }

    /// Where the reply goes, and the request with its topic's camera.
    fn address(&self, message: &Received, camera: Option<&str>) -> (String, Result<Request, BadRequest>) {
        let (topics, parsed) = (&self.publisher.topics, Request::parse_from_network(&message.payload));
        let request = parsed.as_ref().unwrap_or_else(|bad| &bad.request);
        let usual = topics.named("answer");
        let topic = message.response_topic.clone().or(request.reply_to.clone()).unwrap_or(usual.clone());
        if !topics.allows_reply_to(&topic) {
            let cause = format!(
                "replies may go only to a topic under {}, or one that `mqtt.reply_topics` allows",
                topics.named("reply/")
            );
            return (usual, Err(request.refused(cause)));
        }
        let camera = camera.map(|name| Cameras::One(name.into()));
        (topic, parsed.map(|request| Request { camera: camera.or(request.camera), ..request }))
    }

    fn note_owner(&self, message: &Received, camera: &str, node: &str) {
        let mut elsewhere = self.desk.elsewhere.lock();
        elsewhere.remove(camera);
        match (self.desk.cameras().iter().any(|own| own.name == camera), node == self.publisher.node) {
            _ if node.is_empty() => {}
            (true, true) => {}
            (true, false) => tracing::warn!(
                "node {node:?} also claims camera {camera}; a camera's name must be unique on the broker"
            ),
            (false, true) if message.is_retained => self.publisher.withdraw_camera(camera),
            (false, true) => tracing::warn!("another daemon is also called {node}; give each its own `node`"),
            (false, false) => _ = elsewhere.insert(camera.into(), node.into()),
        }
    }
}
