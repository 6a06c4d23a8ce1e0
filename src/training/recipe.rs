//! A network's settings and how to train it. `configs/recipes/kcga-hga.toml` explains each key.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use toml::{Table, Value};

use crate::config::Length;
use crate::reasoner::Settings;

const SHIPPED: &str = include_str!("../../configs/recipes/kcga-hga.toml");

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub network: Settings,
    pub data: Data,
    pub training: Schedule,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Data {
    pub frame_interval: Length,
    pub label_filter: bool,
    pub hold_out_every: usize,
    pub fewest_uses: usize,
    pub imagine_clips: bool,
    pub everyday_scenes: usize,
    pub withhold_answers: f64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    pub seed: u64,
    pub epochs: usize,
    pub most_steps_an_epoch: Option<usize>,
    pub batch: usize,
    pub clip_repeats: usize,
    pub learning_rate: f64,
    pub patience: usize,
    pub decoder_steps: usize,
    pub end_to_end: bool,
}

impl Recipe {
    /// The shipped recipe, with the keys of the file and then each `table.key=value` laid over it.
    pub fn load(path: Option<&Path>, changes: &[String]) -> Result<Self> {
        let mut table: Table = SHIPPED.parse()?;
        if let Some(path) = path {
            let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
            overlay(&mut table, text.parse().with_context(|| path.display().to_string())?);
        }
        for change in changes {
            let (key, value) = change.split_once('=').with_context(|| format!("{change:?} is not KEY=VALUE"))?;
            // The shell has taken the quotes off a word.
            let value = value.trim().parse().unwrap_or_else(|_| Value::from(value.trim()));
            overlay(&mut table, format!("{key} = {value}").parse().with_context(|| format!("{key:?} is not a key"))?);
        }
        let recipe: Self = serde_path_to_error::deserialize(table)
            .map_err(|error| anyhow!("the recipe's `{}`: {}", error.path(), error.inner().message()))?;
        recipe.network.check().context("the recipe's `network`")?;
        let (data, schedule) = (&recipe.data, &recipe.training);
        ensure!(data.hold_out_every >= 2, "the recipe's `data.hold_out_every` must be 2 or more");
        ensure!(
            (0.0..1.0).contains(&data.withhold_answers),
            "the recipe's `data.withhold_answers` must be a share under 1"
        );
        ensure!(
            schedule.batch >= 1
                && schedule.epochs >= 1
                && schedule.clip_repeats >= 1
                && schedule.most_steps_an_epoch != Some(0)
                && schedule.learning_rate > 0.0,
            "the recipe's batch, epochs, steps, repeats and learning rate must all be above 0"
        );
        Ok(recipe)
    }
}

fn overlay(table: &mut Table, changes: Table) {
    for (key, change) in changes {
        match (table.get_mut(&key), change) {
            (Some(Value::Table(inner)), Value::Table(changes)) => overlay(inner, changes),
            (_, change) => _ = table.insert(key, change),
        }
    }
}
