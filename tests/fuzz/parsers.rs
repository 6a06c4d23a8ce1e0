//! The parsers of outside text, under libFuzzer. `scripts/fuzz` builds and runs this, and `PARSER` chooses one.
#![no_main]

use std::path::Path;
use std::sync::{Arc, LazyLock};

use eyewitness::answer::{Answerer, Reply, Request, Site, Watched};
use eyewitness::clock::file_time;
use eyewitness::config::Config;
use eyewitness::knowledge::ConceptNet;
use eyewitness::memory::{Limits, Memory};
use eyewitness::models::Runtime;
use eyewitness::vision::Recording;

const CAMERA: &str = "timezone = 'Europe/London'
    [[camera]]\nname = 'campus'\nsource = 'clip'\naliases = ['the quad']
    [[camera.zone]]\nname = 'lawn'\npoints = [[0, 0.5], [1, 0.5], [1, 1], [0, 1]]
    [[camera.line]]\nname = 'gate'\npoints = [[0.5, 0], [0.5, 1]]\ninside = [0.9, 0.5]";
const SECONDS_WATCHED: f64 = 6.0;

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").expect("PARSER names a parser"));
static SCRATCH: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir_in("/dev/shm").unwrap());
static WITNESS: LazyLock<(Config, Answerer, Watched)> = LazyLock::new(|| {
    let config = Config::parse(CAMERA).unwrap();
    let (answerer, eyes) = Answerer::load(&Runtime::new(&config).unwrap(), &config).unwrap();
    let mut memory = Memory::new(Limits::NONE, Arc::clone(&answerer.filter));
    let mut clip = Recording::new(Path::new("target/samples/vtest.avi"), &eyes, &config.vision);
    clip.until(file_time(SECONDS_WATCHED)).unwrap().iter().for_each(|observation| memory.observe(observation));
    let camera = Watched::new(&config.cameras[0], Arc::new(memory.into()));
    (config, answerer, camera)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match PARSER.as_str() {
    "request" => request(bytes),
    "question" => question(bytes),
    "conceptnet" => conceptnet(bytes),
    other => panic!("there is no parser called {other}"),
});

fn request(bytes: &[u8]) {
    match Request::parse_from_network(bytes) {
        Ok(request) => assert!(request.video.is_none() && request.question.chars().count() <= 1000),
        Err(bad) => _ = Reply::bad_request(&bad, "node").json(),
    }
}

/// Through to the reply, since what the reader makes of a question matters only there.
fn question(bytes: &[u8]) {
    let Ok(request) = Request::parse_from_network(bytes) else { return };
    let (config, answerer, camera) = &*WITNESS;
    let site = Site {
        cameras: std::slice::from_ref(camera),
        elsewhere: &Default::default(),
        now: file_time(SECONDS_WATCHED).to_zoned_datetime(config.timezone.0.clone()),
        is_live: true,
        link: &|_| None,
    };
    let reply = answerer.answer(&request, &site).unwrap();
    assert!((0.0..=1.0).contains(&reply.confidence) && (0.0..=1.0).contains(&reply.coverage), "{}", reply.json());
    assert!(reply.span.is_none_or(|span| span.from <= span.to), "{}", reply.json());
}

fn conceptnet(bytes: &[u8]) {
    let index = SCRATCH.path().join("index");
    if ConceptNet::import(bytes, &index).is_ok() {
        ConceptNet::open(&index).unwrap().unwrap().neighbours("dog");
    }
}
