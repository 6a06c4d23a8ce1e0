//! `ask --video` and `ask --batch`.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::staging::{player, render, stage};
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

/// Someone comes in from the left after two seconds, and the file ends at six.
fn walk(dir: &Path) -> PathBuf {
    let (clip, walker) = (dir.join("clean.mkv"), player());
    stage(&clip, 6, |step| Vec::from_iter((step >= 8).then(|| (&walker, [(step - 8) * 20, 70]))));
    clip
}

fn converted(clean: &Path, name: &str, options: &str) -> PathBuf {
    let file = clean.with_file_name(name);
    let mut ffmpeg = Command::new("ffmpeg");
    let output = ffmpeg
        .arg("-i")
        .arg(clean)
        .args(["-preset", "ultrafast", "-q:v", "2"])
        .args(options.split_whitespace())
        .arg(&file)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    file
}

#[test]
fn any_video_that_people_have_gives_the_answers_of_a_clean_copy() {
    let dir = tempfile::tempdir().unwrap();
    let clean = walk(dir.path());
    let mut files = Vec::from_iter(
        [
            ("a b#1%20 ?!\"é;$(x).mp4", "-pix_fmt yuv420p"),
            ("hevc-10-bit.mp4", "-c:v libx265 -pix_fmt yuv420p10le"),
            ("4k.mov", "-vf scale=3840:1920 -pix_fmt yuv420p"),
            ("odd.webm", "-vf scale=853:427 -deadline realtime"),
            ("grey.mkv", "-pix_fmt gray"),
            ("interlaced.mpg", "-vf fps=50,tinterlace=4,setfield=tff -flags +ilme+ildct -c:v mpeg2video"),
            ("variable.mp4", "-vf select=not(between(n\\,1\\,5)) -vsync vfr"),
            ("late.mp4", "-output_ts_offset 3600"),
            ("late.ts", "-c:v libx264 -output_ts_offset 3600"),
            ("old.avi", ""),
            ("old.wmv", ""),
            ("old.flv", ""),
            ("looping.gif", "-vf scale=768:384"),
        ]
        .map(|(name, options)| converted(&clean, name, options)),
    );
    // As a phone saves it: the pixels lie on their side, and a matrix in the track's header turns them.
    files.push(converted(&clean, "phone.mov", "-vf transpose=cclock"));
    let mut phone = std::fs::read(files.last().unwrap()).unwrap();
    let matrix = phone.windows(4).rposition(|kind| kind == b"tkhd").unwrap() + 44;
    phone[matrix..][..20].copy_from_slice([0, 1 << 16, 0, -1 << 16, 0].map(i32::to_be_bytes).as_flattened());
    std::fs::write(files.last().unwrap(), phone).unwrap();

    let questions = ["How many people came?", "Which way did the person go?", "When did the person arrive?"];
    let requests = files.iter().flat_map(|file| questions.map(|question| json!({"video": file, "question": question})));
    for (file, replies) in files.iter().zip(batch("", &Vec::from_iter(requests)).chunks(3)) {
        assert!(replies[0]["value"] == 1 && replies[1]["value"] == "right", "{file:?}: {replies:?}");
        assert!((replies[2]["value"].as_f64().unwrap() - 3.75).abs() < 0.6, "{file:?}: {}", replies[2]);
        assert!(!replies[0]["text"].as_str().unwrap().contains("cut off"), "{file:?}");
    }
}

#[test]
fn a_cut_off_file_is_answered_up_to_the_cut_and_says_so() {
    let dir = tempfile::tempdir().unwrap();
    let clean = walk(dir.path());
    let formats = [
        ("a.mp4", "-movflags faststart"),
        ("a.mkv", ""),
        ("a.avi", ""),
        ("a.ts", "-c:v libx264"),
        ("a.flv", ""),
        ("a.wmv", ""),
        ("no-index.mp4", ""),
    ];
    let requests = formats.map(|(name, options)| {
        let file = std::fs::File::options().write(true).open(converted(&clean, name, options)).unwrap();
        file.set_len((file.metadata().unwrap().len() * 3 / 4) | 1).unwrap();
        json!({"video": clean.with_file_name(name), "at": 30, "question": "Is anyone there?"})
    });
    for (reply, (name, _)) in batch("", &requests).iter().zip(formats) {
        assert!(reply["text"].as_str().unwrap().contains("is cut off"), "{name}: {reply}");
        assert_eq!(reply["value"] == true, name != "no-index.mp4", "{name}: {reply}");
    }
}

#[test]
fn a_bad_line_or_file_gets_an_error_and_the_batch_goes_on() {
    let dir = tempfile::tempdir().unwrap();
    let [missing, empty, text, sound, wide] =
        ["missing.mp4", "empty.mp4", "text.mp4", "sound.wav", "wide.png"].map(|name| dir.path().join(name));
    std::fs::write(&empty, "").unwrap();
    std::fs::write(&text, "not a video\n".repeat(99)).unwrap();
    render("audiotestsrc num-buffers=5 ! wavenc", &sound);
    render("videotestsrc num-buffers=1 ! video/x-raw,width=9000,height=16 ! pngenc", &wide);
    let about = |video: &Path| json!({"video": video, "question": "Anyone?"});
    let cases = [
        (about(&missing), "No such file"),
        (about(&empty), "it is empty"),
        (about(&text), "cannot read"),
        (about(&sound), "no video"),
        (about(&wide), "the limit is 8192"),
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
