//! The running daemon.

use std::collections::BTreeSet;
use std::io::Write;
use std::net::TcpListener;
use std::process::Command;
use std::time::Duration;

use serde_json::json;

use crate::support::broker::Broker;
use crate::support::daemon::Daemon;
use crate::support::rtsp::{PASSWORD, RtspCamera, USER};
use crate::support::{assert_has, eventually, eyewitness, file_camera, free_port, run_with_input, sample};

#[test]
fn an_rtsp_camera_is_answered_about_over_mqtt_and_comes_back_by_itself() {
    let (mqtt_port, rtsp_port) = (free_port(), free_port());
    let (broker, camera) = (Broker::start(mqtt_port), RtspCamera::start(rtsp_port, &sample("vtest.avi")));
    let source =
        format!("source = 'rtsp://127.0.0.1:{rtsp_port}/stream'\nusername = '{USER}'\npassword = '{PASSWORD}'");
    let mut daemon =
        Daemon::start(mqtt_port, &format!("[[camera]]\nname = 'campus'\naliases = ['the quad']\n{source}"));
    broker.expect("node/hall/status", "online");
    broker.expect("camera/campus/node", "hall");
    broker.expect("camera/campus/status", "online");
    daemon.expect_frames("campus", 20);

    let anyone = broker.ask("ask", "Is anybody in the quad?");
    assert_has(
        &anyone,
        json!({"status": "answered", "reason": null, "answer": "yes", "value": true, "source": "facts", "id": null}),
    );
    assert_has(&anyone, json!({"node": "hall", "cameras": ["campus"], "other_nodes": [], "coverage": 1.0}));
    let keys = "answer cameras confidence count coverage evidence id node other_nodes question reason silent_nodes source span status text took_ms value";
    assert_eq!(BTreeSet::from_iter(anyone.as_object().unwrap().keys().map(String::as_str)), keys.split(' ').collect());
    assert_has(&anyone["evidence"][0], json!({"camera": "campus", "label": "person"}));
    let link = anyone["evidence"][0]["snapshot"].as_str().unwrap();
    assert!(ureq::get(link).call().unwrap().into_body().read_to_vec().unwrap().starts_with(b"\xff\xd8"));
    assert!(matches!(ureq::get(link.replace("expires=", "expires=1")).call(), Err(ureq::Error::StatusCode(403))));

    assert!(
        (2..=12).contains(&broker.ask("camera/campus/ask", "How many people can you see?")["value"].as_u64().unwrap())
    );
    assert_has(
        &broker.ask("ask", "Is there a giraffe?"),
        json!({"status": "answered", "value": false, "evidence": []}),
    );
    // How far the clip has played depends on the machine, and at some moments the people stand about.
    let mut open_questions = 0.0;
    eventually("the network to see people walking", || {
        let doing = broker.ask("ask", "What are those people doing?");
        open_questions += 1.0;
        assert_has(&doing, json!({"source": "model", "value": null}));
        (doing["answer"] == "walking").then_some(())
    });
    assert_has(
        &broker.ask("ask", "Was anyone here yesterday morning?"),
        json!({"status": "declined", "reason": "not_watched"}),
    );

    let metrics = daemon.get("/metrics");
    let lint = run_with_input(Command::new("promtool").args(["check", "metrics"]), metrics.as_bytes());
    assert!(lint.status.success(), "{}", String::from_utf8_lossy(&lint.stderr));
    assert_eq!(
        daemon.metric("questions_total{status=\"answered\"}") + daemon.metric("questions_total{status=\"unsure\"}"),
        3.0 + open_questions
    );
    assert_eq!(daemon.metric("question_seconds_count{source=\"model\"}"), open_questions);
    for series in [
        "frames_total",
        "frames_dropped_total",
        "detections_total",
        "frame_age_seconds_count",
        "cache_bytes",
        "camera_up",
    ] {
        assert!(daemon.metric(&format!("{series}{{camera=\"campus\"}}")) > 0.0, "{series}");
    }
    for stage in ["convert", "gate", "detect", "track", "clip", "read", "reason"] {
        assert!(daemon.metric(&format!("stage_seconds_count{{stage=\"{stage}\"}}")) > 0.0, "{stage}");
    }
    assert!(daemon.metric("broker_connected") == 1.0 && metrics.contains("eyewitness_device_info{device="));

    drop(camera);
    broker.expect("camera/campus/status", "offline");
    assert_has(&broker.ask("ask", "Is anybody there?"), json!({"status": "unsure", "reason": "outage", "value": null}));
    assert_has(&broker.ask("ask", "Has anybody been here?"), json!({"status": "answered", "value": true}));
    assert_has(&broker.ask("ask", "Is the camera working?"), json!({"status": "answered", "value": false}));
    assert_eq!(daemon.get("/healthz"), "ok\n");

    let _camera = RtspCamera::start(rtsp_port, &sample("vtest.avi"));
    broker.expect("camera/campus/status", "online");
    daemon.expect_frames("campus", 3);
    assert_has(&broker.ask("ask", "Is anybody there?"), json!({"value": true}));

    assert_has(&broker.ask("ask", "Is the camera down?"), json!({"value": false}));
    assert_has(&broker.ask("ask", "How many gaps were there in the recording?"), json!({"value": 1}));

    daemon.expect_notification("WATCHDOG=1");
    assert!(daemon.terminate().success());
    broker.expect("node/hall/status", "offline");
    broker.expect("camera/campus/status", "offline");
    assert!(!daemon.log().contains(PASSWORD));
}

