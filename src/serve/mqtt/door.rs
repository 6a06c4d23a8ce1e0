//! What is done with each message that arrives.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use serde::de::DeserializeOwned;
use tokio::task::spawn_blocking;

use super::link::Received;
use super::topics::{Audience, Incoming};
use super::{Address, Outbox, Publisher};
use crate::answer::{BadRequest, Reason, Reply, Request, merged};
use crate::config::{Cameras, Name};
use crate::metrics::METRICS;
use crate::serve::desk::Desk;
use crate::serve::gather::Gatherer;
use crate::serve::herald::Task;

/// Home Assistant subscribes to an entity's topics a little after it has been told of the entity.
const SUBSCRIBING: Duration = Duration::from_secs(3);

pub struct Door {
    publisher: Arc<Publisher>,
    desk: Arc<Desk>,
    gatherer: Arc<Gatherer>,
    herald: Sender<Task>,
}

/// `None` for one that has been cleared, or that is not ours.
fn json_in<T: DeserializeOwned>(message: &Received) -> Option<T> {
    serde_json::from_slice(&message.payload).ok()
}

impl Door {
    pub fn new(gatherer: Arc<Gatherer>, herald: Sender<Task>) -> Self {
        Self { publisher: gatherer.publisher.clone(), desk: gatherer.desk.clone(), gatherer, herald }
    }

    pub(super) fn outbox(&self) -> &Outbox {
        &self.publisher.outbox
    }

    /// Readies it for a new connection, and returns what to subscribe to.
    pub(super) fn open(&self) -> Vec<String> {
        self.desk.peers.lock().note_reconnected();
        let Publisher { topics, node, discovery, .. } = &*self.publisher;
        let of_home_assistant = if discovery.is_enabled { discovery.status_topic() } else { discovery.every_device() };
        [topics.subscriptions(node), vec![of_home_assistant]].concat()
    }

    pub(super) fn receive(&self, message: Received) {
        let Some(incoming) = self.publisher.topics.incoming(&message.topic) else {
            return self.hear_home_assistant(&message);
        };
        let (own, text) = (self.publisher.node.as_str(), str::from_utf8(&message.payload).unwrap_or("?"));
        match incoming {
            // A question that someone retained would otherwise be answered again at each start.
            Incoming::Ask(_) | Incoming::SiteAnswer | Incoming::Gathered if message.is_retained => {}
            Incoming::Ask(audience) => self.answer(&message, audience),
            Incoming::Gathered => json_in(&message).into_iter().for_each(|reply| self.gatherer.note_reply(reply)),
            Incoming::SiteAnswer => {
                let (publisher, desk) = (self.publisher.clone(), self.desk.clone());
                json_in::<Reply>(&message)
                    .map(|reply| spawn_blocking(move || publisher.show_evidence(&reply.evidence, &desk)));
            }
            Incoming::Owner { camera } => self.note_owner(&message, camera, text),
            Incoming::Names { camera } => self.desk.peers.lock().note_names(camera, json_in(&message)),
            // The will of an earlier connection can be late.
            Incoming::Status { node } if node == own && text != "online" && !self.desk.is_closed() => {
                self.outbox().repeat(|topic| topic == message.topic)
            }
            Incoming::Status { node } | Incoming::Watches { node } | Incoming::Part { node, .. } if node == own => {}
            Incoming::Status { node } => {
                self.desk.peers.lock().note_status(node, (!text.is_empty()).then_some(text == "online"))
            }
            Incoming::Watches { node } => self.hand_on(Task::List { node: node.into(), list: json_in(&message) }),
            Incoming::Part { node, watch } => {
                self.hand_on(Task::Part { node: node.into(), watch: watch.into(), part: json_in(&message) })
            }
            Incoming::State { watch } => self.note_watch_state(&message, watch, text),
            Incoming::Set { watch } => self.set_watch(&message, watch, text),
        }
    }

    fn hear_home_assistant(&self, message: &Received) {
        let (publisher, desk) = (self.publisher.clone(), self.desk.clone());
        let discovery = &self.publisher.discovery;
        let is_shared = message.topic == discovery.topic("site", "all") && self.desk.peers.lock().nodes().len() > 1;
        if !discovery.is_enabled && !is_shared && discovery.is_of_this_node(&message.topic, &message.payload) {
            self.outbox().clear(message.topic.clone());
        } else if discovery.is_enabled && message.topic == discovery.status_topic() && message.payload == b"online" {
            self.outbox().repeat(|topic| discovery.is_ours(topic));
            tokio::spawn(async move {
                tokio::time::sleep(SUBSCRIBING).await;
                spawn_blocking(move || publisher.show_evidence_again(&desk));
            });
        }
    }

