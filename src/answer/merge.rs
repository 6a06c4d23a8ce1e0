//! The replies of several nodes, each about its own cameras, become one.

use serde_json::{Value, json};

use super::reply::rounded;
use super::wording::{clause, listed, sentence};
use super::{MOST_EVIDENCE, Reason, Reply, Status};
use crate::question::{Intent, Pick, Query};

/// What the parts say together.
struct Joint<'a> {
    answer: String,
    value: Value,
    /// The parts that it rests on.
    grounds: Vec<&'a Reply>,
    /// Said before their sentences.
    summary: Option<String>,
    /// Nothing that another node saw could change it.
    is_settled: bool,
    doubt: Option<&'static str>,
}

impl<'a> Joint<'a> {
    fn of(first: &'a Reply, grounds: Vec<&'a Reply>) -> Self {
        let (answer, value) = (first.answer.clone().unwrap_or_default(), first.value.clone());
        Self { answer, value, grounds, summary: None, is_settled: false, doubt: None }
    }
}

/// `own` is this node's reply, whose `other_nodes` each have one among `others`, or else were silent.
pub fn merged(query: &Query, own: Reply, others: Vec<Reply>) -> Reply {
    let parts = std::iter::once(&own).chain(&others).filter(|part| part.status != Status::Error);
    let mut parts = Vec::from_iter(parts.filter(|part| !part.cameras.is_empty() || others.is_empty()));
    if parts.iter().any(|part| !part.basis.lacks_place) {
        parts.retain(|part| !part.basis.lacks_place);
    }
    let is_heard = |node: &&String| others.iter().any(|it| it.node == **node && it.status != Status::Error);
    let silent = Vec::from_iter(own.other_nodes.iter().filter(|node| !is_heard(node)).cloned());
    let silence = match &silent[..] {
        [] => None,
        [node] => Some(format!("node {node} did not reply")),
        nodes => Some(format!("nodes {} did not reply", listed(nodes))),
    };
    let (telling, blind): (Vec<&Reply>, Vec<&Reply>) =
        parts.iter().partition(|part| part.answer.as_ref().is_some_and(|answer| answer != "unknown"));

    let mut reply = match (&telling[..], blind.first(), &silence) {
        ([], Some(refusal), _) if silence.is_none() || refusal.reason == Some(Reason::Unsupported) => {
            (*refusal).clone()
        }
        ([], None, None) => return own,
        ([], ..) => Reply {
            status: Status::Unsure,
            reason: Some(Reason::Outage),
            answer: Some("unknown".into()),
            text: sentence(&format!(
                "I cannot tell: {}",
                Vec::from_iter(silence.into_iter().chain(causes(&blind))).join("; ")
            )),
            ..own.clone()
        },
        _ => told(join(query, &telling), &telling, &blind, silence),
    };
    let worst = parts.iter().map(|part| part.coverage).fold(f64::from(silent.is_empty()), f64::min);
    reply.cameras = parts.iter().flat_map(|part| part.cameras.clone()).collect();
    Reply {
        id: own.id,
        node: own.node,
        other_nodes: own.other_nodes,
        silent_nodes: silent,
        coverage: worst,
        basis: Default::default(),
        ..reply
    }
}

fn causes(blind: &[&Reply]) -> Vec<String> {
    blind.iter().map(|part| clause(part.text.trim_start_matches("I cannot tell: "))).collect()
}

