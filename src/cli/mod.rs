//! The command line: one file for each subcommand.

mod ask;
mod bench;
mod doctor;
mod eval;
mod forget;
mod knowledge;
mod manual;
mod models;
mod train;
mod train_reader;
mod videos;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

use crate::config::Config;

/// Ask your cameras questions.
///
/// eyewitness watches cameras, remembers what it saw, and answers over MQTT and HTTP, with evidence. Its config,
/// /etc/eyewitness/eyewitness.toml, explains every key. The manual is in /usr/share/doc/eyewitness.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// The config file [default: /etc/eyewitness/eyewitness.toml, if it can be read]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Watch the cameras, and answer questions over MQTT and HTTP
    Run {
        /// Only read the config, and say what is wrong with it
        #[arg(long)]
        check: bool,
    },
    /// Ask the running daemon, or ask about a video file
    Ask(ask::Arguments),
    /// Erase a camera or a span from the history, snapshots included
    Forget(forget::Arguments),
    /// Manage the pretrained models
    #[command(subcommand)]
    Models(models::Command),
    /// Try the cameras and the broker, check the plugins, models and devices, and say what to fix
    Doctor(doctor::Arguments),
    /// Time each stage, whole files, live cameras and questions
    Bench(bench::Arguments),
    /// Manage the knowledge graph
    #[command(subcommand)]
    Knowledge(knowledge::Command),
    /// Train the KcGA/HGA network
    Train(train::Arguments),
    /// Score the network, or another program's answers, on a data set
    Eval(eval::Arguments),
    /// Train the question reader from its built-in phrasings, for models/reader.safetensors
    TrainReader(train_reader::Arguments),
    /// Write the man pages and shell completions into a `share` folder
    #[command(hide = true)]
    Manual { dir: PathBuf },
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::builder().with_default_directive(LevelFilter::INFO.into()).from_env_lossy())
        .with_writer(std::io::stderr)
        .with_ansi(false)
        .with_target(false)
        .init();
    match run(cli) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> Result<()> {
    let config = Config::load(cli.config.as_deref())?;
    if let Some(threads) = config.threads {
        crate::worker::keep_to_cores(threads.0 as usize)?;
    }
    match cli.command {
        Command::Run { check: true } => Ok(()),
        Command::Run { check: false } => crate::serve::run(config, cli.config.as_deref()),
        Command::Forget(arguments) => forget::run(&config, arguments),
        Command::Ask(arguments) => ask::run(&config, arguments),
        Command::Models(command) => models::run(&config, command),
        Command::Doctor(arguments) => doctor::run(&config, arguments),
        Command::Bench(arguments) => bench::run(&config, cli.config.as_deref(), arguments),
        Command::Knowledge(command) => knowledge::run(&config, command),
        Command::Train(arguments) => train::run(&config, arguments),
        Command::Manual { dir } => manual::run(&dir),
        Command::Eval(arguments) => eval::run(&config, arguments),
        Command::TrainReader(arguments) => train_reader::run(&config, arguments),
    }
}
