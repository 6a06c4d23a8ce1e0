//! One object's stay.

use jiff::{SignedDuration, Timestamp};

use super::{Glimpse, Path, View};
use crate::clock::Span;
use crate::embedding::best;
use crate::knowledge::{Concept, ConceptFilter};
use crate::vision::{Label, Observation, Palette, Sighting, Verdict};

const MOST_PORTRAITS: usize = 5;
const MOST_ABSENCES: usize = 64;
/// What is found this soon after the watching begins was there before it.
const SETTLING_IN: SignedDuration = SignedDuration::from_millis(400);
/// It takes about this long to notice that something has gone.
const NOTICING: SignedDuration = SignedDuration::from_secs(2);

#[derive(Clone, Debug)]
pub struct Track {
    pub label: Label,
    pub verdict: Verdict,
    pub stay: Span,
    /// It was there when the watching began or resumed, so its coming was not seen.
    pub already_there: bool,
    /// The parts of its stay in which it was hidden, or lost.
    pub absences: Vec<Span>,
    pub path: Path,
    /// Whether it has ever left its first place.
    pub has_moved: bool,
    pub palette: Palette,
    pub last: View,
    /// What CLIP has seen of it, oldest first.
    pub portraits: Vec<Glimpse>,
    pub concepts: Vec<Concept>,
}

impl Track {
    pub(super) fn begin(sighting: &Sighting, watched_since: Timestamp) -> Self {
        let (time, rect) = sighting.first_seen;
        Self {
            label: sighting.verdict.label(),
            verdict: sighting.verdict.clone(),
            stay: Span::moment(time),
            already_there: time.duration_since(watched_since) < SETTLING_IN,
            absences: Vec::new(),
            path: Path::starting(time, rect),
            has_moved: false,
            palette: Palette::default(),
            last: View { time, rect, snapshot: None },
            portraits: Vec::new(),
            concepts: Vec::new(),
        }
    }

    /// The whole stay of something that was noticed only by its going. Its snapshot shows the empty place.
    pub(super) fn removed(sighting: &Sighting, observation: &Observation, filter: &ConceptFilter) -> Self {
        let mut track = Self::begin(sighting, sighting.first_seen.0);
        track.extend(sighting, observation, None, filter);
        track.stay.to = track.stay.from.max(observation.time - NOTICING);
        track
    }

    /// `previous` is the time of the observation before.
    pub(super) fn extend(
        &mut self,
        sighting: &Sighting,
        observation: &Observation,
        previous: Option<Timestamp>,
        filter: &ConceptFilter,
    ) {
        let unseen = Span { from: self.stay.to, to: observation.time };
        if previous.is_some_and(|previous| unseen.from < previous) && !self.stay.is_moment() && unseen.seconds() > 1.0 {
            self.absences.drain(..usize::from(self.absences.len() == MOST_ABSENCES));
            self.absences.push(unseen);
        }
        self.stay.to = observation.time;
        self.last = View::of(observation, sighting.rect);
        self.path.extend(observation.time, sighting.rect);
        self.has_moved = self.has_moved || self.path.has_left_its_start();
        self.palette = sighting.palette.clone();

        if let Some(embedding) = &sighting.portrait {
            if self.portraits.len() == MOST_PORTRAITS {
                let (smallest, _) = best(self.portraits.iter().map(|old| -old.view.rect.area()));
                self.portraits.remove(smallest);
            }
            self.portraits.push(Glimpse::new(self.last.clone(), embedding, filter.vocabulary()));
        }
        let label = sighting.verdict.label();
        if let Some(largest) = self.portrait().filter(|_| sighting.portrait.is_some() || label != self.label) {
            self.concepts = filter.of_object(label, &largest.embedding);
        }
        (self.label, self.verdict) = (label, sighting.verdict.clone());
    }

    pub(super) fn keep_best_portrait(&mut self) {
        self.portraits = Vec::from_iter(self.portrait().cloned());
    }

    /// The largest.
    pub fn portrait(&self) -> Option<&Glimpse> {
        self.portraits.iter().max_by(|a, b| a.view.rect.area().total_cmp(&b.view.rect.area()))
    }

    /// The view that best shows it during the span, or the nearest in time if none was kept from then.
    pub fn view(&self, span: Span) -> &View {
        let rank = |view: &&View| {
            let outside = view.time.duration_since(view.time.clamp(span.from, span.to)).abs();
            (std::cmp::Reverse(outside), (view.rect.area() * 1e6) as u32)
        };
        self.portraits.iter().map(|portrait| &portrait.view).chain([&self.last]).max_by_key(rank).unwrap_or(&self.last)
    }

    pub(super) fn bytes(&self) -> usize {
        let portrait = |it: &Glimpse| size_of::<Glimpse>() + size_of_val(it.embedding.values()) + it.view.bytes();
        size_of::<Self>()
            + self.path.bytes()
            + size_of_val(&self.absences[..])
            + size_of_val(&self.concepts[..])
            + self.last.bytes()
            + self.portraits.iter().map(portrait).sum::<usize>()
    }
}
