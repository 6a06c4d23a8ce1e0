//! Reads `models/everyday.txt`, whose head explains it.

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

use crate::knowledge::Label;
use crate::question::Phrasings;

/// What a topic's questions are about.
#[derive(Clone, Copy, PartialEq)]
pub enum About {
    Scene,
    Person,
    Vehicle,
    Animal,
}

impl About {
    pub fn includes(self, label: Label) -> bool {
        match self {
            Self::Scene => false,
            Self::Person => label == Label::PERSON,
            Self::Vehicle => label.is_vehicle(),
            Self::Animal => label.is_traffic() && !label.is_vehicle() && label != Label::PERSON,
        }
    }
}

pub struct Candidate {
    pub answer: &'static str,
    pub head_start: f32,
    /// Whether the subject must be moving, or must be still.
    pub moving: Option<bool>,
}

pub struct Topic {
    pub about: About,
    /// It is judged on the scene, even if it names a subject: "where is the cat?"
    pub is_of_scene: bool,
    pub is_of_boxes: bool,
    pub weight: u32,
    /// For CLIP, with `_` for the answer.
    prompt: &'static str,
    pub candidates: Vec<Candidate>,
    patterns: Vec<&'static str>,
}

pub fn topics() -> Vec<Topic> {
    let sections = include_str!("../../models/everyday.txt").split("\n[").skip(1);
    sections.map(|section| Topic::parse(section).expect("the topics are well formed")).collect()
}

impl Topic {
    fn parse(section: &'static str) -> Option<Self> {
        let mut lines = section.lines().filter(|line| !line.is_empty());
        let (head, prompt) = lines.next()?.split_once("] ")?;
        let marks = Vec::from_iter(head.split(' '));
        let kinds = [
            ("scene", About::Scene),
            ("person", About::Person),
            ("vehicle", About::Vehicle),
            ("animal", About::Animal),
        ];
        let mut topic = Self {
            about: kinds.iter().find(|(name, _)| *name == marks[0])?.1,
            is_of_scene: marks.contains(&"scene"),
            is_of_boxes: marks.contains(&"boxes"),
            weight: marks.last()?.parse().ok()?,
            prompt,
            candidates: Vec::new(),
            patterns: Vec::new(),
        };
        for line in lines {
            let Some((when, answers)) = line.split_once(" = ") else {
                topic.patterns.push(line);
                continue;
            };
            for answer in answers.split(", ") {
                let (answer, head_start) = answer.split_once(':').unwrap_or((answer, "0"));
                let moving = (when != "any").then_some(when == "moving");
                topic.candidates.push(Candidate { answer, head_start: head_start.parse().ok()?, moving });
            }
        }
        Some(topic)
    }

    pub fn prompt_for(&self, answer: &str) -> String {
        self.prompt.replace('_', answer)
    }

    /// "table" for the class "dining table".
    pub fn answer_for(&self, class: &str) -> Option<&'static str> {
        let mut answers = self.candidates.iter().map(|candidate| candidate.answer);
        answers.find(|answer| {
            class == *answer
                || class.strip_suffix(answer).is_some_and(|start| start.ends_with(' '))
                    && class != "hot dog"
                    && class != "teddy bear"
        })
    }

    pub fn question(&self, random: &mut impl Rng) -> String {
        thread_local!(static PHRASINGS: Phrasings = Phrasings::built_in());
        let pattern = self.patterns.choose(random).expect("a topic has patterns");
        let framed =
            if random.random_bool(0.15) { format!("{{chat}} {pattern} {{tail}}") } else { pattern.to_string() };
        PHRASINGS.with(|phrasings| phrasings.plain(&framed, random))
    }
}
