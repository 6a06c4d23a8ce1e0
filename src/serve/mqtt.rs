//! The MQTT door. We speak MQTT 5 to the broker, which carries our messages to clients of either version.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::{
    Filter, LastWill, Packet, Publish, PublishProperties, RetainForwardRule, SubscribeReasonCode,
};
use rumqttc::v5::{AsyncClient, Event, EventLoop, MqttOptions};
use rumqttc::{NetworkOptions, Outgoing, TlsConfiguration, Transport};
use tokio::sync::{oneshot, watch};

use super::camera::CameraStates;
use super::desk::Desk;
use super::topics::{Incoming, Topics};
use crate::answer::{BadRequest, Cameras, Request};
use crate::config::Config;
use crate::metrics::METRICS;

/// The broker withholds larger packets. Up to here, an oversized request still gets its error.
const MOST_PACKET_BYTES: u32 = 16 << 20;
const OUTBOX: usize = 16_384;
const SHORTEST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(5);

struct Door {
    client: AsyncClient,
    topics: Topics,
    node: String,
    desk: Arc<Desk>,
    states: watch::Receiver<CameraStates>,
}

/// `tried` is told when the first connection has subscribed or failed. `leaving` has us say goodbye and return.
pub async fn serve(
    config: Config,
    desk: Arc<Desk>,
    mut states: watch::Receiver<CameraStates>,
    tried: oneshot::Sender<()>,
    mut leaving: oneshot::Receiver<()>,
) {
    let topics = Topics::new(&config.mqtt);
    let (client, events) = AsyncClient::new(options(&config, &topics), OUTBOX);
    let door = Arc::new(Door { client, topics, node: config.node.to_string(), desk, states: states.clone() });
    // Polling is not safe to cancel, so it has a task to itself.
    let polling =
        tokio::spawn(door.clone().poll(events, format!("{}:{}", config.mqtt.url.host, config.mqtt.url.port), tried));
    loop {
        tokio::select! {
            Ok(()) = states.changed() => door.announce(true),
            _ = &mut leaving => break,
        }
    }
    door.announce(false);
    if METRICS.broker_connected.get() == 1 && door.client.try_disconnect().is_ok() {
        let _ = polling.await;
    }
}

fn options(config: &Config, topics: &Topics) -> MqttOptions {
    let (settings, broker) = (&config.mqtt, &config.mqtt.url);
    let mut network = NetworkOptions::new();
    network.set_tcp_nodelay(true);
    let mut options = MqttOptions::new(format!("{}-{}", settings.prefix.0, &*config.node), &broker.host, broker.port);
    options
        .set_keep_alive(Duration::from_secs(20))
        .set_max_packet_size(Some(MOST_PACKET_BYTES))
        .set_network_options(network)
        .set_last_will(LastWill::new(topics.node_status(&config.node), "offline", QoS::AtLeastOnce, true, None));
    if let Some((user, password)) = settings.login().revealed() {
        options.set_credentials(user, password);
    }
    if broker.tls {
        options.set_transport(Transport::Tls(TlsConfiguration::Native));
    }
    options
}

impl Door {
    /// Nothing here waits on the client's queue, which only this loop empties.
    async fn poll(self: Arc<Self>, mut events: EventLoop, broker: String, tried: oneshot::Sender<()>) {
        let (mut tried, mut retry, mut said_goodbye) = (Some(tried), SHORTEST_RETRY, false);
        loop {
            match events.poll().await {
                Ok(Event::Incoming(Packet::ConnAck(_))) => {
                    tracing::info!("connected to the broker at {broker}");
                    METRICS.broker_connected.set(1);
                    retry = SHORTEST_RETRY;
                    self.subscribe();
                    self.announce(true);
                }
                Ok(Event::Incoming(Packet::SubAck(granted))) => {
                    if !granted.return_codes.iter().all(|code| matches!(code, SubscribeReasonCode::Success(_))) {
                        tracing::error!(
                            "the broker does not let us read {}; check its access rules",
                            self.topics.named("#")
                        );
                    }
                    tried.take();
                }
                Ok(Event::Incoming(Packet::Publish(message))) => self.receive(message),
                // Closing with acknowledgements unread would reset the connection, and could lose our last words.
                Ok(Event::Outgoing(Outgoing::Disconnect)) => said_goodbye = true,
                Ok(_) => {}
                Err(_) if said_goodbye => return,
                Err(error) => {
                    tracing::warn!("broker {broker}: {error}; trying again in {retry:?}");
                    METRICS.broker_connected.set(0);
                    tried.take();
                    tokio::time::sleep(retry).await;
                    retry = (retry * 2).min(LONGEST_RETRY);
                }
            }
        }
    }

