//! A track's visits to a zone and its crossings of a line, read off its path. So a zone drawn today applies to all
//! that is remembered.

use jiff::{SignedDuration, Timestamp};

use super::Path;
use crate::clock::Span;
use crate::config::Line;
use crate::picture::{Rect, side_of};

/// Stepping out for less than this is not leaving: a box jitters on a zone's edge.
const SHORTEST_ABSENCE: SignedDuration = SignedDuration::from_millis(1500);
/// How far past a line an object must get, in units of its own size, so that standing on it counts nothing.
const CLEARANCE: f32 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crossing {
    pub time: Timestamp,
    pub inward: bool,
}

impl Path {
    /// The parts of its stay during which its box passed the test.
    pub fn visits(&self, stay: Span, is_inside: impl Fn(&Rect) -> bool) -> Vec<Span> {
        let places = self.places(stay);
        let mut visits: Vec<Span> = Vec::new();
        for (index, &(from, _)) in places.iter().enumerate().filter(|(_, (_, place))| is_inside(place)) {
            let to = places.get(index + 1).map_or(stay.to, |(time, _)| *time);
            match visits.last_mut() {
                Some(last) if from.duration_since(last.to) < SHORTEST_ABSENCE => last.to = to,
                _ => visits.push(Span { from, to }),
            }
        }
        visits
    }

    pub fn crossings(&self, stay: Span, line: &Line) -> Vec<Crossing> {
        let places = self.places(stay);
        let is_inside = |place: &Rect| line.depth_of(place.foot()) > 0.0;
        let (mut inside, mut latest, mut crossings) = (is_inside(&places[0].1), None, Vec::new());
        for &[(_, from), (time, to)] in places.array_windows() {
            if is_inside(&from) != is_inside(&to) {
                // To go round the end of the line is not to cross it.
                let [one, other] = line.ends().map(|end| side_of([from.foot(), to.foot()], end));
                latest = (one * other <= 0.0).then_some(time);
            }
            let is_clear = line.depth_of(to.foot()).abs() > CLEARANCE * to.scale() || to.touches_border();
            if is_inside(&to) != inside && is_clear {
                inside = !inside;
                crossings.extend(latest.take().map(|time| Crossing { time, inward: inside }));
            }
        }
        crossings
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::clock::file_time;

    /// One step a second, by the place of its feet.
    fn walk(feet: &[[f32; 2]]) -> (Path, Span) {
        let rect = |[x, y]: [f32; 2]| Rect::around([x, y - 0.05], [0.1, 0.1]);
        let mut path = Path::starting(file_time(0.0), rect(feet[0]));
        (0..).zip(feet).for_each(|(second, &foot)| path.extend(file_time(second.into()), rect(foot)));
        (path, Span { from: file_time(0.0), to: file_time(feet.len() as f64) })
    }

    fn line(points: &str) -> Line {
        toml::from_str(&format!("name = 'door'\npoints = {points}\ninside = [0.9, 0.5]")).unwrap()
    }

    #[test]
    fn dithering_on_a_line_or_going_round_it_is_no_crossing() {
        let door = line("[[0.5, 0.3], [0.5, 0.7]]");
        let inward = |feet: &[[f32; 2]]| {
            let (path, stay) = walk(feet);
            Vec::from_iter(path.crossings(stay, &door).iter().map(|crossing| crossing.inward))
        };
        assert_eq!(inward(&[0.3, 0.49, 0.51, 0.49, 0.51, 0.7, 0.2].map(|x| [x, 0.5])), [true, false]);
        assert_eq!(inward(&[0.3, 0.51, 0.49, 0.51, 0.3].map(|x| [x, 0.5])), [false; 0]);
        assert_eq!(inward(&[[0.3, 0.8], [0.7, 0.8], [0.7, 0.5], [0.3, 0.5]]), [false]);
    }

    #[test]
    fn a_short_step_outside_does_not_end_a_visit() {
        let (path, stay) = walk(&[0.2, 0.6, 0.4, 0.6, 0.3, 0.2, 0.7].map(|x| [x, 0.5]));
        let visits = [(1.0, 4.0), (6.0, 7.0)].map(|(from, to)| Span { from: file_time(from), to: file_time(to) });
        assert_eq!(path.visits(stay, |place| place.foot()[0] > 0.5), visits);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn ins_less_outs_is_the_change_of_side(middle in prop::collection::vec([0.1..0.9f32, 0.2..0.9f32], 0..40), ends_inside: bool) {
            let (path, stay) = walk(&[&[[0.1, 0.5]], &middle[..], &[[if ends_inside { 0.9 } else { 0.1 }, 0.5]]].concat());
            let crossings = path.crossings(stay, &line("[[0.5, 0.0], [0.5, 1.0]]"));
            prop_assert!(crossings.iter().enumerate().all(|(index, crossing)| crossing.inward == (index % 2 == 0)));
            prop_assert_eq!(crossings.len() % 2 == 1, ends_inside);
        }
    }
}
