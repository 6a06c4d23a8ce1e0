//! Scores a network, or another program's answers, as the papers do.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::dataset::{self, Answer, Example, Split, read_text};
use super::features::Analysis;
use super::items::{Footage, Item};
use super::wups::Wups;
use crate::config::{Config, Length};
use crate::knowledge::WordNet;
use crate::models::Runtime;
use crate::progress::Progress;
use crate::question::words;
use crate::reasoner::{Checkpoint, Reasoner, Task};
use crate::scores::best;
use crate::vision::concept_filter;

const BATCH: usize = 64;
/// HGA keeps a count within these.
const COUNTS: [f32; 2] = [1.0, 10.0];

#[derive(Clone, Copy, Default, Serialize)]
pub struct Mean {
    pub questions: usize,
    pub value: f64,
}

/// Each measure, over each group of questions. All but the squared error are percentages.
#[derive(Default, Serialize)]
pub struct Report(pub BTreeMap<String, BTreeMap<String, Mean>>);

pub fn evaluate(
    config: &Config,
    data: &[PathBuf],
    split: Split,
    checkpoint: &Checkpoint,
    frame_interval: Length,
) -> Result<Report> {
    let runtime = Runtime::new(config)?;
    let reasoner = Reasoner::new(&runtime, checkpoint.network(&runtime)?)?;
    let mut examples =
        dataset::read(data, split, reasoner.network.settings.task, &WordNet::open(&config.knowledge.wordnet_dir)?)?;
    let all = examples.len();
    examples.retain(|example| example.clip.is_some());
    ensure!(!examples.is_empty(), "none of the {all} questions has its clip in a `videos` folder beside it");
    if examples.len() < all {
        tracing::warn!("{} of the {all} questions are left out, as their clips are missing", all - examples.len());
    }
    let filter =
        concept_filter(&runtime, reasoner.vocabulary().clone())?.filtering(reasoner.network.settings.concept_filter);
    let footage = Footage::analyse(&runtime, &Analysis::new(&config.vision, frame_interval, true), &examples)?;
    let scenes = footage.scenes(&examples, &filter.into());
    let items = Item::all(&runtime, examples.into_iter().zip(scenes).collect(), reasoner.vocabulary())?;
    Report::of(&reasoner, &items, Some(&wups_for(config, data)?))
}

/// `predictions` is NExT-OE's form: `{clip: {question's id: answer}}`.
pub fn evaluate_predictions(config: &Config, data: &[PathBuf], split: Split, predictions: &Path) -> Result<Report> {
    let guesses: HashMap<String, HashMap<String, String>> = serde_json::from_str(&read_text(predictions)?)
        .with_context(|| format!("{} is not of the form {{clip: {{id: answer}}}}", predictions.display()))?;
    let (mut report, wups) = (Report::default(), wups_for(config, data)?);
    for example in dataset::read(data, split, Task::Open, &WordNet::open(&config.knowledge.wordnet_dir)?)? {
        let guess = guesses.get(&example.clip_name).and_then(|answers| answers.get(&example.id));
        let guess = guess
            .with_context(|| format!("there is no prediction for question {} of {}", example.id, example.clip_name))?;
        report.score(&example, &Answer::Text(guess.clone()), false, Some(&wups));
    }
    Ok(report)
}

/// With NExT-OE's stop list, if it lies beside the data.
fn wups_for(config: &Config, data: &[PathBuf]) -> Result<Wups> {
    let beside = data
        .iter()
        .flat_map(|path| [path.join("stopwords.txt"), path.with_file_name("stopwords.txt")])
        .find(|path| path.is_file());
    Wups::open(&config.knowledge.wordnet_dir, beside.map(|path| read_text(&path)).transpose()?.as_deref())
}

