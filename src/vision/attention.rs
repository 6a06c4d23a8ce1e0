//! When and where one camera's detector looks. In between, objects are followed by their pixels.

use jiff::Timestamp;

use super::motion::{Change, Thumbnail};
use super::tracker::Pursuit;
use crate::clock::seconds_between;
use crate::config::Detect;
use crate::picture::Rect;

/// For this many seconds it looks as if it had no need to save, since what it overlooks at first may never stir.
const SETTLING_IN: f64 = 1.0;
/// Seconds between looks at the whole picture: while anything changes, and while nothing does.
const BUSY_ROUND: f64 = 10.0;
const QUIET_ROUND: f64 = 60.0;
/// Seconds for which an object is followed before the detector checks: while it idles, goes its way, or is hard to follow.
const IDLE_PURSUIT: f64 = 2.0;
const EASY_PURSUIT: f64 = 0.95;
const HARD_PURSUIT: f64 = 0.45;

/// In whole pictures. A crowd would otherwise take one for every frame.
const RATION_A_SECOND: f32 = 3.0;
const RATION_SAVED: f32 = 3.0;

/// In pixels as the detector sees them. DETR loses its way in a smaller picture, and needs no larger object.
const SMALLEST_WINDOW: f32 = 256.0;
const AMPLE_OBJECT: f32 = 80.0;
const MARGIN: f32 = 24.0;
/// A window with more than this share of the pixels saves too little.
const LARGEST_SHARE: f32 = 0.75;

/// A smaller change than this, as a share of the picture's side, can wait for the next look.
const SPECK: f32 = 0.045;
/// Where change has proved to be nothing, as with leaves or a clock, the next look waits up to this many seconds.
const LONGEST_WAIT: f64 = 4.0;
const MOST_BARREN: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub region: Rect,
    pub size: [u32; 2],
}

struct Barren {
    place: Rect,
    looked: Timestamp,
    wait: f64,
}

pub struct Attention {
    pub policy: Detect,
    /// Each part of the picture as the detector last saw it.
    reference: Option<Thumbnail>,
    began: Option<Timestamp>,
    looked: Timestamp,
    /// When it last saw the whole, and whether anything has changed since.
    round: (Timestamp, bool),
    ration: f32,
    barren: Vec<Barren>,
    /// The changes that nothing accounted for, at the last decision.
    unexplained: Vec<Rect>,
}

impl Attention {
    pub fn new(policy: Detect) -> Self {
        let (looked, ration) = (Timestamp::UNIX_EPOCH, RATION_SAVED);
        Self {
            policy,
            reference: None,
            looked,
            began: None,
            round: (looked, false),
            ration,
            barren: Vec::new(),
            unexplained: Vec::new(),
        }
    }

    pub fn pass(&mut self, seconds: f64) {
        self.ration = (self.ration + seconds as f32 * RATION_A_SECOND).min(RATION_SAVED);
    }

    /// Since the detector last looked. `None` if it never has.
    pub fn change(&self, thumbnail: &Thumbnail) -> Option<Change> {
        self.reference.as_ref().map(|reference| thumbnail.change_from(reference))
    }

    /// `whole` is the size at which the detector sees the whole picture. `foreground` is what differs from the
    /// background, unlike a place that has been vacated or lit anew.
    pub fn decide(
        &mut self,
        change: Option<&Change>,
        foreground: impl FnOnce() -> Change,
        pursuit: &Pursuit,
        whole: [u32; 2],
        now: Timestamp,
    ) -> Option<Window> {
        let everything = Some(Window { region: Rect::WHOLE, size: whole });
        self.unexplained.clear();
        let began = *self.began.get_or_insert(now);
        let Some(change) = change else { return everything };
        let (last_round, has_changed) = &mut self.round;
        *has_changed |= change.is_motion();
        let round = if *has_changed { BUSY_ROUND } else { QUIET_ROUND };
        let is_wanted = match self.policy {
            Detect::Always => true,
            Detect::Sparingly if seconds_between(began, now) > SETTLING_IN => false,
            Detect::Sparingly | Detect::Motion => change.is_motion() || !pursuit.unsettled.is_empty(),
        };
        if is_wanted || seconds_between(*last_round, now) >= round {
            return everything;
        }
        if self.policy != Detect::Sparingly {
            return None;
        }

        self.barren.retain(|barren| seconds_between(barren.looked, now) < 3.0 * LONGEST_WAIT);
        let is_waiting = |patch: &Rect| {
            self.barren.iter().any(|it| seconds_between(it.looked, now) < it.wait && it.place.holds_most_of(patch))
        };
        let news = change.and(&foreground());
        self.unexplained = news.patches_outside(&Vec::from_iter(pursuit.astir().map(|(swept, _)| swept)));
        // Beside something that moves, it is a limb, a shadow or a reflection until the next look says otherwise.
        let is_beside = |patch: &Rect| {
            pursuit
                .astir()
                .any(|(swept, rect)| swept.grown(1.2).shared_area(patch) > 0.0 && patch.area() < 0.5 * rect.area())
        };
        self.unexplained.retain(|patch| !is_waiting(patch) && !is_beside(patch));

        let patience = match self.unexplained.iter().map(Rect::scale).reduce(f32::max) {
            _ if !pursuit.unsettled.is_empty() || pursuit.has_meeting() => 0.0,
            Some(SPECK..) => 0.0,
            _ if pursuit.is_changing_shape() => HARD_PURSUIT,
            Some(_) => EASY_PURSUIT,
            None if pursuit.astir().next().is_none() => f64::INFINITY,
            None if pursuit.is_idle() => IDLE_PURSUIT,
            None => EASY_PURSUIT,
        };
        if self.ration <= 0.0 || seconds_between(self.looked, now) < patience {
            return None;
        }
        let known = pursuit.astir().chain(pursuit.unsettled.iter().map(|&it| (it.grown(2.0), it)));
        // A change may be only a limb of something.
        let places = known.chain(self.unexplained.iter().map(|&patch| (patch.grown(1.6), patch)));
        window_around(places, whole).filter(|_| !pursuit.needs_whole_picture()).or(everything)
    }

