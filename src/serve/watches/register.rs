//! Which watches there are. Every node keeps all of them on disk and tells the others, so that one which was away when a
//! watch was set or removed catches up.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::answer::Request;
use crate::config;

const FILE: &str = "watches.json";
pub const MOST_WATCHES: usize = 1000;
/// A node that is away for longer than this brings back what was removed meanwhile.
const REMOVALS_KEPT: SignedDuration = SignedDuration::from_hours(90 * 24);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub request: Request,
    /// How long answers must say on, and off, before the state does.
    pub delays: [Duration; 2],
}

impl Definition {
    pub fn new(request: Request) -> Self {
        Self {
            request: Request { id: Default::default(), reply_to: None, ..request },
            delays: config::Watch::USUAL_DELAYS,
        }
    }

    fn of(watch: &config::Watch) -> Self {
        let request = Request {
            question: watch.question.clone(),
            camera: watch.camera.clone(),
            window: watch.window,
            ..Request::default()
        };
        Self { request, delays: watch.delays() }
    }
}

/// One node's word on the watches.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct List {
    /// In its config.
    configured: BTreeMap<String, Definition>,
    /// Over MQTT, each with when it was last set or removed. The latest word wins.
    set: BTreeMap<String, (Timestamp, Option<Definition>)>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Saved {
    #[serde(flatten)]
    list: List,
    /// Those whose event has been published, and that have not been off since.
    fired: BTreeSet<String>,
}

pub struct Register {
    dir: PathBuf,
    node: String,
    own: Saved,
    on_disk: Saved,
    others: BTreeMap<String, BTreeMap<String, Definition>>,
    is_failing: bool,
}

impl Register {
    pub fn open(dir: &Path, node: &str) -> Self {
        let path = dir.join(FILE);
        let own: Saved = std::fs::read(&path).map_or_else(
            |_| Saved::default(),
            |text| {
                serde_json::from_slice(&text).unwrap_or_else(|error| {
                    let aside = path.with_added_extension(format!("damaged-{}", Timestamp::now().as_second()));
                    tracing::error!("{} is damaged ({error}); it is set aside as {}", path.display(), aside.display());
                    let _ = std::fs::rename(&path, aside);
                    Saved::default()
                })
            },
        );
        Self {
            dir: dir.into(),
            node: node.into(),
            on_disk: own.clone(),
            own,
            others: BTreeMap::new(),
            is_failing: false,
        }
    }

    pub fn list(&self) -> &List {
        &self.own.list
    }

    /// Where two configs have one name, every node takes that of the first node by name.
    pub fn all(&self) -> BTreeMap<&str, &Definition> {
        let set = self.own.list.set.iter().filter_map(|(name, (_, definition))| Some((name, definition.as_ref()?)));
        let configs = BTreeMap::from_iter(self.others.iter().chain([(&self.node, &self.own.list.configured)]));
        set.chain(configs.into_values().rev().flatten()).map(|(name, definition)| (name.as_str(), definition)).collect()
    }

    pub fn is_configured(&self, name: &str) -> bool {
        self.others.values().chain([&self.own.list.configured]).any(|watches| watches.contains_key(name))
    }

    pub fn configure(&mut self, watches: &[config::Watch]) {
        self.own.list.configured = watches.iter().map(|watch| (watch.name().into(), Definition::of(watch))).collect();
    }

    /// `None` removes it.
    pub fn set(&mut self, name: &str, definition: Option<Definition>, now: Timestamp) {
        let set = &mut self.own.list.set;
        let last = set.get(name);
        if last.and_then(|(_, last)| last.as_ref()) != definition.as_ref() {
            let time =
                last.map_or(now, |(then, _)| now.max(then.checked_add(SignedDuration::from_millis(1)).unwrap_or(now)));
            set.insert(name.into(), (time, definition));
        }
        self.tidy(now);
    }

