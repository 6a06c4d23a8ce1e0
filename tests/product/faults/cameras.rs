use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use eyewitness::ingest::first_picture;
use eyewitness::picture::{Picture, Rect};
use fast_image_resize::FilterType;
use gst::prelude::*;
use gst_rtsp_server::prelude::*;
use serde_json::json;

use crate::support::broker::Broker;
use crate::support::daemon::Daemon;
use crate::support::relay::Relay;
use crate::support::rtsp::{H264, PASSWORD, RtspCamera, rtsp_camera, two_people};
use crate::support::staging::{pair, player, stage};
use crate::support::{assert_has, config_file, eventually, eyewitness, failure, free_port, sample};

fn about(camera: &str, question: &str) -> serde_json::Value {
    json!({"camera": camera, "question": question})
}

#[test]
fn a_refused_login_or_a_bad_scheme_is_named_and_no_password_is_shown() {
    let port = free_port();
    let _camera = RtspCamera::of_two_people(port);
    let cameras = [
        rtsp_camera("right", port),
        rtsp_camera("wrong", port).replace(PASSWORD, "hunter/2@"),
        format!("[[camera]]\nname = 'inline'\nsource = 'rtsp://me:hunter%2F2@127.0.0.1:{port}/stream'\n"),
        format!(
            "[[camera]]\nname = 'query'\nsource = 'http://127.0.0.1:{}/flv?user=me&password=hunter2'\n",
            free_port()
        ),
        format!("[[camera]]\nname = 'path'\nsource = 'rtsp://127.0.0.1:{port}/user=me_password=hunter2.sdp'\n"),
    ];
    let mut daemon =
        Daemon::prepare("hall", &format!("mqtt://me:hunter2@127.0.0.1:{}", free_port()), &cameras.concat());
    daemon.environment.push(("RUST_LOG", "trace".into()));
    let daemon = daemon.started();
    daemon.expect_frames("right", 2);
    [
        "camera wrong: it refused the login (401",
        "camera inline: it refused the login",
        "camera query: cannot connect",
        "camera path: ",
    ]
    .into_iter()
    .for_each(|line| daemon.expect_log(line));

    let mut shown = vec![daemon.log(), daemon.get("/metrics"), daemon.ask("Which cameras are down?").to_string()];
    for (source, cause) in [
        ("rtps://me:hunter2@cam", "cannot read rtps:"),
        ("rtsp:/me:hunter2@cam", "rtsp://"),
        ("rtsp://me:12/hunter2@cam", "`password`"),
    ] {
        let config = config_file(&format!("[[camera]]\nname = 'a'\nsource = '{source}'"));
        shown.push(failure(eyewitness().args(["run", "--config"]).arg(config.path())));
        assert!(shown.last().unwrap().contains(cause), "{shown:?}");
    }
    assert!(shown.iter().all(|text| !text.contains("hunter") && !text.contains("w:ord")), "{shown:?}");
}

/// The race is in a process's first connections, and is lost about once in fifty on a busy machine.
#[test]
#[ignore = "slow"]
fn rtsp_and_http_cameras_that_start_together_never_deadlock() {
    let port = free_port();
    let camera = |(index, scheme)| format!("[[camera]]\nname = 'c{index}'\nsource = '{scheme}://127.0.0.1:{port}/'\n");
    let cameras: String = ["rtsp", "rtsp", "rtsp", "http", "rtsp"].into_iter().enumerate().map(camera).collect();
    let config = config_file(&format!("mqtt.url = 'mqtt://127.0.0.1:{port}'\n{cameras}"));
    let start_often = || {
        for _ in 0..80 {
            let mut doctor = Command::new("timeout");
            doctor.arg("60").arg(eyewitness().get_program()).args(["doctor", "--config"]).arg(config.path());
            let report = String::from_utf8(doctor.output().unwrap().stdout).unwrap();
            assert_eq!(report.matches("cannot connect").count(), 5, "{report}");
        }
    };
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(start_often)));
}

