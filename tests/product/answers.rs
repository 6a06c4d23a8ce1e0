//! Each kind of question, on real footage and on staged clips.

use std::path::Path;

use eyewitness::picture::Picture;
use eyewitness::question::Phrasings;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use crate::support::staging::{player, stage};
use crate::support::{assert_has, batch, sample};

/// Each case is a moment, a question, and either its `value` or some keys of its reply.
#[track_caller]
fn check(config: &str, clip: &Path, cases: &[(f64, &str, Value)]) -> Vec<Value> {
    let requests = cases.iter().map(|(at, question, _)| json!({"video": clip, "at": at, "question": question}));
    let replies = batch(config, &Vec::from_iter(requests));
    let misses = replies.iter().zip(cases).filter(|(reply, (.., expected))| match expected.as_object() {
        Some(keys) => keys.iter().any(|(key, value)| reply[key] != *value),
        None => reply["value"] != *expected,
    });
    let misses = Vec::from_iter(
        misses.map(|(reply, (_, question, expected))| format!("{question} {expected}: {}", reply["text"])),
    );
    assert!(misses.is_empty(), "{misses:#?}");
    replies
}

#[test]
fn facts_about_a_real_clip() {
    let declined = json!({"status": "declined", "reason": "unsupported"});
    let replies = check(
        "",
        &sample("vtest.avi"),
        &[
            (
                1.0,
                "How many people can you see?",
                json!({"status": "answered", "value": 3, "answer": "3", "source": "facts"}),
            ),
            (1.0, "Is anybody there?", json!({"value": true, "coverage": 1.0})),
            (1.0, "Is the place deserted?", json!(false)),
            (1.0, "How many vehicles are parked?", json!(2)),
            (1.0, "Has a vehicle arrived?", json!(false)),
            (1.0, "Has anyone arrived?", json!(false)),
            (1.0, "How long has the truck been there?", json!(1.0)),
            (1.0, "When did you last see a person?", json!(0.0)),
            (1.0, "Was there a horse?", json!({"value": false, "coverage": 0.002})),
            (1.0, "Are there more people than vehicles?", json!(true)),
            (1.0, "How many people are on the left?", json!(1)),
            (1.0, "Is there a purple truck?", json!(false)),
            (1.0, "what colour's the truck", json!({"answer": "white", "status": "answered"})),
            (1.0, "What colour is the dog?", json!({"answer": "none", "status": "answered", "evidence": []})),
            (1.0, "What is the dog eating?", json!({"answer": "none", "source": "facts"})),
            (1.0, "Can you see a lamp post?", json!(true)),
            (1.0, "Can you see a piano?", json!(false)),
            (1.0, "Is it dark out?", json!(false)),
            (1.0, "Are we inside or outside?", json!({"answer": "outside"})),
            (1.0, "Is anyone in the kitchen?", json!({"status": "unsure", "reason": "unsupported", "value": null})),
            (1.0, "Is the postman there?", json!({"status": "unsure", "reason": "unsupported"})),
            (1.0, "What is that man's name?", declined.clone()),
            (1.0, "Will the van leave soon?", declined.clone()),
            (1.0, "Who painted the Night Watch?", declined),
            (1.0, "Were there any cars yesterday?", json!({"status": "declined", "reason": "not_watched"})),
        ],
    );
    assert_has(&replies[0]["evidence"][2], json!({"label": "person", "snapshot": null}));
    assert_has(&replies[15]["evidence"][0], json!({"label": "lamp post"}));
    assert!(replies[19]["text"].as_str().unwrap().contains("\"the kitchen\""));
}

#[test]
fn any_wording_gets_a_well_formed_reply() {
    let (phrasings, mut random) = (Phrasings::built_in(), StdRng::seed_from_u64(7));
    let draw = |index: usize| {
        let mut words =
            Vec::from_iter((0..=index % 2).flat_map(|_| phrasings.draw(&mut random).words).map(|(word, _)| word));
        let _ = words.partial_shuffle(&mut random, index % 3);
        json!({"video": sample("vtest.avi"), "at": 2, "question": format!("so {}", words.join(" "))})
    };
    for reply in batch("", &Vec::from_iter((0..80).map(draw))) {
        assert!(reply["status"] != "error" && (0.0..=1.0).contains(&reply["confidence"].as_f64().unwrap()), "{reply}");
        assert!((reply["status"] == "answered") == reply["reason"].is_null(), "{reply}");
        assert!(reply["status"] == "answered" || reply["value"].is_null(), "{reply}");
    }
}

