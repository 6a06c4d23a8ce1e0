//! An object's colour, from CLIP and its pixels together. CLIP knows white in shadow from grey, and the pixels know
//! a jacket from the trousers below it.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use super::{Looks, Sight};
use crate::embedding::Embedding;
use crate::knowledge::{Colour, Label};
use crate::memory::{Glimpse, Track};
use crate::scores::softmax;
use crate::vision::Band;

/// How common each colour is, in the order of [`Colour::all`].
const USUAL: [f32; Colour::COUNT] = [5.0, 4.0, 3.0, 2.0, 0.4, 0.6, 0.8, 3.0, 0.4, 0.5, 1.2];
const USUAL_HAIR: [f32; Colour::COUNT] = [5.0, 0.2, 0.6, 0.2, 0.1, 2.0, 0.01, 0.01, 0.01, 0.02, 5.0];

const MOST_SWATCHES: usize = 256;

const OUTER: &str =
    "jacket coat hoodie jumper sweater cardigan fleece parka raincoat blazer sweatshirt suit vest anorak pullover";
const UPPER: &str =
    "shirt top tee tshirt blouse jersey dress uniform polo clothes clothing outfit overalls apron tracksuit vis";
const LOWER: &str = "trousers pants jeans shorts skirt leggings slacks joggers bottoms";

/// How to read the colour of one part of a thing.
struct Part {
    /// With `{}` for the colour.
    phrase: String,
    band: Option<Band>,
    /// Of CLIP's points, and of the logarithm of the pixels' share.
    weights: [f32; 2],
    usual: [f32; Colour::COUNT],
}

impl Part {
    fn of(label: Label, item: Option<&str>) -> Self {
        let is_in = |list: &str| {
            item.and_then(|item| item.rsplit(' ').next()).is_some_and(|head| list.split(' ').any(|word| word == head))
        };
        let (phrase, band, weights) = match item {
            None if label != Label::PERSON => return Self::whole(label.name()),
            Some("hair") => {
                return Self {
                    phrase: "a person with {} hair".into(),
                    band: None,
                    weights: [1.2, 0.0],
                    usual: USUAL_HAIR,
                };
            }
            _ if is_in(LOWER) => ("a person wearing {} trousers".into(), Some(Band::Lower), [0.8, 0.55]),
            _ if is_in(UPPER) => ("a person wearing a {} shirt".into(), Some(Band::Upper), [1.25, 0.7]),
            Some(item) if !is_in(OUTER) => (format!("a {{}} {item}"), None, [0.9, 0.0]),
            _ => ("a person wearing a {} jacket".into(), Some(Band::Upper), [1.45, 0.75]),
        };
        Self { phrase, band, weights, usual: USUAL }
    }

    fn whole(noun: &str) -> Self {
        Self { phrase: format!("a {{}} {noun}"), band: Some(Band::Whole), weights: [1.05, 0.45], usual: USUAL }
    }

    fn phrases(&self) -> impl Iterator<Item = String> {
        let name = |colour: Colour| if self.phrase.ends_with("hair") { colour.name_of_hair() } else { colour.name() };
        Colour::all().map(move |colour| self.phrase.replace("{}", name(colour)))
    }
}

pub(super) fn common_phrases() -> Vec<String> {
    let of_people = ["shirt", "trousers", "hair"].map(|item| Part::of(Label::PERSON, Some(item)));
    let others =
        Label::all().filter(|label| label.is_traffic() && label.is_detectable()).map(|label| Part::of(label, None));
    others.chain(of_people).flat_map(|part| Vec::from_iter(part.phrases())).collect()
}

impl Sight {
    /// The chance of each colour, for the track itself or for something that it wears or carries. A person's own
    /// colour is that of their top.
    pub fn colours(&self, track: &Track, item: Option<&str>) -> Result<Vec<f32>> {
        let key = (track.label, item.map(String::from));
        let known = self.swatches.read().get(&key).cloned();
        let swatches = match known {
            Some(known) => known,
            None => {
                let fresh = Arc::new(self.swatches_of(Part::of(track.label, item))?);
                let mut all = self.swatches.write();
                if all.len() == MOST_SWATCHES {
                    all.clear();
                }
                all.entry(key).or_insert(fresh).clone()
            }
        };
        Ok(swatches.read(&track.portraits, Some(track)))
    }

    /// The same for something in the scene, which has no box of its own.
    pub fn colours_in(&self, view: &Glimpse, noun: &str) -> Result<Vec<f32>> {
        Ok(self.swatches_of(Part::whole(noun))?.read(std::slice::from_ref(view), None))
    }

    /// Whether any colour asked of this item is that of the clothes as such, so that the item need not be checked.
    pub fn is_clothing(item: &str) -> bool {
        item == "hair" || Part::of(Label::PERSON, Some(item)).band.is_some()
    }

    fn swatches_of(&self, part: Part) -> Result<Swatches> {
        Ok(Swatches { texts: part.phrases().map(|phrase| self.embed(&phrase)).collect::<Result<_>>()?, part })
    }
}

/// By label, and by the item whose colour is asked.
pub(super) type KnownSwatches = HashMap<(Label, Option<String>), Arc<Swatches>>;

/// A part with its phrase embedded for each colour, which a question over a week needs for every track.
pub(super) struct Swatches {
    part: Part,
    texts: Vec<Embedding>,
}

impl Swatches {
    fn read(&self, views: &[Glimpse], track: Option<&Track>) -> Vec<f32> {
        // Pixels alone must carry more weight.
        let [of_clip, of_pixels] = if views.is_empty() { [0.0, 1.2] } else { self.part.weights };
        let looks = Looks::of(views);
        let logit = |((colour, text), usual): ((Colour, &Embedding), f32)| {
            let share = self.part.band.zip(track).map_or(0.0, |(band, track)| track.palette.share(band, colour));
            of_clip * looks.points(text) + of_pixels * (share + 0.03).ln() + 0.9 * usual.ln()
        };
        let mut chances = Vec::from_iter(Colour::all().zip(&self.texts).zip(self.part.usual).map(logit));
        softmax(&mut chances);
        chances
    }
}
