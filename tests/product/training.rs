//! `eyewitness train` and `eval`, on tiny data sets in each published form.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{batch, eyewitness, failure, in_checkout, sample};

/// The first is held out. A question is the same for all, so only the picture can give the answer.
const CLIPS: [(&str, &str); 3] = [("orange.jpg", "snack"), ("apple.jpg", "snack"), ("messi5.jpg", "match")];
const SMALL: [&str; 6] = [
    "network.width=32",
    "network.block={chunks=4,chunk_width=8,rank=2}",
    "network.slots=2",
    "data.everyday_scenes=0",
    "training.learning_rate=0.003",
    "training.patience=99",
];

/// A folder with the clips, and a file of questions that has `row(number, answer)` for each, eight times over.
fn data_set(file: &str, text: impl FnOnce(Vec<String>) -> String, row: impl Fn(usize, &str) -> String) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    std::fs::create_dir(dir.path().join("videos")).unwrap();
    let mut rows = Vec::new();
    for (number, (photo, answer)) in CLIPS.iter().enumerate() {
        std::fs::copy(sample(photo), dir.path().join(format!("videos/video{number}.mp4"))).unwrap();
        rows.extend(vec![row(number, answer); 8]);
    }
    std::fs::write(dir.path().join(file), text(rows)).unwrap();
    dir
}

fn msrvtt() -> TempDir {
    let row =
        |number, answer: &str| json!({"question": "what is this?", "answer": answer, "video_id": number}).to_string();
    data_set("train_qa.json", |rows| format!("[{}]", rows.join(",")), row)
}

fn train(dir: &Path, arguments: &[&str]) -> Command {
    let mut command = eyewitness();
    command.args(["train", "--data"]).arg(dir).arg("--output").arg(dir.join("weights"));
    command.args(SMALL.iter().flat_map(|change| ["--set", change])).args(arguments);
    command
}

fn succeed(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    let [printed, log] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{log}");
    (printed, log)
}

/// The measures over all of the training questions.
fn scores(dir: &Path) -> Value {
    let mut eval = eyewitness();
    eval.args(["eval", "--json", "--split", "train", "--data"]).arg(dir).arg("--checkpoint").arg(dir.join("weights"));
    serde_json::from_str(&succeed(&mut eval).0).unwrap()
}

fn recipe(name: &str) -> String {
    in_checkout(&format!("configs/recipes/{name}.toml")).display().to_string()
}

fn answers(dir: &Path, photos: &[&str], question: &str) -> Vec<Value> {
    let requests = Vec::from_iter(photos.iter().map(|photo| json!({"video": sample(photo), "question": question})));
    let replies = batch(&format!("reasoner.checkpoint = {:?}", dir.join("weights")), &requests);
    replies.iter().map(|reply| reply["answer"].clone()).collect()
}

#[test]
fn a_run_that_is_killed_resumes_and_its_checkpoint_answers() {
    let dir = msrvtt();
    let arguments = ["--epochs", "80", "--decoder-steps", "20"];
    let mut first = train(dir.path(), &arguments).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(first.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("epoch 3:")));
    let _ = (first.kill(), first.wait());

    let (_, log) = succeed(&mut train(dir.path(), &arguments));
    assert!(log.contains("resuming after epoch") && !log.contains("epoch 1:"), "{log}");
    let report = scores(dir.path());
    assert_eq!(report["answer of 1 word"]["accuracy"], json!({"questions": 24, "value": 100.0}));
    assert!(report["all"]["accuracy with no video"]["value"].as_f64().unwrap() < 70.0);
    assert_eq!(answers(dir.path(), &["apple.jpg", "messi5.jpg"], "What is this?"), ["snack", "match"]);
}

#[test]
fn training_stops_early_when_the_held_out_loss_does_not_fall() {
    // The held-out clip's answer is that of no other.
    let row = |number, answer: &str| {
        json!({"question": "what?", "answer": if number == 0 { "other" } else { answer }, "video_id": number})
            .to_string()
    };
    let dir = data_set("train_qa.json", |rows| format!("[{}]", rows.join(",")), row);
    let changes = ["--set", "training.patience=2", "--set", "network.answerer=classifier", "--epochs", "200"];
    let (printed, log) = succeed(&mut train(dir.path(), &changes));
    assert!(
        log.contains("epoch 3:") && !log.contains("epoch 200:") && printed.contains("answer unseen in training"),
        "{log}"
    );
}

