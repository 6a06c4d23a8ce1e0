//! `/api/ask`, `/snapshots`, `/metrics`, `/healthz`, `/readyz` and the page.

mod access;
mod connections;
mod page;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::extract::{ConnectInfo, Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Json, Response};
use axum::routing::{get, post};
use crossbeam_channel::Sender;
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::task::spawn_blocking;

use super::desk::Desk;
use super::gather::Gatherer;
use super::herald::Task;
use crate::answer::{MOST_REQUEST_BYTES, Reason, Reply, Request, Status};
use crate::config::{self, Config};
use crate::metrics::METRICS;
use access::{Access, Refusal};

/// Nothing from elsewhere, but for the pictures of other nodes; and no other site may frame it.
const CONTENT_POLICY: &str =
    "default-src 'self'; img-src * data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
/// A body that trickles in must not hold its connection for ever.
const SENDING: Duration = Duration::from_secs(10);

/// What there is once the models have loaded.
pub struct Services {
    pub gatherer: Arc<Gatherer>,
    pub herald: Sender<Task>,
}

struct Door {
    services: Arc<OnceLock<Arc<Services>>>,
    node: String,
    access: Access,
}

impl Door {
    fn desk(&self) -> Option<&Arc<Desk>> {
        self.services.get().map(|services| &services.gatherer.desk)
    }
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
    services: Arc<OnceLock<Arc<Services>>>,
) -> impl Future<Output = ()> + use<> {
    let door = Arc::new(Door { services, node: config.node.to_string(), access: Access::new(&config.http) });
    let of_page = page::files().merge(page::api()).layer(from_fn_with_state(door.clone(), guard));
    let routes = Router::new()
        .route("/api/ask", post(ask))
        .route("/snapshots/{id}", get(snapshot))
        .route("/metrics", get(metrics))
        .route("/healthz", get(healthy))
        .route("/readyz", get(ready))
        .with_state(door)
        .merge(of_page);
    connections::accept(listener, routes)
}

async fn guard(
    State(door): State<Arc<Door>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: axum::extract::Request,
    next: Next,
) -> Response {
    match (door.access.admit(peer.ip(), request.headers()), door.services.get()) {
        // This has a browser ask for it.
        (Err(refusal @ Refusal::WrongToken), _) => {
            (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Basic realm=\"eyewitness\"")], refusal.cause())
                .into_response()
        }
        (Err(refusal), _) => (StatusCode::FORBIDDEN, refusal.cause()).into_response(),
        (Ok(()), None) => {
            (StatusCode::SERVICE_UNAVAILABLE, [(header::REFRESH, "2")], "loading the models\n").into_response()
        }
        (Ok(()), Some(services)) => {
            request.extensions_mut().insert(services.clone());
            let safeguards = [
                ("content-security-policy", CONTENT_POLICY),
                ("cross-origin-resource-policy", "same-origin"),
                ("x-content-type-options", "nosniff"),
                ("cache-control", "no-store"),
            ];
            (safeguards, next.run(request).await).into_response()
        }
    }
}

async fn healthy(State(door): State<Arc<Door>>) -> impl IntoResponse {
    match door.desk().is_none_or(|desk| desk.is_healthy()) {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "a thread has hung\n"),
    }
}

async fn ready(State(door): State<Arc<Door>>) -> impl IntoResponse {
    match door.desk() {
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
    let Some(services) = door.services.get() else {
        return (StatusCode::SERVICE_UNAVAILABLE, refusal(Reason::Overloaded, "the models are still loading"));
    };
    let request = match tokio::time::timeout(SENDING, axum::body::to_bytes(body, MOST_REQUEST_BYTES)).await {
        Ok(Ok(payload)) => Request::parse_from_network(&payload),
        _ => Err(Request::default().refused(format!("the request is cut off, or over {MOST_REQUEST_BYTES} bytes"))),
    };
    let reply = services.gatherer.reply(request, arrival).await;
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
    let Some((desk, id)) = door.desk().and_then(|desk| Some((desk.clone(), verified(desk)?))) else {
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
