//! Reads data sets as they are published, and a user's own.

mod boxes;
mod lines;
mod tables;
mod video_qa;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

pub use boxes::boxed_photos;

use crate::knowledge::WordNet;
use crate::question::words;
use crate::reasoner::Task;

const ASKING_WORDS: [&str; 7] = ["what", "who", "how", "when", "where", "which", "why"];

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Split {
    Train,
    Val,
    Test,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Text(String),
    /// The options, and the place of the right one.
    Choice(Vec<String>, usize),
    Count(f32),
}

#[derive(Clone, Debug)]
pub struct Example {
    pub question: Vec<String>,
    pub answer: Answer,
    /// The answer as published, and any other that is also right.
    pub references: Vec<String>,
    /// The data set's own type of question, or else the word that it asks with.
    pub kind: String,
    /// The data set's names for the clip and for the question.
    pub clip_name: String,
    pub id: String,
    /// `None` where the clip is not at hand. Such a question still teaches what kind of answer fits.
    pub clip: Option<PathBuf>,
    /// The moment of the clip at which it is asked. Otherwise it is about the whole.
    pub at: Option<f64>,
    pub everyday: bool,
}

impl Example {
    pub fn open(question: &str, answer: &str, clip_name: &str, clip: Option<PathBuf>) -> Self {
        let question = words(question);
        Self {
            kind: question
                .iter()
                .find(|word| ASKING_WORDS.contains(&word.as_str()))
                .map_or("other", String::as_str)
                .into(),
            question,
            answer: Answer::Text(words(answer).join(" ")),
            references: vec![answer.into()],
            clip_name: clip_name.into(),
            id: String::new(),
            clip,
            at: None,
            everyday: false,
        }
    }

    pub fn task(&self) -> Task {
        match self.answer {
            Answer::Text(_) => Task::Open,
            Answer::Choice(..) => Task::Choice,
            Answer::Count(_) => Task::Count,
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Answer::Text(text) = &self.answer { Some(text) } else { None }
    }
}

/// The questions of this task. Each path is a file of questions, a data set's folder, or a folder of such folders.
pub fn read(paths: &[PathBuf], split: Split, task: Task, wordnet: &WordNet) -> Result<Vec<Example>> {
    let mut examples = Vec::new();
    for path in paths {
        for file in files_in(path, split)? {
            examples.extend(read_file(&file, wordnet).with_context(|| format!("cannot read {}", file.display()))?);
        }
    }
    let all = examples.len();
    examples.retain(|example| example.task() == task && !example.question.is_empty() && example.text() != Some(""));
    ensure!(!examples.is_empty(), "none of the {all} questions is of the network's task, which is {task:?}");
    Ok(examples)
}

fn entries(dir: &Path) -> Result<Vec<PathBuf>> {
    let listing = dir.read_dir().with_context(|| format!("cannot read {}", dir.display()))?;
    let mut paths: Vec<PathBuf> = listing.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}

fn lower_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn files_in(path: &Path, split: Split) -> Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.into()]);
    }
    let name = ["train", "val", "test"][split as usize];
    let is_of_split = |file: &PathBuf| {
        let file = lower_name(file);
        let rest = file.strip_prefix(name).unwrap_or_default();
        ["_qa.json", ".csv", ".jsonl"].contains(&rest)
            || rest.ends_with("_question.csv")
            || (split == Split::Train && file.ends_with(".names"))
    };
    let mut files: Vec<PathBuf> = entries(path)?.into_iter().filter(is_of_split).collect();
    if files.is_empty() {
        for dir in entries(path)?.into_iter().filter(|entry| entry.is_dir()) {
            files.extend(entries(&dir)?.into_iter().filter(is_of_split));
        }
    }
    ensure!(
        !files.is_empty(),
        "there is no {name}_qa.json, {name}.csv, {name}.jsonl or {name}_TASK_question.csv in {} or the folders just below it",
        path.display()
    );
    Ok(files)
}

fn read_file(file: &Path, wordnet: &WordNet) -> Result<Vec<Example>> {
    let (text, dir) = (read_text(file)?, std::path::absolute(file)?.with_file_name(""));
    match lower_name(file).rsplit('.').next().unwrap_or_default() {
        "json" => video_qa::read(&text, &dir, wordnet),
        "csv" | "tsv" => tables::read(&text, &dir, &lower_name(file)),
        "jsonl" => lines::read(&text, &dir),
        "names" => boxes::read(&text, &dir),
        _ => bail!("expected a .json, .csv or .jsonl file of questions"),
    }
}

pub fn read_text(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

/// The files under a data set's `videos` folder, by their names without the ending.
fn clips_in(dir: &Path) -> Result<HashMap<String, PathBuf>> {
    // NExT-QA's clips are one folder further down.
    let mut files = Vec::new();
    let folder = dir.join("videos");
    for entry in if folder.is_dir() { entries(&folder)? } else { Vec::new() } {
        files.extend(if entry.is_dir() { entries(&entry)? } else { vec![entry] });
    }
    Ok(files.into_iter().map(|file| (file.file_stem().unwrap_or_default().to_string_lossy().into(), file)).collect())
}
