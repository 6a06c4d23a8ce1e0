//! One camera's use of CLIP: which of the scene, its parts and its objects to embed, within a ration of calls.

use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;

use super::label_filter::Opinions;
use super::motion::Thumbnail;
use super::tracker::{Target, Tracker};
use super::{Eyes, Label, Palette, SceneChange, Sighting, TILES, TrackId};
use crate::clock::seconds_between;
use crate::embedding::Embedding;
use crate::picture::{Picture, Rect};

const SHORTEST_SHOT: f64 = 2.0;
/// While all that changes is what has a track, and so portraits of its own.
const TRACKED_SHOT: f64 = 6.0;
const LONGEST_SHOT: f64 = 60.0;
const SHARE_CHANGED_FOR_SHOT: f32 = 0.005;

const SHORTEST_SURVEY: f64 = 45.0;
const SHARE_CHANGED_FOR_SURVEY: f32 = 0.02;
/// Past this it is another scene, of which the old tiles say nothing.
const SHARE_CHANGED_UTTERLY: f32 = 0.6;

/// CLIP costs about as much as the detector, so a crowd must not be allowed to starve detection.
const CALLS_A_SECOND: f64 = 1.5;
const CALLS_SAVED: f64 = 11.0;
const CALLS_A_FRAME: usize = 2;
const MOST_SECOND_LOOKS: u32 = 3;

/// The picture whose tiles were last embedded.
struct Survey {
    time: Timestamp,
    picture: Arc<Picture>,
    thumbnail: Thumbnail,
    /// The boxes of what had a track then.
    occupied: Vec<Rect>,
    is_stale: bool,
}

pub struct Portraitist {
    eyes: Eyes,
    calls: f64,
    /// The last shot, with its age by the clock that CLIP is rationed on, and the boxes of what had a track then.
    shot: Option<(f64, Thumbnail, Vec<Rect>)>,
    survey: Option<Survey>,
    /// Those embedded so far, while a survey is under way.
    tiles: Option<Vec<Embedding>>,
    tiles_a_frame: usize,
}

impl Portraitist {
    /// A live camera does not wait, so its surveys are spread over several frames.
    pub fn new(eyes: &Eyes, is_live: bool) -> Self {
        let tiles_a_frame = if is_live { 1 } else { TILES.len() };
        Self { eyes: eyes.clone(), calls: CALLS_SAVED, shot: None, survey: None, tiles: None, tiles_a_frame }
    }

    pub fn pass(&mut self, seconds: f64) {
        self.calls = (self.calls + seconds * CALLS_A_SECOND).min(CALLS_SAVED);
        if let Some((age, ..)) = &mut self.shot {
            *age += seconds;
        }
    }

    /// Embeds a few more of a picture's tiles, and returns them once it has them all. A new survey waits for a lull.
    /// An empty list says that the old tiles no longer hold.
    pub fn survey(
        &mut self,
        picture: &Arc<Picture>,
        thumbnail: &Thumbnail,
        time: Timestamp,
        occupied: Vec<Rect>,
        lull: bool,
    ) -> Result<Option<Vec<Embedding>>> {
        let since = self.survey.as_ref().map(|last| {
            (
                seconds_between(last.time, time),
                thumbnail.change_from(&last.thumbnail).share_outside(&[&last.occupied, &occupied]),
            )
        });
        let is_due = since.is_none_or(|(age, share)| lull && age > SHORTEST_SURVEY && share > SHARE_CHANGED_FOR_SURVEY);
        if is_due && self.eyes.surveys && self.calls > TILES.len() as f64 + 1.0 {
            self.survey = Some(Survey {
                time,
                picture: picture.clone(),
                thumbnail: thumbnail.clone(),
                occupied,
                is_stale: false,
            });
            self.tiles = Some(Vec::new());
        }
        let Some(survey) = &mut self.survey else { return Ok(None) };
        let Some(mut tiles) = self.tiles.take() else {
            let goes_stale = !survey.is_stale && since.is_some_and(|(_, share)| share > SHARE_CHANGED_UTTERLY);
            survey.is_stale |= goes_stale;
            return Ok(goes_stale.then(Vec::new));
        };
        let surveyed = survey.picture.clone();
        for &tile in TILES[tiles.len()..].iter().take(self.tiles_a_frame) {
            tiles.push(self.embed(&surveyed, tile)?);
        }
        if tiles.len() < TILES.len() {
            self.tiles = Some(tiles);
            return Ok(None);
        }
        Ok(Some(tiles))
    }

    /// Embeds the whole scene, if it has changed or there are new `tiles` to go with it.
    pub fn shoot(
        &mut self,
        picture: &Arc<Picture>,
        thumbnail: &Thumbnail,
        tiles: Option<Vec<Embedding>>,
        occupied: Vec<Rect>,
    ) -> Result<Option<SceneChange>> {
        let (age, change, vacated) = match &self.shot {
            // Summed seconds can fall a hair short of the whole.
            Some((age, reference, occupied)) => (age + 1e-6, thumbnail.change_from(reference), &occupied[..]),
            None => (f64::INFINITY, thumbnail.change_from(thumbnail), &[][..]),
        };
        let wait = match () {
            _ if change.share() < SHARE_CHANGED_FOR_SHOT => LONGEST_SHOT,
            _ if change.share_outside(&[vacated, &occupied]) < SHARE_CHANGED_FOR_SHOT => TRACKED_SHOT,
            _ => SHORTEST_SHOT,
        };
        if tiles.is_none() && age < wait {
            return Ok(None);
        }
        self.shot = Some((0.0, thumbnail.clone(), occupied));

        let [width, height] = picture.size();
        Ok(Some(SceneChange {
            embedding: self.embed(picture, Rect::WHOLE)?,
            motion: change.by_cell(),
            tiles,
            aspect: width as f32 / height as f32,
            colourless: thumbnail.is_colourless(),
        }))
    }

