//! Finds the span of time that a question names, and takes its words out.

use jiff::civil::{Date, Time, time};
use jiff::{SignedDuration, Timestamp, ToSpan, ZonedDateTime};

use super::words::number;
use crate::clock::Span;

const LEAD_INS: [&str; 6] = ["in", "over", "during", "for", "within", "from"];
const JUST_NOW: SignedDuration = SignedDuration::from_secs(60);
const CALENDAR: [&str; 22] = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
    "weekend",
    "week",
    "month",
    "year",
    "yesterday",
    "tomorrow",
    "morning",
    "afternoon",
    "evening",
    "noon",
    "midnight",
    "clock",
    "pm",
    "since",
    "ago",
];

/// The first span named. One that reaches past `now` is cut there, unless it lies wholly in the future.
pub fn take_span(words: &mut Vec<String>, now: &ZonedDateTime) -> Option<Span> {
    let text: Vec<&str> = words.iter().map(String::as_str).collect();
    let (start, (length, span)) = (0..text.len()).find_map(|start| Some((start, span_at(&text[start..], now)?)))?;
    let lead_in = usize::from(start > 0 && LEAD_INS.contains(&text[start - 1]));
    words.drain(start - lead_in..start + length);
    Some(Span { to: span.to.min(now.timestamp().max(span.from)), ..span })
}

/// Whether a word that [`take_span`] left behind is about when.
pub fn is_about_time(word: &str) -> bool {
    CALENDAR.contains(&word)
        || (word.starts_with(|letter: char| letter.is_ascii_digit()) && word.parse::<u32>().is_err())
}

/// The span that `words` start with, and how many of them name it.
fn span_at(words: &[&str], now: &ZonedDateTime) -> Option<(usize, Span)> {
    let (instant, today) = (now.timestamp(), now.date());
    let yesterday = today.yesterday().ok()?;
    let at = |date: Date, time: Time| now.time_zone().to_timestamp(date.to_datetime(time)).ok();
    let hours = |date: Date, from: i8, to: i8| {
        let end = if to <= from { date.tomorrow().ok()? } else { date };
        Some(Span { from: at(date, time(from, 0, 0, 0))?, to: at(end, time(to, 0, 0, 0))? })
    };
    let part_of = |date: Date, part: &str| match part {
        "morning" => hours(date, 0, 12),
        "afternoon" => hours(date, 12, 18),
        "evening" => hours(date, 18, 0),
        _ => None,
    };
    let monday = today.checked_sub(i64::from(today.weekday().to_monday_zero_offset()).days()).ok()?;
    let days = |from: Date, to: Date| Some(Span { from: at(from, Time::midnight())?, to: at(to, Time::midnight())? });

    Some(match words {
        ["just", "now", ..] => (2, Span::ending_at(instant, JUST_NOW)),
        ["a", "moment", "ago", ..] => (3, Span::ending_at(instant, JUST_NOW)),
        ["at", "the" | "this", "moment", ..] => (3, Span::moment(instant)),
        ["right", "now", ..] | ["at", "present", ..] => (2, Span::moment(instant)),
        ["now" | "currently", ..] => (1, Span::moment(instant)),
        ["so", "far", "today", ..] => (3, hours(today, 0, 0)?),
        ["so", "far", ..] | ["earlier", "today", ..] | ["all", "day", ..] => (2, hours(today, 0, 0)?),
        ["today" | "yet", ..] => (1, hours(today, 0, 0)?),
        ["tomorrow", ..] => (1, hours(today.tomorrow().ok()?, 0, 0)?),
        ["this", part @ ("morning" | "afternoon" | "evening"), ..] => (2, part_of(today, part)?),
        ["yesterday", part @ ("morning" | "afternoon" | "evening"), ..] => (2, part_of(yesterday, part)?),
        ["yesterday", ..] => (1, hours(yesterday, 0, 0)?),
        ["tonight", ..] => (1, hours(if now.hour() < 6 { yesterday } else { today }, 18, 6)?),
        ["last" | "the", "night", ..] => (2, hours(yesterday, 22, 6)?),
        ["overnight", ..] => (1, hours(yesterday, 22, 6)?),
        ["this", "week", ..] => (2, days(monday, today.tomorrow().ok()?)?),
        ["last", "week", ..] => (2, days(monday.checked_sub(1.week()).ok()?, monday)?),
        ["since", rest @ ..] => {
            let latest = |time| {
                [today, yesterday].into_iter().filter_map(|date| at(date, time)).filter(|&then| then <= instant).max()
            };
            let (length, from) = match times_of_day(rest) {
                Some((length, readings)) => (length, readings.into_iter().filter_map(latest).max()?),
                None => span_at(rest, now).map(|(length, span)| (length, span.from))?,
            };
            (1 + length, Span { from, to: Timestamp::MAX })
        }
        ["the", "last" | "past" | "previous", rest @ ..] => {
            length_at(rest).map(|(count, length)| (2 + count, Span::ending_at(instant, length)))?
        }
        ["last" | "past", rest @ ..] => {
            length_at(rest).map(|(count, length)| (1 + count, Span::ending_at(instant, length)))?
        }
        _ => {
            let (count, length) = length_at(words).filter(|&(count, _)| words.get(count) == Some(&"ago"))?;
            (count + 1, Span::moment(Span::ending_at(instant, length).from))
        }
    })
}

