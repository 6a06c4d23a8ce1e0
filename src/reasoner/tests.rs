//! Each block against `tests/reference/blocks.py`. That computes one item alone; here the item is padded, in a batch
//! beside a longer one, so a match also shows that padding makes no difference.

use serde::de::DeserializeOwned;
use tch::{Device, Kind, Tensor, nn};

use super::clipbert::ClipBert;
use super::co_attention::CoAttention;
use super::episodic::Knowledge;
use super::fusion::Fusion;
use super::hga::Hga;
use super::inputs::MOTION_WIDTH;
use super::layers::Sequences;
use super::settings::BlockSize;
use super::{Encoded, Settings};
use crate::config::{Config, DeviceChoice};
use crate::models::Runtime;
use crate::question::Bert;
use crate::training::Recipe;

const D: i64 = 8;
const NODE: i64 = 768 + MOTION_WIDTH as i64;

fn made(name: &str, shape: &[i64]) -> Tensor {
    let index = Tensor::arange(shape.iter().product::<i64>(), (Kind::Double, Device::Cpu));
    let waves = (index.square() * 0.37 + name.bytes().map(f64::from).sum::<f64>()).sin();
    (waves * 1.5 / (shape[shape.len() - 1] as f64).sqrt()).view(shape).to_kind(Kind::Float)
}

fn with_made_weights<T>(build: impl FnOnce(nn::Path) -> T) -> T {
    let mut weights = nn::VarStore::new(Device::Cpu);
    let block = build(weights.root());
    weights.freeze();
    for (name, mut weight) in weights.variables() {
        let values = made(&name, &weight.size()) * if name.ends_with(".up") { 0.05 } else { 1.0 };
        weight.copy_(&if name.ends_with("running_var") { values.abs() } else { values });
    }
    block
}

/// The item, with two rows of junk for padding, and then a longer item.
fn padded(name: &str, length: i64, width: i64) -> Sequences {
    let item = Tensor::cat(&[made(name, &[length, width]), made("junk", &[2, width]) * 9], 0);
    let mask = Tensor::arange(length + 2, (Kind::Int64, Device::Cpu))
        .lt_tensor(&Tensor::from_slice2(&[[length], [length + 2]]));
    Sequences { items: Tensor::stack(&[item, made("other", &[length + 2, width])], 0), mask }
}

fn variant<T: DeserializeOwned>(name: &str) -> T {
    serde_json::from_value(name.into()).unwrap()
}

#[track_caller]
fn assert_matches(name: &str, first_item: Tensor) {
    let reference: serde_json::Value = serde_json::from_str(include_str!("../../tests/reference/blocks.json")).unwrap();
    let expected = Tensor::from_slice(&serde_json::from_value::<Vec<f32>>(reference[name].clone()).unwrap());
    assert!(expected.abs().max().double_value(&[]) > 0.05, "{name} is all but zero, and so proves nothing");
    let error = (first_item.flatten(0, -1) - expected).abs().max().double_value(&[]);
    assert!(error < 2e-3, "{name} is out by {error}");
}

fn first(sequences: &Sequences) -> Tensor {
    sequences.items.get(0).index(&[Some(sequences.mask.get(0))])
}

#[test]
fn co_attention() {
    for name in ["none", "linguistic-visual", "visual-linguistic", "both", "pseudo-siamese", "siamese"] {
        let block = with_made_weights(|path| CoAttention::new(path, variant(name), D, 0.3));
        assert_matches(
            &format!("co_attention {name}"),
            first(&block.forward(&padded("q", 4, D), &padded("v", 3, D), false)),
        );
    }
}

#[test]
fn hga() {
    for graph_residual in [false, true] {
        let block = BlockSize { chunks: 3, chunk_width: 4, rank: 2 };
        let settings = Settings { width: D, block, graph_residual, ..Recipe::load(None, &[]).unwrap().network };
        let hga = with_made_weights(|path| Hga::new(path, &settings));
        let encoded =
            hga.forward(&padded("words", 4, 384), &padded("nodes", 3, NODE), &Tensor::from_slice(&[0i64, 1]), false);
        assert_matches(&format!("hga {graph_residual}"), first(&encoded.features));
    }
}

#[test]
fn knowledge() {
    for name in ["mean", "memory"] {
        let block = with_made_weights(|path| Knowledge::new(path, variant(name), 768, D, 0.3));
        assert_matches(&format!("knowledge {name}"), block.forward(&padded("concepts", 5, 768), false).get(0));
    }
}

#[test]
fn fusion() {
    let (features, knowledge) = (padded("features", 4, D), padded("knowledge", 1, D).items.select(1, 0));
    let encoded = Encoded { summary: features.items.select(1, 0), question: Tensor::new(), features };
    for name in ["none", "cat1", "cat2", "srl", "sca", "msicm"] {
        let block = with_made_weights(|path| Fusion::new(path, variant(name), D, 3));
        assert_matches(&format!("fusion {name}"), block.forward(&encoded, &knowledge, false).get(0));
    }
}

#[test]
fn clipbert() {
    let bert = Bert::load(&Runtime::new(&Config { device: DeviceChoice::Cpu, ..Config::default() }).unwrap()).unwrap();
    let block = with_made_weights(|path| ClipBert::new(path, bert, D));
    let ids = padded("", 4, 1).with(Tensor::from_slice2(&[[101i64, 2040, 2003, 102, 7, 7], [101, 5, 6, 7, 8, 102]]));
    assert_matches("clipbert", first(&block.forward(&ids, &padded("nodes", 3, NODE)).features));
}