    /// `None` is a node that has been retired.
    pub fn hear(&mut self, node: &str, list: Option<List>, now: Timestamp) {
        self.others.remove(node);
        let Some(List { configured, set }) = list else { return };
        let is_valid = |name: &String| config::Name::is_valid(name);
        self.others.insert(
            node.into(),
            configured.into_iter().filter(|(name, _)| is_valid(name)).take(MOST_WATCHES).collect(),
        );
        for (name, entry) in set.into_iter().filter(|(name, _)| is_valid(name)) {
            let own = &mut self.own.list.set;
            if own.get(&name).map_or(own.len() < 2 * MOST_WATCHES, |(time, _)| *time < entry.0) {
                own.insert(name, entry);
            }
        }
        self.tidy(now);
    }

    fn tidy(&mut self, now: Timestamp) {
        let set = &mut self.own.list.set;
        let mut removals =
            Vec::from_iter(set.values().filter(|(_, definition)| definition.is_none()).map(|(time, _)| *time));
        removals.sort();
        let oldest = removals.iter().nth_back(MOST_WATCHES).copied().max(Some(now - REMOVALS_KEPT));
        set.retain(|_, (time, definition)| definition.is_some() || Some(*time) > oldest);
    }

    /// Returns whether that is news.
    pub fn note_fired(&mut self, name: &str, has_fired: bool) -> bool {
        if has_fired { self.own.fired.insert(name.into()) } else { self.own.fired.remove(name) }
    }

    /// If anything has changed. A failure is tried again by the next call.
    pub fn save(&mut self) {
        if self.own == self.on_disk {
            return;
        }
        let outcome =
            crate::state::write(&self.dir, FILE, &serde_json::to_vec_pretty(&self.own).expect("its keys are text"));
        match &outcome {
            Ok(()) => self.on_disk = self.own.clone(),
            Err(error) if !self.is_failing => {
                tracing::error!("{error:#}; until it can be, a restart would lose changes to watches")
            }
            Err(_) => {}
        }
        self.is_failing = outcome.is_err();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clock::file_time;

    #[test]
    fn a_node_that_was_away_learns_what_was_set_and_removed_and_brings_nothing_back() {
        let dirs = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let open = |index: usize| Register::open(dirs[index].path(), &index.to_string());
        let asking =
            |question: &str| Some(Definition::new(Request { question: question.into(), ..Request::default() }));
        let [mut stayed, mut away] = [0, 1].map(open);
        [&mut stayed, &mut away].into_iter().for_each(|node| node.set("cat", asking("Any cats?"), file_time(1.0)));
        away.save();
        stayed.set("cat", None, file_time(2.0));
        stayed.set("dog", asking("Any dogs?"), file_time(3.0));

        let mut back = open(1);
        assert!(back.all().into_keys().eq(["cat"]));
        stayed.hear("1", Some(back.list().clone()), file_time(4.0));
        back.hear("0", Some(stayed.list().clone()), file_time(4.0));
        assert!(stayed.all().into_keys().eq(["dog"]) && back.all().into_keys().eq(["dog"]));
    }

    /// The text is what version 0.1 wrote. It must never be changed.
    #[test]
    fn each_released_version_opens_whole() {
        let dir = tempfile::tempdir().unwrap();
        let text = r#"{"configured": {}, "fired": ["cat"], "set": {"cat": ["2027-01-02T10:00:00Z", {
            "request": {"question": "Any cats?", "camera": ["yard"], "window": "PT5M"},
            "delays": [{"secs": 0, "nanos": 500000000}, {"secs": 3, "nanos": 0}]}]}}"#;
        std::fs::write(dir.path().join(FILE), text).unwrap();
        let mut register = Register::open(dir.path(), "hall");
        let request = Request::parse(br#"{"question": "Any cats?", "camera": ["yard"], "window": "5m"}"#).unwrap();
        assert!(register.all()["cat"].request == request && !register.note_fired("cat", true));
    }
}
