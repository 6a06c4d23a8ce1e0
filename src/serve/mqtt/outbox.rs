//! All that we publish. A message stays here until the broker has acknowledged it, and states stay for good, so that a
//! broker which restarts loses none of either. Nothing that calls this ever waits.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::metrics::METRICS;

/// Room for a hundred thousand replies.
const MOST_BYTES: usize = 64 << 20;
/// By then, whoever was waiting has given up.
const STALE: Duration = Duration::from_secs(300);
/// A message that the broker hangs up on must not keep it doing so.
const MOST_ATTEMPTS: u8 = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    State,
    /// The removal of a state.
    Clearance,
    Reply,
    Event,
}

#[derive(Clone)]
pub struct Message {
    pub kind: Kind,
    pub topic: String,
    pub payload: Arc<[u8]>,
    pub correlation: Option<Vec<u8>>,
    queued: Instant,
    attempts: u8,
}

impl Message {
    pub fn new(kind: Kind, topic: String, payload: impl AsRef<[u8]>) -> Self {
        Self { kind, topic, payload: payload.as_ref().into(), correlation: None, queued: Instant::now(), attempts: 0 }
    }

    pub fn correlated(self, correlation: Option<Vec<u8>>) -> Self {
        Self { correlation, ..self }
    }

    pub fn is_retained(&self) -> bool {
        [Kind::State, Kind::Clearance].contains(&self.kind)
    }

    /// No less than its packet.
    pub fn bytes(&self) -> usize {
        64 + self.topic.len() + self.payload.len() + self.correlation.as_ref().map_or(0, Vec::len)
    }

    fn note_dropped(&self, cause: &str) {
        METRICS.mqtt_dropped.inc();
        // A flood of messages must not become a flood of lines.
        if METRICS.mqtt_dropped.get().is_power_of_two() {
            tracing::warn!("dropped a message for {}: {cause}", self.topic);
        }
    }
}

#[derive(Default)]
struct Queues {
    states: BTreeMap<String, Arc<[u8]>>,
    waiting: VecDeque<Message>,
    /// Brokers acknowledge in the order that they receive.
    unacknowledged: VecDeque<Message>,
    waiting_bytes: usize,
    connected: bool,
}

#[derive(Default)]
pub struct Outbox {
    queues: Mutex<Queues>,
    filled: Notify,
}

impl Outbox {
    pub fn send(&self, message: Message) {
        self.push(&mut self.queues.lock(), message);
    }

    fn push(&self, queues: &mut Queues, message: Message) {
        if message.kind == Kind::State && !queues.connected {
            return;
        }
        queues.waiting_bytes += message.bytes();
        queues.waiting.push_back(message);
        while queues.waiting_bytes > MOST_BYTES
            && let Some(oldest) = queues.waiting.pop_front()
        {
            queues.waiting_bytes -= oldest.bytes();
            oldest.note_dropped("the broker is away, or is not keeping up");
        }
        self.filled.notify_one();
    }

    /// Publishes it if it has changed, and again on each connection.
    pub fn retain(&self, topic: String, payload: impl AsRef<[u8]>) {
        let mut queues = self.queues.lock();
        if queues.states.get(&topic).is_none_or(|held| **held != *payload.as_ref()) {
            let message = Message::new(Kind::State, topic, payload);
            queues.states.insert(message.topic.clone(), message.payload.clone());
            self.push(&mut queues, message);
        }
    }

    pub fn clear(&self, topic: String) {
        let mut queues = self.queues.lock();
        queues.states.remove(&topic);
        self.push(&mut queues, Message::new(Kind::Clearance, topic, ""));
    }

    /// Drops these events, if they have not gone yet.
    pub fn withhold(&self, is_unwanted: impl Fn(&str) -> bool) {
        let queues = &mut *self.queues.lock();
        queues.waiting.retain(|message| message.kind != Kind::Event || !is_unwanted(&message.topic));
        queues.waiting_bytes = queues.waiting.iter().map(Message::bytes).sum();
    }

    /// Leaves it on the broker, for another node to keep.
    pub fn disown(&self, topic: &str) {
        self.queues.lock().states.remove(topic);
    }

