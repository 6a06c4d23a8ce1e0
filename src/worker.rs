//! A model on a thread of its own, behind a bounded channel. Callers take their turns in order.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam_channel::{Sender, bounded};
use parking_lot::Mutex;

use crate::metrics::METRICS;

type Job<Model> = Box<dyn FnOnce(&mut Model) + Send>;

/// Tells whether a worker is stuck in one job.
#[derive(Clone, Default)]
pub struct Pulse(Arc<Mutex<Option<Instant>>>);

impl Pulse {
    pub fn busy_for(&self) -> Duration {
        self.0.lock().map_or(Duration::ZERO, |since| since.elapsed())
    }
}

pub struct Worker<Model> {
    stage: &'static str,
    jobs: Sender<Job<Model>>,
    pulse: Pulse,
}

impl<Model> Clone for Worker<Model> {
    fn clone(&self) -> Self {
        Self { stage: self.stage, jobs: self.jobs.clone(), pulse: self.pulse.clone() }
    }
}

impl<Model: Send + 'static> Worker<Model> {
    /// `stage` names the thread and its timings. The thread ends with the last clone of the worker.
    pub fn spawn(stage: &'static str, mut model: Model) -> Result<Self> {
        let (jobs, queue) = bounded::<Job<Model>>(16);
        let pulse = Pulse::default();
        let busy_since = pulse.0.clone();
        std::thread::Builder::new().name(stage.into()).spawn(move || {
            for job in queue {
                *busy_since.lock() = Some(Instant::now());
                job(&mut model);
                *busy_since.lock() = None;
            }
        })?;
        Ok(Self { stage, jobs, pulse })
    }

    pub fn run<T: Send + 'static>(&self, job: impl FnOnce(&mut Model) -> Result<T> + Send + 'static) -> Result<T> {
        let (reply, result) = bounded(1);
        let stage = self.stage;
        let _ = self.jobs.send(Box::new(move |model| {
            let timer = METRICS.time(stage);
            let outcome = job(model);
            drop(timer);
            let _ = reply.send(outcome);
        }));
        result.recv().with_context(|| format!("the {stage} thread has stopped"))?
    }

    pub fn pulse(&self) -> Pulse {
        self.pulse.clone()
    }
}
