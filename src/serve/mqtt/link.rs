//! One connection to the broker, in MQTT 5 or 3.1.1. rumqttc has a separate client for each.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use rumqttc::v5::mqttbytes::v5 as packets;
use rumqttc::{NetworkOptions, Outgoing, Transport, v5};

use super::outbox::{Kind, Message};
use super::tls::transport;
use crate::config;

/// An MQTT 5 broker withholds larger packets. Up to here, an oversized request still gets its error.
const MOST_PACKET_BYTES: u32 = 16 << 20;
/// A 3.1.1 broker cannot be told our limit, and refusing a retained packet would only have it sent again.
const LARGEST_POSSIBLE_PACKET: usize = 256 << 20;
const KEEP_ALIVE: Duration = Duration::from_secs(20);
const QUEUE: usize = 32;

pub struct Received {
    pub topic: String,
    pub payload: Vec<u8>,
    /// It was stored by the broker, and is not news.
    pub is_retained: bool,
    pub response_topic: Option<String>,
    pub correlation: Option<Vec<u8>>,
}

pub enum Event {
    /// Whether each filter was granted.
    Subscribed(Vec<bool>),
    Received(Received),
    /// Whether it was allowed.
    Acknowledged(bool),
    SaidGoodbye,
    Other,
}

/// All that a connection needs.
pub struct Dialler {
    settings: config::Mqtt,
    transport: Transport,
    client_id: String,
    /// Gets a retained `offline` if we vanish.
    will: Option<String>,
}

pub enum Sender {
    Five(v5::AsyncClient),
    Three(rumqttc::AsyncClient),
}

pub enum Receiver {
    Five(Box<v5::EventLoop>),
    Three(Box<rumqttc::EventLoop>),
}

pub struct Link {
    pub sender: Sender,
    pub receiver: Receiver,
    pub version: &'static str,
    /// Of a packet that the broker will take.
    pub most_bytes: usize,
}

impl Dialler {
    pub fn new(settings: &config::Mqtt, client_id: String, will: Option<String>) -> Result<Self> {
        Ok(Self { settings: settings.clone(), transport: transport(settings)?, client_id, will })
    }

    pub fn address(&self) -> String {
        format!("{}:{}", self.settings.url.host, self.settings.url.port)
    }

    pub fn port(&self) -> u16 {
        self.settings.url.port
    }

    pub fn client_id(&self) -> &str {
        &self.client_id
    }

    /// A broker that is just stopping also hangs up on a greeting, so MQTT 5 is tried twice before 3.1.1.
    pub async fn connect(&self) -> Result<Link> {
        for _ in 0..2 {
            if let Some(link) = self.connect_in_five().await? {
                return Ok(link);
            }
        }
        self.connect_in_three().await
    }

    fn network() -> NetworkOptions {
        let mut network = NetworkOptions::new();
        network.set_tcp_nodelay(true);
        network
    }

    /// `None` if something is there, and does not understand.
    async fn connect_in_five(&self) -> Result<Option<Link>> {
        use packets::ConnectReturnCode::{RefusedProtocolVersion, UnsupportedProtocolVersion};
        use v5::ConnectionError::{ConnectionRefused, MqttState, NotConnAck};

        let mut options = v5::MqttOptions::new(&self.client_id, &self.settings.url.host, self.settings.url.port);
        options
            .set_keep_alive(KEEP_ALIVE)
            .set_max_packet_size(Some(MOST_PACKET_BYTES))
            // Otherwise Mosquitto sends 20 at a time, and drops what overflows its queue in a burst.
            .set_receive_maximum(Some(u16::MAX))
            .set_network_options(Self::network())
            .set_transport(self.transport.clone());
        if let Some(topic) = &self.will {
            options.set_last_will(packets::LastWill::new(
                topic,
                "offline",
                v5::mqttbytes::QoS::AtLeastOnce,
                true,
                None,
            ));
        }
        if let Some((user, password)) = self.settings.login().revealed() {
            options.set_credentials(user, password);
        }
        let (client, mut events) = v5::AsyncClient::new(options, QUEUE);
        let most_bytes = match events.poll().await {
            Ok(v5::Event::Incoming(packets::Packet::ConnAck(greeting))) => {
                greeting.properties.and_then(|it| it.max_packet_size).map_or(usize::MAX, |bytes| bytes as usize)
            }
            Ok(_) | Err(MqttState(_) | NotConnAck(_)) => return Ok(None),
            Err(ConnectionRefused(RefusedProtocolVersion | UnsupportedProtocolVersion)) => return Ok(None),
            Err(ConnectionRefused(code)) => return Err(refusal(code)),
            Err(error) => bail!("{error}"),
        };
        Ok(Some(Link {
            sender: Sender::Five(client),
            receiver: Receiver::Five(events.into()),
            version: "5",
            most_bytes,
        }))
    }

