//! Standing questions. Each node answers them for its own cameras, and for each watch one node publishes the state.

mod debounce;
mod register;
mod watch;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};

pub use register::List;

use super::desk::Desk;
use super::mqtt::{Kind, Message, Publisher};
use crate::answer::{Reason, Reply, Request, Site, Status};
use crate::config;
use crate::metrics::METRICS;
use debounce::State;
use register::{Definition, MOST_WATCHES, Register};
use watch::{Watch, gist, state_by};

/// Of one core, for all of them together. A watch that is slow to answer, as one over a week is, is asked less often.
const BUDGET: f64 = 0.03;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub struct Watches {
    desk: Arc<Desk>,
    publisher: Arc<Publisher>,
    register: Register,
    watches: BTreeMap<String, Watch>,
    /// By watch, and then by node.
    parts: BTreeMap<String, BTreeMap<String, Reply>>,
}

/// Unlike the time of day, this leaves out the time that a busy machine gave to others.
fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

impl Watches {
    pub fn open(state_dir: &Path, desk: Arc<Desk>, publisher: Arc<Publisher>) -> Self {
        let register = Register::open(state_dir, &publisher.node);
        let watches = register.all().into_iter().map(|(name, it)| (name.into(), Watch::new(it.clone()))).collect();
        Self { desk, publisher, register, watches, parts: BTreeMap::new() }
    }

    pub fn configure(&mut self, watches: &[config::Watch]) {
        self.register.configure(watches);
        self.follow_register();
    }

    /// `None` removes it. The reply is its answer now, or why it was refused.
    pub fn set(&mut self, name: &str, request: Option<Request>) -> Option<Reply> {
        let node = &self.publisher.node;
        let refused = |cause: &str| Some(Reply::bad_request(&request.clone().unwrap_or_default().refused(cause), node));
        if self.register.is_configured(name) {
            return refused(&format!("the watch {name} is in a config file, and can be changed only there"));
        }
        if request.is_some() && !self.watches.contains_key(name) && self.watches.len() >= MOST_WATCHES {
            return refused(&format!("there are already {MOST_WATCHES} watches"));
        }
        let mut reply = None;
        if let Some(request) = &request {
            let mut trial = Watch::new(Definition::new(request.clone()));
            let answer = self.desk.with_site(true, |site| trial.own_answer(&self.desk, site, &site.spoken_names()));
            let answer =
                Reply { id: request.id.clone(), ..answer.unwrap_or_else(|error| self.desk.failure(request, &error)) };
            if answer.status == Status::Error && !answer.is_for_other_nodes() {
                return Some(answer);
            }
            if answer.status == Status::Declined && answer.reason == Some(Reason::Unsupported) {
                return refused(&crate::answer::clause(&answer.text));
            }
            if !trial.standing.is_yes_or_no() {
                return refused(watch::NOT_YES_OR_NO);
            }
            reply = Some(answer);
        }
        self.register.set(name, request.map(Definition::new), self.desk.clock.now());
        self.follow_register();
        reply
    }

    pub fn hear_list(&mut self, node: &str, list: Option<List>) {
        self.register.hear(node, list, self.desk.clock.now());
        self.follow_register();
    }

    pub fn hear_part(&mut self, node: &str, name: &str, part: Option<Reply>) {
        if self.parts.len() < 2 * MOST_WATCHES || self.parts.contains_key(name) {
            let parts = self.parts.entry(name.into()).or_default();
            parts.remove(node);
            parts.extend(part.map(|part| (node.into(), part)));
        }
        self.parts.retain(|_, parts| !parts.is_empty());
    }

    /// From the node that leads it, so that this one repeats no event if it takes over.
    pub fn hear_state(&mut self, name: &str, state: &str, is_retained: bool) {
        let Some(watch) = self.watches.get(name) else { return };
        let is_anothers = !watch.is_led && !watch.text.is_empty();
        match state {
            "on" if is_anothers || is_retained => self.register.note_fired(name, true),
            "off" if is_anothers => self.register.note_fired(name, false),
            _ => false,
        };
    }

    fn follow_register(&mut self) {
        let all = self.register.all();
        let gone = Vec::from_iter(
            self.watches.extract_if(.., |name, watch| all.get(name.as_str()) != Some(&&watch.definition)),
        );
        for (name, definition) in all {
            self.watches.entry(name.into()).or_insert_with(|| Watch::new(definition.clone()));
        }
        for (name, watch) in gone {
            match self.watches.get_mut(&name) {
                Some(successor) => successor.is_led = watch.is_led,
                None => self.publisher.withdraw_watch(&name, watch.told.is_some()),
            }
            if self.watches.get(&name).is_none_or(|successor| successor.definition.request != watch.definition.request)
            {
                self.register.note_fired(&name, false);
            }
        }
        METRICS.watches.set(self.watches.len() as i64);
    }

