//! What was found, in words.

use super::Facts;
use crate::answer::place::Place;
use crate::answer::wording::{described, during, length};
use crate::clock::Span;
use crate::question::{Activity, Course};

impl Facts<'_> {
    pub(super) fn is_now(&self) -> bool {
        self.windows[0].span == Span::moment(self.now.timestamp())
    }

    pub(super) fn period(&self) -> String {
        during(self.windows[0].span, self.now, self.is_live)
    }

    /// "red cars or trucks"
    pub(super) fn noun(&self, count: usize) -> String {
        Vec::from_iter(self.subjects.iter().map(|subject| described(subject, count))).join(" or ")
    }

    /// "2 people were in view on the porch camera in the last minute"
    pub(super) fn how_many(&self, count: usize) -> String {
        let be = [["were", "was"], ["are", "is"]][usize::from(self.is_now())][usize::from(count == 1)];
        let at_line = self.lookouts.iter().flatten().any(|place| matches!(place, Place::Line(_)));
        let verb = match self.activity {
            Activity::Any | Activity::Loitering if self.place.starts_with(" in ") || self.place.starts_with(" at ") => {
                be.into()
            }
            Activity::Any | Activity::Loitering => format!("{be} in view"),
            Activity::Arrived => if at_line { "went in" } else { "arrived" }.into(),
            Activity::Left => if at_line { "went out" } else { "left" }.into(),
            Activity::Moving if self.course.is_some() => be.into(),
            Activity::Moving if self.is_now() => format!("{be} moving"),
            Activity::Moving => if at_line { "crossed" } else { "passed or moved" }.into(),
            Activity::Still => format!("{be} standing still"),
            Activity::Placed => format!("{be} put down"),
            Activity::Taken => format!("{be} taken away"),
        };
        let course = match self.course {
            Some(Course::Toward(way)) => format!(" going {}", way.name()),
            Some(Course::From(way)) => format!(" from the {}", way.side()),
            _ => String::new(),
        };
        let stay = match self.least_stay().map(|stay| stay.into_inner()) {
            Some((least, f64::INFINITY)) => format!(" for {} or more", length(least)),
            Some((_, most)) => format!(" for {} or less", length(most)),
            None => String::new(),
        };
        let number = if count == 0 { "no".into() } else { count.to_string() };
        format!("{number} {} {verb}{course}{}{stay}{}", self.noun(count), self.place, self.period())
    }
}
