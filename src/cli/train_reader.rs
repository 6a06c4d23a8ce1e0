//! `eyewitness train-reader`

use std::path::PathBuf;

use anyhow::Result;

use crate::config::Config;
use crate::models::Runtime;
use crate::training::train_reader;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_name = "FILE", default_value = "reader.safetensors")]
    output: PathBuf,
    /// How many questions to draw from the phrasings
    #[arg(long, default_value_t = 150_000)]
    examples: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub fn run(config: &Config, Arguments { output, examples, seed }: Arguments) -> Result<()> {
    train_reader(&Runtime::new(config)?, examples, seed, &output)?;
    println!("Wrote {}", output.display());
    Ok(())
}
