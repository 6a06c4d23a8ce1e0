//! The cameras that can be asked about, and which of them, and which parts of their pictures, a request means.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

use crate::config::{Camera, Line, Polygon, Spoken};
use crate::memory::{Kept, SharedMemory};
use crate::question::{Setting, words};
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

/// What else a question can call a camera, or a part of its picture.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Names {
    /// Its aliases and groups.
    pub camera: Vec<String>,
    pub areas: Vec<String>,
}

/// Another node's camera.
pub struct Remote {
    pub node: String,
    pub names: Names,
}

pub struct Site<'a> {
    pub cameras: &'a [Watched],
    pub elsewhere: &'a BTreeMap<String, Remote>,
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

    pub fn all_names(&self) -> Names {
        Names {
            camera: self.other_names.clone(),
            areas: self.areas.iter().flat_map(|area| area.names.clone()).collect(),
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

fn names_of<'a>((camera, remote): (&'a String, &'a Remote)) -> impl Iterator<Item = &'a String> {
    std::iter::once(camera).chain(&remote.names.camera)
}

impl<'a> Site<'a> {
    pub(super) fn camera_names(&self) -> Vec<String> {
        let names = self.cameras.iter().flat_map(Watched::names).chain(self.elsewhere.iter().flat_map(names_of));
        Vec::from_iter(BTreeSet::from_iter(names.cloned()))
    }

    /// All that a question can name.
    pub fn spoken_names(&self) -> Vec<String> {
        let areas = self.cameras.iter().flat_map(|camera| camera.all_names().areas);
        let areas = areas.chain(self.elsewhere.values().flat_map(|remote| remote.names.areas.clone()));
        let cameras = self.camera_names().into_iter().filter(|_| self.is_live);
        BTreeMap::from_iter(areas.chain(cameras).map(|name| (words(&name), name))).into_values().collect()
    }

    pub(super) fn setting(&self, names: Vec<String>) -> Setting {
        let began = self.cameras.iter().filter_map(|camera| camera.memory.lock().began());
        Setting { names, now: self.now.clone(), began: began.fold(self.now.timestamp(), Timestamp::min) }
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
        Ok(self.choose_by(|own, _| own.iter().any(|name| names.contains(name))))
    }

    /// By the names in a question. None means every camera, and a zone means those that have it, unless a camera
    /// that has it is named too.
    pub(super) fn mentioned(&self, names: &[String]) -> Chosen<'a> {
        let is_named = |name: &String| names.is_empty() || is_among(name, names);
        let is_area = |area: &String| is_among(area, names);
        let is_settled = !self
            .choose_by(|own, areas| own.iter().any(|name| is_named(name)) && areas.iter().any(|area| is_area(area)))
            .is_empty();
        self.choose_by(|own, areas| {
            own.iter().any(|name| is_named(name)) || (!is_settled && areas.iter().any(|area| is_area(area)))
        })
    }

    /// The test is given a camera's own names, and those of its areas.
    fn choose_by(&self, is_meant: impl Fn(&[&String], &[&String]) -> bool) -> Chosen<'a> {
        let is_ours = |camera: &&Watched| {
            is_meant(&Vec::from_iter(camera.names()), &Vec::from_iter(camera.areas.iter().flat_map(|area| &area.names)))
        };
        let theirs = self
            .elsewhere
            .iter()
            .filter(|&it| is_meant(&Vec::from_iter(names_of(it)), &Vec::from_iter(&it.1.names.areas)));
        Chosen {
            cameras: self.cameras.iter().filter(is_ours).collect(),
            other_nodes: Vec::from_iter(BTreeSet::from_iter(theirs.map(|(_, remote)| remote.node.clone()))),
        }
    }
}

impl Chosen<'_> {
    fn is_empty(&self) -> bool {
        self.cameras.is_empty() && self.other_nodes.is_empty()
    }
}