#[test]
fn hga_learns_tgif_choices_and_counts() {
    let table = |head: &'static str| move |rows: Vec<String>| format!("{head}\r\n{}\r\n", rows.join("\r\n"));
    let choices = data_set(
        "Train_action_question.csv",
        table("gif_name\tquestion\ta1\ta2\ta3\ta4\ta5\tanswer\tvid_id\tkey"),
        |number, answer| {
            format!(
                "video{number}\tWhat is it ?\tsnack\t\"ship\tmatch\tstorm\tsong\t{}\tA{number}\t1",
                2 * usize::from(answer == "match")
            )
        },
    );
    succeed(&mut train(
        choices.path(),
        &["--recipe", &recipe("hga"), "--set", "network.task=choice", "--set", "network.dropout=0"],
    ));
    assert!(scores(choices.path())["type action"]["accuracy"]["value"].as_f64().unwrap() > 66.0);
    let config = crate::support::config_file(&format!("reasoner.checkpoint = {:?}", choices.path().join("weights")));
    assert!(
        failure(eyewitness().args(["models", "pull", "--config"]).arg(config.path()))
            .contains("cannot answer open ones")
    );

    let counts = data_set("Train_count_question.csv", table("gif_name\tquestion\tanswer\tvid_id\tkey"), |number, _| {
        format!("video{number}\tHow many times ?\t4\tC{number}\t1")
    });
    succeed(&mut train(counts.path(), &["--recipe", &recipe("hga"), "--set", "network.task=count"]));
    assert_eq!(scores(counts.path())["type count"]["squared error"]["value"], 0.0);
}

#[test]
fn kcga_generates_phrases_from_next_qa() {
    let head = "\u{feff}video,frame_count,width,height,question,answer,qid,type";
    let dir = data_set(
        "train.csv",
        |rows| format!("{head}\n{}\n,,,,,,,\n", rows.join("\n")),
        |number, _| format!("video{number},1,1,1,\"why, then, is it there\",to be seen,1,CW"),
    );
    succeed(&mut train(
        dir.path(),
        &[
            "--recipe",
            &recipe("kcga"),
            "--epochs",
            "40",
            "--set",
            "data.fewest_uses=99",
            "--set",
            "training.learning_rate=0.01",
        ],
    ));
    let report = scores(dir.path());
    assert_eq!(
        [&report["type C"]["WUPS"]["value"], &report["answer of 3 words or more"]["accuracy"]["value"]],
        [100.0, 100.0]
    );
}

#[test]
fn the_shipped_network_is_fine_tuned_on_a_users_own_questions() {
    let row = |number, answer: &str| {
        let answer = if answer == "match" { "Bay two" } else { "the larder" };
        json!({"video": format!("videos/video{number}.mp4"), "at": 0, "question": "Which area is this?", "answer": answer}).to_string()
    };
    let dir = data_set("train.jsonl", |rows| rows.join("\n"), row);
    succeed(&mut train(dir.path(), &["--fine-tune", "--epochs", "40", "--decoder-steps", "10"]));
    assert_eq!(answers(dir.path(), &["apple.jpg", "messi5.jpg"], "Which area is this?"), ["the larder", "bay two"]);
}

#[test]
fn bad_recipes_and_data_are_refused_by_name() {
    let dir = msrvtt();
    for (change, cause) in [
        ("network.fusion=sum", "`network.fusion`: unknown variant `sum`"),
        ("network.widht=3", "unknown field `widht`"),
        ("network.width=0", "`width` is 0"),
        ("network.task=count", "none of the 24 questions"),
        ("epochs", "is not KEY=VALUE"),
    ] {
        let error = failure(&mut train(dir.path(), &["--set", change]));
        assert!(error.contains(cause), "{error}");
    }
    std::fs::write(
        dir.path().join("train.jsonl"),
        "\n{\"video\": \"gone.mp4\", \"question\": \"q\", \"answer\": \"a\"}",
    )
    .unwrap();
    assert!(failure(&mut train(dir.path(), &[])).contains("train.jsonl: line 2: there is no "));
}
