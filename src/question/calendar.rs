//! The grammar of spans of time, in the local zone.

use jiff::civil::{Date, Time, Weekday, time};
use jiff::{SignedDuration, Timestamp, ToSpan};

use super::Setting;
use super::amounts::length_at;
use super::words::{number, split_digits};
use crate::clock::Span;

const JUST_NOW: SignedDuration = SignedDuration::from_secs(60);
/// "At 3pm" means this much either side of it.
const ABOUT_THEN: SignedDuration = SignedDuration::from_mins(15);
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Each method reads what its words start with, and tells how many of them that took.
pub struct Calendar<'a>(pub &'a Setting);

impl Calendar<'_> {
    pub fn span_at(&self, words: &[&str]) -> Option<(usize, Span)> {
        let (now, began) = (self.0.now.timestamp(), self.0.began);
        let after = |count: usize, found: Option<(usize, Span)>| found.map(|(length, span)| (count + length, span));
        let ending_now = |rest| length_at(rest).map(|(count, length)| (count, Span::ending_at(now, length)));
        let all = Span { from: began, to: now };
        Some(match words {
            ["just", "now", ..] | ["moments" | "seconds", "ago", ..] => (2, Span::ending_at(now, JUST_NOW)),
            ["a", "moment" | "second" | "sec", "ago", ..] => (3, Span::ending_at(now, JUST_NOW)),
            ["at", "the" | "this", "moment" | "mo" | "minute" | "instant" | "time" | "point", ..]
            | ["right", "this", "second" | "minute" | "moment", ..]
            | ["as", "we", "speak", ..] => (3, Span::moment(now)),
            ["right", "now", ..] | ["at", "present", ..] | ["this", "instant" | "second" | "minute", ..] => {
                (2, Span::moment(now))
            }
            ["up", "to" | "until" | "till", "now", ..]
            | ["by" | "to", "this", "point", ..]
            | ["so", "far", "today", ..] => (3, self.hours(self.today(), 0, 0)?),
            ["so" | "thus", "far", ..]
            | ["until" | "till" | "by", "now", ..]
            | ["to", "date", ..]
            | ["earlier", "today", ..] => (2, self.hours(self.today(), 0, 0)?),
            ["now" | "currently" | "presently" | "atm" | "rn", ..] => (1, Span::moment(now)),
            ["ever" | "throughout", ..] => (1, all),
            ["since", "the", "start" | "beginning", ..]
            | ["the", "whole" | "entire", "time" | "clip" | "video" | "recording", ..] => (3, all),
            ["at", "the", "start" | "beginning", ..] => {
                (3, Span { from: began, to: began + SignedDuration::from_secs(2) })
            }
            ["at", "the", "end", ..] => (3, Span::moment(now)),
            ["since" | "after", rest @ ..] => {
                let (length, span) = self.moment_at(rest).or_else(|| self.span_at(rest))?;
                let is_of_night = rest[..length].iter().any(|word| word.ends_with("night") && *word != "midnight");
                let end = if is_of_night { self.dawn_after(span.from)? } else { self.day_of(span.from)?.to };
                (1 + length, Span { from: span.from, to: if words[0] == "since" { now } else { end } })
            }
            ["before" | "until", rest @ ..] => {
                let (length, Span { from: to, .. }) = self.moment_at(rest)?;
                (1 + length, Span { from: self.day_of(to)?.from, to })
            }
            ["between" | "from", rest @ ..] => after(1, self.interval_at(rest))?,
            ["at" | "around" | "about", rest @ ..] if let Some((length, span)) = self.moment_at(rest) => {
                (1 + length, Span { from: span.from - ABOUT_THEN, to: span.from + ABOUT_THEN })
            }
            ["the", "first", rest @ ..] => {
                let (count, length) = length_at(rest)?;
                (2 + count, Span { from: began, to: began.checked_add(length).ok()? })
            }
            ["the" | "these" | "this", "last" | "past" | "previous" | "final", rest @ ..]
                if let Some(found) = after(2, ending_now(rest)) =>
            {
                found
            }
            _ if let Some(found) = self.days_at(words) => found,
            ["last" | "past", rest @ ..] => after(1, ending_now(rest))?,
            _ => {
                let (count, length) =
                    length_at(words).filter(|&(count, _)| matches!(words.get(count), Some(&"ago" | &"back")))?;
                let then = Span::ending_at(now, length).from;
                // Nobody means an hour ago to the second.
                let slack = if length >= JUST_NOW { length / 10 } else { SignedDuration::ZERO };
                (count + 1, Span { from: then.checked_sub(slack).ok()?, to: then + slack })
            }
        })
    }

    /// Days, and parts of them.
    fn days_at(&self, words: &[&str]) -> Option<(usize, Span)> {
        let (today, hour) = (self.today(), self.0.now.hour());
        let back = |days: i64| today.checked_sub(days.days()).ok();
        let days = |from: Date, to: Date| {
            Some(Span { from: self.at(from, Time::midnight())?, to: self.at(to, Time::midnight())? })
        };
        let since = |weekday: Weekday| i64::from(today.weekday().since(weekday));
        let (monday, saturday) = (since(Weekday::Monday), since(Weekday::Saturday));
        let weekday = |word: &str| {
            Weekday::from_monday_zero_offset(WEEKDAYS.iter().position(|name| *name == word)? as i8).ok().map(since)
        };
        let (used, date) = match words {
            ["tonight", ..] => return Some((1, self.hours(back(i64::from(hour < 6))?, 18, 6)?)),
            ["overnight", ..] => return Some((1, self.hours(back(1)?, 22, 6)?)),
            ["last" | "the" | "all" | "at", "night", ..] => return Some((2, self.hours(back(1)?, 22, 6)?)),
            ["this", "week", ..] => return Some((2, days(back(monday)?, back(-1)?)?)),
            ["last", "week", ..] => return Some((2, days(back(monday + 7)?, back(monday)?)?)),
            ["this" | "the" | "last", "weekend", ..] => {
                let start = saturday + if words[0] == "last" && saturday < 2 { 7 } else { 0 };
                return Some((2, days(back(start)?, back(start - 2)?)?));
            }
            ["this", "month", ..] => return Some((2, days(today.first_of_month(), back(-1)?)?)),
            ["last", "month", ..] => {
                let this = today.first_of_month();
                return Some((2, days(this.yesterday().ok()?.first_of_month(), this)?));
            }
            ["all" | "the", "day", ..] => (2, today),
            ["this" | "the" | "all", "morning" | "afternoon" | "evening", ..] | ["today" | "yet", ..] => (1, today),
            ["yesterday", ..] => (1, back(1)?),
            ["tomorrow", ..] => (1, back(-1)?),
            ["last", name, ..] => (2, back((weekday(name)? + 6) % 7 + 1)?),
            [name, ..] => (1, back(weekday(name)?)?),
            [] => return None,
        };
        let (more, from, to) = match words.get(used) {
            Some(&"morning") => (1, 0, 12),
            Some(&"afternoon") => (1, 12, 18),
            Some(&"evening") => (1, 18, 0),
            Some(&"night") => (1, 18, 6),
            _ => (0, 0, 0),
        };
        Some((used + more, self.hours(date, from, to)?))
    }

    /// "3pm" or "9 this morning": the latest such moment that has passed.
    fn moment_at(&self, words: &[&str]) -> Option<(usize, Span)> {
        let (length, readings) = times_of_day(words)?;
        let (more, day) = self.day_after(&words[length..]);
        Some((length + more, Span::moment(self.latest(&readings, day)?)))
    }

    /// "2 and 4pm yesterday"
    fn interval_at(&self, words: &[&str]) -> Option<(usize, Span)> {
        let (first, starts) = times_of_day(words)?;
        let rest = words[first..].split_first().filter(|(link, _)| ["and", "to", "until", "till"].contains(link))?.1;
        let (second, ends) = times_of_day(rest)?;
        let (more, day) = self.day_after(&rest[second..]);
        let next = |from: Timestamp, end: Time| {
            let date = from.to_zoned_datetime(self.0.now.time_zone().clone()).date();
            [date, date.tomorrow().ok()?].into_iter().filter_map(|date| self.at(date, end)).find(|&to| to > from)
        };
        let readings = starts
            .iter()
            .filter_map(|&start| self.latest(&[start], day))
            .flat_map(|from| ends.iter().filter_map(move |&end| Some(Span { from, to: next(from, end)? })));
        let span = readings.min_by_key(|span| (span.seconds() as i64, std::cmp::Reverse(span.from)))?;
        Some((first + 1 + second + more, span))
    }

    /// The day that follows a time, or else the last 24 hours.
    fn day_after(&self, words: &[&str]) -> (usize, Span) {
        let on = usize::from(matches!(words, ["on" | "in", ..]));
        let any = (0, Span::ending_at(self.0.now.timestamp(), SignedDuration::from_hours(25)));
        match &words[on..] {
            // Its hours begin at dusk when one of them is named.
            ["last", "night", ..] => {
                self.today().yesterday().ok().and_then(|date| self.hours(date, 18, 6)).map(|night| (2, night))
            }
            rest => self.days_at(rest),
        }
        .map_or(any, |(length, day)| (on + length, day))
    }

    fn latest(&self, readings: &[Time], within: Span) -> Option<Timestamp> {
        let dates = [within.from, within.to].map(|end| end.to_zoned_datetime(self.0.now.time_zone().clone()).date());
        let moments = dates.into_iter().flat_map(|date| readings.iter().filter_map(move |&time| self.at(date, time)));
        moments.filter(|&then| within.contains(then) && then != within.to).max()
    }

    fn today(&self) -> Date {
        self.0.now.date()
    }

    fn day_of(&self, moment: Timestamp) -> Option<Span> {
        self.hours(moment.to_zoned_datetime(self.0.now.time_zone().clone()).date(), 0, 0)
    }

    fn dawn_after(&self, moment: Timestamp) -> Option<Timestamp> {
        let date = moment.to_zoned_datetime(self.0.now.time_zone().clone()).date();
        [date, date.tomorrow().ok()?]
            .into_iter()
            .filter_map(|date| self.at(date, time(6, 0, 0, 0)))
            .find(|&dawn| dawn > moment)
    }

    fn at(&self, date: Date, time: Time) -> Option<Timestamp> {
        self.0.now.time_zone().to_timestamp(date.to_datetime(time)).ok()
    }

    fn hours(&self, date: Date, from: i8, to: i8) -> Option<Span> {
        let end = if to <= from { date.tomorrow().ok()? } else { date };
        Some(Span { from: self.at(date, time(from, 0, 0, 0))?, to: self.at(end, time(to, 0, 0, 0))? })
    }
}

