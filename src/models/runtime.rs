//! One choice of device, for both ONNX Runtime and libtorch.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ort::environment::{Environment, GlobalThreadPoolOptions};
use ort::ep::cuda::ConvAlgorithmSearch;
use ort::ep::{CUDA, ExecutionProviderDispatch};
use ort::session::Session;
use ort::session::builder::SessionBuilder;
use tch::Device;

use super::{GraphRecipe, Model, Store, map};
use crate::config::{Config, DeviceChoice, Precision};
use crate::metrics::METRICS;
use crate::worker::Priority;

/// ONNX Runtime allows one environment in a process.
static ENVIRONMENT: OnceLock<Result<Environment>> = OnceLock::new();

fn environment(threads: usize) -> Result<Environment> {
    // The pool's threads take the priority of the one that starts them.
    Priority::Background.take();
    let builder = ort::init_from("libonnxruntime.so")
        .map_err(|error| anyhow!("cannot load ONNX Runtime 1.24 or later ({error}); install the eyewitness package again, or run `make setup`"))?;
    // One pool for the cameras' models, asleep when idle, so that they do not spin against each other.
    let pool = GlobalThreadPoolOptions::default()
        .with_intra_threads(threads)?
        .with_inter_threads(1)?
        .with_spin_control(false)?;
    Ok(builder.with_telemetry(false).with_global_thread_pool(pool).build()?)
}

#[derive(Clone)]
pub struct Runtime {
    pub store: Store,
    pub device: Device,
    pub precision: Precision,
    runs_one_at_a_time: bool,
    environment: Environment,
}

impl Runtime {
    pub fn new(config: &Config) -> Result<Self> {
        Self::with_store(config, Store::open(config.models_dir.as_deref())?)
    }

    pub fn with_store(config: &Config, store: Store) -> Result<Self> {
        let threads = std::thread::available_parallelism()?.get();
        let start = || std::thread::spawn(move || environment(threads)).join().expect("it does not panic");
        let environment = ENVIRONMENT.get_or_init(start).as_ref().map_err(|error| anyhow!("{error:#}"))?.clone();
        let device = match config.device {
            DeviceChoice::Cpu => Device::Cpu,
            DeviceChoice::Cuda(index) => cuda(&environment, index.into())
                .with_context(|| format!("`device` is \"cuda:{index}\", but CUDA is not available"))?,
            DeviceChoice::Auto => cuda(&environment, 0).unwrap_or_else(|error| {
                tracing::debug!("using the CPU: {error:#}");
                Device::Cpu
            }),
        };
        let precision = config.precision.unwrap_or(if device.is_cuda() { Precision::Float16 } else { Precision::Int8 });
        ensure!(
            !(device.is_cuda() && precision == Precision::Int8),
            "`precision` is \"int8\", which only the CPU runs; remove it, or set `device` to \"cpu\""
        );
        let runtime = Self { store, device, precision, runs_one_at_a_time: false, environment };
        METRICS.device.with_label_values(&[runtime.device_name()]).set(1);
        Ok(runtime)
    }

    /// The same device in float32: for training, and as the standard that the other precisions are held to.
    pub fn exact(&self) -> Self {
        Self { precision: Precision::Float32, ..self.clone() }
    }

    /// For files, whose frames go through one model at a time. Its threads can then spin between a model's steps, which
    /// is quicker than being woken for each.
    pub fn one_at_a_time(&self) -> Self {
        Self { runs_one_at_a_time: true, ..self.clone() }
    }

    pub fn exact_on_cpu(&self) -> Self {
        Self { device: Device::Cpu, ..self.exact() }
    }

    /// Why the first GPU cannot be used, if it cannot.
    pub fn gpu(&self) -> Result<Device> {
        cuda(&self.environment, 0)
    }

    pub fn library_version(&self) -> String {
        ort::info().into()
    }

    pub fn device_name(&self) -> String {
        match self.device {
            Device::Cuda(index) => format!("cuda:{index}"),
            _ => "cpu".into(),
        }
    }

    pub fn model(&self, recipe: &GraphRecipe, priority: Priority) -> Result<Model> {
        let path = self.store.graph(recipe, self.precision)?;
        self.model_from(&path, priority).context("`eyewitness models pull` repairs damaged models")
    }

    pub fn model_from(&self, path: &Path, priority: Priority) -> Result<Model> {
        let session = self.builder(priority)?.commit_from_file(path);
        Model::new(session.with_context(|| format!("cannot load {}", path.display()))?, self.device)
    }

    /// In float32, with the ranges that int8 needs as further outputs.
    pub fn probed(&self, recipe: &GraphRecipe) -> Result<Model> {
        let onnx = recipe.probed(&map(&self.store.file(recipe.weights)?)?)?;
        Model::new(self.builder(Priority::Background)?.commit_from_memory(&onnx)?, self.device)
    }

    pub(super) fn small_model(&self, onnx: &[u8]) -> Result<Model> {
        Model::new(self.builder(Priority::Questions)?.commit_from_memory(onnx)?, self.device)
    }

    fn builder(&self, priority: Priority) -> Result<SessionBuilder> {
        let builder = session_builder(&self.environment, self.device)?;
        let threads = match priority {
            Priority::Background if !self.runs_one_at_a_time => return Ok(builder),
            Priority::Background => std::thread::available_parallelism()?.get(),
            // On the asking thread alone, so that it never waits for the pool's, which may have been set aside.
            Priority::Questions => 1,
        };
        let failed = |error| anyhow!("{error}");
        let builder =
            builder.with_independent_thread_pool().map_err(failed)?.with_intra_threads(threads).map_err(failed)?;
        builder.with_config_entry("session.force_spinning_stop", "1").map_err(failed)
    }
}

fn session_builder(environment: &Environment, device: Device) -> Result<SessionBuilder> {
    let providers: Vec<ExecutionProviderDispatch> = match device {
        // Without `error_on_failure`, ort would fall back to the CPU and only log it.
        Device::Cuda(index) => {
            // The default search times every algorithm anew for each size of batch and picture.
            let cuda = CUDA::default().with_conv_algorithm_search(ConvAlgorithmSearch::Heuristic);
            vec![cuda.with_device_id(index as i32).build().error_on_failure()]
        }
        _ => Vec::new(),
    };
    Session::builder(environment)?.with_execution_providers(providers).map_err(|error| anyhow!("{error}"))
}

/// The GPU, if both libraries can use it.
fn cuda(environment: &Environment, index: usize) -> Result<Device> {
    // Loaded here rather than linked, so that one binary serves machines with and without CUDA. It must stay loaded,
    // and must come before libtorch's first look for a GPU.
    // SAFETY: the library's initialisers only register its kernels with libtorch.
    match unsafe { libloading::Library::new("libtorch_cuda.so") } {
        Ok(library) => std::mem::forget(library),
        Err(error) => bail!("its libraries, which a build with `CUDA=1` has, did not load: {:#}", anyhow!(error)),
    }
    let found = tch::Cuda::device_count() as usize;
    ensure!(index < found, "libtorch finds {found} GPUs; check the NVIDIA driver with nvidia-smi");
    session_builder(environment, Device::Cuda(index)).context("ONNX Runtime cannot use the GPU")?;
    Ok(Device::Cuda(index))
}
