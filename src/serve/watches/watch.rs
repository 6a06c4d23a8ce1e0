//! One standing question, and what this node last made of it.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use serde_json::Value;

use super::debounce::{Debounce, State};
use super::register::Definition;
use crate::answer::{Reason, Reply, Site, Standing, Status, merged};
use crate::clock::Span;
use crate::question::Intent;
use crate::serve::desk::Desk;

pub const NOT_YES_OR_NO: &str = "a watch needs a question whose answer is yes or no, such as \"is anyone there?\"";

pub struct Watch {
    pub definition: Definition,
    pub standing: Standing,
    pub debounce: Debounce,
    pub due: Instant,
    /// Whether this node publishes its state.
    pub is_led: bool,
    /// What we last told the other nodes of our own cameras.
    pub told: Option<Gist>,
    /// What we last published as the reason for its state.
    pub shown: Option<(State, Option<Reason>)>,
    /// The latest answer's sentence.
    pub text: String,
}

/// All of a reply that bears on a watch's state.
pub type Gist = (Option<Reason>, Option<String>, Option<usize>, bool);

pub fn gist(reply: &Reply) -> Gist {
    (reply.reason, reply.answer.clone(), reply.count, reply.basis.candidates > 0)
}

/// `None` is weak evidence.
pub fn state_by(reply: &Reply) -> Option<State> {
    match (reply.value.as_bool(), reply.reason) {
        (Some(holds), _) => Some(if holds { State::On } else { State::Off }),
        (None, Some(Reason::WeakEvidence)) => None,
        _ => Some(State::Unknown),
    }
}

impl Watch {
    pub fn new(definition: Definition) -> Self {
        let (standing, due) = (Standing::new(definition.request.clone()), Instant::now());
        Self {
            definition,
            standing,
            debounce: Debounce::default(),
            due,
            is_led: false,
            told: None,
            shown: None,
            text: String::new(),
        }
    }

    /// For this node's cameras.
    pub fn own_answer(&mut self, desk: &Desk, site: &Site, names: &[String]) -> Result<Reply> {
        let reply = desk.answerer.answer_again(&mut self.standing, site, names)?;
        if reply.answer.is_some() && !self.standing.is_yes_or_no() {
            let refusal = Reply::refusal(
                &self.standing.request,
                &reply.node,
                Status::Declined,
                Reason::Unsupported,
                NOT_YES_OR_NO,
            );
            return Ok(Reply { cameras: reply.cameras, other_nodes: reply.other_nodes, ..refusal });
        }
        // A question about the last ten minutes would otherwise say no for a minute after its camera had died.
        let now = site.now.timestamp();
        let is_down = |name: &&String| {
            let camera = site.cameras.iter().find(|camera| camera.name == **name);
            camera.is_some_and(|camera| camera.memory.lock().window(Span::moment(now), now).live_since.is_none())
        };
        let down = Vec::from_iter(reply.cameras.iter().filter(is_down).cloned());
        let is_of_health = self.standing.query().is_some_and(|query| query.form.intent == Intent::Health);
        let stands = down.len() < reply.cameras.len() && !reply.evidence.is_empty();
        if down.is_empty() || is_of_health || stands || reply.reason == Some(Reason::Unsupported) {
            return Ok(reply);
        }
        let cause = format!("I cannot tell: the {} camera is down", down[0]);
        let refusal = Reply::refusal(&self.standing.request, &reply.node, Status::Unsure, Reason::Outage, &cause);
        Ok(Reply {
            answer: Some("unknown".into()),
            cameras: reply.cameras,
            other_nodes: reply.other_nodes,
            span: reply.span,
            ..refusal
        })
    }

    /// For every camera in question, from what the nodes that are online last said of theirs.
    pub fn whole_answer(&self, own: Reply, parts: Option<&BTreeMap<String, Reply>>, desk: &Desk) -> Reply {
        let Some(query) = self.standing.query().filter(|_| !own.other_nodes.is_empty()) else { return own };
        let current = own.other_nodes.iter().filter(|node| desk.peers.lock().is_online(node));
        let parts = current.filter_map(|node| parts?.get(node)).filter(|part| part.question == own.question);
        let parts = parts.cloned().collect();
        Reply { id: Value::Null, ..merged(query, own, parts) }
    }
}
