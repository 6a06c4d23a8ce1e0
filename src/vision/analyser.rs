//! One camera's vision: decides which models each frame needs, by the frames' own clock.

use std::sync::Arc;

use anyhow::Result;
use fast_image_resize::FilterType;
use jiff::{SignedDuration, Timestamp};

use super::attention::{Attention, Window};
use super::background::Background;
use super::motion::Thumbnail;
use super::portraitist::Portraitist;
use super::tracker::Tracker;
use super::{Detection, Eyes, Observation, Sighting, Snapshot, TrackId};
use crate::clock::seconds_between;
use crate::config::{self, Detect};
use crate::embedding::Embedding;
use crate::ingest::Frame;
use crate::metrics::METRICS;
use crate::picture::{Picture, Rect, fit};

/// Enlarging a small picture helps the detector only so far.
const GREATEST_ENLARGEMENT: f32 = 1.5;

const SNAPSHOT_SIDE: u32 = 640;

pub struct Analyser {
    eyes: Eyes,
    settings: config::Vision,
    /// The live camera's name. A file has none, and so no snapshots or metrics of its own.
    camera: Option<String>,
    tracker: Tracker,
    /// The time and connection of the last frame analysed.
    previous: Option<(Timestamp, u64)>,
    due: Timestamp,
    attention: Attention,
    background: Background,
    portraitist: Portraitist,
    snapshot: Option<Snapshot>,
}

impl Analyser {
    pub fn new(eyes: &Eyes, settings: &config::Vision, camera: Option<&str>) -> Self {
        // Frames that are far apart have too little in common to follow anything through.
        let is_sparse = settings.frame_interval.0 >= SignedDuration::from_secs(1);
        let policy = settings.detect.unwrap_or(if eyes.detector.is_cheap() || is_sparse {
            Detect::Motion
        } else {
            Detect::Sparingly
        });
        Self {
            eyes: eyes.clone(),
            settings: settings.clone(),
            camera: camera.map(String::from),
            tracker: Tracker::default(),
            previous: None,
            due: Timestamp::MIN,
            attention: Attention::new(policy),
            background: Background::default(),
            portraitist: Portraitist::new(eyes, camera.is_some()),
            snapshot: None,
        }
    }

    /// Frames earlier than this are not wanted.
    pub fn due(&self) -> Timestamp {
        self.due
    }

    /// How many frames have come due and been overtaken, if the next is not analysed until `now`.
    pub fn beats_missed_by(&self, now: Timestamp) -> u64 {
        (seconds_between(self.due, now) / self.settings.frame_interval.0.as_secs_f64()) as u64
    }

