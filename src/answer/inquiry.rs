//! One question on its way to a finding: which span it means, who answers it, and what must be said against that.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::facts::Facts;
use super::finding::{Finding, Sighted};
use super::site::{Site, Watched};
use super::wording::{during, quoted};
use super::{Answerer, Engine, Reason, Request, open};
use crate::clock::Span;
use crate::knowledge::Kind;
use crate::memory::Window;
use crate::question::{Activity, Form, Intent, Query, Tense};
use crate::vision::Label;

/// One frame cannot show what someone is doing, so the network's "now" is this long.
const NETWORK_MOMENT: SignedDuration = SignedDuration::from_secs(6);
/// Below this the reader may have taken the question for another.
const UNDERSTOOD: f32 = 0.5;

pub struct Inquiry<'a> {
    pub answerer: &'a Answerer,
    pub request: &'a Request,
    pub query: &'a Query,
    pub site: &'a Site<'a>,
    pub cameras: &'a [&'a Watched],
}

impl Inquiry<'_> {
    fn is_for_network(&self) -> bool {
        self.request.engine == Some(Engine::Model)
    }

    /// The span that was asked for, by the request's keys or else by the question's words.
    fn stated_span(&self) -> Option<Span> {
        let now = self.site.now.timestamp();
        match *self.request {
            Request { window: Some(length), .. } => Some(Span::ending_at(now, length.0)),
            Request { from: Some(from), to, .. } => Some(Span { from, to: to.unwrap_or(now).min(now).max(from) }),
            Request { to: Some(to), .. } => Some(Span::ending_at(to.min(now), self.answerer.recent)),
            _ if self.is_for_network() => self.query.span.filter(|span| !span.is_moment() && span.from <= now),
            _ => self.query.span,
        }
    }

    pub fn span(&self) -> Span {
        let (now, Form { intent, tense, .. }) = (self.site.now.timestamp(), self.query.form);
        let recent = Span::ending_at(now, self.answerer.recent);
        match (self.stated_span(), intent) {
            (stated, _) if self.is_for_network() => stated.unwrap_or(recent),
            (Some(span), Intent::When | Intent::Duration | Intent::Peak) if span == Span::moment(now) => {
                self.all_history(now)
            }
            (Some(span), _) => span,
            (None, Intent::When | Intent::Duration) => self.all_history(now),
            (None, _) if tense == Tense::Now => Span::moment(now),
            (None, _) => recent,
        }
    }

    fn all_history(&self, now: Timestamp) -> Span {
        Span {
            from: self.cameras.iter().filter_map(|camera| camera.memory.lock().began()).min().unwrap_or(now).min(now),
            to: now,
        }
    }

    pub fn windows(&self, span: Span) -> Vec<Window> {
        self.cameras.iter().map(|camera| camera.memory.lock().window(span, self.site.now.timestamp())).collect()
    }

    /// Why cameras cannot answer this, whatever they saw.
    pub fn objection(&self, span: Span) -> Option<(Reason, String)> {
        let Query { form, grounding, unread_time, .. } = self.query;
        let future = "I cannot see the future".to_owned();
        if span.from > self.site.now.timestamp() {
            return Some((Reason::NotWatched, future));
        }
        let keys_give_span = self.request.window.is_some() || self.request.from.or(self.request.to).is_some();
        let cause = match form.intent {
            _ if self.is_for_network() => return None,
            Intent::Identity => "I cannot tell names, plates, writing or speech".into(),
            Intent::Future => future,
            Intent::Unrelated => "that does not seem to be about what the cameras saw".into(),
            Intent::Condition => "I can say yes or no only about whether things were there, came, left or moved".into(),
            _ if !unread_time.is_empty() && !keys_give_span => {
                format!("I cannot read {} as a span of time", quoted(unread_time))
            }
            Intent::Open => return None,
            _ if grounding.subjects.is_empty() && !grounding.unknown.is_empty() => {
                format!("I cannot recognise {}", quoted(&grounding.unknown))
            }
            _ => return None,
        };
        Some((Reason::Unsupported, cause))
    }

    /// The finding, and a remark to go with it.
    pub fn find(&self, windows: &[Window]) -> Result<(Finding, Option<String>)> {
        if self.is_for_network() {
            return Ok((self.ask_network(windows, &[])?, None));
        }
        let open = self.query.form.intent == Intent::Open;
        let mut finding = if open { self.find_open(windows)? } else { self.find_fact(windows) };
        if self.query.certainty < UNDERSTOOD {
            finding.doubts.push((Reason::Unsupported, "I may have misread the question".into()));
        }

        let Some(place) = &self.query.grounding.place else { return Ok((finding, None)) };
        let shows_it = |window: &Window| {
            window.shots.last().is_some_and(|shot| self.answerer.filter.shows_place(&shot.scene.embedding, place))
        };
        if windows.iter().all(shows_it) {
            return Ok((finding, Some(format!("I took \"the {place}\" to be the whole picture"))));
        }
        finding.doubts.push((Reason::Unsupported, format!("I do not know where \"the {place}\" is")));
        Ok((finding, None))
    }

    fn find_fact(&self, windows: &[Window]) -> Finding {
        let grounding = &self.query.grounding;
        let mut finding = self.facts(self.query.form, &self.subject(), windows);
        // Where there is no car at all, there is no red one either.
        let narrower = grounding.subjects.iter().filter(|kind| kind.narrower).map(|kind| kind.name.clone());
        let unchecked: Vec<String> = grounding.details.iter().cloned().chain(narrower).collect();
        if !unchecked.is_empty() && !finding.exhibits.is_empty() {
            finding.doubts.push((Reason::Unsupported, format!("I cannot check {}", quoted(&unchecked))));
        }
        if !grounding.unknown.is_empty() {
            finding.doubts.push((Reason::Unsupported, format!("I did not understand {}", quoted(&grounding.unknown))));
        }
        finding
    }

    /// The network may not describe a person, vehicle or animal that the tracks say is not there.
    fn find_open(&self, windows: &[Window]) -> Result<Finding> {
        let span = windows[0].span;
        let asks_who = self.query.words.iter().any(|word| word == "who");
        let subject = if asks_who || self.query.grounding.subjects.is_empty() { person() } else { self.subject() };
        let presumed = asks_who
            || (!self.query.grounding.subjects.is_empty() && subject.labels.iter().any(|label| label.is_traffic()));
        let focus = if presumed { &subject.labels[..] } else { &[] };
        let has_subject =
            |windows: &[Window]| !presumed || Sighted::all(windows).any(|seen| focus.contains(&seen.track.label));

        let glance = span.is_moment().then(|| self.windows(Span::ending_at(span.to, NETWORK_MOMENT)));
        let shown = glance.as_deref().unwrap_or(windows);
        if !has_subject(shown) {
            let nothing = Form { intent: Intent::When, tense: self.query.form.tense, activity: Activity::Any };
            return Ok(self.facts(nothing, &subject, windows));
        }
        let mut finding = self.ask_network(shown, focus)?;
        if !has_subject(windows) {
            finding.doubts.push((Reason::WeakEvidence, format!("the {} has just gone out of view", subject.name)));
        }
        Ok(finding)
    }

    fn ask_network(&self, windows: &[Window], focus: &[Label]) -> Result<Finding> {
        open::ask_network(&self.answerer.reasoner, self.answerer.filter.vocabulary(), self.query, windows, focus)
    }

    fn facts(&self, form: Form, subject: &Kind, windows: &[Window]) -> Finding {
        let place = match self.cameras {
            _ if self.site.link.is_none() => String::new(),
            [only] => format!(" on the {} camera", only.name),
            several => format!(" on {} cameras", several.len()),
        };
        let (Query { wanted, first, .. }, now) = (self.query, &self.site.now);
        let period = during(windows[0].span, now);
        Facts { form, subject, wanted, first: *first, windows, now: now.timestamp(), place: &place, period: &period }
            .find()
    }

    /// What is looked for, named as the tracks know it.
    fn subject(&self) -> Kind {
        let (subjects, Query { form, words, .. }) = (&self.query.grounding.subjects, self.query);
        let labels: Vec<Label> = subjects.iter().flat_map(|kind| kind.labels.iter().copied()).collect();
        let about_anything =
            form.activity != Activity::Any || words.iter().any(|word| word.ends_with("thing") || word == "it");
        let name = match (&subjects[..], &labels[..]) {
            ([], _) if about_anything && self.query.wanted != (0..=0) => {
                return Kind {
                    name: "thing".into(),
                    labels: Label::all().filter(|label| label.is_traffic()).collect(),
                    narrower: false,
                };
            }
            ([], _) => return person(),
            (_, [label]) => label.name().into(),
            _ if subjects.iter().any(|kind| kind.narrower) => {
                Vec::from_iter(labels.iter().map(|label| label.name())).join(" or ")
            }
            _ => Vec::from_iter(subjects.iter().map(|kind| kind.name.as_str())).join(" or "),
        };
        Kind { name, labels, narrower: false }
    }
}

fn person() -> Kind {
    Kind { name: "person".into(), labels: Vec::from_iter(Label::named("person")), narrower: false }
}