fn told(joint: Joint, telling: &[&Reply], blind: &[&Reply], silence: Option<String>) -> Reply {
    let doubted = if joint.is_settled { &joint.grounds[..] } else { telling };
    let gap = silence.as_ref().map(|_| Reason::Outage).or(blind.iter().find_map(|part| part.reason));
    let reason = (gap.filter(|_| !joint.is_settled))
        .or(joint.doubt.map(|_| Reason::Unsupported))
        .or(doubted.iter().find_map(|part| part.reason));

    let mut claims =
        Vec::from_iter(joint.summary.into_iter().chain(joint.grounds.iter().map(|part| clause(&part.text))));
    // "No: no cats here; no: no cats there" needs only its first no.
    for claim in claims.iter_mut().skip(1) {
        *claim = claim.trim_start_matches("no: ").trim_start_matches("yes: ").into();
    }
    claims.dedup();
    let is_apart = |part: &&&Reply| part.reason.is_some() && !joint.grounds.iter().any(|it| std::ptr::eq(*it, **part));
    claims.extend(doubted.iter().filter(is_apart).map(|part| clause(&part.text)));
    let gaps = Vec::from_iter(silence.into_iter().chain(causes(blind)).chain(joint.doubt.map(String::from)));
    let text = match gaps.is_empty() || reason.is_none() {
        true => [claims, gaps].concat().join("; "),
        false => format!("I am not sure, as {}, but {}", gaps.join(" and "), claims.join("; ")),
    };

    let mut evidence = Vec::from_iter(joint.grounds.iter().flat_map(|part| part.evidence.clone()));
    evidence.sort_by_key(|item| std::cmp::Reverse(item.time));
    evidence.truncate(MOST_EVIDENCE);
    let confidence =
        doubted.iter().map(|part| part.confidence).fold(if reason.is_some() { 0.5 } else { 1.0 }, f64::min);
    Reply {
        status: if reason.is_none() { Status::Answered } else { Status::Unsure },
        reason,
        answer: Some(joint.answer),
        value: if reason.is_none() { joint.value } else { Value::Null },
        count: telling.iter().map(|part| part.count).sum(),
        text: sentence(&text),
        confidence: rounded(confidence, 2),
        evidence,
        ..joint.grounds[0].clone()
    }
}

fn join<'a>(query: &Query, parts: &[&'a Reply]) -> Joint<'a> {
    let is_yes_or_no = |part: &&Reply| matches!(part.answer.as_deref(), Some("yes" | "no"));
    let found =
        Vec::from_iter(parts.iter().copied().filter(|part| !part.evidence.is_empty() || part.basis.candidates > 0));
    let total: Option<usize> = parts.iter().map(|part| part.count).sum();
    let is_of_one = parts.iter().any(|part| part.basis.time.is_some());
    match (query.form.intent, total) {
        _ if needs_every_track(query, parts[0]) && !found.is_empty() => by_lone_witness(query, found),
        (Intent::Presence, Some(total)) => by_counts(query, parts, total),
        (Intent::Count, Some(total)) => {
            let mut joint = Joint::of(parts[0], if found.is_empty() { parts.to_vec() } else { found });
            joint.summary = (joint.grounds.len() > 1 && total > 0).then(|| format!("{total} in all"));
            Joint { answer: total.to_string(), value: json!(total), ..joint }
        }
        _ if !is_of_one && parts.iter().any(is_yes_or_no) => {
            by_witness(query, &Vec::from_iter(parts.iter().copied().filter(is_yes_or_no)))
        }
        (Intent::Recap | Intent::Health, _) => side_by_side(query, parts),
        _ if found.is_empty() => Joint::of(parts[0], parts.to_vec()),
        _ => by_best(query, found),
    }
}

/// Whether the answer depends on how tracks stand to each other, which is lost between nodes.
fn needs_every_track(query: &Query, part: &Reply) -> bool {
    let is_ranked = !matches!(query.subjects[0].pick, None | Some(Pick::FromFirst(0) | Pick::FromLast(0)));
    let is_at_once = query.asks_at_once() && part.span.is_some_and(|span| !span.is_moment());
    match query.form.intent {
        Intent::Compare | Intent::Order | Intent::Peak => true,
        Intent::Presence => is_ranked || is_at_once || (query.subjects.len() > 1 && !query.says("or")),
        _ => is_ranked,
    }
}

/// The answer is sure if only one node has anything to do with it, or if one saw all that was asked.
fn by_lone_witness<'a>(query: &Query, found: Vec<&'a Reply>) -> Joint<'a> {
    let is_of_enough =
        query.form.intent == Intent::Presence && query.subjects[0].pick.is_none() && *query.wanted.end() == usize::MAX;
    if let Some(witness) = found.iter().find(|part| is_of_enough && part.value == !query.negated) {
        return Joint { is_settled: true, ..Joint::of(witness, vec![witness]) };
    }
    let best = found.iter().copied().max_by_key(|part| part.basis.candidates).expect("there is a candidate");
    Joint {
        doubt: (found.len() > 1).then_some("that cannot be worked out across several nodes"),
        ..Joint::of(best, vec![best])
    }
}

