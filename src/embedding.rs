//! Vectors in CLIP's shared space of pictures and text.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub const CLIP_WIDTH: usize = 768;

/// A unit vector, cheap to clone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Embedding(Arc<[f32]>);

impl Embedding {
    pub fn normalised(values: &[f32]) -> Self {
        let length = dot(values, values).sqrt().max(f32::MIN_POSITIVE);
        Self(values.iter().map(|value| value / length).collect())
    }

    pub fn values(&self) -> &[f32] {
        &self.0
    }

    pub fn shifted(&self, shift: &[f32]) -> Self {
        Self::normalised(&Vec::from_iter(self.0.iter().zip(shift).map(|(value, shift)| value + shift)))
    }

    pub fn cosine(&self, other: &Embedding) -> f32 {
        dot(&self.0, &other.0)
    }
}

pub fn mean_of<'a>(embeddings: impl IntoIterator<Item = &'a Embedding>) -> Vec<f32> {
    let (mut sums, mut count) = (vec![0.0; CLIP_WIDTH], 0f32);
    for embedding in embeddings {
        sums.iter_mut().zip(embedding.values()).for_each(|(sum, value)| *sum += value);
        count += 1.0;
    }
    sums.into_iter().map(|sum| sum / count.max(1.0)).collect()
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    // Separate running sums let the compiler vectorise, which it may not do to one float sum.
    let ((a_lanes, a_rest), (b_lanes, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a_lanes.iter().zip(b_lanes) {
        for lane in 0..16 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