#[test]
fn requests_of_every_kind_get_their_replies() {
    let port = free_port();
    let broker = Broker::start(port);
    broker.publish("camera/shed/node", b"garage", &["-r"]);
    let mut answers = broker.subscribe("answer", "311");
    let cameras =
        file_camera("gym", "basketball1.png") + "groups = ['indoors']\n" + &file_camera("pitch", "messi5.jpg");
    let daemon = Daemon::start(port, &cameras);
    daemon.expect_frames("gym", 3);
    daemon.expect_frames("pitch", 20);

    // A question for another node's camera is not answered, so the first reply is to this.
    broker.publish("camera/shed/ask", b"Anyone there?", &[]);
    broker.publish("ask", br#"{"question": "How many people are there?", "id": "7", "camera": "Indoors"}"#, &[]);
    assert_has(&answers.reply(), json!({"id": "7", "value": 2, "cameras": ["gym"], "other_nodes": []}));
    let [pitch, both] =
        ["How many people on the pitch camera?", "How many people?"].map(|question| broker.ask("ask", question));
    assert_has(
        &both,
        json!({"value": 2 + pitch["value"].as_u64().unwrap(), "cameras": ["gym", "pitch"], "other_nodes": ["garage"]}),
    );

    let mut replies = broker.subscribe("reply/mine", "5");
    let properties = [
        "-V",
        "5",
        "-D",
        "publish",
        "response-topic",
        "eyewitness/reply/mine",
        "-D",
        "publish",
        "correlation-data",
        "c42",
    ];
    broker.publish("ask", b"Any dogs?", &properties);
    assert_eq!(replies.message().0, "c42");
    broker.publish(
        "ask",
        br#"{"question": "Any dogs?", "window": 5, "id": 1, "reply_to": "eyewitness/reply/mine"}"#,
        &[],
    );
    assert_has(&replies.reply(), json!({"id": 1, "status": "error", "reason": "bad_request"}));

    for (request, reason) in [
        (&br#"{"question": "#[..], "bad_request"),
        (b"\xff\xfe", "bad_request"),
        (&[b'a'; 2_000_000], "bad_request"),
        (br#"{"question": "Anyone?", "video": "clip.mp4"}"#, "bad_request"),
        (br#"{"question": "Anyone?", "reply_to": "home/door/unlock"}"#, "bad_request"),
        (br#"{"question": "Anyone?", "camera": ["gym", "attic"]}"#, "unknown_camera"),
    ] {
        assert_has(&broker.ask("ask", request), json!({"status": "error", "reason": reason, "value": null}));
    }

    let asked = eyewitness()
        .args(["ask", "--camera", "gym", "anyone", "there?", "--config"])
        .arg(&daemon.config)
        .output()
        .unwrap();
    assert_has(&serde_json::from_slice(&asked.stdout).unwrap(), json!({"value": true, "cameras": ["gym"]}));
    assert!(matches!(ureq::post(format!("{}/api/ask", daemon.url)).send("{"), Err(ureq::Error::StatusCode(400))));

    drop(daemon);
    broker.expect("node/hall/status", "offline");
}

#[test]
fn watching_goes_on_while_the_broker_or_another_camera_is_away() {
    let (port, jpeg) = (free_port(), std::fs::read(sample("messi5.jpg")).unwrap());
    let mjpeg = TcpListener::bind("127.0.0.1:0").unwrap();
    let web = format!("[[camera]]\nname = 'web'\nsource = 'http://{}/video'\n", mjpeg.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut viewer in mjpeg.incoming().flatten() {
            let _ =
                viewer.write_all(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n");
            let head = format!("--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n", jpeg.len());
            while viewer.write_all(&[head.as_bytes(), &jpeg, b"\r\n"].concat()).is_ok() {
                std::thread::sleep(Duration::from_millis(100));
            }
        }
    });
    let dead = format!("[[camera]]\nname = 'dead'\nsource = 'rtsp://me:hunter2@127.0.0.1:{}/'\n", free_port());
    let daemon = Daemon::start(port, &(web + &dead));
    daemon.expect_frames("web", 16);

    assert_eq!((daemon.get("/readyz").as_str(), daemon.metric("broker_connected")), ("ready\n", 0.0));
    assert_has(&daemon.ask("Is anyone there?"), json!({"status": "answered", "value": true, "coverage": 0.0}));
    assert_has(&daemon.ask("Which cameras are offline?"), json!({"status": "answered", "answer": "dead"}));
    assert_has(&daemon.ask("Is there a horse?"), json!({"status": "unsure", "answer": "no", "value": null}));
    // A still picture gets past the motion gate only now and then.
    assert!(
        2.0 * daemon.metric("detections_total{camera=\"web\"}")
            < daemon.metric("frames_analysed_total{camera=\"web\"}")
    );

    for _restart in 0..2 {
        let broker = Broker::start(port);
        broker.expect("camera/dead/status", "offline");
        assert_has(&broker.ask("camera/web/ask", "Is there a horse?"), json!({"status": "answered", "value": false}));
    }
    eventually("retries", || {
        (daemon.metric("camera_restarts_total{camera=\"dead\",reason=\"failed\"}") > 1.0).then_some(())
    });
    assert!(daemon.log().contains("camera dead: ") && !daemon.log().contains("hunter2"));
}