/// "hour", "ten minutes", "couple of days", "half an hour", "90s".
fn length_at(words: &[&str]) -> Option<(usize, SignedDuration)> {
    let (used, amount) = match words {
        ["a", "couple", "of", ..] => (3, 2.0),
        ["couple", "of", ..] => (2, 2.0),
        ["a", "few", ..] => (2, 5.0),
        ["few" | "several", ..] => (1, 5.0),
        ["half", "an" | "a", ..] => (2, 0.5),
        ["half", ..] => (1, 0.5),
        ["a" | "an", ..] => (1, 1.0),
        _ => number(words).unwrap_or((0, 1.0)),
    };
    let (digits, unit) = split_digits(words.get(used)?);
    let amount = if digits.is_empty() { amount } else { digits.parse().ok().filter(|_| used == 0)? };
    let seconds = match unit {
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3600.0,
        "d" | "day" | "days" => 86_400.0,
        "week" | "weeks" => 604_800.0,
        _ => return None,
    };
    Some((
        used + 1,
        SignedDuration::try_from_secs_f64(amount * seconds).ok().filter(|length| length.as_hours() < 876_000)?,
    ))
}

/// "3pm", "15:30", "noon". A bare "3" may be either half of the day.
fn times_of_day(words: &[&str]) -> Option<(usize, Vec<Time>)> {
    let (digits, attached) = match *words.first()? {
        "noon" | "midday" => ("12", "pm"),
        "midnight" => ("12", "am"),
        word => split_digits(word),
    };
    let (length, half) = match words[1..] {
        [half @ ("am" | "pm"), ..] if attached.is_empty() => (2, half),
        _ if length_at(words).is_some() => return None,
        _ => (1, attached),
    };
    let (hour, minute) = digits.split_once([':', '.']).unwrap_or((digits, "0"));
    let (hour, minute): (i8, i8) = (hour.parse().ok()?, minute.parse().ok()?);
    let hours = match (half, hour) {
        ("am", 1..=12) => vec![hour % 12],
        ("pm", 1..=12) => vec![hour % 12 + 12],
        ("", 1..=12) if !digits.starts_with('0') => vec![hour % 12, hour % 12 + 12],
        ("", _) => vec![hour],
        _ => return None,
    };
    Some((length, hours.into_iter().filter_map(|hour| Time::new(hour, minute, 0, 0).ok()).collect()))
}

fn split_digits(word: &str) -> (&str, &str) {
    word.split_at(word.find(char::is_alphabetic).unwrap_or(word.len()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::question::words;

    /// A Sunday, on which the clocks went forward at 01:00.
    fn now() -> ZonedDateTime {
        "2026-03-29T16:20:00+01:00[Europe/London]".parse().unwrap()
    }

    #[test]
    fn spans_are_read_in_the_local_zone() {
        for (phrase, from, to) in [
            ("right now", "29T15:20:00", "29T15:20:00"),
            ("in the last 5 minutes", "29T15:15:00", "29T15:20:00"),
            ("over the past forty-five seconds", "29T15:19:15", "29T15:20:00"),
            ("in the last half hour", "29T14:50:00", "29T15:20:00"),
            ("last 2h", "29T13:20:00", "29T15:20:00"),
            ("ten minutes ago", "29T15:10:00", "29T15:10:00"),
            ("since an hour ago", "29T14:20:00", "29T15:20:00"),
            ("since 3pm", "29T14:00:00", "29T15:20:00"),
            ("since 5 pm", "28T17:00:00", "29T15:20:00"),
            ("since 9:30", "29T08:30:00", "29T15:20:00"),
            ("yet", "29T00:00:00", "29T15:20:00"),
            ("overnight", "28T22:00:00", "29T05:00:00"),
            ("yesterday afternoon", "28T12:00:00", "28T18:00:00"),
            ("last week", "16T00:00:00", "23T00:00:00"),
            ("this evening", "29T17:00:00", "29T17:00:00"),
        ] {
            let mut question = words(&format!("any cars {phrase}?"));
            let [from, to] = [from, to].map(|time| format!("2026-03-{time}Z").parse().unwrap());
            assert_eq!(take_span(&mut question, &now()), Some(Span { from, to }), "{phrase}");
            assert_eq!(question, ["any", "cars"], "{phrase}");
        }
        assert_eq!(take_span(&mut words("when did the last car leave"), &now()), None);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn any_words_give_an_ordered_span_or_stay_whole(
            text in "((since|the|last|ago|a|half|of|hours|days|pm|night|noon|twenty|[0-9]{1,22}(pm|m|:[0-9]{2}|\\.5)?|é) ){0,7}"
        ) {
            let mut question = words(&text);
            match take_span(&mut question, &now()) {
                Some(span) => prop_assert!(span.from <= span.to && question.len() < words(&text).len()),
                None => prop_assert_eq!(question, words(&text)),
            }
        }
    }
}
