//! The network's weights and its knowledge.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use eyewitness::clock::file_time;
use eyewitness::config::{Config, DeviceChoice};
use eyewitness::knowledge::{ConceptFilter, ConceptNet, Label};
use eyewitness::models::{Runtime, Store};
use eyewitness::question::{TextEncoder, words};
use eyewitness::reasoner::{Asked, Batch, Checkpoint, Network, Scene};
use eyewitness::vision::{Eyes, Recording, concept_filter};
use serde_json::{Value, json};
use tch::{Device, Kind, Tensor};

use crate::support::{batch, config_file, eyewitness, failure, sample};

/// Each has the answers that a person would accept.
const QUESTIONS: [(&str, &str, &str); 10] = [
    ("vtest.avi", "what are the people doing?", "walking"),
    ("messi5.jpg", "what is the man playing?", "soccer football"),
    ("messi5.jpg", "what is the player kicking?", "ball football soccer"),
    ("messi5.jpg", "who is kicking the ball?", "man player"),
    ("baboon.jpg", "what animal is this?", "monkey"),
    ("apple.jpg", "what is on the table?", "apple fruit"),
    ("fruits.jpg", "what did someone slice?", "fruit orange lemon lime"),
    ("basketball1.png", "who is standing in the room?", "man person"),
    ("basketball1.png", "how many men are standing?", "two"),
    ("building.jpg", "what is behind the tree?", "building"),
];

fn shipped_network() -> Network {
    let runtime = Runtime::new(&Config { device: DeviceChoice::Cpu, ..Config::default() }).unwrap();
    Checkpoint::open(None).unwrap().network(&runtime).unwrap()
}

fn with_checkpoint(path: &Path) -> String {
    format!("reasoner.checkpoint = {path:?}")
}

fn answers(config: &str) -> Vec<Value> {
    let request = |(clip, question, _): (&str, &str, &str)| json!({"video": sample(clip), "at": clip.ends_with("avi").then_some(4), "question": question, "engine": "model"});
    let replies = batch(config, &QUESTIONS.map(request));
    assert!(replies.iter().all(|reply| reply["source"] == "model"));
    replies.iter().map(|reply| reply["answer"].clone()).collect()
}

fn right(answers: &[Value]) -> usize {
    answers
        .iter()
        .zip(QUESTIONS)
        .filter(|(answer, (_, _, accepted))| accepted.split(' ').any(|word| *answer == word))
        .count()
}

#[test]
fn scrambling_the_weights_ruins_the_answers() {
    let shipped = answers("");
    assert!(right(&shipped) >= 7, "{shipped:?}");

    // Only what was learned is shuffled. The vocabulary and the pretrained models stay as they are.
    let network = shipped_network();
    for mut weight in network.weights.variables().into_values() {
        tch::manual_seed(weight.numel() as i64);
        let order = Tensor::randperm(weight.numel() as i64, (Kind::Int64, Device::Cpu));
        weight.copy_(&weight.take(&order).view_as(&weight));
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    Checkpoint::save(&network, &(), file.path()).unwrap();
    let scrambled = answers(&with_checkpoint(file.path()));
    assert!(right(&scrambled) <= 1, "{scrambled:?}");
}

#[test]
fn a_question_scores_the_same_alone_as_in_a_padded_batch() {
    let config = Config { device: DeviceChoice::Cpu, ..Config::default() };
    let (runtime, network) = (Runtime::new(&config).unwrap(), shipped_network());
    let encoder = TextEncoder::load(&runtime).unwrap();
    let [short, long] = ["who is it", "what is the tall man by the window about to throw"]
        .map(|text| Asked::new(&words(text), true, &encoder, &network.vocabulary).unwrap());

    let (eyes, filter) = (
        Eyes::load(&runtime, &Config::default()).unwrap(),
        Arc::new(concept_filter(&runtime, network.vocabulary.clone()).unwrap()),
    );
    let scene = |clip, seconds| {
        Scene::of_clip(
            Recording::new(&sample(clip), &eyes, &config.vision).until(file_time(seconds)).unwrap(),
            None,
            &filter,
        )
    };
    let (small, large, none) = (scene("apple.jpg", 0.0), scene("vtest.avi", 2.5), Scene::default());

    let items = [(&short, &small), (&long, &large), (&short, &none), (&long, &small)];
    let logits = |items: &[_]| network.forward(&Batch::new(items, &network), false).logits;
    let alone = Tensor::cat(&items.map(|item| logits(&[item])), 0);
    assert!(logits(&items).allclose(&alone, 1e-3, 1e-3, false));
}

#[test]
fn a_file_that_is_no_checkpoint_is_refused() {
    let config = config_file(&with_checkpoint(&sample("apple.jpg")));
    let error = failure(eyewitness().args(["models", "pull", "--config"]).arg(config.path()));
    assert!(error.contains("apple.jpg: it is not a whole safetensors file"), "{error}");
}

#[test]
fn conceptnet_is_imported_from_a_url_and_leads_the_starter_graph() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/assertions.csv", server.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut client, _) = server.accept().unwrap();
        assert!(client.read(&mut [0; 4096]).unwrap() > 0);
        client
            .write_all(b"HTTP/1.0 200 OK\r\n\r\n/a/[]\t/r/AtLocation\t/c/en/dog\t/c/en/dog_kennel\t{\"weight\": 2.0}\n")
            .unwrap();
    });
    let dir = tempfile::tempdir().unwrap();
    let config = config_file(&format!("models_dir = {:?}", dir.path()));
    assert!(
        eyewitness()
            .args(["knowledge", "import", &url, "--config"])
            .arg(config.path())
            .output()
            .unwrap()
            .status
            .success()
    );

    let index = ConceptNet::open(&ConceptNet::path(&Store::open(Some(dir.path())).unwrap())).unwrap();
    let vocabulary = shipped_network().vocabulary;
    let crop = vocabulary.embedding("dog").unwrap().clone();
    let filter = ConceptFilter::new(vocabulary, index.as_ref(), |words| Ok(vec![crop.clone(); words.len()])).unwrap();
    let concepts = filter.of_object(Label::named("dog").unwrap(), &crop);
    assert_eq!([&*concepts[0].word, &*concepts[1].word], ["dog", "dog kennel"]);
}
