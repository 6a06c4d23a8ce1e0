use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::clock::file_time;
use crate::knowledge::Label;

const SIDE: u32 = 120;

/// Striped boxes, later ones in front, on grey.
pub(super) fn picture(objects: &[(Rect, [u8; 3])]) -> Picture {
    let colour_at = |index: u32| {
        let [x, y] = [index % SIDE, index / SIDE].map(|pixel| pixel as f32 / SIDE as f32);
        let inside =
            |(rect, _): &&(Rect, [u8; 3])| (rect.left..rect.right).contains(&x) && (rect.top..rect.bottom).contains(&y);
        objects
            .iter()
            .rfind(inside)
            .map_or([128; 3], |&(rect, colour)| if y < rect.centre()[1] { colour } else { [20; 3] })
    };
    Picture::new(SIDE, SIDE, (0..SIDE * SIDE).flat_map(colour_at).collect())
}

fn detection(label: &str, score: f32, rect: Rect) -> Detection {
    Detection { label: Label::named(label).unwrap(), score, rect }
}

fn in_view(tracker: &Tracker, seconds: f64) -> Vec<(TrackId, Rect)> {
    tracker.targets.iter().filter_map(|target| Some((target.id, target.place(file_time(seconds))?))).collect()
}

#[test]
fn a_parked_car_keeps_its_track_while_missed_and_while_hidden() {
    let (car, van) = (Rect::around([0.5, 0.5], [0.2, 0.1]), Rect::around([0.5, 0.5], [0.5, 0.4]));
    let mut tracker = Tracker::default();
    for second in 0..90 {
        let (hidden, missed) = ((50..70).contains(&second), (30..45).contains(&second));
        let scene = if hidden { picture(&[(van, [255; 3])]) } else { picture(&[(car, [200, 0, 0])]) };
        let detections = if hidden || missed { vec![] } else { vec![detection("car", 0.98, car)] };
        tracker.update(&detections, &scene, file_time(second.into()));
        assert_eq!(in_view(&tracker, second.into()), if hidden { vec![] } else { vec![(1, car)] }, "at {second} s");
    }
}

#[test]
fn one_stray_detection_is_no_object_and_weak_ones_do_not_sustain_one() {
    let post = Rect::around([0.5, 0.5], [0.05, 0.1]);
    let scene = picture(&[(post, [250, 120, 0])]);
    let mut tracker = Tracker::default();
    let mut seen_after = |step: u32, scores: &[f32]| {
        let seconds = f64::from(step) / 4.0;
        tracker.update(
            &Vec::from_iter(scores.iter().map(|&score| detection("person", score, post))),
            &scene,
            file_time(seconds),
        );
        in_view(&tracker, seconds).len()
    };
    assert_eq!([seen_after(0, &[]), seen_after(1, &[0.99]), seen_after(2, &[]), seen_after(3, &[])], [0; 4]);
    assert_eq!([seen_after(4, &[0.95]), seen_after(5, &[0.95]), seen_after(6, &[0.5])], [0, 1, 1]);
    assert_eq!((7..30).map(|step| seen_after(step, &[0.5])).last(), Some(0));
}

proptest! {
    #![proptest_config(crate::testing::seeded(60))]

    /// They pass each other both ways, with jittering boxes, at 2 to 5 frames a second, and are sometimes missed.
    #[test]
    fn each_walker_gets_one_track(walkers in 1..5usize, interval in 0.2..0.5f64, seed: u64) {
        let mut random = StdRng::seed_from_u64(seed);
        let colours = [[220, 30, 30], [30, 220, 30], [30, 30, 220], [230, 230, 30]];
        let speeds: Vec<f32> = (0..walkers).map(|_| random.random_range(0.04..0.13)).collect();
        let mut tracker = Tracker::default();
        let mut tracks_of: BTreeMap<usize, BTreeSet<TrackId>> = BTreeMap::new();
        for step in 0..(6.0 / interval) as u32 {
            let seconds = f64::from(step) * interval;
            let place = |walker: usize| {
                let gone = 0.1 + speeds[walker] * seconds as f32;
                Rect::around([if walker.is_multiple_of(2) { gone } else { 1.0 - gone }, 0.3 + 0.12 * walker as f32], [0.06, 0.18])
            };
            let missed = (step % 4 == 3).then(|| random.random_range(0..walkers));
            let mut jittered = |rect: Rect| Rect::around(rect.centre().map(|at| at + random.random_range(-0.006..0.006)), rect.size());
            let found: Vec<(usize, Rect)> = (0..walkers).filter(|&walker| Some(walker) != missed).map(|walker| (walker, jittered(place(walker)))).collect();

            let scene = picture(&Vec::from_iter((0..walkers).map(|walker| (place(walker), colours[walker]))));
            tracker.update(&Vec::from_iter(found.iter().map(|&(_, rect)| detection("person", 0.97, rect))), &scene, file_time(seconds));
            let shown = in_view(&tracker, seconds);
            prop_assert_eq!(shown.len(), walkers);
            for (walker, rect) in found {
                tracks_of.entry(walker).or_default().extend(shown.iter().filter(|(_, place)| *place == rect).map(|(id, _)| id));
            }
        }
        prop_assert!(tracks_of.values().all(|ids| ids.len() == 1), "{tracks_of:?}");
    }
}
