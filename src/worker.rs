//! A model on a thread of its own, behind a bounded channel. Callers take their turns in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use crossbeam_channel::{Sender, bounded};
use parking_lot::Mutex;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::metrics::METRICS;

type Job<Model> = Box<dyn FnOnce(&mut Model) + Send>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Priority {
    Questions,
    /// Gets a quarter of a core that it shares with a question.
    Background,
}

impl Priority {
    /// For this thread, and those that it starts.
    pub fn take(self) {
        const NICENESS: i32 = 5;
        if self == Self::Background {
            // Relative to the main thread, so that it is the same however often it is taken.
            let usual = rustix::process::getpriority_process(Some(rustix::process::getpid())).unwrap_or(0);
            let _ = rustix::process::setpriority_process(None, usual + NICENESS);
        }
    }
}

/// Confines this thread, and all that it starts, to so many cores. ONNX Runtime, libtorch and GStreamer each have
/// pools of their own, so no count of threads could bound them together.
pub fn keep_to_cores(count: usize) -> Result<()> {
    let (allowed, mut kept) = (sched_getaffinity(None)?, CpuSet::new());
    // The last ones, since the first takes most interrupts.
    (0..CpuSet::MAX_CPU).rev().filter(|&core| allowed.is_set(core)).take(count).for_each(|core| kept.set(core));
    sched_setaffinity(None, &kept).context("cannot apply `threads`")
}

/// Tells whether a thread has work in hand and is getting nowhere with it.
#[derive(Clone, Default)]
pub struct Pulse(Arc<Mutex<(usize, Option<Instant>)>>);

impl Pulse {
    pub fn begin(&self) {
        let (jobs, since) = &mut *self.0.lock();
        *jobs += 1;
        since.get_or_insert_with(Instant::now);
    }

    pub fn beat(&self) {
        self.0.lock().1 = Some(Instant::now());
    }

    fn end(&self) {
        let (jobs, since) = &mut *self.0.lock();
        *jobs -= 1;
        *since = (*jobs > 0).then(Instant::now);
    }

    pub fn is_hung(&self) -> bool {
        /// No step of any thread takes anywhere near this long.
        const HUNG: Duration = Duration::from_secs(45);
        self.0.lock().1.is_some_and(|since| since.elapsed() > HUNG)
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
    pub fn spawn(stage: &'static str, priority: Priority, mut model: Model) -> Result<Self> {
        let (jobs, queue) = bounded::<Job<Model>>(16);
        let pulse = Pulse::default();
        let own_pulse = pulse.clone();
        std::thread::Builder::new().name(stage.into()).spawn(move || {
            priority.take();
            for job in queue {
                job(&mut model);
                own_pulse.end();
            }
        })?;
        Ok(Self { stage, jobs, pulse })
    }

    pub fn run<T: Send + 'static>(&self, job: impl FnOnce(&mut Model) -> Result<T> + Send + 'static) -> Result<T> {
        let (reply, result) = bounded(1);
        let stage = self.stage;
        self.send(move |model| {
            let timer = METRICS.time(stage);
            let outcome = job(model);
            drop(timer);
            let _ = reply.send(outcome);
        })?;
        result.recv().with_context(|| format!("the {stage} thread has stopped"))?
    }

    fn send(&self, job: impl FnOnce(&mut Model) + Send + 'static) -> Result<()> {
        self.pulse.begin();
        self.jobs.send(Box::new(job)).map_err(|_| anyhow!("the {} thread has stopped", self.stage))
    }

    pub fn pulse(&self) -> Pulse {
        self.pulse.clone()
    }
}

type Waiting<In, Out> = Arc<Mutex<VecDeque<(In, Sender<Result<Out>>)>>>;
type Pass<Model, In, Out> = fn(&mut Model, Vec<In>) -> Result<Vec<Out>>;

/// A worker with one kind of job, which does those that are waiting together. It never waits for more to come.
pub struct Batcher<Model, In, Out> {
    worker: Worker<Model>,
    waiting: Waiting<In, Out>,
    most: usize,
    pass: Pass<Model, In, Out>,
}

impl<Model, In, Out> Clone for Batcher<Model, In, Out> {
    fn clone(&self) -> Self {
        Self { worker: self.worker.clone(), waiting: self.waiting.clone(), ..*self }
    }
}

impl<Model: Send + 'static, In: Send + 'static, Out: Send + 'static> Batcher<Model, In, Out> {
    pub fn spawn(
        stage: &'static str,
        priority: Priority,
        model: Model,
        most: usize,
        pass: Pass<Model, In, Out>,
    ) -> Result<Self> {
        Ok(Self { worker: Worker::spawn(stage, priority, model)?, waiting: Waiting::default(), most, pass })
    }

    pub fn run(&self, input: In) -> Result<Out> {
        let (reply, result) = bounded(1);
        self.waiting.lock().push_back((input, reply));
        let Self { waiting, most, pass, worker: Worker { stage, .. } } = self.clone();
        // Each input brings a turn with it, so none is left behind; a turn may find that its input has been done.
        self.worker.send(move |model| {
            let (inputs, replies): (Vec<_>, Vec<_>) =
                std::iter::from_fn(|| waiting.lock().pop_front()).take(most).unzip();
            if inputs.is_empty() {
                return;
            }
            let timer = METRICS.time(stage);
            let outcome = pass(model, inputs);
            drop(timer);
            match outcome {
                Ok(outputs) => replies.iter().zip(outputs).for_each(|(reply, output)| _ = reply.send(Ok(output))),
                Err(error) => replies.iter().for_each(|reply| _ = reply.send(Err(anyhow!("{error:#}")))),
            }
        })?;
        result.recv().with_context(|| format!("the {stage} thread has stopped"))?
    }

    pub fn pulse(&self) -> Pulse {
        self.worker.pulse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_that_wait_are_done_together_and_each_gets_its_own_result() {
        let (release, gate) = bounded::<()>(0);
        let pass: Pass<_, usize, _> = |_, inputs| Ok(inputs.iter().map(|input| (input * 10, inputs.len())).collect());
        let batcher = Batcher::spawn("test", Priority::Questions, (), 4, pass).unwrap();
        batcher.worker.send(move |()| _ = gate.recv()).unwrap();
        let mut results = std::thread::scope(|scope| {
            let batcher = &batcher;
            let callers = Vec::from_iter((0..6).map(|input| scope.spawn(move || batcher.run(input).unwrap())));
            while batcher.waiting.lock().len() < 6 {
                std::thread::yield_now();
            }
            drop(release);
            Vec::from_iter(callers.into_iter().map(|caller| caller.join().unwrap()))
        });
        assert!(results.iter().map(|result| result.0).eq([0, 10, 20, 30, 40, 50]));
        results.sort_by_key(|result| result.1);
        assert!(results.iter().map(|result| result.1).eq([2, 2, 4, 4, 4, 4]));
    }
}
