//! Finds the spans of time that a question names, and takes their words out.

use jiff::civil::{Date, Time, Weekday, time};
use jiff::{SignedDuration, Timestamp, ToSpan};

use super::amounts::length_at;
use super::sentence::Sentence;
use super::words::{number, split_digits};
use super::{Form, Role, Setting, Tense};
use crate::clock::Span;

const JUST_NOW: SignedDuration = SignedDuration::from_secs(60);
/// "At 3pm" means this much either side of it.
const ABOUT_THEN: SignedDuration = SignedDuration::from_mins(15);
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Words of time that name no span: those that only lead into one, and those that say no more than the past tense.
const LEAD_INS: &str =
    "in over during for within from at on the a about around roughly approximately of or so to up any some";
const PAST: &str = "recently lately earlier before previously just already point time while little bit ago past";

/// One that reaches past now is cut there, unless it lies wholly in the future.
pub fn take_spans(sentence: &mut Sentence, setting: &Setting, tense: Tense) -> Vec<Span> {
    let mut spans = Vec::new();
    for start in 0..sentence.words.len() {
        let Some((length, span)) = Calendar(setting).span_at(&sentence.text(start..sentence.words.len())) else {
            continue;
        };
        let is_present = tense == Tense::Now && sentence.text(start..start + length) == ["just", "now"];
        let span = if is_present { Span::moment(span.to) } else { span };
        // The tagger may be out by a word, but "the last second-hand car" and "is it night" are not times.
        let roles = &sentence.roles[start..start + length];
        let is_time = roles.contains(&Some(Role::Time)) || roles.iter().all(|role| *role == Some(Role::Filler));
        if is_time && !roles.contains(&None) {
            let lead_in = start > 0
                && sentence.roles[start - 1] == Some(Role::Time)
                && is_in(LEAD_INS, &sentence.words[start - 1]);
            sentence.mark_read(start - usize::from(lead_in)..start + length);
            spans.push(Span { to: span.to.min(setting.now.timestamp().max(span.from)), ..span });
        }
    }
    spans
}

/// Takes out the words of time that are left, and returns those that should have named a span.
pub fn take_vague_time(sentence: &mut Sentence, form: &mut Form) -> Vec<String> {
    let mut runs = sentence.take(Role::Time);
    if runs.iter().flat_map(|run| run.split(' ')).any(|word| is_in(PAST, word)) {
        form.tense = Tense::Past;
    }
    runs.retain(|run| !run.split(' ').all(|word| is_in(LEAD_INS, word) || is_in(PAST, word)));
    runs
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Each method reads what its words start with, and tells how many of them that took.
struct Calendar<'a>(&'a Setting);

impl Calendar<'_> {
    fn span_at(&self, words: &[&str]) -> Option<(usize, Span)> {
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
                (
                    1 + length,
                    Span { from: span.from, to: if words[0] == "since" { now } else { self.day_of(span.from)?.to } },
                )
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::question::words;

    /// The spans in `text`, all of which is tagged as time, and the words left. It is a Sunday, on which the clocks
    /// went forward at 01:00.
    fn read(text: &str) -> (Vec<Span>, Vec<String>) {
        let now = "2026-03-29T16:20:00+01:00[Europe/London]".parse().unwrap();
        let setting = Setting { names: Vec::new(), now, began: "2026-03-20T08:00:00Z".parse().unwrap() };
        let mut sentence = Sentence::new(words(text), vec![Role::Time; words(text).len()]);
        (take_spans(&mut sentence, &setting, Tense::Past), sentence.remaining())
    }

    #[test]
    fn spans_are_read_in_the_local_zone() {
        for (phrase, from, to) in [
            ("right now", "29T15:20:00", "29T15:20:00"),
            ("in the last 5 minutes", "29T15:15:00", "29T15:20:00"),
            ("over the past forty-five seconds", "29T15:19:15", "29T15:20:00"),
            ("in the last half hour", "29T14:50:00", "29T15:20:00"),
            ("last 2h", "29T13:20:00", "29T15:20:00"),
            ("ten minutes ago", "29T15:09:00", "29T15:11:00"),
            ("since an hour ago", "29T14:14:00", "29T15:20:00"),
            ("since 3pm", "29T14:00:00", "29T15:20:00"),
            ("since 5 pm", "28T17:00:00", "29T15:20:00"),
            ("since 9:30", "29T08:30:00", "29T15:20:00"),
            ("yet", "29T00:00:00", "29T15:20:00"),
            ("overnight", "28T22:00:00", "29T05:00:00"),
            ("yesterday afternoon", "28T12:00:00", "28T18:00:00"),
            ("last week", "16T00:00:00", "23T00:00:00"),
            ("between 2 and 4pm", "29T13:00:00", "29T15:00:00"),
            ("from 11pm to 2am", "28T23:00:00", "29T01:00:00"),
            ("between nine and eleven yesterday morning", "28T09:00:00", "28T11:00:00"),
            ("at half past two", "29T13:15:00", "29T13:45:00"),
            ("after 9 p.m. last night", "28T21:00:00", "29T00:00:00"),
            ("before noon", "29T00:00:00", "29T11:00:00"),
            ("on Tuesday afternoon", "24T12:00:00", "24T18:00:00"),
            ("last Sunday", "22T00:00:00", "23T00:00:00"),
            ("over the weekend", "28T00:00:00", "29T15:20:00"),
            ("in the first 10 seconds", "20T08:00:00", "20T08:00:10"),
            ("this evening", "29T17:00:00", "29T17:00:00"),
        ] {
            let [from, to] = [from, to].map(|time| format!("2026-03-{time}Z").parse().unwrap());
            assert_eq!(read(phrase), (vec![Span { from, to }], Vec::new()), "{phrase}");
        }
        assert_eq!(read("the last car").0, []);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn any_words_give_an_ordered_span_or_stay_whole(
            text in "((since|between|and|at|after|first|past|monday|the|last|ago|a|half|of|hours|days|pm|night|noon|twenty|[0-9]{1,22}(pm|m|:[0-9]{2}|\\.5)?|é) ){0,7}"
        ) {
            let (spans, left) = read(&text);
            prop_assert!(spans.iter().all(|span| span.from <= span.to));
            prop_assert_eq!(spans.is_empty(), left == words(&text));
        }
    }
}
