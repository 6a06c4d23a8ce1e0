//! Which one track a question means.

use anyhow::Result;

use super::sighted::GLANCE;
use super::{Facts, Sighted};
use crate::question::{Activity, Intent, Pick, Tense};

impl<'a> Facts<'a> {
    /// `seen` has the latest first.
    pub(super) fn choose(&self, seen: &[Sighted<'a>]) -> Option<Sighted<'a>> {
        let mut likely = Vec::from_iter(seen.iter().copied().filter(Sighted::is_believed));
        if likely.is_empty() {
            return seen.iter().copied().filter(|seen| seen.chance > 0.3).max_by(|a, b| a.chance.total_cmp(&b.chance));
        }
        // Of two that might be red, the one that plainly is.
        let likeliest = likely.iter().map(|seen| seen.chance).fold(0.0, f32::max);
        likely.retain(|seen| self.subjects[0].traits.is_empty() || seen.chance > 0.8 * likeliest);
        let pick = self.subjects[0].pick;
        // "The last car" is not the one that has been parked there all along. "Last seen" can be.
        let is_of_sightings = self.query.form.intent == Intent::When && self.activity == Activity::Any;
        let is_of_visits = pick.is_some() || self.query.form.tense == Tense::Past;
        if is_of_visits && !is_of_sightings && likely.iter().any(Sighted::has_moved) {
            likely.retain(|seen| seen.has_moved() || !seen.track.label.is_vehicle());
        }
        let by_length = |a: &Sighted, b: &Sighted| a.seconds(self.activity).total_cmp(&b.seconds(self.activity));
        match pick {
            Some(Pick::FromLast(rank)) => likely.get(rank).copied(),
            Some(Pick::FromFirst(rank)) => {
                likely.sort_by_key(|seen| if self.activity == Activity::Left { seen.stay.to } else { seen.stay.from });
                likely.get(rank).copied()
            }
            Some(Pick::Longest) => likely.into_iter().max_by(by_length),
            Some(Pick::Shortest) => likely.into_iter().min_by(by_length),
            // Of those seen last, the one that stands out.
            Some(Pick::Total | Pick::Nearest) | None => {
                let latest = likely[0].time_of(self.activity);
                let prominence = |seen: &Sighted| {
                    seen.chance.powi(2) * seen.track.portrait().map_or(seen.track.last.rect, |it| it.view.rect).scale()
                };
                let recent = likely
                    .into_iter()
                    .filter(|seen| pick == Some(Pick::Nearest) || seen.time_of(self.activity) + GLANCE / 2 >= latest);
                recent.max_by(|a, b| prominence(a).total_cmp(&prominence(b)))
            }
        }
    }

    /// The one to show the network. Of several, it is one that does as most do: moves, or keeps still.
    pub fn typical(&self) -> Result<Option<Sighted<'a>>> {
        let mut seen = self.sighted()?;
        let moves = |seen: &Sighted| seen.track.path.moved_during(seen.span_of_movement());
        let believed = || seen.iter().filter(|seen| seen.is_believed());
        let most_move = 2 * believed().filter(|seen| moves(seen)).count() >= believed().count();
        let is_typical =
            |seen: &Sighted| seen.is_believed() && moves(seen) == most_move && !seen.track.portraits.is_empty();
        if self.subjects[0].is_plural() && seen.iter().any(is_typical) {
            seen.retain(is_typical);
        }
        Ok(self.choose(&seen))
    }
}
