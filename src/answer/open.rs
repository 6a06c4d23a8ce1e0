//! Open questions, which the network answers over the shots and tracks that they are about.

use anyhow::Result;
use serde_json::Value;

use super::facts::Sighted;
use super::finding::{Exhibit, Finding};
use super::{Reason, Source};
use crate::knowledge::Vocabulary;
use crate::memory::Window;
use crate::question::{Query, TextEncoder};
use crate::reasoner::{Asked, Reasoner, Scene};
use crate::vision::Label;
use crate::worker::Worker;

/// Answers that the training sets are fond of, and that tell nobody anything.
const EMPTY: [&str; 7] = ["something", "thing", "object", "scene", "video", "clip", "picture"];

pub fn ask_network(
    reasoner: &Worker<(TextEncoder, Reasoner)>,
    vocabulary: &Vocabulary,
    query: &Query,
    windows: &[Window],
    focus: &[Label],
) -> Result<Finding> {
    let (words, scene) = (query.words.clone(), Scene::of(windows, focus));
    let guess = reasoner.run(move |(encoder, reasoner)| {
        let tokens = encoder.encode(&[words.join(" ")])?.remove(0);
        reasoner.answer(&Asked::new(&words, tokens, reasoner.vocabulary()), &scene)
    })?;

    // The shot that best supports the answer, and the objects that were asked about.
    let word = vocabulary.embedding(&guess.text);
    let shots =
        windows.iter().enumerate().flat_map(|(camera, window)| window.shots.iter().map(move |shot| (camera, shot)));
    let supports =
        shots.map(|(camera, shot)| (word.map_or(0.0, |word| word.cosine(&shot.scene.embedding)), camera, shot));
    let shot = supports.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, camera, shot)| Exhibit {
        camera,
        label: "scene".into(),
        view: shot.whole.view.clone(),
    });
    let objects = Sighted::all(windows).filter(|seen| focus.contains(&seen.track.label)).map(|seen| seen.exhibit());

    let is_empty = EMPTY.contains(&guess.text.as_str()) || query.words.contains(&guess.text);
    let statement = format!("the likeliest answer is \"{}\"", guess.text);
    let finding =
        Finding { source: Source::Model, ..Finding::new(guess.text, Value::Null, statement, guess.confidence) };
    let finding = finding.showing(shot.into_iter().chain(objects));
    Ok(if is_empty {
        finding.doubted(Reason::WeakEvidence, "the network found nothing to add to the question")
    } else {
        finding
    })
}
