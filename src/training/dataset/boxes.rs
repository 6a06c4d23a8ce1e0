//! Photos with boxes, as COCO is in YOLO's layout: a `.names` file beside `images/` and `labels/`. The largest box
//! that answers an everyday topic gives a question.

use std::path::Path;

use anyhow::{Context, Result};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::{Example, entries, read_text};
use crate::training::topics::topics;

const SMALLEST_AREA: f32 = 0.01;
const WORDINGS: usize = 3;

pub fn read(names: &str, dir: &Path) -> Result<Vec<Example>> {
    let (names, topics) = (Vec::from_iter(names.lines().map(str::trim)), topics());
    let (mut examples, mut random) = (Vec::new(), StdRng::seed_from_u64(1));
    for image in entries(&dir.join("images"))? {
        let labels = dir.join("labels").join(image.file_name().unwrap_or_default()).with_extension("txt");
        let text = if labels.exists() { read_text(&labels)? } else { String::new() };
        let named_area = |line: &str| {
            let [class, _, _, width, height] = *Vec::from_iter(line.split_whitespace()) else { return None };
            Some((*names.get(class.parse::<usize>().ok()?)?, width.parse::<f32>().ok()? * height.parse::<f32>().ok()?))
        };
        let boxes: Option<Vec<(&str, f32)>> =
            text.lines().filter(|line| !line.trim().is_empty()).map(named_area).collect();
        let boxes = boxes.with_context(|| format!("{} is not lines of `class x y width height`", labels.display()))?;

        for topic in topics.iter().filter(|topic| topic.is_of_boxes) {
            let answering = boxes.iter().filter_map(|&(class, area)| Some((topic.answer_for(class)?, area)));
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
