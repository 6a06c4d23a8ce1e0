//! Pieces of the sentence that a reply gives a person.

use jiff::{Timestamp, ZonedDateTime};

use crate::clock::{Span, seconds_between};
use crate::question::{Subject, TraitKind};

pub fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).chain(['.']).collect()
}

/// A sentence, as a part of another.
pub fn clause(sentence: &str) -> String {
    let mut letters = sentence.trim_end_matches('.').chars();
    let first = letters
        .next()
        .filter(|_| !sentence.starts_with("I "))
        .map_or("I".into(), |first| first.to_lowercase().to_string());
    first + letters.as_str()
}

pub fn plural(noun: &str) -> String {
    if let Some((start, head)) = noun.rsplit_once(' ') {
        return format!("{start} {}", plural(head));
    }
    match noun {
        "person" => "people".into(),
        "child" => "children".into(),
        "sheep" | "deer" | "furniture" | "grass" | "water" | "smoke" | "rubbish" => noun.into(),
        "mouse" => "mice".into(),
        "knife" => "knives".into(),
        _ if noun.ends_with("man") => format!("{}en", &noun[..noun.len() - 2]),
        _ if noun.ends_with('s') && !noun.ends_with("ss") && !noun.ends_with("us") => noun.into(),
        _ if noun.ends_with('y') && !noun[..noun.len() - 1].ends_with(['a', 'e', 'o', 'u']) => {
            format!("{}ies", &noun[..noun.len() - 1])
        }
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

/// "at 15:04", or "on Tue 3 Mar at 15:04"
pub fn time_of_day(time: Timestamp, now: &ZonedDateTime) -> String {
    let local = time.to_zoned_datetime(now.time_zone().clone());
    local.strftime(if local.date() == now.date() { "at %H:%M" } else { "on %a %-d %b at %H:%M" }).to_string()
}

/// With a leading space: " now", " in the last 5 minutes". A file has no time of day.
pub fn during(span: Span, now: &ZonedDateTime, is_live: bool) -> String {
    let local =
        |time: Timestamp| time.to_zoned_datetime(now.time_zone().clone()).strftime("%a %-d %b %H:%M").to_string();
    let ago = |time: Timestamp| length(seconds_between(time, now.timestamp()));
    match (span.is_moment(), span.to == now.timestamp()) {
        (true, true) => " now".into(),
        (true, false) => format!(" {} ago", ago(span.to)),
        (false, true) => format!(" in the last {}", length(span.seconds()).trim_start_matches("1 ")),
        (false, false) if is_live => format!(" from {} to {}", local(span.from), local(span.to)),
        (false, false) => format!(" from {} to {} ago", ago(span.from), ago(span.to)),
    }
}

/// "red cars", "person with a blue hat"
pub fn described(subject: &Subject, count: usize) -> String {
    let (mut before, mut after) = (String::new(), String::new());
    for said in &subject.traits {
        let (words, not) = (&said.words, if said.negated { "not " } else { "" });
        match &said.kind {
            TraitKind::Colour(_, None) if subject.kind.is_person() => after += &format!(" {not}in {words}"),
            TraitKind::Colour(_, Some(_)) | TraitKind::Item(_) => {
                let is_countless =
                    words.ends_with('s') || ["hair", "thing", "clothing"].iter().any(|end| words.ends_with(end));
                let article = if is_countless {
                    ""
                } else if words.starts_with(['a', 'e', 'i', 'o', 'u']) {
                    "an "
                } else {
                    "a "
                };
                after += &format!(" with{} {article}{words}", if said.negated { "out" } else { "" });
            }
            TraitKind::Manner(_) if said.follows_noun => {
                after += &format!(" {not}{}{words}", if words.starts_with("a ") { "with " } else { "" })
            }
            _ => before += &format!("{not}{words} "),
        }
    }
    let noun = &subject.kind.name;
    format!("{before}{}{after}", if count == 1 { noun.clone() } else { plural(noun) })
}

/// "a, b and c"
pub fn listed(items: &[String]) -> String {
    match items {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

pub fn quoted(words: &[String]) -> String {
    format!("\"{}\"", words.join("\" or \""))
}
