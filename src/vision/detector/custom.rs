//! The steps before and after a user's own ONNX detector.

use anyhow::{Context, Result, bail, ensure};
use fast_image_resize::FilterType;

use super::Detection;
use super::layouts::{Output, Raw};
use crate::config::{self, Layout};
use crate::knowledge::Label;
use crate::models::{Array, Model};
use crate::picture::{Picture, Rect};
use crate::scores::{logistic, odds};
use crate::vision::tracker::STARTING_SCORE;

/// The grey that every YOLO is trained to take for padding.
const PADDING: f32 = 114.0;
/// The tracker's thresholds are on DETR's scale, where scores spread twice as far.
const SPREAD: f32 = 2.0;
const FAINTEST: f32 = 0.05;
/// Of the boxes that a YOLO gives for one object, all but the best are dropped.
const SAME_OBJECT: f32 = 0.5;
const MOST_CANDIDATES: usize = 1000;

pub struct Custom {
    pub size: [u32; 2],
    /// Whether the graph wants to be told the size at which to give its boxes.
    takes_size: bool,
    pub layout: Layout,
    output: Output,
    pub labels: Vec<Label>,
    threshold: f32,
}

impl Custom {
    /// Runs the model once, to learn the shapes that it gives. `side` is for one that takes any size.
    pub fn of(model: &mut Model, settings: &config::Detector, side: u32) -> Result<Self> {
        let shapes = Vec::from_iter(model.inputs.iter().map(|port| &port.shape[..]));
        let ([[_, Some(3) | None, height, width]] | [[_, Some(3) | None, height, width], [_, _]]) = shapes[..] else {
            bail!("its input must be pictures of [batch, 3, height, width], and is {}", model.inputs[0]);
        };
        let size = [width, height].map(|fixed| fixed.map_or(side.next_multiple_of(32), |side| side as u32));
        let names = match (&settings.labels, model.note("names")) {
            (Some(path), _) => {
                std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?
            }
            // Ultralytics notes them as `{0: 'person', 1: 'bicycle'}`.
            (None, Some(noted)) => noted.trim_matches(['{', '}']).replace(", ", "\n"),
            (None, None) => Vec::from_iter(Label::all().filter(|it| it.is_detectable()).map(Label::name)).join("\n"),
        };
        let labels = Vec::from_iter(names.lines().filter_map(name_in).map(|name| Label::adopt(&name)));
        ensure!(!labels.is_empty(), "`detector.labels` has no names in it");

        let takes_size = shapes.len() == 2;
        let blank = Picture::new(1, 1, vec![0; 3]);
        let trial = model.run(&inputs(&blank, Rect::WHOLE, size, Layout::RtDetr, takes_size).0)?;
        let (output, usual) = Output::of(&model.outputs, &trial, size, labels.len())?;
        let layout = settings.layout.unwrap_or(usual);
        Ok(Self { size, takes_size, layout, output, labels, threshold: settings.threshold.0 })
    }

    /// With the part of the input that the picture fills.
    pub fn inputs(&self, picture: &Picture, region: Rect) -> (Vec<Array>, [f32; 2]) {
        inputs(picture, region, self.size, self.layout, self.takes_size)
    }

    pub fn candidates(&self, outputs: &[Array], filled: [f32; 2]) -> Vec<Detection> {
        let mut found = self.output.read(outputs, self.size, FAINTEST);
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut kept: Vec<Detection> = Vec::new();
        for Raw { class, score, centre, size } in found.into_iter().take(MOST_CANDIDATES) {
            let [centre, size] = [centre, size].map(|pair| [0, 1].map(|axis| pair[axis] / filled[axis]));
            let (rect, Some(&label)) = (Rect::around(centre, size), self.labels.get(class)) else { continue };
            if rect.area() > 0.0 && !kept.iter().any(|it| it.label == label && it.rect.iou(&rect) > SAME_OBJECT) {
                let score = logistic(odds(STARTING_SCORE) + SPREAD * (odds(score) - odds(self.threshold)));
                kept.push(Detection { label, score, rect });
            }
        }
        kept
    }
}

fn inputs(picture: &Picture, region: Rect, size: [u32; 2], layout: Layout, takes_size: bool) -> (Vec<Array>, [f32; 2]) {
    // The YOLOs keep a picture's shape and pad it, and the DETRs stretch it.
    let shown = [0, 1].map(|axis| region.size()[axis] * picture.size()[axis] as f32);
    let zoom = (size[0] as f32 / shown[0]).min(size[1] as f32 / shown[1]);
    let inner = [0, 1].map(|axis| match layout {
        Layout::RtDetr => size[axis],
        _ => ((zoom * shown[axis]).round() as u32).clamp(1, size[axis]),
    });
    let (order, unit) = if layout == Layout::Yolox { ([2, 1, 0], 1.0) } else { ([0, 1, 2], 255.0) };
    let planes = picture.resized(region, inner, FilterType::Bilinear).planes([0.0; 3], [unit / 255.0; 3]);

    let [width, height] = size.map(|side| side as usize);
    let mut values = vec![PADDING / unit; 3 * width * height];
    for (plane, channel) in values.chunks_mut(width * height).zip(order) {
        let rows = planes.chunks(inner[0] as usize).skip(channel * inner[1] as usize).take(inner[1] as usize);
        plane.chunks_mut(width).zip(rows).for_each(|(place, row)| place[..row.len()].copy_from_slice(row));
    }
    let mut arrays = vec![Array { shape: vec![1, 3, height, width], values }];
    arrays.extend(takes_size.then(|| Array { shape: vec![1, 2], values: size.map(|side| side as f32).into() }));
    (arrays, [0, 1].map(|axis| inner[axis] as f32 / size[axis] as f32))
}

/// A line of a labels file, which may be numbered, as Frigate's are, or quoted.
fn name_in(line: &str) -> Option<String> {
    let line = line.trim_start_matches('\u{feff}').trim();
    let numbered = line.split_once([' ', '\t', ':']).filter(|(number, _)| number.parse::<u32>().is_ok());
    let name = numbered.map_or(line, |(_, name)| name).trim_matches([' ', '\t', '\'', '"']);
    (!name.is_empty()).then(|| name.to_lowercase().replace(['_', '-'], " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_read_as_people_save_them() {
        let lines = ["\u{feff}Person", "1  bicycle\r", "2: 'Hard_Hat'", "  ", "4x4"];
        assert_eq!(Vec::from_iter(lines.into_iter().filter_map(name_in)), ["person", "bicycle", "hard hat", "4x4"]);
    }

    #[test]
    fn each_layout_gets_its_own_order_scale_and_padding() {
        let orange = Picture::new(4, 2, [255, 102, 0].repeat(8));
        let corners = |layout| {
            let (arrays, filled) = inputs(&orange, Rect::WHOLE, [4, 4], layout, false);
            let at =
                |pixel: usize| [0, 1, 2].map(|plane| (arrays[0].values[16 * plane + pixel] * 100.0).round() / 100.0);
            (at(0), at(15), filled)
        };
        assert_eq!(corners(Layout::Yolox), ([0.0, 102.0, 255.0], [114.0; 3], [1.0, 0.5]));
        assert_eq!(corners(Layout::Yolov8), ([1.0, 0.4, 0.0], [0.45; 3], [1.0, 0.5]));
        assert_eq!(corners(Layout::RtDetr), ([1.0, 0.4, 0.0], [1.0, 0.4, 0.0], [1.0, 1.0]));
    }
}
