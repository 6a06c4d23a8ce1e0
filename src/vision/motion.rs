//! The motion gate: what has changed between two small copies of the picture.

use fast_image_resize::FilterType;

use crate::picture::{Picture, Rect};

pub const WIDTH: usize = 128;
pub const HEIGHT: usize = 96;
const GRID: usize = 4;
pub const MOTION_CELLS: usize = GRID * GRID;

/// Of 255. Sensor and codec noise stays below this once it is averaged into a thumbnail.
pub const NOISE: f32 = 14.0;
/// About a distant person's step.
const FEWEST_CHANGED_PIXELS: usize = 4;

#[derive(Clone)]
pub struct Thumbnail(Picture);

impl Thumbnail {
    pub fn of(picture: &Picture) -> Self {
        Self(picture.resized(Rect::WHOLE, [WIDTH as u32, HEIGHT as u32], FilterType::Box))
    }

    pub fn pixels(&self) -> &[[u8; 3]] {
        self.0.rgb().as_chunks().0
    }

    /// As an infrared picture is, though it may have an even tint, and a coloured caption.
    pub fn is_colourless(&self) -> bool {
        let tint = |&[red, green, blue]: &[u8; 3]| [red, blue].map(|channel| f32::from(channel) - f32::from(green));
        let count = self.pixels().len() as f32;
        let mean = [0, 1].map(|axis| self.pixels().iter().map(|pixel| tint(pixel)[axis]).sum::<f32>() / count);
        let is_coloured = |pixel: &&[u8; 3]| (0..2).any(|axis| (tint(pixel)[axis] - mean[axis]).abs() > 5.0);
        (self.pixels().iter().filter(is_coloured).count() as f32) < 0.005 * count
    }

    pub fn change_from(&self, earlier: &Thumbnail) -> Change {
        let differences =
            || self.0.rgb().iter().zip(earlier.0.rgb()).map(|(&now, &then)| f32::from(now) - f32::from(then));
        // A cloud or an exposure step shifts every pixel alike. A large shift is a change in itself.
        let shift = (differences().sum::<f32>() / self.0.rgb().len() as f32).clamp(-2.0 * NOISE, 2.0 * NOISE);
        let changed: Vec<bool> = differences().map(|difference| (difference - shift).abs() > NOISE).collect();
        Change(changed.chunks(3).map(|channels| channels.contains(&true)).collect())
    }
}

/// Which of a thumbnail's pixels differ.
pub struct Change(Vec<bool>);

impl Change {
    fn count(&self) -> usize {
        self.0.iter().filter(|&&changed| changed).count()
    }

    pub fn is_motion(&self) -> bool {
        self.count() >= FEWEST_CHANGED_PIXELS
    }

    pub fn share(&self) -> f32 {
        self.count() as f32 / self.0.len() as f32
    }

    /// The changed share of each cell of a coarse grid.
    pub fn by_cell(&self) -> [f32; MOTION_CELLS] {
        let mut cells = [0.0; MOTION_CELLS];
        for index in (0..self.0.len()).filter(|&index| self.0[index]) {
            let (column, row) = (index % WIDTH * GRID / WIDTH, index / WIDTH * GRID / HEIGHT);
            cells[row * GRID + column] += MOTION_CELLS as f32 / self.0.len() as f32;
        }
        cells
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scene(shade: impl Fn(u32, u32) -> u8) -> Thumbnail {
        let rgb = (0..360).flat_map(|y| (0..640).map(move |x| (x, y))).flat_map(|(x, y)| [shade(x, y); 3]).collect();
        Thumbnail::of(&Picture::new(640, 360, rgb))
    }

    #[test]
    fn a_small_figure_is_motion_but_noise_and_a_cloud_are_not() {
        let empty = scene(|_, _| 120);
        assert!(!scene(|x, y| 105 + ((x * 7 + y * 13) % 31) as u8).change_from(&empty).is_motion());
        assert!(!scene(|_, _| 95).change_from(&empty).is_motion());

        let figure =
            scene(|x, y| if (500..510).contains(&x) && (20..45).contains(&y) { 60 } else { 120 }).change_from(&empty);
        assert!(figure.is_motion());
        let moved: Vec<_> = (0..MOTION_CELLS).filter(|&cell| figure.by_cell()[cell] > 0.0).collect();
        assert_eq!(moved, [3]);
    }
}
