//! `eyewitness ask`

use std::io::{BufRead, IsTerminal, Read, Write};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};

use super::videos::Videos;
use crate::answer::{Engine, MOST_REQUEST_BYTES, Request};
use crate::config::Config;
use crate::serve::{ask_the_site, local_url};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(required_unless_present = "batch")]
    question: Vec<String>,
    /// Ask about this file, with no daemon
    #[arg(long, value_name = "FILE")]
    video: Option<String>,
    /// Answer as of this moment in the file, seeing nothing later [default: its end]
    #[arg(long, value_name = "SECONDS", requires = "video")]
    at: Option<f64>,
    /// Read requests, each with a `video`, from the lines of standard input, and write a reply line for each
    #[arg(long, conflicts_with_all = ["question", "video", "camera", "window", "engine"])]
    batch: bool,
    /// A camera or a group; may be repeated
    #[arg(long, conflicts_with = "video")]
    camera: Option<Vec<String>>,
    /// The span, such as 5m
    #[arg(long)]
    window: Option<String>,
    #[arg(long)]
    engine: Option<Engine>,
    /// Print the whole reply, as is done anyway when the output is not a terminal
    #[arg(long)]
    json: bool,
}

pub fn run(config: &Config, arguments: Arguments) -> Result<()> {
    if arguments.batch {
        return batch(config);
    }
    let Arguments { question, video, at, camera, window, engine, json, .. } = arguments;
    // JSON would carry a number that is not finite as null, which means the end of the file.
    let at = at.map(|at| if at.is_finite() { at } else { -1.0 });
    let request = json!({"question": question.join(" "), "video": video, "at": at, "camera": camera, "window": window, "engine": engine});
    let line = match video {
        Some(_) => Videos::load(config)?.reply(Request::parse(request.to_string().as_bytes()))?.json(),
        None => ask_daemon(config, &request)?,
    };

    let reply: Value = serde_json::from_str(&line).context("what answered is not eyewitness; check `http.listen`")?;
    let (text, failed) = (reply["text"].as_str().unwrap_or_default(), reply["status"] == "error");
    let mut output = std::io::stdout();
    if json || !output.is_terminal() {
        writeln!(output, "{line}")?;
    } else if !failed {
        writeln!(output, "{text}")?;
    }
    if failed {
        bail!("{text}");
    }
    Ok(())
}

fn ask_daemon(config: &Config, request: &Value) -> Result<String> {
    let url = format!("{}/api/ask", local_url(config.http.listen));
    let settings = ureq::Agent::config_builder()
        .proxy(None)
        .http_status_as_error(false)
        .timeout_global(Some(Duration::from_secs(60)));
    let mut post = ureq::Agent::from(settings.build()).post(&url);
    if let Some(token) = &config.http.token {
        post = post.header("Authorization", format!("Bearer {}", token.reveal()));
    }
    match post.send(request.to_string()) {
        Ok(response) if response.status() == 403 && config.http.token.is_none() => {
            bail!("the daemon wants its `http.token`; use sudo, or give its --config")
        }
        Ok(response) => Ok(response.into_body().read_to_string()?),
        // This machine need not be a node, and its node may be down.
        Err(error) => ask_the_site(config, request).map_err(|of_broker| {
            anyhow!("no daemon answers at {url} ({error}), nor through the {of_broker:#}; start `eyewitness run`, or give its --config")
        }),
    }
}

fn batch(config: &Config) -> Result<()> {
    let mut videos = Videos::load(config)?;
    let (mut input, mut output, mut line) = (std::io::stdin().lock(), std::io::stdout().lock(), Vec::new());
    while input.by_ref().take(MOST_REQUEST_BYTES as u64 + 1).read_until(b'\n', &mut line)? > 0 {
        if !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        if !line.trim_ascii().is_empty() {
            writeln!(output, "{}", videos.reply(Request::parse(&line))?.json())?;
        }
        line.clear();
    }
    Ok(())
}
