use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use eyewitness::models::{BERT_TOKENIZER, BERT_WEIGHTS, Download, Store};
use serde_json::json;
use tempfile::TempDir;

use crate::support::broker::Broker;
use crate::support::daemon::Daemon;
use crate::support::{
    assert_has, config_file, eventually, eyewitness, failure, file_camera, free_port, in_checkout, run_with_input,
};

/// What `run` says when it finds this library first, built from this C.
fn failure_with_library(name: &str, code: &str, config: &str) -> String {
    let (dir, config) = (tempfile::tempdir().unwrap(), config_file(config));
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-x", "c", "-", "-o"]).arg(dir.path().join(name));
    assert!(run_with_input(&mut compiler, code.as_bytes()).status.success());
    failure(eyewitness().args(["run", "--config"]).arg(config.path()).env("LD_LIBRARY_PATH", dir.path()))
}

#[test]
fn a_runtime_library_that_is_wrong_or_too_old_is_named_at_once() {
    let old = "static void *api(unsigned v) { return 0; } static const char *version(void) { return \"1.10.0\"; }
        static void *base[] = { api, version }; void *OrtGetApiBase(void) { return base; }";
    for code in ["int nothing;", old] {
        let error = failure_with_library("libonnxruntime.so", code, "");
        assert!(error.contains("cannot load ONNX Runtime") && error.contains("install"), "{error}");
    }
}

/// With no GPU here, this shows only that the library is loaded before libtorch looks for one.
#[test]
fn libtorchs_cuda_library_is_loaded_though_nothing_links_to_it() {
    let code =
        "#include <stdio.h>\n__attribute__((constructor)) static void hello(void) { fputs(\"loaded\", stderr); }";
    let error = failure_with_library("libtorch_cuda.so", code, "device = 'cuda:63'");
    assert!(error.starts_with("loaded") && error.contains("libtorch finds 0 GPUs"), "{error}");
}

/// A folder of links to the models, with a true copy of this one. Also returns that copy's path.
fn models_with_own(model: &Download) -> (TempDir, PathBuf) {
    let store = Store::open(None).unwrap();
    assert!(eyewitness().args(["models", "pull"]).output().unwrap().status.success());
    let (real, dir) = (store.file(model).unwrap(), tempfile::tempdir().unwrap());
    let mut linking = Command::new("sh");
    linking
        .args(["-c", "cp -rs \"$0\"/. \"$1\" && find \"$1\" -name '*.checked' -delete"])
        .arg(store.dir())
        .arg(dir.path());
    assert!(linking.status().unwrap().success());
    let copy = dir.path().join(real.strip_prefix(store.dir()).unwrap());
    std::fs::remove_file(&copy).unwrap();
    std::fs::copy(real, &copy).unwrap();
    (dir, copy)
}

/// The reader takes each word's embedding from its file, and cannot go on without.
#[test]
fn a_worker_that_panics_ends_the_daemon() {
    let (dir, weights) = models_with_own(&BERT_WEIGHTS);
    let mut daemon =
        Daemon::start(free_port(), &format!("models_dir = {:?}\n{}", dir.path(), file_camera("pitch", "messi5.jpg")));
    std::fs::write(weights, "").unwrap();
    assert!(ureq::post(format!("{}/api/ask", daemon.url)).send("Is anyone there?").is_err());
    eventually("the daemon's end", || (!daemon.is_running()).then_some(()));
    daemon.expect_log("the weights can be read");
}

#[test]
fn an_altered_model_is_fetched_again_through_a_cut_and_the_start_is_extended_meanwhile() {
    let (dir, copy) = models_with_own(&BERT_TOKENIZER);
    let whole = std::fs::read(&copy).unwrap();
    std::fs::write(&copy, String::from_utf8_lossy(&whole).replace("\"dog\"", "\"god\"")).unwrap();

    let mirror = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut daemon = Daemon::prepare("hall", "mqtt://127.0.0.1:1", &format!("models_dir = {:?}", dir.path()));
    daemon.environment.extend([
        ("HF_ENDPOINT", format!("http://{}", mirror.local_addr().unwrap())),
        ("NO_PROXY", "127.0.0.1".into()),
    ]);
    daemon.launch();
    for (from, to) in [(0, 300_000), (300_000, whole.len())] {
        let (mut stream, _) = mirror.accept().unwrap();
        let head =
            Vec::from_iter(BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()));
        assert!(head.contains(&format!("range: bytes={from}-")), "{head:?}");
        write!(stream, "HTTP/1.1 206 Partial\r\nContent-Length: {}\r\n\r\n", whole.len() - from).unwrap();
        daemon.expect_notification("EXTEND_TIMEOUT_USEC=");
        stream.write_all(&whole[from..to]).unwrap();
    }
    daemon.expect_notification("READY=1");
    assert!(daemon.log().contains("does not match its hash") && std::fs::read(&copy).unwrap() == whole);
}