    pub fn holds_other_than(&self, topic: &str, payload: &[u8]) -> bool {
        self.queues.lock().states.get(topic).is_some_and(|held| **held != *payload)
    }

    /// Publishes these of our states again.
    pub fn repeat(&self, is_wanted: impl Fn(&str) -> bool) {
        let mut queues = self.queues.lock();
        let states = queues.states.iter().filter(|(topic, _)| is_wanted(topic));
        for message in Vec::from_iter(states.map(|(topic, payload)| Message::new(Kind::State, topic.clone(), payload)))
        {
            self.push(&mut queues, message);
        }
    }

    pub fn is_connected(&self) -> bool {
        self.queues.lock().connected
    }

    pub fn is_empty(&self) -> bool {
        let queues = self.queues.lock();
        queues.waiting.is_empty() && queues.unacknowledged.is_empty()
    }

    pub(super) fn note_connected(&self) {
        self.queues.lock().connected = true;
        METRICS.broker_connected.set(1);
        self.repeat(|_| true);
    }

    pub(super) fn note_disconnected(&self) {
        METRICS.broker_connected.set(0);
        let queues = &mut *self.queues.lock();
        queues.connected = false;
        queues.unacknowledged.front_mut().into_iter().for_each(|first| first.attempts += 1);
        let unsent = queues.unacknowledged.drain(..).chain(queues.waiting.drain(..));
        queues.waiting = unsent.filter(|message| message.kind != Kind::State).collect();
        queues.waiting_bytes = queues.waiting.iter().map(Message::bytes).sum();
    }

    /// The caller must publish it, or lose the connection.
    pub(super) async fn next(&self, most_bytes: usize) -> Message {
        loop {
            if let Some(message) = self.take(most_bytes) {
                return message;
            }
            self.filled.notified().await;
        }
    }

    fn take(&self, most_bytes: usize) -> Option<Message> {
        let mut queues = self.queues.lock();
        loop {
            let message = queues.waiting.pop_front()?;
            queues.waiting_bytes -= message.bytes();
            match () {
                _ if message.bytes() > most_bytes => message.note_dropped("it is over the broker's limit on size"),
                _ if message.attempts >= MOST_ATTEMPTS => message.note_dropped("the broker keeps hanging up on it"),
                _ if message.queued.elapsed() > STALE && !message.is_retained() => {
                    message.note_dropped("the broker was away for too long")
                }
                _ => {
                    queues.unacknowledged.push_back(message.clone());
                    return Some(message);
                }
            }
        }
    }

    /// Returns the topic of what was acknowledged.
    pub(super) fn note_acknowledged(&self) -> Option<String> {
        let message = self.queues.lock().unacknowledged.pop_front()?;
        METRICS.mqtt_replies.inc_by((message.kind == Kind::Reply).into());
        Some(message.topic)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drained(outbox: &Outbox) -> Vec<String> {
        let shown = |message: Message| format!("{} {}", message.topic, String::from_utf8_lossy(&message.payload));
        std::iter::from_fn(|| outbox.take(1000)).map(shown).collect()
    }

    #[test]
    fn a_new_connection_gets_what_was_not_acknowledged_and_each_states_latest_value() {
        let outbox = Outbox::default();
        outbox.note_connected();
        ["1", "2"].into_iter().for_each(|reply| outbox.send(Message::new(Kind::Reply, "answer".into(), reply)));
        outbox.send(Message::new(Kind::Event, "picture".into(), [0; 2000]));
        ["on", "on"].into_iter().for_each(|state| outbox.retain("state".into(), state));
        assert_eq!(drained(&outbox), ["answer 1", "answer 2", "state on"]);

        outbox.note_acknowledged();
        outbox.note_disconnected();
        ["unknown", "off"].into_iter().for_each(|state| outbox.retain("state".into(), state));
        for _ in 1..MOST_ATTEMPTS {
            outbox.note_connected();
            assert_eq!(drained(&outbox), ["answer 2", "state off"]);
            outbox.note_disconnected();
        }
        outbox.note_connected();
        assert_eq!(drained(&outbox), ["state off"]);
    }
}
