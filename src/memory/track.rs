//! One object's stay.

use jiff::{SignedDuration, Timestamp};

use super::kept::{Id, next_id};
use super::{Glimpse, Path, View};
use crate::clock::Span;
use crate::knowledge::{Concept, ConceptFilter, Label};
use crate::scores::best;
use crate::vision::{Palette, Sighting, Verdict};

const MOST_PORTRAITS: usize = 5;
const MOST_ABSENCES: usize = 64;
/// What is found this soon after the watching begins was there before it.
const SETTLING_IN: SignedDuration = SignedDuration::from_millis(400);
/// It takes about this long to notice that something has gone.
const NOTICING: SignedDuration = SignedDuration::from_secs(2);
const BRIEF_BREAK: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone, Debug)]
pub struct Track {
    pub id: Id,
    /// Goes up with each change but that of staying a little longer.
    pub(super) revision: u32,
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
            id: next_id(),
            revision: 0,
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
    pub(super) fn removed(sighting: &Sighting, frame: &View, filter: &ConceptFilter) -> Self {
        let mut track = Self::begin(sighting, sighting.first_seen.0);
        track.extend(sighting, frame, None, filter);
        track.stay.to = track.stay.from.max(frame.time - NOTICING);
        track
    }

    /// `previous` is the time of the observation before.
    pub(super) fn extend(
        &mut self,
        sighting: &Sighting,
        frame: &View,
        previous: Option<Timestamp>,
        filter: &ConceptFilter,
    ) {
        let outline = |it: &Self| (it.label, it.absences.last().copied(), it.path.waypoints().last().copied());
        let before = outline(self);
        // Now and then, for the sake of its colours and its verdict.
        let is_new_minute = self.stay.to.as_second() / 60 != frame.time.as_second() / 60;
        let unseen = Span { from: self.stay.to, to: frame.time };
        if previous.is_some_and(|previous| unseen.from < previous) && !self.stay.is_moment() && unseen.seconds() > 1.0 {
            self.absences.drain(..usize::from(self.absences.len() == MOST_ABSENCES));
            self.absences.push(unseen);
        }
        self.stay.to = frame.time;
        self.last = frame.part(sighting.rect);
        self.path.extend(frame.time, sighting.rect);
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
            self.concepts = filter.of_object(label, &largest.embedding());
        }
        let is_surer = (self.verdict.confidence() * 20.0) as u8 != (sighting.verdict.confidence() * 20.0) as u8;
        (self.label, self.verdict) = (label, sighting.verdict.clone());
        self.revision += u32::from(outline(self) != before || sighting.portrait.is_some() || is_surer || is_new_minute);
    }

    /// How well a new target fits this track, which a break in the watching cut off, if it could be the same object.
    pub(super) fn likeness_to(&self, sighting: &Sighting, watched_since: Timestamp) -> Option<f32> {
        let (found, place) = sighting.first_seen;
        let overlap = self.path.place_at(self.stay.to).iou(&place);
        let is_of_its_kind = sighting.verdict.confidence_in(&[self.label]) > 0.3;
        let was_at_rest = !self.path.moved_during(Span::ending_at(self.stay.to, NOTICING));
        // Over a long break, another car may have taken its place, and another person its seat.
        let is_brief = watched_since.duration_since(self.stay.to) < BRIEF_BREAK;
        let looks_alike = self.palette.difference(&sighting.palette) < if is_brief { 0.7 } else { 0.45 };
        let may_have_stayed = !self.label.is_alive() || (is_brief && found.duration_since(watched_since) < NOTICING);
        (overlap > 0.6 && is_of_its_kind && was_at_rest && looks_alike && may_have_stayed).then_some(overlap)
    }

    pub(super) fn retime(&mut self, moved: impl Fn(Timestamp) -> Timestamp + Copy) {
        self.revision += 1;
        self.stay = self.stay.map(moved);
        self.absences.iter_mut().for_each(|absence| *absence = absence.map(moved));
        self.path.retime(moved);
        self.portraits.iter_mut().map(|it| &mut it.view).chain([&mut self.last]).for_each(|view| view.retime(moved));
    }

    /// See [`Glimpse::salvage`].
    pub(super) fn salvage(&mut self) {
        self.portraits.retain_mut(Glimpse::salvage);
        self.last.snapshot.take_if(|snapshot| !snapshot.note_unsaved(self.last.time));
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

    /// Without its pictures and embeddings.
    pub(super) fn bytes(&self) -> usize {
        let lists =
            size_of_val(&self.absences[..]) + size_of_val(&self.concepts[..]) + size_of_val(&self.portraits[..]);
        size_of::<Self>() + size_of_val(self.path.waypoints()) + lists
    }

    pub(super) fn bulk(&self) -> usize {
        self.last.bulk() + self.portraits.iter().map(Glimpse::bulk).sum::<usize>()
    }
}
