//! What the scene looks like when nothing is in it, and so the changed regions that the detector did not explain.

use super::motion::{Change, NOISE, Thumbnail, blobs, bounds, neighbours, pixels_in};
use crate::picture::Rect;

/// With more than this share changed, it is the light or the camera that has moved.
const MOST_CHANGE: f32 = 0.3;
const FEWEST_PIXELS: usize = 14;
/// Per second: how fast the background follows slow change.
const LEARNING_RATE: f32 = 0.15;
/// A change that has stood for this long is part of the background.
const ABSORBED_SECONDS: f32 = 4.0;
/// By then whoever took a thing has stepped away.
const SETTLED_SECONDS: f32 = 1.5;

#[derive(Clone, Copy, Default)]
struct Pixel {
    usual: [f32; 3],
    last: [f32; 3],
    /// How much it flickers from frame to frame, as leaves and water do.
    restlessness: f32,
    still_seconds: f32,
    /// How long it has looked as usual, with nothing tracked on it.
    usual_seconds: f32,
    /// Its usual colour is that of an object that was there from the start, and will not be missed.
    borrowed: bool,
}

impl Pixel {
    fn is_changed(&self, now: [f32; 3]) -> bool {
        difference(now, self.usual) > NOISE + 3.0 * self.restlessness
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Region {
    /// Something is there that was not.
    Appeared { rect: Rect, moving: bool },
    /// Something that was part of the background has gone. It is reported once.
    Vanished(Rect),
}

#[derive(Default)]
pub struct Background(Vec<Pixel>);

impl Background {
    /// Regions that touch one of the `explained` boxes are that object, or its shadow.
    pub fn update(&mut self, thumbnail: &Thumbnail, elapsed: f32, explained: &[Rect]) -> Vec<Region> {
        let now: Vec<[f32; 3]> = thumbnail.pixels().iter().map(|pixel| pixel.map(f32::from)).collect();
        let gain = self.gain(thumbnail);
        self.0.iter_mut().for_each(|pixel| pixel.usual = pixel.usual.map(|shade| shade * gain));

        let mut changed: Vec<bool> = (self.0.iter().zip(&now)).map(|(pixel, &now)| pixel.is_changed(now)).collect();
        if self.0.is_empty()
            || changed.iter().filter(|&&changed| changed).count() as f32 > MOST_CHANGE * now.len() as f32
        {
            self.0 = now.into_iter().map(|now| Pixel { usual: now, last: now, ..Pixel::default() }).collect();
            return Vec::new();
        }

        let mut covered = vec![false; now.len()];
        explained.iter().flat_map(|rect| pixels_in(rect.grown(1.2))).for_each(|index| covered[index] = true);
        for rect in explained {
            let inside = Vec::from_iter(pixels_in(*rect));
            if 10 * inside.iter().filter(|&&index| changed[index]).count() < inside.len() {
                inside.into_iter().for_each(|index| self.0[index].borrowed = true);
            }
        }
        let rate = (LEARNING_RATE * elapsed).min(1.0);
        for (index, (pixel, &now)) in self.0.iter_mut().zip(&now).enumerate() {
            let step = difference(now, pixel.last);
            pixel.last = now;
            pixel.usual_seconds = if changed[index] || covered[index] { 0.0 } else { pixel.usual_seconds + elapsed };
            if covered[index] {
                pixel.still_seconds = 0.0;
                continue;
            }
            if std::mem::take(&mut pixel.borrowed) {
                (pixel.usual, changed[index]) = (now, false);
            }
            pixel.still_seconds = if step > NOISE { 0.0 } else { pixel.still_seconds + elapsed };
            pixel.restlessness += 0.5 * rate * (step.min(NOISE) - pixel.restlessness);
            let pull = if changed[index] { f32::from(pixel.still_seconds > ABSORBED_SECONDS) } else { rate };
            pixel.usual = [0, 1, 2].map(|channel| pixel.usual[channel] + pull * (now[channel] - pixel.usual[channel]));
        }

        let mut regions = Vec::new();
        for blob in blobs(&changed) {
            if blob.iter().any(|&index| covered[index]) {
                // It may be a bag at someone's feet, which must still be news when they walk away.
                blob.iter().for_each(|&index| self.0[index].still_seconds = 0.0);
            } else if blob.len() >= FEWEST_PIXELS {
                regions.extend(self.region(&blob, &changed));
            }
        }
        regions
    }

    /// What is not as usual. It learns nothing.
    pub fn foreground(&self, thumbnail: &Thumbnail) -> Change {
        let gain = self.gain(thumbnail);
        let is_changed = |(pixel, now): (&Pixel, &[u8; 3])| {
            Pixel { usual: pixel.usual.map(|shade| shade * gain), ..*pixel }.is_changed(now.map(f32::from))
        };
        Change(self.0.iter().zip(thumbnail.pixels()).map(is_changed).collect())
    }

    /// Exposure scales every pixel alike, and the median ratio is blind to whatever is passing.
    fn gain(&self, thumbnail: &Thumbnail) -> f32 {
        let ratio = |(pixel, now): (&Pixel, &[u8; 3])| (total(now.map(f32::from)) + 30.0) / (total(pixel.usual) + 30.0);
        let mut ratios = Vec::from_iter(self.0.iter().zip(thumbnail.pixels()).step_by(7).map(ratio));
        let middle = ratios.len() / 2;
        if ratios.is_empty() { 1.0 } else { *ratios.select_nth_unstable_by(middle, f32::total_cmp).1 }
    }

    /// How long what is now in this box has been there, if it is part of the background.
    pub fn has_stood(&self, thumbnail: &Thumbnail, rect: Rect) -> Option<f32> {
        let inside = Vec::from_iter(
            pixels_in(rect).filter_map(|index| Some((self.0.get(index)?, thumbnail.pixels()[index].map(f32::from)))),
        );
        let changed = inside.iter().filter(|(pixel, now)| pixel.is_changed(*now)).count();
        let mut seconds = Vec::from_iter(inside.iter().map(|(pixel, _)| pixel.usual_seconds));
        seconds.sort_by(f32::total_cmp);
        (inside.len() >= FEWEST_PIXELS && 12 * changed < inside.len()).then(|| seconds[seconds.len() / 5])
    }

    fn region(&mut self, blob: &[usize], changed: &[bool]) -> Option<Region> {
        let rect = bounds(blob)?;
        let share_still_for = |seconds: f32| {
            blob.iter().filter(|&&index| self.0[index].still_seconds >= seconds).count() as f32 / blob.len() as f32
        };
        // An object has an outline in the picture where it is, and none in the picture where it is not.
        let outline = |shade: fn(&Pixel) -> [f32; 3]| -> f32 {
            let edges = blob
                .iter()
                .flat_map(|&index| neighbours(index).filter(|&other| !changed[other]).map(move |other| (index, other)));
            edges.map(|(inner, outer)| difference(shade(&self.0[inner]), shade(&self.0[outer]))).sum()
        };
        if outline(|pixel| pixel.last) > outline(|pixel| pixel.usual) {
            return Some(Region::Appeared { rect, moving: share_still_for(f32::MIN_POSITIVE) < 0.85 });
        }
        (share_still_for(SETTLED_SECONDS) > 0.9).then(|| {
            blob.iter().for_each(|&index| self.0[index].usual = self.0[index].last);
            Region::Vanished(rect)
        })
    }
}

fn total(shades: [f32; 3]) -> f32 {
    shades.iter().sum()
}

fn difference(a: [f32; 3], b: [f32; 3]) -> f32 {
    (0..3).map(|channel| (a[channel] - b[channel]).abs()).fold(0.0, f32::max)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::picture::Picture;
    use crate::vision::motion::{HEIGHT, WIDTH, place_of};

    const PARCEL: Rect = Rect { left: 0.25, top: 0.5, right: 0.375, bottom: 0.625 };

    fn scene(light: f32, parcel: bool) -> Thumbnail {
        let shade =
            |index: usize| light * if parcel && PARCEL.contains(place_of(index).centre()) { 180.0 } else { 90.0 };
        let rgb = (0..WIDTH * HEIGHT).flat_map(|index| [shade(index) as u8; 3]).collect();
        Thumbnail::of(&Picture::new(WIDTH as u32, HEIGHT as u32, rgb))
    }

    fn watch(background: &mut Background, scene: &Thumbnail, explained: &[Rect]) -> Vec<Region> {
        (0..24).flat_map(|_| background.update(scene, 0.25, explained)).collect()
    }

    #[test]
    fn a_parcel_appears_and_vanishes_but_a_cloud_does_neither() {
        let mut background = Background::default();
        assert_eq!([1.0, 0.7].map(|light| watch(&mut background, &scene(light, false), &[])), [[], []]);
        assert_eq!(watch(&mut background, &scene(0.7, true), &[PARCEL]), []);
        let appeared = watch(&mut background, &scene(0.7, true), &[]);
        assert!(matches!(appeared[0], Region::Appeared { rect, moving: false } if rect.iou(&PARCEL) > 0.99));
        let vanished = watch(&mut background, &scene(1.0, false), &[]);
        assert!(matches!(vanished[..], [Region::Vanished(rect)] if rect.iou(&PARCEL) > 0.99), "{vanished:?}");
    }
}
