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

    pub fn copy_from(&mut self, other: &Thumbnail, region: Rect) {
        pixels_in(region).for_each(|index| self.0.pixels_mut()[index] = other.pixels()[index]);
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
        let total = |thumbnail: &Thumbnail| thumbnail.0.rgb().iter().map(|&shade| i32::from(shade)).sum::<i32>();
        // A cloud or an exposure step shifts every pixel alike. A large shift is a change in itself.
        let shift =
            ((total(self) - total(earlier)) as f32 / self.0.rgb().len() as f32).clamp(-2.0 * NOISE, 2.0 * NOISE);
        let differs = |now: u8, then: u8| (f32::from(now) - f32::from(then) - shift).abs() > NOISE;
        let pairs = self.pixels().iter().zip(earlier.pixels());
        Change(
            pairs
                .map(|(now, then)| differs(now[0], then[0]) | differs(now[1], then[1]) | differs(now[2], then[2]))
                .collect(),
        )
    }
}

/// Which of a thumbnail's pixels differ.
pub struct Change(pub Vec<bool>);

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

    pub fn and(&self, other: &Change) -> Change {
        Change(self.0.iter().zip(&other.0).map(|(own, others)| own & others).collect())
    }

    pub fn share_in(&self, rect: Rect) -> f32 {
        let (changed, all) =
            pixels_in(rect).fold((0, 0), |(changed, all), index| (changed + u32::from(self.0[index]), all + 1));
        changed as f32 / all.max(1) as f32
    }

    /// Leaves out the objects in these boxes, with their shadows.
    pub fn share_outside(&self, objects: &[&[Rect]]) -> f32 {
        self.without(objects.iter().copied().flatten().map(|rect| rect.grown(1.3))).share()
    }

    fn without(&self, boxes: impl Iterator<Item = Rect>) -> Change {
        let mut changed = self.0.clone();
        boxes.flat_map(pixels_in).for_each(|index| changed[index] = false);
        Change(changed)
    }

    /// The boxes of the changes that lie outside all of these.
    pub fn patches_outside(&self, explained: &[Rect]) -> Vec<Rect> {
        blobs(&self.without(explained.iter().copied()).0)
            .iter()
            .filter(|blob| blob.len() >= FEWEST_CHANGED_PIXELS)
            .filter_map(|blob| bounds(blob))
            .collect()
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

/// Each group of marked pixels that touch.
pub fn blobs(marked: &[bool]) -> Vec<Vec<usize>> {
    let (mut unvisited, mut blobs) = (marked.to_vec(), Vec::new());
    for seed in 0..marked.len() {
        if std::mem::take(&mut unvisited[seed]) {
            let (mut blob, mut spread) = (vec![seed], 0);
            while let Some(&pixel) = blob.get(spread) {
                blob.extend(neighbours(pixel).filter(|&other| std::mem::take(&mut unvisited[other])));
                spread += 1;
            }
            blobs.push(blob);
        }
    }
    blobs
}

pub fn bounds(blob: &[usize]) -> Option<Rect> {
    blob.iter().map(|&index| place_of(index)).reduce(|a, b| a.joined(&b))
}

pub fn place_of(index: usize) -> Rect {
    let size = [1.0 / WIDTH as f32, 1.0 / HEIGHT as f32];
    Rect::around([((index % WIDTH) as f32 + 0.5) * size[0], ((index / WIDTH) as f32 + 0.5) * size[1]], size)
}

pub fn pixels_in(rect: Rect) -> impl Iterator<Item = usize> {
    let between = |from: f32, to: f32, length: usize| {
        (from * length as f32).round() as usize..(to * length as f32).round() as usize
    };
    between(rect.top, rect.bottom, HEIGHT)
        .flat_map(move |row| between(rect.left, rect.right, WIDTH).map(move |column| row * WIDTH + column))
}

pub fn neighbours(index: usize) -> impl Iterator<Item = usize> {
    let within = |at: usize, length: usize| at.saturating_sub(1)..(at + 2).min(length);
    within(index / WIDTH, HEIGHT)
        .flat_map(move |row| within(index % WIDTH, WIDTH).map(move |column| row * WIDTH + column))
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
