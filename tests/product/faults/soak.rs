//! Half an hour of questions, while cameras, the broker and the daemon are killed at random.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rumqttc::{Client, Event, MqttOptions, Packet, QoS};
use serde_json::{Value, json};

use crate::support::broker::Broker;
use crate::support::daemon::{Daemon, Footprint};
use crate::support::rtsp::{H264, RtspCamera, rtsp_camera, two_people};
use crate::support::staging::{player, render, stage};
use crate::support::{free_port, sample};

const BEAT: Duration = Duration::from_millis(50);
const QUESTIONS: [&str; 10] = [
    "Is anyone there?",
    "How many people came in the last 5 minutes?",
    "When did you last see a dog?",
    "What colour is the van?",
    "What are those people doing?",
    "What happened today?",
    "Is it raining?",
    "Did anyone in red pass in the last minute?",
    "Which cameras are down?",
    "{not a request",
];
/// Everyone has connected again this long after a restart.
const RECOVERY: Duration = Duration::from_secs(8);

/// Asks until told to stop. Returns when each question was asked, and those that got a reply.
fn ask_steadily(port: u16, is_over: &AtomicBool) -> (Vec<Instant>, BTreeSet<usize>) {
    let mut options = MqttOptions::new("asker", "127.0.0.1", port);
    options.set_max_packet_size(1 << 20, 1 << 20);
    let ((client, mut connection), (replied, replies), mut asked) = (Client::new(options, 1000), channel(), Vec::new());
    let subscriber = client.clone();
    std::thread::spawn(move || {
        for event in connection.iter() {
            match event {
                Ok(Event::Incoming(Packet::ConnAck(_))) => {
                    _ = subscriber.try_subscribe("eyewitness/answer", QoS::AtMostOnce)
                }
                Ok(Event::Incoming(Packet::Publish(reply))) => {
                    let _ = replied.send(serde_json::from_slice::<Value>(&reply.payload).unwrap()["id"].as_u64());
                }
                Ok(_) => {}
                Err(_) => std::thread::sleep(BEAT),
            }
        }
    });
    let began = Instant::now();
    while !is_over.load(Ordering::Relaxed) {
        let request = match QUESTIONS[asked.len() % QUESTIONS.len()] {
            bad if bad.starts_with('{') => json!({"id": asked.len(), "window": bad}),
            question => json!({"id": asked.len(), "question": question}),
        };
        let _ = client.try_publish("eyewitness/ask", QoS::AtLeastOnce, false, request.to_string());
        asked.push(Instant::now());
        std::thread::sleep((began + BEAT * asked.len() as u32).saturating_duration_since(Instant::now()));
    }
    std::thread::sleep(RECOVERY);
    (asked, replies.try_iter().flatten().map(|id| id as usize).collect())
}

fn medians(samples: &[Footprint]) -> Footprint {
    [0, 1, 2].map(|at| {
        let mut values = Vec::from_iter(samples.iter().map(|sample| sample[at]));
        *values.select_nth_unstable_by(samples.len() / 2, f64::total_cmp).1
    })
}

/// The daemon is killed only in the first third, so that its last life is long enough to show a leak.
#[test]
#[ignore = "slow"]
fn half_an_hour_of_faults_ends_flat_and_every_request_has_its_reply() {
    let length = Duration::from_secs(60 * std::env::var("SOAK_MINUTES").map_or(30, |minutes| minutes.parse().unwrap()));
    let (dir, walker) = (tempfile::tempdir().unwrap(), player());
    let [staged, busy, passing] = ["staged", "busy", "passing"].map(|name| dir.path().join(name));
    stage(&staged, 30, |step| Vec::from_iter((40..60).contains(&step).then(|| (&walker, [(step - 40) * 16, 70]))));
    for (from, to) in [(&sample("vtest.avi"), &busy), (&staged, &passing)] {
        render(
            &format!(
                "filesrc location={from:?} ! decodebin ! videoconvert ! video/x-raw,format=I420 ! {H264} ! matroskamux"
            ),
            to,
        );
    }
    let recorded = |clip| format!("filesrc location={clip:?} ! matroskademux ! h264parse ! rtph264pay name=pay0");
    let still = format!("{} ! {H264} ! rtph264pay name=pay0", two_people("", ""));
    let (streams, port) = (
        [recorded(&busy), recorded(&passing), recorded(&passing), still].map(|stream| (free_port(), stream)),
        free_port(),
    );
    let mut cameras = streams.each_ref().map(|(port, stream)| Some(RtspCamera::playing(*port, stream)));
    let tables: String =
        streams.iter().enumerate().map(|(index, (port, _))| rtsp_camera(&format!("camera-{index}"), *port)).collect();
    let mut broker = Some(Broker::start(port));
    // Small limits, so that the run also reaches them.
    let mut daemon = Daemon::start(port, &format!("memory.max_megabytes = 8\nhistory.max_megabytes = 50\n{tables}"));

    let (is_over, began, mut random) = (AtomicBool::new(false), Instant::now(), SmallRng::seed_from_u64(6));
    let (mut upsets, mut samples, mut kills) = (vec![began..began + RECOVERY], Vec::new(), [0; 3]);
    let (asked, replied) = std::thread::scope(|scope| {
        let asker = scope.spawn(|| ask_steadily(port, &is_over));
        while began.elapsed() < length && daemon.is_running() {
            let victim = random.random_range(0..if began.elapsed() < length / 3 { 3 } else { 2 });
            let (camera, downtime) = (random.random_range(0..4), Duration::from_millis(random.random_range(0..5000)));
            let from = Instant::now() - Duration::from_secs(3);
            match victim {
                0 => drop(cameras[camera].take()),
                1 => drop(broker.take()),
                _ => daemon.kill(),
            }
            std::thread::sleep(downtime);
            match victim {
                0 => cameras[camera] = Some(RtspCamera::playing(streams[camera].0, &streams[camera].1)),
                1 => broker = Some(Broker::start(port)),
                _ => daemon.restart(),
            }
            kills[victim] += 1;
            upsets.extend((victim > 0).then(|| from..Instant::now() + RECOVERY));
            for _ in 0..random.random_range(5..35) {
                std::thread::sleep(Duration::from_secs(1));
                samples.extend((began.elapsed() > length / 2).then(|| daemon.footprint()));
            }
        }
        is_over.store(true, Ordering::Relaxed);
        asker.join().unwrap()
    });

    let calm = Vec::from_iter((0..asked.len()).filter(|&id| !upsets.iter().any(|upset| upset.contains(&asked[id]))));
    let [requests, replies] = ["mqtt_requests_total", "mqtt_replies_total"].map(|series| daemon.metric(series));
    let third = samples.len() / 3;
    let [early, late] = [&samples[..third], &samples[2 * third..]].map(medians);
    println!("kills of cameras, the broker and the daemon: {kills:?}");
    println!("{} asked, {} of them away from a kill; {} replies came", asked.len(), calm.len(), replied.len());
    println!("in its last life the daemon received {requests}, and the broker took {replies} replies");
    println!("kB, threads and descriptors: {early:?}, and then {late:?}");
    assert!(calm.iter().all(|id| replied.contains(id)) && requests == replies);
    assert!(late[0] < 1.03 * early[0] && late[1] <= early[1] + 4.0 && late[2] <= early[2] + 4.0);
    assert!(daemon.metric("history_bytes") < 52e6 && !daemon.log().contains("ERROR"));
}
