//! The colours of an object's pixels, kept apart for what is worn above and below the waist.

use fast_image_resize::FilterType;
use serde::{Deserialize, Serialize};

use crate::knowledge::Colour;
use crate::picture::{Picture, Rect};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Band {
    Upper,
    Lower,
    Whole,
}

/// Each band's part of a box. The margins are mostly background.
const PARTS: [Rect; 3] = [
    Rect { left: 0.19, top: 0.2, right: 0.81, bottom: 0.5 },
    Rect { left: 0.25, top: 0.55, right: 0.75, bottom: 0.85 },
    Rect { left: 0.12, top: 0.2, right: 0.88, bottom: 0.85 },
];
/// What is left of the older views with each new one, so that a change of light is followed.
const FADING: f32 = 0.995;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Palette {
    shares: [[f32; Colour::COUNT]; 3],
    weight: f32,
}

impl Palette {
    /// Large views count for more, and those that the picture's edge cuts for less.
    pub fn add(&mut self, picture: &Picture, rect: Rect) {
        let weight = rect.area().max(1e-6) * if rect.touches_border() { 0.2 } else { 1.0 };
        self.weight = FADING * self.weight + weight;
        let novelty = weight / self.weight;
        for (shares, part) in self.shares.iter_mut().zip(PARTS) {
            let sample = picture.resized(rect.part(part), [10, 10], FilterType::Box);
            let pixels = sample.rgb().as_chunks().0;
            shares.iter_mut().for_each(|share| *share *= 1.0 - novelty);
            for &pixel in pixels {
                shares[Colour::of_pixel(pixel) as usize] += novelty / pixels.len() as f32;
            }
        }
    }

    pub fn of(picture: &Picture, rect: Rect) -> Self {
        let mut palette = Self::default();
        palette.add(picture, rect);
        palette
    }

    /// From 0 for the same colours to 1 for none in common.
    pub fn difference(&self, other: &Palette) -> f32 {
        let pairs = self.shares.as_flattened().iter().zip(other.shares.as_flattened());
        pairs.map(|(own, others)| (own - others).abs()).sum::<f32>() / (2 * PARTS.len()) as f32
    }

    pub fn share(&self, band: Band, colour: Colour) -> f32 {
        self.shares[band as usize][colour as usize]
    }
}
