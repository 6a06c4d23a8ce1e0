//! Open questions, which the network answers over the shots and the track that they are about.

use anyhow::Result;
use serde_json::Value;

use super::facts::{Sighted, is_colourless};
use super::finding::{Exhibit, Finding};
use super::{Answerer, Reason, Source};
use crate::knowledge::{Colour, Label};
use crate::memory::Window;
use crate::question::Query;
use crate::reasoner::{Open, Scene};
use crate::scores::best;

/// Answers that the training sets are fond of, and that tell nobody anything.
const EMPTY: [&str; 7] = ["something", "thing", "object", "scene", "video", "clip", "picture"];
const PLAIN_COLOUR: f32 = 0.75;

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
        let guess = self.oracle.ask(Open { words: query.words.clone(), everyday, scene: Scene::of(windows, focus) })?;

        let word = self.filter.vocabulary().embedding(&guess.text);
        let shots = windows
            .iter()
            .enumerate()
            .flat_map(|(camera, window)| window.sample_of_shots().map(move |shot| (camera, shot)));
        let supports =
            shots.map(|(camera, shot)| (word.map_or(0.0, |word| word.cosine(&shot.whole.embedding())), camera, shot));
        let best_shot = supports.max_by(|a, b| a.0.total_cmp(&b.0));
        let shot =
            best_shot.map(|(_, camera, shot)| Exhibit { camera, label: "scene".into(), view: shot.whole.view.clone() });

        let is_empty = EMPTY.contains(&guess.text.as_str()) || query.says(&guess.text);
        let answer = match Label::named(&guess.text).filter(|_| everyday) {
            Some(label) => self.phrase_for(label, windows)?,
            None => guess.text,
        };
        let statement = format!("the likeliest answer is \"{answer}\"");
        let finding =
            Finding { source: Source::Model, ..Finding::new(answer, Value::Null, statement, guess.confidence) };
        let finding = finding.showing(subject.map(|seen| seen.exhibit()).into_iter().chain(shot));
        Ok(if is_empty {
            finding.doubted(Reason::WeakEvidence, "the network found nothing to add to the question")
        } else {
            finding
        })
    }

    /// "A red umbrella", if there is just one, and its colour is plain.
    fn phrase_for(&self, label: Label, windows: &[Window]) -> Result<String> {
        let mut seen = Sighted::all(windows).filter(|seen| seen.track.label == label && seen.is_believed());
        let (Some(one), None) = (seen.next(), seen.next()) else { return Ok(label.name().into()) };
        let (colour, chance) = best(self.sight.colours(one.track, None)?);
        let is_plain = chance > PLAIN_COLOUR && label != Label::PERSON && !is_colourless(&one);
        let words = Vec::from_iter(
            Colour::all().nth(colour).filter(|_| is_plain).map(Colour::name).into_iter().chain([label.name()]),
        );
        let article = match label.name() {
            "skis" | "scissors" | "broccoli" => "",
            _ if words[0].starts_with(['a', 'e', 'i', 'o', 'u']) => "an ",
            _ => "a ",
        };
        Ok(format!("{article}{}", words.join(" ")))
    }
}
