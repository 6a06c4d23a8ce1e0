//! Photos with boxes, as COCO is in YOLO's layout: a `.names` file beside `images/` and `labels/`. The largest box
//! that answers an everyday topic gives a question.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::{Example, entries, lower_name, read_text};
use crate::picture::Rect;
use crate::training::topics::topics;

const SMALLEST_AREA: f32 = 0.01;
const WORDINGS: usize = 3;

/// A photo, and the name and place of each thing in it.
pub type BoxedPhoto = (PathBuf, Vec<(String, Rect)>);

/// The photos of the data set in `dir`.
pub fn boxed_photos(dir: &Path) -> Result<Vec<BoxedPhoto>> {
    let names = entries(dir)?.into_iter().find(|file| lower_name(file).ends_with(".names"));
    with_names(&read_text(&names.context("it has no .names file")?)?, dir)
}

fn with_names(names: &str, dir: &Path) -> Result<Vec<BoxedPhoto>> {
    let names = Vec::from_iter(names.lines().map(str::trim));
    let named_box = |line: &str| {
        let (class, numbers) = line.trim().split_once(char::is_whitespace)?;
        let numbers: Option<Vec<f32>> = numbers.split_whitespace().map(|number| number.parse().ok()).collect();
        let [x, y, width, height] = *numbers? else { return None };
        Some((names.get(class.parse::<usize>().ok()?)?.to_string(), Rect::around([x, y], [width, height])))
    };
    let with_boxes = |image: PathBuf| {
        let labels = dir.join("labels").join(image.file_name().unwrap_or_default()).with_extension("txt");
        let text = if labels.exists() { read_text(&labels)? } else { String::new() };
        let boxes: Option<Vec<_>> = text.lines().filter(|line| !line.trim().is_empty()).map(named_box).collect();
        Ok((image, boxes.with_context(|| format!("{} is not lines of `class x y width height`", labels.display()))?))
    };
    entries(&dir.join("images"))?.into_iter().map(with_boxes).collect()
}

pub fn read(names: &str, dir: &Path) -> Result<Vec<Example>> {
    let (topics, mut examples, mut random) = (topics(), Vec::new(), StdRng::seed_from_u64(1));
    for (image, boxes) in with_names(names, dir)? {
        for topic in topics.iter().filter(|topic| topic.is_of_boxes) {
            let answering = boxes.iter().filter_map(|(class, rect)| Some((topic.answer_for(class)?, rect.area())));
            if let Some((answer, _)) =
                answering.filter(|(_, area)| *area > SMALLEST_AREA).max_by(|a, b| a.1.total_cmp(&b.1))
            {
                let example = |_| {
                    Example::open(&topic.question(&mut random), answer, &image.to_string_lossy(), Some(image.clone()))
                };
                examples.extend((0..WORDINGS).map(example).map(|example| Example { everyday: true, ..example }));
            }
        }
    }
    Ok(examples)
}
