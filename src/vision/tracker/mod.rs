//! Gives each object one track for its whole stay.
//!
//! Detections come only a few times a second, so boxes of one object may not overlap at all. They are matched by
//! distance from the predicted place, in units of the object's own size, and by colour.

mod look;
mod pursuit;
mod regions;

use jiff::Timestamp;
use pathfinding::kuhn_munkres::kuhn_munkres_min;
use pathfinding::matrix::Matrix;

use super::label_filter::Opinions;
use super::{Detection, Label, Palette, TrackId};
use crate::clock::seconds_between;
use crate::picture::{Picture, Rect};
use look::Look;
use pursuit::Template;

pub use pursuit::Pursuit;

pub const STARTING_SCORE: f32 = 0.75;
/// Scores must add up to this before a track is believed, which takes two frames or more.
const CONFIRMING_SCORE: f32 = 1.7;
/// A missed object is still counted as in view for this long.
const COAST_SECONDS: f64 = 0.6;
const HIDDEN_SECONDS: f64 = 2.5;
/// A parked car may stand behind a delivery van for a while.
const HIDDEN_AT_REST_SECONDS: f64 = 60.0;
const SETTLING_SECONDS: f64 = 2.0;
/// A detection above this score earns a track credit, and one below spends it.
const BREAK_EVEN_SCORE: f32 = 0.75;
const STARTING_CREDIT: f32 = 1.0;

/// What CLIP has seen of a target.
#[derive(Clone, Copy)]
pub struct Portrayed {
    pub count: u32,
    /// The area of the largest crop, and then the latest.
    pub largest: f32,
    pub time: Timestamp,
    pub rect: Rect,
}

pub struct Target {
    pub id: TrackId,
    pub first_seen: (Timestamp, Rect),
    pub opinions: Opinions,
    pub palette: Palette,
    pub portrayed: Option<Portrayed>,
    rect: Rect,
    /// The box around all its places.
    reach: Rect,
    look: Look,
    /// Its box when it was last detected, and what was in that.
    boxed: Rect,
    template: Template,
    /// Picture widths and heights a second; unknown until the second detection.
    velocity: Option<[f32; 2]>,
    /// When and where it last came to a stop.
    resting: (Timestamp, Rect),
    total_score: f32,
    /// Seconds for which it is believed on weak evidence. Weak detections carry a real object through a bad patch,
    /// but they would also keep a bollard alive for ever as the person who passed it.
    credit: f32,
    /// The background shows that it has been put there.
    is_foreign: bool,
    detected: Timestamp,
    /// How often the detector has missed it in the open, since it was last seen.
    searches: u8,
    /// When its credit was last reckoned.
    judged: Timestamp,
    /// When it was last known to be at `rect`: by detection, by pursuit, or because nothing there had changed.
    seen: Timestamp,
}

impl Target {
    /// Where it is, if it is confirmed and in view.
    pub fn place(&self, now: Timestamp) -> Option<Rect> {
        let missed = seconds_between(self.seen, now);
        let predicted = self.predicted(now);
        let in_view = missed == 0.0 || (missed <= COAST_SECONDS && !predicted.touches_border());
        // Leaves and reflections change too, but they neither travel nor come to rest.
        let is_object = !self.is_stray() || self.opinions.moved || self.is_at_rest();
        (self.is_confirmed() && self.credit > 0.0 && in_view && is_object).then_some(predicted)
    }

    pub fn was_detected_at(&self, time: Timestamp) -> bool {
        self.detected == time
    }

    pub fn note_portrait(&mut self, time: Timestamp, rect: Rect) {
        let (count, largest) = self.portrayed.map_or((0, 0.0), |last| (last.count, last.largest));
        self.portrayed = Some(Portrayed { count: count + 1, largest: largest.max(rect.area()), time, rect });
    }

    /// Known only as a changed region.
    fn is_stray(&self) -> bool {
        !self.opinions.is_detected()
    }

    fn is_confirmed(&self) -> bool {
        self.total_score >= CONFIRMING_SCORE
    }

    fn is_at_rest(&self) -> bool {
        seconds_between(self.resting.0, self.seen) >= SETTLING_SECONDS
    }

    fn predicted(&self, now: Timestamp) -> Rect {
        let elapsed = seconds_between(self.seen, now) as f32;
        match self.velocity {
            Some([across, down]) if elapsed > 0.0 && !self.is_at_rest() => {
                let [x, y] = self.rect.centre();
                Rect::around([x + across * elapsed, y + down * elapsed], self.rect.size())
            }
            _ => self.rect,
        }
    }

