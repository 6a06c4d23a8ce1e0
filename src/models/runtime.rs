//! One choice of device, for both ONNX Runtime and libtorch.

use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ort::environment::{Environment, GlobalThreadPoolOptions};
use ort::ep::{CUDA, ExecutionProviderDispatch};
use ort::session::Session;
use ort::session::builder::SessionBuilder;
use tch::Device;

use super::{GraphRecipe, Store};
use crate::config::{Config, DeviceChoice};
use crate::metrics::METRICS;

/// ONNX Runtime allows one environment in a process.
static ENVIRONMENT: LazyLock<Result<Environment>> = LazyLock::new(|| {
    let builder = ort::init_from("libonnxruntime.so")
        .map_err(|error| anyhow!("cannot load ONNX Runtime, which `make setup` installs: {error}"))?;
    // One pool for every model, asleep when idle, so that they do not spin against each other.
    let pool = GlobalThreadPoolOptions::default()
        .with_intra_threads(std::thread::available_parallelism()?.get())?
        .with_inter_threads(1)?
        .with_spin_control(false)?;
    Ok(builder.with_telemetry(false).with_global_thread_pool(pool).build()?)
});

#[derive(Clone)]
pub struct Runtime {
    pub store: Store,
    pub device: Device,
    environment: Environment,
}

impl Runtime {
    pub fn new(config: &Config) -> Result<Self> {
        let environment = ENVIRONMENT.as_ref().map_err(|error| anyhow!("{error:#}"))?.clone();
        let device = match config.device {
            DeviceChoice::Cpu => Device::Cpu,
            DeviceChoice::Cuda(index) => cuda(&environment, index.into())
                .with_context(|| format!("`device` is \"cuda:{index}\", but CUDA is not available"))?,
            DeviceChoice::Auto => cuda(&environment, 0).unwrap_or_else(|error| {
                tracing::debug!("using the CPU: {error:#}");
                Device::Cpu
            }),
        };
        let runtime = Self { store: Store::open(config.models_dir.as_deref())?, device, environment };
        METRICS.device.with_label_values(&[runtime.device_name()]).set(1);
        Ok(runtime)
    }

    pub fn device_name(&self) -> String {
        match self.device {
            Device::Cuda(index) => format!("cuda:{index}"),
            _ => "cpu".into(),
        }
    }

    pub fn session(&self, recipe: &GraphRecipe) -> Result<Session> {
        let path = self.store.graph(recipe)?;
        session_builder(&self.environment, self.device)?
            .commit_from_file(&path)
            .with_context(|| format!("cannot load {}; `eyewitness models pull` repairs it", path.display()))
    }
}

fn session_builder(environment: &Environment, device: Device) -> Result<SessionBuilder> {
    let providers: Vec<ExecutionProviderDispatch> = match device {
        // Without `error_on_failure`, ort would fall back to the CPU and only log it.
        Device::Cuda(index) => vec![CUDA::default().with_device_id(index as i32).build().error_on_failure()],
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
        Err(error) => bail!("its libraries, which `make build CUDA=1` installs, did not load: {:#}", anyhow!(error)),
    }
    let found = tch::Cuda::device_count() as usize;
    ensure!(index < found, "libtorch finds {found} GPUs; check the NVIDIA driver with nvidia-smi");
    session_builder(environment, Device::Cuda(index)).context("ONNX Runtime cannot use the GPU")?;
    Ok(Device::Cuda(index))
}
