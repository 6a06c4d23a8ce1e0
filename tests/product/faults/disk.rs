use std::os::unix::fs::{FileExt, PermissionsExt};
use std::time::Duration;

use jiff::Timestamp;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rustix::process::{Resource, Rlimit, getrlimit, prlimit};
use serde_json::{Value, json};

use crate::support::daemon::Daemon;
use crate::support::{assert_has, config_file, eyewitness, failure, file_camera, free_port};

/// Its verdict on itself, and the end of its coverage.
fn inspect(daemon: &Daemon) -> (String, Option<Timestamp>) {
    // A copy, so that the daemon meets the files as the kill left them.
    let copy = tempfile::tempdir().unwrap();
    for name in
        ["history.sqlite3", "history.sqlite3-wal"].into_iter().filter(|name| daemon.state_dir.join(name).exists())
    {
        std::fs::copy(daemon.state_dir.join(name), copy.path().join(name)).unwrap();
    }
    let database = rusqlite::Connection::open(copy.path().join("history.sqlite3")).unwrap();
    let end = database.query_row("SELECT max(ended) FROM coverage", [], |row| row.get(0)).ok();
    (
        database.query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap(),
        end.map(|end| Timestamp::from_millisecond(end).unwrap()),
    )
}

fn status_of(link: &Value) -> u16 {
    ureq::get(link.as_str().unwrap()).config().http_status_as_error(false).build().call().unwrap().status().as_u16()
}

#[test]
fn the_history_outlasts_a_kill_is_private_and_can_be_forgotten() {
    let cameras =
        format!("memory.keep = '1s'\n{}{}", file_camera("gym", "basketball1.png"), file_camera("campus", "vtest.avi"));
    let mut daemon = Daemon::start(free_port(), &cameras);
    daemon.expect_frames("campus", 24);
    let past = json!({"camera": "campus", "question": "What colour was the van?", "to": Timestamp::now() - Duration::from_secs(2)});
    let before = daemon.ask(&past);
    let rival = config_file(&format!("state_dir = {:?}\nhttp.listen = '127.0.0.1:0'", daemon.state_dir));
    assert!(
        failure(eyewitness().args(["run", "--config"]).arg(rival.path())).contains("another eyewitness is keeping")
    );
    daemon.kill();
    let (killed, (verdict, end)) = (Timestamp::now(), inspect(&daemon));
    assert!(verdict == "ok" && killed.duration_since(end.unwrap()).as_secs_f64() < 2.0);

    daemon.restart();
    daemon.expect_frames("campus", 12);
    assert_has(&daemon.ask(&past), json!({"answer": before["answer"], "coverage": before["coverage"]}));
    assert_has(&daemon.ask("How many people has the gym camera seen?"), json!({"answer": "2"}));
    assert_has(&daemon.ask("How many gaps were there on the gym camera?"), json!({"value": 1}));
    assert_has(&daemon.ask("Did a truck arrive?"), json!({"value": false}));
    let link = daemon.ask(&past)["evidence"][0]["snapshot"].clone();
    daemon.restart();
    assert_eq!(status_of(&link), 200);

    let files = daemon.state_dir.read_dir().unwrap().map(|entry| entry.unwrap().path());
    for path in files.chain([daemon.state_dir.clone()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }

    assert!(failure(&mut daemon.command(&["forget", "--camera", "attic"])).contains("it has: campus, gym"));
    assert!(daemon.command(&["forget", "--camera", "campus"]).status().unwrap().success());
    assert_has(&daemon.ask(&past), json!({"status": "declined", "reason": "not_watched"}));
    assert_eq!(status_of(&link), 404);
    daemon.expect_frames("campus", 4);
    assert_has(&daemon.ask("Is anyone on the campus camera?"), json!({"value": true}));
    let mut of_gym = past.clone();
    (of_gym["camera"], of_gym["question"]) = ("gym".into(), "How many people were there?".into());
    assert_has(&daemon.ask(of_gym), json!({"value": 2}));
}

/// A limit on the size of files fills the disk for one process, and needs no privilege.
#[test]
fn a_full_disk_or_a_damaged_file_is_reported_and_answers_go_on() {
    let mut daemon = Daemon::start(free_port(), &file_camera("campus", "vtest.avi"));
    let (usual, file) = (getrlimit(Resource::Fsize), daemon.state_dir.join("history.sqlite3"));
    daemon.expect_frames("campus", 4);
    prlimit(Some(daemon.pid()), Resource::Fsize, Rlimit { current: Some(20_000), ..usual }).unwrap();
    daemon.expect_metric("history_up", |up| up == 0.0);
    daemon.expect_log("cannot keep the history in");
    daemon.expect_frames("campus", 8);
    assert_has(&daemon.ask("Has anyone been here?"), json!({"value": true}));

    prlimit(Some(daemon.pid()), Resource::Fsize, usual).unwrap();
    daemon.expect_metric("history_up", |up| up == 1.0);
    let until_now =
        json!({"question": "Were there any gaps in the recording?", "to": Timestamp::now() - Duration::from_secs(1)});
    assert!(daemon.terminate().success());
    daemon.restart();
    assert_has(&daemon.ask(&until_now), json!({"value": false}));

    assert!(daemon.terminate().success());
    std::fs::File::options().write(true).open(&file).unwrap().write_all_at(&[7; 50_000], 8192).unwrap();
    let damaged = std::fs::read(&file).unwrap();
    daemon.restart();
    daemon.expect_frames("campus", 4);
    assert_has(&daemon.ask("Is anyone there?"), json!({"value": true}));
    assert!(daemon.log().contains("the history is damaged") && daemon.metric("history_damaged_total") == 1.0);
    assert!(daemon.state_dir.read_dir().unwrap().any(|entry| std::fs::read(entry.unwrap().path()).unwrap() == damaged));
    assert_eq!(daemon.metric("history_up"), 1.0);
}

/// The cap is small, so that kills also land in trimming.
#[test]
#[ignore = "slow"]
fn two_hundred_kills_at_random_moments_leave_no_damage() {
    let settings = format!("history.max_megabytes = 5\n{}", file_camera("campus", "vtest.avi"));
    let (mut daemon, mut random, mut worst) = (Daemon::start(free_port(), &settings), SmallRng::seed_from_u64(6), 0f64);
    for kill in 0..200 {
        let is_watching = kill % 4 != 0;
        if is_watching {
            daemon.restart();
            daemon.expect_frames("campus", 1);
        } else {
            daemon.launch();
        }
        let wait = random.random_range(0..2500);
        std::thread::sleep(Duration::from_millis(wait));
        daemon.kill();
        let (killed, (verdict, end)) = (Timestamp::now(), inspect(&daemon));
        assert_eq!(verdict, "ok", "kill {kill}");
        if is_watching && wait > 1200 {
            worst = worst.max(killed.duration_since(end.unwrap()).as_secs_f64());
        }
    }
    daemon.restart();
    daemon.expect_metric("history_capped", |capped| capped == 1.0);
    println!("the most that a kill lost was {worst:.2} s");
    assert!(
        worst < 2.0 && !daemon.log().contains("ERROR") && daemon.log().contains("has reached `history.max_megabytes`")
    );
}
