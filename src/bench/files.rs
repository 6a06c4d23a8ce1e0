//! Whole files, beside the plain pipeline: the built-in models in float32, detecting five frames a second at 640 wide
//! and embedding one.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::{milliseconds, table};
use crate::clock::{file_time, seconds_between};
use crate::config::Config;
use crate::ingest::VideoFile;
use crate::metrics::METRICS;
use crate::models::Runtime;
use crate::picture::{Rect, fit};
use crate::vision::{Eyes, Recording};

/// The plain pipeline costs the same for every second of a clip, so only this many are run: half before ours, half after.
const PLAIN_SECONDS: u32 = 4;
const PLAIN_RATE: u32 = 5;

pub fn files(runtime: &Runtime, config: &Config, videos: &[PathBuf]) -> Result<()> {
    let runtime = runtime.one_at_a_time();
    let (eyes, plain_eyes) = (Eyes::load(&runtime, config)?, Eyes::load(&runtime.exact_on_cpu(), &Config::default())?);
    let columns = ["clip", "seconds", "ours", "of it: detector", "CLIP", "plain", "ratio", "× real time"];
    table("Analysing files, in ms for each second of video", &columns);
    let mut totals = [0.0; 5];
    for video in videos {
        let plain_before = plain(&plain_eyes, video)?;
        let (mut recording, before) = (Recording::new(video, &eyes, &config.vision), METRICS.stages());
        let ours = milliseconds(|| recording.until(Timestamp::MAX).map(drop))?;
        let after = METRICS.stages();
        let [detector, clip] = ["detect", "clip"].map(|stage| 1e3 * (after[stage].1 - before[stage].1));
        let seconds = seconds_between(file_time(0.0), recording.end().context("it has no end")?).max(0.04);
        let figures = [seconds, ours, detector, clip, seconds * (plain_before + plain(&plain_eyes, video)?) / 2.0];
        totals.iter_mut().zip(figures).for_each(|(total, figure)| *total += figure);
        row(&video.file_name().unwrap_or_default().to_string_lossy(), figures);
    }
    row("all", totals);
    Ok(())
}

fn row(name: &str, [seconds, rest @ ..]: [f64; 5]) {
    let [ours, detector, clip, plain] = rest.map(|total| total / seconds);
    println!(
        "| {name} | {seconds:.0} | {ours:.0} | {detector:.0} | {clip:.0} | {plain:.0} | {:.1}× | {:.1} |",
        plain / ours,
        1e3 / ours
    );
}

/// Milliseconds for each second of video.
fn plain(eyes: &Eyes, video: &Path) -> Result<f64> {
    let (mut file, mut done) = (VideoFile::open(video)?, 0);
    let time = milliseconds(|| {
        while done < PLAIN_RATE * PLAIN_SECONDS / 2
            && let Some(frame) = file.next_frame()?
        {
            if frame.time >= file_time(f64::from(done) / f64::from(PLAIN_RATE)) {
                let picture = frame.picture()?;
                eyes.detector.detect(&picture, Rect::WHOLE, fit(picture.size(), 640))?;
                if done % PLAIN_RATE == 0 {
                    eyes.clip.embed(&picture, Rect::WHOLE)?;
                }
                done += 1;
            }
        }
        Ok(())
    })?;
    Ok(time * f64::from(PLAIN_RATE) / f64::from(done))
}
