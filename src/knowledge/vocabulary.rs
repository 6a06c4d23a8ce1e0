//! The open vocabulary: words with their CLIP embeddings, which the network can name and CLIP can look for.

use std::collections::HashMap;
use std::sync::Arc;

use crate::embedding::{Embedding, dot};

const WORDS_IN_BAR: usize = 10;

pub struct Vocabulary {
    pub words: Vec<Arc<str>>,
    pub embeddings: Vec<Embedding>,
    /// The mean embedding of the training shots.
    pub typical_picture: Vec<f32>,
    by_stem: HashMap<String, Vec<usize>>,
}

impl Vocabulary {
    pub fn new(words: Vec<Arc<str>>, embeddings: Vec<Embedding>, typical_picture: Vec<f32>) -> Self {
        let mut by_stem: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, word) in words.iter().enumerate() {
            by_stem.entry(stem(word).into()).or_default().push(index);
        }
        Self { words, embeddings, typical_picture, by_stem }
    }

    /// How much better a picture matches each text than pictures in general do. Unlike a raw cosine, which is high
    /// for some words in any picture, this is comparable between words.
    pub fn support_in(&self, picture: &Embedding) -> impl Fn(&Embedding) -> f32 + use<> {
        let unusual: Vec<f32> =
            picture.values().iter().zip(&self.typical_picture).map(|(value, usual)| value - usual).collect();
        move |text| dot(&unusual, text.values())
    }

    /// The mean cosine of the words that fit a picture best. Any other text is judged by how near it comes to that.
    pub fn bar_in(&self, picture: &Embedding) -> f32 {
        let mut cosines: Vec<f32> = self.embeddings.iter().map(|word| word.cosine(picture)).collect();
        let (best, ..) =
            cosines.select_nth_unstable_by(WORDS_IN_BAR.min(self.embeddings.len() - 1), |a, b| b.total_cmp(a));
        best.iter().sum::<f32>() / best.len().max(1) as f32
    }

    /// The places of a word and its inflections: "ride" and "riding" for "rides".
    pub fn forms_of(&self, word: &str) -> &[usize] {
        self.by_stem.get(stem(word)).map_or(&[], Vec::as_slice)
    }

    pub fn position(&self, word: &str) -> Option<usize> {
        self.forms_of(word).iter().copied().find(|&index| &*self.words[index] == word)
    }

    pub fn embedding(&self, word: &str) -> Option<&Embedding> {
        self.position(word).map(|index| &self.embeddings[index])
    }
}

fn stem(word: &str) -> &str {
    let bare =
        ["ing", "ed", "es", "s", "e"].iter().find_map(|ending| word.strip_suffix(ending).filter(|rest| rest.len() > 2));
    bare.unwrap_or(word)
}
