//! Gradient descent, as every model here is trained.

use anyhow::Result;
use tch::nn::OptimizerConfig;
use tch::{Tensor, nn};

use crate::progress::Progress;

const WARM_UP: f64 = 0.1;

/// AdamW with KcGA's schedule: a warm-up, then a straight line to zero.
pub struct Descent {
    optimiser: nn::Optimizer,
    progress: Progress,
    peak_rate: f64,
    steps: usize,
    taken: usize,
    losses: Vec<f64>,
}

impl Descent {
    pub fn new(stage: &str, weights: &nn::VarStore, peak_rate: f64, steps: usize) -> Result<Self> {
        // Zeroing sets each gradient to none, and the optimiser passes over weights that get no new one.
        let optimiser = nn::adamw(0.9, 0.98, 0.05).build(weights, peak_rate)?;
        let progress = Progress::new(stage, steps as u64);
        Ok(Self { optimiser, progress, peak_rate, steps, taken: 0, losses: Vec::new() })
    }

    /// For a run that resumes.
    pub fn skip(&mut self, steps: usize) {
        self.taken += steps;
        self.progress.advance(steps as u64);
    }

    pub fn step(&mut self, loss: &Tensor) {
        let done = (self.taken as f64 + 0.5) / self.steps as f64;
        self.optimiser.set_lr(self.peak_rate * (done / WARM_UP).min((1.0 - done).max(0.0) / (1.0 - WARM_UP)));
        self.optimiser.backward_step_clip_norm(loss, 5.0);
        self.taken += 1;
        self.losses.push(loss.double_value(&[]));
        self.progress.advance(1);
    }

    pub fn take_mean_loss(&mut self) -> f64 {
        let losses = std::mem::take(&mut self.losses);
        losses.iter().sum::<f64>() / losses.len() as f64
    }
}
