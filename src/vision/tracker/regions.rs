//! Changed regions carry on the targets that the detector has lost, and are targets of their own where it saw nothing.

use jiff::Timestamp;

use super::{BREAK_EVEN_SCORE, COAST_SECONDS, Look, STARTING_CREDIT, Target, Tracker};
use crate::clock::seconds_between;
use crate::knowledge::Label;
use crate::picture::{Picture, Rect};
use crate::vision::Detection;
use crate::vision::background::Region;

/// A region counts as a detection that neither earns credit nor spends it.
const SCORE: f32 = BREAK_EVEN_SCORE;
/// Its box is rougher than the detector's, so it is allowed a worse match.
const WORST_COST: f32 = 1.4;
const MOST_STRAYS: usize = 8;

impl Target {
    /// Whether a moving region could be this, on its way. A parked car is never moved by what passes before it.
    fn may_have_become(&self, rect: Rect, now: Timestamp) -> bool {
        let can_go = self
            .opinions
            .verdict()
            .is_some_and(|it| it.label().is_traffic() && !(it.label().is_vehicle() && self.is_at_rest()));
        (1e-6..=COAST_SECONDS).contains(&seconds_between(self.seen, now))
            && self.is_confirmed()
            && can_go
            && self.predicted(now).grown(2.0).shared_area(&rect) > 0.0
            && (0.3..2.0).contains(&(rect.scale() / self.rect.scale()))
    }

    /// Whether a still region is this, left behind.
    fn is_left_at(&self, rect: Rect) -> bool {
        let is_goods = self.opinions.verdict().is_some_and(|verdict| !verdict.label().is_traffic());
        is_goods && !self.is_stray() && self.is_confirmed() && self.rect.iou(&rect) > 0.25
    }
}

impl Tracker {
    /// The boxes of all that the detector accounts for.
    pub fn explained(&self, now: Timestamp) -> Vec<Rect> {
        let accounts = |target: &&Target| target.seen == now && !target.is_stray() && target.credit > 0.0;
        self.targets.iter().filter(accounts).map(|target| target.rect).collect()
    }

    /// Returns the places from which someone has taken a thing that had no target.
    pub fn add_regions(&mut self, regions: &[Region], picture: &Picture, now: Timestamp) -> Vec<Rect> {
        let mut taken = Vec::new();
        for &region in regions {
            match region {
                Region::Appeared { rect, moving } => self.add_region(rect, moving, picture, now),
                Region::Vanished(rect) => {
                    let was_there = |target: &Target| {
                        [target.first_seen.1, target.rect]
                            .iter()
                            .any(|place| place.shared_area(&rect) > 0.3 * rect.area())
                    };
                    // With nobody beside it, it was a patch of light.
                    let took_it = |target: &Target| {
                        target.opinions.is_person() && target.reach.shared_area(&rect.grown(1.5)) > 0.0
                    };
                    taken.extend(
                        Some(rect).filter(|_| !self.targets.iter().any(was_there) && self.targets.iter().any(took_it)),
                    );
                }
            }
        }
        taken
    }

    fn add_region(&mut self, rect: Rect, moving: bool, picture: &Picture, now: Timestamp) {
        if let Some(target) = self.targets.iter_mut().find(|target| !moving && target.is_left_at(rect)) {
            (target.look, target.seen) = (Look::of(picture, target.rect), now);
            (target.credit, target.is_foreign) = (STARTING_CREDIT, true);
            return;
        }
        let (detection, look) = (Detection { label: Label::THING, score: SCORE, rect }, Look::of(picture, rect));
        let has_room = self.targets.iter().filter(|target| target.is_stray()).count() < MOST_STRAYS;
        let cost = |target: &Target| match target.is_stray() {
            true => {
                Some(target.cost(&detection, &look, now)).filter(|&cost| cost < WORST_COST && target.detected != now)
            }
            false => (moving && target.may_have_become(rect, now)).then(|| target.predicted(now).distance(&rect)),
        };
        let costs = self.targets.iter_mut().filter_map(|target| Some((cost(target)?, target)));
        match costs.min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, target)) if target.seen == now => target.total_score += SCORE,
            Some((_, target)) => target.follow(&detection, look, picture, now),
            None if has_room => self.start(&detection, look, picture, now, false),
            None => {}
        }
    }
}
