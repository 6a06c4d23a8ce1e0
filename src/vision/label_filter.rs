//! KcGA's filter on detector labels (eq. 2), widened so that CLIP can correct a label as well as reject it.
//!
//! A raw SigLIP cosine cannot be held to a fixed α, so each label competes with all the others and with scenery.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Label, Verdict, embed_subjects};
use crate::embedding::Embedding;
use crate::models::Runtime;
use crate::scores::{best, softmax};

/// What the detector takes for an object when it is wrong.
const SCENERY: [&str; 11] = [
    "a wall",
    "an empty road",
    "a floor",
    "a tree",
    "a bush",
    "grass",
    "a pole",
    "a door",
    "a window",
    "a building",
    "a traffic cone",
];

/// SigLIP's own scale from cosines to logits. The head starts below are in the same unit.
const LOGIT_SCALE: f32 = 117.3;
/// On COCO photos, with much less than this, CLIP spoils many more labels than it mends.
const DETECTOR_HEAD_START: f32 = 8.0;
/// What moves before a fixed camera is a car far more often than a phone of the same shape.
const TRAFFIC_HEAD_START: f32 = 6.0;
/// What stands still gets that head start only from a detector as sure as this, or every bollard would be a child.
const CERTAIN: f32 = 0.9;
/// CLIP names what a person holds or wears sooner than the person.
const PERSON_HEAD_START: f32 = 3.0;
/// What the detector takes for a cat is a cat far more often than a badger.
const RARITY: f32 = 2.0;
const SCENERY_HEAD_START: f32 = 2.0;
/// Below this CLIP recognises nothing, and the label that it happens to rank first is no rival.
const WEAKEST_RIVAL: f32 = 7.0;
/// The logit that a changed region's name must beat.
const NAMELESS: f32 = 10.0;
/// It counts against a name that the detector knows, and did not give.
const MISSED: f32 = 0.65;
/// The detector's scores must add up to this: two weak detections, or one strong one.
const DETECTED: f32 = 0.85;

/// What the detector and CLIP have said of one track over its whole stay.
#[derive(Clone)]
pub struct Opinions {
    votes: [f32; Label::COUNT],
    /// The same for labels that only a user's detector has.
    adopted: BTreeMap<Label, f32>,
    detections: f32,
    /// Cosines to each label and then to the scenery, summed over crops by their weights.
    cosines: Vec<f32>,
    crop_weight: f32,
    /// What it has been seen in front of. CLIP sees a person in the crop of a tie.
    backdrops: Vec<Label>,
    pub moved: bool,
}

impl Default for Opinions {
    fn default() -> Self {
        Self {
            votes: [0.0; Label::COUNT],
            adopted: BTreeMap::new(),
            detections: 0.0,
            cosines: Vec::new(),
            crop_weight: 0.0,
            backdrops: Vec::new(),
            moved: false,
        }
    }
}

impl Opinions {
    pub fn vote(&mut self, label: Label, score: f32) {
        if label != Label::THING {
            *self.votes.get_mut(label.index()).unwrap_or_else(|| self.adopted.entry(label).or_default()) += score;
            self.detections += 1.0;
        }
    }

    pub fn has_voted_for(&self, label: Label) -> bool {
        self.votes
            .get(label.index())
            .or(self.adopted.get(&label))
            .is_some_and(|&votes| votes > 0.0 && votes >= 0.25 * best(self.votes).1)
    }

    pub fn is_person(&self) -> bool {
        self.has_voted_for(Label::PERSON)
    }

    pub fn has_voted_for_traffic(&self) -> bool {
        let (index, votes) = best(self.votes);
        votes > 0.0 && Label::at(index).is_traffic()
    }

    pub fn has_votes(&self) -> bool {
        self.detections > 0.0
    }

    /// Whether the detector has seen it, and not only the background's changes.
    pub fn is_detected(&self) -> bool {
        self.votes.iter().chain(self.adopted.values()).sum::<f32>() >= DETECTED
    }

    /// `None` if the track is scenery.
    pub fn verdict(&self) -> Option<Verdict> {
        if !self.is_detected() {
            return Some(self.verdict_of_clip());
        }
        // CLIP has not been fitted to judge what only the user's detector knows.
        if let Some((&label, &votes)) =
            self.adopted.iter().max_by(|a, b| a.1.total_cmp(b.1)).filter(|it| *it.1 > best(self.votes).1)
        {
            return Some(Verdict::sole(label, votes / self.detections));
        }
        let share = |index: usize| self.votes[index] / self.detections;
        let detected = self.votes.iter().sum::<f32>() / self.detections;
        if self.cosines.is_empty() {
            return Some(Verdict::among((0..Label::COUNT).map(|index| share(index) * detected)));
        }
        let weigh = |(index, cosines): (usize, &f32)| {
            let logit = LOGIT_SCALE * cosines / self.crop_weight;
            let label = (index < Label::COUNT).then(|| Label::at(index));
            let voted = label.is_some_and(|label| self.has_voted_for(label));
            match label {
                _ if !voted && logit < WEAKEST_RIVAL => f32::MIN,
                Some(label) if !voted && self.backdrops.contains(&label) => f32::MIN,
                Some(label) => {
                    let likely = label.is_traffic() && (self.moved || share(index) > CERTAIN);
                    let extra = match label {
                        Label::PERSON if share(index) > CERTAIN => PERSON_HEAD_START,
                        _ if !label.is_detectable() => -RARITY,
                        _ => 0.0,
                    };
                    logit + DETECTOR_HEAD_START * share(index) + TRAFFIC_HEAD_START * f32::from(likely) + extra
                }
                None => logit + SCENERY_HEAD_START * f32::from(!self.moved),
            }
        };
        let mut chances: Vec<f32> = self.cosines.iter().enumerate().map(weigh).collect();
        softmax(&mut chances);
        (best(chances.iter().copied()).0 < Label::COUNT)
            .then(|| Verdict::among(chances.into_iter().map(|chance| chance * detected)))
    }

    /// With no detector to agree, a name needs a plain likeness. A thing without one can still be asked about.
    fn verdict_of_clip(&self) -> Verdict {
        if self.cosines.is_empty() {
            return Verdict::certain(Label::THING);
        }
        let mut chances: Vec<f32> =
            self.cosines.iter().map(|cosines| LOGIT_SCALE * cosines / self.crop_weight).collect();
        chances.push(NAMELESS);
        softmax(&mut chances);
        let weight = |(label, chance): (Label, f32)| match label {
            _ if label.is_traffic() && !self.moved => 0.0,
            _ => chance * if label.is_detectable() { MISSED } else { 1.0 },
        };
        let verdict = Verdict::among(Label::all().zip(chances).map(weight));
        if verdict.confidence() > 0.6 { verdict } else { Verdict::certain(Label::THING) }
    }
}

pub struct LabelFilter {
    prompts: Vec<Embedding>,
}

impl LabelFilter {
    pub fn load(runtime: &Runtime) -> Result<Self> {
        let labels = Label::all().map(|label| format!("a {}", label.name()));
        let subjects: Vec<String> = labels.chain(SCENERY.map(String::from)).collect();
        Ok(Self { prompts: embed_subjects(runtime, &subjects)? })
    }

    pub fn weigh(&self, opinions: &mut Opinions, crop: &Embedding, weight: f32, backdrops: &[Label]) {
        opinions.backdrops.extend(backdrops);
        opinions.cosines.resize(self.prompts.len(), 0.0);
        for (sum, prompt) in opinions.cosines.iter_mut().zip(&self.prompts) {
            *sum += weight * prompt.cosine(crop);
        }
        opinions.crop_weight += weight;
    }
}