/// Only TCP goes through the relay, so frames that stop with it were not coming by UDP.
#[test]
fn a_stream_that_stalls_or_ends_is_reconnected_over_tcp() {
    let (steady_port, ending_port) = (free_port(), free_port());
    let _steady = RtspCamera::of_two_people(steady_port);
    let _ending = RtspCamera::playing(
        ending_port,
        &format!("{} ! {H264} ! rtph264pay name=pay0", two_people("num-buffers=10", "")),
    );
    let relay = Relay::to(steady_port);
    let daemon =
        Daemon::start(free_port(), &(rtsp_camera("stalling", relay.port) + &rtsp_camera("ending", ending_port)));
    daemon.expect_frames("stalling", 12);

    relay.pause(true);
    daemon.expect_log("camera stalling: no frame came in 10 s");
    assert_has(&daemon.ask(about("stalling", "Is anyone there?")), json!({"status": "unsure", "reason": "outage"}));
    relay.pause(false);
    daemon.expect_frames("stalling", 4);
    assert_has(&daemon.ask(about("stalling", "How many people have you seen?")), json!({"answer": "2"}));

    daemon.expect_metric("camera_restarts_total{camera=\"ending\",reason=\"ended\"}", |restarts| restarts >= 2.0);
    daemon.expect_frames("ending", 2);
}

#[test]
fn audio_first_h265_parameter_sets_in_the_sdp_and_padded_rows_all_decode() {
    let video = two_people("", "");
    let streams = [
        ("audio", format!("audiotestsrc ! alawenc ! rtppcmapay name=pay0 {video} ! {H264} ! rtph264pay name=pay1")),
        (
            "h265",
            format!("{video} ! x265enc speed-preset=ultrafast tune=zerolatency key-int-max=10 ! rtph265pay name=pay0"),
        ),
        ("sdp", format!("{video} ! {H264} ! video/x-h264,stream-format=avc ! rtph264pay config-interval=0 name=pay0")),
        ("padded", format!("{} ! {H264} ! rtph264pay name=pay0", two_people("", ",width=854,height=428"))),
    ];
    let ports = streams.each_ref().map(|_| free_port());
    let _cameras =
        Vec::from_iter(streams.iter().zip(ports).map(|((_, stream), port)| RtspCamera::playing(port, stream)));
    let cameras: String = streams.iter().zip(ports).map(|((name, _), port)| rtsp_camera(name, port)).collect();
    let mut daemon = Daemon::start(free_port(), &cameras);

    let small = |picture: Picture| picture.resized(Rect::WHOLE, [160, 120], FilterType::Box);
    let reference = small(first_picture(pair()).unwrap());
    for (name, _) in &streams {
        daemon.expect_frames(name, 4);
        let reply = daemon.ask(about(name, "How many people are there?"));
        assert_has(&reply, json!({"value": 2}));
        let (link, file) = (reply["evidence"][0]["snapshot"].as_str().unwrap(), daemon.dir().join("snapshot.jpg"));
        std::fs::write(&file, ureq::get(link).call().unwrap().into_body().read_to_vec().unwrap()).unwrap();
        let seen = small(first_picture(&file).unwrap());
        let error: f64 = seen.rgb().iter().zip(reference.rgb()).map(|(a, b)| f64::from(a.abs_diff(*b))).sum();
        assert!(error / (seen.rgb().len() as f64) < 4.0, "{name}: {error}");
    }
    assert_eq!(daemon.metric("camera_restarts_total"), 0.0);

    daemon
        .environment
        .push(("GST_PLUGIN_FEATURE_RANK", "avdec_h265:NONE,libde265dec:NONE,nvh265dec:NONE,vah265dec:NONE".into()));
    daemon.restart();
    daemon.expect_log("camera h265: GStreamer has no H.265");
    assert!(daemon.log().contains("install gstreamer1.0-libav"));
}