    async fn connect_in_three(&self) -> Result<Link> {
        let mut options = rumqttc::MqttOptions::new(&self.client_id, &self.settings.url.host, self.settings.url.port);
        options
            .set_keep_alive(KEEP_ALIVE)
            .set_max_packet_size(LARGEST_POSSIBLE_PACKET, LARGEST_POSSIBLE_PACKET)
            .set_transport(self.transport.clone());
        if let Some(topic) = &self.will {
            options.set_last_will(rumqttc::LastWill::new(topic, "offline", rumqttc::QoS::AtLeastOnce, true));
        }
        if let Some((user, password)) = self.settings.login().revealed() {
            options.set_credentials(user, password);
        }
        let (client, mut events) = rumqttc::AsyncClient::new(options, QUEUE);
        events.set_network_options(Self::network());
        match events.poll().await {
            Ok(_) => {}
            Err(rumqttc::ConnectionError::ConnectionRefused(code)) => return Err(refusal(code)),
            Err(error) if self.settings.url.tls => bail!("it hung up ({error}); it may want `mqtt.cert_file`"),
            Err(error) => bail!("it hung up ({error}); if that port is for TLS, use mqtts://"),
        }
        let (sender, receiver) = (Sender::Three(client), Receiver::Three(events.into()));
        Ok(Link { sender, receiver, version: "3.1.1", most_bytes: usize::MAX })
    }
}

fn refusal(code: impl std::fmt::Debug) -> anyhow::Error {
    anyhow!("it refused us ({code:?}); check `mqtt.username` and `mqtt.password`")
}

/// Each of these waits for room in a queue that [`Receiver::next`] empties, so the two must run side by side.
impl Sender {
    pub async fn subscribe(&self, filters: &[String]) -> Result<()> {
        let filters = filters.iter().cloned();
        match self {
            Self::Five(client) => {
                client
                    .subscribe_many(filters.map(|it| packets::Filter::new(it, v5::mqttbytes::QoS::AtLeastOnce)))
                    .await?
            }
            Self::Three(client) => {
                client
                    .subscribe_many(filters.map(|it| rumqttc::SubscribeFilter::new(it, rumqttc::QoS::AtLeastOnce)))
                    .await?
            }
        }
        Ok(())
    }

    pub async fn publish(&self, message: Message) -> Result<()> {
        let (retain, payload) = (message.is_retained(), message.payload.to_vec());
        match self {
            Self::Five(client) => {
                let properties = packets::PublishProperties {
                    correlation_data: message.correlation.map(Into::into),
                    content_type: (message.kind == Kind::Reply).then(|| "application/json".into()),
                    ..Default::default()
                };
                let qos = v5::mqttbytes::QoS::AtLeastOnce;
                client.publish_with_properties(message.topic, qos, retain, payload, properties).await?
            }
            Self::Three(client) => client.publish(message.topic, rumqttc::QoS::AtLeastOnce, retain, payload).await?,
        }
        Ok(())
    }

    pub async fn say_goodbye(&self) -> Result<()> {
        match self {
            Self::Five(client) => client.disconnect().await?,
            Self::Three(client) => client.disconnect().await?,
        }
        Ok(())
    }
}

impl Receiver {
    /// After an error, or being cancelled, the link is spent.
    pub async fn next(&mut self) -> Result<Event> {
        // rumqttc's errors repeat their causes, so only their own text is kept.
        match self {
            Self::Five(events) => events.poll().await.map(from_five).map_err(|error| anyhow!("{error}")),
            Self::Three(events) => events.poll().await.map(from_three).map_err(|error| anyhow!("{error}")),
        }
    }
}

fn from_five(event: v5::Event) -> Event {
    use packets::{Packet, PubAckReason, SubscribeReasonCode};
    match event {
        v5::Event::Incoming(Packet::Publish(message)) => {
            let properties = message.properties.unwrap_or_default();
            Event::Received(Received {
                topic: String::from_utf8_lossy(&message.topic).into(),
                payload: message.payload.into(),
                is_retained: message.retain,
                response_topic: properties.response_topic,
                correlation: properties.correlation_data.map(Into::into),
            })
        }
        v5::Event::Incoming(Packet::SubAck(granted)) => Event::Subscribed(
            granted.return_codes.iter().map(|code| matches!(code, SubscribeReasonCode::Success(_))).collect(),
        ),
        v5::Event::Incoming(Packet::PubAck(ack)) => Event::Acknowledged(ack.reason != PubAckReason::NotAuthorized),
        v5::Event::Outgoing(Outgoing::Disconnect) => Event::SaidGoodbye,
        _ => Event::Other,
    }
}

fn from_three(event: rumqttc::Event) -> Event {
    use rumqttc::{Packet, SubscribeReasonCode};
    match event {
        rumqttc::Event::Incoming(Packet::Publish(message)) => Event::Received(Received {
            topic: message.topic,
            payload: message.payload.into(),
            is_retained: message.retain,
            response_topic: None,
            correlation: None,
        }),
        rumqttc::Event::Incoming(Packet::SubAck(granted)) => {
            Event::Subscribed(granted.return_codes.iter().map(|code| *code != SubscribeReasonCode::Failure).collect())
        }
        rumqttc::Event::Incoming(Packet::PubAck(_)) => Event::Acknowledged(true),
        rumqttc::Event::Outgoing(Outgoing::Disconnect) => Event::SaidGoodbye,
        _ => Event::Other,
    }
}
