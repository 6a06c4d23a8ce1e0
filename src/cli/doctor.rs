//! `eyewitness doctor`

use anyhow::{Result, anyhow, ensure};

use crate::bench::agreement;
use crate::config::{Config, Precision};
use crate::ingest::{Capability, capabilities, try_source};
use crate::knowledge::WordNet;
use crate::models::{Runtime, Store};
use crate::serve::try_the_broker;
use crate::vision::Detector;

#[derive(clap::Args)]
pub struct Arguments {
    /// Compare each model's outputs with those of float32 on the CPU, as is done anyway on a GPU
    #[arg(long)]
    compare: bool,
    /// Compare on made-up weights, with no download
    #[arg(long)]
    seeded: bool,
}

#[derive(Default)]
struct Report {
    faults: usize,
}

impl Report {
    fn check(&mut self, what: &str, outcome: Result<String>) {
        self.faults += usize::from(outcome.is_err());
        match outcome {
            Ok(found) => println!("ok     {what}: {found}"),
            Err(error) => println!("FAULT  {what}: {error:#}"),
        }
    }
}

pub fn run(config: &Config, arguments: Arguments) -> Result<()> {
    let mut report = Report::default();
    let (version, needed, nvidia) = capabilities()?;
    report.check("GStreamer", Ok(version));
    for Capability { purpose, missing } in needed {
        report.check(
            purpose,
            missing.map_or(Ok("its plugin is there".into()), |package| Err(anyhow!("install {package}"))),
        );
    }
    println!("       NVIDIA's decoders: {}", if nvidia.is_empty() { "none".into() } else { nvidia.join(", ") });
    let wordnet = &config.knowledge.wordnet_dir;
    report.check("WordNet", WordNet::open(wordnet).map(|_| wordnet.display().to_string()));

    check_site(&mut report, config);

    let store = if arguments.seeded { Store::seeded() } else { Store::open(config.models_dir.as_deref()) };
    match store.and_then(|store| Runtime::with_store(config, store)) {
        Ok(runtime) => check_models(&mut report, &runtime, config, &arguments),
        Err(error) => report.check("the runtime", Err(error)),
    }
    ensure!(report.faults == 0, "{} of the checks failed", report.faults);
    Ok(())
}

/// A config with no camera is taken to be for files, which need no broker and no state.
fn check_site(report: &mut Report, config: &Config) {
    if config.cameras.is_empty() {
        return println!("       no camera is configured, so the broker was not tried");
    }
    std::thread::scope(|scope| {
        let tries = Vec::from_iter(config.cameras.iter().map(|camera| scope.spawn(|| try_source(&camera.source()))));
        for (camera, outcome) in config.cameras.iter().zip(tries) {
            let found = outcome.join().expect("it does not panic").map(|[width, height]| {
                let advice =
                    if width * height > 1920 * 1080 { "; its low-resolution stream would cost far less" } else { "" };
                format!("it sends {width}x{height}{advice}")
            });
            report.check(&format!("camera {}", camera.name()), found);
        }
    });
    let advice = |error: anyhow::Error| match format!("{error:#}") {
        cause if cause.contains("I/O") || cause.contains("Timeout") => {
            anyhow!("{cause}; start a broker, or correct `mqtt.url`")
        }
        _ => error,
    };
    report.check("MQTT", try_the_broker(config).map_err(advice));

    let state_dir = config.state_dir();
    let nearest = state_dir.ancestors().find(|dir| dir.exists()).unwrap_or(".".as_ref());
    let writable = rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK).map(|()| state_dir.display().to_string());
    report.check(
        "state",
        writable.map_err(|_| anyhow!("this user cannot write {}; use sudo, or set `state_dir`", state_dir.display())),
    );
    if !config.http.listen.ip().is_loopback() && config.http.token.is_none() {
        println!("       other machines get only metrics and snapshots, until `http.token` is set");
    }
}

fn check_models(report: &mut Report, runtime: &Runtime, config: &Config, arguments: &Arguments) {
    report.check("ONNX Runtime", Ok(runtime.library_version()));
    report.check(
        "libtorch",
        tch::Tensor::f_ones([2], (tch::Kind::Float, runtime.device)).map(|_| "it computes".into()).map_err(Into::into),
    );
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    report.check("device", Ok(format!("{} in {}, with {cores} cores", runtime.device_name(), runtime.precision)));
    if let Err(error) = runtime.gpu() {
        println!("       no GPU: {error:#}");
    }

    let (dir, inventory) = (runtime.store.dir().display(), runtime.store.inventory(runtime.precision));
    let missing = Vec::from_iter(inventory.iter().filter(|(_, is_there)| !is_there).map(|(name, _)| name.as_str()));
    if !arguments.seeded && !missing.is_empty() {
        return report
            .check("models", Err(anyhow!("{dir} lacks {}; run `eyewitness models pull`", missing.join(", "))));
    }
    report.check(
        "models",
        Ok(if arguments.seeded { "made up".into() } else { format!("all {} are in {dir}", inventory.len()) }),
    );
    if let Some(path) = &config.detector.model {
        report.check(
            "your detector",
            Detector::load(runtime, config).map(|detector| format!("{} is {detector}", path.display())),
        );
    }

    if !(arguments.compare || arguments.seeded || runtime.device.is_cuda()) {
        return;
    }
    let tolerance = match runtime.precision {
        // Int8's steps are fitted to the real weights.
        Precision::Int8 if arguments.seeded => return println!("       int8 cannot be compared on made-up weights"),
        Precision::Int8 => 0.3,
        // A GPU multiplies float32 in fewer bits too.
        Precision::Float16 | Precision::Float32 => 0.05,
    };
    match agreement(runtime, config) {
        Ok(distances) => distances.into_iter().for_each(|(model, distance)| {
            let found = format!("{:.2}% from float32 on the CPU", 100.0 * distance);
            report.check(
                model,
                if distance <= tolerance { Ok(found) } else { Err(anyhow!("{found}; set `precision` to \"float32\"")) },
            );
        }),
        Err(error) => report.check("running the models", Err(error)),
    }
}