#[test]
fn zones_and_tracks_outlast_a_change_of_resolution() {
    let port = free_port();
    let [day, night] = [two_people("num-buffers=20", ""), two_people("", ",width=352,height=288")];
    let _camera = RtspCamera::playing(
        port,
        &format!("concat name=both ! {H264} ! rtph264pay config-interval=-1 name=pay0 {day} ! both. {night} ! both."),
    );
    let zone = "[[camera.zone]]\nname = 'bench'\npoints = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]";
    let daemon = Daemon::start(free_port(), &(rtsp_camera("gym", port) + zone));
    let widths = [8, 24].map(|frames| {
        daemon.expect_frames("gym", frames);
        assert_has(&daemon.ask("How many people have you seen?"), json!({"value": 2}));
        let reply = daemon.ask("How many people are at the bench?");
        assert_has(&reply, json!({"value": 1}));
        let (link, file) = (reply["evidence"][0]["snapshot"].as_str().unwrap(), daemon.dir().join("snapshot.jpg"));
        std::fs::write(&file, ureq::get(link).call().unwrap().into_body().read_to_vec().unwrap()).unwrap();
        first_picture(&file).unwrap().size()[0]
    });
    assert_eq!((widths, daemon.metric("camera_restarts_total")), ([480, 352], 0.0));
}

#[test]
fn timestamps_that_jump_and_a_wall_clock_that_steps_leave_durations_and_coverage_right() {
    static PACKETS: AtomicU32 = AtomicU32::new(0);
    fn garble(packet: &mut gst::BufferRef) {
        let mut bytes = packet.map_writable().unwrap();
        let (stamp, is_last_of_frame) = (u32::from_be_bytes(bytes[4..8].try_into().unwrap()), bytes[1] >> 7);
        let stamp = match PACKETS.fetch_add(is_last_of_frame.into(), Ordering::Relaxed) {
            ..10 => stamp,
            10..20 => stamp.wrapping_add(90_000 * 3600),
            20..25 => 1234,
            _ => stamp.wrapping_sub(90_000 * 600),
        };
        bytes[4..8].copy_from_slice(&stamp.to_be_bytes());
    }
    let port = free_port();
    let camera = RtspCamera::of_two_people(port);
    camera.factory.connect_media_configure(|_, media| {
        let packets =
            media.element().downcast::<gst::Bin>().unwrap().by_name("pay0").unwrap().static_pad("src").unwrap();
        packets.add_probe(gst::PadProbeType::BUFFER | gst::PadProbeType::BUFFER_LIST, |_, info| {
            match &mut info.data {
                Some(gst::PadProbeData::Buffer(packet)) => garble(packet.make_mut()),
                Some(gst::PadProbeData::BufferList(list)) => {
                    (0..list.len()).for_each(|at| garble(list.make_mut().get_mut(at).unwrap()))
                }
                _ => {}
            }
            gst::PadProbeReturn::Ok
        });
    });
    let (offset, mut daemon) =
        (config_file("+0"), Daemon::prepare("hall", "mqtt://127.0.0.1:1", &rtsp_camera("gym", port)));
    daemon.environment.extend([
        ("LD_PRELOAD", "/usr/lib/x86_64-linux-gnu/faketime/libfaketimeMT.so.1".into()),
        ("FAKETIME_TIMESTAMP_FILE", offset.path().display().to_string()),
        ("FAKETIME_CACHE_DURATION", "1".into()),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1".into()),
    ]);
    let daemon = daemon.started();
    daemon.expect_frames("gym", 1);
    let began = std::time::Instant::now();

    for (steps, seconds) in [(1, 7200), (2, -3600)] {
        std::fs::write(&offset, format!("{seconds:+}")).unwrap();
        eventually("the step to be followed", || (daemon.log().matches("has stepped").count() == steps).then_some(()));
        daemon.expect_frames("gym", 16);
        let (reply, lasted) = (daemon.ask("How long has the person been there?"), began.elapsed().as_secs_f64());
        let now: jiff::Timestamp = reply["span"]["to"].as_str().unwrap().parse().unwrap();
        assert!((now.as_second() - jiff::Timestamp::now().as_second() - seconds).abs() < 5, "{reply}");
        assert!(
            (reply["value"].as_f64().unwrap() - lasted).abs() < 5.0 && reply["coverage"] == 1.0,
            "{lasted} {reply}"
        );
        assert_has(&daemon.ask("How many people have you seen?"), json!({"value": 2}));
    }
    assert!(PACKETS.load(Ordering::Relaxed) > 30 && daemon.metric("camera_restarts_total") == 0.0);
}

