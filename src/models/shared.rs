//! A model that every camera uses. They take turns, and on a GPU those that are waiting share one pass.

use anyhow::Result;
use tch::Device;

use super::{Array, Model};
use crate::worker::{Batcher, Priority, Pulse};

const MOST_ON_A_GPU: usize = 16;

#[derive(Clone)]
pub struct SharedModel(Batcher<Model, Vec<Array>, Vec<Array>>);

impl SharedModel {
    pub fn spawn(stage: &'static str, model: Model, device: Device) -> Result<Self> {
        // A CPU gains nothing from a batch, and the first in it would wait for the last.
        let takes_batches = device.is_cuda() && model.inputs.iter().all(|port| port.shape.first() == Some(&None));
        let most = if takes_batches { MOST_ON_A_GPU } else { 1 };
        Batcher::spawn(stage, Priority::Background, model, most, run_by_shape).map(Self)
    }

    pub fn run(&self, inputs: Vec<Array>) -> Result<Vec<Array>> {
        self.0.run(inputs)
    }

    pub fn pulse(&self) -> Pulse {
        self.0.pulse()
    }
}

fn run_by_shape(model: &mut Model, items: Vec<Vec<Array>>) -> Result<Vec<Vec<Array>>> {
    let mut results = vec![None; items.len()];
    while let Some(first) = results.iter().position(Option::is_none) {
        let alike = Vec::from_iter((first..items.len()).filter(|&item| items[item][0].shape == items[first][0].shape));
        let outputs = model.run_together(&Vec::from_iter(alike.iter().map(|&item| &items[item][..])))?;
        alike.into_iter().zip(outputs).for_each(|(item, outputs)| results[item] = Some(outputs));
    }
    Ok(results.into_iter().flatten().collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::models::{DETECTOR, Runtime};

    #[test]
    fn pictures_of_two_sizes_give_the_same_in_one_batch_as_alone() {
        let mut model =
            Runtime::new(&Config::default()).unwrap().exact().model(&DETECTOR, Priority::Background).unwrap();
        let waves = |shape: Vec<usize>, pitch: f32| Array {
            values: (0..shape.iter().product()).map(|at: usize| (at as f32 * pitch).sin()).collect(),
            shape,
        };
        let items = [(64, 0.01), (96, 0.02), (64, 0.3)]
            .map(|(width, pitch)| vec![waves(vec![1, 3, 64, width], pitch), waves(vec![1, width / 16, 256], 0.1)]);
        for (item, together) in items.iter().zip(run_by_shape(&mut model, items.to_vec()).unwrap()) {
            for (alone, together) in model.run(item).unwrap().iter().zip(together) {
                assert_eq!(alone.shape, together.shape);
                assert!(
                    alone.values.iter().zip(together.values).all(|(alone, together)| (alone - together).abs() < 1e-2)
                );
            }
        }
    }
}
