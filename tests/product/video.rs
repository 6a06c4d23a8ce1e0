//! `ask --video` and `ask --batch`.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::staging::render;
use crate::support::{batch, eyewitness, failure, sample};

fn untimed(reply: &Value) -> Value {
    let mut reply = reply.clone();
    reply["took_ms"].take();
    reply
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
