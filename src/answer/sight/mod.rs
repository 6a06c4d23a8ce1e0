//! What CLIP can tell of a remembered picture, as calibrated chances. docs/measurements.md has the fits.

mod colour;
mod looks;

use std::slice;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::RwLock;

use crate::embedding::Embedding;
use crate::knowledge::{ConceptFilter, Contrast, Label};
use crate::memory::{Glimpse, Shot, Track};
use crate::models::Runtime;
use crate::scores::{best, logistic, odds, softmax};
use crate::vision::Phrases;
use crate::worker::Pulse;
use looks::Looks;

/// What most cameras are asked whether someone has with them.
const COMMON_ITEMS: [&str; 10] =
    ["bag", "backpack", "box", "parcel", "umbrella", "hat", "helmet", "glasses", "dog", "phone"];
/// For telling apart whatever a question sets against each other, when no group of contrasts has it.
const PLAIN_SCALE: f32 = 1.0;

pub struct Sight {
    filter: Arc<ConceptFilter>,
    phrases: Phrases,
    swatches: RwLock<colour::KnownSwatches>,
}

fn with_item(item: &str) -> String {
    format!("a person with a {item}")
}

impl Sight {
    pub fn load(runtime: &Runtime, filter: Arc<ConceptFilter>) -> Result<Self> {
        let groups = Contrast::all().iter().filter(|group| !group.needs_subject());
        let common = (groups.flat_map(|group| &group.options).map(|option| option.phrase.to_owned()))
            .chain(Label::all().map(|label| label.name().to_owned()))
            .chain(COMMON_ITEMS.map(with_item))
            .chain(colour::common_phrases());
        Ok(Self { phrases: Phrases::load(runtime, common.collect())?, filter, swatches: RwLock::default() })
    }

    pub fn pulse(&self) -> Pulse {
        self.phrases.pulse()
    }

    fn embed(&self, phrase: &str) -> Result<Embedding> {
        self.filter.vocabulary().embedding(phrase).cloned().map_or_else(|| self.phrases.embed(phrase), Ok)
    }

    /// The chance that a picture has the thing somewhere in it, at even odds beforehand.
    pub fn finder(&self, noun: &str) -> Result<impl Fn(&Glimpse) -> f32 + use<>> {
        let text = self.embed(noun)?;
        Ok(move |picture: &Glimpse| {
            let looks = Looks::of(slice::from_ref(picture));
            logistic(0.37 * looks.margin(&text) + 0.3 * looks.points(&text) - 0.34)
        })
    }

    /// The same for a shot, with the part that shows it best.
    pub fn find_in<'a>(&self, noun: &str, shot: &'a Shot) -> Result<(f32, &'a Glimpse)> {
        let parts = Vec::from_iter(std::iter::once(&shot.whole).chain(shot.tiles.iter()));
        let (index, chance) = best(parts.iter().copied().map(self.finder(noun)?));
        Ok((chance, parts[index]))
    }

    /// The chance that a track is this, and not what it was taken for. `None` if CLIP has not seen it.
    pub fn is_a(&self, track: &Track, noun: &str) -> Result<Option<f32>> {
        if track.portraits.is_empty() {
            return Ok(None);
        }
        let (text, looks) = (self.embed(noun)?, Looks::of(&track.portraits));
        let likeness = logistic(0.95 * looks.margin(&text) + 1.5);
        if track.label == Label::THING {
            return Ok(Some(likeness));
        }
        let label = self.embed(track.label.name())?;
        let lead = looks.points(&text) - looks.points(&label);
        Ok(Some(logistic(odds(likeness).min(1.2 * lead + 0.5))))
    }

    /// The chance that a person has this with them.
    pub fn has(&self, views: &[Glimpse], item: &str) -> Result<Option<f32>> {
        let (phrase, noun) = (self.embed(&with_item(item))?, self.embed(item)?);
        let score = |looks: Looks| 0.3 * looks.margin(&phrase) + 0.4 * looks.margin(&noun) + 1.9;
        Ok((!views.is_empty()).then(|| logistic(score(Looks::of(views)))))
    }

    /// The chance that a view fits a description, such as "a person smoking", better than it does the bare noun.
    pub fn fits(&self, view: &Glimpse, description: &str, noun: &str) -> Result<f32> {
        let (text, bare, looks) = (self.embed(description)?, self.embed(noun)?, Looks::of(slice::from_ref(view)));
        Ok(logistic(0.35 * looks.margin(&text) + 0.35 * (looks.points(&text) - looks.points(&bare)) - 0.2))
    }

    /// The chance that `word` is the true one of its group. `noun` is what it is said of.
    pub fn contrast(&self, group: &Contrast, word: &str, noun: &str, views: &[Glimpse]) -> Result<f32> {
        let (mut chances, looks) = (Vec::new(), Looks::of(views));
        for option in &group.options {
            let text = self.embed(&option.phrase.replace("{}", noun))?;
            chances.push(group.scale * looks.points(&text) + option.head_start);
        }
        softmax(&mut chances);
        Ok(group
            .options
            .iter()
            .zip(chances)
            .filter(|(option, _)| option.words.contains(&word))
            .map(|(_, chance)| chance)
            .sum())
    }

    pub fn is_indoors(&self, shot: &Shot) -> Result<f32> {
        let group = Contrast::with("indoors").expect("it is among the contrasts");
        self.contrast(group, "indoors", "", slice::from_ref(&shot.whole))
    }

    /// The chance of each of these, given that one is true.
    pub fn choose(&self, options: &[String], noun: &str, views: &[Glimpse]) -> Result<Vec<f32>> {
        let is_shared = |group: &&Contrast| {
            options.iter().all(|word| group.options.iter().any(|option| option.words.contains(&word.as_str())))
        };
        let group = Contrast::all().iter().find(is_shared);
        let logit = |word: &String| match group {
            Some(group) => Ok(self.contrast(group, word, noun, views)?.max(1e-9).ln()),
            None => self.embed(word).map(|text| PLAIN_SCALE * Looks::of(views).points(&text)),
        };
        let mut chances: Vec<f32> = options.iter().map(logit).collect::<Result<_>>()?;
        softmax(&mut chances);
        Ok(chances)
    }
}
