//! Bounds on a count ("at least three") and on a length of stay ("for over a minute").

use std::ops::RangeInclusive;

use jiff::SignedDuration;

use super::Role;
use super::sentence::Sentence;
use super::words::{number, split_digits};

/// What "a long time" and "lots of" are taken to mean. The reply says so.
const LONG_SECONDS: f64 = 60.0;
const MANY: usize = 5;

#[derive(Clone, Copy, PartialEq)]
enum Limit {
    Above,
    AtLeast,
    Below,
    AtMost,
    Exactly,
}

fn limit_in(run: &[&str]) -> Option<Limit> {
    let has = |options: &[&str]| run.iter().any(|word| options.contains(word));
    let (upward, downward) = (
        has(&["more", "over", "above", "longer", "upwards", "greater"]),
        has(&["fewer", "less", "under", "below", "shorter"]),
    );
    Some(match () {
        _ if has(&["least", "minimum", "plus"]) || (upward && has(&["or"])) => Limit::AtLeast,
        _ if has(&["most", "maximum", "up"]) || (downward && has(&["or"])) => Limit::AtMost,
        _ if has(&["no", "not"]) && (upward || downward) => [Limit::AtLeast, Limit::AtMost][usize::from(upward)],
        _ if upward => Limit::Above,
        _ if downward => Limit::Below,
        _ if has(&["exactly", "only", "just", "single", "precisely"]) => Limit::Exactly,
        _ => return None,
    })
}

pub fn take_bound(sentence: &mut Sentence) -> Option<RangeInclusive<usize>> {
    // "Three people or more" is in two parts.
    let words = Vec::from_iter(
        sentence
            .words
            .iter()
            .zip(&sentence.roles)
            .filter(|(_, role)| **role == Some(Role::Bound))
            .map(|(word, _)| word.as_str()),
    );
    let wanted = bound(&words)?;
    sentence.take(Role::Bound);
    Some(wanted)
}

fn bound(run: &[&str]) -> Option<RangeInclusive<usize>> {
    let whole = |at: usize| number(&run[at..]).filter(|(_, count)| count.fract() == 0.0).map(|(n, c)| (n, c as usize));
    let Some((at, (length, count))) = (0..run.len()).find_map(|at| Some((at, whole(at)?))) else {
        return run.iter().find_map(|word| match *word {
            "alone" | "own" | "himself" | "herself" | "themselves" | "single" => Some(1..=1),
            "multiple" | "couple" | "pair" | "both" => Some(2..=usize::MAX),
            "several" | "few" | "group" => Some(3..=usize::MAX),
            "lots" | "lot" | "many" | "loads" | "crowd" => Some(MANY..=usize::MAX),
            "dozen" => Some(12 + usize::from(limit_in(run) == Some(Limit::Above))..=usize::MAX),
            _ => None,
        });
    };
    if let Some((_, upper)) = (at + length..run.len()).find_map(whole) {
        return Some(count.min(upper)..=count.max(upper));
    }
    Some(match limit_in(run) {
        Some(Limit::Above) => count.checked_add(1)?..=usize::MAX,
        Some(Limit::AtLeast) => count..=usize::MAX,
        Some(Limit::Below) => 0..=count.checked_sub(1)?,
        Some(Limit::AtMost) => 0..=count,
        Some(Limit::Exactly) | None => count..=count,
    })
}

pub fn take_stay(sentence: &mut Sentence) -> Option<RangeInclusive<f64>> {
    sentence.read(Role::Length, stay).into_iter().next()
}

fn stay(run: &[&str]) -> Option<RangeInclusive<f64>> {
    let Some((_, length)) = (0..run.len()).find_map(|at| length_at(&run[at..])) else {
        return run.iter().any(|word| ["long", "while", "ages"].contains(word)).then_some(LONG_SECONDS..=f64::INFINITY);
    };
    Some(match limit_in(run) {
        Some(Limit::Below | Limit::AtMost) => 0.0..=length.as_secs_f64(),
        _ => length.as_secs_f64()..=f64::INFINITY,
    })
}

/// The length of time that `words` start with, and how many of them name it: "hour", "ten minutes", "couple of days",
/// "half an hour", "90s", "a minute and a half".
pub fn length_at(words: &[&str]) -> Option<(usize, SignedDuration)> {
    let (used, amount) = match words {
        ["a", "couple", "of", ..] => (3, 2.0),
        ["couple", "of", ..] | ["a", "couple", ..] => (2, 2.0),
        ["couple", ..] => (1, 2.0),
        ["a", "few", ..] => (2, 5.0),
        ["few" | "several", ..] => (1, 5.0),
        ["half", "an" | "a", ..] | ["a", "half", ..] => (2, 0.5),
        ["half", ..] => (1, 0.5),
        ["quarter", "of", "an", ..] => (3, 0.25),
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
        "month" | "months" => 30.0 * 86_400.0,
        _ => return None,
    };
    let (more, half) = if words[used + 1..].starts_with(&["and", "a", "half"]) { (3, 0.5) } else { (0, 0.0) };
    let length = SignedDuration::try_from_secs_f64((amount + half) * seconds).ok();
    Some((used + 1 + more, length.filter(|length| length.as_hours() < 876_000)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_and_stays_are_read() {
        let run = |text: &'static str| Vec::from_iter(text.split(' '));
        for (text, wanted) in [
            ("more than twenty one", 22..=usize::MAX),
            ("3 or more", 3..=usize::MAX),
            ("no more than two", 0..=2),
            ("under 4", 0..=3),
            ("between 2 and five", 2..=5),
            ("only one", 1..=1),
            ("several", 3..=usize::MAX),
        ] {
            assert_eq!(bound(&run(text)), Some(wanted), "{text}");
        }
        assert_eq!([bound(&run("fewer than 0")), bound(&run("over 2.5"))], [None, None]);
        assert_eq!(stay(&run("over a minute and a half")), Some(90.0..=f64::INFINITY));
        assert_eq!(stay(&run("less than 10s")), Some(0.0..=10.0));
    }
}
