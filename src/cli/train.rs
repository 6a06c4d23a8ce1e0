//! `eyewitness train`

use std::path::PathBuf;

use anyhow::Result;

use crate::config::Config;
use crate::training::{Recipe, Scores, train};

#[derive(clap::Args)]
pub struct Arguments {
    /// An MSRVTT-QA or MSVD-QA folder, with train_qa.json and videos/, or a folder of such folders
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Where to write the checkpoint, for `reasoner.checkpoint`
    #[arg(long, value_name = "FILE", default_value = "kcga-hga.safetensors")]
    output: PathBuf,
    #[command(flatten)]
    recipe: Recipe,
}

pub fn run(config: &Config, Arguments { data, output, recipe }: Arguments) -> Result<()> {
    let Scores { questions, with_video, without_video } = train(config, &data, &recipe, &output)?;
    println!("Wrote {}", output.display());
    println!(
        "Exact match on {questions} questions about held-out clips: {with_video:.1}%, and {without_video:.1}% with no video"
    );
    Ok(())
}
