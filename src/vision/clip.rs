//! SigLIP, which stands where KcGA has CLIP.

use anyhow::Result;
use fast_image_resize::FilterType;
use ort::session::Session;
use ort::value::Tensor;

use crate::embedding::{CLIP_WIDTH, Embedding};
use crate::models::{CLIP_IMAGE, CLIP_TEXT, CLIP_TOKENIZER, Runtime, Tokenizer};
use crate::picture::{Picture, Rect};
use crate::progress::Progress;

const SIDE: u32 = 224;
/// SigLIP was trained on texts padded to this length, and reads its answer off the last token.
const TEXT_LENGTH: usize = 64;
const PADDING: i64 = 1;

/// The picture tower.
pub struct Clip(Session);

impl Clip {
    pub fn load(runtime: &Runtime) -> Result<Self> {
        runtime.session(&CLIP_IMAGE).map(Self)
    }

    pub fn embed(&mut self, picture: &Picture, region: Rect) -> Result<Embedding> {
        let pixels = picture.resized(region, [SIDE; 2], FilterType::CatmullRom).planes([0.5; 3], [0.5; 3]);
        let outputs = self.0.run(ort::inputs![Tensor::from_array(([1, 3, SIDE as usize, SIDE as usize], pixels))?])?;
        Ok(Embedding::normalised(outputs[0].try_extract_tensor()?.1))
    }
}

pub struct TextTower {
    tokenizer: Tokenizer,
    session: Session,
}

impl TextTower {
    pub fn load(runtime: &Runtime) -> Result<Self> {
        Ok(Self { tokenizer: Tokenizer::load(&runtime.store, &CLIP_TOKENIZER)?, session: runtime.session(&CLIP_TEXT)? })
    }

    /// Embeds "a photo of SUBJECT" for each subject.
    pub fn embed(&mut self, subjects: &[impl AsRef<str>]) -> Result<Vec<Embedding>> {
        let mut ids = Vec::new();
        for subject in subjects {
            let mut tokens = self.tokenizer.encode(&prompt(subject))?;
            tokens.resize(TEXT_LENGTH, PADDING);
            ids.extend(tokens);
        }
        let outputs = self.session.run(ort::inputs![Tensor::from_array(([subjects.len(), TEXT_LENGTH], ids))?])?;
        Ok(outputs[0].try_extract_tensor()?.1.chunks(CLIP_WIDTH).map(Embedding::normalised).collect())
    }
}

fn prompt(subject: &impl AsRef<str>) -> String {
    format!("a photo of {}", subject.as_ref())
}

/// Results are kept on disk, so the large text tower is seldom loaded.
pub fn embed_subjects(runtime: &Runtime, subjects: &[impl AsRef<str>]) -> Result<Vec<Embedding>> {
    runtime.store.remembered("prompts", &Vec::from_iter(subjects.iter().map(prompt)), || {
        let mut tower = TextTower::load(runtime)?;
        let mut progress = Progress::new(&format!("embedding {} phrases", subjects.len()), subjects.len() as u64);
        let mut embeddings = Vec::new();
        for batch in subjects.chunks(8) {
            embeddings.extend(tower.embed(batch)?);
            progress.advance(batch.len() as u64);
        }
        Ok(embeddings)
    })
}
