//! Stand-ins for the pretrained files, with the right shapes and meaningless numbers. They take as long to run as the
//! real ones, so a machine with no network can be timed and checked.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;

use super::{Download, GPT2_WEIGHTS};

const SHAPES: &str = include_str!("../../models/shapes.txt");

pub fn write(download: &Download, path: &Path) -> Result<()> {
    if download.file.ends_with(".json") {
        return Ok(std::fs::write(path, tokenizer().to_string())?);
    }
    let heading = format!("[{}]", download.repository.name);
    let lines = SHAPES.lines().skip_while(|line| *line != heading).skip(1).take_while(|line| !line.is_empty());
    let (mut tensors, mut random) = (HashMap::new(), SmallRng::seed_from_u64(1));
    for line in lines {
        let (pattern, layers, shape) = parse(line).with_context(|| format!("{line:?} is not a shape"))?;
        // GPT-2 stores its matrices as [inputs, outputs].
        let outputs = if download.sha256 == GPT2_WEIGHTS.sha256 { shape[shape.len() - 1] } else { shape[0] };
        let count: usize = shape.iter().product();
        let reach = (3.0 * outputs as f32 / count as f32).sqrt();
        for name in layers.map(|layer| pattern.replace('#', &layer.to_string())) {
            let mut add = |name: String, shape: &[usize], value: &mut dyn FnMut() -> f32| {
                let values = Vec::from_iter((0..shape.iter().product()).map(|_| value().to_le_bytes()));
                tensors.insert(name, (shape.to_vec(), values.into_flattened()));
            };
            if let Some(stem) = name.strip_suffix("weight") {
                for (part, value) in [("bias", 0.0), ("running_mean", 0.0), ("running_var", 1.0)] {
                    add(format!("{stem}{part}"), &[outputs], &mut || value);
                }
            }
            add(name, &shape, &mut || {
                if shape.len() == 1 { 1.0 } else { reach * (2.0 * random.random::<f32>() - 1.0) }
            });
        }
    }
    let views =
        tensors.iter().map(|(name, (shape, bytes))| Ok((name, TensorView::new(Dtype::F32, shape.clone(), bytes)?)));
    Ok(safetensors::serialize_to_file(views.collect::<Result<Vec<_>>>()?, None, path)?)
}

fn parse(line: &str) -> Option<(&str, std::ops::RangeInclusive<usize>, Vec<usize>)> {
    let [name, layers, shape] = *Vec::from_iter(line.split(' ')) else { return None };
    let (first, last) = layers.split_once('-')?;
    Some((
        name,
        first.parse().ok()?..=last.parse().ok()?,
        shape.split('x').map(|side| side.parse().ok()).collect::<Option<_>>()?,
    ))
}

/// Makes one token of each word, between two markers.
fn tokenizer() -> serde_json::Value {
    json!({
        "version": "1.0", "added_tokens": [], "normalizer": null, "decoder": null, "truncation": null, "padding": null,
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
            "vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2},
        },
    })
}
