//! A real Home Assistant on loopback, used through its own API.

use std::fs::File;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::broker::Broker;
use crate::support::daemon::Daemon;
use crate::support::rtsp::{RtspCamera, rtsp_camera};
use crate::support::{Server, eventually, file_camera, free_port, in_checkout};

struct HomeAssistant {
    url: String,
    token: String,
    server: Option<Server>,
    dir: tempfile::TempDir,
}

impl HomeAssistant {
    fn start(broker_port: u16) -> Self {
        let (dir, port) = (tempfile::tempdir().unwrap(), free_port());
        let blueprints = dir.path().join("blueprints/automation/eyewitness");
        std::fs::create_dir_all(&blueprints).unwrap();
        std::fs::copy(in_checkout("packaging/home-assistant/ask_the_cameras.yaml"), blueprints.join("ask.yaml"))
            .unwrap();
        let config = format!(
            "http: {{server_host: 127.0.0.1, server_port: {port}}}\nconversation:\nautomation: [use_blueprint: {{path: eyewitness/ask.yaml}}]"
        );
        std::fs::write(dir.path().join("configuration.yaml"), config).unwrap();
        let mut it = Self { url: format!("http://127.0.0.1:{port}"), token: String::new(), server: None, dir };
        it.launch();

        let client = format!("{}/", it.url);
        let owner =
            json!({"client_id": client, "name": "Owner", "username": "owner", "password": "owner", "language": "en"});
        let code = eventually("onboarding", || it.call("onboarding/users", Some(&owner)))["auth_code"].take();
        let form = [("grant_type", "authorization_code"), ("code", code.as_str().unwrap()), ("client_id", &client)];
        let granted = ureq::post(format!("{client}auth/token")).send_form(form).unwrap().into_body().into_reader();
        it.token = serde_json::from_reader::<_, Value>(granted).unwrap()["access_token"].as_str().unwrap().into();
        let flow =
            eventually("MQTT's set-up", || it.call("config/config_entries/flow", Some(&json!({"handler": "mqtt"}))));
        let step = format!("config/config_entries/flow/{}", flow["flow_id"].as_str().unwrap());
        assert_eq!(
            it.call(&step, Some(&json!({"broker": "127.0.0.1", "port": broker_port}))).unwrap()["type"],
            "create_entry"
        );
        it
    }

    /// After stopping it, if it is running.
    fn launch(&mut self) {
        if let Some(mut server) = self.server.take() {
            rustix::process::kill_process(rustix::process::Pid::from_child(&server.0), rustix::process::Signal::TERM)
                .unwrap();
            server.0.wait().unwrap();
        }
        let mut hass = Command::new(in_checkout("target/home-assistant/venv/bin/hass"));
        let log = File::options().create(true).append(true).open(self.dir.path().join("log")).unwrap();
        hass.args(["--skip-pip", "--config"]).arg(self.dir.path()).env_remove("LD_LIBRARY_PATH").stderr(log);
        self.server = Some(Server(hass.spawn().unwrap()));
    }

    fn fetch(&self, path: &str, body: Option<&Value>) -> Option<Vec<u8>> {
        let (url, login) = (format!("{}/api/{path}", self.url), format!("Bearer {}", self.token));
        let response = match body {
            Some(body) => ureq::post(url).header("Authorization", login).send(body.to_string()),
            None => ureq::get(url).header("Authorization", login).call(),
        };
        response.ok()?.into_body().read_to_vec().ok()
    }

    fn call(&self, path: &str, body: Option<&Value>) -> Option<Value> {
        serde_json::from_slice(&self.fetch(path, body)?).ok()
    }

    #[track_caller]
    fn expect(&self, entity: &str, is_right: impl Fn(&str) -> bool) -> Value {
        eventually(entity, || {
            self.call(&format!("states/{entity}"), None).filter(|it| is_right(it["state"].as_str().unwrap()))
        })
    }

    fn ask(&self, question: &str) {
        self.call("services/text/set_value", Some(&json!({"entity_id": "text.eyewitness_ask", "value": question})))
            .unwrap();
    }

    fn expect_picture(&self) {
        eventually("a picture", || {
            self.fetch("image_proxy/image.eyewitness_gym_evidence", None).filter(|it| it.starts_with(b"\xff\xd8"))
        });
    }

    fn entities(&self) -> Vec<String> {
        let states = self.call("states", None).unwrap();
        let ids = states.as_array().unwrap().iter().map(|state| state["entity_id"].as_str().unwrap().to_owned());
        let mut ours = Vec::from_iter(ids.filter(|id| id.contains("eyewitness")));
        ours.sort();
        ours
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.dir.path().join("log")).unwrap()
    }
}

