//! Another program that answers as `eyewitness ask --batch` does, such as a vision-language model.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Times;

/// The `took_ms` of each reply but the first, which warms it up.
pub fn time(program: &[String], video: &Path, questions: &[&str]) -> Result<Times> {
    let mut peer = Command::new(&program[0])
        .args(&program[1..])
        .args(["ask", "--batch"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot run {}", program[0]))?;
    let requests =
        questions.iter().map(|question| format!("{}\n", json!({"video": video, "at": 1, "question": question})));
    peer.stdin.take().expect("it is piped").write_all(String::from_iter(requests).as_bytes())?;
    let output = peer.wait_with_output()?;
    let replies = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let times = Vec::from_iter(replies.map_while(|reply| reply.ok()?["took_ms"].as_f64()));
    ensure!(times.len() == questions.len(), "{} timed {} of {} questions", program[0], times.len(), questions.len());
    Ok(Times::new(times[1..].into()))
}
