//! `eyewitness eval`

use std::path::PathBuf;

use anyhow::Result;

use crate::config::{Config, Length};
use crate::reasoner::Checkpoint;
use crate::training::{Split, evaluate, evaluate_predictions};

#[derive(clap::Args)]
pub struct Arguments {
    /// A file of questions, a data set's folder, or a folder of such folders; may be repeated
    #[arg(long, value_name = "PATH", required = true)]
    data: Vec<PathBuf>,
    /// Which of a folder's files to score
    #[arg(long, default_value = "val")]
    split: Split,
    /// The network to score [default: the one that the config names, or else the shipped one]
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Score these answers and not a network's: JSON of the form {clip: {question's id: answer}}
    #[arg(long, value_name = "FILE", conflicts_with = "checkpoint")]
    predictions: Option<PathBuf>,
    /// The time between the frames of a clip that are analysed
    #[arg(long, default_value = "2s", value_parser = |text: &str| Length::try_from(text.to_owned()))]
    frame_interval: Length,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(
    config: &Config,
    Arguments { data, split, checkpoint, predictions, frame_interval, json }: Arguments,
) -> Result<()> {
    let report = match predictions {
        Some(predictions) => evaluate_predictions(config, &data, split, &predictions)?,
        None => {
            let checkpoint = Checkpoint::open(checkpoint.as_deref().or(config.reasoner.checkpoint.as_deref()))?;
            evaluate(config, &data, split, &checkpoint, frame_interval)?
        }
    };
    match json {
        true => println!("{}", serde_json::to_string(&report)?),
        false => print!("{report}"),
    }
    Ok(())
}
