//! One question on its way to a finding: which span it means, whether it can be answered, and who answers it.

use anyhow::Result;
use jiff::Timestamp;

use super::caveats::with_caveats;
use super::facts::Facts;
use super::finding::Finding;
use super::health::health;
use super::scene::Scene;
use super::scope::Scope;
use super::site::{Site, Watched};
use super::wording::quoted;
use super::{Answerer, Engine, Reason, Request};
use crate::clock::Span;
use crate::knowledge::{Kind, Label, Naming};
use crate::memory::Window;
use crate::question::{Activity, Intent, Pick, Query, Relation, Subject, Tense};
use crate::reasoner::MOMENT;

/// CLIP may have to embed each, which takes tens of milliseconds.
const MOST_DETAILS: usize = 12;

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

    pub fn is_about_health(&self) -> bool {
        self.query.form.intent == Intent::Health && !self.is_for_network()
    }

    fn keys_give_span(&self) -> bool {
        self.request.window.is_some() || self.request.from.or(self.request.to).is_some()
    }

    /// The span that was asked for, by the request's keys or else by the question's words.
    fn stated_span(&self) -> Option<Span> {
        let (now, spans) = (self.site.now.timestamp(), &self.query.spans);
        match *self.request {
            Request { window: Some(length), .. } => Some(Span::ending_at(now, length.0)),
            Request { from: Some(from), to, .. } => Some(Span { from, to: to.unwrap_or(now).min(now).max(from) }),
            Request { to: Some(to), .. } => Some(Span::ending_at(to.min(now), self.answerer.recent)),
            _ if self.is_for_network() => spans.first().copied().filter(|span| !span.is_moment() && span.from <= now),
            _ if self.query.form.intent == Intent::Compare => spans.first().copied(),
            // In "now, did anyone come yesterday after 3pm?", "now" is idle and the other two narrow each other.
            _ => (spans.iter().copied().filter(|span| !span.is_moment()).reduce(|a, b| a.overlap(&b).unwrap_or(a)))
                .or(spans.first().copied()),
        }
    }

    pub fn span(&self) -> Span {
        let (now, form) = (self.site.now.timestamp(), self.query.form);
        let recent = Span::ending_at(now, self.answerer.recent);
        let began = self.cameras.iter().filter_map(|camera| camera.memory.lock().began()).fold(now, Timestamp::min);
        let is_of_events =
            [Activity::Arrived, Activity::Left, Activity::Placed, Activity::Taken].contains(&form.activity);
        let picks = matches!(self.query.subjects[0].pick, Some(Pick::FromFirst(_) | Pick::FromLast(_)));
        let searches = [Intent::When, Intent::Duration].contains(&form.intent);
        let needs_span =
            searches || is_of_events || [Intent::Peak, Intent::Recap, Intent::Order].contains(&form.intent);
        match self.stated_span() {
            stated if self.is_for_network() => stated.unwrap_or(recent),
            Some(span) if span != Span::moment(now) || !needs_span => span,
            _ if searches => Span { from: began, to: now },
            _ if form.tense == Tense::Now && !picks && !needs_span => Span::moment(now),
            _ => recent,
        }
    }

    pub fn windows(&self, span: Span) -> Vec<Window> {
        self.cameras.iter().map(|camera| camera.memory.lock().window(span, self.site.now.timestamp())).collect()
    }

    /// The other side of a comparison of one time with another.
    pub fn second_span(&self) -> Option<Span> {
        self.query.spans.get(1).copied().filter(|_| self.query.form.intent == Intent::Compare && !self.is_for_network())
    }

    /// Why cameras cannot answer this, whatever they saw.
    pub fn objection(&self, span: Span) -> Option<(Reason, String)> {
        let query = self.query;
        let future = "I cannot see the future".to_owned();
        if span.from > self.site.now.timestamp() {
            return Some((Reason::NotWatched, future));
        }
        let sides = [query.subjects.len(), query.spans.len(), query.names.len(), query.courses.len()];
        let details = query.subjects.iter().map(|subject| 1 + subject.traits.len()).sum::<usize>()
            + query.states.len()
            + query.places.len();
        let cause = match query.form.intent {
            _ if self.is_for_network() => return None,
            Intent::Identity => "I cannot tell names, plates, writing, speech or intentions".into(),
            Intent::Future => future,
            Intent::Unrelated => "that does not seem to be about what the cameras saw".into(),
            _ if details > MOST_DETAILS => {
                format!("the question has over {MOST_DETAILS} things, details and places in it")
            }
            _ if !query.unread_time.is_empty() && !self.keys_give_span() => {
                format!(
                    "I cannot read {} as a span of time; try \"since 9am\" or \"in the last 2 hours\"",
                    quoted(&query.unread_time)
                )
            }
            Intent::Order | Intent::Compare if query.relation.is_none() || !sides.contains(&2) => {
                "I can compare two things, times, directions or named places, and did not find two".into()
            }
            Intent::Scene if query.states.is_empty() => "I did not understand what to check the picture for".into(),
            _ => return None,
        };
        Some((Reason::Unsupported, cause))
    }

    /// `second` are the windows of [`Self::second_span`].
    pub fn find(&self, windows: &[Window], second: Option<&[Window]>) -> Result<Finding> {
        let query = self.query;
        if self.is_for_network() {
            return self.answerer.ask_network(query, windows, None, false);
        }
        if [Intent::Compare, Intent::Order].contains(&query.form.intent) {
            return self.find_between_sides(windows, second.unwrap_or(windows));
        }
        let scope = Scope::of(self, &query.names, windows)?;
        let facts = self.facts(windows, &scope);
        let finding = match query.form.intent {
            Intent::Health => health(query, self.cameras, windows, &self.site.now, self.site.is_live),
            Intent::Recap => facts.recap(),
            Intent::Scene => Scene(facts).state()?,
            Intent::Choice if query.states.len() < 2 => self.find_open(facts, &scope)?,
            Intent::Choice if self.is_choice_of_track() => facts.choice()?,
            Intent::Choice => Scene(facts).choice()?,
            Intent::Open => self.find_open(facts, &scope)?,
            _ => self.find_fact(facts, &scope)?,
        };
        Ok(with_caveats(finding, facts, &scope, &self.answerer.blind_to))
    }

    /// The sides differ in whatever the question names twice: subject, span, direction or place.
    fn find_between_sides(&self, windows: &[Window], second: &[Window]) -> Result<Finding> {
        let Query { names, subjects, courses, relation, form, .. } = self.query;
        let [own_names, other_names] = if names.len() == 2 { [&names[..1], &names[1..]] } else { [&names[..]; 2] };
        let (scope, other_scope) = (Scope::of(self, own_names, windows)?, Scope::of(self, other_names, second)?);
        let last = subjects.len() - 1;
        let own = Facts { subjects: &subjects[..last.max(1)], ..self.facts(windows, &scope) };
        let other =
            Facts { subjects: &subjects[last..], course: courses.last().copied(), ..self.facts(second, &other_scope) };
        let relation = relation.unwrap_or(Relation::Equal);
        let finding =
            if form.intent == Intent::Order { own.order(&other, relation) } else { own.compare(&other, relation) };
        Ok(with_caveats(finding?, own, &scope, &self.answerer.blind_to))
    }

    fn facts<'b>(&'b self, windows: &'b [Window], scope: &'b Scope<'b>) -> Facts<'b> {
        let query = self.query;
        Facts {
            sight: &self.answerer.sight,
            query,
            subjects: &query.subjects,
            activity: query.form.activity,
            course: query.courses.first().copied(),
            stay: query.stay.as_ref(),
            windows,
            lookouts: &scope.lookouts,
            now: &self.site.now,
            is_live: self.site.is_live,
            place: &scope.words,
        }
    }

    fn find_fact(&self, facts: Facts, scope: &Scope) -> Result<Finding> {
        let intent = self.query.form.intent;
        let find = |facts: Facts| match intent {
            Intent::Count => facts.count(),
            Intent::Peak => facts.peak(),
            Intent::When => facts.when(),
            Intent::Duration => facts.duration(),
            Intent::Direction => facts.direction(),
            Intent::Colour => facts.colour(),
            _ => facts.presence(),
        };
        let finding = find(facts)?;
        if !finding.exhibits.is_empty() {
            return Ok(finding);
        }
        // "What colour is the car?" is often asked just after it has gone.
        if [Intent::Colour, Intent::Direction].contains(&intent) && facts.windows[0].span.is_moment() {
            let lately = self.windows(Span::ending_at(facts.windows[0].span.to, MOMENT));
            let finding = find(self.facts(&lately, scope))?;
            if !finding.exhibits.is_empty() {
                return Ok(finding);
            }
        }
        let is_detectors = |subject: &Subject| {
            subject.kind.is_tracked()
                && subject.kind.labels.iter().any(|label| label.is_traffic() && label.is_detectable())
        };
        let may_be_scenery = [Activity::Any, Activity::Still].contains(&facts.activity)
            && facts.course.is_none()
            && !facts.subjects.iter().any(is_detectors);
        if may_be_scenery { Scene(facts).reconsider(finding) } else { Ok(finding) }
    }

    fn is_choice_of_track(&self) -> bool {
        let subject = &self.query.subjects[0];
        let is_named = subject.kind.is_tracked() && !subject.kind.is_anything() && !subject.noun.is_empty();
        is_named || self.query.options_are_movers
    }

    /// The network may not describe a person, vehicle or animal that the tracks say is not there.
    fn find_open(&self, facts: Facts, scope: &Scope) -> Result<Finding> {
        let (span, mut subject) = (facts.windows[0].span, self.query.subjects[0].clone());
        if self.query.says("who") {
            subject.kind = Kind { name: "person".into(), labels: vec![Label::PERSON], naming: Naming::Exact };
        }
        let glance = span.is_moment().then(|| self.windows(Span::ending_at(span.to, MOMENT)));
        let shown = glance.as_deref().unwrap_or(facts.windows);
        if !subject.kind.is_mover() || subject.kind.is_anything() {
            return self.answerer.ask_network(self.query, shown, None, true);
        }

        // What it is said to be holding or wearing is often the very thing asked.
        subject.traits.retain(|said| said.is_attached || !said.follows_noun);
        let subjects = std::slice::from_ref(&subject);
        let [in_span, lately] = [facts, self.facts(shown, scope)].map(|facts| Facts { subjects, ..facts });
        if let Some(one) = in_span.typical()? {
            return self.answerer.ask_network(self.query, shown, Some(one), true);
        }
        match glance.as_ref().map(|_| lately.typical()).transpose()?.flatten() {
            Some(one) => {
                let gone = format!("the {} has just gone out of view", subject.kind.name);
                Ok(self.answerer.ask_network(self.query, shown, Some(one), true)?.doubted(Reason::WeakEvidence, gone))
            }
            None => Ok(in_span.nothing(&in_span.sighted()?)),
        }
    }
}