impl Report {
    pub fn of(reasoner: &Reasoner, items: &[Item], wups: Option<&Wups>) -> Result<Self> {
        let (mut report, network) = (Self::default(), &reasoner.network);
        let mut progress = Progress::new(&format!("scoring {} questions", items.len()), items.len() as u64);
        for items in Vec::from_iter(items).chunks(BATCH) {
            let (seeing, blind) = (guesses(reasoner, items, 0)?, guesses(reasoner, items, items.len())?);
            for ((item, (guess, of_head)), (blind, _)) in items.iter().zip(seeing).zip(blind) {
                let example = &item.example;
                report.score(example, &guess, example.text().is_some_and(|text| !network.was_taught(text)), wups);
                report.add("accuracy with no video", &groups(example, false)[..2], percent(example, &blind));
                if reasoner.decoder.is_some() {
                    report.add("accuracy of the classifier", &groups(example, false)[..2], percent(example, &of_head));
                }
            }
            progress.advance(items.len() as u64);
        }
        Ok(report)
    }

    fn score(&mut self, example: &Example, guess: &Answer, is_unseen: bool, wups: Option<&Wups>) {
        let groups = groups(example, is_unseen);
        self.add("accuracy", &groups, percent(example, guess));
        match (guess, &example.answer, wups) {
            (Answer::Count(guess), Answer::Count(count), _) => {
                self.add("squared error", &groups, f64::from(guess - count).powi(2))
            }
            (Answer::Text(guess), _, Some(wups)) => {
                // NExT-OE wants its yes/no and counting answers exact.
                let is_exact = ["DB", "DC"].contains(&example.kind.as_str());
                let scores = example.references.iter().map(|reference| wups.score(guess, reference, is_exact));
                self.add("WUPS", &groups, 100.0 * scores.fold(0.0, f64::max));
            }
            _ => {}
        }
    }

    fn add(&mut self, measure: &str, groups: &[String], value: f64) {
        for group in groups {
            let mean = self.0.entry(group.clone()).or_default().entry(measure.into()).or_default();
            mean.questions += 1;
            mean.value += (value - mean.value) / mean.questions as f64;
        }
    }
}

/// The first two are all questions, and those asked in its manner.
fn groups(example: &Example, is_unseen: bool) -> Vec<String> {
    let mut groups =
        vec!["all".into(), if example.everyday { "in everyday wording" } else { "in a benchmark's wording" }.into()];
    groups.push(format!("type {}", example.kind));
    // NExT-QA's causal, temporal and descriptive families.
    if let [family @ (b'C' | b'T' | b'D'), b'A'..=b'Z'] = example.kind.as_bytes() {
        groups.push(format!("type {}", char::from(*family)));
    }
    groups.extend(example.text().map(|text| {
        ["answer of 1 word", "answer of 2 words", "answer of 3 words or more"][text.matches(' ').count().min(2)].into()
    }));
    groups.extend(is_unseen.then(|| "answer unseen in training".into()));
    groups
}

/// Strict: the very words, but for case and punctuation.
fn percent(example: &Example, guess: &Answer) -> f64 {
    let is_right = match guess {
        Answer::Text(guess) => example.references.iter().any(|reference| words(reference) == words(guess)),
        _ => *guess == example.answer,
    };
    100.0 * f64::from(is_right)
}

/// For each item, the network's answer and its head's.
fn guesses(reasoner: &Reasoner, items: &[&Item], blind: usize) -> Result<Vec<(Answer, Answer)>> {
    let network = &reasoner.network;
    let thought = tch::no_grad(|| network.forward(&Item::batch(items, 0, blind, network), false));
    let rows = Vec::<Vec<f32>>::try_from(thought.logits.view([items.len() as i64, -1]))?;
    let of_head = items.iter().zip(rows).map(|(item, row)| match &item.example.answer {
        Answer::Text(_) => Answer::Text(network.vocabulary.words[best(row).0].to_string()),
        Answer::Choice(options, _) => Answer::Choice(options.clone(), best(row).0),
        Answer::Count(_) => Answer::Count(row[0].round().clamp(COUNTS[0], COUNTS[1])),
    });
    Ok(match reasoner.decoder {
        Some(_) => reasoner.spell(&thought)?.into_iter().map(|guess| Answer::Text(guess.text)).zip(of_head).collect(),
        None => of_head.map(|answer| (answer.clone(), answer)).collect(),
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (group, measures) in &self.0 {
            let figures = Vec::from_iter(measures.iter().map(|(measure, mean)| format!("{measure} {:.2}", mean.value)));
            writeln!(f, "{group:27} {:6} questions: {}", measures["accuracy"].questions, figures.join(", "))?;
        }
        Ok(())
    }
}
