//! What the tracks, CLIP or the network found, before the gaps in what was watched are taken into account.

use serde_json::{Value, json};

use super::reply::Basis;
use super::{MOST_EVIDENCE, Reason, Source};
use crate::memory::View;
use crate::scores::{logistic, odds};

/// A yes or a no that is less likely than this is only a guess. Any other answer has more ways to be wrong.
const SURE_OF_YES_OR_NO: f32 = 0.65;
const SURE_OF_A_VALUE: f32 = 0.4;

pub struct Exhibit {
    /// Its place among the cameras in question.
    pub camera: usize,
    pub label: String,
    pub view: View,
}

pub struct Finding {
    pub answer: String,
    pub value: Value,
    /// How many fitted, where the answer follows from that.
    pub count: Option<usize>,
    pub basis: Basis,
    /// The answer as a clause.
    pub statement: String,
    /// The chance that it is right.
    pub confidence: f32,
    pub source: Source,
    pub exhibits: Vec<Exhibit>,
    /// Whether something that went unseen could make it wrong, as it could a "no" or a count, but not a "yes".
    pub needs_full_watch: bool,
    /// Why it is only a guess, each as a clause.
    pub doubts: Vec<(Reason, String)>,
    /// What the asker should know of how the question was taken, each as a clause.
    pub remarks: Vec<String>,
}

impl Finding {
    pub fn new(answer: impl Into<String>, value: Value, statement: String, confidence: f32) -> Self {
        Self {
            answer: answer.into(),
            value,
            count: None,
            basis: Basis::default(),
            statement,
            confidence,
            source: Source::Facts,
            exhibits: Vec::new(),
            needs_full_watch: false,
            doubts: Vec::new(),
            remarks: Vec::new(),
        }
    }

    pub fn yes_or_no(holds: bool, grounds: &str, confidence: f32) -> Self {
        let answer = if holds { "yes" } else { "no" };
        Self::new(answer, json!(holds), format!("{answer}: {grounds}"), confidence)
    }

    /// The question took for granted something that was not there.
    pub fn none(statement: String, confidence: f32) -> Self {
        Self::new("none", Value::Null, statement, confidence).unless_unwatched(true)
    }

    pub fn showing(self, exhibits: impl IntoIterator<Item = Exhibit>) -> Self {
        Self { exhibits: exhibits.into_iter().take(MOST_EVIDENCE).collect(), ..self }
    }

    pub fn counting(self, count: usize) -> Self {
        Self { count: Some(count), ..self.among(count) }
    }

    pub fn among(self, candidates: usize) -> Self {
        Self { basis: Basis { candidates, ..self.basis }, ..self }
    }

    pub fn unless_unwatched(self, needs_full_watch: bool) -> Self {
        Self { needs_full_watch, ..self }
    }

    pub fn doubted(mut self, reason: Reason, cause: impl Into<String>) -> Self {
        self.doubts.push((reason, cause.into()));
        self
    }

    /// The parts of a finding are each judged with caution, which adds up to too much. This is Platt's scaling, fitted
    /// to questions on real clips. The network's probabilities are its own.
    pub fn calibrated(self) -> Self {
        let is_estimate = self.source == Source::Facts && self.confidence < 1.0;
        Self {
            confidence: if is_estimate { logistic(1.2 * odds(self.confidence) + 0.35) } else { self.confidence },
            ..self
        }
    }

    pub fn is_weak(&self) -> bool {
        self.confidence
            < if self.value.is_boolean() || self.answer == "none" { SURE_OF_YES_OR_NO } else { SURE_OF_A_VALUE }
    }
}
