//! The parts of a camera's picture that have names. A point is across and then down, from 0 to 1.

use serde::Deserialize;

use crate::picture::side_of;

const MOST_CORNERS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "[f32; 2]")]
pub struct Point(pub [f32; 2]);

impl TryFrom<[f32; 2]> for Point {
    type Error = String;

    fn try_from(point: [f32; 2]) -> Result<Self, String> {
        if !point.iter().all(|along| (0.0..=1.0).contains(along)) {
            return Err(format!(
                "{point:?} is outside the picture: give shares of its width and height, from 0 to 1, not pixels"
            ));
        }
        Ok(Self(point))
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Vec<Point>")]
pub struct Polygon(pub Vec<[f32; 2]>);

impl TryFrom<Vec<Point>> for Polygon {
    type Error = String;

    fn try_from(points: Vec<Point>) -> Result<Self, String> {
        let corners: Vec<[f32; 2]> = points.into_iter().map(|point| point.0).collect();
        if !(3..=MOST_CORNERS).contains(&corners.len()) {
            return Err(format!("a zone needs 3 to {MOST_CORNERS} corners, and this has {}", corners.len()));
        }
        if corners.windows(2).all(|edge| side_of([edge[0], edge[1]], corners[0]).abs() < 1e-6) {
            return Err("the corners lie on one line".into());
        }
        Ok(Self(corners))
    }
}

impl Polygon {
    /// By the even-odd rule. Someone whom the picture's edge cuts off stands inside a zone that reaches that edge.
    pub fn contains(&self, point: [f32; 2]) -> bool {
        let [x, y] = point.map(|along| along.clamp(1e-3, 1.0 - 1e-3));
        let edges = self.0.iter().zip(self.0.iter().cycle().skip(1));
        let is_crossed = |&(a, b): &(&[f32; 2], &[f32; 2])| {
            (a[1] > y) != (b[1] > y) && x < a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0])
        };
        edges.filter(is_crossed).count() % 2 == 1
    }
}

/// A name that a question can use.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Spoken(pub String);

impl TryFrom<String> for Spoken {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if !name.contains(char::is_alphanumeric) {
            return Err(format!("{name:?} has no letter or digit, so no question could name it"));
        }
        Ok(Self(name.trim().into()))
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Zone {
    pub name: Spoken,
    #[serde(default)]
    pub aliases: Vec<Spoken>,
    pub points: Polygon,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Line {
    pub name: Spoken,
    #[serde(default)]
    pub aliases: Vec<Spoken>,
    pub points: [Point; 2],
    /// Any point on the side that counts as in.
    pub inside: Point,
}

impl<'de> Deserialize<'de> for Line {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let line = Self::deserialize(deserializer)?;
        if side_of(line.ends(), line.inside.0).abs() < 1e-4 {
            return Err(serde::de::Error::custom(
                "the two `points` must differ, and `inside` must lie to one side of them",
            ));
        }
        Ok(line)
    }
}

impl Line {
    pub fn ends(&self) -> [[f32; 2]; 2] {
        self.points.map(|point| point.0)
    }

    /// How far a point is from the line, continued: positive on the inside.
    pub fn depth_of(&self, point: [f32; 2]) -> f32 {
        let ends @ [from, to] = self.ends();
        side_of(ends, point) * side_of(ends, self.inside.0).signum() / (to[0] - from[0]).hypot(to[1] - from[1])
    }
}
