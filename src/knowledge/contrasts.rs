//! Reads `models/contrasts.txt`, whose head explains it.

use std::sync::LazyLock;

static GROUPS: LazyLock<Vec<Contrast>> = LazyLock::new(|| {
    let groups = include_str!("../../models/contrasts.txt").split("\n[").skip(1);
    groups.map(|group| Contrast::parse(group).expect("the contrasts are well formed")).collect()
});

/// Descriptions of which just one is true of a picture.
pub struct Contrast {
    pub name: &'static str,
    pub scale: f32,
    pub options: Vec<Description>,
}

pub struct Description {
    pub words: Vec<&'static str>,
    pub phrase: &'static str,
    pub head_start: f32,
}

impl Contrast {
    fn parse(group: &'static str) -> Option<Self> {
        let mut lines = group.lines().filter(|line| !line.is_empty());
        let (name, scale) = lines.next()?.strip_suffix(']')?.split_once(' ')?;
        let description = |line: &'static str| {
            let [words, phrase, head_start] = *Vec::from_iter(line.split(": ")) else { return None };
            Some(Description { words: words.split(", ").collect(), phrase, head_start: head_start.parse().ok()? })
        };
        Some(Self { name, scale: scale.parse().ok()?, options: lines.map(description).collect::<Option<_>>()? })
    }

    pub fn all() -> &'static [Contrast] {
        &GROUPS
    }

    /// The group that can tell whether this word is true.
    pub fn with(word: &str) -> Option<&'static Contrast> {
        GROUPS.iter().find(|group| group.options.iter().any(|option| option.words.contains(&word)))
    }

    /// Whether it is about a thing that the question must name, as "open" is.
    pub fn needs_subject(&self) -> bool {
        self.options[0].phrase.contains("{}")
    }
}
