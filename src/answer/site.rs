//! The cameras that can be asked about, and which of them a request means.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::ZonedDateTime;
use parking_lot::Mutex;

use crate::memory::Memory;
use crate::question::words;
use crate::vision::Snapshot;

#[derive(Clone)]
pub struct Watched {
    pub name: String,
    /// Its aliases and groups.
    pub other_names: Vec<String>,
    pub memory: Arc<Mutex<Memory>>,
}

pub struct Site<'a> {
    pub cameras: &'a [Watched],
    /// Other nodes' cameras, each with its node.
    pub elsewhere: &'a BTreeMap<String, String>,
    pub now: ZonedDateTime,
    /// Makes a URL for a snapshot. A video file has none, and is not spoken of as a camera.
    pub link: Option<&'a dyn Fn(&Snapshot) -> String>,
}

pub struct Chosen<'a> {
    pub cameras: Vec<&'a Watched>,
    pub other_nodes: Vec<String>,
}

impl Watched {
    fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.other_names)
    }
}

impl<'a> Site<'a> {
    pub(super) fn names(&self) -> Vec<String> {
        Vec::from_iter(BTreeSet::from_iter(
            self.cameras.iter().flat_map(Watched::names).chain(self.elsewhere.keys()).cloned(),
        ))
    }

    /// No names means every camera. The error is the name that no camera has.
    pub(super) fn choose(&self, names: &[String]) -> Result<Chosen<'a>, String> {
        let known = self.names();
        // An exact name comes first, since "front-door" and "front_door" may be two cameras.
        let spelt_as_known = |name: &String| {
            known
                .iter()
                .find(|known| *known == name)
                .or_else(|| known.iter().find(|known| words(known) == words(name)))
                .ok_or(name.clone())
        };
        let names: Vec<&String> = names.iter().map(spelt_as_known).collect::<Result<_, _>>()?;
        let is_meant = |name: &String| names.is_empty() || names.contains(&name);
        let other_nodes = self.elsewhere.iter().filter(|(camera, _)| is_meant(camera)).map(|(_, node)| node.clone());
        Ok(Chosen {
            cameras: self.cameras.iter().filter(|camera| camera.names().any(is_meant)).collect(),
            other_nodes: Vec::from_iter(BTreeSet::from_iter(other_nodes)),
        })
    }
}
