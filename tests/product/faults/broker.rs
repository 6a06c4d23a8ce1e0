use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::broker::Broker;
use crate::support::daemon::Daemon;
use crate::support::relay::Relay;
use crate::support::{assert_has, eventually, file_camera, free_port};

fn questions(count: u32, text: &str) -> String {
    (0..count).map(|id| format!("{}\n", json!({"question": text, "id": id}))).collect()
}

/// What a broker that knows only 3.1.1 says to a greeting in MQTT 5.
fn refuse_five(greeting: &[u8]) -> Option<&'static [u8]> {
    greeting.windows(5).any(|bytes| bytes == b"MQTT\x05").then_some(b"\x20\x02\x00\x01")
}

#[test]
fn large_packets_and_a_retained_question_do_no_harm_in_either_version() {
    let port = free_port();
    let broker = Broker::start(port);
    broker.publish("ask", &[b'a'; 20 << 20], &["-r"]);
    broker.publish("camera/gym/ask", b"Is this retained?", &["-r"]);
    for (port, version) in [(port, "in MQTT 5"), (Relay::guarding(port, refuse_five).port, "in MQTT 3.1.1")] {
        let mut answers = broker.subscribe("answer", "311");
        let daemon = Daemon::start(port, &file_camera("gym", "basketball1.png"));
        daemon.expect_frames("gym", 1);
        let id = "i".repeat(15_000);
        broker.publish("ask", json!({"question": "Anyone there?", "id": id}).to_string().as_bytes(), &[]);
        assert_has(&answers.reply(), json!({"id": id, "value": true}));
        assert_has(&broker.ask("ask", [b'a'; 2_000_000]), json!({"reason": "bad_request"}));
        assert!(daemon.log().matches("connected to the broker").count() == 1 && daemon.log().contains(version));
        drop(daemon);
        broker.expect("node/hall/status", "offline");
    }
}

#[test]
fn a_restart_of_the_broker_under_a_thousand_questions_loses_no_reply() {
    let port = free_port();
    let (broker, relay) = (Broker::start(port), Relay::to(port));
    let daemon = Daemon::start(relay.port, &file_camera("gym", "basketball1.png"));
    daemon.expect_frames("gym", 1);
    broker.publish("ask", questions(1000, "Any cats?").as_bytes(), &["-l"]);
    daemon.expect_metric("mqtt_requests_total", |requests| requests == 1000.0);
    relay.pause(true);
    drop(broker);
    let broker = Broker::start(port);
    let mut answers = broker.subscribe("answer", "311");
    daemon.expect_metric("questions_total", |replies| replies == 1000.0);
    let unsent = 1000.0 - daemon.metric("mqtt_replies_total");
    relay.pause(false);

    daemon.expect_metric("mqtt_replies_total", |replies| replies == 1000.0);
    assert!(unsent > 100.0 && (0..100).all(|_| answers.reply()["value"] == false));
    broker.expect("camera/gym/status", "online");
    assert_has(&broker.ask("ask", "Anyone there?"), json!({"value": true}));
}

#[test]
fn a_burst_of_ten_thousand_questions_gets_as_many_replies_while_the_camera_is_watched() {
    let port = free_port();
    let broker = Broker::start(port);
    let daemon = Daemon::start(port, &file_camera("campus", "vtest.avi"));
    daemon.expect_frames("campus", 8);
    let mut answers = broker.subscribe("answer", "311");
    broker.publish("ask", questions(10_000, "Is anyone there?").as_bytes(), &["-l"]);
    let replies = Vec::from_iter((0..10_000).map(|_| answers.reply()));
    assert_eq!(BTreeSet::from_iter(replies.iter().map(|reply| reply["id"].as_u64())).len(), 10_000);
    assert!(replies.iter().all(|reply| reply["value"] == true || reply["reason"] == "overloaded"));
    assert_has(&daemon.ask("Were there any gaps in the recording?"), json!({"value": false}));
    println!(
        "{} answered; {} frames skipped",
        daemon.metric("questions_total{status=\"answered\"}"),
        daemon.metric("frames_skipped_total")
    );
}

#[test]
fn two_nodes_of_one_name_have_different_ids_and_a_shared_id_gets_a_hint() {
    let port = free_port();
    let _broker = Broker::start(port);
    let mut twins = ["gym", "pitch"].map(|camera| Daemon::start(port, &file_camera(camera, "basketball1.png")));
    twins[0].expect_log("another daemon is also called hall");
    assert!(twins.iter().all(|twin| twin.log().matches("connected to the broker").count() == 1));
    for twin in &mut twins {
        twin.configure("mqtt.client_id = 'same'");
        twin.restart();
    }
    eventually("a hint", || twins.iter().any(|twin| twin.log().contains("the same client id (same)")).then_some(()));
}

fn make_certificates(dir: &Path) {
    let script = "set -e
        openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=authority -keyout ca.key -out ca.crt
        for name in server client; do
            openssl genrsa -traditional -out $name.key
            openssl req -x509 -key $name.key -subj /CN=$name -addext subjectAltName=IP:127.0.0.1 -CA ca.crt -CAkey ca.key -out $name.crt
        done
        mosquitto_passwd -b -c passwords eye 'hunter 2'
        chmod -R a+rX .";
    let output = Command::new("sh").args(["-c", script]).current_dir(dir).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn tls_with_a_password_and_a_client_certificate_works_and_each_mistake_is_named() {
    let (dir, port, tls_port) = (tempfile::tempdir().unwrap(), free_port(), free_port());
    make_certificates(dir.path());
    let at = dir.path().display();
    let guarded = format!(
        "listener {tls_port} 127.0.0.1\npassword_file {at}/passwords\nrequire_certificate true\n\
         cafile {at}/ca.crt\ncertfile {at}/server.crt\nkeyfile {at}/server.key\n"
    );
    let broker = Broker::with(port, &guarded);
    std::fs::write(dir.path().join("mqtt"), "hunter 2\r\n").unwrap();
    let [trust, identity, login] = [
        format!("mqtt.ca_file = '{at}/ca.crt'\n"),
        format!("mqtt.cert_file = '{at}/client.crt'\nmqtt.key_file.credential = 'client.key'\n"),
        "mqtt.username = 'eye'\nmqtt.password = { credential = 'mqtt' }\n".into(),
    ];
    let mut daemon = Daemon::prepare("hall", &format!("mqtts://127.0.0.1:{tls_port}"), "");
    daemon.environment.push(("CREDENTIALS_DIRECTORY", at.to_string()));
    for (settings, outcome) in [
        (format!("{identity}{login}"), "certificate verify failed"),
        (format!("{trust}{login}"), "`mqtt.cert_file`"),
        (
            format!("{trust}{identity}mqtt.username = 'eye'\nmqtt.password = 'hunter 3'"),
            "check `mqtt.username` and `mqtt.password`",
        ),
        (format!("{trust}{identity}{login}"), "connected to the broker"),
    ] {
        daemon.configure(&settings);
        daemon.restart();
        assert!(daemon.log().contains(outcome), "{outcome}");
    }
    broker.expect("node/hall/status", "online");
    assert!(!daemon.log().contains("hunter"));
}
