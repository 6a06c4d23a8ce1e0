//! What happened.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::{Facts, RELIABILITY, Sighted, TRACKS_A_TASK};
use crate::answer::finding::Finding;
use crate::answer::wording::{counted, length, listed};
use crate::clock::seconds_between;
use crate::knowledge::Label;
use crate::question::Activity;

impl<'a> Facts<'a> {
    /// What it did, if that is worth telling.
    fn event_of(&self, seen: Sighted<'a>) -> Option<(&'static str, Sighted<'a>)> {
        if !seen.is_believed() && seen.chance_of_goods() < 0.5 {
            return None;
        }
        let stay = self.stays(seen).find(Sighted::is_believed)?;
        let did = |activity| stay.chance_of(activity) >= 0.5;
        let event = match (seen.track.label.is_traffic(), stay.is_in_view()) {
            (true, true) if did(Activity::Arrived) => "came and stayed",
            (true, true) if did(Activity::Moving) => "moved about",
            (true, false) if did(Activity::Arrived) => "came and went",
            (true, false) if did(Activity::Left) || did(Activity::Moving) => "left",
            (false, _) if did(Activity::Taken) => "got taken away",
            (false, _) if did(Activity::Placed) => "got put down",
            _ => return None,
        };
        Some((event, stay))
    }

    pub fn recap(&self) -> Finding {
        let mut events = Vec::new();
        for (camera, window) in self.windows.iter().enumerate() {
            let tracks = window.tracks.par_iter().rev().with_min_len(TRACKS_A_TASK);
            events.par_extend(tracks.filter_map(|track| self.event_of(Sighted::of(camera, window, track))));
        }
        events.sort_by_cached_key(|(_, seen)| std::cmp::Reverse(seen.stay_so_far().to));

        let mut counts: BTreeMap<(Label, &str), usize> = BTreeMap::new();
        events.iter().for_each(|(event, seen)| *counts.entry((seen.track.label, event)).or_default() += 1);
        let census = |of: &dyn Fn(&str) -> bool| {
            let mut totals: BTreeMap<Label, usize> = BTreeMap::new();
            counts
                .iter()
                .filter(|((_, event), _)| of(event))
                .for_each(|((label, _), count)| *totals.entry(*label).or_default() += count);
            listed(&Vec::from_iter(totals.into_iter().map(|(label, count)| counted(count, label.name()))))
        };
        let kinds = ["came and went", "came and stayed", "moved about", "left", "got put down", "got taken away"];
        let told = kinds.iter().map(|kind| (census(&|event| event == *kind), kind)).filter(|(who, _)| !who.is_empty());
        let told = Vec::from_iter(told.map(|(who, kind)| format!("{who} {kind}")));

        let scope = format!("{}{}", self.place, self.period());
        let (answer, statement) = match events.first() {
            None => ("nothing".into(), format!("nothing came, went or moved{scope}")),
            Some((_, latest)) => {
                let ago = seconds_between(latest.stay_so_far().to, self.now.timestamp());
                let last = if latest.is_in_view() { String::new() } else { format!(", the last {} ago", length(ago)) };
                (census(&|_| true), format!("{}, {}{last}", scope.trim_start(), told.join("; ")))
            }
        };
        let value = if self.query.says("anything") { json!(!events.is_empty()) } else { Value::Null };
        Finding::new(answer, value, statement, RELIABILITY * if events.is_empty() { 1.0 } else { 0.8 })
            .showing(events.iter().map(|(_, seen)| seen.exhibit()))
            .unless_unwatched(events.is_empty())
    }
}
