//! The question reader, on wording that is not among its phrasings.

use eyewitness::config::Config;
use eyewitness::knowledge::{Colour, Kinds, WordNet};
use eyewitness::models::Runtime;
use eyewitness::question::{Activity, Course, Intent, Pick, Query, Reader, Setting, Tense, TraitKind, Way, words};

use crate::support::in_checkout;

fn reader(names: &[&str]) -> impl Fn(&str) -> Query + use<> {
    let config = Config::default();
    let kinds = Kinds::new(WordNet::open(&config.knowledge.wordnet_dir).unwrap());
    let reader = Reader::load(&Runtime::new(&config).unwrap(), kinds).unwrap();
    let setting = Setting {
        names: names.iter().map(|name| name.to_string()).collect(),
        now: "2026-06-01T20:00:00+00:00[UTC]".parse().unwrap(),
        began: "2026-05-01T00:00:00Z".parse().unwrap(),
    };
    move |text| reader.read(text, &setting).unwrap()
}

/// Whether each labelled field was read right. A mended typing mistake may differ from its label by two letters.
fn marks(query: &Query, [intent, tense, activity, subject, colour, place, time]: [&str; 7]) -> [bool; 7] {
    let has = |phrase: &str, label: &str| {
        let label = words(label).pop().unwrap_or_default();
        phrase.split(' ').any(|word| strsim::osa_distance(word, &label) <= 2.min(label.len() / 3))
    };
    let traits = || query.subjects.iter().flat_map(|subject| &subject.traits);
    let mut colours = traits().filter(|said| matches!(said.kind, TraitKind::Colour(..))).map(|said| &said.words);
    let has_span = query.spans.iter().any(|span| span.from < "2026-06-01T20:00:00Z".parse().unwrap());
    [
        Intent::named(intent) == Some(query.form.intent),
        // A span settles the tense.
        tense == "*" || Tense::named(tense) == Some(if has_span { Tense::Past } else { query.form.tense }),
        activity == "*" || activity.split('|').any(|name| Activity::named(name) == Some(query.form.activity)),
        subject == "*" || query.subjects.iter().any(|read| has(&read.noun, subject)),
        colour == "*" || if colour == "-" { colours.next().is_none() } else { colours.any(|read| has(read, colour)) },
        place == "*"
            || if place == "-" {
                query.places.is_empty()
            } else {
                query.places.iter().any(|(read, _)| has(read, place))
            },
        time == "*" || (time == "yes") == (has_span || !query.unread_time.is_empty()),
    ]
}

/// The share of a file's questions with the intent right, and with every field right.
fn accuracy(file: &str, show_misses: bool) -> [f64; 2] {
    let (read, table) = (reader(&[]), std::fs::read_to_string(in_checkout(file)).unwrap());
    let (mut right, mut whole, mut rows) = ([0.0; 7], 0.0, 0.0);
    for line in table.lines().skip(1) {
        let (question, labels) = line.split_once('\t').unwrap();
        let query = read(question);
        let marks = marks(&query, Vec::from_iter(labels.split('\t')).try_into().unwrap());
        right.iter_mut().zip(marks).for_each(|(sum, mark)| *sum += f64::from(mark));
        (whole, rows) = (whole + f64::from(!marks.contains(&false)), rows + 1.0);
        if show_misses && (marks.contains(&false) || !query.unchecked.is_empty() || !query.unread_time.is_empty()) {
            let nouns = Vec::from_iter(query.subjects.iter().map(|subject| &subject.noun));
            let places = Vec::from_iter(query.places.iter().map(|place| &place.0));
            let (form, unread) = (query.form, [query.unchecked, query.unread_time].concat());
            println!(
                "{line}\n    {:?} {:?} {:?} {nouns:?} {places:?} {unread:?}",
                form.intent, form.tense, form.activity
            );
        }
    }
    println!("{file}: {:.3?} by field, {:.3} whole", right.map(|sum| sum / rows), whole / rows);
    [right[0] / rows, whole / rows]
}

#[test]
fn phrasings_that_were_tuned_on_are_read() {
    let [intent, whole] = accuracy("tests/accuracy/phrasings-tuning.tsv", true);
    assert!(intent > 0.96 && whole > 0.88);
}

#[test]
fn phrasings_that_were_kept_apart_are_read() {
    let [intent, whole] = accuracy("tests/accuracy/phrasings-held-out.tsv", false);
    assert!(intent > 0.93 && whole > 0.8);
}

#[test]
fn bounds_stays_and_negations_are_read() {
    let read = reader(&[]);
    for (question, tense, activity, wanted, negated) in [
        ("is a bus there", Tense::Now, Activity::Any, 1..=usize::MAX, false),
        ("Isn't the bus there?", Tense::Now, Activity::Any, 1..=usize::MAX, false),
        ("has a bus arived", Tense::Past, Activity::Arrived, 1..=usize::MAX, false),
        ("is nobody around", Tense::Now, Activity::Any, 1..=usize::MAX, true),
        ("are there fewer than 3 buses", Tense::Now, Activity::Any, 0..=2, false),
        ("did more than twenty one buses pass", Tense::Past, Activity::Moving, 22..=usize::MAX, false),
    ] {
        let query = read(question);
        let found = (query.form.tense, query.form.activity, query.wanted, query.negated);
        assert_eq!(found, (tense, activity, wanted, negated), "{question}");
    }
    assert_eq!(read("did a van wait for over 2 minutes").stay, Some(120.0..=f64::INFINITY));
    assert_eq!(read("how many bikes went from left to right").courses, [Course::Toward(Way::Right)]);
}

#[test]
fn each_noun_keeps_its_own_description() {
    let read = reader(&[]);
    let [van, man] = &read("did the second silver van come before the man without a hat").subjects[..] else {
        panic!()
    };
    assert_eq!((&*van.kind.name, van.pick), ("van", Some(Pick::FromFirst(1))));
    assert_eq!(van.traits[0].kind, TraitKind::Colour(vec![Colour::White, Colour::Grey], None));
    assert_eq!((&*man.traits[0].words, man.traits[0].negated, man.pick), ("hat", true, None));
    let nouns = |question| Vec::from_iter(read(question).subjects.into_iter().map(|subject| subject.noun));
    assert_eq!(nouns("Is there a person and an orange?"), ["person", "orange"]);
    assert_eq!(nouns("Is there an orange van?"), ["van"]);
}

#[test]
fn no_word_is_dropped_in_silence() {
    let read = reader(&[]);
    assert_eq!(read("Is someone behind the silo?").places[0].0, "silo");
    assert_eq!(read("Did a car come twice?").unchecked, ["twice"]);
    assert_eq!(read("Did a car go north?").unchecked, ["north"]);
    assert_eq!(read("Was anyone here while I was away?").unread_time, ["while i was away"]);
    assert_eq!(read("Did anyone saunter past?").passed_over, ["saunter"]);
}

#[test]
fn cameras_are_found_by_name_but_not_in_ordinary_words() {
    let read = reader(&["front-door", "front", "dog", "left", "cam_7b", "loading bay"]);
    for (question, names) in [
        ("Anyone at the Front Door?", &["front-door"][..]),
        ("Any cats on the dog cam?", &["dog"]),
        ("Has the dog left?", &[]),
        ("cam_7b any vans", &["cam_7b"]),
        ("how many vans are in the laoding bay", &["loading bay"]),
        ("is anybody by the door", &["front-door"]),
    ] {
        assert_eq!(read(question).names, names, "{question}");
    }
}
