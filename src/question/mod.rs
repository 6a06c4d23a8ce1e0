//! Text becomes a typed [`Query`]: what is asked, of what, where and when.
//!
//! A tuned text encoder tells the question's form and the role of each word. Small exact grammars then read the words
//! of each role, and whatever they cannot read is kept, to be reported.

mod amounts;
mod bert;
mod calendar;
mod encoder;
mod form;
mod names;
mod phrasings;
mod sentence;
mod span;
mod spelling;
mod subject;
mod tagger;
mod way;
mod words;

use std::ops::RangeInclusive;

use anyhow::Result;
use jiff::{Timestamp, ZonedDateTime};

pub use bert::{Bert, TOKEN_WIDTH};
pub use encoder::{TextEncoder, Tokens};
pub use form::{Activity, Form, Intent, Role, Tense};
pub use phrasings::{Example, Phrasings};
pub use subject::{Pick, Subject, Trait, TraitKind};
pub use tagger::Tagger;
pub use way::{Course, Way};
pub use words::words;

use crate::clock::Span;
use crate::knowledge::{Kind, Kinds};
use crate::models::Runtime;
use sentence::Sentence;
use spelling::Speller;

/// Subjects that are a negation in themselves.
const NOBODY: [&str; 4] = ["nobody", "noone", "no one", "nothing"];

/// How the two sides of a comparison must stand for the answer to be yes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    /// More, or later.
    Greater,
    /// Fewer, or earlier.
    Less,
    Equal,
}

/// What the words of a question can refer to.
pub struct Setting {
    /// All that people call the cameras, zones and lines.
    pub names: Vec<String>,
    pub now: ZonedDateTime,
    /// The start of memory.
    pub began: Timestamp,
}

#[derive(Debug)]
pub struct Query {
    pub form: Form,
    /// How sure the reader is of the intent.
    pub certainty: f32,
    /// Never empty.
    pub subjects: Vec<Subject>,
    /// The counts for which a yes/no question's answer is yes, before any negation.
    pub wanted: RangeInclusive<usize>,
    pub negated: bool,
    /// The seconds that a stay must last to count.
    pub stay: Option<RangeInclusive<f64>>,
    pub courses: Vec<Course>,
    pub relation: Option<Relation>,
    /// What the scene may be like, or the options of a choice.
    pub states: Vec<String>,
    /// The options are kinds of person, animal or vehicle.
    pub options_are_movers: bool,
    /// Two in a comparison of one time with another.
    pub spans: Vec<Span>,
    /// Those of the setting's names that it uses, and the places that are none of them.
    pub names: Vec<String>,
    pub places: Vec<(String, Kind)>,
    /// Words about time that could not be read as a span.
    pub unread_time: Vec<String>,
    /// Words that narrow the question in a way that cannot be checked.
    pub unchecked: Vec<String>,
    /// Words that were taken not to narrow it, though training never showed that.
    pub passed_over: Vec<String>,
    /// The question without its span and names, as the network is given it.
    pub words: Vec<String>,
}

impl Query {
    /// Whether it is about one moment of its span, rather than the whole.
    pub fn asks_at_once(&self) -> bool {
        ["at once", "same time", "together", "simultaneously", "one time", "at a time"].iter().any(|it| self.says(it))
    }

    pub fn says(&self, phrase: &str) -> bool {
        let phrase = Vec::from_iter(phrase.split(' '));
        self.words.windows(phrase.len()).any(|window| window == phrase)
    }
}

#[derive(Clone)]
pub struct Tagged {
    words: Vec<String>,
    form: Form,
    certainty: f32,
    roles: Vec<Role>,
}

pub struct Reader {
    tagger: Tagger,
    speller: Speller,
    kinds: Kinds,
}

impl Reader {
    pub fn load(runtime: &Runtime, kinds: Kinds) -> Result<Self> {
        Ok(Self { tagger: Tagger::shipped(runtime)?, speller: Speller::new(), kinds })
    }

    pub fn read(&self, text: &str, setting: &Setting) -> Result<Query> {
        Ok(self.interpret(self.tag(text, &setting.names)?, setting))
    }

    /// The slow half of reading, which does not depend on the time.
    pub fn tag(&self, text: &str, names: &[String]) -> Result<Tagged> {
        let is_word = |word: &str| self.kinds.is_word(word) || self.tagger.knows(word);
        let words = self.speller.corrected(words(text), names, is_word);
        let (form, certainty, roles) = self.tagger.tag(&words)?;
        Ok(Tagged { words, form, certainty, roles })
    }

    pub fn interpret(&self, Tagged { words, mut form, certainty, roles }: Tagged, setting: &Setting) -> Query {
        let mut sentence = Sentence::new(words, roles);
        sentence.mend(|word| self.tagger.is_known_filler(form.intent, word));

        let spans = span::take_spans(&mut sentence, setting, form.tense);
        let names = names::take_names(&mut sentence, &setting.names, &self.kinds, &self.speller);
        let words = sentence.remaining();
        let stay = amounts::take_stay(&mut sentence);
        let wanted = amounts::take_bound(&mut sentence);
        let courses = way::take_courses(&mut sentence);
        let relation = take_relation(&mut sentence);
        let subjects = subject::take_subjects(&mut sentence, &mut form, &self.kinds);

        let negations = sentence.take(Role::Negation).len();
        let of_nobody = subjects.iter().any(|subject| NOBODY.contains(&subject.noun.as_str()));
        let states = sentence.take(Role::State);
        let places = sentence.read(Role::Place, |run| Some((run.join(" "), self.kinds.resolve(&run.join(" ")))));
        let is_mover = |state: &String| self.kinds.resolve(state).is_mover();
        let options_are_movers = !states.is_empty() && states.iter().all(is_mover);
        let unread_time = span::take_vague_time(&mut sentence, &mut form);
        let mut passed_over = sentence.take_words(Role::Filler);
        // Small words are in no dictionary of nouns and verbs, and need no mention.
        let has_content = |word: &str| word.len() > 2 && (self.kinds.is_word(word) || !self.tagger.knows(word));
        passed_over.retain(|word| !self.tagger.is_known_filler(form.intent, word) && has_content(word));
        Query {
            form,
            certainty,
            subjects,
            wanted: wanted.unwrap_or(1..=usize::MAX),
            negated: of_nobody || negations > 0,
            stay,
            courses,
            relation,
            states,
            options_are_movers,
            spans,
            names,
            places,
            unread_time,
            unchecked: Role::ALL.iter().flat_map(|&role| sentence.take(role)).collect(),
            passed_over,
            words,
        }
    }
}

fn take_relation(sentence: &mut Sentence) -> Option<Relation> {
    let relation_of = |word: &str| match word {
        "more" | "outnumber" | "busier" | "after" | "later" | "last" | "second" | "most" => Some(Relation::Greater),
        "fewer" | "less" | "quieter" | "before" | "earlier" | "ahead" | "first" | "sooner" => Some(Relation::Less),
        "as" | "same" | "equal" => Some(Relation::Equal),
        _ => None,
    };
    sentence.take_words(Role::Relation).iter().find_map(|word| relation_of(word))
}
