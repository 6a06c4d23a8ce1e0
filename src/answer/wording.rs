//! Pieces of the sentence that a reply gives a person.

use jiff::ZonedDateTime;

use crate::clock::{Span, seconds_between};

pub fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).chain(['.']).collect()
}

pub fn plural(noun: &str) -> String {
    if let Some((one, others)) = noun.split_once(" or ") {
        return format!("{} or {}", plural(one), plural(others));
    }
    match noun {
        "person" => "people".into(),
        "sheep" | "skis" | "scissors" | "furniture" => noun.into(),
        "mouse" => "mice".into(),
        "knife" => "knives".into(),
        _ if noun.ends_with(['s', 'x']) || noun.ends_with("ch") || noun.ends_with("sh") => format!("{noun}es"),
        _ => format!("{noun}s"),
    }
}

/// "no people", "1 person", "2 people"
pub fn counted(count: usize, noun: &str) -> String {
    match count {
        0 => format!("no {}", plural(noun)),
        1 => format!("1 {noun}"),
        _ => format!("{count} {}", plural(noun)),
    }
}

pub fn length(seconds: f64) -> String {
    let units = [("day", 86_400.0), ("hour", 3600.0), ("minute", 60.0)];
    let (unit, size) =
        units.into_iter().find(|&(_, size)| seconds >= 2.0 * size || seconds == size).unwrap_or(("second", 1.0));
    match (seconds / size).round() as usize {
        0 => "under a second".into(),
        count => counted(count, unit),
    }
}

/// With a leading space: " now", " in the last 5 minutes".
pub fn during(span: Span, now: &ZonedDateTime) -> String {
    let local =
        |time: jiff::Timestamp| time.to_zoned_datetime(now.time_zone().clone()).strftime("%a %-d %b %H:%M").to_string();
    match (span.is_moment(), span.to == now.timestamp()) {
        (true, true) => " now".into(),
        (true, false) => format!(" {} ago", length(seconds_between(span.to, now.timestamp()))),
        (false, true) => format!(" in the last {}", length(span.seconds()).trim_start_matches("1 ")),
        (false, false) => format!(" from {} to {}", local(span.from), local(span.to)),
    }
}

pub fn quoted(words: &[String]) -> String {
    format!("\"{}\"", words.join("\" or \""))
}
