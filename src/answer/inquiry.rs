//! One question on its way to a finding: which span and place it means, who answers it, and what must be said against
//! that.

use anyhow::Result;
use jiff::SignedDuration;

use super::facts::{Facts, Lookout, Sighted, is_unverifiable};
use super::finding::Finding;
use super::health::health;
use super::place::{self, Place};
use super::scene::Scene;
use super::site::{Shape, Site, Watched, is_among};
use super::wording::{listed, quoted};
use super::{Answerer, Engine, Reason, Request, open};
use crate::clock::Span;
use crate::knowledge::Naming;
use crate::memory::Window;
use crate::question::{Activity, Intent, Pick, Query, Relation, Subject, Tense};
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

/// Where to look, and what the asker must be told of that.
struct Scope<'a> {
    lookouts: Vec<Lookout<'a>>,
    /// With a leading space.
    words: String,
    remarks: Vec<String>,
    doubts: Vec<(Reason, String)>,
}

impl<'a> Inquiry<'a> {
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
        let began =
            self.cameras.iter().filter_map(|camera| camera.memory.lock().began()).fold(now, jiff::Timestamp::min);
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
        let cause = match query.form.intent {
            _ if self.is_for_network() => return None,
            Intent::Identity => "I cannot tell names, plates, writing, speech or intentions".into(),
            Intent::Future => future,
            Intent::Unrelated => "that does not seem to be about what the cameras saw".into(),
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
            return self.ask_network(windows, &[]);
        }
        let sides = [Intent::Compare, Intent::Order].contains(&query.form.intent) && query.names.len() == 2;
        let scope = self.scope(if sides { &query.names[..1] } else { &query.names }, windows)?;
        let facts = self.facts(windows, &scope);
        let mut finding = match query.form.intent {
            Intent::Health => health(query, self.cameras, windows, &self.site.now, self.site.is_live),
            Intent::Compare | Intent::Order => {
                let other_scope = self.scope(if sides { &query.names[1..] } else { &query.names }, windows)?;
                let last = query.subjects.len() - 1;
                let other = Facts {
                    subjects: &query.subjects[last..],
                    course: query.courses.last().copied(),
                    ..self.facts(second.unwrap_or(windows), &other_scope)
                };
                let (own, relation) = (
                    Facts { subjects: &query.subjects[..last.max(1)], ..facts },
                    query.relation.unwrap_or(Relation::Equal),
                );
                if query.form.intent == Intent::Order {
                    own.order(&other, relation)
                } else {
                    own.compare(&other, relation)
                }?
            }
            Intent::Recap => facts.recap(),
            Intent::Scene => Scene(facts).state()?,
            Intent::Choice if query.states.len() < 2 => self.find_open(facts)?,
            Intent::Choice if self.is_choice_of_track() => facts.choice()?,
            Intent::Choice => Scene(facts).choice()?,
            Intent::Open => self.find_open(facts)?,
            _ => self.find_fact(facts, &scope)?,
        };

