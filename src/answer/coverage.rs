//! What the gaps in the watching mean for an answer.

use super::Reason;
use super::site::Watched;
use super::wording::length;
use crate::clock::Span;
use crate::memory::Window;

/// Past this share of a span, an outage could be hiding the answer.
const TOLERABLE_OUTAGE: f64 = 0.1;

pub struct Coverage {
    /// The worst camera's.
    pub share: f64,
    pub nothing_watched: bool,
    /// Why something may have been missed.
    pub gap: Option<(Reason, String)>,
    /// How much was watched, if not all.
    pub note: Option<String>,
}

impl Coverage {
    pub fn of(cameras: &[&Watched], windows: &[Window]) -> Self {
        let named = || cameras.iter().map(|camera| &camera.name).zip(windows);
        let outage = named().filter(|(_, window)| window.outage() > TOLERABLE_OUTAGE).map(|(name, window)| {
            let extent = if window.watched.is_empty() {
                String::new()
            } else {
                format!(" for {}", length(window.outage() * window.span.seconds()))
            };
            let was = if window.span.is_moment() && window.live_since.is_none() { "is" } else { "was" };
            (Reason::Outage, format!("the {name} camera {was} down{extent}"))
        });
        let unseen = named()
            .filter(|(_, window)| window.began.is_none())
            .map(|(name, _)| (Reason::NotWatched, format!("the {name} camera has sent no picture yet")));

        let worst = windows.iter().min_by(|a, b| a.coverage().total_cmp(&b.coverage()));
        let note = worst.filter(|window| window.coverage() < 0.995).map(|window| {
            match window.watched.iter().map(Span::seconds).sum() {
                0.0 if windows.len() > 1 => "not every camera was being watched".into(),
                seconds => format!(
                    "I watched only {} of the {} in question",
                    length(seconds),
                    length(window.span.seconds()).trim_start_matches("1 ")
                ),
            }
        });
        Self {
            share: worst.map_or(0.0, Window::coverage),
            nothing_watched: windows.iter().all(|window| window.watched.is_empty()),
            gap: outage.chain(unseen).next(),
            note,
        }
    }
}
