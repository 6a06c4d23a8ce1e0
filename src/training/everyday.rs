//! Everyday questions about fixed-camera scenes, which no data set has. They are put to parts of the training clips,
//! and CLIP chooses each answer among those that fit the question. Most scenes are first nudged toward one answer,
//! since few web clips show a car park or a wheelie bin.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::dataset::Example;
use super::topics::{About, Candidate, Topic};
use crate::embedding::{Embedding, mean_of};
use crate::knowledge::{ConceptFilter, Label};
use crate::reasoner::{Object, Scene};
use crate::scores::best;

const QUESTIONS_A_SCENE: usize = 4;
/// A question about now is answered on this many shots at most.
const MOST_SHOTS: usize = 4;
/// In hundredths of a cosine, for an answer that is the label of a track.
const TRACKED_HEAD_START: f32 = 3.0;

pub struct Everyday<'a> {
    pub topics: &'a [Topic],
    pub filter: &'a ConceptFilter,
}

impl Everyday<'_> {
    pub fn draw(&self, scenes: &[&Scene], count: usize, random: &mut StdRng) -> Vec<(Scene, Vec<Example>)> {
        let objects = Vec::from_iter(scenes.iter().flat_map(|scene| &scene.objects));
        let drawn = (0..count).filter_map(|_| {
            let about = self.topics.choose_weighted(random, |topic| topic.weight).ok()?.about;
            let mut scene = glance(scenes.choose(random)?, random)?;
            if about != About::Scene {
                let mut nearby = std::iter::repeat_with(|| objects.choose(random).copied()).take(300).flatten();
                let subject = scene
                    .objects
                    .iter()
                    .find(|it| about.includes(it.label))
                    .or_else(|| nearby.find(|it| about.includes(it.label)))?;
                let subject = as_subject(subject, random);
                scene.labels.push(subject.label);
                scene.objects = vec![subject];
            }
            let fitting = Vec::from_iter(self.topics.iter().filter(|topic| topic.about == about));
            let asked = Vec::from_iter(
                (0..QUESTIONS_A_SCENE)
                    .filter_map(|_| fitting.choose_weighted(random, |topic| topic.weight).ok().copied()),
            );
            for topic in asked.iter().take(random.random_range(0..=3)) {
                self.nudge(&mut scene, topic, random);
            }
            scene.find_concepts_again(self.filter);
            let example = |topic: &&Topic| Example {
                everyday: true,
                ..Example::open(&topic.question(random), self.answer(&scene, topic), "", None)
            };
            let examples = asked.iter().map(example).collect();
            Some((scene, examples))
        });
        drawn.collect()
    }

    fn candidates<'t>(&self, scene: &Scene, topic: &'t Topic) -> Vec<(&'t Candidate, &Embedding)> {
        let moved = scene.objects.first().is_some_and(|subject| subject.moved);
        let fitting = topic.candidates.iter().filter(|candidate| candidate.moving.is_none_or(|moving| moving == moved));
        fitting
            .filter_map(|candidate| Some((candidate, self.filter.vocabulary().embedding(candidate.answer)?)))
            .collect()
    }

    fn nudge(&self, scene: &mut Scene, topic: &Topic, random: &mut StdRng) {
        let candidates = self.candidates(scene, topic);
        let Ok((target, text)) = candidates.choose_weighted(random, |(it, _)| (it.head_start / 2.0).exp()) else {
            return;
        };
        let (usual, strength) = (mean_of(candidates.iter().map(|(_, text)| *text)), random.random_range(0.1..0.5));
        let shift = Vec::from_iter(text.values().iter().zip(usual).map(|(own, usual)| strength * (own - usual)));
        let label = Label::all()
            .find(|label| topic.answer_for(label.name()) == Some(target.answer))
            .filter(|_| random.random_bool(0.6));
        scene.labels.extend(label);
        if topic.is_of_scene {
            scene.shots.iter_mut().for_each(|(shot, _)| *shot = shot.shifted(&shift));
        } else if let Some(subject) = scene.objects.first_mut() {
            subject.embedding = subject.embedding.shifted(&shift);
        }
    }

    fn answer(&self, scene: &Scene, topic: &Topic) -> &'static str {
        let pictures = match topic.is_of_scene {
            true => Vec::from_iter(scene.shots.iter().map(|(shot, _)| shot)),
            false => Vec::from_iter(scene.objects.iter().map(|subject| &subject.embedding)),
        };
        let candidates = self.candidates(scene, topic);
        let score = |(candidate, text): &(&Candidate, &Embedding)| {
            let is_tracked = scene.labels.iter().any(|label| label.name() == candidate.answer);
            100.0 * pictures.iter().map(|picture| text.cosine(picture)).sum::<f32>() / pictures.len() as f32
                + candidate.head_start
                + TRACKED_HEAD_START * f32::from(is_tracked)
        };
        candidates[best(candidates.iter().map(score)).0].0.answer
    }
}

/// One moment of a clip, as a fixed camera would show it: the same view, with little changing.
fn glance(clip: &Scene, random: &mut StdRng) -> Option<Scene> {
    let (shot, motion) = clip.shots.choose(random)?;
    let calm = random.random_range(0.0..0.3f32);
    let shots = vec![(shot.clone(), motion.map(|share| share * calm)); random.random_range(1..=MOST_SHOTS)];
    Some(Scene { shots, ..clip.clone() })
}

/// Web clips are cut too fast to show who walks and who stands, so that is drawn.
fn as_subject(object: &Object, random: &mut StdRng) -> Object {
    let moved = random.random_bool(0.5);
    let reach = if moved { 0.5 } else { 0.03 };
    let travel = [(); 2].map(|()| random.random_range(-reach..reach));
    Object { moved, travel, is_subject: true, rect: object.rect.grown(random.random_range(0.2..1.0)), ..object.clone() }
}
