//! A user's own questions, one JSON object a line. DAQUAR comes in this form too.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Example;
use crate::json::with_plain_keys;

#[derive(Deserialize)]
struct Row {
    #[serde(alias = "clip", alias = "image")]
    video: PathBuf,
    at: Option<f64>,
    question: String,
    answer: serde_json::Value,
    kind: Option<String>,
}

pub fn read(text: &str, dir: &Path) -> Result<Vec<Example>> {
    let example = |line: &str| {
        let row: Row = serde_json::from_value(with_plain_keys(serde_json::from_str(line)?)?)?;
        let clip = dir.join(&row.video);
        ensure!(clip.is_file(), "there is no {}", clip.display());
        ensure!(row.at.is_none_or(|at| (0.0..1e9).contains(&at)), "`at` must be seconds from the start of the video");
        let answer = match &row.answer {
            serde_json::Value::String(text) => text.clone(),
            serde_json::Value::Number(number) => number.to_string(),
            serde_json::Value::Bool(holds) => if *holds { "yes" } else { "no" }.into(),
            _ => anyhow::bail!("`answer` must be text"),
        };
        let example = Example::open(&row.question, &answer, &row.video.to_string_lossy(), Some(clip));
        Ok(Example {
            kind: row.kind.map_or(example.kind.clone(), |kind| kind.trim().to_lowercase()),
            at: row.at,
            everyday: true,
            ..example
        })
    };
    let rows = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    rows.map(|(line, number)| {
        example(line).map(|it| Example { id: number.to_string(), ..it }).with_context(|| format!("line {number}"))
    })
    .collect()
}
