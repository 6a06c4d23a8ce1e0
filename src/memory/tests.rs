use proptest::prelude::*;

use super::*;
use crate::clock::file_time;
use crate::embedding::{CLIP_WIDTH, Embedding};
use crate::knowledge::{Concept, Label, Vocabulary};
use crate::picture::Rect;
use crate::vision::{Observation, SceneChange, Sighting, Verdict};

pub(super) fn axis(index: usize) -> Embedding {
    Embedding::normalised(&Vec::from_iter((0..CLIP_WIDTH).map(|at| f32::from(at == index))))
}

/// CLIP sees "leash" and "playing" along axes 0 and 1, and any other word along axis 2.
pub(super) fn memory(keep: i64, bytes: usize) -> Memory {
    let vocabulary =
        Vocabulary::new(vec!["leash".into(), "playing".into()], vec![axis(0), axis(1)], vec![0.0; CLIP_WIDTH]);
    let filter = ConceptFilter::new(Arc::new(vocabulary), None, |words| Ok(vec![axis(2); words.len()])).unwrap();
    let limits = Limits { keep: SignedDuration::from_secs(keep), bytes, shelf_life: SignedDuration::from_secs(5) };
    Memory::new(limits, Arc::new(filter))
}

/// `dogs` are each a track and the second it was first seen.
pub(super) fn observation(second: u32, dogs: &[(TrackId, u32)]) -> Observation {
    let rect = Rect::around([0.5, 0.5], [0.1, 0.1]);
    let dog = |&(track, first): &(TrackId, u32)| Sighting {
        track,
        verdict: Verdict::certain(Label::named("dog").unwrap()),
        rect,
        first_seen: (file_time(first.into()), rect),
        palette: Default::default(),
        portrait: Some(axis(1)),
    };
    Observation {
        time: file_time(second.into()),
        continuous: true,
        sightings: dogs.iter().map(dog).collect(),
        rejected: Vec::new(),
        removed: Vec::new(),
        scene: Some(SceneChange {
            embedding: axis(0),
            motion: Default::default(),
            tiles: None,
            aspect: 1.0,
            colourless: false,
        }),
        snapshot: Some(vec![0; 1000].into()),
    }
}

pub(super) fn window(memory: &Memory, from: u32, to: u32, now: u32) -> Window {
    memory.window(Span { from: file_time(from.into()), to: file_time(to.into()) }, file_time(now.into()))
}

#[test]
fn only_concepts_that_clip_supports_are_kept() {
    let mut memory = memory(600, usize::MAX);
    memory.observe(&observation(0, &[(1, 0)]));
    let seen = window(&memory, 0, 0, 0);
    let words = |concepts: &[Concept]| Vec::from_iter(concepts.iter().map(|concept| concept.word.to_string()));
    assert_eq!(words(&seen.tracks[0].concepts), ["dog", "playing"]);
    assert_eq!(words(&seen.shots[0].concepts), ["leash"]);
}

#[test]
fn a_gap_is_an_outage_but_the_time_before_the_first_frame_is_not() {
    let mut memory = memory(600, usize::MAX);
    (50..=60).chain(80..=100).for_each(|second| memory.observe(&observation(second, &[])));
    let seen = window(&memory, 0, 100, 100);
    assert!((seen.coverage() - 0.3).abs() < 1e-9 && (seen.outage() - 0.2).abs() < 1e-9);
    assert_eq!((window(&memory, 0, 40, 100).outage(), window(&memory, 70, 70, 100).outage()), (0.0, 1.0));
}

#[test]
fn a_camera_that_is_silent_or_down_has_no_now() {
    let mut memory = memory(600, usize::MAX);
    memory.observe(&observation(10, &[(1, 10)]));
    let dogs_at =
        |memory: &Memory, now| (window(memory, now, now, now).tracks.len(), window(memory, now, now, now).coverage());
    assert_eq!([dogs_at(&memory, 12), dogs_at(&memory, 16)], [(1, 1.0), (0, 0.0)]);
    memory.disconnect();
    assert_eq!(dogs_at(&memory, 11), (0, 0.0));
    assert_eq!(window(&memory, 0, 11, 11).tracks.len(), 1);
    memory.observe(&Observation { continuous: false, ..observation(12, &[]) });
    assert_eq!(dogs_at(&memory, 13), (0, 1.0));
}

#[test]
fn a_window_does_not_change_and_a_rejected_track_is_gone() {
    let mut memory = memory(600, usize::MAX);
    memory.observe(&observation(0, &[(1, 0)]));
    let before = window(&memory, 0, 9, 0);
    memory.observe(&observation(1, &[(1, 0)]));
    memory.observe(&Observation { rejected: vec![1], ..observation(2, &[]) });
    assert_eq!(before.tracks[0].stay, Span::moment(file_time(0.0)));
    assert!(window(&memory, 0, 2, 2).tracks.is_empty());
}

proptest! {
    #![proptest_config(crate::testing::seeded(100))]

    #[test]
    fn the_cache_keeps_its_limits_and_denies_nothing_that_it_forgot(
        steps in prop::collection::vec((1..8u32, any::<bool>(), any::<bool>()), 1..120),
        keep in 5..300i64,
        bytes in 40_000..300_000usize,
    ) {
        let mut memory = memory(keep, bytes);
        let (mut second, mut dogs, mut history) = (0, Vec::new(), Vec::new());
        for (id, (gap, comes, goes)) in (0..).zip(steps) {
            second += gap;
            if dogs.len() == 4 || (goes && !dogs.is_empty()) {
                dogs.remove(0);
            }
            dogs.extend(comes.then_some((id, second)));
            let mut seen = observation(second, &dogs);
            // One in the place of another, just after a gap, would be taken for it.
            seen.sightings.iter_mut().for_each(|dog| dog.first_seen.1 = Rect::around([0.1, 0.1], [0.1, 0.1]));
            memory.observe(&seen);
            history.push((second, dogs.len()));

            let items = memory.tracks.ending_since(Timestamp::MIN).map(|track| track.bytes() + track.bulk());
            let items = items.chain(memory.shots.iter().map(|shot| shot.bytes() + shot.bulk()));
            prop_assert_eq!(memory.usage().bytes, items.sum::<usize>() + memory.coverage.len() * size_of::<Span>());
            prop_assert!(memory.usage().bytes <= bytes);
        }
        for (then, count) in history {
            let seen = window(&memory, then, then, second);
            let remembered = seen.coverage() == 1.0;
            prop_assert_eq!(seen.tracks.len(), if remembered { count } else { 0 });
            prop_assert!(!remembered || window(&memory, 0, second, second).tracks_during(seen.span).count() >= count);
            prop_assert!(seen.outage() == 0.0 && (remembered || then < second));
            prop_assert!(!remembered || (i64::from(second - then) <= keep && !seen.shots.is_empty()));
        }
    }
}