    fn answer(&self, message: &Received, audience: Audience) {
        let (arrival, is_of_site) = (Instant::now(), audience == Audience::Site);
        if is_of_site && !self.desk.peers.lock().leads() {
            return;
        }
        let (address, mut request) = self.address(message, if is_of_site { "site/answer" } else { "answer" });
        if let (Audience::Camera(name), Ok(request)) = (audience, &mut request) {
            request.camera = Some(Cameras::One(name.into()));
        }
        let (gatherer, is_ours_alone) = (self.gatherer.clone(), audience == Audience::Node);
        METRICS.mqtt_requests.inc();
        tokio::spawn(async move {
            let reply = match () {
                _ if is_of_site => Some(gatherer.reply(request, arrival).await),
                _ if is_ours_alone => Some(gatherer.desk.reply(request, arrival).await.0.for_merging()),
                _ => own_share(&gatherer.desk, request, arrival).await,
            };
            reply.into_iter().zip([address]).for_each(|(reply, address)| gatherer.publisher.reply(address, &reply));
        });
    }

    /// Where the reply goes, and the request.
    fn address(&self, message: &Received, usual: &str) -> (Address, Result<Request, BadRequest>) {
        let (topics, parsed) = (&self.publisher.topics, Request::parse_from_network(&message.payload));
        let request = parsed.as_ref().unwrap_or_else(|bad| &bad.request);
        let address = |given: Option<String>| Address {
            is_given: given.is_some(),
            topic: given.unwrap_or_else(|| topics.named(usual)),
            correlation: message.correlation.clone(),
        };
        match message.response_topic.clone().or(request.reply_to.clone()) {
            Some(topic) if !topics.allows_reply_to(&topic) => {
                let allowed =
                    format!("a topic under {}, or one that `mqtt.reply_topics` allows", topics.named("reply/"));
                (address(None), Err(request.refused(format!("replies may go only to {allowed}"))))
            }
            given => (address(given), parsed),
        }
    }

    fn set_watch(&self, message: &Received, name: &str, text: &str) {
        let (address, request) = self.address(message, "answer");
        let request = if text.trim().is_empty() { Ok(None) } else { request.map(Some) };
        let named = |request: Option<Request>| match Name::try_from(name.to_owned()) {
            Ok(name) => Ok((name.to_string(), request)),
            Err(cause) => Err(request.unwrap_or_default().refused(cause)),
        };
        match request.and_then(named) {
            Ok((watch, request)) => self.hand_on(Task::Set { watch, request: request.map(Box::new), address }),
            Err(bad) if self.desk.peers.lock().leads() => {
                self.publisher.reply(address, &Reply::bad_request(&bad, &self.publisher.node))
            }
            Err(_) => {}
        }
    }

    fn note_watch_state(&self, message: &Received, watch: &str, state: &str) {
        // A node that is starting or stopping may have written over ours. Only the unknown and the cleared
        // are answered, so that two nodes cannot keep correcting each other.
        if ["unknown", ""].contains(&state) && self.outbox().holds_other_than(&message.topic, &message.payload) {
            self.outbox()
                .repeat(|topic| topic == message.topic || topic == self.publisher.discovery.topic("watch", watch));
        }
        self.hand_on(Task::State { watch: watch.into(), state: state.into(), is_retained: message.is_retained });
    }

    fn hand_on(&self, task: Task) {
        if let Err(error) = self.herald.try_send(task)
            && let Task::Set { request, address, .. } = error.into_inner()
        {
            self.publisher.reply(address, &self.desk.overloaded(&request.unwrap_or_default()));
        }
    }

    fn note_owner(&self, message: &Received, camera: &str, node: &str) {
        let (is_ours, is_us) = (self.desk.cameras().iter().any(|own| own.name == camera), node == self.publisher.node);
        let is_anothers = !is_ours && !is_us && Name::is_valid(node);
        self.desk.peers.lock().note_owner(camera, is_anothers.then_some(node));
        match (is_ours, is_us) {
            // It has moved here, and its last owner has withdrawn it.
            (true, false) if node.is_empty() => self.outbox().repeat(|topic| topic.contains(camera)),
            (true, false) if !message.is_retained => tracing::warn!(
                "node {node:?} also claims camera {camera}; a camera's name must be unique on the broker"
            ),
            (false, true) if message.is_retained => self.publisher.withdraw_camera(camera),
            (false, true) => tracing::warn!("another daemon is also called {node}; give each its own `node`"),
            _ => {}
        }
    }
}

/// Every node has had this request. Each replies for its own cameras, and the one that leads for what is nobody's.
async fn own_share(desk: &Arc<Desk>, request: Result<Request, BadRequest>, arrival: Instant) -> Option<Reply> {
    let named = request.as_ref().ok().and_then(|request| request.camera.clone());
    let (reply, query) = desk.reply(request, arrival).await;
    let mut peers = desk.peers.lock();
    let is_anothers = named.is_some_and(|named| named.names().iter().all(|name| peers.cameras().contains_key(name)));
    match (reply.reason, query) {
        (Some(Reason::Overloaded), _) if is_anothers => None,
        (_, Some(query)) if reply.is_for_other_nodes() => {
            let is_orphaned = peers.leads() && reply.other_nodes.iter().all(|node| peers.is_offline(node));
            is_orphaned.then(|| merged(&query, reply, Vec::new()))
        }
        (Some(Reason::BadRequest | Reason::UnknownCamera), _) => peers.leads().then_some(reply),
        _ => Some(reply),
    }
}
