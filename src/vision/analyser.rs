//! One camera's vision: decides which models each frame needs, by the frames' own clock.

use std::sync::Arc;

use anyhow::Result;
use fast_image_resize::FilterType;
use jiff::{SignedDuration, Timestamp};

use super::background::Background;
use super::motion::Thumbnail;
use super::portraitist::Portraitist;
use super::tracker::Tracker;
use super::{Detection, Eyes, Observation, Sighting, Snapshot, TrackId};
use crate::clock::seconds_between;
use crate::config;
use crate::embedding::Embedding;
use crate::ingest::Frame;
use crate::metrics::METRICS;
use crate::picture::{Picture, Rect, fit};

/// A change too slow for the gate is found within this time.
const LONGEST_WITHOUT_DETECTION: f64 = 10.0;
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
    detected: Option<(Timestamp, Thumbnail)>,
    background: Background,
    portraitist: Portraitist,
    snapshot: Option<Snapshot>,
}

impl Analyser {
    pub fn new(eyes: &Eyes, settings: &config::Vision, camera: Option<&str>) -> Self {
        Self {
            eyes: eyes.clone(),
            settings: settings.clone(),
            camera: camera.map(String::from),
            tracker: Tracker::default(),
            previous: None,
            due: Timestamp::MIN,
            detected: None,
            background: Background::default(),
            portraitist: Portraitist::new(eyes, camera.is_some()),
            snapshot: None,
        }
    }

    /// Frames earlier than this are not wanted.
    pub fn due(&self) -> Timestamp {
        self.due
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
        if !continuous {
            self.portraitist.interrupt();
            self.background = Background::default();
        }

        let gate = METRICS.time("gate");
        let thumbnail = Thumbnail::of(&picture);
        let quiet = self.detected.as_ref().is_some_and(|(then, reference)| {
            seconds_between(*then, time) < LONGEST_WITHOUT_DETECTION && !thumbnail.change_from(reference).is_motion()
        });
        drop(gate);
        let detections = match quiet && continuous && !self.tracker.is_unsettled() {
            true => None,
            false => {
                self.detected = Some((time, thumbnail.clone()));
                Some(self.detect(&picture)?)
            }
        };
        let vanished = self.track(detections.as_deref(), &picture, &thumbnail, time, elapsed);

        let tiles = self.portraitist.survey(&picture, &thumbnail, time, self.tracker.explained(time), quiet)?;
        let scene = self.portraitist.shoot(&picture, &thumbnail, tiles)?;
        let portraits = self.portraitist.portray(&mut self.tracker, &picture, time)?;
        let mut observation = Observation { continuous, scene, ..self.report(time, &portraits) };
        for rect in vanished {
            observation.removed.extend(self.portraitist.recall(rect, &mut self.tracker)?);
        }
        Ok(observation)
    }

    /// With no detections, the gate has found nothing new. Returns the places from which something untracked has gone.
    fn track(
        &mut self,
        detections: Option<&[Detection]>,
        picture: &Picture,
        thumbnail: &Thumbnail,
        time: Timestamp,
        elapsed: f64,
    ) -> Vec<Rect> {
        let _timer = METRICS.time("track");
        match detections {
            Some(detections) => self.tracker.update(detections, picture, time),
            None => self.tracker.hold(time),
        }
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

    fn detect(&mut self, picture: &Arc<Picture>) -> Result<Vec<Detection>> {
        let longest = picture.size().into_iter().max().unwrap_or(1);
        let size = fit(picture.size(), self.settings.detect_size.0.min((longest as f32 * GREATEST_ENLARGEMENT) as u32));
        // In a dim picture the detector finds an animal only now and then.
        let shared = picture.levelled().map_or_else(|| picture.clone(), Arc::new);
        let detections = self.eyes.detector.run(move |detector| detector.detect(&shared, size))?;
        if let Some(camera) = &self.camera {
            METRICS.detections.with_label_values(&[camera]).inc();
            let _timer = METRICS.time("snapshot");
            let small =
                picture.resized(Rect::WHOLE, fit(picture.size(), longest.min(SNAPSHOT_SIDE)), FilterType::Bilinear);
            self.snapshot = Some(small.jpeg().into());
        }
        Ok(detections)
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
