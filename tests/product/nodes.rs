//! Three nodes on one broker.

use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};

use crate::support::broker::Broker;
use crate::support::daemon::Daemon;
use crate::support::staging::pair;
use crate::support::{assert_has, eventually, file_camera, free_port};

#[test]
fn each_request_is_answered_by_its_owners_and_merged_and_a_dead_node_makes_a_no_unsure() {
    let port = free_port();
    let broker = Broker::start(port);
    let two = |name: &str| format!("[[camera]]\nname = '{name}'\nsource = {:?}\n", pair());
    let bench = "[[camera.zone]]\nname = 'bench'\npoints = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]";
    let nodes = [
        ("attic", "larder", file_camera("larder", "fruits.jpg")),
        ("barn", "gym", two("gym") + "aliases = ['sports hall']\ngroups = ['sport']\n" + bench),
        ("cellar", "pitch", two("pitch") + "groups = ['sport']"),
    ];
    let [mut attic, barn, mut cellar] = nodes.map(|(node, camera, settings)| {
        let daemon = Daemon::prepare(node, &format!("mqtt://127.0.0.1:{port}"), &settings).started();
        daemon.expect_frames(camera, 6);
        daemon
    });

    let repliers = |topic: &str, request: &str| {
        let mut answers = broker.subscribe("answer", "311");
        broker.publish(topic, request.as_bytes(), &[]);
        let first = answers.reply();
        std::thread::sleep(std::time::Duration::from_millis(500));
        broker.publish("answer", b"fence", &[]);
        let mut all = [vec![first], answers.replies_before("fence")].concat();
        all.sort_by_key(|reply| reply["node"].to_string());
        Vec::from_iter(all.iter().map(|reply| {
            format!("{} {}", reply["node"], reply["reason"].as_str().map_or(reply["value"].clone(), Value::from))
                .replace('"', "")
        }))
    };
    assert_eq!(repliers("ask", "How many people are there?"), ["attic 0", "barn 2", "cellar 2"]);
    assert_eq!(repliers("camera/pitch/ask", "Anyone there?"), ["cellar true"]);
    assert_eq!(repliers("ask", "Is anyone in the sports hall?"), ["barn true"]);
    assert_eq!(repliers("ask", "How many people are at the bench?"), ["barn 1"]);
    assert_eq!(repliers("ask", r#"{"question": "Any cats?", "camera": "sport"}"#), ["barn false", "cellar false"]);
    assert_eq!(repliers("camera/garage/ask", "Anyone there?"), ["attic unknown_camera"]);
    assert_eq!(repliers("ask", "{"), ["attic bad_request"]);

    let ask = |daemon: &Daemon, question: &str| -> Value {
        serde_json::from_slice(&daemon.command(&["ask", question]).output().unwrap().stdout).unwrap()
    };
    for (question, expected) in [
        ("How many people are there?", json!({"value": 4, "cameras": ["larder", "gym", "pitch"], "silent_nodes": []})),
        ("Are there at least three people?", json!({"value": true, "count": 4})),
        ("Are there fewer than three people?", json!({"value": false})),
        ("Is nobody there?", json!({"value": false})),
        ("Is there a horse?", json!({"value": false, "coverage": 1.0})),
        ("Is anyone at the bench?", json!({"value": true, "cameras": ["gym"]})),
        ("When did you last see a person?", json!({"answer": "just now", "status": "answered"})),
        ("Are all the cameras working?", json!({"value": true})),
        ("Were there at least three people at the same time?", json!({"status": "unsure"})),
        ("Were there at least two people at the same time?", json!({"value": true})),
        ("What colour was the third person's shirt?", json!({"status": "unsure"})),
        ("Is there a man and a dog?", json!({"status": "unsure"})),
        ("Is there a cat and a horse?", json!({"value": false})),
        ("Who owns that van?", json!({"status": "declined", "reason": "unsupported"})),
        ("Are there more people in the gym than on the pitch?", json!({"status": "declined"})),
    ] {
        let reply = ask(&attic, question);
        println!("{question} {}", reply["text"]);
        assert_has(&reply, expected);
    }

    let mut events = broker.subscribe("watch/+/event", "311");
    broker.publish("watch/crowd/set", b"Are there at least two people?", &[]);
    broker.publish("watch/horse/set", b"Is there a horse?", &[]);
    broker.expect("watch/crowd/state", "on");
    broker.expect("watch/horse/state", "off");

    // Frozen, it is silent while the broker still takes it to be online.
    for signal in [Signal::STOP, Signal::KILL] {
        kill_process(cellar.pid(), signal).unwrap();
        let horse = ask(&attic, "Is there a horse?");
        println!("{}", horse["text"]);
        assert_has(
            &horse,
            json!({"status": "unsure", "reason": "outage", "answer": "no", "value": null, "silent_nodes": ["cellar"]}),
        );
        assert!(horse["text"].as_str().unwrap().contains("node cellar did not reply"));
    }
    assert_has(
        &ask(&barn, "Is anyone there?"),
        json!({"status": "answered", "value": true, "silent_nodes": ["cellar"]}),
    );
    assert_has(
        &ask(&cellar, "How many people are there?"),
        json!({"status": "unsure", "answer": "2", "node": "attic"}),
    );
    assert_eq!(repliers("camera/pitch/ask", "Anyone there?"), ["attic outage"]);
    broker.expect("watch/horse/state", "unknown");

    broker.publish("watch/horse/set", b"", &[]);
    broker.publish("watch/cat/set", b"Is there a cat?", &[]);
    cellar.restart();
    broker.expect("watch/cat/state", "off");
    eventually("the node to catch up", || (!cellar.get("/api/watches").contains("horse")).then_some(()));

    attic.kill();
    broker.expect("watch/cat/state", "unknown");
    assert_eq!(repliers("camera/garage/ask", "Anyone there?"), ["barn unknown_camera"]);
    let mut merged = broker.subscribe("site/answer", "311");
    broker.publish("site/ask", b"Is there a horse?", &[]);
    assert_has(&merged.reply(), json!({"status": "unsure", "node": "barn", "silent_nodes": ["attic"]}));
    broker.expect("watch/crowd/state", "on");
    attic.restart();
    broker.expect("watch/cat/state", "off");
    let refusal = broker.ask("watch/vague/set", "Was anyone in the gym while I was out?");
    assert_has(&refusal, json!({"status": "error", "node": "attic"}));
    broker.publish("watch/fence/event", b"fence", &[]);
    assert_eq!(events.replies_before("fence").len(), 1);
}

#[test]
fn nodes_that_started_before_the_broker_agree_and_one_that_died_with_it_is_not_waited_for() {
    let port = free_port();
    let watch = "[[watch]]\nname = 'someone'\nquestion = 'Is anyone there?'\n";
    let _nodes = [("barn", "gym", "messi5.jpg"), ("cellar", "larder", "fruits.jpg")].map(|(node, camera, clip)| {
        let settings = format!("{watch}{}", file_camera(camera, clip));
        let daemon = Daemon::prepare(node, &format!("mqtt://127.0.0.1:{port}"), &settings).started();
        eventually("a state of its own", || (!daemon.get("/api/watches").contains("unknown")).then_some(()));
        daemon
    });
    // As a broker that lost power together with a node has it.
    let broker = Broker::start(port);
    broker.publish("node/attic/status", b"online", &["-r"]);
    broker.publish("camera/loft/node", b"attic", &["-r"]);
    ["gym", "larder"].into_iter().for_each(|camera| broker.expect(&format!("camera/{camera}/status"), "online"));
    std::thread::sleep(std::time::Duration::from_secs(22));

    assert_eq!(broker.retained("eyewitness/watch/someone/state").into_values().next().unwrap(), "on");
    assert_has(
        &broker.ask("camera/loft/ask", "Anyone there?"),
        json!({"node": "barn", "reason": "outage", "silent_nodes": ["attic"]}),
    );
}
