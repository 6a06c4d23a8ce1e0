//! Questions over a made-up week in which a camera saw very many people and vehicles, as after a restart: every
//! embedding is on disk.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use jiff::SignedDuration;
use jiff::tz::TimeZone;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::{Times, milliseconds, table};
use crate::answer::{Answerer, Request, Site, Status, Watched};
use crate::clock::file_time;
use crate::config::{self, Bounded, Config, Length};
use crate::embedding::Embedding;
use crate::heap::release_free_memory;
use crate::knowledge::{ConceptFilter, Label, Vocabulary};
use crate::memory::{History, Limits, Memory};
use crate::models::Runtime;
use crate::picture::Rect;
use crate::vision::{Observation, SceneChange, Sighting, Verdict};

const WEEK: f64 = 7.0 * 24.0 * 3600.0;
const STEPS: u32 = 8;
const SECONDS_A_SHOT: f64 = 60.0;
const PORTRAITS: usize = 1000;
const TRACKS_A_SAVE: u32 = 5000;
const LABELS: [&str; 10] = ["person", "person", "person", "person", "car", "car", "car", "truck", "bicycle", "dog"];
const QUESTIONS: [&str; 9] = [
    "Was there a horse in the last 7 days?",
    "How many people came in the last 7 days?",
    "When did you last see a dog?",
    "What was the most people at once in the last 7 days?",
    "What happened in the last 7 days?",
    "How many red cars went past in the last 7 days?",
    "Did anyone carry a ladder in the last 7 days?",
    "What was the man doing in the last 7 days?",
    "How many people are there now?",
];

pub fn history(runtime: &Runtime, config: &Config, tracks: u32) -> Result<()> {
    let (answerer, _) = Answerer::load(runtime, config)?;
    let mut rows = QUESTIONS.map(|question| format!("| {question} |"));
    let mut costs = Vec::new();
    for tracks in [tracks, 10 * tracks] {
        // Beside the models, since the temporary folder may be in RAM.
        let dir = tempfile::tempdir_in(runtime.store.dir())?;
        write_week(&mut open(dir.path())?, tracks, answerer.filter.vocabulary())?;
        let (before, began, mut history) = (resident_bytes()?, Instant::now(), open(dir.path())?);
        let memory = history.attach("street", Memory::new(Limits::NONE, answerer.filter.clone()));
        let (seconds, usage) = (began.elapsed().as_secs_f64(), memory.lock().usage());
        ensure!(usage.tracks >= tracks as usize, "the week was not saved: {}", history.fault().unwrap_or_default());
        let megabytes = resident_bytes()?.saturating_sub(before) / 1_000_000;
        costs.push(format!("{tracks} tracks open in {seconds:.1} s, and take {megabytes} MB of RAM."));
        let cameras = [Watched { name: "street".into(), other_names: Vec::new(), areas: Vec::new(), memory }];
        let now = file_time(WEEK).to_zoned_datetime(TimeZone::UTC);
        let site = Site { cameras: &cameras, elsewhere: &BTreeMap::new(), now, is_live: true, link: &|_| None };
        for (question, row) in QUESTIONS.iter().zip(&mut rows) {
            let ask = || {
                let reply =
                    answerer.answer(&Request { question: question.to_string(), ..Request::default() }, &site)?;
                ensure!([Status::Answered, Status::Unsure].contains(&reply.status), "{question} {}", reply.text);
                Ok(())
            };
            *row += &format!(" {:.0} | {:.0} |", milliseconds(ask)?, Times::of(3, ask)?.median());
        }
    }
    let columns = ["question", &format!("{tracks} tracks, first"), "again", "ten times as many, first", "again"];
    table("Questions over a week, in ms", &columns);
    println!("{}\n\n{}", rows.join("\n"), costs.join("\n"));
    Ok(())
}

fn resident_bytes() -> Result<u64> {
    release_free_memory();
    Ok(procfs::process::Process::myself()?.statm()?.resident * procfs::page_size())
}

fn open(dir: &Path) -> Result<History> {
    let retention = Length(SignedDuration::from_secs_f64(2.0 * WEEK));
    History::open(dir, config::History { enabled: true, retention, max_megabytes: Bounded(1_000_000) })
}

fn write_week(history: &mut History, tracks: u32, vocabulary: &Vocabulary) -> Result<()> {
    // Remembering a picture compares it with every word, which would take most of the benchmark's time.
    let Vocabulary { words, embeddings, typical_picture, .. } = vocabulary;
    let few = Vocabulary::new(
        words.iter().take(4).cloned().collect(),
        embeddings.iter().take(4).cloned().collect(),
        typical_picture.clone(),
    );
    let filter = ConceptFilter::new(Arc::new(few), None, |words| Ok(vec![embeddings[0].clone(); words.len()]))?;
    let memory = history.attach("street", Memory::new(Limits { bytes: 0, ..Limits::NONE }, Arc::new(filter)));
    let mut random = SmallRng::seed_from_u64(1);
    let picture = |_| {
        Embedding::normalised(&Vec::from_iter(
            typical_picture.iter().map(|usual| usual + random.random_range(-0.04..0.04)),
        ))
    };
    let pictures = Vec::from_iter((0..PORTRAITS).map(picture));

    // Each crosses in four seconds, in a party as large as it takes to fit them all in.
    let (party, mut next_shot) = ((f64::from(tracks) * 6.0 / WEEK).ceil() as u32, 0.0);
    for first in (0..tracks).step_by(party as usize) {
        let came = WEEK * f64::from(first) / f64::from(tracks);
        let labels = Vec::from_iter((0..party).filter_map(|_| Label::named(LABELS.choose(&mut random)?)));
        for step in 0..STEPS {
            let seconds = came + f64::from(step) / 2.0;
            let place = |step: u32| Rect::around([0.1 + 0.1 * step as f32, 0.6], [0.1, 0.3]);
            let mut picture = || pictures.choose(&mut random).cloned();
            let sighting = |(track, &label): (u32, &Label)| Sighting {
                track: track.into(),
                verdict: Verdict::certain(label),
                rect: place(step),
                first_seen: (file_time(came), place(0)),
                palette: Default::default(),
                portrait: picture().filter(|_| step % 4 == 1),
            };
            let sightings = (first..).zip(&labels).map(sighting).collect();
            let scene = picture().filter(|_| seconds >= next_shot).map(|embedding| {
                next_shot += SECONDS_A_SHOT;
                SceneChange { embedding, motion: Default::default(), tiles: None, aspect: 1.5, colourless: false }
            });
            let (rejected, removed) = Default::default();
            memory.lock().observe(&Observation {
                time: file_time(seconds),
                continuous: true,
                sightings,
                rejected,
                removed,
                scene,
                snapshot: None,
            });
        }
        if first % TRACKS_A_SAVE < party {
            history.keep(file_time(came), || {});
        }
    }
    history.keep(file_time(WEEK), || {});
    Ok(())
}
