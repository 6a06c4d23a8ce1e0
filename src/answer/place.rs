//! Where in a camera's picture a question is about.

use anyhow::Result;

use super::Reason;
use super::sight::Sight;
use super::site::{Area, Shape};
use crate::config::{Line, Polygon};
use crate::knowledge::{Kind, Setting, setting_of};
use crate::memory::Window;
use crate::picture::Rect;

/// Below this chance, a camera is taken not to show a place.
const PLAUSIBLE: f32 = 0.12;

pub enum Place<'a> {
    Whole,
    Zone(&'a Polygon),
    Line(&'a Line),
    /// "On the left".
    Part(Rect),
    /// Beside things that have tracks, such as a bench.
    Beside(Vec<Rect>),
    /// The parts of the picture in which CLIP finds a landmark that has no track, such as a gate.
    Around(Vec<Rect>),
}

impl<'a> Place<'a> {
    pub fn of(area: &'a Area) -> Self {
        match &area.shape {
            Shape::Zone(polygon) => Self::Zone(polygon),
            Shape::Line(line) => Self::Line(line),
        }
    }

    /// Whether an object with this box is there.
    pub fn holds(&self, rect: &Rect) -> bool {
        match self {
            Self::Whole => true,
            Self::Zone(polygon) => polygon.contains(rect.foot()),
            Self::Line(line) => {
                let [from, to] = line.ends().map(|end| Rect::around(end, [rect.scale(); 2]));
                from.joined(&to).contains(rect.foot()) && line.depth_of(rect.foot()).abs() < rect.scale() / 2.0
            }
            Self::Part(part) => part.contains(rect.centre()),
            Self::Beside(things) => {
                things.iter().any(|thing| thing != rect && thing.grown(1.4).shared_area(&rect.grown(1.4)) > 0.0)
            }
            Self::Around(tiles) => tiles.iter().any(|tile| tile.contains(rect.centre())),
        }
    }

    /// Whether it is no more exact than the whole picture is.
    pub fn is_rough(&self) -> bool {
        matches!(self, Self::Whole | Self::Around(_))
    }

    /// Whether a tile takes in some of it.
    pub fn overlaps(&self, tile: &Rect) -> bool {
        let spot = |index: u8| Rect::around([index % 5, index / 5].map(|step| 0.1 + 0.2 * f32::from(step)), [0.2; 2]);
        let corner_is_inside =
            matches!(self, Self::Zone(polygon) if polygon.0.iter().any(|&corner| tile.contains(corner)));
        corner_is_inside || (0..25).any(|index| self.holds(&tile.part(spot(index))))
    }

    /// The chance that [`Self::holds`] is right.
    pub fn trust(&self) -> f32 {
        match self {
            Self::Beside(_) => 0.9,
            Self::Around(_) => 0.72,
            _ => 1.0,
        }
    }
}

/// What is made of a place that the config does not name.
pub struct Guess<'a> {
    /// For each camera; `None` for one that does not show it.
    pub places: Vec<Option<Place<'a>>>,
    /// For the statement: "on the left".
    pub words: Option<String>,
    pub remark: Option<String>,
    pub doubt: Option<(Reason, String)>,
}

pub fn guess<'a>(sight: &Sight, (name, kind): &(String, Kind), windows: &[Window], is_live: bool) -> Result<Guess<'a>> {
    let setting = setting_of(name);
    // Whoever hands over a file knows what it shows, so only a plain mismatch counts against them.
    let plausible = if is_live { PLAUSIBLE } else { 0.0 };
    let locate = |window: &Window| -> Result<Option<Place<'a>>> {
        if let Some(part) = part_named(name) {
            return Ok(Some(Place::Part(part)));
        }
        let tracks = window.tracks.iter().filter(|track| kind.is_tracked() && kind.labels.contains(&track.label));
        let things = Vec::from_iter(tracks.map(|track| track.last.rect));
        // A camera that is down cannot be ruled out.
        let Some(shot) = window.shots.last() else { return Ok(Some(Place::Whole)) };
        if let Some(Setting::Anywhere) = setting {
            return Ok(Some(Place::Whole));
        }
        let (indoors, chance) = (sight.is_indoors(shot)?, sight.find_in(name, shot)?.0);
        Ok(match setting {
            Some(Setting::Either | Setting::Anywhere) => (chance >= plausible).then_some(Place::Whole),
            Some(Setting::Indoors) => (chance >= plausible && indoors > 0.1).then_some(Place::Whole),
            Some(Setting::Outdoors) => (chance >= plausible && indoors < 0.9).then_some(Place::Whole),
            None if !things.is_empty() => Some(Place::Beside(things)),
            // Someone may be standing in front of it.
            None => (chance >= plausible / 3.0).then_some(sight.finder(name)?).map(|finder| {
                let showing = shot
                    .tiles
                    .iter()
                    .filter(|tile| finder(tile) > 0.4 * chance || chance < PLAUSIBLE)
                    .map(|tile| tile.view.rect);
                Place::Around(
                    Some(Vec::from_iter(showing)).filter(|tiles| !tiles.is_empty()).unwrap_or(vec![Rect::WHOLE]),
                )
            }),
        })
    };
    let places: Vec<Option<Place>> = windows.iter().map(locate).collect::<Result<_>>()?;
    let remark = match places.iter().flatten().next() {
        None => {
            let doubt = Some((Reason::Unsupported, format!("I do not know where \"the {name}\" is")));
            return Ok(Guess {
                places: windows.iter().map(|_| Some(Place::Whole)).collect(),
                words: None,
                remark: None,
                doubt,
            });
        }
        _ if matches!(setting, Some(Setting::Anywhere)) => None,
        Some(Place::Whole) if places.iter().any(Option::is_none) => {
            Some(format!("I looked on the cameras that seem to show \"the {name}\""))
        }
        Some(Place::Whole) => Some(format!("I took \"the {name}\" to be the whole picture")),
        Some(Place::Around(_)) => Some(format!("with no zone for \"the {name}\", I can place it only roughly")),
        _ => None,
    };
    let words = match places.iter().flatten().next() {
        Some(Place::Part(_)) => Some(format!("at the {name}")),
        Some(Place::Beside(_) | Place::Around(_)) => Some(format!("near the {name}")),
        _ => None,
    };
    Ok(Guess { places, words, remark, doubt: None })
}

/// "left", "bottom right corner"
fn part_named(name: &str) -> Option<Rect> {
    let mut part = Rect::WHOLE;
    for word in name.split(' ') {
        match word {
            "left" => part.right = 0.5,
            "right" => part.left = 0.5,
            "top" | "upper" | "background" | "distance" => part.bottom = 0.5,
            "bottom" | "lower" | "foreground" => part.top = 0.5,
            "middle" | "centre" | "center" => part = Rect::around([0.5; 2], [0.5, 0.7]),
            "side" | "hand" | "corner" | "half" | "edge" | "far" => {}
            _ => return None,
        }
    }
    (part != Rect::WHOLE).then_some(part)
}
