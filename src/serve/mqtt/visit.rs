//! A command's short visit to the broker.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tokio::time::timeout;

use super::link::{Event, Link};
use super::{Dialler, Kind, Message, Topics};
use crate::config::Config;

/// Retained messages follow a subscription at once.
const RETAINED: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(30);

struct Visit {
    link: Link,
    topics: Topics,
    /// A reply topic of its own.
    inbox: String,
}

fn visit<T>(config: &Config, errand: impl AsyncFnOnce(&mut Visit) -> Result<T>) -> Result<T> {
    let (topics, name) = (Topics::new(&config.mqtt), format!("visit-{:08x}", rand::random::<u32>()));
    let dialler = Dialler::new(&config.mqtt, format!("{}-{name}", config.mqtt.prefix.0), None)?;
    let outcome = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut visit = Visit { link: dialler.connect().await?, inbox: topics.named(&format!("reply/{name}")), topics };
        visit.link.sender.subscribe(&[visit.inbox.clone(), visit.topics.of_node("+", "status")]).await?;
        timeout(PATIENCE, errand(&mut visit)).await.context("nothing came back")?
    });
    outcome.with_context(|| format!("broker {}", dialler.address()))
}

impl Visit {
    async fn send(&self, topic: String, payload: &str) -> Result<()> {
        self.link.sender.publish(Message::new(Kind::Event, topic, payload)).await
    }

    /// The next payload in its inbox, or on a node's status topic.
    async fn receive(&mut self, in_inbox: bool) -> Result<Vec<u8>> {
        loop {
            match self.link.receiver.next().await? {
                Event::Received(message) if (message.topic == self.inbox) == in_inbox => return Ok(message.payload),
                Event::Acknowledged(false) => {
                    bail!("it does not let us write under {}; check its access rules", self.topics.named(""))
                }
                _ => {}
            }
        }
    }
}

/// The merged reply of whichever nodes are online.
pub fn ask_the_site(config: &Config, request: &Value) -> Result<String> {
    visit(config, async |visit| {
        let any_online = timeout(RETAINED, async {
            while visit.receive(false).await? != b"online" {}
            anyhow::Ok(())
        });
        any_online.await.ok().context("no node is online there")??;
        let mut request = request.clone();
        request["reply_to"] = visit.inbox.clone().into();
        visit.send(visit.topics.named("site/ask"), &request.to_string()).await?;
        Ok(String::from_utf8(visit.receive(true).await?)?)
    })
}

/// Sends a message round through it, and says how.
pub fn try_the_broker(config: &Config) -> Result<String> {
    visit(config, async |visit| {
        visit.send(visit.inbox.clone(), "hello").await?;
        let came_back = timeout(3 * RETAINED, visit.receive(true)).await.ok().transpose()?;
        ensure!(
            came_back.is_some(),
            "it does not let us read and write {}; check its access rules",
            visit.topics.named("#")
        );
        Ok(format!("it carries our messages, in MQTT {}", visit.link.version))
    })
}
