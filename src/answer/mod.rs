//! A request and the cameras' memories become a reply. Every door comes here.

mod caveats;
mod chance;
mod comings;
mod coverage;
mod facts;
mod finding;
mod health;
mod inquiry;
mod merge;
mod open;
mod place;
mod reply;
mod request;
mod scene;
mod scope;
mod sight;
mod site;
mod standing;
mod wording;

use std::sync::Arc;

use anyhow::{Result, ensure};
use jiff::SignedDuration;
use serde_json::Value;

pub use comings::{Coming, Passage, believed, comings};
pub use merge::merged;
pub use reply::{Evidence, Reason, Reply, Source, Status};
pub use request::{BadRequest, Engine, MOST_REQUEST_BYTES, Request};
pub use site::{Area, Names, Remote, Shape, Site, Watched};
pub use standing::Standing;
pub use wording::clause;

use crate::config::Config;
use crate::heap::release_free_memory;
use crate::knowledge::{ConceptFilter, Kinds, Label, WordNet};
use crate::memory::Window;
use crate::models::Runtime;
use crate::question::{Intent, Query, Reader};
use crate::reasoner::{Checkpoint, Oracle, Task};
use crate::vision::{Eyes, concept_filter};
use crate::worker::{Priority, Pulse, Worker};
use coverage::Coverage;
use finding::Exhibit;
use inquiry::Inquiry;
use reply::rounded;
use sight::Sight;

const MOST_EVIDENCE: usize = 10;

pub struct Answerer {
    /// What memories must be built with, since its vocabulary is the network's.
    pub filter: Arc<ConceptFilter>,
    pub node: String,
    recent: SignedDuration,
    /// What the user's own detector has no label for.
    blind_to: Vec<Label>,
    reader: Worker<Reader>,
    oracle: Oracle,
    sight: Sight,
}

impl Answerer {
    /// With the eyes whose observations it will answer from.
    pub fn load(runtime: &Runtime, config: &Config) -> Result<(Self, Eyes)> {
        // libtorch's threads meet at a spinning barrier after every operation. With the detector on the other cores,
        // two take twice as long as one, and now and then seven times.
        tch::set_num_threads(1);
        let network = Checkpoint::open(config.reasoner.checkpoint.as_deref())?.network(runtime)?;
        let (settings, vocabulary) = (network.settings, network.vocabulary.clone());
        ensure!(
            settings.task == Task::Open,
            "`reasoner.checkpoint` is for {:?} questions, and cannot answer open ones",
            settings.task
        );
        // First and alone, since GPT-2 needs a gigabyte while it is being narrowed.
        let oracle = Oracle::spawn(runtime, network)?;
        release_free_memory();
        let loaded = std::thread::scope(|scope| {
            let reader =
                scope.spawn(|| Reader::load(runtime, Kinds::new(WordNet::open(&config.knowledge.wordnet_dir)?)));
            let eyes = Eyes::load(runtime, config)?;
            let filter = Arc::new(concept_filter(runtime, vocabulary)?.filtering(settings.concept_filter));
            let answerer = Self {
                sight: Sight::load(runtime, filter.clone())?,
                filter,
                node: config.node.to_string(),
                recent: config.memory.recent.0,
                blind_to: eyes.detector.blind_to(),
                reader: Worker::spawn("read", Priority::Questions, reader.join().expect("loading does not panic")?)?,
                oracle,
            };
            Ok((answerer, eyes))
        });
        release_free_memory();
        loaded
    }

    pub fn pulses(&self) -> [Pulse; 3] {
        [self.reader.pulse(), self.oracle.pulse(), self.sight.pulse()]
    }

    /// An error means that a model failed. Whatever is wrong with the request is told in the reply.
    pub fn answer(&self, request: &Request, site: &Site) -> Result<Reply> {
        self.answer_as_read(request, &self.read(request, site)?, site)
    }

    pub fn read(&self, request: &Request, site: &Site) -> Result<Query> {
        let (text, setting) = (request.question.clone(), site.setting(site.spoken_names()));
        self.reader.run(move |reader| reader.read(&text, &setting))
    }

