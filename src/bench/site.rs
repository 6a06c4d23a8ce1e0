//! Watches, the page, and a question that several nodes answer together.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::daemon::{Daemon, Door};
use super::live::SETTLING;
use super::{Times, table};

const THINGS: [&str; 10] =
    ["person", "dog", "red car", "parcel", "bicycle", "van", "child", "cat", "ladder", "man in a hat"];
const WATCHES: [&str; 10] = [
    "Is there a {}?",
    "Is a {} there right now?",
    "Is a {} moving?",
    "Has a {} come in the last 5 minutes?",
    "Has a {} been there for over a minute?",
    "Has a {} left?",
    "Is there more than one {}?",
    "Is a {} on the left?",
    "Has there been a {} today?",
    "Is a {} going right?",
];
const PAGES: [&str; 5] =
    ["/", "/api/cameras", "/api/cameras/node-0-camera-0/picture", "/api/watches", "/api/timeline?window=7d"];
const RUNS: usize = 100;

pub fn site(config: Option<&Path>, videos: &[PathBuf], length: Duration) -> Result<()> {
    let videos = Vec::from_iter(videos.iter().map(PathBuf::as_path));
    let mut daemon = Daemon::start(config, &videos)?;
    for (index, question) in WATCHES.iter().flat_map(|form| THINGS.map(|thing| form.replace("{}", thing))).enumerate() {
        daemon.publish(&format!("watch/{index}/set"), &question)?;
    }
    std::thread::sleep(2 * SETTLING);
    // Nothing but watches is being asked, so the reader's thread is theirs too.
    let used = || daemon.seconds_of_threads(&["herald", "read", "phrase"]);
    let before = used()?;
    std::thread::sleep(length);
    let ([watches], share) = (daemon.metrics(["watches"])?, (used()? - before) / length.as_secs_f64());
    table("Watches, with events and counts", &["cameras", "watches", "% of a core"]);
    println!("| {} | {watches} | {:.1} |", videos.len(), 100.0 * share);

    table("Round trips, in ms", &["for", "median", "99th percentile"]);
    let row = |what: &str, times: Times| println!("| {what} | {:.1} | {:.1} |", times.median(), times.percentile(99));
    for path in PAGES {
        row(&format!("`{path}`"), Times::of(RUNS, || daemon.get(path).map(drop))?);
    }
    row(
        "one question straight after another, over MQTT",
        Times::of(RUNS, || daemon.ask(Door::Mqtt, "Is anyone there?").map(drop))?,
    );
    drop(daemon);

    let mut first = Daemon::start(config, &videos[..1])?;
    let mut others = Vec::new();
    for nodes in [1, 3] {
        for index in others.len() + 1..nodes {
            others.push(first.join(config, index, &[videos[index % videos.len()]])?);
        }
        std::thread::sleep(SETTLING);
        let ask = || {
            let (reply, _) = first.ask(Door::Http, "How many people have you seen?")?;
            ensure!(reply["cameras"].as_array().map(Vec::len) == Some(nodes), "a node is missing from {reply}");
            Ok(())
        };
        row(&format!("a count over {nodes} of the nodes"), Times::of(RUNS, ask)?);
    }
    Ok(())
}
