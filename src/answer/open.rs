//! Open questions, which the network answers over the shots and the track that they are about.

use anyhow::Result;
use serde_json::Value;

use super::facts::Sighted;
use super::finding::{Exhibit, Finding};
use super::{Answerer, Reason, Source};
use crate::memory::Window;
use crate::question::Query;
use crate::reasoner::{Asked, Scene};

/// Answers that the training sets are fond of, and that tell nobody anything.
const EMPTY: [&str; 7] = ["something", "thing", "object", "scene", "video", "clip", "picture"];

impl Answerer {
    /// `everyday` is false when the request has asked for the network itself, as a benchmark does.
    pub(super) fn ask_network(
        &self,
        query: &Query,
        windows: &[Window],
        subject: Option<Sighted>,
        everyday: bool,
    ) -> Result<Finding> {
        let focus = subject.and_then(|seen| {
            let view = seen.portraits().iter().max_by(|a, b| a.view.rect.area().total_cmp(&b.view.rect.area()))?;
            Some((seen.track, view, seen.span_of_movement()))
        });
        let (words, scene) = (query.words.clone(), Scene::of(windows, focus));
        let guess = self.reasoner.run(move |(encoder, reasoner)| {
            reasoner.answer(&Asked::new(&words, everyday, encoder, reasoner.vocabulary())?, &scene)
        })?;

        let word = self.filter.vocabulary().embedding(&guess.text);
        let shots =
            windows.iter().enumerate().flat_map(|(camera, window)| window.shots.iter().map(move |shot| (camera, shot)));
        let supports =
            shots.map(|(camera, shot)| (word.map_or(0.0, |word| word.cosine(&shot.scene.embedding)), camera, shot));
        let best_shot = supports.max_by(|a, b| a.0.total_cmp(&b.0));
        let shot =
            best_shot.map(|(_, camera, shot)| Exhibit { camera, label: "scene".into(), view: shot.whole.view.clone() });

        let is_empty = EMPTY.contains(&guess.text.as_str()) || query.says(&guess.text);
        let statement = format!("the likeliest answer is \"{}\"", guess.text);
        let finding =
            Finding { source: Source::Model, ..Finding::new(guess.text, Value::Null, statement, guess.confidence) };
        let finding = finding.showing(subject.map(|seen| seen.exhibit()).into_iter().chain(shot));
        Ok(if is_empty {
            finding.doubted(Reason::WeakEvidence, "the network found nothing to add to the question")
        } else {
            finding
        })
    }
}