    pub fn answer_as_read(&self, request: &Request, query: &Query, site: &Site) -> Result<Reply> {
        let refusal = |status, reason, cause: &str| Reply::refusal(request, &self.node, status, reason, cause);
        let sets_places_apart = [Intent::Compare, Intent::Order].contains(&query.form.intent) && query.names.len() == 2;
        let by_key = request.camera.as_ref().map(|cameras| site.requested(cameras.names()));
        let chosen = match by_key.unwrap_or_else(|| Ok(site.mentioned(&query.names))) {
            Ok(chosen) => chosen,
            Err(name) => {
                let cause = format!(
                    "there is no camera or group called {name:?}; there are: {}",
                    site.camera_names().join(", ")
                );
                return Ok(refusal(Status::Error, Reason::UnknownCamera, &cause));
            }
        };
        let inquiry = Inquiry { answerer: self, request, query, site, cameras: &chosen.cameras };
        let nodes = chosen.other_nodes.len() + usize::from(!chosen.cameras.is_empty());
        let reply = match (&chosen.cameras[..], &chosen.other_nodes[..]) {
            _ if sets_places_apart && nodes > 1 => {
                refusal(Status::Declined, Reason::Unsupported, "I cannot compare places that different nodes watch")
            }
            ([], []) => refusal(Status::Error, Reason::UnknownCamera, "no camera is configured"),
            // So that every node refuses the same watches.
            ([], _) if let Some((reason, cause)) = inquiry.objection(inquiry.span()) => {
                refusal(Status::Declined, reason, &cause)
            }
            ([], nodes) => {
                refusal(Status::Error, Reason::UnknownCamera, &format!("that camera belongs to {}", nodes.join(", ")))
            }
            _ => self.inquire(&inquiry)?,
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
        let second = inquiry.second_span().map(|span| inquiry.windows(span));
        // A comparison of two times is only as good as the worse of them.
        let coverages = std::iter::once(&windows).chain(&second).map(|windows| Coverage::of(inquiry.cameras, windows));
        let coverage = coverages.min_by(|a, b| a.share.total_cmp(&b.share)).expect("there is a first span");
        let refusal = |status, reason, cause: &str| Reply {
            span: Some(span),
            coverage: rounded(coverage.share, 3),
            ..Reply::refusal(inquiry.request, &self.node, status, reason, cause)
        };
        if let Some((reason, cause)) = inquiry.objection(span) {
            return Ok(refusal(Status::Declined, reason, &cause));
        }
        let is_of_health = inquiry.is_about_health();
        if coverage.nothing_watched && !(is_of_health && coverage.gap.is_some()) {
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

        let mut finding = inquiry.find(&windows, second.as_deref())?.calibrated();
        if !windows.iter().all(Window::is_intact) {
            finding.doubts.push((Reason::Outage, "a part of the history could not be read".into()));
        }
        let is_doubted = !finding.doubts.is_empty();
        if finding.is_weak() && !is_doubted {
            finding.doubts.push((Reason::WeakEvidence, "the evidence is weak".into()));
        }
        let gap = coverage.gap.clone().filter(|_| finding.needs_full_watch);
        let note = coverage.note.clone().filter(|_| gap.is_none() && !(is_of_health && coverage.gap.is_some()));
        let ceiling = if is_doubted || gap.is_some() { 0.5 } else { 1.0 };
        let (reasons, causes): (Vec<Reason>, Vec<String>) = gap.into_iter().chain(finding.doubts).unzip();
        let sure = reasons.is_empty();
        let claim = if sure {
            finding.statement
        } else {
            format!("I am not sure, as {}, but {}", causes.join(" and "), finding.statement)
        };
        let text = Vec::from_iter(std::iter::once(claim).chain(finding.remarks).chain(note)).join("; ");

        let evidence = |exhibit @ Exhibit { camera, .. }: Exhibit| {
            Evidence::of(exhibit, &inquiry.cameras[camera].name, &windows[camera], inquiry.site)
        };
        Ok(Reply {
            reason: reasons.first().copied(),
            answer: Some(finding.answer),
            value: if sure { finding.value } else { Value::Null },
            count: finding.count,
            basis: finding.basis,
            confidence: rounded(finding.confidence.min(ceiling), 2),
            source: finding.source,
            evidence: finding.exhibits.into_iter().map(evidence).collect(),
            ..refusal(if sure { Status::Answered } else { Status::Unsure }, Reason::WeakEvidence, &text)
        })
    }
}
