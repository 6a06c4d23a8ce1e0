//! MSRVTT-QA and MSVD-QA.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Answer, Example, clips_in, read_text};
use crate::json::{Object, with_plain_keys};
use crate::knowledge::WordNet;

#[derive(Deserialize)]
struct Row {
    question: String,
    answer: String,
    video_id: u32,
    #[serde(default)]
    id: u64,
}

pub fn read(text: &str, dir: &Path, wordnet: &WordNet) -> Result<Vec<Example>> {
    // MSVD names its clips in a file of `NAME vidN` lines; MSRVTT by their numbers.
    let mapping = Some(dir.join("youtube_mapping.txt")).filter(|path| path.exists());
    let mapping = mapping.map(|path| read_text(&path)).transpose()?.unwrap_or_default();
    let names: HashMap<u32, &str> = (mapping.lines().filter_map(|line| line.trim().split_once(" vid")))
        .filter_map(|(name, number)| Some((number.parse().ok()?, name)))
        .collect();
    let clips = clips_in(dir)?;

    let example = |row: Row| {
        let name = names.get(&row.video_id).map_or_else(|| format!("video{}", row.video_id), |name| name.to_string());
        let mut example = Example::open(&row.question, &row.answer, &name, clips.get(&name).cloned());
        // The sets give verbs bare. "Walking" is what people say, and what CLIP knows.
        let asks_action = example.question.last().is_some_and(|last| last == "doing");
        if let Some(action) = example.text().filter(|_| asks_action).and_then(|verb| wordnet.participle(verb)) {
            example.references.push(action.clone());
            example.answer = Answer::Text(action);
        }
        Example { id: row.id.to_string(), ..example }
    };
    let read = |row| anyhow::Ok(example(serde_json::from_value(with_plain_keys(row)?)?));
    let rows = serde_json::from_str::<Vec<Object>>(text)?.into_iter().zip(1..);
    rows.map(|(row, number)| read(row).with_context(|| format!("item {number}"))).collect()
}
