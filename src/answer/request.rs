//! A request, as any door receives it.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::{Cameras, Length, MOST_QUESTION_CHARACTERS};
use crate::json::{Object, with_plain_keys};

pub const MOST_REQUEST_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// Facts from the tracks, and open questions to the network.
    #[default]
    Auto,
    /// Every question to the network.
    Model,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub question: String,
    #[serde(default)]
    pub id: Value,
    pub reply_to: Option<String>,
    pub camera: Option<Cameras>,
    pub window: Option<Length>,
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    pub engine: Option<Engine>,
    pub video: Option<PathBuf>,
    pub at: Option<f64>,
}

/// `request` holds what could be saved, so that the error still reaches whoever asked, under their id.
#[derive(Debug)]
pub struct BadRequest {
    pub request: Box<Request>,
    pub cause: String,
}

impl Request {
    /// JSON if it starts with `{`, and otherwise the bare question.
    pub fn parse(payload: &[u8]) -> Result<Self, BadRequest> {
        let nothing = Self::default();
        if payload.len() > MOST_REQUEST_BYTES {
            return Err(nothing.refused(format!("the request is over {MOST_REQUEST_BYTES} bytes")));
        }
        let text = str::from_utf8(payload).map_err(|_| nothing.refused("the request is not UTF-8 text"))?;
        let text = text.trim_start_matches('\u{feff}').trim();
        if !text.starts_with('{') {
            return Self { question: text.into(), ..nothing }.checked();
        }
        let typed: Object = serde_json::from_str(text)
            .map_err(|error| nothing.refused(format!("the request is not valid JSON: {error}")))?;
        let mut json = with_plain_keys(typed).map_err(|error| nothing.refused(error.to_string()))?;
        for key in ["engine", "from", "to", "reply_to"] {
            if let Some(Value::String(text)) = json.get_mut(key) {
                *text = if key == "engine" { text.trim().to_lowercase() } else { text.trim().into() };
            }
        }
        let parsed: Self = serde_path_to_error::deserialize(&json).map_err(|error| {
            let text = |key: &str| json[key].as_str().map(String::from);
            Self {
                question: text("question").unwrap_or_default(),
                id: json["id"].clone(),
                reply_to: text("reply_to"),
                ..nothing
            }
            .refused(error.to_string())
        })?;
        parsed.checked()
    }

    /// Only someone at the command line may have a file read.
    pub fn parse_from_network(payload: &[u8]) -> Result<Self, BadRequest> {
        let request = Self::parse(payload)?;
        if request.video.is_some() || request.at.is_some() {
            return Err(request.refused("`video` and `at` are for the command line only"));
        }
        Ok(request)
    }

    pub fn json(&self) -> String {
        serde_json::to_string(self).expect("a request has only string keys")
    }

    pub fn refused(&self, cause: impl Into<String>) -> BadRequest {
        let question = self.question.chars().take(MOST_QUESTION_CHARACTERS).collect();
        BadRequest { request: Box::new(Self { question, ..self.clone() }), cause: cause.into() }
    }

    fn checked(self) -> Result<Self, BadRequest> {
        let faults = [
            (!self.question.contains(char::is_alphanumeric), "the question is empty".into()),
            (
                self.question.chars().count() > MOST_QUESTION_CHARACTERS,
                format!("the question is over {MOST_QUESTION_CHARACTERS} characters"),
            ),
            (
                self.window.is_some() && self.from.or(self.to).is_some(),
                "give `window`, or `from` and `to`, but not both".into(),
            ),
            (self.from.zip(self.to).is_some_and(|(from, to)| from > to), "`from` is after `to`".into()),
            (
                self.at.is_some_and(|at| !(0.0..1e9).contains(&at)),
                "`at` must be seconds from the start of the video".into(),
            ),
            (
                self.camera.as_ref().is_some_and(|cameras| cameras.names().is_empty()),
                "`camera` is an empty list".into(),
            ),
        ];
        match faults.into_iter().find(|(found, _)| *found) {
            Some((_, cause)) => Err(self.refused(cause)),
            None => Ok(self),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_bare_question_and_json_are_read_alike() {
        let bare = Request::parse("\u{feff} Any cats?\r\n".as_bytes()).unwrap();
        assert_eq!(bare, Request::parse(br#" {"question": "Any cats?", "camera": null, "window": null}"#).unwrap());
    }

    #[test]
    fn letter_case_and_stray_spaces_make_no_difference() {
        let clean = br#"{"question": "Any cats?", "engine": "model", "from": "2026-01-01T00:00:00Z"}"#;
        let typed = br#"{"Question": "Any cats?", "ENGINE ": " Model", "from": " 2026-01-01 00:00:00z "}"#;
        assert_eq!(Request::parse(typed).unwrap(), Request::parse(clean).unwrap());
        assert!(Request::parse(br#"{"question": "a", "Question": "b"}"#).unwrap_err().cause.contains("twice"));
    }

    #[test]
    fn a_bad_request_names_its_fault_and_keeps_its_id() {
        for (keys, cause) in [
            (r#""question": 3"#, "question: invalid type"),
            (r#""text": "Any cats?""#, "unknown field `text`"),
            (r#""question": " ? ""#, "empty"),
            (r#""question": "q", "window": "soon""#, "window: \"soon\" is not a length"),
            (r#""question": "q", "window": "5m", "from": "2026-01-01T00:00:00Z""#, "not both"),
            (r#""question": "q", "from": "2026-01-02T00:00:00Z", "to": "2026-01-01T00:00:00Z""#, "after"),
            (r#""question": "q", "from": "noon""#, "from: "),
            (r#""question": "q", "engine": "gpt""#, "engine: unknown variant"),
            (r#""question": "q", "camera": 4"#, "camera: expected"),
            (r#""question": "q", "video": "/etc/passwd""#, "command line only"),
            (&format!(r#""question": "{}""#, "é".repeat(1001)), "over 1000 characters"),
        ] {
            let bad = Request::parse_from_network(format!(r#"{{"id": 7, {keys}}}"#).as_bytes()).unwrap_err();
            assert!(bad.cause.contains(cause), "{keys}: {}", bad.cause);
            assert_eq!(bad.request.id, 7);
        }
        let nested = format!(r#"{{"question": "q", "id": {}"#, "[".repeat(5000));
        for (payload, cause) in
            [(&b"\xff\xfe"[..], "UTF-8"), (nested.as_bytes(), "not valid JSON"), (&[b'a'; 20_000], "bytes")]
        {
            assert!(Request::parse(payload).unwrap_err().cause.contains(cause));
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]

        #[test]
        fn any_question_and_id_come_through_unchanged(question in "\\PC{0,60}[a-z]", id in "\\PC{0,20}") {
            let request = Request::parse(serde_json::json!({"question": question, "id": id}).to_string().as_bytes()).unwrap();
            prop_assert_eq!((request.question, request.id), (question, id.into()));
        }

        #[test]
        fn a_cut_off_request_is_refused(length in 1..48usize) {
            let whole = br#"{"question": "Any cats?", "camera": ["a", "b"]   }"#;
            prop_assert!(Request::parse(&whole[..length]).is_err());
        }
    }
}
