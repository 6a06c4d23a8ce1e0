//! Timings of this machine. Each ratio has both its sides from the same run.

mod boxes;
mod daemon;
mod files;
mod history;
mod live;
mod peer;
mod scenery;
mod site;
mod stages;

use std::time::Instant;

use anyhow::Result;

pub use boxes::boxes;
pub use files::files;
pub use history::history;
pub use live::{questions, still};
pub use scenery::made_up_clip;
pub use site::site;
pub use stages::{agreement, stages};

/// In milliseconds, from the least.
struct Times(Vec<f64>);

impl Times {
    fn of(runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<Self> {
        (0..runs).map(|_| milliseconds(&mut work)).collect::<Result<_>>().map(Self::new)
    }

    fn new(mut times: Vec<f64>) -> Self {
        times.sort_by(f64::total_cmp);
        Self(times)
    }

    fn median(&self) -> f64 {
        self.percentile(50)
    }

    fn percentile(&self, percent: usize) -> f64 {
        self.0.get((self.0.len() * percent).div_ceil(100).saturating_sub(1)).copied().unwrap_or(f64::NAN)
    }
}

fn milliseconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let began = Instant::now();
    work().map(|()| 1e3 * began.elapsed().as_secs_f64())
}

/// Starts a table in Markdown, which reads well enough as it is.
fn table(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}
