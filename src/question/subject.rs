//! Grounds the words of a question: what it is about, where, and which of its words were not understood.

use super::words::number;
use crate::knowledge::{Kind, Kinds, places};

const PERSON_PRONOUNS: [&str; 4] = ["he", "she", "him", "her"];
const PLACE_PREPOSITIONS: [&str; 9] = ["in", "on", "at", "by", "near", "into", "inside", "through", "across"];
const DEFINITE: [&str; 5] = ["the", "my", "our", "this", "that"];
/// After the subject, these begin a description of it.
const DESCRIBES: [&str; 5] = ["with", "wearing", "carrying", "holding", "dressed"];
const NEGATIONS: [&str; 4] = ["nobody", "no", "empty", "deserted"];

/// The counts for which a yes/no question's answer is yes.
pub type Wanted = std::ops::RangeInclusive<usize>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grounding {
    /// The things asked about: one, or several joined by "or".
    pub subjects: Vec<Kind>,
    /// A place that is named but is no camera, such as "the garden".
    pub place: Option<String>,
    /// Words that narrow the subject in a way that tracks do not record, such as "red".
    pub details: Vec<String>,
    /// Any other words that were not understood.
    pub unknown: Vec<String>,
}

/// Takes out "more than five" and the like. With none, a question asks for one or more, or for none if it is negative.
pub fn take_wanted(words: &mut Vec<String>) -> Wanted {
    let text: Vec<&str> = words.iter().map(String::as_str).collect();
    let comparison = |start: usize| {
        let (length, count) = number(text.get(start + 2..)?).filter(|(_, count)| count.fract() == 0.0)?;
        let count = count as usize;
        // "More than ten seconds" is about time.
        let unit = text.get(start + 2 + length).copied().unwrap_or_default();
        let wanted = match text[start..start + 2] {
            _ if ["sec", "min", "hour"].iter().any(|time| unit.starts_with(time)) => return None,
            ["more", "than"] => count.checked_add(1)?..=usize::MAX,
            ["at", "least"] => count..=usize::MAX,
            ["fewer" | "less", "than"] => 0..=count.checked_sub(1)?,
            ["at", "most"] => 0..=count,
            _ => return None,
        };
        Some((start..start + 2 + length, wanted))
    };
    let negative = text.iter().any(|word| NEGATIONS.contains(word));
    match (0..text.len()).find_map(comparison).filter(|_| !negative) {
        Some((range, wanted)) => {
            words.drain(range);
            wanted
        }
        None if negative => 0..=0,
        None => 1..=usize::MAX,
    }
}

/// `explained` tells the words that need no grounding.
pub fn ground(words: &[String], kinds: &Kinds, explained: impl Fn(&str) -> bool) -> Grounding {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let mut used = vec![false; words.len()];
    let phrase_at = |start: usize, length: usize| Some(words.get(start..start + length)?.join(" "));

    let after_article = |start: usize| start > 0 && DEFINITE.contains(&words[start - 1]);
    let place_at = |start: usize| {
        [2, 1].into_iter().find_map(|length| {
            Some((start, length, phrase_at(start, length).filter(|phrase| places().any(|place| place == phrase))?))
        })
    };
    let place =
        (0..words.len()).filter(|&start| after_article(start)).find_map(place_at).map(|(start, length, place)| {
            let preposition = usize::from(start > 1 && PLACE_PREPOSITIONS.contains(&words[start - 2]));
            used[start - 1 - preposition..start + length].fill(true);
            place
        });

    let noun_at = |start: usize, used: &[bool]| {
        let free = |&length: &usize| used.get(start..start + length).is_some_and(|used| !used.contains(&true));
        [2, 1].into_iter().filter(free).find_map(|length| {
            let kind = kinds.resolve(&phrase_at(start, length)?)?;
            // Many small words, such as "have" and "can", are nouns too.
            (!explained(words[start]) || kinds.is_everyday(&kind)).then_some((length, kind))
        })
    };
    let (mut subjects, mut extent) = (Vec::new(), None);
    let mut at = 0;
    while at < words.len() {
        let Some((length, kind)) = noun_at(at, &used) else {
            at += 1;
            continue;
        };
        let joined =
            extent.is_none_or(|(_, end)| matches!(words[end..at], ["or"] | ["or", "a" | "an" | "any" | "the"]));
        // In "white van" and "police car", the last noun is the thing.
        if joined && noun_at(at + length, &used).is_none() {
            used[at..at + length].fill(true);
            extent = Some((extent.map_or(at, |(start, _)| start), at + length));
            subjects.push(kind);
        }
        at += length;
    }
    if subjects.is_empty() && words.iter().any(|word| PERSON_PRONOUNS.contains(word)) {
        subjects.extend(kinds.resolve("person"));
    }

    let is_detail = |at: usize| {
        extent.is_some_and(|(start, end)| {
            let described =
                words.get(end).is_some_and(|word| DESCRIBES.contains(word)) || matches!(words[end..], ["in", "a", ..]);
            (at + 1 == start && !["not", "without", "except", "but"].contains(&words[at]))
                || (described && at >= end && !words[end..].contains(&"or"))
        })
    };
    let (details, unknown): (Vec<usize>, _) =
        (0..words.len()).filter(|&at| !used[at] && !explained(words[at])).partition(|&at| is_detail(at));
    let [details, unknown] =
        [details, unknown].map(|places| places.into_iter().map(|at| words[at].to_owned()).collect());
    Grounding { subjects, place, details, unknown }
}
