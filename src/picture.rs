//! Pictures, and boxes within them.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use serde::{Deserialize, Serialize};

/// Left, top, right and bottom, from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rect {
    pub left: f32,
    pub top: f32,
    pub right: f32,
    pub bottom: f32,
}

impl Rect {
    pub const WHOLE: Rect = Rect { left: 0.0, top: 0.0, right: 1.0, bottom: 1.0 };

    /// The part of a box with this centre and size that lies inside the picture.
    pub fn around([x, y]: [f32; 2], [width, height]: [f32; 2]) -> Self {
        let [left, top, right, bottom] =
            [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0].map(|edge| edge.clamp(0.0, 1.0));
        Self { left, top, right, bottom }
    }

    pub fn edges(&self) -> [f32; 4] {
        [self.left, self.top, self.right, self.bottom]
    }

    pub fn centre(&self) -> [f32; 2] {
        [(self.left + self.right) / 2.0, (self.top + self.bottom) / 2.0]
    }

    pub fn size(&self) -> [f32; 2] {
        [self.right - self.left, self.bottom - self.top]
    }

    pub fn area(&self) -> f32 {
        let [width, height] = self.size();
        width * height
    }

    /// The side of a square of equal area: the unit in which an object's movement is judged.
    pub fn scale(&self) -> f32 {
        self.area().sqrt().max(1e-3)
    }

    pub fn distance(&self, other: &Rect) -> f32 {
        let ([x, y], [other_x, other_y]) = (self.centre(), other.centre());
        ((x - other_x).powi(2) + (y - other_y).powi(2)).sqrt()
    }

    pub fn shared_area(&self, other: &Rect) -> f32 {
        let width = self.right.min(other.right) - self.left.max(other.left);
        let height = self.bottom.min(other.bottom) - self.top.max(other.top);
        width.max(0.0) * height.max(0.0)
    }

    pub fn iou(&self, other: &Rect) -> f32 {
        let shared = self.shared_area(other);
        shared / (self.area() + other.area() - shared).max(f32::MIN_POSITIVE)
    }

    /// As two people at one distance are.
    pub fn is_sized_like(&self, other: &Rect) -> bool {
        (self.size()[1] / other.size()[1]).ln().abs() < 0.2
            && (self.bottom - other.bottom).abs() < 0.15 * self.size()[1]
    }

    /// Height over width.
    pub fn slimness(&self) -> f32 {
        let [width, height] = self.size();
        height.max(1e-3) / width.max(1e-3)
    }

    /// Where the object meets the ground.
    pub fn foot(&self) -> [f32; 2] {
        [self.centre()[0], self.bottom]
    }

    pub fn contains(&self, [x, y]: [f32; 2]) -> bool {
        (self.left..=self.right).contains(&x) && (self.top..=self.bottom).contains(&y)
    }

    pub fn holds_most_of(&self, other: &Rect) -> bool {
        self.shared_area(other) > 0.8 * other.area()
    }

    pub fn grown(&self, factor: f32) -> Rect {
        Rect::around(self.centre(), self.size().map(|side| side * factor))
    }

    /// The smallest box that holds both.
    pub fn joined(&self, other: &Rect) -> Rect {
        let (left, top) = (self.left.min(other.left), self.top.min(other.top));
        Rect { left, top, right: self.right.max(other.right), bottom: self.bottom.max(other.bottom) }
    }

    /// `part` is given as if this box were the whole picture.
    pub fn part(&self, part: Rect) -> Rect {
        let ([x, y], [width, height]) = (part.centre(), self.size());
        Rect::around([self.left + x * width, self.top + y * height], [part.size()[0] * width, part.size()[1] * height])
    }

    pub fn touches_border(&self) -> bool {
        self.left.min(self.top) < 0.02 || self.right.max(self.bottom) > 0.98
    }
}

/// Positive on one side of the line and negative on the other: twice the area of their triangle.
pub fn side_of([from, to]: [[f32; 2]; 2], [x, y]: [f32; 2]) -> f32 {
    (to[0] - from[0]) * (y - from[1]) - (to[1] - from[1]) * (x - from[0])
}

