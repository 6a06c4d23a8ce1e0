//! Whether the cameras themselves were working.

use jiff::ZonedDateTime;
use serde_json::{Value, json};

use super::finding::Finding;
use super::reply::rounded;
use super::site::Watched;
use super::wording::{counted, during, length, listed};
use crate::clock::{Span, seconds_between};
use crate::memory::Window;
use crate::question::Query;

pub fn health(query: &Query, cameras: &[&Watched], windows: &[Window], now: &ZonedDateTime, is_live: bool) -> Finding {
    let span = windows[0].span;
    let gaps_of = |window: &Window| match window.began {
        None => vec![span],
        Some(_) if span.is_moment() => Vec::from_iter(window.watched.is_empty().then_some(span)),
        Some(_) => window.outages(),
    };
    let gaps: Vec<(&str, Vec<Span>)> =
        cameras.iter().zip(windows).map(|(camera, window)| (&*camera.name, gaps_of(window))).collect();
    let all = || gaps.iter().flat_map(|(_, gaps)| gaps);
    let names = |down: bool| {
        Vec::from_iter(gaps.iter().filter(|(_, gaps)| gaps.is_empty() != down).map(|(name, _)| name.to_string()))
    };

    let faults = gaps.iter().filter(|(_, gaps)| !gaps.is_empty()).map(|(name, gaps)| match span.is_moment() {
        true => format!("the {name} camera {} down", if span.to == now.timestamp() { "is" } else { "was" }),
        false => format!(
            "the {name} camera had {}, {} in all",
            counted(gaps.len(), "gap"),
            length(gaps.iter().map(Span::seconds).sum())
        ),
    });
    let report = match (Vec::from_iter(faults), cameras) {
        (faults, _) if !faults.is_empty() => faults.join(", and "),
        (_, [only]) if span.is_moment() => format!("the {} camera is working", only.name),
        _ if span.is_moment() => format!("all {} cameras are working", cameras.len()),
        _ => "there were no gaps".into(),
    } + &during(span, now, is_live);

    let says = |phrases: &[&str]| phrases.iter().any(|phrase| query.says(phrase));
    let (answer, value) = match () {
        _ if says(&["how long", "how much"]) => {
            let seconds = all().map(Span::seconds).sum::<f64>();
            (if seconds > 0.0 { length(seconds) } else { "none".into() }, json!(rounded(seconds, 1)))
        }
        _ if says(&["how many", "how often"]) => {
            let count = if says(&["cameras are"]) { names(query.negated).len() } else { all().count() };
            (count.to_string(), json!(count))
        }
        _ if says(&["when"]) => match all().map(|gap| seconds_between(gap.from, now.timestamp())).reduce(f64::min) {
            Some(seconds) => (format!("{} ago", length(seconds)), json!(rounded(seconds, 1))),
            None => ("none".into(), Value::Null),
        },
        _ if says(&["which", "what camera", "what cameras"]) => (
            Some(listed(&names(query.negated))).filter(|names| !names.is_empty()).unwrap_or("none".into()),
            Value::Null,
        ),
        _ if says(&["status", "health", "state", "uptime", "how"]) => {
            (if all().count() == 0 { "working" } else { "not all working" }.into(), Value::Null)
        }
        // The question's own word tells which way round it is: "working", or "down".
        _ => return Finding::yes_or_no((all().count() > 0) == query.negated, &report, 1.0),
    };
    Finding::new(answer, value, report, 1.0)
}
