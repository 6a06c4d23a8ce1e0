//! `eyewitness train`

use std::path::PathBuf;

use anyhow::Result;

use crate::config::Config;
use crate::reasoner::Checkpoint;
use crate::training::{Recipe, train};

#[derive(clap::Args)]
pub struct Arguments {
    /// A file of questions, a data set's folder, or a folder of such folders; may be repeated
    #[arg(long, value_name = "PATH", required = true)]
    data: Vec<PathBuf>,
    /// Where to write the checkpoint, for `reasoner.checkpoint`. A run that was stopped resumes from beside it
    #[arg(long, value_name = "FILE", default_value = "kcga-hga.safetensors")]
    output: PathBuf,
    /// A file like those in configs/recipes [default: the shipped network's]
    #[arg(long, value_name = "FILE")]
    recipe: Option<PathBuf>,
    /// Change one key of the recipe, as in network.fusion=cat1; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Start from the network that the config names, or else the shipped one, and not from nothing
    #[arg(long)]
    fine_tune: bool,
    /// The recipe's data.frame_interval
    #[arg(long)]
    frame_interval: Option<String>,
    /// The recipe's training.epochs
    #[arg(long)]
    epochs: Option<usize>,
    /// The recipe's training.decoder_steps
    #[arg(long)]
    decoder_steps: Option<usize>,
    /// The recipe's training.seed
    #[arg(long)]
    seed: Option<u64>,
}

pub fn run(config: &Config, arguments: Arguments) -> Result<()> {
    let Arguments { data, output, recipe, mut set, fine_tune, frame_interval, epochs, decoder_steps, seed } = arguments;
    if fine_tune {
        // The shipped recipe blurs scenes so that none is learnt by heart. A user's own scenes are meant to be.
        set.splice(..0, ["network.noise=0.5", "network.blindfold=0.1"].map(String::from));
    }
    set.extend(frame_interval.map(|length| format!("data.frame_interval={length}")));
    set.extend(epochs.map(|count| format!("training.epochs={count}")));
    set.extend(decoder_steps.map(|count| format!("training.decoder_steps={count}")));
    set.extend(seed.map(|seed| format!("training.seed={seed}")));
    let start = fine_tune.then(|| Checkpoint::open(config.reasoner.checkpoint.as_deref())).transpose()?;
    let report = train(config, &data, Recipe::load(recipe.as_deref(), &set)?, start, &output)?;
    print!("Wrote {}. On the clips held out of training:\n{report}", output.display());
    Ok(())
}
