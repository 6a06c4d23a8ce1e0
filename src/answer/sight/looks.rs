//! Several views of one thing as one, so that each is read once, however many phrases it is compared with.

use crate::embedding::{CLIP_WIDTH, Embedding, dot};
use crate::memory::Glimpse;

/// The means over its views, in which larger ones count for more.
pub(super) struct Looks {
    picture: [f32; CLIP_WIDTH],
    bar: f32,
}

impl Looks {
    pub fn of(views: &[Glimpse]) -> Self {
        let area = |glimpse: &Glimpse| glimpse.view.rect.area().max(1e-6);
        let (total, mut looks) = (views.iter().map(area).sum::<f32>(), Self { picture: [0.0; CLIP_WIDTH], bar: 0.0 });
        for view in views {
            let weight = area(view) / total;
            looks.picture.iter_mut().zip(view.embedding().values()).for_each(|(mean, value)| *mean += weight * value);
            looks.bar += weight * view.bar;
        }
        looks
    }

    /// Cosines are small, so they are used in hundredths.
    pub fn points(&self, text: &Embedding) -> f32 {
        100.0 * dot(text.values(), &self.picture)
    }

    /// How near a text comes to the words that fit the pictures best.
    pub fn margin(&self, text: &Embedding) -> f32 {
        self.points(text) - 100.0 * self.bar
    }
}
