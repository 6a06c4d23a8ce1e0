//! The ways in which published detectors lay out their results, told apart by their shapes.

use anyhow::{Result, bail};

use crate::config::Layout;
use crate::models::{Array, Port};
use crate::scores::{best, logistic};

const STRIDES: [u32; 3] = [8, 16, 32];
/// A detector with object queries has no more than this many, and one with a grid has more cells.
const MOST_QUERIES: usize = 1000;

/// A box in shares of the detector's input.
#[derive(Debug, PartialEq)]
pub struct Raw {
    pub class: usize,
    pub score: f32,
    pub centre: [f32; 2],
    pub size: [f32; 2],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    /// [1, n, 5 + classes]: centre and size, whether it is an object, and the classes. YOLOX's are relative to each
    /// cell of its grids, unless it was exported to decode them; YOLOv5's, v6's and v7's are in pixels.
    Objectness,
    /// [1, 4 + classes, n] or its transpose, in pixels: YOLOv8, v9, 11 and 12.
    Classes { by_row: bool },
    /// [1, n, 6]: corners in pixels, score and class. YOLOv10 and 26, or any YOLO with its suppression built in.
    Finished,
    /// [1, n, 4 + classes], in shares: Ultralytics' RT-DETR.
    Queries,
    /// The places of logits [1, n, classes] and boxes [1, n, 4] in shares: RT-DETR and D-FINE from transformers.
    Logits([usize; 2]),
    /// The places of labels [1, n], corners [1, n, 4] in pixels, and scores [1, n]: their authors' own exports.
    Listed([usize; 3]),
}

impl Output {
    /// With the layout whose inputs such a detector usually takes.
    pub fn of(ports: &[Port], trial: &[Array], size: [u32; 2], classes: usize) -> Result<(Self, Layout)> {
        let named = |word: &str| ports.iter().position(|port| port.name.to_lowercase().contains(word));
        if let [Some(labels), Some(boxes), Some(scores)] = ["label", "box", "score"].map(named)
            && trial[boxes].shape.last() == Some(&4)
        {
            return Ok((Self::Listed([labels, boxes, scores]), Layout::RtDetr));
        }
        if let [Some(logits), Some(boxes)] = ["logit", "box"].map(named)
            && trial[logits].shape.get(2) == Some(&classes)
            && trial[boxes].shape.get(2) == Some(&4)
        {
            return Ok((Self::Logits([logits, boxes]), Layout::RtDetr));
        }
        Ok(match trial[0].shape[..] {
            [1, rows, width] if width == 5 + classes && rows == cells(size).count() => {
                (Self::Objectness, Layout::Yolox)
            }
            [1, (MOST_QUERIES..), width] if width == 5 + classes => (Self::Objectness, Layout::Yolov5),
            [1, (MOST_QUERIES..), width] if width == 4 + classes => (Self::Classes { by_row: true }, Layout::Yolov8),
            [1, width, (MOST_QUERIES..)] if width == 4 + classes => (Self::Classes { by_row: false }, Layout::Yolov8),
            // With two classes these look alike, but only a box in pixels goes past 1.
            [1, _, width] if width == 4 + classes && trial[0].values.iter().all(|value| *value <= 1.0) => {
                (Self::Queries, Layout::RtDetr)
            }
            [1, ..MOST_QUERIES, 6] => (Self::Finished, Layout::Yolov8),
            _ => {
                let given = Vec::from_iter(
                    ports.iter().zip(trial).map(|(port, array)| format!("{} {:?}", port.name, array.shape)),
                );
                bail!(
                    "it gives {}, which no known detector does for {classes} labels; check `detector.labels`",
                    given.join(", ")
                )
            }
        })
    }

    /// Each box that scores over `least`.
    pub fn read(self, outputs: &[Array], input: [u32; 2], least: f32) -> Vec<Raw> {
        let rows = |index: usize| outputs[index].values.chunks(outputs[index].shape[2]);
        let in_shares =
            |(class, score), row: &[f32]| Raw { class, score, centre: [row[0], row[1]], size: [row[2], row[3]] };
        let in_pixels = |found, row: &[f32]| in_shares(found, &[0, 1, 2, 3].map(|at| row[at] / input[at % 2] as f32));
        let by_corners = |found, row: &[f32]| {
            in_pixels(found, &[(row[0] + row[2]) / 2.0, (row[1] + row[3]) / 2.0, row[2] - row[0], row[3] - row[1]])
        };
        let likeliest = |scores: &[f32]| best(scores.iter().copied());
        let mut found: Vec<Raw> = match self {
            Self::Objectness => {
                // Offsets within a cell never come near the picture's width.
                let is_on_grids = rows(0).all(|row| row[0] < input[0] as f32 / 2.0);
                let grids = cells(input).filter(|_| is_on_grids).map(Some).chain(std::iter::repeat(None));
                let read = |(row, cell): (&[f32], Option<([f32; 2], f32)>)| {
                    let (class, score) = likeliest(&row[5..]);
                    let place = cell.map_or([row[0], row[1], row[2], row[3]], |([x, y], stride)| {
                        [row[0] + x, row[1] + y, row[2].exp(), row[3].exp()].map(|cells| cells * stride)
                    });
                    in_pixels((class, score * row[4]), &place)
                };
                rows(0).zip(grids).filter(|(row, _)| row[4] > least).map(read).collect()
            }
            Self::Classes { by_row: true } => rows(0).map(|row| in_pixels(likeliest(&row[4..]), row)).collect(),
            Self::Classes { by_row: false } => {
                let columns = Vec::from_iter(rows(0));
                let read = |at: usize| {
                    in_pixels(
                        best(columns[4..].iter().map(|scores| scores[at])),
                        &[0, 1, 2, 3].map(|side| columns[side][at]),
                    )
                };
                (0..columns[0].len()).map(read).collect()
            }
            Self::Finished => rows(0).map(|row| by_corners((row[5] as usize, row[4]), row)).collect(),
            Self::Queries => rows(0).map(|row| in_shares(likeliest(&row[4..]), row)).collect(),
            Self::Logits([logits, boxes]) => {
                let chances = rows(logits).map(likeliest).map(|(class, logit)| (class, logistic(logit)));
                chances.zip(rows(boxes)).map(|(found, row)| in_shares(found, row)).collect()
            }
            Self::Listed([labels, boxes, scores]) => {
                let pairs = outputs[labels].values.iter().zip(&outputs[scores].values);
                let corners = outputs[boxes].values.chunks(4);
                pairs.zip(corners).map(|((&class, &score), row)| by_corners((class as usize, score), row)).collect()
            }
        };
        found.retain(|raw| raw.score > least);
        found
    }
}