    /// Below 1 for a detection that could be this object; lower is likelier.
    fn cost(&self, detection: &Detection, look: &Look, now: Timestamp) -> f32 {
        let elapsed = seconds_between(self.seen, now) as f32;
        let reach = match self.velocity {
            _ if self.is_at_rest() => 0.7 + elapsed.min(0.5),
            Some(_) => 0.8 + 1.6 * elapsed.min(1.0),
            None => 0.8 + 6.0 * elapsed.min(0.5),
        };
        let scale = self.rect.scale().max(detection.rect.scale());
        let distance = self.predicted(now).distance(&detection.rect) / scale / reach;
        let growth = (detection.rect.scale() / self.rect.scale()).ln().abs();
        // An object that is half out of the picture changes size as it moves.
        let growth_weight = if self.rect.touches_border() || detection.rect.touches_border() { 0.25 } else { 0.6 };
        let relabelled = match self.opinions.has_voted_for(detection.label) {
            true => 0.0,
            false if self.is_stray() && detection.label == Label::THING => 0.0,
            false if self.opinions.is_person() != (detection.label == Label::PERSON) && !self.is_stray() => 0.6,
            false => 0.3,
        };
        // Its last look may be of the two people who were crossing, but its palette is of its whole stay.
        let unlike = 0.6 * (self.palette.difference(&look.palette) - 0.3);
        let doubt = 0.3 * (1.0 - detection.score) + if self.is_confirmed() { 0.0 } else { 0.1 };
        0.8 * distance + growth_weight * growth + 1.2 * self.look.difference(look) + unlike + relabelled + doubt
    }

    fn follow(&mut self, detection: &Detection, look: Look, picture: &Picture, now: Timestamp) {
        // A cat that the detector had doubted for a bush proves itself by getting up.
        if self.is_at_rest() && detection.score > 0.95 && self.rect.iou(&detection.rect) < 0.6 {
            self.credit = self.credit.max(STARTING_CREDIT);
        }
        self.step_to(detection.rect, now);
        self.opinions.vote(detection.label, detection.score);
        self.palette.add(picture, detection.rect);
        self.total_score += detection.score;
        self.earn(10.0 * (detection.score - BREAK_EVEN_SCORE).max(-0.1), now);
        (self.look, self.boxed, self.template) = (look, detection.rect, Template::of(picture, detection.rect));
        self.detected = now;
    }

    fn step_to(&mut self, rect: Rect, now: Timestamp) {
        let elapsed = (seconds_between(self.seen, now) as f32).max(1e-3);
        let (from, to) = (self.rect.centre(), rect.centre());
        let measured = [0, 1].map(|axis| (to[axis] - from[axis]) / elapsed);
        self.velocity =
            Some(self.velocity.map_or(measured, |known| [0, 1].map(|axis| (known[axis] + measured[axis]) / 2.0)));
        if self.resting.1.distance(&rect) > 0.3 * self.resting.1.scale() {
            self.resting = (now, rect);
        }
        self.opinions.moved |= self.first_seen.1.distance(&rect) > 0.7 * self.rect.scale().max(rect.scale());
        (self.reach, self.rect, self.seen, self.searches) = (self.reach.joined(&rect), rect, now, 0);
    }

    /// Only standing still builds up much credit.
    fn earn(&mut self, rate: f32, now: Timestamp) {
        let most = (1.5 + 2.0 * seconds_between(self.resting.0, now) as f32).min(600.0);
        let seconds = seconds_between(std::mem::replace(&mut self.judged, now), now) as f32;
        // What is at rest is seldom looked at, so each look speaks for longer. Yet no single one may end it.
        let (speaks_for, rate) = match self.is_at_rest() {
            true if self.was_put_there() => (10.0, rate.max(0.0)),
            true => (10.0, rate),
            false => (1.0, rate),
        };
        let least = if self.credit > STARTING_CREDIT { STARTING_CREDIT / 2.0 } else { (self.credit - 1.0).max(-2.0) };
        self.credit = (self.credit + rate * seconds.min(speaks_for)).clamp(least, most);
    }

    /// Then the pixels alone can vouch for it for ever.
    fn was_put_there(&self) -> bool {
        self.is_stray() || self.is_foreign || (self.opinions.moved && !self.opinions.has_voted_for_traffic())
    }

    fn is_behind(&self, boxes: &[Rect]) -> bool {
        boxes.iter().any(|other| *other != self.rect && other.shared_area(&self.rect) > 0.2 * self.rect.area())
    }

    fn is_unmoved(&self, picture: &Picture) -> bool {
        self.is_at_rest() && self.look.is_unchanged_in(&Look::of(picture, self.rect))
    }

    fn is_lost(&self, now: Timestamp) -> bool {
        let patience = match () {
            _ if !self.is_confirmed() => COAST_SECONDS / 2.0,
            _ if self.is_at_rest() => (3.0 * seconds_between(self.resting.0, self.seen)).min(HIDDEN_AT_REST_SECONDS),
            _ if self.predicted(now).touches_border() => HIDDEN_SECONDS / 2.0,
            _ => HIDDEN_SECONDS,
        };
        seconds_between(self.seen, now) > patience
    }
}

#[derive(Default)]
pub struct Tracker {
    pub targets: Vec<Target>,
    started: TrackId,
    updated: Option<Timestamp>,
}

