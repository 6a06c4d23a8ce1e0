//! Progress of a long step: a bar on a terminal, and a line now and then in a log.

use std::io::Read;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

const LOG_EVERY: Duration = Duration::from_secs(10);

pub struct Progress {
    bar: ProgressBar,
    logged: Instant,
}

impl Progress {
    pub fn new(step: &str, total: u64) -> Self {
        tracing::info!("{step}");
        extend_start();
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {eta}").expect("a valid template");
        Self { bar: ProgressBar::new(total).with_style(style).with_message(step.to_owned()), logged: Instant::now() }
    }

    /// Advances by each byte that is read through the result.
    pub fn reading(self, source: impl Read) -> impl Read {
        Reading { source, progress: self }
    }

    pub fn advance(&mut self, done: u64) {
        self.bar.inc(done);
        if self.bar.is_hidden() && self.logged.elapsed() >= LOG_EVERY {
            self.logged = Instant::now();
            let percent = (100 * self.bar.position()).checked_div(self.bar.length().unwrap_or(0));
            tracing::info!(
                "{}: {}",
                self.bar.message(),
                percent.map_or("working".into(), |percent| format!("{percent}%"))
            );
            extend_start();
        }
    }
}

/// A first start downloads for minutes; systemd waits as long as there is progress.
fn extend_start() {
    let _ = sd_notify::notify(&[sd_notify::NotifyState::ExtendTimeoutUsec(300_000_000)]);
}

struct Reading<Source> {
    source: Source,
    progress: Progress,
}

impl<Source: Read> Read for Reading<Source> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.source.read(buffer).inspect(|&count| self.progress.advance(count as u64))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