#[test]
fn frames_that_come_too_fast_are_dropped_and_counted_and_never_queue() {
    let port = free_port();
    let _camera = RtspCamera::playing(
        port,
        &format!("videotestsrc pattern=ball ! video/x-raw,framerate=120/1 ! {H264} ! rtph264pay name=pay0"),
    );
    let daemon = Daemon::start(
        free_port(),
        &format!("vision = {{ frame_interval = '1ms', detect = 'always' }}\n{}", rtsp_camera("fast", port)),
    );
    daemon.expect_metric("frames_dropped_total", |dropped| dropped > 300.0);
    let page = daemon.get("/metrics");
    let value = |name: &str| {
        page.lines()
            .find(|line| line.starts_with(&format!("eyewitness_frames_{name}")))
            .unwrap()
            .rsplit(' ')
            .next()
            .unwrap()
            .parse::<f64>()
            .unwrap()
    };
    // One is being analysed, one is waiting, and a few may come while the counters are read.
    assert!(value("total") - value("dropped") - value("analysed") < 10.0 && value("skipped") > 0.0, "{page}");
}

#[test]
fn a_parked_van_is_one_van_through_a_change_of_light_and_someone_in_front_of_it() {
    let (dir, port) = (tempfile::tempdir().unwrap(), free_port());
    let corner = Rect { left: 0.8, top: 0.0, right: 0.955, bottom: 0.17 };
    let van = first_picture(&sample("vtest.avi")).unwrap().resized(corner, [220, 180], FilterType::CatmullRom);
    let at_dusk = Picture::new(220, 180, van.rgb().iter().map(|level| level / 2).collect());
    let (clip, walker) = (dir.path().join("van.mkv"), player());
    stage(&clip, 40, |step| {
        let passing = (16..36).contains(&step).then(|| (&walker, [(step - 16) * 16, 70]));
        [(if step < 44 { &van } else { &at_dusk }, [100, 20])].into_iter().chain(passing).collect()
    });
    let _camera = RtspCamera::start(port, &clip);
    let daemon = Daemon::start(free_port(), &rtsp_camera("drive", port));
    daemon.expect_metric("frames_total", |frames| frames > 60.0);
    for (question, value) in [
        ("How many vehicles have you seen?", json!(1)),
        ("Did a vehicle arrive?", json!(false)),
        ("Is a vehicle there?", json!(true)),
        ("Did anyone pass?", json!(true)),
    ] {
        assert_has(&daemon.ask(question), json!({"value": value}));
    }
}

/// Fifty cameras make in minutes the retries that would take one camera hours.
#[test]
#[ignore = "slow"]
fn a_thousand_retries_harm_no_other_camera_and_leak_nothing() {
    let (mqtt_port, port, closed) = (free_port(), free_port(), free_port());
    let (broker, _camera) = (Broker::start(mqtt_port), RtspCamera::of_two_people(port));
    let dead = |index: usize| match index % 2 {
        0 => rtsp_camera(&format!("dead-{index}"), closed),
        _ => rtsp_camera(&format!("dead-{index}"), port).replace(PASSWORD, "wrong"),
    };
    let daemon = Daemon::start(mqtt_port, &(rtsp_camera("gym", port) + &String::from_iter((0..50).map(dead))));
    let [early, late] = [400.0, 1000.0].map(|retries| {
        daemon.expect_metric("camera_restarts_total", |made| made >= retries - 300.0);
        daemon.expect_metric("camera_restarts_total", |made| made >= retries);
        let samples = (0..30).map(|_| {
            std::thread::sleep(std::time::Duration::from_millis(200));
            daemon.footprint()
        });
        samples.reduce(|a, b| [0, 1, 2].map(|at| a[at].min(b[at]))).unwrap()
    });
    println!("kB, threads and descriptors after 400 retries: {early:?}; after 1000: {late:?}");
    assert!(late[0] < 1.03 * early[0] && late[1] <= early[1] + 4.0 && late[2] <= early[2] + 4.0);
    assert_has(&broker.ask("camera/gym/ask", "Were there any gaps in the recording?"), json!({"value": false}));
}
