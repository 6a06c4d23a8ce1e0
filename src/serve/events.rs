//! Each camera's counts, and its arrivals and departures, each told once.

use std::collections::{BTreeMap, HashMap};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::desk::Desk;
use super::mqtt::{Kind, Message, Publisher};
use crate::answer::{Coming, Passage, Site, Watched, believed, comings};
use crate::clock::Span;
use crate::knowledge::Label;
use crate::memory::{Id, Window};

/// A parcel is known to have been put down only once its bearer has gone.
const LOOKING_BACK: SignedDuration = SignedDuration::from_secs(60);

pub struct Events {
    /// On the steady clock. What happened earlier was for an earlier run to tell.
    began: Timestamp,
    /// With when each was last in the window.
    told: HashMap<(Id, Passage), Timestamp>,
    /// Each camera's counts at the last turn.
    counts: BTreeMap<String, Value>,
}

impl Events {
    pub fn new(desk: &Desk) -> Self {
        Self { began: desk.clock.steady(), told: HashMap::new(), counts: BTreeMap::new() }
    }

    pub fn publish(&mut self, desk: &Desk, publisher: &Publisher) {
        let steady = desk.clock.steady();
        desk.with_site(true, |site| {
            let (now, before) = (site.now.timestamp(), std::mem::take(&mut self.counts));
            for camera in site.cameras {
                let window = camera.memory.lock().window(Span::ending_at(now, LOOKING_BACK), now);
                // A count must hold for two turns, so that a box which flickers does not fill a recorder.
                let counts = counts_in(&window);
                if window.live_since.is_some() && before.get(&camera.name) == Some(&counts) {
                    publisher.outbox.retain(publisher.topics.of_camera(&camera.name, "counts"), counts.to_string());
                }
                self.counts.insert(camera.name.clone(), counts);
                self.tell(camera, &window, site, desk, publisher);
            }
        });
        self.told.retain(|_, last| steady.duration_since(*last) < 2 * LOOKING_BACK);
    }

    fn tell(&mut self, camera: &Watched, window: &Window, site: &Site, desk: &Desk, publisher: &Publisher) {
        let (began, steady) = (self.began + desk.clock.lead(), desk.clock.steady());
        let mut is_back = |id| self.told.remove(&(id, Passage::Left)).is_some();
        let mut news = Vec::from_iter(
            believed(window).filter(|seen| seen.is_in_view() && is_back(seen.track.id)).map(Coming::return_of),
        );
        let is_new = |coming: &Coming| {
            coming.time >= began && self.told.insert((coming.track, coming.passage), steady).is_none()
        };
        news.extend(comings(window).into_iter().filter(is_new));
        for coming in news {
            let evidence = [coming.evidence(camera, site)];
            let event = json!({
                "id": format!("{}-{}", coming.track, coming.time.as_millisecond()) + if coming.passage == Passage::Arrived { "-in" } else { "-out" },
                "type": coming.passage, "camera": camera.name, "node": publisher.node, "track": coming.track.to_string(),
                "label": evidence[0].label, "time": coming.time, "zones": coming.zones(camera), "evidence": evidence,
            });
            if coming.passage == Passage::Arrived {
                publisher.show_evidence(&evidence, desk);
            }
            publisher.outbox.send(Message::new(
                Kind::Event,
                publisher.topics.of_camera(&camera.name, "event"),
                event.to_string(),
            ));
        }
    }
}

fn counts_in(window: &Window) -> Value {
    let labels = Vec::from_iter(believed(window).filter(|seen| seen.is_in_view()).map(|seen| seen.track.label));
    let count = |fits: fn(Label) -> bool| labels.iter().filter(|&&label| fits(label)).count();
    json!({
        "people": count(|label| label == Label::PERSON),
        "vehicles": count(Label::is_vehicle),
        "animals": count(|label| label.is_alive() && label != Label::PERSON),
    })
}
