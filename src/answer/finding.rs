//! What the tracks or the network found, before the gaps in what was watched are taken into account.

use serde_json::Value;

use super::{Reason, Source};
use crate::memory::{Track, View, Window};

/// A track, and the place of its camera among those in question.
#[derive(Clone, Copy)]
pub struct Sighted<'a> {
    pub camera: usize,
    pub window: &'a Window,
    pub track: &'a Track,
}

impl<'a> Sighted<'a> {
    pub fn all(windows: &'a [Window]) -> impl Iterator<Item = Sighted<'a>> {
        windows
            .iter()
            .enumerate()
            .flat_map(|(camera, window)| window.tracks.iter().map(move |track| Sighted { camera, window, track }))
    }

    pub fn exhibit(&self) -> Exhibit {
        Exhibit { camera: self.camera, label: self.track.label.name(), view: self.track.view(self.window.span).clone() }
    }
}

pub struct Exhibit {
    pub camera: usize,
    pub label: &'static str,
    pub view: View,
}

pub struct Finding {
    pub answer: String,
    pub value: Value,
    /// The answer as a clause.
    pub statement: String,
    pub confidence: f32,
    pub source: Source,
    pub exhibits: Vec<Exhibit>,
    /// Whether something that went unseen could make it wrong, as it could a "no" or a count, but not a "yes".
    pub needs_full_watch: bool,
    /// Why it is only a guess, each as a clause.
    pub doubts: Vec<(Reason, String)>,
}
