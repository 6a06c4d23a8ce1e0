//! The real daemon, with cameras running.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::daemon::{Daemon, Door};
use super::{Times, peer, scenery, table};
use crate::ingest::first_picture;

const QUESTIONS: [&str; 10] = [
    "Is anyone there?",
    "What kind of place is this?",
    "How many cars have gone past?",
    "What is the ground made of?",
    "When did you last see a person?",
    "What is in the background?",
    "Did a red car come in the last minute?",
    "Where is this camera?",
    "Has anything been left behind?",
    "What time of day is it?",
];
const BETWEEN_QUESTIONS: Duration = Duration::from_millis(60);
/// For the first look at each scene, which costs more than any later second.
pub(super) const SETTLING: Duration = Duration::from_secs(3);
const STILL_CAMERAS: usize = 16;

/// What a daemon has used since some moment.
struct Meter(Instant, f64, [f64; 4]);

impl Meter {
    const COLUMNS: [&str; 7] = [
        "cameras",
        "ready after, s",
        "cores used",
        "MB, and at most",
        "frames a second, each",
        "skipped, %",
        "mean frame age, ms",
    ];

    fn read(daemon: &Daemon) -> Result<Self> {
        let names = ["frames_analysed_total", "frames_skipped_total", "frame_age_seconds_sum", "camera_up"];
        Ok(Self(Instant::now(), daemon.usage()?.0, daemon.metrics(names)?))
    }

    fn row(&self, daemon: &Daemon) -> Result<String> {
        let (now, (_, [held, most])) = (Self::read(daemon)?, daemon.usage()?);
        let (seconds, cameras) = ((now.0 - self.0).as_secs_f64(), now.2[3]);
        let [frames, skipped, ages] = [0, 1, 2].map(|metric| now.2[metric] - self.2[metric]);
        Ok(format!(
            "| {cameras} | {:.1} | {:.2} | {held:.0}, {most:.0} | {:.1} | {:.0} | {:.0} |",
            daemon.seconds_to_start,
            (now.1 - self.1) / seconds,
            frames / seconds / cameras,
            100.0 * skipped / (frames + skipped),
            1e3 * ages / frames
        ))
    }
}

/// With the first video as a camera, and then with `cameras` of them. `peer` is a program and its arguments, or empty.
pub fn questions(
    config: Option<&Path>,
    videos: &[PathBuf],
    cameras: usize,
    length: Duration,
    peer: &[String],
) -> Result<()> {
    let peers = (!peer.is_empty())
        .then(|| peer::time(peer, &videos[0], &QUESTIONS[..6]))
        .transpose()?
        .map(|times| times.median());
    let title = peers.map_or(String::new(), |time| format!("; the peer's median is {time:.0}"));
    table(
        &format!("Round trips, in ms{title}"),
        &["cameras", "through", "answer from", "questions", "median", "99th percentile"],
    );
    let against_peer =
        |time: f64| format!("{time:.1}{}", peers.map_or(String::new(), |peers| format!(" ({:.0}×)", peers / time)));

    let mut loads = Vec::new();
    for count in std::collections::BTreeSet::from([1, cameras]) {
        let mut daemon =
            Daemon::start(config, &Vec::from_iter(videos.iter().map(PathBuf::as_path).cycle().take(count)))?;
        std::thread::sleep(SETTLING);
        let meter = Meter::read(&daemon)?;
        // The command line comes last and least, since starting its process takes much of a core.
        for (door, share) in [(Door::Mqtt, 0.65), (Door::Http, 0.25), (Door::CommandLine, 0.1)] {
            let (mut times, began) = (BTreeMap::<String, Vec<f64>>::new(), Instant::now());
            for (asked, question) in QUESTIONS.iter().cycle().enumerate() {
                if began.elapsed() > length.mul_f64(share) && asked >= QUESTIONS.len() {
                    break;
                }
                let (reply, took) = daemon.ask(door, question)?;
                times.entry(reply["source"].as_str().unwrap_or_default().into()).or_default().push(took);
                std::thread::sleep(BETWEEN_QUESTIONS);
            }
            for (source, times) in times.into_iter().map(|(source, times)| (source, Times::new(times))) {
                let [median, worst] = [50, 99].map(|percent| against_peer(times.percentile(percent)));
                println!("| {count} | {door:?} | {source} | {} | {median} | {worst} |", times.0.len());
            }
        }
        loads.push(meter.row(&daemon)?);
    }
    table("The daemon meanwhile, questions included", &Meter::COLUMNS);
    println!("{}", loads.join("\n"));
    Ok(())
}

/// Many cameras, each showing the first frame of `video` at 640×360 and 25 frames a second.
pub fn still(config: Option<&Path>, video: &Path, length: Duration) -> Result<()> {
    let clip = tempfile::NamedTempFile::new()?;
    scenery::still_clip(clip.path(), &first_picture(video)?)?;
    let daemon = Daemon::start(config, &[clip.path(); STILL_CAMERAS])?;
    // Each camera's first look takes a dozen calls of the models, and all want them at once.
    std::thread::sleep(SETTLING * STILL_CAMERAS as u32 / 2);
    let meter = Meter::read(&daemon)?;
    std::thread::sleep(length);
    table("Still scenes", &Meter::COLUMNS);
    println!("{}", meter.row(&daemon)?);
    Ok(())
}
