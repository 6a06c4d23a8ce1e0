//! `eyewitness knowledge`

use std::fs::File;
use std::io::Read;

use anyhow::{Context, Result};

use crate::config::Config;
use crate::knowledge::{ConceptNet, Imported};
use crate::models::{Store, http_agent};
use crate::progress::Progress;

const OFFICIAL_DUMP: &str =
    "https://s3.amazonaws.com/conceptnet/downloads/2019/edges/conceptnet-assertions-5.7.0.csv.gz";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Index ConceptNet's assertions dump, to be used ahead of the starter graph
    Import {
        /// A file or URL, gzipped or not
        #[arg(default_value = OFFICIAL_DUMP)]
        dump: String,
    },
}

pub fn run(config: &Config, Command::Import { dump }: Command) -> Result<()> {
    let index = ConceptNet::path(&Store::open(config.models_dir.as_deref())?);
    let import = || {
        let (bytes, reader) = open(&dump)?;
        ConceptNet::import(Progress::new("importing ConceptNet", bytes).reading(reader), &index)
    };
    let Imported { rows, edges, concepts } = import().with_context(|| format!("cannot import {dump}"))?;
    println!("Indexed {concepts} concepts, from {edges} English edges in {rows} rows, in {}", index.display());
    println!("A running daemon uses them from its next start.");
    Ok(())
}

fn open(dump: &str) -> Result<(u64, Box<dyn Read>)> {
    if dump.starts_with("http://") || dump.starts_with("https://") {
        let body = http_agent().get(dump).call()?.into_body();
        return Ok((body.content_length().unwrap_or(0), Box::new(body.into_reader())));
    }
    let file = File::open(dump)?;
    Ok((file.metadata()?.len(), Box::new(file)))
}
