//! The daemon: cameras feed memory, and MQTT and HTTP are thin doors onto `answer`.

mod cameras;
mod desk;
mod events;
mod gather;
mod herald;
mod home_assistant;
mod http;
mod keeper;
mod mqtt;
mod peers;
mod snapshots;
mod watcher;
mod watches;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use sd_notify::{NotifyState, notify};
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{oneshot, watch};
use tokio::task::{JoinHandle, spawn_blocking};

pub use http::local_url;
pub use mqtt::{ask_the_site, try_the_broker};

use crate::answer::Answerer;
use crate::clock::Clock;
use crate::config::Config;
use crate::memory::History;
use crate::metrics::METRICS;
use crate::models::Runtime;
use cameras::Cameras;
use desk::Desk;
use gather::Gatherer;
use herald::{Herald, Task};
use http::Services;
use keeper::Keeper;
use mqtt::{Dialler, Door, Publisher};
use snapshots::Snapshots;

const LONGEST_BEAT: Duration = Duration::from_secs(2);

/// Runs until SIGTERM or SIGINT. SIGHUP has it read `config_file` again.
pub fn run(config: Config, config_file: Option<&Path>) -> Result<()> {
    // A daemon that has lost a thread would look well and see nothing. Ending it lets systemd start another.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
    let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(16).enable_all().build()?;
    let outcome = runtime.block_on(serve(config, config_file));
    runtime.shutdown_timeout(Duration::from_secs(2));
    outcome
}

async fn serve(config: Config, config_file: Option<&Path>) -> Result<()> {
    let mut hang_up = signal(SignalKind::hangup())?;
    // Writing past a limit on file size must be an error like any full disk's, and not the end.
    let _file_too_large = signal(SignalKind::from_raw(libc::SIGXFSZ))?;
    let mut daemon = Daemon::start(config, config_file).await?;
    let [mut terminate, mut interrupt] = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
    let _ = notify(&[NotifyState::Ready]);

    let mut beat =
        tokio::time::interval(sd_notify::watchdog_enabled().map_or(LONGEST_BEAT, |limit| LONGEST_BEAT.min(limit / 3)));
    loop {
        tokio::select! {
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            _ = hang_up.recv() => daemon = spawn_blocking(|| daemon.reloaded()).await??,
            // A camera, broker or disk that is down is no reason to starve the watchdog: a restart would not cure it.
            _ = beat.tick() => if daemon.desk.check_health(daemon.are_threads_healthy()) {
                let _ = notify(&[NotifyState::Watchdog]);
            },
        }
    }
    tracing::info!("stopping");
    let _ = notify(&[NotifyState::Stopping]);
    tokio::select! {
        outcome = daemon.stop() => outcome,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    }
}

struct Daemon {
    config: Config,
    config_file: Option<PathBuf>,
    desk: Arc<Desk>,
    publisher: Arc<Publisher>,
    cameras: Cameras,
    keeper: Keeper,
    herald: Herald,
    broker: JoinHandle<()>,
    leave: watch::Sender<bool>,
}

impl Daemon {
    /// Whatever can be wrong with the config is found before the models are loaded.
    async fn start(config: Config, config_file: Option<&Path>) -> Result<Self> {
        let runtime = Runtime::new(&config)?;
        let (listen, state_dir) = (config.http.listen, config.state_dir());
        let listener =
            TcpListener::bind(listen).await.with_context(|| format!("cannot listen on {listen} (`http.listen`)"))?;
        let mut history = config.history.enabled.then(|| History::open(&state_dir, config.history)).transpose()?;
        let (key, publisher) = (crate::state::key(&state_dir), Arc::new(Publisher::new(&config)));
        // Two machines may well have one host name.
        let own_id =
            || format!("{}-{}-{}", config.mqtt.prefix.0, &*config.node, hex::encode(&Sha256::digest(key)[..3]));
        let will = publisher.topics.of_node(&config.node, "status");
        let dialler = Dialler::new(&config.mqtt, config.mqtt.client_id.clone().unwrap_or_else(own_id), Some(will))?;
        let base_url = http::public_url(&config.http, listener.local_addr()?);
        let snapshots = Snapshots::new(base_url, key, history.as_ref().map(History::archive));
        let ready = Arc::new(OnceLock::new());
        tokio::spawn(http::serve(listener, &config, ready.clone()));

        tracing::info!("loading the models from {}, on {}", runtime.store.dir().display(), runtime.device_name());
        let settings = config.clone();
        let (answerer, eyes) = spawn_blocking(move || Answerer::load(&runtime, &settings)).await??;
        let clock = Clock::start_after(history.as_mut().and_then(History::latest));
        let desk = Arc::new(Desk::new(answerer, &eyes, clock, config.timezone.0.clone(), snapshots));
        let history = Arc::new(Mutex::new(history));
        let mut cameras = Cameras::new(eyes, desk.clone(), history.clone(), publisher.clone());
        cameras.apply(&config)?;
        let keeper = Keeper::start(history, config.history.retention.0, desk.clone(), publisher.clone())?;
        let herald = Herald::start(&state_dir, desk.clone(), publisher.clone())?;
        let _ = herald.tasks.send(Task::Configure(config.watches.clone()));
        let gatherer = Arc::new(Gatherer::new(desk.clone(), publisher.clone()));

        // Whoever waits for readiness asks next, so the broker gets one try first. If it is away, watching goes on.
        let ((tried, first_try), (leave, leaving)) = (oneshot::channel(), watch::channel(false));
        publisher.node_is(true);
        let door = Door::new(gatherer.clone(), herald.tasks.clone());
        let broker = tokio::spawn(mqtt::stay_connected(dialler, door, tried, leaving));
        let _ = first_try.await;
        let _ = herald.tasks.send(Task::Begin);
        let _ = ready.set(Arc::new(Services { gatherer, herald: herald.tasks.clone() }));
        METRICS.config_ok.set(1);
        tracing::info!(
            "ready, as node {}, on http://{listen}, with its state in {}",
            &*config.node,
            state_dir.display()
        );
        Ok(Self {
            config,
            config_file: config_file.map(PathBuf::from),
            desk,
            publisher,
            cameras,
            keeper,
            herald,
            broker,
            leave,
        })
    }

    fn are_threads_healthy(&self) -> bool {
        self.cameras.are_healthy() && !self.herald.pulse.is_hung() && !self.keeper.pulse.is_hung()
    }

    fn reloaded(mut self) -> Result<Self> {
        let loaded = Config::load(self.config_file.as_deref());
        METRICS.config_ok.set(loaded.is_ok().into());
        match loaded {
            Ok(config) => {
                self.config.cameras.clone_from(&config.cameras);
                self.config.watches.clone_from(&config.watches);
                self.cameras.apply(&self.config)?;
                let _ = self.herald.tasks.send(Task::Configure(config.watches.clone()));
                tracing::info!("reloaded the config");
                if config != self.config {
                    tracing::warn!("only cameras and watches are reloaded; the config's other changes need a restart");
                }
            }
            Err(error) => tracing::error!("cannot reload, so the old config stays in force: {error:#}"),
        }
        Ok(self)
    }

    async fn stop(self) -> Result<()> {
        self.desk.drain().await;
        spawn_blocking(|| {
            self.herald.finish();
            self.cameras.stop();
            self.keeper.finish();
        })
        .await?;
        self.publisher.node_is(false);
        self.leave.send_replace(true);
        if self.publisher.outbox.is_connected() {
            let _ = tokio::time::timeout(Duration::from_secs(3), self.broker).await;
        }
        Ok(())
    }
}
