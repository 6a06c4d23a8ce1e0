//! Puts a request to the other nodes that have cameras in question, and merges their replies with ours.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::desk::Desk;
use super::mqtt::{Kind, Message, Publisher};
use crate::answer::{BadRequest, Reply, Request, merged};

/// A node that is busy with the network takes a twentieth of this.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Gatherer {
    pub desk: Arc<Desk>,
    pub publisher: Arc<Publisher>,
    /// By the id that the request was sent on with.
    waiting: Mutex<HashMap<u64, mpsc::Sender<Reply>>>,
}

/// Takes its place off the list, even if whoever asked hangs up.
struct Ticket<'a>(&'a Gatherer, u64);

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.0.waiting.lock().remove(&self.1);
    }
}

impl Gatherer {
    pub fn new(desk: Arc<Desk>, publisher: Arc<Publisher>) -> Self {
        Self { desk, publisher, waiting: Mutex::default() }
    }

    pub async fn reply(&self, request: Result<Request, BadRequest>, arrival: Instant) -> Reply {
        let passed_on = request.as_ref().ok().cloned();
        match (self.desk.reply(request, arrival).await, passed_on) {
            ((own, Some(query)), Some(request)) if !own.other_nodes.is_empty() => {
                let others = self.collect(request, &own.other_nodes).await;
                merged(&query, own, others).timed_from(arrival)
            }
            ((own, _), _) => own,
        }
    }

    async fn collect(&self, request: Request, nodes: &[String]) -> Vec<Reply> {
        let Publisher { outbox, topics, node, .. } = &*self.publisher;
        let nodes = Vec::from_iter(
            nodes.iter().filter(|node| outbox.is_connected() && !self.desk.peers.lock().is_offline(node)),
        );
        let (ticket, (arrived, mut arrivals)) = (Ticket(self, rand::random()), mpsc::channel(nodes.len().max(1)));
        self.waiting.lock().insert(ticket.1, arrived);
        let request = Request { id: ticket.1.into(), reply_to: Some(topics.of_gathering(node)), ..request }.json();
        nodes.iter().for_each(|node| outbox.send(Message::new(Kind::Event, topics.of_node(node, "ask"), &request)));

        let (mut replies, deadline) = (Vec::<Reply>::new(), tokio::time::Instant::now() + PATIENCE);
        while replies.len() < nodes.len()
            && let Ok(Some(reply)) = tokio::time::timeout_at(deadline, arrivals.recv()).await
        {
            if nodes.contains(&&reply.node) && replies.iter().all(|earlier| earlier.node != reply.node) {
                replies.push(reply);
            }
        }
        replies.sort_by(|a, b| a.node.cmp(&b.node));
        replies
    }

    pub fn note_reply(&self, reply: Reply) {
        if let Some(waiting) = reply.id.as_u64().and_then(|id| self.waiting.lock().get(&id).cloned()) {
            let _ = waiting.try_send(reply);
        }
    }
}
