//! The small built-in graph of everyday things, which serves until ConceptNet is imported.

const GRAPH: &str = include_str!("../../models/starter-graph.txt");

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
    edges().filter(move |&(start, relation, _)| start == word && relation != "Synonym").map(|(_, _, end)| end)
}

/// The kinds of place that a camera might be looking at.
pub fn places() -> impl Iterator<Item = &'static str> {
    neighbours("place")
}

/// Every word that could describe a picture.
pub fn words() -> impl Iterator<Item = &'static str> {
    edges().filter(|&(_, relation, _)| relation != "Synonym").flat_map(|(start, _, end)| [start, end])
}
