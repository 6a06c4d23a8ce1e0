//! Follows objects between detections, by finding again the pixels that were in their boxes.

use fast_image_resize::FilterType;
use jiff::Timestamp;

use super::{COAST_SECONDS, Target, Tracker};
use crate::clock::seconds_between;
use crate::knowledge::Label;
use crate::picture::{Picture, Rect};
use crate::vision::Detection;
use crate::vision::motion::Change;

/// A template's side, in cells.
const SIDE: u32 = 14;
/// The margins of a box are mostly background, which does not move.
const CORE: f32 = 0.85;
/// The area that is searched, in the template's own size.
const SEARCH: f32 = 2.3;
/// What an object changes, in its own size.
const SHADOW: f32 = 1.5;
/// With less of its box changed than this, an object is where it was.
const STIRRED: f32 = 0.04;
const MOST_SEARCHES: u8 = 2;
const CROWD: usize = 4;
const LUGGAGE: [&str; 4] = ["backpack", "handbag", "suitcase", "umbrella"];

/// An object as the detector last boxed it.
pub struct Template(Picture);

impl Template {
    pub fn of(picture: &Picture, rect: Rect) -> Self {
        Self(picture.resized(rect.grown(CORE), [SIDE; 2], FilterType::Box))
    }

    /// Its box near `expected`, and how unlike it that is, where 1 is no better than a blank.
    fn find(&self, picture: &Picture, expected: Rect, size: [f32; 2]) -> Option<(Rect, f32)> {
        let cell = size.map(|side| CORE * side / SIDE as f32);
        let area = Rect::around(expected.centre(), size.map(|side| CORE * SEARCH * side));
        let cells = [0, 1].map(|axis| (area.size()[axis] / cell[axis]).round() as u32);
        let slack = [cells[0].checked_sub(SIDE)?, cells[1].checked_sub(SIDE)?];
        let searched = picture.resized(area, cells, FilterType::Box);

        let own = self.0.rgb();
        let mean = own.iter().map(|&shade| f32::from(shade)).sum::<f32>() / own.len() as f32;
        // Noise alone accounts for a few shades.
        let contrast = own.iter().map(|&shade| (f32::from(shade) - mean).abs() + 4.0).sum::<f32>();
        let fit = |[x, y]: [u32; 2]| {
            let rows = searched.rgb().chunks(3 * cells[0] as usize).skip(y as usize).map(|row| &row[3 * x as usize..]);
            let row_difference =
                |(own, row): (&[u8], &[u8])| own.iter().zip(row).map(|(a, b)| u32::from(a.abs_diff(*b))).sum::<u32>();
            let difference: u32 = own.chunks(3 * SIDE as usize).zip(rows).map(row_difference).sum();
            let centre = [(area.left, x, 0), (area.top, y, 1)]
                .map(|(edge, at, axis)| edge + (at + SIDE / 2) as f32 * area.size()[axis] / cells[axis] as f32);
            (Rect::around(centre, size), difference as f32 / contrast)
        };
        let cost = |(rect, unlike): &(Rect, f32)| unlike + 0.15 * rect.distance(&expected) / expected.scale();
        let places = (0..=slack[1]).flat_map(|y| (0..=slack[0]).map(move |x| [x, y]));
        places.map(fit).min_by(|a, b| cost(a).total_cmp(&cost(b)))
    }
}

struct Mover {
    index: usize,
    rect: Rect,
    /// Where it and its shadow have been since the detector saw it.
    swept: Rect,
    unlike: f32,
}

/// Where everything seems to be in a new frame. It changes nothing until it is accepted.
#[derive(Default)]
pub struct Pursuit {
    moving: Vec<Mover>,
    /// The boxes of what awaits the detection that would confirm it or find it again.
    pub unsettled: Vec<Rect>,
    /// One of those is a fixture, which the detector may know only in the context of the whole picture.
    doubts_fixture: bool,
    /// Where people are who stir without going anywhere.
    fidgeting: Vec<Rect>,
    has_lost_goods: bool,
    still: Vec<usize>,
    /// Goods that are on the move, and so go with someone. They are looked at when their bearer is.
    carried: Vec<Mover>,
}

