//! A request and the cameras' memories become a reply. Every door comes here.

mod coverage;
mod facts;
mod finding;
mod inquiry;
mod open;
mod reply;
mod request;
mod site;
mod wording;

use std::sync::Arc;

use anyhow::Result;
use jiff::SignedDuration;
use serde_json::Value;

pub use reply::{Evidence, Reason, Reply, Source, Status};
pub use request::{BadRequest, Cameras, Engine, MOST_REQUEST_BYTES, Request};
pub use site::{Site, Watched};

use crate::config::Config;
use crate::knowledge::{ConceptFilter, Kinds, WordNet};
use crate::models::Runtime;
use crate::picture::Rect;
use crate::question::Reader;
use crate::reasoner::{Checkpoint, Reasoner};
use crate::worker::{Pulse, Worker};
use coverage::Coverage;
use finding::Exhibit;
use inquiry::Inquiry;
use reply::rounded;

const MOST_EVIDENCE: usize = 10;

pub struct Answerer {
    /// What memories must be built with, since its vocabulary is the network's.
    pub filter: Arc<ConceptFilter>,
    pub node: String,
    recent: SignedDuration,
    reader: Worker<Reader>,
    reasoner: Worker<Reasoner>,
}

impl Answerer {
    pub fn load(runtime: &Runtime, config: &Config) -> Result<Self> {
        let kinds = Kinds::new(WordNet::open(&config.knowledge.wordnet_dir)?);
        let reasoner = Reasoner::load(runtime, &Checkpoint::open(config.reasoner.checkpoint.as_deref())?)?;
        // libtorch's threads meet at a spinning barrier after every operation. With the detector on the other cores,
        // two take twice as long as one, and now and then seven times.
        tch::set_num_threads(1);
        Ok(Self {
            filter: Arc::new(ConceptFilter::load(runtime, reasoner.vocabulary().clone())?),
            node: config.node.to_string(),
            recent: config.memory.recent.0,
            reader: Worker::spawn("read", Reader::load(runtime, kinds)?)?,
            reasoner: Worker::spawn("reason", reasoner)?,
        })
    }

    pub fn pulses(&self) -> [Pulse; 2] {
        [self.reader.pulse(), self.reasoner.pulse()]
    }

    /// An error means that a model failed. Whatever is wrong with the request is told in the reply.
    pub fn answer(&self, request: &Request, site: &Site) -> Result<Reply> {
        let refusal = |status, reason, cause: &str| Reply::refusal(request, &self.node, status, reason, cause);
        let names = if site.link.is_some() { site.names() } else { Vec::new() };
        let (text, now) = (request.question.clone(), site.now.clone());
        let query = self.reader.run(move |reader| reader.read(&text, &names, &now))?;

        let chosen = match site.choose(request.camera.as_ref().map_or(&query.cameras, Cameras::names)) {
            Ok(chosen) => chosen,
            Err(name) => {
                let cause =
                    format!("there is no camera or group called {name:?}; there are: {}", site.names().join(", "));
                return Ok(refusal(Status::Error, Reason::UnknownCamera, &cause));
            }
        };
        let reply = match (&chosen.cameras[..], &chosen.other_nodes[..]) {
            ([], []) => refusal(Status::Error, Reason::UnknownCamera, "no camera is configured"),
            ([], nodes) => {
                refusal(Status::Error, Reason::UnknownCamera, &format!("that camera belongs to {}", nodes.join(", ")))
            }
            (cameras, _) => self.inquire(&Inquiry { answerer: self, request, query: &query, site, cameras })?,
        };
        Ok(Reply {
            cameras: chosen.cameras.iter().map(|camera| camera.name.clone()).collect(),
            other_nodes: chosen.other_nodes,
            ..reply
        })
    }

    fn inquire(&self, inquiry: &Inquiry) -> Result<Reply> {
        let span = inquiry.span();
        let windows = inquiry.windows(span);
        let coverage = Coverage::of(inquiry.cameras, &windows);
        let refusal = |status, reason, cause: &str| Reply {
            span: Some(span),
            coverage: rounded(coverage.share, 3),
            ..Reply::refusal(inquiry.request, &self.node, status, reason, cause)
        };
        if let Some((reason, cause)) = inquiry.objection(span) {
            return Ok(refusal(Status::Declined, reason, &cause));
        }
        if coverage.nothing_watched {
            return Ok(match &coverage.gap {
                Some((Reason::Outage, cause)) => Reply {
                    answer: Some("unknown".into()),
                    ..refusal(Status::Unsure, Reason::Outage, &format!("I cannot tell: {cause}"))
                },
                Some((reason, cause)) => refusal(Status::Declined, *reason, cause),
                None => {
                    refusal(Status::Declined, Reason::NotWatched, "I was not watching then, or no longer remember it")
                }
            });
        }

        let (finding, remark) = inquiry.find(&windows)?;
        let gap = coverage.gap.clone().filter(|_| finding.needs_full_watch);
        let note = coverage.note.clone().filter(|_| gap.is_none());
        let (reasons, causes): (Vec<Reason>, Vec<String>) = gap.into_iter().chain(finding.doubts).unzip();
        let sure = reasons.is_empty();
        let claim = if sure {
            finding.statement
        } else {
            format!("I am not sure, as {}, but {}", causes.join(" and "), finding.statement)
        };
        let text = Vec::from_iter([Some(claim), remark, note].into_iter().flatten()).join("; ");

        let evidence = |Exhibit { camera, label, view }| {
            let Rect { left, top, right, bottom } = view.rect;
            Evidence {
                camera: inquiry.cameras[camera].name.clone(),
                time: view.time,
                label,
                rect: [left, top, right, bottom].map(|edge| rounded(edge, 3)),
                snapshot: inquiry.site.link.zip(view.snapshot).map(|(link, snapshot)| link(&snapshot)),
            }
        };
        Ok(Reply {
            reason: reasons.first().copied(),
            answer: Some(finding.answer),
            value: if sure { finding.value } else { Value::Null },
            confidence: rounded(if sure { finding.confidence } else { finding.confidence.min(0.5) }, 2),
            source: finding.source,
            evidence: finding.exhibits.into_iter().map(evidence).collect(),
            ..refusal(if sure { Status::Answered } else { Status::Unsure }, Reason::WeakEvidence, &text)
        })
    }
}
