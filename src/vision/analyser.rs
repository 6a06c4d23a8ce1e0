//! One camera's vision: decides which models each frame needs, by the frames' own clock.

use std::sync::Arc;

use anyhow::Result;
use fast_image_resize::FilterType;
use jiff::Timestamp;

use super::motion::Thumbnail;
use super::tracker::{Target, Tracker};
use super::{Eyes, Observation, SceneChange, Sighting, Snapshot, TrackId};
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

const SHORTEST_SHOT: f64 = 2.0;
const LONGEST_SHOT: f64 = 60.0;
const SHARE_CHANGED_FOR_SHOT: f32 = 0.005;

/// CLIP costs about as much as the detector, so a crowd must not be allowed to starve detection.
const CLIP_CALLS_A_SECOND: f64 = 1.0;
const CLIP_CALLS_SAVED: f64 = 4.0;
const CLIP_CALLS_A_FRAME: usize = 2;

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
    /// The last shot, with its age by the clock that CLIP is rationed on.
    shot: Option<(f64, Thumbnail)>,
    snapshot: Option<Snapshot>,
    clip_calls: f64,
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
            shot: None,
            snapshot: None,
            clip_calls: CLIP_CALLS_SAVED,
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
        self.ration_clip(previous.map_or(0.0, |(then, _)| seconds_between(then, time)));

        let gate = METRICS.time("gate");
        let thumbnail = Thumbnail::of(&picture);
        let quiet = self.detected.as_ref().is_some_and(|(then, reference)| {
            seconds_between(*then, time) < LONGEST_WITHOUT_DETECTION && !thumbnail.change_from(reference).is_motion()
        });
        drop(gate);
        if quiet && continuous && !self.tracker.is_unsettled() {
            self.tracker.hold(time);
        } else {
            self.detect(&picture, time)?;
            self.detected = Some((time, thumbnail.clone()));
        }

        let scene = self.shoot(&picture, thumbnail, continuous)?;
        let portraits = self.portray(&picture, time, CLIP_CALLS_A_FRAME - usize::from(scene.is_some()))?;
        Ok(self.report(time, continuous, scene, &portraits))
    }

    /// When a live camera falls behind, CLIP is slowed in step with it, so that it takes no more of the detector's time.
    fn ration_clip(&mut self, elapsed: f64) {
        let on_time = 1.25 * self.settings.frame_interval.0.as_secs_f64();
        let elapsed = if self.camera.is_some() { elapsed.min(on_time) } else { elapsed };
        self.clip_calls = (self.clip_calls + elapsed * CLIP_CALLS_A_SECOND).min(CLIP_CALLS_SAVED);
        if let Some((age, _)) = &mut self.shot {
            *age += elapsed;
        }
    }

    fn detect(&mut self, picture: &Arc<Picture>, time: Timestamp) -> Result<()> {
        let longest = picture.size().into_iter().max().unwrap_or(1);
        let size = fit(picture.size(), self.settings.detect_size.0.min((longest as f32 * GREATEST_ENLARGEMENT) as u32));
        let shared = picture.clone();
        let detections = self.eyes.detector.run(move |detector| detector.detect(&shared, size))?;
        {
            let _timer = METRICS.time("track");
            self.tracker.update(&detections, picture, time);
        }
        if let Some(camera) = &self.camera {
            METRICS.detections.with_label_values(&[camera]).inc();
            let _timer = METRICS.time("snapshot");
            let small =
                picture.resized(Rect::WHOLE, fit(picture.size(), longest.min(SNAPSHOT_SIDE)), FilterType::Bilinear);
            self.snapshot = Some(small.jpeg().into());
        }
        Ok(())
    }

    /// Embeds the whole scene, if it has changed.
    fn shoot(&mut self, picture: &Arc<Picture>, thumbnail: Thumbnail, continuous: bool) -> Result<Option<SceneChange>> {
        let (age, change) = match &self.shot {
            // Summed seconds can fall a hair short of the whole.
            Some((age, reference)) if continuous => (age + 1e-6, thumbnail.change_from(reference)),
            _ => (f64::INFINITY, thumbnail.change_from(&thumbnail)),
        };
        if age < SHORTEST_SHOT || (age < LONGEST_SHOT && change.share() < SHARE_CHANGED_FOR_SHOT) {
            return Ok(None);
        }
        self.shot = Some((0.0, thumbnail));
        Ok(Some(SceneChange { embedding: self.embed(picture, Rect::WHOLE)?, motion: change.by_cell() }))
    }

    /// Shows CLIP the objects that it has not seen, and then those that are now much better in view.
    fn portray(&mut self, picture: &Arc<Picture>, time: Timestamp, most: usize) -> Result<Vec<(TrackId, Embedding)>> {
        let worth = |target: &Target| {
            let rect = target.place(time).filter(|rect| rect.area() > 1.6 * target.portrayed_area)?;
            let urgency = rect.area() + if target.portrayed_area == 0.0 { 1.0 } else { 0.0 };
            (target.was_detected_at(time) || target.portrayed_area == 0.0).then_some((urgency, rect))
        };
        let mut wanted: Vec<_> = self
            .tracker
            .targets
            .iter()
            .enumerate()
            .filter_map(|(index, target)| Some((index, worth(target)?)))
            .collect();
        wanted.sort_by(|(_, (a, _)), (_, (b, _))| b.total_cmp(a));

        let mut portraits = Vec::new();
        for (index, (_, rect)) in wanted.into_iter().take(most.min(self.clip_calls as usize)) {
            let embedding = self.embed(picture, square_around(rect, picture.size()))?;
            let surrounds = |other: &&Target| {
                other.place(time).is_some_and(|place| place != rect && place.shared_area(&rect) > 0.5 * rect.area())
            };
            let backdrops: Vec<_> = self
                .tracker
                .targets
                .iter()
                .filter(surrounds)
                .filter_map(|other| Some(other.opinions.verdict()?.0))
                .collect();
            let target = &mut self.tracker.targets[index];
            self.eyes.filter.weigh(&mut target.opinions, &embedding, rect.area(), &backdrops);
            target.portrayed_area = rect.area();
            portraits.push((target.id, embedding));
        }
        Ok(portraits)
    }

    fn embed(&mut self, picture: &Arc<Picture>, region: Rect) -> Result<Embedding> {
        self.clip_calls -= 1.0;
        let picture = picture.clone();
        self.eyes.clip.run(move |clip| clip.embed(&picture, region))
    }

    fn report(
        &self,
        time: Timestamp,
        continuous: bool,
        scene: Option<SceneChange>,
        portraits: &[(TrackId, Embedding)],
    ) -> Observation {
        let (mut sightings, mut rejected) = (Vec::new(), Vec::new());
        for target in &self.tracker.targets {
            let Some(rect) = target.place(time) else { continue };
            let Some((label, confidence)) = target.opinions.verdict() else {
                rejected.push(target.id);
                continue;
            };
            let portrait = portraits.iter().find(|(id, _)| *id == target.id).map(|(_, embedding)| embedding.clone());
            sightings.push(Sighting {
                track: target.id,
                label,
                confidence,
                rect,
                first_seen: target.first_seen,
                portrait,
            });
        }
        Observation { time, continuous, sightings, rejected, scene, snapshot: self.snapshot.clone() }
    }
}

/// A crop with a little context, which CLIP's square input does not distort.
fn square_around(rect: Rect, size: [u32; 2]) -> Rect {
    let side = 1.1 * (rect.size()[0] * size[0] as f32).max(rect.size()[1] * size[1] as f32);
    Rect::around(rect.centre(), size.map(|length| side / length as f32))
}
