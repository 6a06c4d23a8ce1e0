//! The eleven basic colours, by name and by pixel.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    Black,
    White,
    Grey,
    Red,
    Orange,
    Yellow,
    Green,
    Blue,
    Purple,
    Pink,
    Brown,
}

use Colour::*;

/// Each with the other names that it answers to. A shade that lies between two colours is listed under both.
const NAMES: [(Colour, &str); Colour::COUNT] = [
    (Black, "black navy charcoal"),
    (White, "white cream ivory silver beige"),
    (Grey, "grey gray silver charcoal"),
    (Red, "red maroon burgundy crimson scarlet"),
    (Orange, "orange ginger amber auburn"),
    (Yellow, "yellow gold golden blond blonde"),
    (Green, "green olive lime teal turquoise khaki"),
    (Blue, "blue navy teal turquoise cyan"),
    (Purple, "purple violet lilac mauve"),
    (Pink, "pink magenta"),
    (Brown, "brown tan beige khaki bronze ginger brunette auburn"),
];

impl Colour {
    pub const COUNT: usize = 11;

    pub fn all() -> impl Iterator<Item = Colour> {
        NAMES.into_iter().map(|(colour, _)| colour)
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize].1.split(' ').next().unwrap_or_default()
    }

    pub fn name_of_hair(self) -> &'static str {
        if self == Yellow { "blonde" } else { self.name() }
    }

    pub fn is_named(word: &str) -> bool {
        NAMES.iter().any(|(_, names)| names.split(' ').any(|name| name == word))
    }

    /// The colours that would fit "dark blue", "silver" or "light coloured".
    pub fn meant_by(words: &[&str]) -> Option<Vec<Colour>> {
        let has = |names: &str| names.split(' ').any(|name| words.contains(&name));
        let mut named: Vec<Colour> = NAMES.iter().filter(|(_, names)| has(names)).map(|(colour, _)| *colour).collect();
        match (&named[..], has("dark darker"), has("light pale lighter")) {
            ([], true, _) => named = vec![Black, Blue, Brown],
            ([], _, true) => named = vec![White, Grey],
            ([Blue | Grey], true, _) => named.push(Black),
            _ => {}
        }
        (!named.is_empty()).then_some(named)
    }

    pub fn of_pixel(rgb: [u8; 3]) -> Colour {
        let [red, green, blue] = rgb.map(|channel| f32::from(channel) / 255.0);
        let value = red.max(green).max(blue);
        let chroma = value - red.min(green).min(blue);
        let saturation = chroma / value.max(1e-6);
        if chroma < 0.07 || saturation < 0.22 {
            return [Black, Grey, White][usize::from(value >= 0.27) + usize::from(value > 0.68)];
        }
        match (3f32.sqrt() * (green - blue)).atan2(2.0 * red - green - blue).to_degrees().rem_euclid(360.0) {
            ..15.0 | 345.0.. if saturation < 0.45 => [Brown, Pink][usize::from(value > 0.6)],
            ..15.0 | 345.0.. => Red,
            ..42.0 if value < 0.65 || saturation < 0.5 => Brown,
            ..42.0 => Orange,
            ..68.0 => [Brown, Yellow][usize::from(value >= 0.5)],
            ..170.0 => Green,
            ..255.0 => Blue,
            ..300.0 => Purple,
            _ if value >= 0.6 => Pink,
            ..325.0 => Purple,
            _ => Red,
        }
    }
}
