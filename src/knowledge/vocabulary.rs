//! The open vocabulary: words with their CLIP embeddings, which the network can name and CLIP can look for.

use std::sync::Arc;

use crate::embedding::{Embedding, dot};

pub struct Vocabulary {
    pub words: Vec<Arc<str>>,
    pub embeddings: Vec<Embedding>,
    /// The mean embedding of the training shots.
    pub typical_picture: Vec<f32>,
}

impl Vocabulary {
    /// How much better a picture matches each text than pictures in general do. Unlike a raw cosine, which is high
    /// for some words in any picture, this is comparable between words.
    pub fn support_in(&self, picture: &Embedding) -> impl Fn(&Embedding) -> f32 + use<> {
        let unusual: Vec<f32> = picture.values().iter().zip(&self.typical_picture).map(|(value, usual)| value - usual).collect();
        move |text| dot(&unusual, text.values())
    }

    pub fn embedding(&self, word: &str) -> Option<&Embedding> {
        self.words.iter().position(|known| &**known == word).map(|index| &self.embeddings[index])
    }
}
