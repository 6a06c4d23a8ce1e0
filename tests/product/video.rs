//! `ask --video` and `ask --batch`.

use std::path::Path;

use gst::prelude::*;
use serde_json::{Value, json};

use crate::support::{assert_has, batch, eyewitness, failure, sample};

fn untimed(reply: &Value) -> Value {
    let mut reply = reply.clone();
    reply["took_ms"].take();
    reply
}

/// Runs a GStreamer pipeline that ends in a file.
fn render(description: &str, file: &Path) {
    gst::init().unwrap();
    let pipeline = gst::parse::launch(&format!("{description} ! filesink name=file"))
        .unwrap()
        .downcast::<gst::Pipeline>()
        .unwrap();
    pipeline.by_name("file").unwrap().set_property("location", file);
    pipeline.set_state(gst::State::Playing).unwrap();
    let end = pipeline
        .bus()
        .unwrap()
        .timed_pop_filtered(gst::ClockTime::NONE, &[gst::MessageType::Eos, gst::MessageType::Error]);
    assert_eq!(end.unwrap().type_(), gst::MessageType::Eos);
    pipeline.set_state(gst::State::Null).unwrap();
}

#[test]
fn facts_about_a_real_clip() {
    let cases = [
        ("How many people can you see?", json!({"status": "answered", "value": 3, "answer": "3", "source": "facts"})),
        ("Is anybody there?", json!({"value": true, "coverage": 1.0})),
        ("Is the place deserted?", json!({"value": false})),
        ("How many vehicles are parked?", json!({"value": 2})),
        ("Has a vehicle arrived?", json!({"value": false})),
        ("How long has the truck been there?", json!({"value": 1.0})),
        ("When did you last see a person?", json!({"value": 0.0})),
        ("Was there a horse?", json!({"value": false, "coverage": 0.002})),
        ("Is there a purple horse?", json!({"status": "answered", "value": false})),
        ("Is there a purple truck?", json!({"status": "unsure", "reason": "unsupported", "value": null})),
        ("What is the dog eating?", json!({"answer": "none", "source": "facts"})),
        ("Is there a ladder?", json!({"status": "declined", "reason": "unsupported"})),
        ("What is that man's name?", json!({"status": "declined", "reason": "unsupported"})),
        ("Is anyone on the porch?", json!({"status": "unsure", "reason": "unsupported"})),
        ("Has anyone arrived?", json!({"value": false})),
        ("Were there any cars yesterday?", json!({"status": "declined", "reason": "not_watched"})),
    ];
    let requests = Vec::from_iter(
        cases.iter().map(|(question, _)| json!({"video": sample("vtest.avi"), "at": 1, "question": question})),
    );
    let replies = batch("", &requests);
    replies.iter().zip(cases).for_each(|(reply, (_, expected))| assert_has(reply, expected));
    assert_has(&replies[0]["evidence"][2], json!({"label": "person", "snapshot": null}));
    assert!(replies[9]["text"].as_str().unwrap().contains("\"purple\""));
}

#[test]
fn an_answer_is_the_same_whatever_else_is_asked_and_sees_nothing_later() {
    let request =
        |clip: &str, at: f64| json!({"video": sample(clip), "at": at, "question": "How many people have you seen?"});
    let requests =
        [request("vtest.avi", 2.0), request("messi5.jpg", 0.0), request("vtest.avi", 5.0), request("vtest.avi", 2.0)];
    let replies = batch("", &requests);
    assert_eq!(untimed(&replies[0]), untimed(&replies[3]));
    assert!(replies[0]["value"].as_u64() < replies[2]["value"].as_u64());

    let mut alone = eyewitness();
    alone.args(["ask", "--at", "5", "How many people have you seen?", "--video"]).arg(sample("vtest.avi"));
    assert_eq!(untimed(&serde_json::from_slice(&alone.output().unwrap().stdout).unwrap()), untimed(&replies[2]));
}

