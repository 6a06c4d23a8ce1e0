//! `bench`, `doctor`, and what saves time. Nothing here is timed.

use eyewitness::config::{Config, Detect, Vision};
use eyewitness::knowledge::Label;
use eyewitness::metrics::METRICS;
use eyewitness::models::Runtime;
use eyewitness::vision::{Eyes, Recording};

use crate::support::daemon::Daemon;
use crate::support::staging::{player, stage};
use crate::support::{config_file, eyewitness, failure, free_port, sample};

fn output_of(config: &str, arguments: &[&str]) -> String {
    let config = config_file(config);
    let output = eyewitness().arg("--config").arg(config.path()).args(arguments).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{text}{}", String::from_utf8_lossy(&output.stderr));
    text
}

#[test]
fn a_walker_is_followed_between_detections() {
    let (clip, player) = (tempfile::NamedTempFile::new().unwrap(), player());
    let left_at = |step: usize| 16 + 7 * (step - 8);
    stage(clip.path(), 12, |step| Vec::from_iter((step >= 8).then(|| (&player, [left_at(step), 60]))));
    let config = Config::parse("device = 'cpu'").unwrap();
    let eyes = Eyes::load(&Runtime::new(&config).unwrap(), &config).unwrap();
    let detections = || METRICS.stages().get("detect").map_or(0, |(calls, _)| *calls);

    let [(on_motion, _), (sparingly, observations)] = [Detect::Motion, Detect::Sparingly].map(|policy| {
        let (before, settings) = (detections(), Vision { detect: Some(policy), ..config.vision.clone() });
        let observations = Recording::new(clip.path(), &eyes, &settings).until(jiff::Timestamp::MAX).unwrap().to_vec();
        (detections() - before, observations)
    });
    assert!(sparingly + 8 < on_motion, "{sparingly} detections against {on_motion}");
    let mut tracks = std::collections::BTreeSet::new();
    for (step, observation) in observations.iter().enumerate().skip(10) {
        let person = observation.sightings.iter().find(|seen| seen.verdict.label() == Label::PERSON).unwrap();
        assert!((person.rect.centre()[0] * 480.0 - (left_at(step) + 80) as f32).abs() < 14.0, "at {step}: {person:?}");
        tracks.insert(person.track);
    }
    assert_eq!(tracks.len(), 1);
}

#[test]
fn threads_keeps_every_thread_to_that_many_cores() {
    let daemon =
        Daemon::start(free_port(), &format!("threads = 1\n[[camera]]\nname = 'a'\nsource = {:?}", sample("vtest.avi")));
    daemon.expect_frames("a", 2);
    let cores = daemon.threads("Cpus_allowed_list:");
    assert!(cores.len() > 8 && cores.iter().all(|list| list.parse::<u32>().is_ok() && *list == cores[0]), "{cores:?}");
}

#[test]
fn bench_reports_each_part() {
    let report = output_of(
        "",
        &["bench", "files", "questions", "history", "site", "--cameras", "1", "--seconds", "1", "--tracks", "50"],
    );
    for row in [
        "| all | 12 |",
        "| 1 | Mqtt | facts |",
        "| 1 | Http | model |",
        "| 1 | CommandLine | facts |",
        "| When did you",
        "| 1 | 100 |",
        "| a count over 3",
    ] {
        assert!(report.contains(row), "{report}");
    }
    assert!(!report.contains("NaN"), "{report}");
}

/// The CPU runs the GPU's float16 graphs too, if slowly.
#[test]
fn doctor_holds_float16_to_float32_with_no_download() {
    let report = output_of("precision = 'float16'\nmodels_dir = '/nonexistent'", &["doctor", "--seeded"]);
    assert_eq!(report.matches("from float32 on the CPU").count(), 5, "{report}");
}

#[test]
fn doctor_says_what_to_fix() {
    let empty = tempfile::tempdir().unwrap();
    let config = config_file(&format!("models_dir = {0:?}\nknowledge.wordnet_dir = {0:?}", empty.path()));
    let mut doctor = eyewitness();
    doctor.args(["doctor", "--config"]).arg(config.path());
    let report = String::from_utf8(doctor.output().unwrap().stdout).unwrap();
    assert!(report.contains("run `eyewitness models pull`") && report.contains("wordnet-base"), "{report}");
    assert!(failure(&mut doctor).contains("2 of the checks failed"));
}
