//! The thread that publishes what nobody is asking for just then: watches, events and counts.

use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use serde_json::Value;
use tokio::sync::oneshot;

use super::desk::Desk;
use super::events::Events;
use super::mqtt::{Address, Kind, Message, Publisher};
use super::peers::HEARTBEAT;
use super::watches::{List, Watches};
use crate::answer::{Reply, Request, Status};
use crate::config;
use crate::worker::Pulse;

/// As often as frames are analysed by default.
const BEAT: Duration = Duration::from_millis(250);
/// By then, a node that has come or gone has said all that it had to.
const SETTLING: Duration = Duration::from_secs(2);
/// Each node's part of each watch comes at once on connecting.
const MOST_WAITING: usize = 16_384;

pub enum Task {
    /// The first try at the broker is over, so the other nodes are known.
    Begin,
    Configure(Vec<config::Watch>),
    Set {
        watch: String,
        request: Option<Box<Request>>,
        address: Address,
    },
    List {
        node: String,
        list: Option<List>,
    },
    Part {
        node: String,
        watch: String,
        part: Option<Box<Reply>>,
    },
    State {
        watch: String,
        state: String,
        is_retained: bool,
    },
    Summarise(oneshot::Sender<Value>),
    Stop,
}

pub struct Herald {
    pub tasks: Sender<Task>,
    pub pulse: Pulse,
    thread: JoinHandle<()>,
}

impl Herald {
    pub fn start(state_dir: &Path, desk: Arc<Desk>, publisher: Arc<Publisher>) -> Result<Self> {
        let (watches, (tasks, queue)) =
            (Watches::open(state_dir, desk.clone(), publisher.clone()), bounded(MOST_WAITING));
        let pulse = Pulse::default();
        let own_pulse = pulse.clone();
        let thread = std::thread::Builder::new()
            .name("herald".into())
            .spawn(move || run(watches, &queue, &desk, &publisher, &own_pulse))?;
        Ok(Self { tasks, pulse, thread })
    }

    pub fn finish(self) {
        let _ = (self.tasks.send(Task::Stop), self.thread.join());
    }
}

/// What this node does because there are others.
#[derive(Default)]
struct Company {
    last_heartbeat: Option<Instant>,
    online: Vec<String>,
    /// When that last changed, until it has been acted on.
    changed: Option<Instant>,
}

impl Company {
    fn keep(&mut self, desk: &Desk, publisher: &Publisher) {
        let peers = desk.peers.lock();
        publisher.announce_site(&peers);
        if peers.nodes().len() > 1
            && publisher.outbox.is_connected()
            && self.last_heartbeat.is_none_or(|last| last.elapsed() >= HEARTBEAT)
        {
            self.last_heartbeat = Some(Instant::now());
            publisher.outbox.send(Message::new(
                Kind::Event,
                publisher.topics.of_node(&publisher.node, "alive"),
                "online",
            ));
        }
        if std::mem::replace(&mut self.online, peers.online()) != self.online {
            self.changed = Some(Instant::now());
        }
        if self.changed.take_if(|changed| changed.elapsed() > SETTLING).is_some() {
            publisher.repeat_what_it_leads();
        }
    }
}

fn run(mut watches: Watches, queue: &Receiver<Task>, desk: &Desk, publisher: &Publisher, pulse: &Pulse) {
    let (mut events, mut due, mut has_begun, mut is_changed) = (Events::new(desk), Instant::now(), false, true);
    let mut company = Company::default();
    loop {
        pulse.beat();
        let task = queue.recv_deadline(due);
        is_changed |= matches!(task, Ok(Task::Configure(_) | Task::Set { .. } | Task::List { .. }));
        match task {
            // Retained messages follow the subscription's acknowledgement.
            Ok(Task::Begin) => (has_begun, due) = (true, Instant::now() + BEAT),
            Ok(Task::Configure(configured)) => watches.configure(&configured),
            Ok(Task::Set { watch, request, address }) => match watches.set(&watch, request.map(|request| *request)) {
                Some(reply) if reply.is_for_other_nodes() => {}
                Some(reply) if reply.status == Status::Error && desk.peers.lock().leads() => {
                    publisher.reply(address, &reply)
                }
                Some(reply) if reply.status != Status::Error && address.is_given => publisher.reply(address, &reply),
                _ => {}
            },
            Ok(Task::List { node, list }) => watches.hear_list(&node, list),
            Ok(Task::Part { node, watch, part }) => watches.hear_part(&node, &watch, part.map(|part| *part)),
            Ok(Task::State { watch, state, is_retained }) => watches.hear_state(&watch, &state, is_retained),
            Ok(Task::Summarise(asker)) => _ = asker.send(watches.summary()),
            Ok(Task::Stop) | Err(RecvTimeoutError::Disconnected) => return watches.close(),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if Instant::now() >= due {
            due = Instant::now() + BEAT;
            if has_begun {
                watches.evaluate(std::mem::take(&mut is_changed));
                events.publish(desk, publisher);
                company.keep(desk, publisher);
            }
        }
    }
}
