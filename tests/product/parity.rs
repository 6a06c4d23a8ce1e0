//! Our graphs and preprocessing, against the transformers library. tests/reference/generate.py made the numbers.

use eyewitness::config::{Config, DeviceChoice};
use eyewitness::ingest::first_picture;
use eyewitness::models::Runtime;
use eyewitness::picture::{Picture, Rect};
use eyewitness::question::TextEncoder;
use eyewitness::vision::{Clip, Detector, embed_subjects};
use serde_json::Value;

use crate::support::sample;

fn reference(pointer: &str) -> Vec<(String, Value)> {
    let numbers: Value = serde_json::from_str(include_str!("../reference/numbers.json")).unwrap();
    numbers.pointer(pointer).unwrap().as_object().unwrap().clone().into_iter().collect()
}

/// The stride at which the reference keeps an embedding's values.
const EVERY: usize = 12;

/// This photo is not resampled. The other is, where our resizer rounds some pixels one level away from Pillow's.
const AS_IS: &str = "basketball1.png";

fn runtime() -> Runtime {
    Runtime::new(&Config { device: DeviceChoice::Cpu, ..Config::default() }).unwrap().exact()
}

fn photo(name: &str) -> Picture {
    first_picture(&sample(name)).unwrap()
}

#[track_caller]
fn assert_close<'a>(found: impl IntoIterator<Item = &'a f32>, expected: &Value, tolerance: f32) {
    let (found, expected): (Vec<_>, Vec<f32>) =
        (found.into_iter().collect(), serde_json::from_value(expected.clone()).unwrap());
    assert_eq!(found.len(), expected.len());
    let worst =
        found.iter().zip(&expected).map(|(found, expected)| (*found - expected).abs()).max_by(f32::total_cmp).unwrap();
    assert!(worst < tolerance, "off by {worst}");
}

#[test]
fn detr() {
    let detector = Detector::load(&runtime(), &Config::default()).unwrap();
    for (name, case) in reference("/detr") {
        let candidates = detector
            .candidates(&photo(&name), Rect::WHOLE, serde_json::from_value(case["size"].clone()).unwrap())
            .unwrap();
        let tolerance = if name == AS_IS { 1e-3 } else { 2e-2 };
        for expected in case["found"].as_array().unwrap() {
            let found = candidates[expected["query"].as_u64().unwrap() as usize];
            assert_eq!(expected["label"], found.label.name());
            assert_close([&found.score], &serde_json::json!([expected["score"]]), tolerance);
            assert_close(
                &[found.rect.left, found.rect.top, found.rect.right, found.rect.bottom],
                &expected["box"],
                tolerance / 10.0,
            );
        }
    }
}

#[test]
fn siglip_pictures() {
    let clip = Clip::load(&runtime()).unwrap();
    for (name, expected) in reference("/siglip/photos") {
        let square = Rect { left: 0.0, top: 96.0 / 480.0, right: 224.0 / 640.0, bottom: 320.0 / 480.0 };
        let (region, tolerance) = if name == AS_IS { (square, 1e-4) } else { (Rect::WHOLE, 5e-3) };
        assert_close(clip.embed(&photo(&name), region).unwrap().values().iter().step_by(EVERY), &expected, tolerance);
    }
}

#[test]
fn siglip_text() {
    // A prompt that is new each time keeps the others from being read back from disk.
    let (mut subjects, expected): (Vec<String>, Vec<Value>) = reference("/siglip/subjects").into_iter().unzip();
    subjects.push(jiff::Timestamp::now().to_string());
    for (found, expected) in embed_subjects(&runtime(), &subjects).unwrap().iter().zip(expected) {
        assert_close(found.values().iter().step_by(EVERY), &expected, 1e-4);
    }
}

#[test]
fn int8_sees_what_float32_sees() {
    let config = Config { device: DeviceChoice::Cpu, ..Config::default() };
    let (runtimes, photo) = ([runtime(), Runtime::new(&config).unwrap()], photo("rubberwhale1.png"));
    let [exact, narrow] =
        runtimes.each_ref().map(|runtime| Clip::load(runtime).unwrap().embed(&photo, Rect::WHOLE).unwrap());
    assert!((0.985..0.9999).contains(&exact.cosine(&narrow)), "{}", exact.cosine(&narrow));
    let [exact, narrow] =
        runtimes.each_ref().map(|runtime| embed_subjects(runtime, &["a ladder against a wall"]).unwrap().remove(0));
    assert!(exact.cosine(&narrow) > 0.99);

    let photo = self::photo("vtest.avi");
    let [exact, narrow] = runtimes
        .each_ref()
        .map(|runtime| Detector::load(runtime, &config).unwrap().detect(&photo, Rect::WHOLE, [640, 480]).unwrap());
    assert!(exact[1].score > 0.95);
    for expected in exact.iter().filter(|found| found.score > 0.95) {
        assert!(
            narrow.iter().any(|found| found.label == expected.label
                && found.score > 0.9
                && found.rect.iou(&expected.rect) > 0.9)
        );
    }
}

#[test]
fn minilm() {
    let (question, expected) = reference("/minilm").remove(0);
    let encoded =
        TextEncoder::load(&runtime()).unwrap().encode(&["why", &question, "who is the runner chasing"]).unwrap();
    assert_close(encoded[1].rows().as_flattened().iter().step_by(4 * EVERY), &expected, 1e-3);
}
