//! Finds the spans of time that a question names, and takes their words out.

use super::calendar::Calendar;
use super::sentence::Sentence;
use super::{Form, Role, Setting, Tense};
use crate::clock::Span;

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
            spans.push(Span { to: span.to.min(setting.now.timestamp()).max(span.from), ..span });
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
            ("after 9 p.m. last night", "28T21:00:00", "29T05:00:00"),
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
            text in "((since|tomorrow|between|and|at|after|first|past|monday|the|last|ago|a|half|of|hours|days|pm|night|noon|twenty|[0-9]{1,22}(pm|m|:[0-9]{2}|\\.5)?|é) ){0,7}"
        ) {
            let (spans, left) = read(&text);
            prop_assert!(spans.iter().all(|span| span.from <= span.to));
            prop_assert_eq!(spans.is_empty(), left == words(&text));
        }
    }
}
