//! The page, and what it asks for.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Extension, Path, Query};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Json, Response};
use axum::routing::get;
use jiff::SignedDuration;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;

use super::Services;
use crate::answer::{Shape, Watched, believed};
use crate::clock::Span;
use crate::config::Length;
use crate::serve::herald::Task;

/// No screen shows finer gaps than this share of a timeline, so stays that are closer are drawn as one.
const TIMELINE_STEPS: i32 = 400;

const FILES: [(&str, &str, &str); 6] = [
    ("/", "text/html", include_str!("../../../page/index.html")),
    ("/page.css", "text/css", include_str!("../../../page/page.css")),
    ("/page.js", "text/javascript", include_str!("../../../page/page.js")),
    ("/drawing.js", "text/javascript", include_str!("../../../page/drawing.js")),
    ("/elements.js", "text/javascript", include_str!("../../../page/elements.js")),
    ("/timeline.js", "text/javascript", include_str!("../../../page/timeline.js")),
];

pub fn files() -> Router {
    FILES.into_iter().fold(Router::new(), |routes, (path, kind, text)| {
        routes.route(path, get(async move || ([(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))], text)))
    })
}

pub fn api() -> Router {
    Router::new()
        .route("/api/cameras", get(cameras))
        .route("/api/cameras/{name}/picture", get(picture))
        .route("/api/timeline", get(timeline))
        .route("/api/watches", get(watches))
}

/// A camera's memory can be locked for a while, which must not hold up the other requests.
async fn of_each_camera(
    services: Arc<Services>,
    describe: impl Fn(&Watched, jiff::Timestamp) -> Value + Send + 'static,
) -> Value {
    let described = spawn_blocking(move || {
        let (desk, now) = (&services.gatherer.desk, services.gatherer.desk.clock.now());
        let cameras = Vec::from_iter(desk.cameras().iter().map(|camera| describe(camera, now)));
        json!({"node": desk.answerer.node, "now": now, "cameras": cameras})
    });
    described.await.expect("a panic ends the daemon")
}

async fn cameras(Extension(services): Extension<Arc<Services>>) -> Json<Value> {
    let describe = |camera: &Watched, now| {
        let (window, picture) = {
            let memory = camera.memory.lock();
            (memory.window(Span::moment(now), now), memory.picture().map(|(id, _)| id.to_string()))
        };
        let tracks = believed(&window)
            .map(|seen| json!({"label": seen.track.label.name(), "box": seen.track.last.rect.edges()}));
        let areas = camera.areas.iter().map(|area| match &area.shape {
            Shape::Zone(zone) => json!({"name": area.names[0], "points": zone.0}),
            Shape::Line(line) => json!({"name": area.names[0], "points": line.ends()}),
        });
        json!({"name": camera.name, "up": window.live_since.is_some(), "picture": picture,
            "tracks": Vec::from_iter(tracks), "areas": Vec::from_iter(areas)})
    };
    Json(of_each_camera(services, describe).await)
}

async fn picture(Extension(services): Extension<Arc<Services>>, Path(name): Path<String>) -> Response {
    let latest =
        move || services.gatherer.desk.cameras().iter().find(|camera| camera.name == name)?.memory.lock().picture();
    match spawn_blocking(latest).await.ok().flatten() {
        Some((_, jpeg)) => ([(header::CONTENT_TYPE, "image/jpeg")], jpeg.to_vec()).into_response(),
        None => (StatusCode::NOT_FOUND, "there is no picture from such a camera\n").into_response(),
    }
}

#[derive(Deserialize)]
struct Reach {
    window: Option<Length>,
}

async fn timeline(Extension(services): Extension<Arc<Services>>, Query(reach): Query<Reach>) -> Json<Value> {
    let length = reach.window.map_or(SignedDuration::from_hours(1), |length| length.0);
    let describe = move |camera: &Watched, now| {
        let span = Span::ending_at(now, length);
        let window = camera.memory.lock().window(span, now);
        let mut stays: BTreeMap<&str, Vec<Span>> = BTreeMap::new();
        for seen in believed(&window).filter(|seen| seen.track.label.is_traffic() || !seen.track.already_there) {
            stays.entry(seen.track.label.name()).or_default().extend(seen.stay_so_far().overlap(&span));
        }
        let lanes = stays
            .into_iter()
            .map(|(label, stays)| json!({"label": label, "stays": joined(stays, length / TIMELINE_STEPS)}));
        json!({"name": camera.name, "span": span, "began": window.began, "lanes": Vec::from_iter(lanes),
            "gaps": joined(window.outages(), length / TIMELINE_STEPS)})
    };
    Json(of_each_camera(services, describe).await)
}

/// Each with how many it stands for.
fn joined(mut spans: Vec<Span>, closest: SignedDuration) -> Vec<Value> {
    spans.sort_by_key(|span| span.from);
    let mut runs: Vec<(Span, usize)> = Vec::new();
    for span in spans {
        match runs.last_mut() {
            Some((run, count)) if span.from.duration_since(run.to) < closest => {
                (run.to, *count) = (run.to.max(span.to), *count + 1)
            }
            _ => runs.push((span, 1)),
        }
    }
    runs.into_iter().map(|(run, count)| json!({"from": run.from, "to": run.to, "count": count})).collect()
}

async fn watches(Extension(services): Extension<Arc<Services>>) -> Result<Json<Value>, StatusCode> {
    let (asker, summary) = oneshot::channel();
    services.herald.try_send(Task::Summarise(asker)).map_err(|_| StatusCode::TOO_MANY_REQUESTS)?;
    summary.await.map(Json).map_err(|_| StatusCode::SERVICE_UNAVAILABLE)
}