    fn subscribe(&self) {
        // A question that someone retained would otherwise be answered again at each start.
        let fresh =
            |topic| Filter { retain_forward_rule: RetainForwardRule::Never, ..Filter::new(topic, QoS::AtLeastOnce) };
        let owners = Filter::new(self.topics.of_camera("+", "node"), QoS::AtLeastOnce);
        self.desk.elsewhere.lock().clear();
        if let Err(error) = self.client.try_subscribe_many([
            owners,
            fresh(self.topics.named("ask")),
            fresh(self.topics.of_camera("+", "ask")),
        ]) {
            tracing::error!("cannot subscribe: {error}");
        }
    }

    fn announce(&self, running: bool) {
        let status = |up: bool| if up && running { "online" } else { "offline" };
        for (camera, &up) in self.states.borrow().iter() {
            self.retain(self.topics.of_camera(camera, "node"), &self.node);
            self.retain(self.topics.of_camera(camera, "status"), status(up));
        }
        self.retain(self.topics.node_status(&self.node), status(true));
    }

    fn retain(&self, topic: String, payload: &str) {
        self.publish(topic, payload.into(), true, PublishProperties::default());
    }

    fn publish(&self, topic: String, payload: String, retain: bool, properties: PublishProperties) {
        // States are announced afresh on each connection, and a reply held until then would be stale.
        if METRICS.broker_connected.get() == 1
            && self.client.try_publish_with_properties(&topic, QoS::AtLeastOnce, retain, payload, properties).is_err()
        {
            tracing::warn!("the broker is not keeping up; dropped a message for {topic}");
        }
    }

    fn receive(self: &Arc<Self>, message: Publish) {
        let arrival = Instant::now();
        let topic = String::from_utf8_lossy(&message.topic);
        match self.topics.incoming(&topic) {
            Some(Incoming::Ask { camera }) => {
                let PublishProperties { response_topic, correlation_data, .. } = message.properties.unwrap_or_default();
                let (reply_topic, request) =
                    self.address(Request::parse_from_network(&message.payload), camera, response_topic);
                let door = self.clone();
                tokio::spawn(async move {
                    let reply = door.desk.reply(request, arrival).await;
                    if !reply.is_for_other_nodes() {
                        let properties = PublishProperties {
                            correlation_data,
                            content_type: Some("application/json".into()),
                            ..Default::default()
                        };
                        door.publish(reply_topic, reply.json(), false, properties);
                    }
                });
            }
            Some(Incoming::Owner { camera }) => self.note_owner(camera, &String::from_utf8_lossy(&message.payload)),
            None => {}
        }
    }

    /// Where the reply goes, and the request with its topic's camera.
    fn address(
        &self,
        parsed: Result<Request, BadRequest>,
        camera: Option<&str>,
        response_topic: Option<String>,
    ) -> (String, Result<Request, BadRequest>) {
        let request = parsed.as_ref().unwrap_or_else(|bad| &bad.request);
        let usual = self.topics.named("answer");
        let topic = response_topic.or(request.reply_to.clone()).unwrap_or(usual.clone());
        if !self.topics.allows_reply_to(&topic) {
            let cause = format!(
                "replies may go only to a topic under {}, or one that `mqtt.reply_topics` allows",
                self.topics.named("reply/")
            );
            return (usual, Err(request.refused(cause)));
        }
        let camera = camera.map(|name| Cameras::One(name.into()));
        (topic, parsed.map(|request| Request { camera: camera.or(request.camera), ..request }))
    }

    fn note_owner(&self, camera: &str, node: &str) {
        let mut elsewhere = self.desk.elsewhere.lock();
        elsewhere.remove(camera);
        match (self.states.borrow().contains_key(camera), node == self.node) {
            _ if node.is_empty() => {}
            (true, true) => {}
            (true, false) => tracing::warn!(
                "node {node:?} also claims camera {camera}; a camera's name must be unique on the broker"
            ),
            // It was ours, and has been taken out of the config.
            (false, true) => {
                ["node", "status"].into_iter().for_each(|leaf| self.retain(self.topics.of_camera(camera, leaf), ""))
            }
            (false, false) => _ = elsewhere.insert(camera.into(), node.into()),
        }
    }
}