impl Tracker {
    pub fn update(&mut self, detections: &[Detection], picture: &Picture, now: Timestamp) {
        let previous = self.begin(now);
        let looks: Vec<Look> = detections.iter().map(|detection| Look::of(picture, detection.rect)).collect();
        let unmoved: Vec<bool> = self.targets.iter().map(|target| target.is_unmoved(picture)).collect();
        let owners = self.assign(detections, &looks, &unmoved, now);
        for ((detection, look), owner) in detections.iter().zip(looks).zip(owners) {
            match owner {
                Some(index) => self.targets[index].follow(detection, look, picture, now),
                None if detection.score >= STARTING_SCORE && (previous.is_none() || !self.is_echo(detection, now)) => {
                    self.start(detection, look, picture, now, previous.is_none())
                }
                None => {}
            }
        }

        let found: Vec<Rect> = detections.iter().map(|detection| detection.rect).collect();
        let traffic = self.traffic(now);
        for target in self.targets.iter_mut().filter(|target| target.seen != now && target.is_confirmed()) {
            target.searches = target.searches.saturating_add(u8::from(!target.is_behind(&traffic)));
            // The detector's view of a still object flickers, so the pixels may vouch for it.
            if target.credit > 0.0
                && !found.iter().any(|rect| rect.iou(&target.rect) > 0.5)
                && target.is_unmoved(picture)
            {
                target.earn(-1.0, now);
                target.seen = now;
            }
        }
    }

    pub fn next_id(&mut self) -> TrackId {
        self.started += 1;
        self.started
    }

    /// Starts on a new frame, and returns the time of the last.
    fn begin(&mut self, now: Timestamp) -> Option<Timestamp> {
        let previous = self.updated.replace(now);
        // Only a target that was looked for and missed can have been lost, however slowly frames come.
        self.targets.retain(|target| Some(target.seen) == previous || !target.is_lost(now));
        previous
    }

    /// The boxes of the people, animals and vehicles in view.
    pub fn traffic(&self, now: Timestamp) -> Vec<Rect> {
        self.targets
            .iter()
            .filter(|target| target.opinions.has_voted_for_traffic())
            .filter_map(|target| target.place(now))
            .collect()
    }

    pub fn has_anything_alive(&self, now: Timestamp) -> bool {
        self.targets.iter().any(|target| {
            target.place(now).is_some() && target.opinions.verdict().is_some_and(|it| it.label().is_alive())
        })
    }

    /// The boxes of what was detected in this frame, but for fixtures.
    pub fn astir(&self, now: Timestamp) -> Vec<Rect> {
        let is_astir =
            |target: &&Target| target.detected == now && (!target.is_at_rest() || target.opinions.is_person());
        self.targets.iter().filter(is_astir).map(|target| target.rect).collect()
    }

    /// Whether it lies partly on a target like it. A newcomer gets a track once it steps clear.
    fn is_echo(&self, detection: &Detection, now: Timestamp) -> bool {
        let rect = detection.rect;
        let echoes = |target: &Target| {
            target.opinions.has_voted_for(detection.label)
                && target
                    .place(now)
                    .is_some_and(|place| place.is_sized_like(&rect) && place.shared_area(&rect) > 0.15 * rect.area())
        };
        detection.score < 0.995 && self.targets.iter().any(echoes)
    }

    /// For each detection, its target in the cheapest matching overall.
    fn assign(&self, detections: &[Detection], looks: &[Look], unmoved: &[bool], now: Timestamp) -> Vec<Option<usize>> {
        if detections.is_empty() {
            return Vec::new();
        }
        // Each detection also has a column of its own, for matching nothing at a cost of 1.
        let costs = Matrix::from_fn(detections.len(), self.targets.len() + detections.len(), |(row, column)| {
            let cost = match self.targets.get(column) {
                Some(target) if target.seen == now => 2.0,
                // What is plainly where it was cannot be the passer-by beside it.
                Some(target) if unmoved[column] && target.rect.iou(&detections[row].rect) < 0.4 => 2.0,
                // Nor does a patch of changed ground become the person who walks over it.
                Some(target)
                    if target.is_stray() && target.is_at_rest() && target.rect.iou(&detections[row].rect) < 0.4 =>
                {
                    2.0
                }
                Some(target) => target.cost(&detections[row], &looks[row], now),
                None => 1.0,
            };
            (cost.min(2.0) * 1e4) as i64
        });
        kuhn_munkres_min(&costs).1.into_iter().map(|column| (column < self.targets.len()).then_some(column)).collect()
    }

    fn start(&mut self, detection: &Detection, look: Look, picture: &Picture, now: Timestamp, first_frame: bool) {
        let (id, mut opinions) = (self.next_id(), Opinions::default());
        opinions.vote(detection.label, detection.score);
        self.targets.push(Target {
            id,
            first_seen: (now, detection.rect),
            opinions,
            palette: look.palette.clone(),
            portrayed: None,
            rect: detection.rect,
            reach: detection.rect,
            look,
            boxed: detection.rect,
            template: Template::of(picture, detection.rect),
            velocity: None,
            resting: (now, detection.rect),
            // On the first frame there is no other to confirm with, and an empty view would be the greater error.
            total_score: if first_frame { 2.0 * detection.score } else { detection.score },
            credit: STARTING_CREDIT,
            is_foreign: false,
            detected: now,
            judged: now,
            searches: 0,
            seen: now,
        });
    }
}

#[cfg(test)]
mod tests;