impl Pursuit {
    fn unsettle(&mut self, target: &Target, now: Timestamp) {
        self.unsettled.push(target.predicted(now));
        self.doubts_fixture |=
            target.is_confirmed() && !target.opinions.moved && seconds_between(target.first_seen.0, now) > 1.0;
    }

    pub fn needs_whole_picture(&self) -> bool {
        self.doubts_fixture || self.moving.len() + self.unsettled.len() >= CROWD
    }

    /// Each thing that is astir: all that it may have changed, and its own box.
    pub fn astir(&self) -> impl Iterator<Item = (Rect, Rect)> {
        self.moving
            .iter()
            .map(|it| (it.swept, it.rect))
            .chain(self.fidgeting.iter().map(|&rect| (rect.grown(SHADOW), rect)))
    }

    /// Whether all that moves is only shifting its weight.
    pub fn is_idle(&self) -> bool {
        self.moving.iter().all(|one| one.unlike < 0.4 && one.swept.area() < 1.25 * SHADOW * SHADOW * one.rect.area())
    }

    pub fn is_changing_shape(&self) -> bool {
        self.has_lost_goods || self.moving.iter().any(|one| one.unlike > 0.6)
    }

    /// Whether two things are so near that one could be taken for the other.
    pub fn has_meeting(&self) -> bool {
        let meet = |one: &Mover, other: &Mover| one.index != other.index && one.swept.shared_area(&other.rect) > 0.0;
        self.moving.iter().any(|one| self.moving.iter().any(|other| meet(one, other)))
    }
}

impl Target {
    fn is_stirred(&self, change: &Change) -> bool {
        change.share_in(self.rect) > STIRRED
    }
}

impl Tracker {
    /// `change` is since the detector last looked.
    pub fn pursue(&self, picture: &Picture, change: &Change, now: Timestamp) -> Pursuit {
        let (mut pursuit, traffic) = (Pursuit::default(), self.traffic(self.updated.unwrap_or(now)));
        for (index, target) in self.targets.iter().enumerate() {
            let is_current = Some(target.seen) == self.updated;
            let is_just_missed = !is_current && seconds_between(target.seen, now) <= COAST_SECONDS + 0.25;
            let is_carried = !target.opinions.has_voted_for_traffic()
                && self
                    .targets
                    .iter()
                    .any(|other| other.opinions.is_person() && other.rect.grown(1.3).shared_area(&target.rect) > 0.0);
            if target.opinions.has_votes() && !is_carried && (is_just_missed || (is_current && !target.is_confirmed()))
            {
                pursuit.unsettle(target, now);
            }
            if !is_current {
                // A bag that its owner stood over, or a car behind a van, is looked for once it is in the clear.
                if !is_just_missed
                    && target.opinions.has_votes()
                    && target.searches < MOST_SEARCHES
                    && !target.is_behind(&traffic)
                {
                    pursuit.unsettle(target, now);
                    pursuit.doubts_fixture = true;
                }
                continue;
            }
            if !target.is_stirred(change) || target.is_unmoved(picture) {
                pursuit.still.push(index);
                let is_alive = target.opinions.is_person() && change.share_in(target.rect) > 0.0;
                pursuit.fidgeting.extend(is_alive.then_some(target.rect));
            } else if !target.is_stray() {
                let boxed = target.boxed;
                match target.template.find(picture, target.predicted(now), boxed.size()).filter(|found| found.1 < 0.85)
                {
                    // What stood still and seems to have shifted may only have had something pass before it.
                    Some((rect, _))
                        if target.is_at_rest() && !target.opinions.is_person() && rect.iou(&target.rect) > 0.7 =>
                    {
                        pursuit.still.push(index)
                    }
                    // What is half out of the picture changes its size as it moves.
                    Some((rect, _)) if !is_carried && boxed.touches_border() && rect.iou(&boxed) < 0.6 => {
                        pursuit.unsettle(target, now)
                    }
                    Some((rect, unlike)) => {
                        let mover = Mover { index, rect, swept: boxed.joined(&rect).grown(SHADOW), unlike };
                        if is_carried { &mut pursuit.carried } else { &mut pursuit.moving }.push(mover)
                    }
                    None if is_carried => pursuit.has_lost_goods = true,
                    None => pursuit.unsettle(target, now),
                }
            }
        }
        pursuit
    }

