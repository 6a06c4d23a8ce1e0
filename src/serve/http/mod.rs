//! `/api/ask`, `/snapshots`, `/metrics`, `/healthz` and `/readyz`.

mod access;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::{ConnectInfo, Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Json, Response};
use axum::routing::{get, post};
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::task::spawn_blocking;

use super::desk::Desk;
use crate::answer::{MOST_REQUEST_BYTES, Reason, Reply, Request, Status};
use crate::config::{self, Config};
use crate::metrics::METRICS;
use access::Access;

struct Door {
    /// Empty while the models load.
    desk: Arc<OnceLock<Arc<Desk>>>,
    node: String,
    access: Access,
}

/// Where this machine reaches the daemon.
pub fn local_url(mut listen: SocketAddr) -> String {
    if listen.ip().is_unspecified() {
        listen.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{listen}")
}

/// Where whoever gets a reply reaches it.
pub(super) fn public_url(settings: &config::Http, bound: SocketAddr) -> String {
    match &settings.public_url {
        Some(url) => url.as_str().trim_end_matches('/').into(),
        None if bound.ip().is_unspecified() => {
            format!("http://{}:{}", gethostname::gethostname().display(), bound.port())
        }
        None => local_url(bound),
    }
}

pub(super) fn serve(
    listener: TcpListener,
    config: &Config,
    desk: Arc<OnceLock<Arc<Desk>>>,
) -> impl Future<Output = std::io::Result<()>> + use<> {
    let routes = Router::new()
        .route("/api/ask", post(ask))
        .route("/snapshots/{id}", get(snapshot))
        .route("/metrics", get(metrics))
        .route("/healthz", get(healthy))
        .route("/readyz", get(ready))
        .with_state(Arc::new(Door { desk, node: config.node.to_string(), access: Access::new(&config.http) }));
    axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>()).into_future()
}

async fn healthy(State(door): State<Arc<Door>>) -> impl IntoResponse {
    match door.desk.get().is_none_or(|desk| desk.is_healthy()) {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "a thread has hung\n"),
    }
}

async fn ready(State(door): State<Arc<Door>>) -> impl IntoResponse {
    match door.desk.get() {
        Some(_) => (StatusCode::OK, "ready\n"),
        None => (StatusCode::SERVICE_UNAVAILABLE, "loading the models\n"),
    }
}

async fn ask(
    State(door): State<Arc<Door>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    body: Body,
) -> (StatusCode, Json<Reply>) {
    let arrival = Instant::now();
    let refusal = |reason, cause| Json(Reply::refusal(&Request::default(), &door.node, Status::Error, reason, cause));
    if let Err(refused) = door.access.admit(peer.ip(), &headers) {
        return (StatusCode::FORBIDDEN, refusal(Reason::BadRequest, refused.cause()));
    }
    let Some(desk) = door.desk.get() else {
        return (StatusCode::SERVICE_UNAVAILABLE, refusal(Reason::Overloaded, "the models are still loading"));
    };
    let request = match axum::body::to_bytes(body, MOST_REQUEST_BYTES).await {
        Ok(payload) => Request::parse_from_network(&payload),
        Err(_) => {
            Err(Request::default().refused(format!("the request is cut off, or over {MOST_REQUEST_BYTES} bytes")))
        }
    };
    let reply = desk.reply(request, arrival).await;
    let code = match reply.reason {
        Some(Reason::BadRequest | Reason::UnknownCamera) => StatusCode::BAD_REQUEST,
        Some(Reason::Overloaded) => StatusCode::TOO_MANY_REQUESTS,
        _ => StatusCode::OK,
    };
    (code, Json(reply))
}

#[derive(Deserialize)]
struct Signed {
    expires: i64,
    signature: String,
}

async fn snapshot(State(door): State<Arc<Door>>, Path(name): Path<String>, Query(link): Query<Signed>) -> Response {
    let verified = |desk: &Arc<Desk>| desk.snapshots.verify(&name, link.expires, &link.signature, desk.clock.now());
    let Some((desk, id)) = door.desk.get().and_then(|desk| Some((desk.clone(), verified(desk)?))) else {
        return (StatusCode::FORBIDDEN, "this link has expired, or was altered\n").into_response();
    };
    match spawn_blocking(move || desk.snapshots.fetch(id)).await.ok().flatten() {
        Some(jpeg) => {
            ([(header::CONTENT_TYPE, "image/jpeg"), (header::CACHE_CONTROL, "private")], jpeg.to_vec()).into_response()
        }
        None => (StatusCode::NOT_FOUND, "that picture is no longer kept\n").into_response(),
    }
}

async fn metrics(State(door): State<Arc<Door>>, headers: HeaderMap) -> Response {
    match door.access.admit_to_metrics(&headers) {
        Ok(()) => ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], METRICS.render()).into_response(),
        Err(refusal) => (StatusCode::FORBIDDEN, refusal.cause()).into_response(),
    }
}
