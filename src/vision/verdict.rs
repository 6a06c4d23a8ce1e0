//! What a track is taken to be.

use serde::{Deserialize, Serialize};

use super::Label;

const FAINTEST_RIVAL: f32 = 0.02;

/// The labels that it may have, the likeliest first, each with the product of the detector's and CLIP's belief.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict(Vec<(Label, f32)>);

impl Verdict {
    pub fn certain(label: Label) -> Self {
        Self::sole(label, 1.0)
    }

    pub(super) fn sole(label: Label, belief: f32) -> Self {
        Self(vec![(label, belief)])
    }

    /// One belief for each label.
    pub(super) fn among(beliefs: impl Iterator<Item = f32>) -> Self {
        let mut rivals: Vec<(Label, f32)> = Label::all().zip(beliefs).collect();
        rivals.sort_by(|a, b| b.1.total_cmp(&a.1));
        rivals.truncate(rivals.partition_point(|(_, belief)| *belief > FAINTEST_RIVAL).max(1));
        rivals.shrink_to_fit();
        Self(rivals)
    }

    /// The likeliest first.
    pub fn of_rivals(rivals: Vec<(Label, f32)>) -> Self {
        Self(rivals)
    }

    pub fn rivals(&self) -> &[(Label, f32)] {
        &self.0
    }

    pub fn label(&self) -> Label {
        self.0.first().map_or(Label::THING, |(label, _)| *label)
    }

    pub fn confidence(&self) -> f32 {
        self.confidence_in(&[self.label()])
    }

    /// What may be a cat or a fox is surely an animal.
    pub fn confidence_in(&self, labels: &[Label]) -> f32 {
        self.0.iter().filter(|(label, _)| labels.contains(label)).map(|(_, belief)| belief).sum::<f32>().sqrt()
    }
}
