//! The colours in a box, on a coarse grid and by name.

use fast_image_resize::FilterType;

use crate::picture::{Picture, Rect};
use crate::vision::Palette;

pub struct Look {
    grid: Picture,
    pub palette: Palette,
}

impl Look {
    pub fn of(picture: &Picture, rect: Rect) -> Self {
        Self { grid: picture.resized(rect, [6, 8], FilterType::Box), palette: Palette::of(picture, rect) }
    }

    pub fn difference(&self, other: &Look) -> f32 {
        let total: u32 = self.grid.rgb().iter().zip(other.grid.rgb()).map(|(a, b)| u32::from(a.abs_diff(*b))).sum();
        total as f32 / 255.0 / self.grid.rgb().len() as f32
    }

    /// Judged against its own contrast, since a grey cat leaving a grey night changes little.
    pub fn is_unchanged_in(&self, later: &Look) -> bool {
        let shades = || self.grid.rgb().iter().map(|&shade| f32::from(shade) / 255.0);
        let mean = shades().sum::<f32>() / shades().len() as f32;
        let contrast = shades().map(|shade| (shade - mean).abs()).sum::<f32>() / shades().len() as f32;
        self.difference(later) < (0.3 * contrast).min(0.04)
    }
}