    /// After a break in the watching, the next frame is a shot.
    pub fn interrupt(&mut self) {
        self.shot = None;
    }

    /// Shows CLIP the objects that it has not seen, then those now much better in view, then others again.
    pub fn portray(
        &mut self,
        tracker: &mut Tracker,
        picture: &Arc<Picture>,
        time: Timestamp,
    ) -> Result<Vec<(TrackId, Embedding)>> {
        let spare = self.calls > CALLS_SAVED / 2.0;
        let worth = |target: &Target| {
            let rect = target.place(time)?;
            let rank = match target.portrayed {
                None if target.opinions.is_detected() => 3.0,
                None => 2.0,
                Some(_) if !target.was_detected_at(time) => return None,
                Some(last) if rect.area() > 1.6 * last.largest => 1.0,
                Some(last) => {
                    let is_due =
                        last.count <= MOST_SECOND_LOOKS && seconds_between(last.time, time) > f64::from(last.count);
                    let new_posture = (rect.slimness() / last.rect.slimness()).ln().abs() > 0.35
                        && seconds_between(last.time, time) > 2.0;
                    let is_mover = target.opinions.verdict().is_some_and(|verdict| verdict.label().is_traffic());
                    (spare && is_mover && (is_due || new_posture) && rect.area() > 0.4 * last.largest).then_some(0.0)?
                }
            };
            Some((rank + rect.area(), rect))
        };
        let mut wanted: Vec<_> =
            tracker.targets.iter().enumerate().filter_map(|(index, target)| Some((index, worth(target)?))).collect();
        wanted.sort_by(|(_, (a, _)), (_, (b, _))| b.total_cmp(a));

        let mut portraits = Vec::new();
        for (index, (_, rect)) in wanted.into_iter().take(CALLS_A_FRAME.min(self.calls as usize)) {
            let label_of = |target: &Target| Some(target.opinions.verdict()?.label());
            let embedding = self.embed(picture, framing(rect, label_of(&tracker.targets[index]), picture.size()))?;
            let surrounds = |other: &&Target| {
                other.place(time).is_some_and(|place| place != rect && place.shared_area(&rect) > 0.5 * rect.area())
            };
            let backdrops: Vec<_> = tracker.targets.iter().filter(surrounds).filter_map(label_of).collect();
            let target = &mut tracker.targets[index];
            if self.eyes.filters_labels {
                self.eyes.filter.weigh(&mut target.opinions, &embedding, rect.area(), &backdrops);
            }
            target.note_portrait(time, rect);
            portraits.push((target.id, embedding));
        }
        Ok(portraits)
    }

    /// What stood at `rect` during the last survey, and has gone without ever having had a track.
    pub fn recall(&mut self, rect: Rect, tracker: &mut Tracker) -> Result<Option<Sighting>> {
        // A shadow or a reflection goes with its owner.
        let is_clear = |survey: &Survey| {
            survey.occupied.iter().all(|place| place.grown(1.5).shared_area(&rect) < 0.3 * rect.area())
        };
        let Some((time, picture)) = self
            .survey
            .as_ref()
            .filter(|survey| self.calls >= 1.0 && is_clear(survey))
            .map(|survey| (survey.time, survey.picture.clone()))
        else {
            return Ok(None);
        };
        let embedding = self.embed(&picture, framing(rect, None, picture.size()))?;
        let mut opinions = Opinions::default();
        self.eyes.filter.weigh(&mut opinions, &embedding, 1.0, &[]);
        Ok(opinions.verdict().filter(|verdict| !verdict.label().is_traffic()).map(|verdict| Sighting {
            track: tracker.next_id(),
            verdict,
            rect,
            first_seen: (time, rect),
            palette: Palette::of(&picture, rect),
            portrait: Some(embedding),
        }))
    }

    fn embed(&mut self, picture: &Picture, region: Rect) -> Result<Embedding> {
        self.calls -= 1.0;
        self.eyes.clip.embed(picture, region)
    }
}

/// A square with a little context, which CLIP's input does not distort. People are cropped closely instead, since a
/// square takes in their neighbours, whose clothes CLIP then reports.
fn framing(rect: Rect, label: Option<Label>, size: [u32; 2]) -> Rect {
    let [width, height] = rect.size();
    if label == Some(Label::PERSON) {
        return Rect::around(rect.centre(), [1.4 * width, 1.1 * height]);
    }
    let side = 1.1 * (width * size[0] as f32).max(height * size[1] as f32);
    Rect::around(rect.centre(), size.map(|length| side / length as f32))
}
