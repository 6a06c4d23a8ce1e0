//! The daemon: cameras feed memory, and MQTT and HTTP are thin doors onto `answer`.

mod camera;
mod desk;
mod http;
mod mqtt;
mod snapshots;
mod topics;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use sd_notify::{NotifyState, notify};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{oneshot, watch};

pub use http::local_url;

use crate::answer::Answerer;
use crate::clock::Clock;
use crate::config::Config;
use crate::models::Runtime;
use camera::{CameraStates, Watcher};
use desk::Desk;
use snapshots::Snapshots;

/// Runs until SIGTERM or SIGINT.
pub fn run(config: &Config) -> Result<()> {
    // A daemon that has lost a thread would look well and see nothing. Ending it lets systemd start another.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
    let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(16).enable_all().build()?;
    let outcome = runtime.block_on(serve(config));
    runtime.shutdown_timeout(Duration::from_secs(2));
    outcome
}

async fn serve(config: &Config) -> Result<()> {
    let runtime = Runtime::new(config)?;
    let listen = config.http.listen;
    let listener = tokio::net::TcpListener::bind(listen)
        .await
        .with_context(|| format!("cannot listen on {listen} (`http.listen`)"))?;
    let snapshots = Snapshots::new(http::public_url(&config.http, listener.local_addr()?));
    let ready = Arc::new(OnceLock::new());
    tokio::spawn(http::serve(listener, config, ready.clone()));

    tracing::info!("loading the models from {}, on {}", runtime.store.dir().display(), runtime.device_name());
    if runtime.device.is_cuda() {
        crate::ingest::prefer_nvidia_decoders()?;
    }
    let settings = config.clone();
    let (answerer, eyes) = tokio::task::spawn_blocking(move || Answerer::load(&runtime, &settings)).await??;
    let mut signals = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];

    let clock = Clock::start();
    let (states, state_changes) =
        watch::channel(CameraStates::from_iter(config.cameras.iter().map(|camera| (camera.name().into(), false))));
    let start = |camera| Watcher::start(camera, config, &eyes, &answerer.filter, clock, states.clone());
    let watchers: Vec<Watcher> = config.cameras.iter().map(start).collect::<Result<_>>()?;
    let cameras = watchers.iter().map(|watcher| watcher.watched.clone()).collect();
    let desk = Arc::new(Desk::new(answerer, &eyes, cameras, clock, config.timezone.0.clone(), snapshots));

    // Whoever waits for readiness asks next, so the broker gets one try first. If it is away, watching goes on.
    let (tried, first_try) = oneshot::channel();
    let (leave, leaving) = oneshot::channel();
    let broker = tokio::spawn(mqtt::serve(config.clone(), desk.clone(), state_changes, tried, leaving));
    let _ = first_try.await;
    let _ = ready.set(desk.clone());
    tracing::info!("ready, as node {}, on http://{listen}", &*config.node);
    let _ = notify(&[NotifyState::Ready]);

    let mut beat = tokio::time::interval(
        sd_notify::watchdog_enabled().map_or(Duration::MAX, |limit| limit / 3).min(Duration::from_secs(10)),
    );
    let [terminate, interrupt] = &mut signals;
    loop {
        tokio::select! {
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            // A camera or broker that is down is no reason to starve the watchdog: a restart would not cure it.
            _ = beat.tick() => if desk.is_healthy() {
                let _ = notify(&[NotifyState::Watchdog]);
            },
        }
    }

    tracing::info!("stopping");
    let _ = notify(&[NotifyState::Stopping]);
    watchers.iter().for_each(Watcher::stop);
    desk.drain().await;
    let _ = leave.send(());
    let _ = tokio::time::timeout(Duration::from_secs(2), broker).await;
    watchers.into_iter().for_each(Watcher::join);
    Ok(())
}
