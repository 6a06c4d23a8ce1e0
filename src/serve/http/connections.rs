//! Accepts connections. `axum::serve` would keep a silent one for ever, such as that of a phone that has left the house.

use std::time::Duration;

use axum::extract::ConnectInfo;
use axum::serve::Listener;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tower_layer::Layer;

/// From the end of one reply to the end of the next request's headers.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

pub(super) async fn accept(mut listener: TcpListener, routes: Router) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(LONGEST_SILENCE);
    loop {
        let (stream, peer) = Listener::accept(&mut listener).await;
        let service = TowerToHyperService::new(Extension(ConnectInfo(peer)).layer(routes.clone()));
        tokio::spawn(http.serve_connection(TokioIo::new(stream), service));
    }
}
