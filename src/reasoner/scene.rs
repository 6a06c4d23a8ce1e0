//! What the network is shown of a window: a few objects and shots, and their concepts.

use std::sync::Arc;

use jiff::SignedDuration;

use crate::clock::Span;
use crate::embedding::Embedding;
use crate::knowledge::{Concept, ConceptFilter, Label};
use crate::memory::{Glimpse, Limits, Memory, Shot, Track, Window};
use crate::picture::Rect;
use crate::vision::{MOTION_CELLS, Observation};

/// One frame cannot show what someone is doing, so the network's "now" is this long.
pub const MOMENT: SignedDuration = SignedDuration::from_secs(6);
const MOST_SHOTS: usize = 8;
const MOST_OBJECTS: usize = 4;
/// KcGA's limit.
const MOST_CONCEPTS: usize = 30;

#[derive(Clone)]
pub struct Object {
    pub embedding: Embedding,
    pub label: Label,
    pub rect: Rect,
    pub travel: [f32; 2],
    pub moved: bool,
    /// The question is about it.
    pub is_subject: bool,
}

/// The default is no video at all.
#[derive(Clone, Default)]
pub struct Scene {
    pub objects: Vec<Object>,
    /// Each with how much of each part of the picture was changing.
    pub shots: Vec<(Embedding, [f32; MOTION_CELLS])>,
    pub concepts: Vec<Concept>,
    /// Of all that has a track, among the objects or not.
    pub labels: Vec<Label>,
}

/// A track, the view of it to show, and the span over which to judge its movement.
pub type Focus<'a> = (&'a Track, &'a Glimpse, Span);

impl Scene {
    /// A clip or a span of it, through the daemon's own memory, so that the network is trained on just what it will be given.
    pub fn of_clip(observations: &[Observation], span: Option<Span>, filter: &Arc<ConceptFilter>) -> Self {
        let mut memory = Memory::new(Limits::NONE, filter.clone());
        let so_far = observations.iter().take_while(|observation| span.is_none_or(|span| observation.time <= span.to));
        so_far.for_each(|observation| memory.observe(observation));
        let span = span.or(memory.began().zip(memory.latest()).map(|(from, to)| Span { from, to }));
        Self::of(span.map(|span| memory.window(span, span.to)).as_slice(), None)
    }

    /// The subject, or else the most prominent objects, and shots spread evenly in time.
    pub fn of(windows: &[Window], subject: Option<Focus>) -> Self {
        let tracks = || windows.iter().flat_map(|window| window.tracks.iter().map(move |track| (window, &**track)));
        let named = tracks().filter(|(_, track)| track.label != Label::THING);
        let mut objects: Vec<Focus> = match subject {
            Some(subject) => vec![subject],
            None => named.clone().filter_map(|(window, track)| Some((track, track.portrait()?, window.span))).collect(),
        };
        let by_prominence = |a: &Focus, b: &Focus| prominence(b).total_cmp(&prominence(a));
        if objects.len() > MOST_OBJECTS {
            objects.select_nth_unstable_by(MOST_OBJECTS, by_prominence);
            objects.truncate(MOST_OBJECTS);
        }
        objects.sort_by(by_prominence);

        let mut shots: Vec<&Arc<Shot>> = windows.iter().flat_map(|window| &window.shots).collect();
        shots.sort_by_key(|shot| shot.time());
        if shots.len() > MOST_SHOTS {
            shots = (0..MOST_SHOTS).map(|pick| shots[pick * (shots.len() - 1) / (MOST_SHOTS - 1)]).collect();
        }

        let object = |&(track, portrait, span): &Focus| Object {
            embedding: portrait.embedding(),
            label: track.label,
            rect: portrait.view.rect,
            travel: track.path.travel(span),
            moved: track.path.moved_during(span),
            is_subject: subject.is_some(),
        };
        let labels = named.filter(|(_, track)| track.verdict.confidence() > 0.75).map(|(_, track)| track.label);
        Self {
            concepts: leading_concepts(
                objects.iter().flat_map(|(track, ..)| &track.concepts),
                shots.iter().flat_map(|shot| &shot.concepts),
            ),
            objects: objects.iter().map(object).collect(),
            shots: shots.iter().map(|shot| (shot.whole.embedding(), shot.motion)).collect(),
            labels: labels.fold(Vec::new(), |mut distinct, label| {
                distinct.extend((!distinct.contains(&label)).then_some(label));
                distinct
            }),
        }
    }

    /// After its pictures have been altered.
    pub fn find_concepts_again(&mut self, filter: &ConceptFilter) {
        let of_objects = Vec::from_iter(self.objects.iter().flat_map(|it| filter.of_object(it.label, &it.embedding)));
        let of_shots = Vec::from_iter(self.shots.iter().step_by(2).flat_map(|(shot, _)| filter.of_scene(shot)));
        self.concepts = leading_concepts(&of_objects, &of_shots);
    }
}

fn leading_concepts<'a>(
    of_objects: impl IntoIterator<Item = &'a Concept>,
    of_shots: impl IntoIterator<Item = &'a Concept>,
) -> Vec<Concept> {
    let mut of_shots = Vec::from_iter(of_shots);
    of_shots.sort_by(|a, b| b.support.total_cmp(&a.support));
    let mut named = std::collections::HashSet::new();
    of_objects
        .into_iter()
        .chain(of_shots)
        .filter(|concept| named.insert(&concept.word))
        .take(MOST_CONCEPTS)
        .cloned()
        .collect()
}

fn prominence((track, portrait, _): &Focus) -> f32 {
    portrait.view.rect.scale() * track.verdict.confidence() * if track.label.is_traffic() { 2.0 } else { 1.0 }
}