    /// `found` are the boxes of all that the look showed to be moving.
    pub fn note(&mut self, window: Window, whole: [u32; 2], thumbnail: &Thumbnail, found: &[Rect], now: Timestamp) {
        self.looked = now;
        self.ration -= (window.size[0] * window.size[1]) as f32 / (whole[0] * whole[1]) as f32;
        self.reference.get_or_insert_with(|| thumbnail.clone()).copy_from(thumbnail, window.region);
        if window.size == whole {
            self.round = (now, false);
        }
        for patch in self.unexplained.drain(..).filter(|patch| !found.iter().any(|it| it.shared_area(patch) > 0.0)) {
            let earlier =
                self.barren.extract_if(.., |it| it.place.holds_most_of(&patch)).map(|it| it.wait).fold(0.0, f64::max);
            // A large change may well be something that the detector will know once more of it is in view.
            let longest = if patch.scale() < 0.08 { LONGEST_WAIT } else { 1.0 };
            let place = Rect::around(patch.centre(), patch.size().map(|side| side + 0.04));
            self.barren.push(Barren { place, looked: now, wait: (2.0 * earlier).clamp(0.45, longest) });
        }
        self.barren.drain(..self.barren.len().saturating_sub(MOST_BARREN));
    }
}

/// The cheapest window that shows each place, given with the box of what is in it. `None` if that is about the whole.
fn window_around(places: impl Iterator<Item = (Rect, Rect)>, whole: [u32; 2]) -> Option<Window> {
    let whole = whole.map(|side| side as f32);
    let side_of = |rect: Rect| rect.scale() * (whole[0] * whole[1]).sqrt();
    let (span, smallest) =
        places.map(|(place, thing)| (place, side_of(thing))).reduce(|a, b| (a.0.joined(&b.0), a.1.min(b.1)))?;
    let zoom = (AMPLE_OBJECT / smallest).max(0.85 * SMALLEST_WINDOW / whole[0].min(whole[1])).min(1.0);
    let sides = [0, 1].map(|axis| {
        let pixels = zoom * whole[axis];
        // In steps of DETR's stride, which also keeps down the number of shapes that its buffers are made for.
        ((span.size()[axis] * pixels + 2.0 * MARGIN).max(SMALLEST_WINDOW) / 32.0).ceil() * 32.0 / pixels
    });
    let sides = sides.map(|side| side.min(1.0));
    let centre = [0, 1].map(|axis| span.centre()[axis].clamp(sides[axis] / 2.0, 1.0 - sides[axis] / 2.0));
    let size = [0, 1].map(|axis| (sides[axis] * zoom * whole[axis]).round() as u32);
    (zoom * zoom * sides[0] * sides[1] < LARGEST_SHARE).then_some(Window { region: Rect::around(centre, sides), size })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::clock::file_time;
    use crate::picture::Picture;

    const WHOLE: [u32; 2] = [640, 480];

    fn scene(marks: &[Rect]) -> Thumbnail {
        let is_marked = |x: u32, y: u32| marks.iter().any(|mark| mark.contains([x as f32 / 128.0, y as f32 / 96.0]));
        let rgb = (0..128 * 96).flat_map(|index| [if is_marked(index % 128, index / 128) { 220 } else { 90 }; 3]);
        Thumbnail::of(&Picture::new(128, 96, rgb.collect()))
    }

    #[test]
    fn a_ticking_clock_is_soon_let_be_but_a_newcomer_is_looked_at_at_once() {
        let (clock, newcomer) = (Rect::around([0.1, 0.05], [0.03, 0.03]), Rect::around([0.8, 0.7], [0.04, 0.1]));
        let (mut attention, mut looks) = (Attention::new(Detect::Sparingly), Vec::new());
        for step in 0..=118 {
            let now = file_time(f64::from(step) / 4.0);
            let marks = [(clock, step % 3 == 1), (newcomer, step == 118)];
            let thumbnail = scene(&Vec::from_iter(marks.iter().filter(|mark| mark.1).map(|mark| mark.0)));
            attention.pass(0.25);
            if let Some(window) = attention.decide(
                attention.change(&thumbnail).as_ref(),
                || thumbnail.change_from(&scene(&[])),
                &Pursuit::default(),
                WHOLE,
                now,
            ) {
                attention.note(window, WHOLE, &thumbnail, &[], now);
                looks.push((step, window));
            }
        }
        assert!(looks.len() < 16, "{looks:?}");
        let (step, window) = looks[looks.len() - 1];
        assert!(step == 118 && window.region.holds_most_of(&newcomer), "{looks:?}");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn a_window_holds_its_places_undistorted(boxes in prop::collection::vec(([0.0..1.0f32, 0.0..1.0f32], [0.01..0.6f32, 0.01..0.6f32]), 1..3)) {
            let places = Vec::from_iter(boxes.iter().map(|&(centre, size)| Rect::around(centre, size)));
            if let Some(Window { region, size }) = window_around(places.iter().map(|&place| (place, place)), WHOLE) {
                prop_assert!(places.iter().all(|place| region.shared_area(place) > 0.999 * place.area()));
                let zooms = [0, 1].map(|axis| size[axis] as f32 / region.size()[axis] / WHOLE[axis] as f32);
                prop_assert!((zooms[0] - zooms[1]).abs() < 0.01 && zooms[0] < 1.01);
            }
        }
    }
}
