//! `eyewitness bench`

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::bench;
use crate::config::Config;
use crate::ingest::first_picture;
use crate::models::{Runtime, Store};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// One call of each model, beside float32 on the CPU
    Stages,
    /// The detector's accuracy on --photos, beside float32
    Boxes,
    /// Whole files, beside the plain pipeline
    Files,
    /// Round trips through MQTT, HTTP and the command line, with cameras running
    Questions,
    /// Sixteen cameras on a still scene
    Still,
    /// Questions over a made-up week, on disk
    History,
    /// A hundred watches, the page, and three nodes
    Site,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Which parts to run [default: all that can be]
    parts: Vec<Part>,
    /// Clips to analyse, and to play as cameras [default: a made-up one]
    #[arg(long, value_name = "FILE", num_args = 1..)]
    video: Vec<PathBuf>,
    /// How many cameras run while questions are asked
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    cameras: u8,
    /// How long each live part runs
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u16).range(1..))]
    seconds: u16,
    /// How many tracks the week has
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    tracks: u32,
    /// Photos with boxes, in YOLO's layout
    #[arg(long, value_name = "DIR")]
    photos: Option<PathBuf>,
    /// Time the stages on made-up weights, with no download
    #[arg(long)]
    seeded: bool,
    /// After `--`: a program that answers as `eyewitness ask --batch` does, to set the round trips against
    #[arg(last = true, value_name = "PEER")]
    peer: Vec<String>,
}

pub fn run(config: &Config, config_file: Option<&Path>, arguments: Arguments) -> Result<()> {
    let Arguments { mut parts, video: mut videos, cameras, seconds, tracks, photos, seeded, peer } = arguments;
    if parts.is_empty() {
        parts.push(Part::Stages);
        parts.extend(photos.iter().filter(|_| !seeded).map(|_| Part::Boxes));
        parts.extend(
            [Part::Files, Part::Questions, Part::Still, Part::History, Part::Site].into_iter().filter(|_| !seeded),
        );
    }
    ensure!(!seeded || parts == [Part::Stages], "made-up weights see nothing, so only `stages` can run on them");
    let runtime = if seeded { Runtime::with_store(config, Store::seeded()?)? } else { Runtime::new(config)? };
    let picture = videos.first().map(|video| first_picture(video)).transpose()?;
    let made_up = tempfile::Builder::new().prefix("made-up-").suffix(".mkv").tempfile()?;
    if videos.is_empty()
        && parts.iter().any(|part| [Part::Files, Part::Questions, Part::Still, Part::Site].contains(part))
    {
        bench::made_up_clip(made_up.path())?;
        videos.push(made_up.path().into());
    }

    let (config_file, length) = (Config::path(config_file), Duration::from_secs(seconds.into()));
    println!("{} cores; {} on {}", std::thread::available_parallelism()?, runtime.precision, runtime.device_name());
    parts.into_iter().try_for_each(|part| match part {
        Part::Stages => bench::stages(&runtime, config, picture.clone()),
        Part::Boxes => bench::boxes(&runtime, config, photos.as_deref().context("`boxes` needs --photos")?),
        Part::Files => bench::files(&runtime, config, &videos),
        Part::Questions => bench::questions(config_file, &videos, cameras.into(), length, &peer),
        Part::Still => bench::still(config_file, &videos[0], length),
        Part::Site => bench::site(config_file, &videos, length),
        Part::History => bench::history(&runtime, config, tracks),
    })
}
