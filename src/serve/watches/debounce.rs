//! From a watch's run of answers to a state that does not flicker.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

/// Weak evidence changes nothing for this long. After that, the state is no longer known.
const BENEFIT_OF_THE_DOUBT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    On,
    Off,
    #[default]
    Unknown,
}

impl State {
    pub fn name(self) -> &'static str {
        ["on", "off", "unknown"][self as usize]
    }
}

#[derive(Default)]
pub struct Debounce {
    pub state: State,
    /// What the answers have said without a break, and since when. `None` is weak evidence.
    run: Option<(Option<State>, Instant)>,
}

impl Debounce {
    /// `delays` are how long answers must say on, and off. Returns whether the state has changed.
    pub fn note(&mut self, said: Option<State>, [on_after, off_after]: [Duration; 2], now: Instant) -> bool {
        self.run.take_if(|(before, _)| *before != said);
        let (_, since) = *self.run.get_or_insert((said, now));
        let (next, delay) = match said {
            Some(State::On) => (State::On, on_after),
            Some(State::Off) => (State::Off, off_after),
            Some(State::Unknown) => (State::Unknown, Duration::ZERO),
            None => (State::Unknown, BENEFIT_OF_THE_DOUBT),
        };
        now.duration_since(since) >= delay && std::mem::replace(&mut self.state, next) != next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_needs_its_delay_an_outage_none_and_weak_evidence_holds_it_for_a_while() {
        let states = |said: &str| {
            let (mut debounce, began) = (Debounce::default(), Instant::now());
            let step = |(second, letter): (u64, char)| {
                let said = "+-?".find(letter).map(|at| [State::On, State::Off, State::Unknown][at]);
                debounce.note(said, [1, 3].map(Duration::from_secs), began + Duration::from_secs(second));
                ['+', '-', '?'][debounce.state as usize]
            };
            String::from_iter((0..).zip(said.chars()).map(step))
        };
        assert_eq!(states("----+-++--+----?++"), "???----+++++++-??+");
        assert_eq!(states(&format!("++{}", "~".repeat(32))), format!("?{}??", "+".repeat(31)));
    }
}