impl Drop for HomeAssistant {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "Home Assistant's log:\n{}\n{:?}",
                self.log(),
                self.call("states", None).map(|it| it.to_string())
            );
        }
    }
}

#[test]
fn home_assistant_discovers_asks_hears_and_forgets() {
    let (port, rtsp_port) = (free_port(), free_port());
    let (broker, camera) = (Broker::start(port), RtspCamera::of_two_people(rtsp_port));
    let watch =
        |name: &str, question: &str| format!("[[watch]]\nname = '{name}'\nquestion = '{question}'\ncamera = 'gym'\n");
    let kept = watch("someone", "Is anyone there?") + &rtsp_camera("gym", rtsp_port);
    let mut daemon = Daemon::start(
        port,
        &format!("{kept}{}{}", file_camera("larder", "fruits.jpg"), watch("horse", "Is there a horse?")),
    );
    let mut home = HomeAssistant::start(port);
    home.expect("binary_sensor.eyewitness_someone", |state| state == "on");
    home.expect("binary_sensor.eyewitness_horse", |state| state == "off");
    home.expect("binary_sensor.eyewitness_gym_connected", |state| state == "on");
    home.expect("sensor.eyewitness_gym_people", |state| state == "2");
    home.expect("text.eyewitness_ask", |state| state != "unavailable");

    home.ask("How many people are there?");
    assert_eq!(
        home.expect("sensor.eyewitness_last_answer", |state| state.starts_with("2 people"))["attributes"]["value"],
        2
    );
    assert_eq!(
        home.expect("event.eyewitness_answer", |state| state.starts_with("20"))["attributes"]["event_type"],
        "answered"
    );
    home.expect_picture();
    home.ask(&json!({"question": "Any?", "camera": "{{ x }}".repeat(30)}).to_string());
    let long = home.expect("sensor.eyewitness_last_answer", |state| (250..=255).contains(&state.len()));
    assert!(long["attributes"]["text"].as_str().unwrap().ends_with("gym, larder."));

    for (said, start) in
        [("ask the cameras if anyone is in the gym", "Yes"), ("Ask eyewitness how many horses there are", "No horses")]
    {
        let heard = home.call("conversation/process", Some(&json!({"text": said, "language": "en"}))).unwrap();
        assert!(heard["response"]["speech"]["plain"]["speech"].as_str().unwrap().starts_with(start), "{heard}");
    }

    let other =
        Daemon::prepare("shed", &format!("mqtt://127.0.0.1:{port}"), &file_camera("yard", "fruits.jpg")).started();
    home.expect("binary_sensor.eyewitness_yard_connected", |state| state == "on");
    drop(other);
    home.expect("sensor.eyewitness_yard_people", |state| state == "unavailable");
    home.ask("Is there a horse?");
    assert_eq!(
        home.expect("sensor.eyewitness_last_answer", |state| state.contains("node shed"))["attributes"]["status"],
        "unsure"
    );

    // With the broker's copy gone, only announcing again can bring the entity back.
    let before = home.entities();
    let mut clearing = Command::new("mosquitto_pub");
    clearing.args([
        "-h",
        "127.0.0.1",
        "-p",
        &port.to_string(),
        "-r",
        "-n",
        "-t",
        "homeassistant/device/eyewitness_watch_someone/config",
    ]);
    assert!(clearing.status().unwrap().success());
    home.launch();
    home.expect("binary_sensor.eyewitness_someone", |state| state == "on");
    home.expect_picture();
    assert_eq!(home.entities(), before);

    daemon.configure(&kept);
    daemon.restart();
    let remaining = Vec::from_iter(before.into_iter().filter(|id| !id.contains("larder") && !id.contains("horse")));
    eventually("the removed to go", || (home.entities() == remaining).then_some(()));
    home.expect("binary_sensor.eyewitness_someone", |state| state == "on");
    drop(camera);
    home.expect("binary_sensor.eyewitness_someone", |state| state == "unavailable");
    home.expect("binary_sensor.eyewitness_gym_connected", |state| state == "off");
    let log = home.log();
    assert!(
        !log.lines().any(|line| line.contains("mqtt") || line.contains("template") || line.contains("automation")),
        "{log}"
    );

    daemon.configure(&format!("home_assistant.enabled = false\n{kept}"));
    daemon.restart();
    eventually("only the site and the other node's camera to be left", || {
        (broker.retained("homeassistant/device/#").len() == 2).then_some(())
    });
}