    pub fn analyse(&mut self, frame: &Frame) -> Result<Observation> {
        let (time, picture) = (frame.time, Arc::new(frame.picture()?));
        let interval = self.settings.frame_interval.0;
        // Keeping to a beat holds the average rate when frames do not fall on it.
        self.due = (self.due + interval).max(time + interval / 2);
        let previous = self.previous.replace((time, frame.connection));
        let continuous = previous.is_some_and(|(_, connection)| connection == frame.connection);
        let elapsed = previous.map_or(0.0, |(then, _)| seconds_between(then, time));
        // When a live camera falls behind, CLIP is slowed in step with it, so that it takes no more of the detector's time.
        let on_time = if self.camera.is_some() { 1.25 * interval.as_secs_f64() } else { f64::INFINITY };
        self.portraitist.pass(elapsed.min(on_time));
        self.attention.pass(elapsed);
        if !continuous {
            self.portraitist.interrupt();
            (self.background, self.attention) = (Background::default(), Attention::new(self.attention.policy));
        }

        let gate = METRICS.time("gate");
        let thumbnail = Thumbnail::of(&picture);
        let change = self.attention.change(&thumbnail);
        let pursuit = change.as_ref().map(|change| self.tracker.pursue(&picture, change, time)).unwrap_or_default();
        let longest = picture.size().into_iter().max().unwrap_or(1);
        let whole =
            fit(picture.size(), self.settings.detect_size.0.min((longest as f32 * GREATEST_ENLARGEMENT) as u32));
        let window =
            self.attention.decide(change.as_ref(), || self.background.foreground(&thumbnail), &pursuit, whole, time);
        // In a dim picture the detector finds an animal only now and then, and needs all the looks and context that there are.
        let is_prowling =
            change.as_ref().is_some_and(|change| change.is_motion()) && self.tracker.has_anything_alive(time);
        let levelled = (window.is_some() || is_prowling).then(|| picture.levelled()).flatten();
        let window = if levelled.is_some() { Some(Window { region: Rect::WHOLE, size: whole }) } else { window };
        drop(gate);

        let detections = window.map(|window| self.detect(levelled.as_ref().unwrap_or(&picture), window)).transpose()?;
        let tracking = METRICS.time("track");
        match (window.zip(detections), &change) {
            (Some((window, found)), Some(change)) if window.size != whole => {
                self.tracker.update_within(window.region, found, &pursuit, change, &picture, time)
            }
            (Some((_, found)), _) => self.tracker.update(&found, &picture, time),
            (None, _) => self.tracker.accept(&pursuit, time),
        }
        if let Some(window) = window {
            self.attention.note(window, whole, &thumbnail, &self.tracker.astir(time), time);
        }
        let vanished = self.mind_the_background(&picture, &thumbnail, time, elapsed);
        drop(tracking);

        let quiet = change.is_some_and(|change| !change.is_motion());
        if self.camera.is_some() && (window.is_some() || !quiet) {
            let _timer = METRICS.time("snapshot");
            let size = fit(picture.size(), longest.min(SNAPSHOT_SIDE));
            self.snapshot = Some(picture.resized(Rect::WHOLE, size, FilterType::Bilinear).jpeg().into());
        }
        let tiles = self.portraitist.survey(&picture, &thumbnail, time, self.tracker.explained(time), quiet)?;
        let followed = if self.attention.policy == Detect::Sparingly { self.tracker.traffic(time) } else { Vec::new() };
        let scene = self.portraitist.shoot(&picture, &thumbnail, tiles, followed)?;
        let portraits = self.portraitist.portray(&mut self.tracker, &picture, time)?;
        let mut observation = Observation { continuous, scene, ..self.report(time, &portraits) };
        for rect in vanished {
            observation.removed.extend(self.portraitist.recall(rect, &mut self.tracker)?);
        }
        Ok(observation)
    }

    /// Returns the places from which something untracked has gone.
    fn mind_the_background(
        &mut self,
        picture: &Picture,
        thumbnail: &Thumbnail,
        time: Timestamp,
        elapsed: f64,
    ) -> Vec<Rect> {
        // The detector can overlook a still thing for a long time, but the background knows when it came.
        for target in self.tracker.targets.iter_mut().filter(|target| target.first_seen.0 == time) {
            if let Some(seconds) =
                self.background.has_stood(thumbnail, target.first_seen.1).filter(|&seconds| seconds > 1.0)
            {
                target.first_seen.0 = time - SignedDuration::from_secs_f32(seconds);
            }
        }
        let regions = self.background.update(thumbnail, elapsed as f32, &self.tracker.explained(time));
        self.tracker.add_regions(&regions, picture, time)
    }

    fn detect(&self, picture: &Picture, Window { region, size }: Window) -> Result<Vec<Detection>> {
        if let Some(camera) = &self.camera {
            METRICS.detections.with_label_values(&[camera]).inc();
        }
        self.eyes.detector.detect(picture, region, size)
    }

    fn report(&self, time: Timestamp, portraits: &[(TrackId, Embedding)]) -> Observation {
        let (mut sightings, mut rejected) = (Vec::new(), Vec::new());
        for target in &self.tracker.targets {
            let Some(rect) = target.place(time) else { continue };
            let Some(verdict) = target.opinions.verdict() else {
                rejected.push(target.id);
                continue;
            };
            let portrait = portraits.iter().find(|(id, _)| *id == target.id).map(|(_, embedding)| embedding.clone());
            sightings.push(Sighting {
                track: target.id,
                verdict,
                rect,
                first_seen: target.first_seen,
                palette: target.palette.clone(),
                portrait,
            });
        }
        Observation {
            time,
            continuous: true,
            sightings,
            rejected,
            removed: Vec::new(),
            scene: None,
            snapshot: self.snapshot.clone(),
        }
    }
}
