//! Stays connected to the broker: one attempt, and the loop that makes another.

use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::sync::{oneshot, watch};

use super::door::Door;
use super::link::{Dialler, Event, Link};
use super::nagle::Socket;

const SHORTEST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(5);
/// A connection that ends sooner than this was not a success.
const SETTLED: Duration = Duration::from_secs(15);
const SUSPICIOUS_HANG_UPS: u32 = 3;

/// `tried` is dropped once the first connection has subscribed or failed. `leaving` has us send what is left, and return.
pub async fn stay_connected(dialler: Dialler, door: Door, tried: oneshot::Sender<()>, leaving: watch::Receiver<bool>) {
    let (mut tried, mut retry, mut hang_ups, broker) = (Some(tried), SHORTEST_RETRY, 0u32, dialler.address());
    let mut complaint = None;
    while !*leaving.borrow() {
        let error = match dialler.connect().await {
            Ok(link) => {
                tracing::info!("connected to the broker at {broker}, in MQTT {}", link.version);
                let began = Instant::now();
                let Err(error) =
                    converse(link, Socket::connected_to(dialler.port()), &door, &mut tried, leaving.clone()).await
                else {
                    return;
                };
                door.outbox().note_disconnected();
                hang_ups = if began.elapsed() < SETTLED { hang_ups + 1 } else { 0 };
                (retry, complaint) = (if hang_ups < SUSPICIOUS_HANG_UPS { SHORTEST_RETRY } else { retry }, None);
                error
            }
            Err(error) => {
                hang_ups = 0;
                error
            }
        };
        let hint = match hang_ups {
            SUSPICIOUS_HANG_UPS.. => format!(
                "; it keeps hanging up, as it does when another program has the same client id ({}): set `mqtt.client_id`",
                dialler.client_id()
            ),
            _ => String::new(),
        };
        let cause = format!("broker {broker}: {error:#}{hint}");
        if complaint.replace(cause.clone()).is_none_or(|last| last != cause) {
            tracing::warn!("{cause}; trying again until it works");
        }
        tried.take();
        tokio::time::sleep(retry).await;
        retry = (retry * 2).min(LONGEST_RETRY);
    }
}

/// Reading and writing run side by side, so that neither waits for the other.
async fn converse(
    Link { sender, mut receiver, most_bytes, .. }: Link,
    socket: Option<Socket>,
    door: &Door,
    tried: &mut Option<oneshot::Sender<()>>,
    mut leaving: watch::Receiver<bool>,
) -> Result<()> {
    let (outbox, filters) = (door.outbox(), door.open());
    let send = async {
        sender.subscribe(&filters).await?;
        outbox.note_connected();
        loop {
            sender.publish(outbox.next(most_bytes).await).await?;
        }
    };
    let leave = async {
        let _ = leaving.wait_for(|leaving| *leaving).await;
        while !outbox.is_empty() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        sender.say_goodbye().await?;
        std::future::pending().await
    };
    let receive = async {
        let mut has_been_refused = false;
        loop {
            match receiver.next().await? {
                Event::Received(message) => door.receive(message),
                Event::Acknowledged(is_allowed) => {
                    socket.iter().for_each(Socket::acknowledge_now);
                    if let Some(topic) = outbox.note_acknowledged().filter(|_| !is_allowed && !has_been_refused) {
                        tracing::error!("the broker does not let us write {topic}; check its access rules");
                        has_been_refused = true;
                    }
                }
                Event::Subscribed(granted) => {
                    for (filter, _) in filters.iter().zip(granted).filter(|(_, granted)| !granted) {
                        tracing::error!("the broker does not let us read {filter}; check its access rules");
                    }
                    tried.take();
                }
                Event::SaidGoodbye => return Ok(()),
                Event::Other => {}
            }
        }
    };
    tokio::select! {
        outcome = send => outcome,
        outcome = leave => outcome,
        outcome = receive => outcome,
    }
}
