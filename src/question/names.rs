//! Finds the cameras, zones and lines that a question names.

use std::ops::Range;

use super::sentence::Sentence;
use super::spelling::Speller;
use super::{Role, words};
use crate::knowledge::Kinds;

const CAMERA: [&str; 3] = ["camera", "cam", "feed"];
const PREPOSITIONS: [&str; 9] = ["on", "in", "at", "to", "by", "from", "near", "into", "outside"];

/// In the order of the question. Longer names are tried first.
pub fn take_names(sentence: &mut Sentence, names: &[String], kinds: &Kinds, speller: &Speller) -> Vec<String> {
    let mut names: Vec<(&String, Vec<String>)> =
        names.iter().map(|name| (name, words(name))).filter(|(_, name)| !name.is_empty()).collect();
    names.sort_by_key(|(_, name)| std::cmp::Reverse(name.len()));

    let mut found = Vec::new();
    for (name, spelt) in &names {
        let joined = spelt.join(" ");
        // A camera called "dog" or "left" is not meant by "is the dog there" or "has anyone left".
        let is_meant = |range: &Range<usize>| {
            let roles = &sentence.roles[range.clone()];
            sentence.words[range.clone()] == spelt[..]
                && !roles.contains(&None)
                && (roles.contains(&Some(Role::Place))
                    || sentence.is(Some(range.end), &CAMERA)
                    || sentence.is(range.start.checked_sub(1), &CAMERA[..2])
                    || (!spelt.iter().all(|word| speller.is_familiar(word)) && !kinds.resolve(&joined).is_tracked()))
        };
        let starts = 0..(sentence.words.len() + 1).saturating_sub(spelt.len());
        if let Some(range) = starts.map(|start| start..start + spelt.len()).find(is_meant) {
            found.push((range.start, (*name).clone()));
            take_mention(sentence, range);
        }
    }

    // "The door" means the front door, if that is the only one. "Is the gate open?" is for the gate's camera.
    for (role, range) in sentence.runs().into_iter().filter(|(role, _)| [Role::Place, Role::Subject].contains(role)) {
        let said = &sentence.words[range.clone()];
        let fits = |(_, spelt): &&(&String, Vec<String>)| match role {
            Role::Place => spelt.ends_with(said) || spelt.concat() == said.concat(),
            _ => spelt == said && !kinds.resolve(&said.join(" ")).is_tracked(),
        };
        if let [(name, _)] = Vec::from_iter(names.iter().filter(fits))[..] {
            found.push((range.start, (*name).clone()));
            if role == Role::Place {
                take_mention(sentence, range);
            }
        }
    }
    found.sort();
    found.into_iter().map(|(_, name)| name).collect()
}

/// Takes out the whole of "on the porch camera".
fn take_mention(sentence: &mut Sentence, Range { mut start, end }: Range<usize>) {
    for before in [&CAMERA[..], &["the", "my", "our"], &PREPOSITIONS] {
        start -= usize::from(sentence.is(start.checked_sub(1), before));
    }
    sentence.mark_read(start..end + usize::from(sentence.is(Some(end), &CAMERA)));
}
