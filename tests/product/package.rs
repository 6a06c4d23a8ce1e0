//! The Debian package, and what a new user does with it.

use std::path::Path;
use std::process::Command;

use eyewitness::models::Store;
use serde_json::json;

use crate::support::broker::Broker;
use crate::support::daemon::Daemon;
use crate::support::rtsp::{PASSWORD, RtspCamera, rtsp_camera};
use crate::support::{assert_has, eyewitness, file_camera, free_port, in_checkout};

#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.env_remove("LD_LIBRARY_PATH").output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn unpack_into(root: &Path) {
    let package =
        in_checkout(output_of(Command::new(in_checkout("scripts/build-deb")).env("VERSION", "0+test")).trim());
    output_of(Command::new("dpkg-deb").arg("--extract").arg(&package).arg(root));
    let needs = output_of(Command::new("dpkg-deb").arg("--field").arg(&package).arg("Depends"));
    assert!(["libgstreamer1.0-0", "libssl", "wordnet-base"].iter().all(|name| needs.contains(name)), "{needs}");
    std::fs::remove_file(package).unwrap();
}

#[test]
fn the_package_stands_alone_takes_models_from_a_folder_and_takes_over_history_and_watches() {
    let (port, dir) = (free_port(), tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
    let (broker, root) = (Broker::start(port), dir.path());
    unpack_into(root);
    for file in [
        "etc/eyewitness/eyewitness.toml",
        "usr/lib/systemd/system/eyewitness.service",
        "usr/share/man/man1/eyewitness-forget.1.gz",
        "usr/share/bash-completion/completions/eyewitness",
        "usr/share/eyewitness/dashboard.json",
    ] {
        assert!(root.join(file).metadata().unwrap().len() > 200, "{file}");
    }

    let camera = file_camera("gym", "basketball1.png");
    let mut daemon = Daemon::start(port, &camera);
    broker.publish("watch/someone/set", b"Is anyone there?", &[]);
    broker.expect("watch/someone/state", "on");
    let (past, announced) = (
        json!({"question": "How many people were there?", "to": jiff::Timestamp::now()}),
        broker.retained("homeassistant/#"),
    );
    assert!(daemon.terminate().success());

    daemon.program = root.join("usr/bin/eyewitness");
    daemon.configure(&format!("models_dir = {:?}\n{camera}", root.join("models")));
    let mut pull = daemon.command(&["models", "pull"]);
    pull.arg("--from").arg(Store::open(None).unwrap().dir());
    output_of(pull.env("HF_ENDPOINT", format!("http://127.0.0.1:{}", free_port())));
    daemon.restart();
    let libraries = std::fs::read_to_string(format!("/proc/{}/maps", daemon.pid().as_raw_pid())).unwrap();
    assert!(libraries.contains("usr/lib/eyewitness/libonnxruntime.so") && !libraries.contains("/.runtime/"));
    broker.expect("watch/someone/state", "on");
    assert_has(&daemon.ask(past), json!({"value": 2}));
    assert_eq!((announced.len(), broker.retained("homeassistant/#")), (3, announced));
}

#[test]
fn the_doctor_tries_each_camera_and_the_broker_and_says_what_to_fix() {
    let (port, rtsp_port) = (free_port(), free_port());
    let _camera = RtspCamera::of_two_people(rtsp_port);
    let good = rtsp_camera("good", rtsp_port);
    let bad = [
        rtsp_camera("locked", rtsp_port).replace(PASSWORD, "hunter2"),
        rtsp_camera("off", free_port()),
        rtsp_camera("lost", rtsp_port).replace("/stream", "/other"),
    ];
    let daemon = Daemon::prepare("hall", &format!("mqtt://127.0.0.1:{port}"), &format!("{good}{}", bad.concat()));
    output_of(eyewitness().args(["models", "pull"]));
    let output = daemon.command(&["doctor"]).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    for (what, advice) in [
        ("ok     camera good", "480x240"),
        ("FAULT  camera locked", "`password`"),
        ("FAULT  camera off", "host and port"),
        ("FAULT  camera lost", "path in `source`"),
        ("FAULT  MQTT", "`mqtt.url`"),
    ] {
        assert!(report.lines().any(|line| line.starts_with(what) && line.contains(advice)), "{what}: {report}");
    }
    assert!(!output.status.success() && !report.contains("hunter2"));

    let _broker = Broker::start(port);
    daemon.configure(&good);
    assert!(output_of(&mut daemon.command(&["doctor"])).contains("ok     MQTT"));
}
