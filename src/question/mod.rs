//! Text becomes a typed [`Query`]: what is asked, of what, where and when.

mod classifier;
mod encoder;
mod phrasings;
mod span;
mod subject;
mod words;

use anyhow::Result;
use jiff::ZonedDateTime;
use serde::Deserialize;

pub use encoder::{TOKEN_WIDTH, TextEncoder, Tokens};
pub use subject::{Grounding, Wanted};
pub use words::words;

use crate::clock::Span;
use crate::knowledge::Kinds;
use crate::models::Runtime;
use classifier::Classifier;
use phrasings::Phrasings;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Intent {
    Presence,
    Count,
    /// The most at once.
    Peak,
    When,
    Duration,
    Direction,
    /// What, who, where: the network's.
    Open,
    /// A yes/no question about something other than presence.
    Condition,
    Identity,
    Future,
    Unrelated,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tense {
    Now,
    Past,
}

/// What the subject must be doing, or have done, to count.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Any,
    Arrived,
    Left,
    Moving,
    Still,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Form {
    pub intent: Intent,
    pub tense: Tense,
    pub activity: Activity,
}

pub struct Query {
    pub form: Form,
    /// How sure the reader is of the intent.
    pub certainty: f32,
    pub grounding: Grounding,
    pub wanted: Wanted,
    /// It asks about the first such thing, and not the latest.
    pub first: bool,
    pub span: Option<Span>,
    /// Words about time that could not be read as a span.
    pub unread_time: Vec<String>,
    /// Those of the given camera names that it uses.
    pub cameras: Vec<String>,
    /// The question without its span and cameras, as the network is given it.
    pub words: Vec<String>,
    pub tokens: Tokens,
}

pub struct Reader {
    encoder: TextEncoder,
    phrasings: Phrasings,
    classifier: Classifier,
    kinds: Kinds,
}

impl Reader {
    pub fn load(runtime: &Runtime, kinds: Kinds) -> Result<Self> {
        let (mut encoder, phrasings) = (TextEncoder::load(runtime)?, Phrasings::built_in());
        let classifier = Classifier::load(&runtime.store, &mut encoder, &phrasings)?;
        Ok(Self { encoder, phrasings, classifier, kinds })
    }

    /// `names` are all that people call the cameras.
    pub fn read(&mut self, text: &str, names: &[String], now: &ZonedDateTime) -> Result<Query> {
        let mut words = words(text);
        let span = span::take_span(&mut words, now);
        // The tense already says as much.
        words.retain(|word| !["recently", "lately", "earlier"].contains(&word.as_str()));
        let cameras = self.take_cameras(&mut words, names);

        let mut rest = words.clone();
        let wanted = subject::take_wanted(&mut rest);
        let mut tokens = self.encoder.encode(&[rest.join(" ")])?.remove(0);
        let (form, certainty) = self.classifier.classify(&rest, &tokens, &self.phrasings);
        if form.intent != Intent::Presence && rest != words {
            (rest, tokens) = (words.clone(), self.encoder.encode(&[words.join(" ")])?.remove(0));
        }
        let explained = |word: &str| self.phrasings.explains(form, word);
        Ok(Query {
            grounding: subject::ground(&rest, &self.kinds, explained),
            first: rest.iter().any(|word| word == "first"),
            unread_time: rest.iter().filter(|word| span::is_about_time(word) && !explained(word)).cloned().collect(),
            form,
            certainty,
            wanted,
            span,
            cameras,
            words,
            tokens,
        })
    }

    /// Takes out each "on the porch camera", trying the longest names first.
    fn take_cameras(&self, text: &mut Vec<String>, names: &[String]) -> Vec<String> {
        let mut names: Vec<(&String, Vec<String>)> =
            names.iter().map(|name| (name, words(name))).filter(|(_, name)| !name.is_empty()).collect();
        names.sort_by_key(|(_, name)| std::cmp::Reverse(name.len()));
        let mut found = Vec::new();
        for (name, name_words) in names {
            let Some(mut start) = text.windows(name_words.len()).position(|window| window == name_words) else {
                continue;
            };
            let end = start + name_words.len();
            let is = |at: Option<usize>, options: &[&str]| {
                at.and_then(|at| text.get(at)).is_some_and(|word| options.contains(&word.as_str()))
            };
            let (before, after) = (is(start.checked_sub(1), &["camera", "cam"]), is(Some(end), &["camera", "cam"]));
            start -= usize::from(before);
            let article = is(start.checked_sub(1), &["the", "my", "our"]);
            start -= usize::from(article);
            let preposition =
                is(start.checked_sub(1), &["on", "in", "at", "to", "by", "from", "near", "into", "outside"]);
            // A camera called "dog" or "left" is not meant by "is the dog there" or "has anyone left".
            let joined = name_words.join(" ");
            let is_thing = self.kinds.resolve(&joined).is_some_and(|kind| self.kinds.is_everyday(&kind));
            if before || after || preposition || (!is_thing && (article || !self.phrasings.is_literal(&joined))) {
                text.drain(start - usize::from(preposition)..end + usize::from(after));
                found.push(name.clone());
            }
        }
        found
    }
}
