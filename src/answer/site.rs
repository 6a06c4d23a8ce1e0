//! The cameras that can be asked about, and which of them, and which parts of their pictures, a request means.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{Timestamp, ZonedDateTime};

use crate::config::{Camera, Line, Polygon, Spoken};
use crate::memory::{Kept, SharedMemory};
use crate::question::words;
use crate::vision::Snapshot;

#[derive(Clone)]
pub enum Shape {
    Zone(Polygon),
    Line(Line),
}

#[derive(Clone)]
pub struct Area {
    /// Its name, and then its aliases.
    pub names: Vec<String>,
    pub shape: Shape,
}

#[derive(Clone)]
pub struct Watched {
    pub name: String,
    /// Its aliases and groups.
    pub other_names: Vec<String>,
    pub areas: Vec<Area>,
    pub memory: SharedMemory,
}

pub struct Site<'a> {
    pub cameras: &'a [Watched],
    /// Other nodes' cameras, each with its node.
    pub elsewhere: &'a BTreeMap<String, String>,
    pub now: ZonedDateTime,
    /// A video file is not spoken of as a camera, and has no time of day.
    pub is_live: bool,
    /// Makes a URL for a snapshot.
    pub link: &'a dyn Fn(&Kept<Snapshot>) -> Option<String>,
}

pub struct Chosen<'a> {
    pub cameras: Vec<&'a Watched>,
    pub other_nodes: Vec<String>,
}

impl Area {
    pub fn all_of(camera: &Camera) -> Vec<Area> {
        let area = |name: &Spoken, aliases: &[Spoken], shape| Area {
            names: std::iter::once(name).chain(aliases).map(|name| name.0.clone()).collect(),
            shape,
        };
        let zones = camera.zones.iter().map(|zone| area(&zone.name, &zone.aliases, Shape::Zone(zone.points.clone())));
        let lines = camera.lines.iter().map(|line| area(&line.name, &line.aliases, Shape::Line(line.clone())));
        zones.chain(lines).collect()
    }
}

impl Watched {
    pub fn new(camera: &Camera, memory: SharedMemory) -> Self {
        Self {
            name: camera.name().into(),
            other_names: [&camera.aliases[..], &camera.groups[..]].concat(),
            areas: Area::all_of(camera),
            memory,
        }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.other_names)
    }

    pub(super) fn areas_among(&self, names: &[String]) -> Vec<&Area> {
        self.areas.iter().filter(|area| area.names.iter().any(|name| is_among(name, names))).collect()
    }
}

/// A question's words cannot tell "Step" on one camera from "step" on another.
pub(super) fn is_among(name: &str, names: &[String]) -> bool {
    names.iter().any(|other| words(other) == words(name))
}

impl<'a> Site<'a> {
    pub(super) fn camera_names(&self) -> Vec<String> {
        let names = self.cameras.iter().flat_map(Watched::names).chain(self.elsewhere.keys());
        Vec::from_iter(BTreeSet::from_iter(names.cloned()))
    }

    /// All that a question can name.
    pub(super) fn spoken_names(&self) -> Vec<String> {
        let areas = self.cameras.iter().flat_map(|camera| &camera.areas).flat_map(|area| area.names.clone());
        let cameras = self.camera_names().into_iter().filter(|_| self.is_live);
        BTreeMap::from_iter(areas.chain(cameras).map(|name| (words(&name), name))).into_values().collect()
    }

    pub(super) fn began(&self) -> Timestamp {
        let now = self.now.timestamp();
        self.cameras.iter().filter_map(|camera| camera.memory.lock().began()).fold(now, Timestamp::min)
    }

    /// By a request's `camera` key. The error is the name that no camera has.
    pub(super) fn requested(&self, names: &[String]) -> Result<Chosen<'a>, String> {
        let known = self.camera_names();
        // An exact name comes first, since "front-door" and "front_door" may be two cameras.
        let spelt_as_known = |name: &String| {
            let alike = || known.iter().find(|known| words(known) == words(name));
            known.iter().find(|known| *known == name).or_else(alike).ok_or(name.clone())
        };
        let names: Vec<&String> = names.iter().map(spelt_as_known).collect::<Result<_, _>>()?;
        Ok(self.choose(|name| names.contains(&name), |_| false))
    }

    /// By the names in a question. None means every camera, and a zone means those that have it, unless a camera
    /// that has it is named too.
    pub(super) fn mentioned(&self, names: &[String]) -> Chosen<'a> {
        let is_named = |name: &String| names.is_empty() || is_among(name, names);
        let has_area = |camera: &Watched| !camera.areas_among(names).is_empty();
        let is_settled = self.cameras.iter().any(|camera| camera.names().any(is_named) && has_area(camera));
        self.choose(is_named, |camera| !is_settled && has_area(camera))
    }

    fn choose(&self, is_named: impl Fn(&String) -> bool, is_implied: impl Fn(&Watched) -> bool) -> Chosen<'a> {
        let other_nodes = self.elsewhere.iter().filter(|(camera, _)| is_named(camera)).map(|(_, node)| node.clone());
        Chosen {
            cameras: self.cameras.iter().filter(|camera| camera.names().any(&is_named) || is_implied(camera)).collect(),
            other_nodes: Vec::from_iter(BTreeSet::from_iter(other_nodes)),
        }
    }
}