    /// In place of an update from the detector.
    pub fn accept(&mut self, pursuit: &Pursuit, now: Timestamp) {
        self.hold(pursuit, |_| true, now);
        pursuit
            .moving
            .iter()
            .chain(&pursuit.carried)
            .for_each(|mover| self.targets[mover.index].step_to(mover.rect, now));
        self.begin(now);
    }

    /// Keeps in view what has not stirred, of that which passes the test.
    pub(super) fn hold(&mut self, pursuit: &Pursuit, test: impl Fn(&Target) -> bool, now: Timestamp) {
        for &index in &pursuit.still {
            let target = &mut self.targets[index];
            if test(target) {
                (target.seen, target.velocity) = (now, Some([0.0; 2]));
            }
        }
    }

    /// An update from a look at `region` alone, which is only of what has changed there.
    pub fn update_within(
        &mut self,
        region: Rect,
        mut detections: Vec<Detection>,
        pursuit: &Pursuit,
        change: &Change,
        picture: &Picture,
        now: Timestamp,
    ) {
        // A fixture may look like something else out of its context, but whether a still shape is a person is worth asking.
        let needs_a_look = |target: &Target| {
            region.holds_most_of(&target.rect)
                && (!target.is_confirmed() || !target.is_at_rest() || target.opinions.is_person())
        };
        self.hold(pursuit, |target| !needs_a_look(target), now);
        let is_cut = |rect: &Rect| {
            let inward = [
                (rect.left, region.left),
                (rect.top, region.top),
                (1.0 - rect.right, 1.0 - region.right),
                (1.0 - rect.bottom, 1.0 - region.bottom),
            ];
            inward.iter().any(|&(own, edge)| edge > 0.001 && own - edge < 0.004)
        };
        let overlaps = |rect: &Rect, least: f32, is_held: bool| {
            self.targets.iter().any(|target| (target.seen == now) == is_held && target.predicted(now).iou(rect) > least)
        };
        // Seen small and out of context, a face is a frisbee and a hand a remote.
        let people =
            Vec::from_iter(detections.iter().filter(|found| found.label == Label::PERSON).map(|found| found.rect));
        let is_part_of_someone = |found: &Detection| {
            !found.label.is_traffic()
                && !LUGGAGE.contains(&found.label.name())
                && people.iter().any(|person| person.holds_most_of(&found.rect))
        };
        detections.retain(|found| {
            let rect = &found.rect;
            let is_awaited = overlaps(rect, 0.3, false);
            (is_awaited || (change.share_in(*rect) > 0.15 && !is_cut(rect) && !is_part_of_someone(found)))
                && !overlaps(rect, if is_awaited { 0.7 } else { 0.5 }, true)
        });
        self.update(&detections, picture, now);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::tests::picture;
    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(60))]

        #[test]
        fn a_template_is_found_where_its_object_went(step in [-0.05..0.05f32, -0.1..0.1f32]) {
            let [from, to] = [[0.0; 2], step].map(|[x, y]| Rect::around([0.5 + x, 0.5 + y], [0.15, 0.3]));
            let scene = |rect: Rect| picture(&[(rect, [220, 30, 30]), (rect.grown(0.4), [250, 250, 0])]);
            let template = Template::of(&scene(from), from);
            let (found, unlike) = template.find(&scene(to), from, from.size()).unwrap();
            prop_assert!(found.iou(&to) > 0.8 && unlike < 0.35, "{found:?} {unlike}");
            prop_assert!(template.find(&picture(&[]), from, from.size()).unwrap().1 > 0.85);
        }
    }
}
