//! `eyewitness forget`

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use jiff::civil::DateTime;

use crate::clock::Span;
use crate::config::{Config, Length};
use crate::memory::Erasure;

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Arguments {
    /// Only this camera [default: every camera]
    #[arg(long, value_name = "NAME")]
    camera: Option<String>,
    /// From this time, such as "2027-01-02 15:00" in the config's time zone, or RFC 3339 [default: the beginning]
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Up to this time [default: the end]
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    /// The span that ends now, such as 30m
    #[arg(long, visible_alias = "last", value_name = "LENGTH", conflicts_with_all = ["from", "to"])]
    window: Option<String>,
    /// Everything, of every camera
    #[arg(long, conflicts_with_all = ["camera", "from", "to", "window"])]
    all: bool,
}

pub fn run(config: &Config, Arguments { camera, from, to, window, .. }: Arguments) -> Result<()> {
    let time = |text: String| {
        let local =
            || anyhow::Ok(config.timezone.0.to_ambiguous_timestamp(text.trim().parse::<DateTime>()?).unambiguous()?);
        text.trim()
            .parse()
            .or_else(|_| local())
            .with_context(|| format!("{text:?} is not one time, such as \"2027-01-02 15:00\""))
    };
    let window = window.map(Length::try_from).transpose().map_err(anyhow::Error::msg)?;
    let (from, to) = (from.map(time).transpose()?, to.map(time).transpose()?);
    let from = from.or(window.map(|length| Span::ending_at(Timestamp::now(), length.0).from));
    let span = Span { from: from.unwrap_or(Timestamp::UNIX_EPOCH), to: to.unwrap_or(Timestamp::MAX) };
    ensure!(span.from <= span.to, "--from is after --to");

    let erasure = Erasure { camera: camera.map(|name| name.trim().to_lowercase()), span };
    let copies = erasure.carry_out(&config.state_dir())?;
    let whose = erasure.camera.map_or("every camera".into(), |name| format!("the {name} camera"));
    let bound = |word: &str, time: Option<Timestamp>| time.map(|time| format!(" {word} {time:.0}")).unwrap_or_default();
    println!("Erased what {whose} saw{}{}.", bound("from", from), bound("up to", to));
    copies.iter().for_each(|copy| println!("{} may still hold it, and is yours to delete.", copy.display()));
    Ok(())
}