#[test]
fn a_reload_keeps_memory_and_a_bad_one_keeps_the_old_config() {
    let port = free_port();
    let (broker, gym, pitch) =
        (Broker::start(port), file_camera("gym", "basketball1.png"), file_camera("pitch", "messi5.jpg"));
    let daemon = Daemon::start(port, &format!("history.enabled = false\n{gym}{}", file_camera("shed", "none.mp4")));
    daemon.expect_frames("gym", 8);
    let past = json!({"question": "How many people were at the bench?", "camera": "gym", "to": jiff::Timestamp::now()});

    let mut owners = broker.subscribe("camera/shed/node", "311");
    let zone = "[[camera.zone]]\nname = 'bench'\npoints = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]\n";
    daemon.reload(&format!("history.enabled = false\n{gym}{zone}{pitch}"));
    assert_eq!([owners.message().1, owners.message().1], ["hall", ""]);
    broker.expect("camera/pitch/status", "online");
    assert_has(&daemon.ask(&past), json!({"value": 1}));
    assert_has(&daemon.ask("Were there any gaps on the gym camera?"), json!({"value": false}));
    assert!(
        !daemon.get("/metrics").contains("camera_up{camera=\"shed\"}")
            && !daemon.state_dir.join("history.sqlite3").exists()
    );

    daemon.reload("[[camera]]\nname = 'no source'");
    assert!(daemon.log().contains("the old config stays in force") && daemon.metric("config_ok") == 0.0);
    assert_has(&daemon.ask(&past), json!({"value": 1}));

    daemon.reload(&format!("history.enabled = false\n{}{zone}", file_camera("gym", "fruits.jpg")));
    eventually("the new source", || (daemon.ask("Is anyone there?")["value"] == false).then_some(()));
    assert_has(&daemon.ask(&past), json!({"value": 1}));
}

#[test]
fn the_watchdog_is_fed_while_every_camera_and_the_broker_are_down() {
    let daemon = Daemon::start(free_port(), &crate::support::rtsp::rtsp_camera("dead", free_port()));
    daemon.expect_metric("camera_restarts_total", |restarts| restarts >= 2.0);
    daemon.notifications.try_iter().for_each(drop);
    daemon.expect_notification("WATCHDOG=1");
    assert_eq!(daemon.metric("device_info{device=\"cpu\"}") + daemon.metric("device_info{device=\"cuda:0\"}"), 1.0);
}

#[test]
#[ignore = "slow"]
fn a_worker_that_hangs_stops_the_watchdog_being_fed() {
    let daemon = Daemon::start(free_port(), &file_camera("campus", "vtest.avi"));
    let mut threads = daemon.process().tasks().unwrap().flatten();
    let detector = threads.find(|thread| thread.stat().unwrap().comm == "detect").unwrap().tid;
    // SAFETY: these requests take no pointers. They stop one thread of our own child.
    assert_eq!(
        unsafe {
            [libc::ptrace(libc::PTRACE_SEIZE, detector, 0, 0), libc::ptrace(libc::PTRACE_INTERRUPT, detector, 0, 0)]
        },
        [0, 0]
    );
    daemon.expect_log("a thread has hung");
    std::thread::sleep(Duration::from_secs(1));
    daemon.notifications.try_iter().for_each(drop);
    let fed = daemon.notifications.recv_timeout(Duration::from_secs(5));
    let health = ureq::get(format!("{}/healthz", daemon.url)).call();
    // SAFETY: as above. A traced thread would keep the process from being reaped.
    unsafe { libc::ptrace(libc::PTRACE_DETACH, detector, 0, 0) };
    assert!(fed.is_err() && matches!(health, Err(ureq::Error::StatusCode(503))));
    daemon.expect_notification("WATCHDOG=1");
}

#[test]
#[ignore = "slow"]
fn no_pool_of_threads_spins_once_its_models_have_run() {
    let daemon = Daemon::start(free_port(), &file_camera("campus", "vtest.avi"));
    daemon.expect_frames("campus", 12);
    assert_has(&daemon.ask("Is there a trampoline?"), json!({"source": "facts"}));
    assert_has(&daemon.ask("What are those people doing?"), json!({"source": "model"}));
    daemon.reload("");
    let ticks = || daemon.process().stat().map(|stat| stat.utime + stat.stime).unwrap();
    let before = ticks();
    std::thread::sleep(Duration::from_secs(20));
    let share = (ticks() - before) as f64 / procfs::ticks_per_second() as f64 / 20.0;
    println!("idle, it uses {:.2}% of a core", 100.0 * share);
    assert!(share < 0.02);
}

#[test]
#[ignore = "slow"]
fn a_connection_that_falls_silent_is_closed() {
    let daemon = Daemon::start(free_port(), "");
    let connections = ["", "GET /healthz HT", "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"].map(|sent| {
        let mut connection = TcpStream::connect(daemon.url.trim_start_matches("http://")).unwrap();
        connection.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        connection.write_all(sent.as_bytes()).unwrap();
        connection
    });
    let heard = connections.map(|connection| std::io::read_to_string(connection).unwrap());
    assert!(heard[2].ends_with("ok\n"), "{heard:?}");
}

#[test]
fn systemd_accepts_the_unit_and_its_drop_ins_and_rates_it_safe() {
    let analyse = |arguments: &[&str], unit: &Path| {
        let output = Command::new("systemd-analyze").args(arguments).arg(unit).output().unwrap();
        assert!(
            output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("eyewitness"),
            "{output:?}"
        );
        String::from_utf8(output.stdout).unwrap()
    };
    let dir = tempfile::tempdir().unwrap();
    let unit = dir.path().join("eyewitness.service");
    std::fs::copy(in_checkout("systemd/eyewitness.service"), &unit).unwrap();
    analyse(&["security", "--offline=true", "--threshold=20"], &unit);
    std::os::unix::fs::symlink(in_checkout("systemd/drop-ins"), dir.path().join("eyewitness.service.d")).unwrap();
    analyse(&["verify"], &unit);
    let rating = analyse(&["security", "--offline=true", "--threshold=20"], &unit);
    assert!(rating.contains("potentially has access to hardware devices"), "{rating}");
}
