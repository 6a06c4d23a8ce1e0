//! Directions in the picture.

use super::Role;
use super::sentence::Sentence;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Left,
    Right,
    Up,
    Down,
}

impl Way {
    pub fn name(self) -> &'static str {
        ["left", "right", "up", "down"][self as usize]
    }

    /// The side of the picture that lies this way.
    pub fn side(self) -> &'static str {
        ["left", "right", "top", "bottom"][self as usize]
    }

    pub fn opposite(self) -> Self {
        [Self::Right, Self::Left, Self::Down, Self::Up][self as usize]
    }

    /// How far a movement across and down the picture goes this way.
    pub fn share_of(self, [across, down]: [f32; 2]) -> f32 {
        [-across, across, -down, down][self as usize]
    }

    pub fn of([across, down]: [f32; 2]) -> Self {
        match across.abs() > down.abs() {
            true => [Self::Left, Self::Right][usize::from(across > 0.0)],
            false => [Self::Up, Self::Down][usize::from(down > 0.0)],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Course {
    Toward(Way),
    /// The way that it came from.
    From(Way),
    /// The question asks where it came from.
    Origin,
}

pub fn take_courses(sentence: &mut Sentence) -> Vec<Course> {
    sentence.read(Role::Way, course)
}

/// A compass point is no direction in the picture, and stays unread.
fn course(run: &[&str]) -> Option<Course> {
    let way_of = |word: &&str| match word.trim_end_matches("wards").trim_end_matches("ward") {
        "left" => Some(Way::Left),
        "right" => Some(Way::Right),
        "up" | "top" | "away" => Some(Way::Up),
        // Cameras look down, so what is nearer is lower in the picture.
        "down" | "bottom" | "closer" => Some(Way::Down),
        "camera" if !run.contains(&"away") => Some(Way::Down),
        _ => None,
    };
    match (run, &Vec::from_iter(run.iter().filter_map(way_of))[..]) {
        (["from"], _) => Some(Course::Origin),
        (["from", ..], &[way]) => Some(Course::From(way)),
        (_, ways) => ways.last().copied().map(Course::Toward),
    }
}
