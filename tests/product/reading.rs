//! The question reader, on wording that is not among its phrasings.

use eyewitness::config::Config;
use eyewitness::knowledge::{Kinds, WordNet};
use eyewitness::models::Runtime;
use eyewitness::question::{Activity, Intent, Query, Reader, Tense};

fn reader() -> impl FnMut(&str) -> Query {
    let config = Config::default();
    let kinds = Kinds::new(WordNet::open(&config.knowledge.wordnet_dir).unwrap());
    let mut reader = Reader::load(&Runtime::new(&config).unwrap(), kinds).unwrap();
    let cameras = ["front-door", "front", "dog", "left"].map(String::from);
    move |text| reader.read(text, &cameras, &"2026-06-01T12:00:00+00:00[UTC]".parse().unwrap()).unwrap()
}

#[test]
fn the_intent_is_read() {
    let mut read = reader();
    let cases = [
        (
            Intent::Presence,
            "anybody about|is there a zebra in shot?|did the postman come|Have you noticed any sheep|is teh cat there|any trucks today?|has a bus gone past since noon|got any foxes out there|could you check for bicycles|did my neighbour drive off|were any horses about|is a tractor waiting",
        ),
        (
            Intent::Count,
            "how many cows do we have in view|people count please|HOW MANY BOATS WENT BY|number of bicycles today|how mnay cars are there|how many birds showed up|give me a count of the buses|how many of the trucks are still parked",
        ),
        (Intent::Peak, "what's the most people you've seen together|highest number of cars at one time"),
        (
            Intent::When,
            "when did you last spot a cat|what time did the truck leave|how long ago was somebody here|last time a dog came by|when exactly did she get here",
        ),
        (
            Intent::Duration,
            "how long has that lorry been here|how long did the dog hang about|how long has my bike been sitting there|for how long was the gardener around",
        ),
        (Intent::Direction, "which way did the bus head|what direction is she running"),
        (
            Intent::Open,
            "what's the boy throwing|who is cooking|what is on the shelf|where is the cat sleeping|what colour are the curtains|what sport is being played|what are the kids up to|which animal is on the lawn|who walked by|what did the courier leave",
        ),
        (Intent::Condition, "is it hailing|is the shed door shut|is the grass wet"),
        (Intent::Identity, "what's the driver's name|tell me that car's licence plate"),
        (Intent::Future, "will the cat come home|when will my parcel arrive"),
        (Intent::Unrelated, "who composed the magic flute|turn the kettle on|what is 9 times 9"),
    ];
    let questions =
        cases.iter().flat_map(|(intent, questions)| questions.split('|').map(move |question| (*intent, question)));
    let misread: Vec<_> = questions
        .map(|(intent, question)| (intent, read(question).form.intent, question))
        .filter(|(meant, read, _)| meant != read)
        .collect();
    assert!(misread.len() <= 2, "{misread:#?}");
}

#[test]
fn tense_activity_and_bounds_are_read() {
    let mut read = reader();
    for (question, tense, activity, wanted) in [
        ("is a bus there", Tense::Now, Activity::Any, 1..=usize::MAX),
        ("was a bus there", Tense::Past, Activity::Any, 1..=usize::MAX),
        ("has a bus arrived", Tense::Past, Activity::Arrived, 1..=usize::MAX),
        ("did the bus leave", Tense::Past, Activity::Left, 1..=usize::MAX),
        ("is nobody around", Tense::Now, Activity::Any, 0..=0),
        ("are there fewer than 3 buses", Tense::Now, Activity::Any, 0..=2),
        ("did more than twenty one buses pass", Tense::Past, Activity::Moving, 22..=usize::MAX),
    ] {
        let query = read(question);
        assert_eq!((query.form.tense, query.form.activity, query.wanted), (tense, activity, wanted), "{question}");
        assert!(query.grounding.unknown.is_empty(), "{question}");
    }
}

#[test]
fn no_word_is_dropped_in_silence() {
    let mut read = reader();
    let white = read("Is a white van in the garden?").grounding;
    assert_eq!(
        (&*white.subjects[0].name, white.details, white.place),
        ("van", vec!["white".into()], Some("garden".into()))
    );
    assert_eq!(read("Is there a cat or a dog?").grounding.subjects.len(), 2);
    assert_eq!(read("Is someone behind the skip?").grounding.unknown, ["behind", "skip"]);
    assert_eq!(read("Isn't the car here?").grounding.unknown, ["not"]);
    assert_eq!(read("Was anyone here on Tuesday at 4pm?").unread_time, ["tuesday", "4pm"]);
}

#[test]
fn cameras_are_found_by_name_but_not_in_ordinary_words() {
    let mut read = reader();
    assert_eq!(read("Anyone at the Front Door?").cameras, ["front-door"]);
    assert_eq!(read("Any cats on the dog cam?").cameras, ["dog"]);
    assert!(read("Has the dog left?").cameras.is_empty());
}
