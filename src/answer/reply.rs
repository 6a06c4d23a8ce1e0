//! The reply. Every key is always there.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::finding::Exhibit;
use super::{Request, Site};
use crate::clock::Span;
use crate::memory::Window;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Answered,
    Unsure,
    Declined,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    WeakEvidence,
    Outage,
    NotWatched,
    Unsupported,
    BadRequest,
    UnknownCamera,
    Overloaded,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Facts,
    Model,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evidence {
    pub camera: String,
    pub time: Timestamp,
    pub label: String,
    #[serde(rename = "box")]
    pub rect: [f64; 4],
    pub snapshot: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    pub id: Value,
    pub question: String,
    pub status: Status,
    pub reason: Option<Reason>,
    pub answer: Option<String>,
    pub value: Value,
    pub count: Option<usize>,
    pub text: String,
    pub confidence: f64,
    pub source: Source,
    pub node: String,
    pub cameras: Vec<String>,
    pub other_nodes: Vec<String>,
    pub silent_nodes: Vec<String>,
    pub span: Option<Span>,
    pub coverage: f64,
    pub evidence: Vec<Evidence>,
    pub took_ms: f64,
    #[serde(default, skip_serializing_if = "Basis::is_private")]
    pub basis: Basis,
}

/// What a node that merges replies must know of each, beyond what it says.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Basis {
    /// How many tracks the answer could have been about.
    pub candidates: usize,
    /// When the one that it is about did what is asked.
    pub time: Option<Timestamp>,
    /// None of the node's cameras shows the place.
    pub lacks_place: bool,
    #[serde(skip)]
    pub(super) is_shared: bool,
}

impl Basis {
    fn is_private(&self) -> bool {
        !self.is_shared
    }
}

impl Evidence {
    pub(super) fn of(Exhibit { label, view, .. }: Exhibit, camera: &str, window: &Window, site: &Site) -> Self {
        let snapshot = view.snapshot.as_ref().filter(|_| window.has_picture_of(&view)).and_then(site.link);
        Self {
            camera: camera.into(),
            time: view.time,
            label,
            rect: view.rect.edges().map(|edge| rounded(edge, 3)),
            snapshot,
        }
    }
}

impl Reply {
    /// A reply with no answer. `cause` is a clause that says why.
    pub fn refusal(request: &Request, node: &str, status: Status, reason: Reason, cause: &str) -> Self {
        Self {
            id: request.id.clone(),
            question: request.question.clone(),
            status,
            reason: Some(reason),
            answer: None,
            value: Value::Null,
            text: super::wording::sentence(cause),
            confidence: 0.0,
            source: Source::Facts,
            node: node.into(),
            cameras: Vec::new(),
            other_nodes: Vec::new(),
            count: None,
            silent_nodes: Vec::new(),
            span: None,
            coverage: 0.0,
            evidence: Vec::new(),
            took_ms: 0.0,
            basis: Basis::default(),
        }
    }

    pub fn bad_request(bad: &super::BadRequest, node: &str) -> Self {
        Self::refusal(&bad.request, node, Status::Error, Reason::BadRequest, &format!("bad request: {}", bad.cause))
    }

    /// Adds a clause to its sentence.
    pub fn remarking(self, clause: &str) -> Self {
        Self { text: format!("{}; {clause}.", self.text.trim_end_matches('.')), ..self }
    }

    /// Its JSON then has its basis.
    pub fn for_merging(self) -> Self {
        Self { basis: Basis { is_shared: true, ..self.basis }, ..self }
    }

    pub fn timed_from(self, arrival: std::time::Instant) -> Self {
        Self { took_ms: rounded(arrival.elapsed().as_secs_f64() * 1e3, 2), ..self }
    }

    /// Every camera in question belongs to another node, which replies for itself.
    pub fn is_for_other_nodes(&self) -> bool {
        self.cameras.is_empty() && !self.other_nodes.is_empty()
    }

    pub fn json(&self) -> String {
        serde_json::to_string(self).expect("a reply has only string keys")
    }
}

pub(super) fn rounded(value: impl Into<f64>, places: i32) -> f64 {
    // Adding zero turns -0.0, the sum of nothing, into 0.0.
    (value.into() * 10f64.powi(places)).round() / 10f64.powi(places) + 0.0
}
