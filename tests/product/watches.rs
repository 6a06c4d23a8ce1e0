//! Standing questions, and events.

use serde_json::json;

use crate::support::broker::Broker;
use crate::support::daemon::Daemon;
use crate::support::rtsp::{RtspCamera, rtsp_camera};
use crate::support::staging::visitor;
use crate::support::{assert_has, eventually, free_port};

#[test]
fn a_visit_turns_watches_on_and_off_once_and_is_an_arrival_and_a_departure() {
    let (port, dir) = (free_port(), tempfile::tempdir().unwrap());
    let (broker, clip) = (Broker::start(port), dir.path().join("visit.mkv"));
    visitor(&clip);
    let [mut comings, mut events] = ["camera/porch/event", "watch/+/event"].map(|topic| broker.subscribe(topic, "311"));
    let mut states = broker.subscribe("watch/lingering/state", "311");
    let _daemon = Daemon::start(
        port,
        &format!(
            "[[watch]]\nname = 'lingering'\nquestion = 'Has anyone been at the gate for over 3 seconds?'\noff_after = '1s'
            [[watch]]\nname = 'long'\nquestion = 'Has anyone been at the gate for over a minute?'
            [[camera]]\nname = 'porch'\nsource = {clip:?}
            [[camera.zone]]\nname = 'gate'\npoints = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]"
        ),
    );
    broker.expect("camera/porch/counts", r#"{"animals":0,"people":1,"vehicles":0}"#);
    assert_eq!([(); 4].map(|()| states.message().1), ["unknown", "off", "on", "off"]);

    let mut of_person = std::iter::repeat_with(|| comings.reply()).filter(|event| event["label"] == "person");
    let (arrival, departure) = (of_person.next().unwrap(), of_person.next().unwrap());
    assert_has(&arrival, json!({"type": "arrived", "camera": "porch"}));
    assert_has(&departure, json!({"type": "left", "track": arrival["track"], "zones": ["gate"]}));
    assert_ne!(arrival["id"], departure["id"]);

    broker.publish("watch/fence/event", b"fence", &[]);
    let [event] = &events.replies_before("fence")[..] else { panic!("there should be one event") };
    assert_has(event, json!({"watch": "lingering", "state": "on", "value": true}));
    assert!(ureq::get(event["evidence"][0]["snapshot"].as_str().unwrap()).call().is_ok());
    assert!(broker.retained("eyewitness/+/+/event").is_empty());
}

#[test]
fn a_watch_set_over_mqtt_outlasts_a_kill_and_an_outage_without_a_second_event() {
    let (port, rtsp_port) = (free_port(), free_port());
    let (broker, camera) = (Broker::start(port), RtspCamera::of_two_people(rtsp_port));
    let configured = "[[watch]]\nname = 'horse'\nquestion = 'Has a horse come in the last hour?'\n";
    let mut daemon = Daemon::start(port, &format!("{configured}{}", rtsp_camera("gym", rtsp_port)));
    let [mut events, mut comings] = ["watch/+/event", "camera/+/event"].map(|topic| broker.subscribe(topic, "311"));
    broker.publish("watch/Pair/set", b"Are there at least two people right now?", &[]);
    broker.expect("watch/pair/state", "on");
    broker.expect("watch/horse/state", "off");

    for (topic, request, cause) in [
        ("watch/a/set", "How many people are there?", "yes or no"),
        ("watch/a/set", "Who owns that van?", "cannot tell names"),
        ("watch/a/set", r#"{"question": "Anyone?", "camera": "attic"}"#, "no camera or group"),
        ("watch/a/set", r#"{"question": "Anyone?", "video": "a.mp4"}"#, "command line only"),
        ("watch/a b/set", "Anyone?", "is not a name"),
        ("watch/horse/set", "", "in a config file"),
    ] {
        let reply = broker.ask(topic, request);
        assert!(reply["status"] == "error" && reply["text"].as_str().unwrap().contains(cause), "{reply}");
    }

    let mut states = broker.subscribe("watch/pair/state", "311");
    daemon.restart();
    assert_eq!([(); 3].map(|()| states.message().1), ["on", "unknown", "on"]);
    drop(camera);
    ["pair", "horse"].into_iter().for_each(|watch| broker.expect(&format!("watch/{watch}/state"), "unknown"));
    let _camera = RtspCamera::of_two_people(rtsp_port);
    assert_eq!([(); 2].map(|()| states.message().1), ["unknown", "on"]);
    ["watch/fence/event", "camera/fence/event"].into_iter().for_each(|topic| broker.publish(topic, b"fence", &[]));
    assert_eq!([&mut events, &mut comings].map(|heard| heard.replies_before("fence").len()), [1, 0]);

    // One is removed while the daemon runs, and the other while it is stopped.
    broker.publish("watch/pair/set", b"", &[]);
    assert_eq!(states.message().1, "");
    assert!(daemon.terminate().success());
    broker.expect("watch/horse/state", "unknown");
    daemon.configure(&rtsp_camera("gym", rtsp_port));
    daemon.restart();
    eventually("no trace of a watch", || {
        broker.retained("#").keys().all(|topic| !topic.contains("pair") && !topic.contains("horse")).then_some(())
    });
    assert_eq!(daemon.get("/api/watches"), "[]");
}