fn by_counts<'a>(query: &Query, parts: &[&'a Reply], total: usize) -> Joint<'a> {
    let (least, most) = query.wanted.clone().into_inner();
    let decides = |count: usize| count > most || (count >= least && most == usize::MAX);
    let sure =
        Vec::from_iter(parts.iter().copied().filter(|part| part.status == Status::Answered && part.count > Some(0)));
    let is_settled = !sure.is_empty() && decides(sure.iter().filter_map(|part| part.count).sum());
    let holds = query.wanted.contains(&total) != query.negated;
    let answer = if holds { "yes" } else { "no" };
    let grounds = if is_settled { sure } else { parts.to_vec() };
    let disagrees = grounds.iter().any(|part| part.answer.as_deref() != Some(answer));
    let summary = disagrees.then(|| format!("{answer}: {total} in all"));
    Joint { answer: answer.into(), value: json!(holds), grounds, summary, is_settled, doubt: None }
}

/// One node that saw it, or that has a camera down, speaks for all.
fn by_witness<'a>(query: &Query, parts: &[&'a Reply]) -> Joint<'a> {
    let testimony = if (query.form.intent == Intent::Health) == query.negated { "yes" } else { "no" };
    let mut witnesses = Vec::from_iter(parts.iter().copied().filter(|part| part.answer.as_deref() == Some(testimony)));
    if witnesses.iter().any(|part| part.status == Status::Answered) {
        witnesses.retain(|part| part.status == Status::Answered);
    }
    match witnesses.first() {
        Some(first) => Joint { is_settled: true, ..Joint::of(first, witnesses) },
        None => Joint::of(parts[0], parts.to_vec()),
    }
}

fn side_by_side<'a>(query: &Query, parts: &[&'a Reply]) -> Joint<'a> {
    let is_quiet = |part: &&Reply| matches!(part.answer.as_deref(), Some("none" | "nothing" | "working" | "0"));
    let eventful = Vec::from_iter(parts.iter().copied().filter(|part| !is_quiet(part)));
    let numbers = Vec::from_iter(eventful.iter().filter_map(|part| part.value.as_f64()));
    let mut answers = Vec::from_iter(eventful.iter().filter_map(|part| part.answer.clone()));
    match eventful[..] {
        [] => Joint::of(parts[0], parts.to_vec()),
        [first, ..] if first.value == true => {
            Joint { answer: listed(&answers), is_settled: true, ..Joint::of(first, eventful) }
        }
        [only] => Joint::of(only, eventful),
        _ if query.says("when") => by_best(query, eventful),
        [first, ..] if first.value.is_u64() => {
            let total = numbers.iter().sum::<f64>() as u64;
            Joint { answer: total.to_string(), value: json!(total), ..Joint::of(first, eventful) }
        }
        [first, ..] => {
            answers.dedup_by(|a, b| a == b && query.form.intent == Intent::Health);
            let value = if numbers.is_empty() { Value::Null } else { json!(rounded(numbers.iter().sum::<f64>(), 1)) };
            Joint { answer: listed(&answers), value, ..Joint::of(first, eventful) }
        }
    }
}

/// The question is about the latest or the first, and each of these nodes has a candidate.
fn by_best<'a>(query: &Query, found: Vec<&'a Reply>) -> Joint<'a> {
    let (intent, pick) = (query.form.intent, query.subjects[0].pick);
    let direction = if matches!(pick, Some(Pick::FromFirst(_))) { -1.0 } else { 1.0 };
    let merit = |part: &Reply| match intent {
        Intent::Open => part.confidence,
        Intent::Health => -part.value.as_f64().unwrap_or(f64::MAX),
        _ => part.basis.time.map_or(f64::MIN, |time| direction * time.as_duration().as_secs_f64()),
    };
    let best = found.into_iter().max_by(|a, b| merit(a).total_cmp(&merit(b))).expect("there is a candidate");
    // What is in view now is the latest, and a description of what one camera shows is true of it.
    let is_in_view = intent == Intent::When && best.value.as_f64().is_some_and(|ago| ago < 0.5);
    let is_settled = pick.is_none() && (is_in_view || [Intent::Open, Intent::Colour, Intent::Choice].contains(&intent));
    Joint { is_settled, ..Joint::of(best, vec![best]) }
}
