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

/// Embeds "a photo of SUBJECT" for each subject. Results are kept on disk, so the large text tower is seldom loaded.
pub fn embed_subjects(runtime: &Runtime, subjects: &[impl AsRef<str>]) -> Result<Vec<Embedding>> {
    let prompts: Vec<String> = subjects.iter().map(|subject| format!("a photo of {}", subject.as_ref())).collect();
    runtime.store.remembered("prompts", &prompts, || {
        let tokenizer = Tokenizer::load(&runtime.store, &CLIP_TOKENIZER)?;
        let mut tower = runtime.session(&CLIP_TEXT)?;
        let mut progress = Progress::new(&format!("embedding {} phrases", prompts.len()), prompts.len() as u64);
        let mut embeddings = Vec::new();
        for batch in prompts.chunks(8) {
            let mut ids = Vec::new();
            for prompt in batch {
                let mut tokens = tokenizer.encode(prompt)?;
                tokens.resize(TEXT_LENGTH, PADDING);
                ids.extend(tokens);
            }
            let outputs = tower.run(ort::inputs![Tensor::from_array(([batch.len(), TEXT_LENGTH], ids))?])?;
            embeddings.extend(outputs[0].try_extract_tensor()?.1.chunks(CLIP_WIDTH).map(Embedding::normalised));
            progress.advance(batch.len() as u64);
        }
        Ok(embeddings)
    })
}