#[test]
fn a_visit_is_timed_and_its_direction_told() {
    // From the 2nd second to the 6th, a photo of a player slides from right to left across an empty picture.
    let dir = tempfile::tempdir().unwrap();
    let clip = dir.path().join("a visit #1 ! é.mkv");
    let player = eyewitness::ingest::VideoFile::open(&sample("messi5.jpg"))
        .unwrap()
        .next_frame()
        .unwrap()
        .unwrap()
        .picture()
        .unwrap();
    let region = eyewitness::picture::Rect { left: 0.1, top: 0.15, right: 0.85, bottom: 1.0 };
    let player = player.resized(region, [160, 120], fast_image_resize::FilterType::Bilinear);
    let mut frames = vec![110; 32 * 240 * 480 * 3];
    for (step, frame) in frames.chunks_mut(240 * 480 * 3).skip(8).take(17).enumerate() {
        for (row, pixels) in frame.chunks_mut(480 * 3).skip(60).zip(player.rgb().chunks(160 * 3)) {
            row[(320 - 20 * step) * 3..][..160 * 3].copy_from_slice(pixels);
        }
    }
    std::fs::write(dir.path().join("raw"), frames).unwrap();
    let parse = "rawvideoparse format=rgb width=480 height=240 framerate=4/1";
    render(
        &format!("filesrc location={}/raw ! {parse} ! videoconvert ! jpegenc ! matroskamux", dir.path().display()),
        &clip,
    );

    let cases = [
        (1.0, "Is anyone there?", json!(false)),
        (4.0, "Is anyone moving?", json!(true)),
        (8.0, "Is anyone there?", json!(false)),
        (8.0, "Did anyone come?", json!(true)),
        (8.0, "Did anyone come in the last 3 seconds?", json!(false)),
        (8.0, "Has the person left?", json!(true)),
        (8.0, "Which way did the person go?", json!("left")),
        (8.0, "How long did the person stay?", json!(4.0)),
        (7.0, "When did the person arrive?", json!(5.0)),
        (8.0, "What was the most people at once?", json!(1)),
    ];
    let replies = batch(
        "",
        &Vec::from_iter(cases.iter().map(|(at, question, _)| json!({"video": clip, "at": at, "question": question}))),
    );
    replies.iter().zip(cases).for_each(|(reply, (_, _, value))| assert_has(reply, json!({"value": value})));
}

#[test]
fn a_bad_line_or_file_gets_an_error_and_the_batch_goes_on() {
    let dir = tempfile::tempdir().unwrap();
    let [missing, empty, text, sound] =
        ["missing.mp4", "empty.mp4", "text.mp4", "sound.wav"].map(|name| dir.path().join(name));
    std::fs::write(&empty, "").unwrap();
    std::fs::write(&text, "not a video\n".repeat(99)).unwrap();
    render("audiotestsrc num-buffers=5 ! wavenc", &sound);
    let about = |video: &Path| json!({"video": video, "question": "Anyone?"});
    let cases = [
        (about(&missing), "No such file"),
        (about(&empty), "it is empty"),
        (about(&text), "cannot read"),
        (about(&sound), "no video"),
        (json!({"question": "Anyone?"}), "no `video`"),
        (json!({"question": "a".repeat(40_000)}), "bytes"),
        (json!({"video": sample("messi5.jpg"), "at": 60, "question": "Anyone?"}), "past the end"),
        (about(&sample("messi5.jpg")), "Yes"),
    ];
    let replies = batch("", &Vec::from_iter(cases.iter().map(|(request, _)| request.clone())));
    for (reply, (_, cause)) in replies.iter().zip(cases) {
        assert!(
            reply["text"].as_str().unwrap().contains(cause) && (reply["status"] == "error") == (cause != "Yes"),
            "{reply}"
        );
    }
    assert!(failure(eyewitness().args(["ask", "Anyone?", "--video"]).arg(&empty)).contains("it is empty"));
}
