//! `eyewitness models`

use anyhow::Result;

use crate::answer::Answerer;
use crate::config::Config;
use crate::models::Runtime;
use crate::vision::Eyes;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Download the pinned models, check their hashes, and prepare them; repairs any that are damaged
    Pull,
}

pub fn run(config: &Config, Command::Pull: Command) -> Result<()> {
    let runtime = Runtime::new(config)?;
    runtime.store.pull()?;
    // Loading proves that they work, and computes what every later start would otherwise have to.
    Eyes::load(&runtime)?;
    Answerer::load(&runtime, config)?;
    println!("The models are ready in {}", runtime.store.dir().display());
    Ok(())
}
