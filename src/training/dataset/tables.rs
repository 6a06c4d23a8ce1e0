//! TGIF-QA, whose four tasks are tab-separated, and NExT-QA in both its forms.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::{Answer, Example, clips_in, read_text};

const FRAME_QA_TYPES: [&str; 4] = ["object", "number", "colour", "location"];

/// `name` is the file's, which is all that tells one TGIF-QA task from another.
pub fn read(text: &str, dir: &Path, name: &str) -> Result<Vec<Example>> {
    let is_tgif = text.lines().next().is_some_and(|head| head.contains('\t'));
    let mut table = csv::ReaderBuilder::new()
        .delimiter(if is_tgif { b'\t' } else { b',' })
        .quoting(!is_tgif)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let columns: Vec<String> = table.headers()?.iter().map(str::to_lowercase).collect();
    let clips = clips_in(dir)?;
    let further =
        Some(dir.join("add_reference_answer_test.json")).filter(|path| name.starts_with("test") && path.exists());
    let further: HashMap<String, HashMap<String, String>> = match further {
        Some(path) => serde_json::from_str(&read_text(&path)?)?,
        None => HashMap::new(),
    };
    let tgif_task = ["action", "transition", "count"].into_iter().find(|task| is_tgif && name.contains(task));

    let example = |row: &csv::StringRecord| {
        let cell = |column: &str| row.get(columns.iter().position(|name| name == column)?);
        let needed = |column: &str| cell(column).with_context(|| format!("there is no `{column}` column"));
        let (clip, answer) = (needed(if is_tgif { "gif_name" } else { "video" })?, needed("answer")?);
        let mut example = Example::open(needed("question")?, answer, clip, clips.get(clip).cloned());
        example.id = cell("qid").or(cell("vid_id")).unwrap_or_default().into();
        example.references.extend(further.get(clip).and_then(|answers| answers.get(&example.id)).cloned());
        let named_type = cell("type")
            .map(|kind| kind.parse().ok().and_then(|at: usize| FRAME_QA_TYPES.get(at).copied()).unwrap_or(kind));
        example.kind = tgif_task.or(named_type).map_or(example.kind, String::from);

        // TGIF-QA's options are a1 to a5 and NExT-QA's a0 to a4, but both count the answer from 0.
        let options: Vec<String> = (0..=5).filter_map(|option| cell(&format!("a{option}"))).map(String::from).collect();
        if !options.is_empty() {
            let right = answer.parse().ok().filter(|&right: &usize| right < options.len());
            example.answer =
                Answer::Choice(options, right.with_context(|| format!("{answer:?} is not the number of an option"))?);
        } else if tgif_task == Some("count") {
            // HGA's published error raises a count of 0 to 1.
            let count: u8 = answer.parse().ok().with_context(|| format!("{answer:?} is not a count"))?;
            example.answer = Answer::Count(count.max(1).into());
        }
        anyhow::Ok(example)
    };
    let mut examples = Vec::new();
    for (row, line) in table.records().zip(2..) {
        // A spreadsheet saves its blank rows too.
        let row = row?;
        if row.iter().any(|cell| !cell.is_empty()) {
            examples.push(example(&row).with_context(|| format!("row {line}"))?);
        }
    }
    Ok(examples)
}
