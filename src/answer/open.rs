//! Open questions, which the network answers over the shots and tracks that they are about.

use anyhow::Result;
use serde_json::Value;

use super::finding::{Exhibit, Finding, Sighted};
use super::{MOST_EVIDENCE, Reason, Source};
use crate::knowledge::Vocabulary;
use crate::memory::{View, Window};
use crate::picture::Rect;
use crate::question::Query;
use crate::reasoner::{Asked, Reasoner, Scene};
use crate::vision::Label;
use crate::worker::Worker;

/// Below this probability the network's word is offered only as a guess. docs/network.md has its precision.
const SURE: f32 = 0.4;
/// Answers that the training sets are fond of, and that tell nobody anything.
const EMPTY: [&str; 7] = ["something", "thing", "object", "scene", "video", "clip", "picture"];

pub fn ask_network(
    reasoner: &Worker<Reasoner>,
    vocabulary: &Vocabulary,
    query: &Query,
    windows: &[Window],
    focus: &[Label],
) -> Result<Finding> {
    let (question, scene) = (Asked::new(&query.words, query.tokens.clone(), vocabulary), Scene::of(windows, focus));
    let guess = reasoner.run(move |reasoner| reasoner.answer(&question, &scene))?;

    // The shot that best supports the answer, and the objects that were asked about.
    let word = vocabulary.embedding(&guess.text);
    let shots =
        windows.iter().enumerate().flat_map(|(camera, window)| window.shots.iter().map(move |shot| (camera, shot)));
    let supports =
        shots.map(|(camera, shot)| (word.map_or(0.0, |word| word.cosine(&shot.scene.embedding)), camera, shot));
    let shot = supports.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, camera, shot)| Exhibit {
        camera,
        label: "scene",
        view: View { time: shot.time, rect: Rect::WHOLE, snapshot: shot.snapshot.clone() },
    });
    let objects = Sighted::all(windows).filter(|seen| focus.contains(&seen.track.label)).map(|seen| seen.exhibit());

    let doubt = if EMPTY.contains(&guess.text.as_str()) || query.words.contains(&guess.text) {
        Some("the network found nothing to add to the question")
    } else {
        (guess.confidence < SURE).then_some("other answers fit almost as well")
    };
    Ok(Finding {
        statement: format!("the likeliest answer is \"{}\"", guess.text),
        answer: guess.text,
        value: Value::Null,
        confidence: guess.confidence,
        source: Source::Model,
        exhibits: shot.into_iter().chain(objects).take(MOST_EVIDENCE).collect(),
        needs_full_watch: false,
        doubts: Vec::from_iter(doubt.map(|cause| (Reason::WeakEvidence, cause.into()))),
    })
}
