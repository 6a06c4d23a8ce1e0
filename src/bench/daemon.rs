//! A daemon and a broker of the benchmark's own, on loopback, and the three ways to ask them.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use rumqttc::NetworkOptions;
use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::Packet;
use rumqttc::v5::{Client, Connection, Event, MqttOptions};
use serde_json::Value;

/// The config's keys that bear on speed. The rest are about the user's own site.
const KEPT_KEYS: [&str; 8] =
    ["models_dir", "device", "precision", "threads", "vision", "detector", "knowledge", "reasoner"];
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug)]
pub enum Door {
    Mqtt,
    Http,
    CommandLine,
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

pub struct Daemon {
    pub seconds_to_start: f64,
    url: String,
    http: ureq::Agent,
    mqtt: (Client, Connection),
    process: Process,
    broker: Option<Process>,
    mqtt_port: u16,
    config: PathBuf,
    _dir: tempfile::TempDir,
}

impl Daemon {
    /// Each video plays in a loop as a camera.
    pub fn start(users_config: Option<&Path>, videos: &[&Path]) -> Result<Self> {
        let mqtt_port = free_port()?;
        // With no config it listens on loopback alone. Debian puts it where only root's PATH looks.
        let mut broker = Command::new("mosquitto");
        broker.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap_or_default()));
        let broker = broker.args(["-p", &mqtt_port.to_string()]).stderr(Stdio::null()).spawn();
        let broker = Process(broker.context("cannot start a broker of its own; install mosquitto")?);
        wait_for("the broker", || Ok(TcpStream::connect((Ipv4Addr::LOCALHOST, mqtt_port)).is_ok()))?;
        let mut daemon = Self::on_broker(mqtt_port, users_config, 0, videos)?;
        daemon.broker = Some(broker);
        Ok(daemon)
    }

    /// Another node on its broker.
    pub fn join(&self, users_config: Option<&Path>, number: usize, videos: &[&Path]) -> Result<Self> {
        Self::on_broker(self.mqtt_port, users_config, number, videos)
    }

    fn on_broker(mqtt_port: u16, users_config: Option<&Path>, number: usize, videos: &[&Path]) -> Result<Self> {
        let (dir, http_port, node) = (tempfile::tempdir()?, free_port()?, format!("node-{number}"));
        let mut settings: toml::Table =
            users_config.map(std::fs::read_to_string).transpose()?.unwrap_or_default().parse()?;
        settings.retain(|key, _| KEPT_KEYS.contains(&key));
        let cameras = videos.iter().enumerate().map(|(index, video)| {
            let (name, source) = (format!("{node}-camera-{index}"), video.to_string_lossy().into_owned());
            toml::toml! { name = name  source = source }
        });
        let (cameras, state) = (Vec::from_iter(cameras), dir.path().to_string_lossy().into_owned());
        let (url, listen) = (format!("mqtt://127.0.0.1:{mqtt_port}"), format!("127.0.0.1:{http_port}"));
        settings.extend(toml::toml! { node = (node.clone())  state_dir = state  camera = cameras  mqtt.url = url  http.listen = listen });
        let config = dir.path().join("bench.toml");
        std::fs::write(&config, settings.to_string())?;

        let (began, url) = (Instant::now(), format!("http://127.0.0.1:{http_port}"));
        let mut process = Process(eyewitness(&config)?.arg("run").env("RUST_LOG", "warn").spawn()?);
        let http = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).timeout_global(Some(PATIENCE)).build());
        wait_for("the daemon", || match process.0.try_wait()? {
            Some(status) => bail!("the daemon ended with {status}"),
            None => Ok(http.get(format!("{url}/readyz")).call().is_ok()),
        })?;
        let seconds_to_start = began.elapsed().as_secs_f64();

        let (mut options, mut network) = (MqttOptions::new(node, "127.0.0.1", mqtt_port), NetworkOptions::new());
        network.set_tcp_nodelay(true);
        options.set_network_options(network).set_keep_alive(10 * PATIENCE).set_max_packet_size(Some(1 << 20));
        let mqtt = Client::new(options, 4);
        mqtt.0.subscribe("eyewitness/answer", QoS::AtMostOnce)?;
        let mut daemon =
            Self { seconds_to_start, url, http, mqtt, process, broker: None, mqtt_port, config, _dir: dir };
        while !matches!(daemon.next_event()?, Event::Incoming(Packet::SubAck(_))) {}
        Ok(daemon)
    }

    /// The reply, and the milliseconds that it took to come.
    pub fn ask(&mut self, door: Door, question: &str) -> Result<(Value, f64)> {
        let began = Instant::now();
        let reply = match door {
            Door::Mqtt => {
                self.mqtt.0.publish("eyewitness/ask", QoS::AtMostOnce, false, question.to_owned())?;
                loop {
                    if let Event::Incoming(Packet::Publish(reply)) = self.next_event()? {
                        break reply.payload.to_vec();
                    }
                }
            }
            Door::Http => self.http.post(format!("{}/api/ask", self.url)).send(question)?.into_body().read_to_vec()?,
            Door::CommandLine => eyewitness(&self.config)?.args(["ask", question]).output()?.stdout,
        };
        let took = 1e3 * began.elapsed().as_secs_f64();
        Ok((serde_json::from_slice(&reply)?, took))
    }

    /// Under the prefix.
    pub fn publish(&mut self, topic: &str, payload: &str) -> Result<()> {
        self.mqtt.0.publish(format!("eyewitness/{topic}"), QoS::AtLeastOnce, false, payload.to_owned())?;
        while !matches!(self.next_event()?, Event::Incoming(Packet::PubAck(_))) {}
        Ok(())
    }

    pub fn get(&self, path: &str) -> Result<Vec<u8>> {
        Ok(self.http.get(format!("{}{path}", self.url)).call()?.into_body().read_to_vec()?)
    }

    /// The seconds of CPU that the threads of these names have used.
    pub fn seconds_of_threads(&self, names: &[&str]) -> Result<f64> {
        let threads = procfs::process::Process::new(self.process.0.id() as i32)?.tasks()?.flatten();
        let named = threads.filter_map(|thread| thread.stat().ok()).filter(|stat| names.contains(&stat.comm.as_str()));
        Ok(named.map(|stat| stat.utime + stat.stime).sum::<u64>() as f64 / procfs::ticks_per_second() as f64)
    }

    /// The sum of each of these metrics over its labels.
    pub fn metrics<const N: usize>(&self, names: [&str; N]) -> Result<[f64; N]> {
        let page = String::from_utf8(self.get("/metrics")?)?;
        let value = |line: &str, name| {
            let rest =
                line.strip_prefix("eyewitness_")?.strip_prefix(name).filter(|rest| rest.starts_with(['{', ' ']))?;
            rest.rsplit(' ').next()?.parse::<f64>().ok()
        };
        Ok(names.map(|name| page.lines().filter_map(|line| value(line, name)).sum()))
    }

    /// The seconds of CPU that it has used, and the megabytes that it holds and has held at most.
    pub fn usage(&self) -> Result<(f64, [f64; 2])> {
        let process = procfs::process::Process::new(self.process.0.id() as i32)?;
        let (stat, status) = (process.stat()?, process.status()?);
        let megabytes = [status.vmrss, status.vmhwm].map(|kibibytes| kibibytes.unwrap_or(0) as f64 * 1024.0 / 1e6);
        Ok(((stat.utime + stat.stime) as f64 / procfs::ticks_per_second() as f64, megabytes))
    }

    fn next_event(&mut self) -> Result<Event> {
        Ok(self.mqtt.1.recv_timeout(PATIENCE).map_err(|_| anyhow!("nothing came from the broker"))??)
    }
}

fn free_port() -> Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}

fn eyewitness(config: &Path) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("--config").arg(config);
    Ok(command)
}

fn wait_for(what: &str, mut is_ready: impl FnMut() -> Result<bool>) -> Result<()> {
    let began = Instant::now();
    while !is_ready()? {
        anyhow::ensure!(began.elapsed() < PATIENCE, "{what} did not start; run `eyewitness models pull` first");
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