/// Tightly packed 8-bit RGB.
#[derive(Clone)]
pub struct Picture {
    width: u32,
    height: u32,
    rgb: Vec<u8>,
}

impl Picture {
    pub fn new(width: u32, height: u32, rgb: Vec<u8>) -> Self {
        assert!(width > 0 && height > 0 && rgb.len() == (width * height * 3) as usize, "not {width}x{height} RGB");
        Self { width, height, rgb }
    }

    pub fn size(&self) -> [u32; 2] {
        [self.width, self.height]
    }

    pub fn rgb(&self) -> &[u8] {
        &self.rgb
    }

    pub fn pixels_mut(&mut self) -> &mut [[u8; 3]] {
        self.rgb.as_chunks_mut().0
    }

    /// Resamples `region` to `width` × `height`, with antialiasing as Pillow does it.
    pub fn resized(&self, region: Rect, [width, height]: [u32; 2], filter: FilterType) -> Picture {
        let pixels = |start: f32, end: f32, length: u32| {
            let first = ((start * length as f32).round() as u32).min(length - 1);
            let end = ((end * length as f32).round() as u32).clamp(first + 1, length);
            (f64::from(first), f64::from(end - first))
        };
        let (left, across) = pixels(region.left, region.right, self.width);
        let (top, down) = pixels(region.top, region.bottom, self.height);
        let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter)).crop(left, top, across, down);

        let mut rgb = vec![0; (width * height * 3) as usize];
        let source = TypedImageRef::<U8x3>::from_buffer(self.width, self.height, &self.rgb).expect("checked in new");
        let mut target = TypedImage::<U8x3>::from_buffer(width, height, &mut rgb).expect("sized above");
        Resizer::new().resize_typed(&source, &mut target, &options).expect("the crop lies inside the picture");
        Picture::new(width, height, rgb)
    }

    /// With its shades stretched, if they span little, as at night or in fog.
    pub fn levelled(&self) -> Option<Picture> {
        let mut shades: Vec<u8> = self.rgb.iter().copied().step_by((self.rgb.len() / 10_000) * 3 + 1).collect();
        shades.sort_unstable();
        let [dark, light] = [0.01, 0.99].map(|share| f32::from(shades[(share * shades.len() as f32) as usize]));
        let gain = (235.0 / (light - dark).max(1.0)).min(3.0);
        let table: [u8; 256] = std::array::from_fn(|shade| (10.0 + gain * (shade as f32 - dark)) as u8);
        (gain > 1.5)
            .then(|| Picture { rgb: self.rgb.iter().map(|&shade| table[usize::from(shade)]).collect(), ..*self })
    }

    /// One plane for each channel, as `(value / 255 - mean) / deviation`.
    pub fn planes(&self, mean: [f32; 3], deviation: [f32; 3]) -> Vec<f32> {
        let mut planes = Vec::with_capacity(self.rgb.len());
        for channel in 0..3 {
            let table: [f32; 256] =
                std::array::from_fn(|shade| (shade as f32 / 255.0 - mean[channel]) / deviation[channel]);
            planes.extend(self.rgb.as_chunks::<3>().0.iter().map(|pixel| table[usize::from(pixel[channel])]));
        }
        planes
    }

    pub fn jpeg(&self) -> Vec<u8> {
        let mut jpeg = Vec::new();
        jpeg_encoder::Encoder::new(&mut jpeg, 75)
            .encode(&self.rgb, self.width as u16, self.height as u16, jpeg_encoder::ColorType::Rgb)
            .expect("ingest keeps pictures within JPEG's limits");
        jpeg.shrink_to_fit();
        jpeg
    }
}

/// `size` scaled so that its longer side is `longest`.
pub fn fit(size: [u32; 2], longest: u32) -> [u32; 2] {
    let factor = f64::from(longest) / f64::from(size[0].max(size[1]));
    size.map(|side| ((f64::from(side) * factor).round() as u32).max(1))
}
