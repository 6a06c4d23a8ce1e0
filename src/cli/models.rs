//! `eyewitness models`

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::answer::Answerer;
use crate::config::Config;
use crate::ingest::first_picture;
use crate::knowledge::everyday_words;
use crate::models::Runtime;
use crate::vision::calibrate;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Download the pinned models, check their hashes, and prepare them; repairs any that are damaged
    Pull {
        /// Copy them from this copy of another machine's models folder, and download nothing
        #[arg(long, value_name = "DIR")]
        from: Option<PathBuf>,
    },
    /// Measure the ranges that the int8 models are written with, for models/ranges.bin
    Calibrate {
        /// Pictures, or videos whose first frames are used; about a hundred varied ones
        #[arg(required = true)]
        pictures: Vec<PathBuf>,
        #[arg(long, value_name = "FILE", default_value = "ranges.bin")]
        output: PathBuf,
    },
}

pub fn run(config: &Config, command: Command) -> Result<()> {
    let runtime = Runtime::new(config)?;
    match command {
        Command::Pull { from } => {
            from.map(|folder| runtime.store.copy_from(&folder)).transpose()?;
            pull(config, &runtime)
        }
        Command::Calibrate { pictures, output } => {
            let pictures: Vec<_> = pictures.iter().map(|path| first_picture(path)).collect::<Result<_>>()?;
            let subjects = Vec::from_iter(everyday_words().step_by(8));
            let ranges = postcard::to_stdvec(&calibrate(&runtime, &pictures, &subjects)?)?;
            std::fs::write(&output, ranges).with_context(|| format!("cannot write {}", output.display()))
        }
    }
}

fn pull(config: &Config, runtime: &Runtime) -> Result<()> {
    runtime.store.pull(runtime.precision).context("cannot get the models; with no internet, give --from")?;
    // Loading proves that they work, and computes what every later start would otherwise have to.
    Answerer::load(runtime, config)?;
    println!("The models are ready in {}", runtime.store.dir().display());
    Ok(())
}
