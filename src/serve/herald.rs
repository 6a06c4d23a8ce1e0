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
use super::mqtt::{Address, Publisher};
use super::watches::{List, Watches};
use crate::answer::{Reply, Request, Status};
use crate::config;
use crate::worker::Pulse;

/// As often as frames are analysed by default.
const BEAT: Duration = Duration::from_millis(250);
/// Each node's part of each watch comes at once on connecting.
const MOST_WAITING: usize = 16_384;

pub enum Task {
    /// The first try at the broker is over, so the other nodes are known.
    Begin,
    Configure(Vec<config::Watch>),
    Set {
        watch: String,
        request: Option<Request>,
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

fn run(mut watches: Watches, queue: &Receiver<Task>, desk: &Desk, publisher: &Publisher, pulse: &Pulse) {
    let (mut events, mut due, mut has_begun, mut is_changed) = (Events::new(desk), Instant::now(), false, true);
    loop {
        pulse.beat();
        let task = queue.recv_deadline(due);
        is_changed |= matches!(task, Ok(Task::Configure(_) | Task::Set { .. } | Task::List { .. }));
        match task {
            // Retained messages follow the subscription's acknowledgement.
            Ok(Task::Begin) => (has_begun, due) = (true, Instant::now() + BEAT),
            Ok(Task::Configure(configured)) => watches.configure(&configured),
            Ok(Task::Set { watch, request, address }) => match watches.set(&watch, request) {
                Some(reply) if reply.is_for_other_nodes() => {}
                Some(reply) if reply.status == Status::Error && desk.peers.lock().leads() => {
                    publisher.reply(address, &reply)
                }
                Some(reply) if reply.status != Status::Error && address.is_given => publisher.reply(address, &reply),
                _ => {}
            },
            Ok(Task::List { node, list }) => watches.hear_list(&node, list),
            Ok(Task::Part { node, watch, part }) => watches.hear_part(&node, &watch, part.map(|part| *part)),
            Ok(Task::State { watch, state }) => watches.hear_state(&watch, &state),
            Ok(Task::Summarise(asker)) => _ = asker.send(watches.summary()),
            Ok(Task::Stop) | Err(RecvTimeoutError::Disconnected) => return watches.close(),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if Instant::now() >= due {
            due = Instant::now() + BEAT;
            if has_begun {
                watches.evaluate(std::mem::take(&mut is_changed));
                events.publish(desk, publisher);
                publisher.announce_site(&desk.peers.lock());
            }
        }
    }
}
