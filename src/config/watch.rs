//! A standing question.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de};
use toml::Spanned;

use super::{Cameras, Length, Name};

pub const MOST_QUESTION_CHARACTERS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Watch {
    pub(super) name: Spanned<Name>,
    #[serde(deserialize_with = "question")]
    pub question: String,
    pub camera: Option<Cameras>,
    pub window: Option<Length>,
    on_after: Option<Length>,
    off_after: Option<Length>,
}

impl Watch {
    /// Someone who walks by is in view for a second or two, and one who is hidden for as long has not gone.
    pub const USUAL_DELAYS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(3)];

    pub fn name(&self) -> &str {
        self.name.get_ref()
    }

    pub fn delays(&self) -> [Duration; 2] {
        [0, 1].map(|at| {
            [self.on_after, self.off_after][at].map_or(Self::USUAL_DELAYS[at], |delay| delay.0.unsigned_abs())
        })
    }
}

fn question<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    let is_question = text.contains(char::is_alphanumeric) && text.chars().count() <= MOST_QUESTION_CHARACTERS;
    is_question
        .then_some(text)
        .ok_or_else(|| de::Error::custom(format!("expected a question of up to {MOST_QUESTION_CHARACTERS} characters")))
}