    /// Answers those that are due. Many changes in a row are saved and told of once, here.
    pub fn evaluate(&mut self, is_changed: bool) {
        let (desk, now) = (self.desk.clone(), Instant::now());
        let due =
            Vec::from_iter(self.watches.iter().filter(|(_, watch)| watch.due <= now).map(|(name, _)| name.clone()));
        let mut events = Vec::new();
        if !due.is_empty() {
            desk.with_site(false, |site| {
                let (_timer, names) = (METRICS.time("watch"), site.spoken_names());
                for name in &due {
                    match self.evaluate_one(name, site, &names, now) {
                        Ok(event) => events.extend(event.map(|reply| (name, reply))),
                        Err(error) => tracing::error!("watch {name}: {error:#}"),
                    }
                }
            });
        }
        // Saved first, so that a kill at the worst moment loses an event rather than repeats it.
        self.register.save();
        for (name, reply) in events {
            let id = format!("{name}-{}-{:04x}", desk.clock.now().as_millisecond(), rand::random::<u16>());
            let mut event = json!(reply);
            (event["id"], event["watch"], event["state"]) = (id.into(), name.as_str().into(), State::On.name().into());
            event["time"] = json!(desk.clock.now());
            self.publisher.show_evidence(&reply.evidence, &desk);
            self.publisher.outbox.send(Message::new(
                Kind::Event,
                self.publisher.topics.of_watch(name, "event"),
                event.to_string(),
            ));
        }
        if is_changed {
            self.publisher.outbox.retain(
                self.publisher.topics.of_node(&self.publisher.node, "watches"),
                json!(self.register.list()).to_string(),
            );
        }
    }

    /// Returns the reply for an event, if it has just come on.
    fn evaluate_one(&mut self, name: &str, site: &Site, names: &[String], now: Instant) -> Result<Option<Reply>> {
        let Self { desk, publisher, register, watches, parts } = self;
        let count = watches.len() as f64;
        let watch = watches.get_mut(name).expect("it is due");
        let (began, is_first) = (thread_time(), watch.text.is_empty());
        watch.due = now + LONGEST_WAIT;
        let own = watch.own_answer(desk, site, names)?;
        watch.due =
            if is_first { now } else { now + (thread_time() - began).mul_f64(count / BUDGET).min(LONGEST_WAIT) };
        // Links are made only for what is published, since each holds its picture for an hour.
        let with_links = |watch: &mut Watch| desk.with_site(true, |site| watch.own_answer(desk, site, names));

        let is_shared = !own.other_nodes.is_empty() && !own.cameras.is_empty();
        if watch.told != is_shared.then(|| gist(&own)) {
            watch.told = is_shared.then(|| gist(&own));
            match publisher.topics.of_node(&publisher.node, &format!("watch/{name}")) {
                topic if is_shared => publisher
                    .outbox
                    .retain(topic, Reply { evidence: with_links(watch)?.evidence, ..own.clone() }.for_merging().json()),
                topic => publisher.outbox.clear(topic),
            }
        }
        let leads = desk.peers.lock().leads_among(&own.other_nodes, !own.cameras.is_empty());
        let whole = watch.whole_answer(own, parts.get(name), desk);
        watch.debounce.note(state_by(&whole), watch.definition.delays, now);
        let state = watch.debounce.state;
        let showing = (state, whole.reason.filter(|_| state == State::Unknown));
        let is_news = watch.shown != Some(showing) || !watch.is_led;
        watch.text.clone_from(&whole.text);
        if std::mem::replace(&mut watch.is_led, leads) && !leads {
            publisher.hand_over_watch(name);
        }
        if leads && state == State::Off {
            register.note_fired(name, false);
        }
        if !leads || !is_news {
            return Ok(None);
        }

        watch.shown = Some(showing);
        let linked = with_links(watch)?;
        let linked = watch.whole_answer(linked, parts.get(name), desk);
        let reply = if gist(&linked) == gist(&whole) { linked } else { whole };
        if matches!(showing.1, Some(Reason::Unsupported | Reason::UnknownCamera | Reason::BadRequest)) {
            tracing::warn!("watch {name} is unknown: {}", reply.text);
        }
        publisher.watch_is(name, state.name(), &reply);
        let has_come_on = state == State::On && register.note_fired(name, true);
        Ok(has_come_on.then_some(reply))
    }

    /// For the page.
    pub fn summary(&self) -> Value {
        let row = |(name, watch): (&String, &Watch)| json!({"name": name, "question": watch.definition.request.question, "state": watch.debounce.state, "text": watch.text});
        self.watches.iter().map(row).collect()
    }

    /// This node's cameras are no longer watched. If another node is left, it takes over and says so.
    pub fn close(&mut self) {
        self.register.save();
        for (name, _) in self.watches.iter().filter(|(_, watch)| watch.is_led) {
            self.publisher.outbox.retain(self.publisher.topics.of_watch(name, "state"), State::Unknown.name());
        }
    }
}
