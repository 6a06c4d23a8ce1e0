//! Where on each camera to look, from the names and places in a question.

use anyhow::Result;

use super::Reason;
use super::facts::Lookout;
use super::inquiry::Inquiry;
use super::place::{self, Place};
use super::site::{Area, Shape, Watched, is_among};
use super::wording::{listed, quoted};
use crate::memory::Window;

const STOOD_AT: &str = "gate door entrance exit window fence mailbox counter till checkout desk table";
const STOOD_ON: &str = "lawn grass step steps doorstep stairs porch patio deck terrace balcony path pavement sidewalk \
    road street drive floor roof sofa couch bed bench shelf mat ramp";

#[derive(Default)]
pub struct Scope<'a> {
    /// For each camera.
    pub lookouts: Vec<Lookout<'a>>,
    /// For the statement, with a leading space.
    pub words: String,
    pub remarks: Vec<String>,
    pub doubts: Vec<(Reason, String)>,
    /// No camera in question shows the place.
    pub lacks_place: bool,
}

impl<'a> Scope<'a> {
    pub fn of(inquiry: &Inquiry<'a>, names: &[String], windows: &[Window]) -> Result<Self> {
        let mut scope = Self::named(inquiry, names);
        // A place that the config lacks narrows only the cameras for which no zone or line was named.
        let is_open = Vec::from_iter(scope.lookouts.iter().map(|lookout| matches!(lookout[..], [Place::Whole])));
        for (index, said) in inquiry.query.places.iter().enumerate() {
            if !is_open.contains(&true) {
                scope.doubts.push((Reason::Unsupported, format!("I do not know where \"the {}\" is", said.0)));
                continue;
            }
            let guess = place::guess(&inquiry.answerer.sight, said, windows, inquiry.site.is_live)?;
            for (camera, place) in guess.places.into_iter().enumerate().filter(|(camera, _)| is_open[*camera]) {
                if index == 0 {
                    scope.lookouts[camera].clear();
                }
                scope.lookouts[camera].extend(place);
            }
            scope.words.insert_str(0, &guess.words.map(|words| format!(" {words}")).unwrap_or_default());
            scope.remarks.extend(guess.remark);
            scope.lacks_place |= guess.doubt.is_some();
            scope.doubts.extend(guess.doubt);
        }
        Ok(scope)
    }

    fn named(inquiry: &Inquiry<'a>, names: &[String]) -> Self {
        let is_named = |camera: &Watched| camera.names().any(|name| is_among(name, names));
        let any_fits = inquiry.cameras.iter().any(|camera| is_named(camera) || !camera.areas_among(names).is_empty());
        let (mut scope, mut phrases, mut whole_cameras) = (Self::default(), Vec::new(), Vec::new());
        for camera in inquiry.cameras {
            let areas = camera.areas_among(names);
            let is_whole = areas.is_empty() && (is_named(camera) || !any_fits);
            whole_cameras.extend(is_whole.then_some(&camera.name));
            phrases.extend(areas.iter().map(|area| phrase_for(area)));
            scope.lookouts.push(areas.into_iter().map(Place::of).chain(is_whole.then_some(Place::Whole)).collect());
        }
        phrases.dedup();
        phrases.extend(match whole_cameras[..] {
            _ if !inquiry.site.is_live => None,
            [] => None,
            [only] => Some(format!("on the {only} camera")),
            _ => Some(format!("on {} cameras", whole_cameras.len())),
        });
        scope.words = if phrases.is_empty() { String::new() } else { format!(" {}", listed(&phrases)) };

        // The request's `camera` outranks a camera that the question names, but it cannot have another's zone.
        let of_areas =
            Vec::from_iter(names.iter().filter(|name| !is_among(name, &inquiry.site.camera_names())).cloned());
        if !any_fits && !of_areas.is_empty() {
            scope.lacks_place = true;
            scope.doubts.push((Reason::Unsupported, format!("{} is on another camera", quoted(&of_areas))));
        }
        scope
    }
}

fn phrase_for(area: &Area) -> String {
    let name = &area.names[0];
    let head = name.rsplit([' ', '-', '_']).next().unwrap_or(name).to_lowercase();
    let is_among = |nouns: &str| nouns.split(' ').any(|noun| noun == head);
    let preposition = match () {
        _ if matches!(area.shape, Shape::Line(_)) || is_among(STOOD_AT) => "at",
        _ if is_among(STOOD_ON) => "on",
        _ => "in",
    };
    format!("{preposition} the {name}")
}
