//! Moves memories in time, when the system's clock turns out to have been wrong.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Glimpse, Id, Memory, Shot};

impl Memory {
    /// The system's clock has stepped, so all from `since` on was dated wrongly by this much.
    pub fn redate(&mut self, since: Timestamp, by: SignedDuration) {
        let moved = |time: Timestamp| if time >= since { time + by } else { time };
        let ids = self.tracks.edit(since, |track| track.retime(moved));
        self.edit_shots(
            |shot| {
                shot.whole.view.retime(moved);
                true
            },
            |tile| {
                tile.view.retime(moved);
                true
            },
        );
        self.coverage.iter_mut().for_each(|run| *run = run.map(moved));
        (self.began, self.picture) = (self.began.map(moved), None);
        self.ledger.iter_mut().for_each(|ledger| ledger.redate(since, by));
        ids.into_iter().for_each(|id| self.touch(id));
    }

    /// Each function says whether to keep what it has changed. Shots go on sharing their survey's tiles.
    pub(super) fn edit_shots(&mut self, of_shot: impl Fn(&mut Shot) -> bool, of_tile: impl Fn(&mut Glimpse) -> bool) {
        let mut survey: Option<(Id, Arc<[Glimpse]>)> = None;
        self.shot_bytes = [0; 2];
        for mut shot in std::mem::take(&mut self.shots).into_iter().map(Arc::unwrap_or_clone) {
            survey.take_if(|(id, _)| *id != shot.survey);
            let edited = || shot.tiles.iter().cloned().filter_map(|mut tile| of_tile(&mut tile).then_some(tile));
            shot.tiles = survey.get_or_insert_with(|| (shot.survey, edited().collect())).1.clone();
            if of_shot(&mut shot) {
                self.push_shot(shot);
            }
        }
    }
}
