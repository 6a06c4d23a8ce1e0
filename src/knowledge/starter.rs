//! The small built-in graph of everyday things, which serves until ConceptNet is imported.

const GRAPH: &str = include_str!("../../models/starter-graph.txt");
/// Relations that only give another name for a thing.
const RENAMES: [&str; 2] = ["Synonym", "SimilarTo"];

/// Each edge as start, relation and end. A start's edges come strongest first.
pub(super) fn edges() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    GRAPH.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).flat_map(|line| {
        let (start, groups) = line.split_once(": ").expect("a line is `start: Relation end, end; ...`");
        groups.split("; ").flat_map(move |group| {
            let (relation, ends) = group.split_once(' ').expect("a relation has ends");
            ends.split(", ").map(move |end| (start, relation, end))
        })
    })
}

/// What `word` suggests, strongest first. Other names for the same thing add nothing.
pub(super) fn neighbours(word: &str) -> impl Iterator<Item = &'static str> {
    edges().filter(move |&(start, relation, _)| start == word && !RENAMES.contains(&relation)).map(|(_, _, end)| end)
}

/// Where a place is that a camera might show as its whole picture.
#[derive(Clone, Copy)]
pub enum Setting {
    Indoors,
    Outdoors,
    /// Either, though it can be recognised: a car park.
    Either,
    /// Any picture will do: "the area".
    Anywhere,
}

/// `None` for anything smaller, such as a door. "The back yard" is a yard.
pub fn setting_of(place: &str) -> Option<Setting> {
    let is_named = |end: &str| place == end || place.strip_suffix(end).is_some_and(|start| start.ends_with(' '));
    let settings = [
        ("indoor place", Setting::Indoors),
        ("outdoor place", Setting::Outdoors),
        ("place", Setting::Either),
        ("any place", Setting::Anywhere),
    ];
    settings.into_iter().find(|(start, _)| neighbours(start).any(is_named)).map(|(_, setting)| setting)
}

/// Every word that could describe a picture.
pub fn words() -> impl Iterator<Item = &'static str> {
    edges().filter(|&(_, relation, _)| !RENAMES.contains(&relation)).flat_map(|(start, _, end)| [start, end])
}