/// "3pm", "15:30", "noon", "half past two". A bare "3" may be either half of the day.
fn times_of_day(words: &[&str]) -> Option<(usize, Vec<Time>)> {
    if length_at(words).is_some() {
        return None;
    }
    let (lead, past) = match words {
        ["half", "past", ..] => (2, 30),
        ["quarter", "past", ..] => (2, 15),
        _ => (0, 0),
    };
    let spelt = number(&words[lead..]).map(|(_, hour)| hour.to_string());
    let (digits, attached) = match *words.get(lead)? {
        "noon" | "midday" | "lunch" | "lunchtime" => ("12", "pm"),
        "midnight" => ("12", "am"),
        word if word.starts_with(char::is_alphabetic) => (spelt.as_deref()?, ""),
        word => split_digits(word),
    };
    let (length, half) = match words[lead + 1..] {
        [half @ ("am" | "pm"), ..] if attached.is_empty() => (2, half),
        [half @ ("a" | "p"), "m", ..] => (3, half),
        ["oclock", ..] => (2, ""),
        ["o", "clock", ..] => (3, ""),
        _ => (1, attached),
    };
    let (hour, minute) = digits.split_once([':', '.']).unwrap_or((digits, "0"));
    let (hour, minute): (i8, i8) = (hour.parse().ok()?, minute.parse().ok()?);
    let hours = match (half, hour) {
        ("am" | "a", 1..=12) => vec![hour % 12],
        ("pm" | "p", 1..=12) => vec![hour % 12 + 12],
        ("", 1..=12) if !digits.starts_with('0') => vec![hour % 12, hour % 12 + 12],
        ("", _) => vec![hour],
        _ => return None,
    };
    let times = hours.into_iter().filter_map(|hour| Time::new(hour, minute.checked_add(past)?, 0, 0).ok());
    Some((lead + length, times.collect()))
}
