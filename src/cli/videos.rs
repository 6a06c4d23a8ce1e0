//! Answers about video files. Each is a camera whose memory is replayed up to the moment in question.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use parking_lot::Mutex;

use crate::answer::{Answerer, Area, BadRequest, Reply, Request, Site, Watched};
use crate::clock::{file_time, seconds_between};
use crate::config::{self, Config};
use crate::memory::{Limits, Memory};
use crate::models::Runtime;
use crate::vision::{Eyes, Recording};

/// A player shows a file's length, which is a little past its last frame.
const PAST_THE_END_SECONDS: f64 = 1.0;

/// The file last asked about, with how many of its observations the memory has.
struct Replay {
    path: PathBuf,
    camera: Watched,
    played: usize,
}

/// A file's camera, as it was at one moment.
struct Moment {
    camera: Watched,
    now: Timestamp,
    /// The file should have gone on, and does not.
    is_at_cut: bool,
}

pub struct Videos {
    answerer: Answerer,
    eyes: Eyes,
    settings: config::Vision,
    /// A file has the zones and lines of the camera that plays it.
    configured: Vec<config::Camera>,
    recordings: HashMap<PathBuf, Recording>,
    replay: Option<Replay>,
}

impl Videos {
    pub fn load(config: &Config) -> Result<Self> {
        let runtime = Runtime::new(config)?.one_at_a_time();
        let (answerer, eyes) = Answerer::load(&runtime, config)?;
        Ok(Self {
            answerer,
            eyes,
            settings: config.vision.clone(),
            configured: config.cameras.clone(),
            recordings: HashMap::new(),
            replay: None,
        })
    }

    pub fn reply(&mut self, parsed: Result<Request, BadRequest>) -> Result<Reply> {
        let played = parsed.and_then(|request| {
            let video = request.video.as_ref().ok_or_else(|| request.refused("it has no `video`"))?;
            let moment = self.play(video, request.at).map_err(|error| request.refused(format!("{error:#}")))?;
            Ok((request, moment))
        });
        let arrival = Instant::now();
        let reply = match played {
            Ok((request, Moment { camera, now, is_at_cut })) => {
                let site = Site {
                    cameras: &[camera],
                    elsewhere: &BTreeMap::new(),
                    now: now.to_zoned_datetime(TimeZone::UTC),
                    is_live: false,
                    link: &|_| None,
                };
                let reply = self.answerer.answer(&request, &site)?;
                let cut = || {
                    format!(
                        "the file is cut off at {:.1} s, so this is as of then",
                        seconds_between(file_time(0.0), now)
                    )
                };
                if is_at_cut { reply.remarking(&cut()) } else { reply }
            }
            Err(bad) => Reply::bad_request(&bad, &self.answerer.node),
        };
        Ok(reply.timed_from(arrival))
    }

    fn play(&mut self, video: &Path, at: Option<f64>) -> Result<Moment> {
        let path = video.canonicalize().unwrap_or(video.into());
        if let Some(other) =
            self.replay.take_if(|replay| replay.path != path).and_then(|replay| self.recordings.get_mut(&replay.path))
        {
            other.close();
        }
        let recording =
            self.recordings.entry(path.clone()).or_insert_with(|| Recording::new(&path, &self.eyes, &self.settings));
        let wanted = at.map_or(Timestamp::MAX, file_time);
        recording.until(wanted)?;
        let now = recording.end().map_or(wanted, |end| end.min(wanted));
        let length = seconds_between(file_time(0.0), now);
        let is_at_cut = recording.is_cut_off() && recording.end() == Some(now);
        ensure!(
            is_at_cut || at.is_none_or(|at| at <= length + PAST_THE_END_SECONDS),
            "`at` is past the end of the video, at {length:.1} s"
        );

        let observations = recording.until(now)?;
        let mut replay = self.replay.take().filter(|replay| replay.played <= observations.len()).unwrap_or_else(|| {
            let plays_it = |camera: &&config::Camera| {
                camera
                    .source()
                    .url
                    .to_file_path()
                    .is_ok_and(|source| source.canonicalize().is_ok_and(|source| source == path))
            };
            let areas = self.configured.iter().find(plays_it).map(Area::all_of).unwrap_or_default();
            let memory = Arc::new(Mutex::new(Memory::new(Limits::NONE, self.answerer.filter.clone())));
            Replay { path, camera: Watched { name: "video".into(), other_names: Vec::new(), areas, memory }, played: 0 }
        });
        observations[replay.played..].iter().for_each(|observation| replay.camera.memory.lock().observe(observation));
        replay.played = observations.len();
        Ok(Moment { camera: self.replay.insert(replay).camera.clone(), now, is_at_cut })
    }
}