        let places = scope
            .lookouts
            .iter()
            .flatten()
            .filter(|_| !finding.exhibits.is_empty() && query.form.intent != Intent::Open);
        let trust = places.map(Place::trust).fold(1.0, f32::min);
        finding.confidence *= if [Intent::Presence, Intent::Count].contains(&query.form.intent) { trust } else { 1.0 };
        finding.confidence *= (query.certainty / 0.95).min(1.0);
        if query.certainty < UNDERSTOOD {
            finding.doubts.push((Reason::Unsupported, "I may have misread the question".into()));
        }
        // Where there is no person at all, there is no postman either, and nobody came twice.
        let mut unchecked = query.unchecked.clone();
        for subject in query.subjects.iter().filter(|subject| is_unverifiable(&subject.kind)) {
            // Whoever asks what the cook is wearing has a person in mind, but "has the postman been?" asks who it was.
            let is_in_mind = subject.definite
                && (!self.site.is_live
                    || finding.exhibits.len() == 1
                        && windows[0].span.is_moment()
                        && query.form.intent != Intent::Presence);
            match is_in_mind {
                true => finding.remarks.push(format!("I took \"the {}\" to be any person", subject.noun)),
                false => unchecked.push(subject.noun.clone()),
            }
        }
        if !unchecked.is_empty() && finding.source == super::Source::Facts {
            let cannot = format!("I cannot check {}", quoted(&unchecked));
            let only_narrows = finding.exhibits.is_empty() && query.form.intent != Intent::Health;
            if only_narrows { finding.remarks.push(cannot) } else { finding.doubts.push((Reason::Unsupported, cannot)) }
        }
        if !query.passed_over.is_empty() && finding.source == super::Source::Facts {
            finding.confidence *= 0.9;
            finding.remarks.push(format!("I made nothing of {}", quoted(&query.passed_over)));
        }
        finding.remarks.extend(scope.remarks);
        finding.doubts.extend(scope.doubts);
        Ok(finding)
    }

    fn scope(&self, names: &[String], windows: &[Window]) -> Result<Scope<'a>> {
        let (mut lookouts, mut areas, mut cameras) = (Vec::new(), Vec::new(), Vec::new());
        let is_meant = |camera: &Watched| camera.names().any(|name| is_among(name, names));
        let any_is_meant = self.cameras.iter().any(|camera| is_meant(camera) || !camera.areas_among(names).is_empty());
        for camera in self.cameras {
            let named = camera.areas_among(names);
            areas.extend(named.iter().map(|area| {
                format!("{} the {}", if matches!(area.shape, Shape::Line(_)) { "at" } else { "in" }, area.names[0])
            }));
            let whole = named.is_empty() && (is_meant(camera) || !any_is_meant || self.request.camera.is_some());
            cameras.extend(whole.then_some(&camera.name));
            lookouts.push(named.into_iter().map(Place::of).chain(whole.then_some(Place::Whole)).collect::<Lookout>());
        }
        areas.dedup();
        match cameras[..] {
            _ if !self.site.is_live => {}
            [] => {}
            [only] => areas.push(format!("on the {only} camera")),
            _ => areas.push(format!("on {} cameras", cameras.len())),
        }
        let mut scope = Scope { lookouts, words: String::new(), remarks: Vec::new(), doubts: Vec::new() };
        if !any_is_meant && !names.is_empty() {
            scope
                .doubts
                .push((Reason::Unsupported, format!("{} is not on the camera that was asked for", quoted(names))));
        }

        let is_plain = |lookout: &Lookout| matches!(lookout[..], [Place::Whole]);
        let guessed = Vec::from_iter(scope.lookouts.iter().map(is_plain));
        for (index, kind) in self.query.places.iter().enumerate() {
            let guess = place::guess(&self.answerer.sight, kind, windows, self.site.is_live)?;
            for ((lookout, place), _) in
                scope.lookouts.iter_mut().zip(guess.places).zip(&guessed).filter(|(_, guessed)| **guessed)
            {
                lookout.truncate(if index == 0 { 0 } else { usize::MAX });
                lookout.extend(place);
            }
            if guessed.contains(&true) {
                areas.splice(0..0, guess.words);
                scope.remarks.extend(guess.remark);
                scope.doubts.extend(guess.doubt);
            } else {
                scope.doubts.push((Reason::Unsupported, format!("I do not know where \"the {}\" is", kind.0)));
            }
        }
        scope.words = if areas.is_empty() {
            String::new()
        } else {
            format!(" {}", if self.query.places.is_empty() { listed(&areas) } else { areas.join(" ") })
        };
        Ok(scope)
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
            let lately = self.windows(Span::ending_at(facts.windows[0].span.to, NETWORK_MOMENT));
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
    fn find_open(&self, facts: Facts) -> Result<Finding> {
        let (span, first) = (facts.windows[0].span, &self.query.subjects[0]);
        let mut subject = Subject { traits: Vec::new(), pick: None, ..first.clone() };
        subject.kind.naming = Naming::Exact;
        if self.query.says("who") {
            (subject.kind.name, subject.kind.labels) = ("person".into(), vec![Label::PERSON]);
        }
        let presumed =
            self.query.says("who") || (first.kind.is_mover() && first.kind.is_tracked() && !first.kind.is_anything());
        let focus = if presumed { &subject.kind.labels[..] } else { &[] };
        let has_subject =
            |windows: &[Window]| !presumed || Sighted::all(windows).any(|seen| focus.contains(&seen.track.label));

        let glance = span.is_moment().then(|| self.windows(Span::ending_at(span.to, NETWORK_MOMENT)));
        let shown = glance.as_deref().unwrap_or(facts.windows);
        if !has_subject(shown) {
            return Ok(
                Facts { subjects: std::slice::from_ref(&subject), activity: Activity::Any, ..facts }.nothing(&[])
            );
        }
        let finding = self.ask_network(shown, focus)?;
        Ok(match has_subject(facts.windows) {
            true => finding,
            false => {
                finding.doubted(Reason::WeakEvidence, format!("the {} has just gone out of view", subject.kind.name))
            }
        })
    }

    fn ask_network(&self, windows: &[Window], focus: &[Label]) -> Result<Finding> {
        open::ask_network(&self.answerer.reasoner, self.answerer.filter.vocabulary(), self.query, windows, focus)
    }
}