/// Each cell's column and row, with its grid's stride.
fn cells([width, height]: [u32; 2]) -> impl Iterator<Item = ([f32; 2], f32)> {
    STRIDES.into_iter().flat_map(move |stride| {
        (0..height / stride).flat_map(move |y| (0..width / stride).map(move |x| ([x as f32, y as f32], stride as f32)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: [u32; 2] = [256; 2];
    const CELLS: usize = 1344;

    /// `rows` of zeros but for the last, which is given.
    fn ending_in(rows: usize, last: &[f32]) -> Array {
        Array { shape: vec![1, rows, last.len()], values: [vec![0.0; (rows - 1) * last.len()], last.to_vec()].concat() }
    }

    #[test]
    fn every_layout_is_known_by_its_shape_and_gives_the_same_box() {
        let (pixels, shares, corners) =
            ([192.0, 128.0, 64.0, 32.0], [0.75, 0.5, 0.25, 0.125], [160.0, 112.0, 224.0, 144.0]);
        let single = |rows, place: [f32; 4], rest: &[f32]| vec![("output", ending_in(rows, &[&place, rest].concat()))];
        let mut columns = Array { shape: vec![1, 7, CELLS], values: vec![0.0; 7 * CELLS] };
        columns
            .values
            .iter_mut()
            .step_by(CELLS)
            .zip([&pixels[..], &[0.1, 0.0, 0.5]].concat())
            .for_each(|(place, value)| *place = value);
        let one = |value| Array { shape: vec![1, 1], values: vec![value] };
        let cases = [
            // The last cell is column 7 and row 7 at a stride of 32.
            (Layout::Yolox, single(CELLS, [-1.0, -3.0, 2f32.ln(), 0.0], &[0.8, 0.1, 0.0, 0.625])),
            (Layout::Yolox, single(CELLS, pixels, &[0.8, 0.1, 0.0, 0.625])),
            (Layout::Yolov5, single(3 * CELLS, pixels, &[0.8, 0.1, 0.0, 0.625])),
            (Layout::Yolov8, single(CELLS, pixels, &[0.1, 0.0, 0.5])),
            (Layout::Yolov8, vec![("output0", columns)]),
            (Layout::Yolov8, single(300, corners, &[0.5, 2.0])),
            (Layout::RtDetr, single(300, shares, &[0.1, 0.0, 0.5])),
            (Layout::RtDetr, vec![("logits", ending_in(1, &[-3.0, -2.0, 0.0])), ("pred_boxes", ending_in(1, &shares))]),
            (Layout::RtDetr, vec![("labels", one(2.0)), ("boxes", ending_in(1, &corners)), ("scores", one(0.5))]),
        ];
        for (layout, outputs) in cases {
            let ports =
                Vec::from_iter(outputs.iter().map(|(name, _)| Port { name: name.to_string(), shape: Vec::new() }));
            let arrays = Vec::from_iter(outputs.into_iter().map(|(_, array)| array));
            let (output, usual) = Output::of(&ports, &arrays, SIZE, 3).unwrap();
            let expected = Raw { class: 2, score: 0.5, centre: [0.75, 0.5], size: [0.25, 0.125] };
            assert_eq!((usual, output.read(&arrays, SIZE, 0.05)), (layout, vec![expected]), "{output:?}");
        }
    }

    #[test]
    fn the_wrong_number_of_labels_is_named() {
        let port = Port { name: "output".into(), shape: Vec::new() };
        let error = Output::of(&[port], &[ending_in(CELLS, &[0.0; 85])], SIZE, 3).unwrap_err();
        assert!(
            error.to_string().contains("output [1, 1344, 85], which no known detector does for 3 labels"),
            "{error}"
        );
    }
}
