//! `/api/ask`, `/snapshots`, `/metrics`, `/healthz` and `/readyz`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::{ConnectInfo, Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Json, Response};
use axum::routing::{get, post};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;

use super::desk::Desk;
use crate::answer::{MOST_REQUEST_BYTES, Reason, Reply, Request, Status};
use crate::config::{self, Config, Secret};
use crate::metrics::METRICS;

struct Door {
    /// Empty while the models load.
    desk: Arc<OnceLock<Arc<Desk>>>,
    node: String,
    token: Option<Secret>,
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
        .route("/metrics", get(|| async { ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], METRICS.render()) }))
        .route("/healthz", get(healthy))
        .route("/readyz", get(ready))
        .with_state(Arc::new(Door { desk, node: config.node.to_string(), token: config.http.token.clone() }));
    axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>()).into_future()
}

async fn healthy(State(door): State<Arc<Door>>) -> impl IntoResponse {
    match door.desk.get().is_none_or(|desk| desk.is_healthy()) {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "a model has hung\n"),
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
    if let Err(cause) = admit(door.token.as_ref(), peer.ip(), &headers) {
        return (StatusCode::FORBIDDEN, refusal(Reason::BadRequest, cause));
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

/// With a token, whoever has it may ask. Without, only programs on this machine, and no web page through a browser.
fn admit(token: Option<&Secret>, peer: IpAddr, headers: &HeaderMap) -> Result<(), &'static str> {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    if let Some(token) = token {
        let given = header(header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
        // Comparing hashes takes a time that says nothing of the token.
        let matches = given.is_some_and(|given| Sha256::digest(given) == Sha256::digest(token.reveal()));
        return matches.then_some(()).ok_or("send `Authorization: Bearer` with the daemon's `http.token`");
    }
    // Browsers send an Origin with every POST.
    let local = peer.to_canonical().is_loopback() && !headers.contains_key(header::ORIGIN);
    local.then_some(()).ok_or("set `http.token` to ask from another machine or from a web page")
}

#[derive(Deserialize)]
struct Signed {
    expires: i64,
    signature: String,
}

async fn snapshot(State(door): State<Arc<Door>>, Path(id): Path<String>, Query(link): Query<Signed>) -> Response {
    match door.desk.get().and_then(|desk| desk.snapshot(&id, link.expires, &link.signature)) {
        Some(jpeg) => {
            ([(header::CONTENT_TYPE, "image/jpeg"), (header::CACHE_CONTROL, "private")], jpeg.to_vec()).into_response()
        }
        None => (StatusCode::FORBIDDEN, "this link has expired, or was altered\n").into_response(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_local_programs_or_holders_of_the_token_may_ask() {
        let token = Config::parse("http.token = 'sesame'").unwrap().http.token;
        let (local, remote) = (IpAddr::from([127, 0, 0, 1]), IpAddr::from([192, 0, 2, 1]));
        let with = |name, value: &str| HeaderMap::from_iter([(name, value.parse().unwrap())]);

        assert!(admit(None, local, &HeaderMap::new()).is_ok());
        assert!(admit(None, remote, &HeaderMap::new()).is_err());
        assert!(admit(None, local, &with(header::ORIGIN, "https://example.com")).is_err());
        assert!(admit(token.as_ref(), remote, &with(header::AUTHORIZATION, "Bearer sesame")).is_ok());
        assert!(admit(token.as_ref(), local, &with(header::AUTHORIZATION, "Bearer barley")).is_err());
        assert!(admit(token.as_ref(), local, &HeaderMap::new()).is_err());
    }
}
