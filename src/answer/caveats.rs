//! What must be said against a finding because of how the question was read.

use super::facts::{Facts, is_unverifiable};
use super::finding::Finding;
use super::place::Place;
use super::scope::Scope;
use super::wording::quoted;
use super::{Reason, Source};
use crate::knowledge::Label;
use crate::question::{Activity, Intent, Subject};

/// Below this the reader may have taken the question for another.
const UNDERSTOOD: f32 = 0.5;
/// The reader is trained never to be surer than about this.
const SUREST_READING: f32 = 0.95;
/// The chance that words which were passed over made no difference.
const IDLE_WORDS: f32 = 0.9;

/// `blind_to` are the labels that the user's own detector lacks.
pub fn with_caveats(mut finding: Finding, facts: Facts, scope: &Scope, blind_to: &[Label]) -> Finding {
    let (query, intent) = (facts.query, facts.query.form.intent);
    finding.confidence *= (query.certainty / SUREST_READING).min(1.0);
    if query.certainty < UNDERSTOOD {
        finding.doubts.push((Reason::Unsupported, "I may have misread the question".into()));
    }
    if [Intent::Presence, Intent::Count].contains(&intent) && !finding.exhibits.is_empty() {
        finding.confidence *= scope.lookouts.iter().flatten().map(Place::trust).fold(1.0, f32::min);
    }

    let is_unseen = |subject: &&Subject| {
        let mut labels = subject.kind.labels.iter().filter(|label| label.is_detectable()).peekable();
        labels.peek().is_some() && labels.all(|label| blind_to.contains(label))
    };
    if let Some(subject) = query.subjects.iter().find(is_unseen).filter(|_| finding.needs_full_watch) {
        finding
            .doubts
            .push((Reason::Unsupported, format!("the configured detector has no label for \"{}\"", subject.kind.name)));
    }

    let mut unchecked = query.unchecked.clone();
    // Whoever asks what the cook is wearing has a person in mind, but "has the postman been?" asks who it was.
    let asks_who = intent == Intent::Presence && [Activity::Any, Activity::Arrived].contains(&query.form.activity);
    let is_looking_at_one = finding.exhibits.len() == 1 && facts.windows[0].span.is_moment();
    for subject in query.subjects.iter().filter(|subject| is_unverifiable(&subject.kind)) {
        match subject.definite && !asks_who && (is_looking_at_one || !facts.is_live || finding.source == Source::Model)
        {
            true => finding.remarks.push(format!("I took \"the {}\" to be any person", subject.noun)),
            false => unchecked.push(subject.noun.clone()),
        }
    }
    // The network is given every word.
    if finding.source == Source::Facts {
        // Where there is no person at all, there is no postman either, and nobody came twice.
        let holds_anyway = finding.exhibits.is_empty() && intent != Intent::Health;
        match format!("I cannot check {}", quoted(&unchecked)) {
            _ if unchecked.is_empty() => {}
            cannot if holds_anyway => finding.remarks.push(cannot),
            cannot => finding.doubts.push((Reason::Unsupported, cannot)),
        }
        if !query.passed_over.is_empty() {
            finding.confidence *= IDLE_WORDS;
            finding.remarks.push(format!("I made nothing of {}", quoted(&query.passed_over)));
        }
    }
    finding.remarks.extend_from_slice(&scope.remarks);
    finding.doubts.extend_from_slice(&scope.doubts);
    finding.basis.lacks_place = scope.lacks_place;
    finding
}
