//! Made-up pictures and clips, for when the benchmark is given none.

use std::path::Path;

use anyhow::Result;
use fast_image_resize::FilterType;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::ingest::write_clip;
use crate::picture::{Picture, Rect};

const SIZE: [u32; 2] = [640, 360];
const FRAMES_A_SECOND: u64 = 25;
const SECONDS: u64 = 12;

/// Patches of colour.
pub fn picture(seed: u64) -> Picture {
    let mut random = SmallRng::seed_from_u64(seed);
    Picture::new(16, 9, (0..16 * 9 * 3).map(|_| random.random()).collect()).resized(
        Rect::WHOLE,
        SIZE,
        FilterType::Bilinear,
    )
}

/// A dark block crosses the picture for a third of the time.
pub fn made_up_clip(path: &Path) -> Result<()> {
    let (scene, frames) = (picture(1), SECONDS * FRAMES_A_SECOND);
    let frame = |index: u64| {
        let block = Rect::around([3.0 * index as f32 / frames as f32 - 1.0, 0.6], [0.08, 0.4]);
        let mut picture = scene.clone();
        for (at, pixel) in (0..).zip(picture.pixels_mut()) {
            if block.contains([((at % SIZE[0]) as f32 + 0.5) / SIZE[0] as f32, (at / SIZE[0]) as f32 / SIZE[1] as f32])
            {
                *pixel = [20, 20, 40];
            }
        }
        picture
    };
    write_clip(path, FRAMES_A_SECOND, (0..frames).map(frame))
}

/// The picture with nothing changing but a sensor's noise.
pub fn still_clip(path: &Path, scene: &Picture) -> Result<()> {
    let (scene, mut random) = (scene.resized(Rect::WHOLE, SIZE, FilterType::Bilinear), SmallRng::seed_from_u64(1));
    let frame = |_| {
        let mut picture = scene.clone();
        for pixel in picture.pixels_mut() {
            let noise = random.random_range(-3..=3);
            *pixel = pixel.map(|shade| shade.saturating_add_signed(noise));
        }
        picture
    };
    write_clip(path, FRAMES_A_SECOND, (0..SECONDS * FRAMES_A_SECOND).map(frame))
}
