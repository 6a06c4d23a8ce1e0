//! Finds the objects in a picture, with DETR or with the user's own detector.

mod custom;
pub(super) mod detr;
mod layouts;

use std::sync::Arc;

use anyhow::{Context, Result};

use super::Label;
use crate::config::Config;
use crate::models::{DETECTOR, Runtime, SharedModel};
use crate::picture::{Picture, Rect};
use crate::worker::{Priority, Pulse};
use custom::Custom;

/// Too weak to start a track, but enough to continue one.
const WEAKEST: f32 = 0.3;

#[derive(Clone, Copy, Debug)]
pub struct Detection {
    pub label: Label,
    pub score: f32,
    pub rect: Rect,
}

#[derive(Clone)]
pub struct Detector {
    model: SharedModel,
    custom: Option<Arc<Custom>>,
    on_gpu: bool,
}

impl Detector {
    pub fn load(runtime: &Runtime, config: &Config) -> Result<Self> {
        let (model, custom) = match &config.detector.model {
            None => (runtime.model(&DETECTOR, Priority::Background)?, None),
            Some(path) => {
                let mut model = runtime.model_from(path, Priority::Background).context("`detector.model`")?;
                let custom = Custom::of(&mut model, &config.detector, config.vision.detect_size.0)
                    .with_context(|| format!("cannot use {} as `detector.model`", path.display()))?;
                (model, Some(Arc::new(custom)))
            }
        };
        Ok(Self {
            model: SharedModel::spawn("detect", model, runtime.device)?,
            custom,
            on_gpu: runtime.device.is_cuda(),
        })
    }

    /// The labels that the built-in detector has, and this one lacks.
    pub fn blind_to(&self) -> Vec<Label> {
        let is_lacking = |label: &Label| self.custom.as_ref().is_some_and(|custom| !custom.labels.contains(label));
        Label::all().filter(|label| label.is_detectable()).filter(is_lacking).collect()
    }

    /// The objects in `region`, strongest first, as DETR sees them at `size`. Another detector has a size of its own.
    /// Their boxes are in the whole picture's terms.
    pub fn detect(&self, picture: &Picture, region: Rect, size: [u32; 2]) -> Result<Vec<Detection>> {
        Ok(without_duplicates(self.candidates(picture, region, size)?))
    }

    pub fn candidates(&self, picture: &Picture, region: Rect, size: [u32; 2]) -> Result<Vec<Detection>> {
        let found = match &self.custom {
            None => detr::candidates(&self.model.run(detr::inputs(picture, region, size))?),
            Some(custom) => {
                let (inputs, filled) = custom.inputs(picture, region);
                custom.candidates(&self.model.run(inputs)?, filled)
            }
        };
        Ok(found.into_iter().map(|found| Detection { rect: region.part(found.rect), ..found }).collect())
    }

    /// Whether showing it only a part of a picture would save nothing worth having.
    pub fn is_cheap(&self) -> bool {
        self.on_gpu || self.custom.is_some()
    }

    pub fn pulse(&self) -> Pulse {
        self.model.pulse()
    }
}

impl std::fmt::Display for Detector {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.custom {
            Some(custom) => write!(f, "{:?} at {:?}, with {} labels", custom.layout, custom.size, custom.labels.len()),
            None => f.write_str("DETR"),
        }
    }
}

/// Below the size it was trained at, DETR reports an object twice: under two labels, or whole and in part.
fn without_duplicates(mut candidates: Vec<Detection>) -> Vec<Detection> {
    candidates.retain(|candidate| candidate.score >= WEAKEST && candidate.rect.area() > 0.0);
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut kept: Vec<Detection> = Vec::new();
    for candidate in candidates {
        let repeats = |stronger: &Detection| {
            let overlap = stronger.rect.iou(&candidate.rect);
            let nested = stronger.rect.shared_area(&candidate.rect) / stronger.rect.area().min(candidate.rect.area());
            overlap > 0.7
                || (stronger.label == candidate.label && (overlap > 0.5 || (nested > 0.85 && candidate.score < 0.97)))
        };
        // Two people side by side get a row of boxes, each shifted a little from the last.
        let is_twin =
            |stronger: &&Detection| stronger.label == candidate.label && stronger.rect.is_sized_like(&candidate.rect);
        let smeared = kept.iter().filter(is_twin).map(|twin| twin.rect.shared_area(&candidate.rect)).sum::<f32>()
            > candidate.rect.area() * if candidate.score < 0.99 { 0.5 } else { 0.75 };
        if !smeared && !kept.iter().any(repeats) {
            kept.push(candidate);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::knowledge::{Kinds, WordNet};
    use crate::models::constant_detector;

    #[test]
    fn a_users_detector_brings_its_own_labels() {
        let dir = tempfile::tempdir().unwrap();
        let [model, labels] = ["model.onnx", "labels.txt"].map(|name| dir.path().join(name));
        let rows =
            [[8.0, 0.0, 24.0, 16.0, 0.4, 1.0], [9.0, 0.0, 24.0, 16.0, 0.3, 1.0], [32.0, 8.0, 64.0, 32.0, 0.9, 0.0]];
        std::fs::write(&model, constant_detector(64, [1, 3, 6], rows.concat())).unwrap();
        std::fs::write(&labels, "0 Person\r\n1 hard_hat\r\n2 motorbike\r\n").unwrap();
        let config = Config::parse(&format!("detector = {{ model = {model:?}, labels = {labels:?} }}")).unwrap();
        let detector = Detector::load(&Runtime::new(&config).unwrap(), &config).unwrap();

        // The picture fills the upper half of the input.
        let found = detector.detect(&Picture::new(4, 2, vec![0; 24]), Rect::WHOLE, [0; 2]).unwrap();
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.label.name())), ["person", "hard hat"]);
        assert_eq!(found[0].rect, Rect { left: 0.5, top: 0.25, right: 1.0, bottom: 1.0 });
        assert!((found[1].score - 0.75).abs() < 1e-3, "the threshold is the tracker's starting score");
        assert_eq!(detector.blind_to().len(), 78);
        let kinds = Kinds::new(WordNet::open(&config.knowledge.wordnet_dir).unwrap());
        assert_eq!(kinds.resolve("hard hats").labels, [found[1].label]);
    }
}
