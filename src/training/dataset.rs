//! Reads the training questions of MSRVTT-QA and MSVD-QA, as they are published.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::knowledge::WordNet;
use crate::question::words;

const QUESTIONS: &str = "train_qa.json";

pub struct Example {
    pub question: Vec<String>,
    pub answer: String,
    /// `None` where the clip is not at hand. Such a question still teaches what kind of answer fits.
    pub clip: Option<PathBuf>,
}

/// `dir` is one data set, or a folder of them. Validation questions are never read.
pub fn read(dir: &Path, wordnet: &WordNet) -> Result<Vec<Example>> {
    let entries = dir.read_dir().with_context(|| format!("cannot read {}", dir.display()))?;
    let mut sets: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).chain([dir.into()]).collect();
    sets.retain(|set| set.join(QUESTIONS).is_file());
    sets.sort();
    ensure!(!sets.is_empty(), "there is no {QUESTIONS} in {} or the folders just below it", dir.display());

    let mut examples = Vec::new();
    for set in sets {
        examples
            .extend(read_set(&set, wordnet).with_context(|| format!("cannot read {}", set.join(QUESTIONS).display()))?);
    }
    Ok(examples)
}

fn read_set(dir: &Path, wordnet: &WordNet) -> Result<Vec<Example>> {
    #[derive(Deserialize)]
    struct Row {
        question: String,
        answer: String,
        video_id: u32,
    }

    let read = |path: PathBuf| anyhow::Ok(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}').to_owned());
    // MSVD names its clips in a file of `NAME vidN` lines; MSRVTT by their numbers.
    let mapping =
        Some(dir.join("youtube_mapping.txt")).filter(|path| path.exists()).map(read).transpose()?.unwrap_or_default();
    let names: HashMap<u32, &str> = (mapping.lines().filter_map(|line| line.trim().split_once(" vid")))
        .filter_map(|(name, number)| Some((number.parse().ok()?, name)))
        .collect();

    let example = |row: Row| {
        let file =
            names.get(&row.video_id).map_or_else(|| format!("video{}.mp4", row.video_id), |name| format!("{name}.avi"));
        let (question, answer) = (words(&row.question), words(&row.answer).join(" "));
        // The sets give verbs bare. "Walking" is what people say, and what CLIP knows.
        let action = question.last().filter(|last| *last == "doing").and_then(|_| wordnet.participle(&answer));
        Example {
            question,
            answer: action.unwrap_or(answer),
            clip: Some(dir.join("videos").join(file)).filter(|clip| clip.is_file()),
        }
    };
    let rows: Vec<Row> = serde_json::from_str(&read(dir.join(QUESTIONS))?)?;
    Ok(rows.into_iter().map(example).filter(|example| !example.answer.is_empty()).collect())
}
