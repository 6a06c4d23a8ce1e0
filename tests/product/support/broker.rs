//! A private Mosquitto, and clients of it from Mosquitto's own tools.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Lines};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;

use super::{config_file, eventually, run_with_input};

pub struct Broker {
    port: u16,
    process: Child,
}

impl Broker {
    pub fn start(port: u16) -> Self {
        Self::with(port, "max_queued_messages 0")
    }

    /// `more` is added to its config.
    pub fn with(port: u16, more: &str) -> Self {
        let open = format!("per_listener_settings true\nlistener {port} 127.0.0.1\nallow_anonymous true");
        let config = config_file(&format!("{open}\n{more}\n"));
        let process = Command::new("mosquitto").arg("-c").arg(config.path()).stderr(Stdio::null()).spawn().unwrap();
        eventually("the broker", || TcpStream::connect(("127.0.0.1", port)).ok());
        Self { port, process }
    }

    fn client(&self, tool: &str, topic: &str) -> Command {
        // Through stdbuf, since the tools hold back their output when it is a pipe.
        let mut command = Command::new("stdbuf");
        command.args([
            "-oL",
            tool,
            "-h",
            "127.0.0.1",
            "-p",
            &self.port.to_string(),
            "-q",
            "1",
            "-t",
            &format!("eyewitness/{topic}"),
        ]);
        command
    }

    /// In MQTT 3.1.1, unless `options` say otherwise.
    pub fn publish(&self, topic: &str, payload: &[u8], options: &[&str]) {
        let source = if options.contains(&"-l") { None } else { Some(if payload.is_empty() { "-n" } else { "-s" }) };
        assert!(
            run_with_input(self.client("mosquitto_pub", topic).args(options).args(source), payload).status.success()
        );
    }

    pub fn subscribe(&self, topic: &str, version: &str) -> Subscription {
        let mut process = self
            .client("mosquitto_sub", topic)
            .args(["-V", version, "-d", "-W", "120", "-F", "message\t%D\t%p"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        lines.find(|line| line.as_ref().unwrap().starts_with("Subscribed")).unwrap().unwrap();
        Subscription { process, lines }
    }

    pub fn ask(&self, topic: &str, payload: impl AsRef<[u8]>) -> Value {
        let mut answers = self.subscribe("answer", "311");
        self.publish(topic, payload.as_ref(), &[]);
        answers.reply()
    }

    /// What is retained under a whole topic filter, by topic.
    pub fn retained(&self, filter: &str) -> BTreeMap<String, String> {
        let mut listing = Command::new("mosquitto_sub");
        listing.args([
            "-h",
            "127.0.0.1",
            "-p",
            &self.port.to_string(),
            "-t",
            filter,
            "-v",
            "--retained-only",
            "-W",
            "1",
        ]);
        let lines = String::from_utf8(listing.output().unwrap().stdout).unwrap();
        lines
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(topic, payload)| (topic.into(), payload.into()))
            .collect()
    }

    /// Waits until the topic holds, or is sent, this payload.
    pub fn expect(&self, topic: &str, payload: &str) {
        let mut subscription = self.subscribe(topic, "311");
        while subscription.message().1 != payload {}
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

pub struct Subscription {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Subscription {
    /// The next message's correlation data and payload.
    pub fn message(&mut self) -> (String, String) {
        let line = self
            .lines
            .find_map(|line| Some(line.unwrap().strip_prefix("message\t")?.to_owned()))
            .expect("no message came");
        line.split_once('\t').map(|(correlation, payload)| (correlation.into(), payload.into())).unwrap()
    }

    /// All that comes before a payload which the test has published, to show that there is no more.
    pub fn replies_before(&mut self, fence: &str) -> Vec<Value> {
        let payloads = std::iter::from_fn(|| Some(self.message().1).filter(|payload| payload != fence));
        payloads.map(|payload| serde_json::from_str(&payload).unwrap()).collect()
    }

    pub fn reply(&mut self) -> Value {
        serde_json::from_str(&self.message().1).unwrap()
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}
