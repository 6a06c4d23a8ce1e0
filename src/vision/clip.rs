//! SigLIP, which stands where KcGA has CLIP.

use anyhow::Result;
use fast_image_resize::FilterType;

use crate::embedding::Embedding;
use crate::models::{Array, CLIP_IMAGE, CLIP_TEXT, CLIP_TOKENIZER, Model, Runtime, SharedModel, Tokenizer};
use crate::picture::{Picture, Rect};
use crate::progress::Progress;
use crate::worker::{Priority, Pulse};

const SIDE: u32 = 224;
/// SigLIP was trained on texts padded to this length, and reads its answer off the last token.
const TEXT_LENGTH: usize = 64;
const PADDING: i64 = 1;

/// The picture tower.
#[derive(Clone)]
pub struct Clip(SharedModel);

impl Clip {
    pub fn load(runtime: &Runtime) -> Result<Self> {
        SharedModel::spawn("clip", runtime.model(&CLIP_IMAGE, Priority::Background)?, runtime.device).map(Self)
    }

    pub fn embed(&self, picture: &Picture, region: Rect) -> Result<Embedding> {
        Ok(Embedding::normalised(&self.0.run(picture_inputs(picture, region))?[0].values))
    }

    pub fn pulse(&self) -> Pulse {
        self.0.pulse()
    }
}

pub(super) fn picture_inputs(picture: &Picture, region: Rect) -> Vec<Array> {
    let values = picture.resized(region, [SIDE; 2], FilterType::CatmullRom).planes([0.5; 3], [0.5; 3]);
    vec![Array { shape: vec![1, 3, SIDE as usize, SIDE as usize], values }]
}

pub struct TextTower {
    tokenizer: Tokenizer,
    model: Model,
}

impl TextTower {
    pub fn load(runtime: &Runtime, priority: Priority) -> Result<Self> {
        Ok(Self {
            tokenizer: Tokenizer::load(&runtime.store, &CLIP_TOKENIZER)?,
            model: runtime.model(&CLIP_TEXT, priority)?,
        })
    }

    /// "A photo of SUBJECT". One at a time, since in int8 a batch's items would sway each other.
    pub fn embed(&mut self, subject: &str) -> Result<Embedding> {
        Ok(Embedding::normalised(&self.model.run(&text_inputs(&self.tokenizer, subject)?)?[0].values))
    }
}

pub(super) fn text_inputs(tokenizer: &Tokenizer, subject: &str) -> Result<Vec<Array>> {
    let mut ids = tokenizer.encode(&prompt(&subject))?;
    ids.resize(TEXT_LENGTH, PADDING);
    Ok(vec![Array { shape: vec![1, TEXT_LENGTH], values: ids.into_iter().map(|id| id as f32).collect() }])
}

fn prompt(subject: &impl AsRef<str>) -> String {
    format!("a photo of {}", subject.as_ref())
}

/// Results are kept on disk.
pub fn embed_subjects(runtime: &Runtime, subjects: &[impl AsRef<str>]) -> Result<Vec<Embedding>> {
    runtime.store.remembered("prompts", &(runtime.precision, Vec::from_iter(subjects.iter().map(prompt))), || {
        let mut tower = TextTower::load(runtime, Priority::Background)?;
        let mut progress = Progress::new(&format!("embedding {} phrases", subjects.len()), subjects.len() as u64);
        subjects.iter().map(|subject| tower.embed(subject.as_ref()).inspect(|_| progress.advance(1))).collect()
    })
}