#[test]
fn a_visit_is_timed_and_followed_through_zones_and_lines() {
    // From the 2nd second to the 6th, a player slides from right to left.
    let (dir, player) = (tempfile::tempdir().unwrap(), player());
    let clip = dir.path().join("a visit #1 ! é.mkv");
    stage(&clip, 8, |step| Vec::from_iter((8..=24).contains(&step).then(|| (&player, [480 - 20 * step, 60]))));
    let config = format!(
        "[[camera]]\nname = 'hall'\nsource = {clip:?}\n\
         [[camera.zone]]\nname = 'Bay 2'\naliases = ['till']\npoints = [[0, 0.5], [0.4, 0.5], [0.4, 1], [0, 1]]\n\
         [[camera.zone]]\nname = 'balcony'\npoints = [[0, 0], [1, 0], [1, 0.3], [0, 0.3]]\n\
         [[camera.line]]\nname = 'door'\npoints = [[0.6, 0], [0.6, 1]]\ninside = [0, 0.5]"
    );
    let replies = check(
        &config,
        &clip,
        &[
            (1.0, "Is anyone there?", json!(false)),
            (3.0, "Is anyone in bay 2?", json!(false)),
            (4.0, "Is anyone moving?", json!(true)),
            (4.0, "Has the person left?", json!(false)),
            (5.5, "anybody at the till", json!(true)),
            (7.0, "When did the person arrive?", json!(5.0)),
            (8.0, "Was anyone in bay 2?", json!(true)),
            (8.0, "Is anyone there?", json!(false)),
            (8.0, "Did anyone come?", json!(true)),
            (8.0, "Did anyone come in the last 3 seconds?", json!(false)),
            (8.0, "Has the person left?", json!(true)),
            (8.0, "Which way did the person go?", json!("left")),
            (8.0, "Which side did the person come from?", json!("right")),
            (8.0, "Did anyone go to the right?", json!(false)),
            (8.0, "How long did the person stay?", json!(4.0)),
            (8.0, "Did anyone stay for over 3 seconds?", json!(true)),
            (8.0, "Did anyone stay for over 5 seconds?", json!(false)),
            (8.0, "Was anyone loitering?", json!(false)),
            (8.0, "What was the most people at once?", json!(1)),
            (8.0, "Was anyone on the balcony?", json!(false)),
            (8.0, "How many people came in through the door?", json!(1)),
            (8.0, "How many people went out through the door?", json!(0)),
            (8.0, "What happened?", json!({"answer": "1 person", "status": "answered"})),
            (8.0, "Were there any gaps in the recording?", json!(false)),
        ],
    );
    let evidence = &replies[6]["evidence"][0];
    assert!(evidence["box"][0].as_f64().unwrap() < 0.4, "it shows the player in the zone: {evidence}");
}

#[test]
fn a_thing_with_no_label_is_seen_to_be_left_and_taken() {
    // The player walks in and out twice, first leaving a box and then fetching it.
    let (dir, player) = (tempfile::tempdir().unwrap(), player());
    let taped =
        (0..70 * 50).flat_map(|index| if (30..40).contains(&(index % 70)) { [215, 195, 150] } else { [175, 130, 80] });
    let (clip, carton) = (dir.path().join("delivery.mkv"), Picture::new(70, 50, taped.collect()));
    let there_and_back = |step: usize| (step < 22).then(|| (&player, [100 + 20 * step.abs_diff(11), 90]));
    stage(&clip, 24, |step| {
        let carton = (15..71).contains(&step).then_some((&carton, [50, 165]));
        carton
            .into_iter()
            .chain([4, 60].into_iter().filter_map(|start| there_and_back(step.checked_sub(start)?)))
            .collect()
    });
    check(
        "",
        &clip,
        &[
            (3.0, "Did anyone leave anything behind?", json!(false)),
            (14.0, "Did anyone leave anything behind?", json!(true)),
            (14.0, "Was anything taken?", json!(false)),
            (23.5, "Was anything taken?", json!(true)),
            (23.5, "How many people came?", json!(2)),
        ],
    );
}
