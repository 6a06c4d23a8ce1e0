use std::os::unix::fs::{FileExt, PermissionsExt};

use proptest::prelude::*;
use rusqlite::Connection;

use super::*;
use crate::clock::{Span, file_time};
use crate::config::{Bounded, Length};
use crate::knowledge::Label;
use crate::memory::tests::{axis, memory, observation, window};
use crate::memory::{Track, Window};
use crate::vision::{Observation, TrackId, Verdict};

const WEEK: i64 = 7 * 24 * 3600;

/// One run of a daemon with one camera, whose cache holds ten seconds.
struct Run {
    history: History,
    memory: SharedMemory,
}

impl Run {
    fn start(dir: &Path, retention: i64, megabytes: u32) -> Self {
        let retention = Length(SignedDuration::from_secs(retention));
        let mut history =
            History::open(dir, config::History { enabled: true, retention, max_megabytes: Bounded(megabytes) })
                .unwrap();
        let memory = history.attach("yard", memory(10, 100_000));
        Self { history, memory }
    }

    fn see(&mut self, observation: Observation) {
        self.memory.lock().observe(&observation);
        self.history.keep(observation.time, || {});
        assert_eq!(self.history.fault(), None);
    }

    fn watch(&mut self, seconds: std::ops::RangeInclusive<u32>, dogs: &[(TrackId, u32)]) {
        for second in seconds {
            let continuous = self.memory.lock().connected;
            self.see(Observation { continuous, ..observation(second, dogs) });
        }
    }

    fn window(&self, from: u32, to: u32) -> Window {
        window(&self.memory.lock(), from, to, to + 100)
    }

    fn rows(&mut self, table: &str) -> i64 {
        let connection = Connection::open(self.history.path()).unwrap();
        connection.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
    }
}

fn span(from: u32, to: u32) -> Span {
    Span { from: file_time(from.into()), to: file_time(to.into()) }
}

/// All that an answer could read of a window.
fn described(window: &Window) -> String {
    let glimpse = |it: &crate::memory::Glimpse| {
        format!(
            "{:?} {:?} {:?}",
            it.view,
            it.embedding().values().iter().position(|&value| value > 0.9),
            it.view.snapshot.as_ref().and_then(|it| it.get())
        )
    };
    let words = |concepts: &[crate::knowledge::Concept]| Vec::from_iter(concepts.iter().map(|it| it.word.clone()));
    let track = |it: &Arc<Track>| {
        let portraits = Vec::from_iter(it.portraits.iter().map(glimpse));
        format!(
            "{:?}",
            (it.id, &it.verdict, it.stay, it.already_there, &it.absences, &it.path, portraits, words(&it.concepts))
        )
    };
    let shots = window.shots.iter().map(|it| {
        format!("{:?}", (glimpse(&it.whole), Vec::from_iter(it.tiles.iter().map(glimpse)), words(&it.concepts)))
    });
    let items = Vec::from_iter(window.tracks.iter().map(track).chain(shots)).join("\n");
    format!("{items} {:?} {}", window.watched, window.is_intact())
}

fn parked(second: u32, target: TrackId, first: u32) -> Observation {
    let mut seen = observation(second, &[(target, first)]);
    (seen.sightings[0].verdict, seen.sightings[0].portrait) = (Verdict::certain(Label::named("car").unwrap()), None);
    Observation { continuous: second != first, scene: None, ..seen }
}

#[test]
fn a_car_that_is_still_parked_after_a_restart_keeps_its_track_and_the_downtime_is_a_gap() {
    let dir = tempfile::tempdir().unwrap();
    let mut run = Run::start(dir.path(), WEEK, 100);
    (0..=20).for_each(|second| run.see(parked(second, 1, 0)));
    drop(run);
    let mut run = Run::start(dir.path(), WEEK, 100);
    assert_eq!(run.window(0, 30).tracks[0].stay, span(0, 20));
    (50..=60).for_each(|second| run.see(parked(second, 7, 50)));
    let seen = run.window(0, 60);
    assert_eq!(Vec::from_iter(seen.tracks.iter().map(|track| track.stay)), [span(0, 60)]);
    assert_eq!((seen.outages(), run.rows("tracks")), (vec![span(20, 50)], 1));
}

#[test]
fn what_was_in_view_when_its_camera_left_the_config_ends_there() {
    let dir = tempfile::tempdir().unwrap();
    let mut run = Run::start(dir.path(), WEEK, 100);
    run.watch(0..=5, &[(1, 0)]);
    run.history.detach("yard");
    run.memory = run.history.attach("yard", memory(10, 100_000));
    run.watch(100..=105, &[]);
    drop(run);
    assert_eq!(Run::start(dir.path(), WEEK, 100).window(0, 105).tracks[0].stay, span(0, 5));
}

#[test]
fn an_erasure_that_a_backup_holds_up_takes_nothing_seen_meanwhile() {
    let dir = tempfile::tempdir().unwrap();
    let mut run = Run::start(dir.path(), WEEK, 100);
    run.watch(0..=5, &[(1, 0)]);
    let backup = Connection::open(run.history.path()).unwrap();
    backup
        .execute_batch("INSERT INTO erasures VALUES (1, NULL, 0, 99999999); BEGIN; SELECT count(*) FROM tracks")
        .unwrap();
    run.watch(6..=12, &[]);
    assert_eq!(run.rows("erasures"), 1);
    drop(backup);
    run.watch(13..=13, &[]);
    assert_eq!((run.rows("erasures"), run.rows("tracks"), run.window(0, 13).watched), (0, 0, vec![span(7, 13)]));
}

#[test]
fn weeks_of_running_level_off_in_ram_and_on_disk() {
    for (retention, megabytes, is_capped) in [(WEEK / 7, 100, false), (WEEK, 1, true)] {
        let dir = tempfile::tempdir().unwrap();
        let mut run = Run::start(dir.path(), retention, megabytes);
        let sizes = Vec::from_iter((0..21u32).map(|day| {
            for visit in 0..24 {
                let second = 3600 * (24 * day + visit);
                run.watch(second..=second + 2, &[(second.into(), second)]);
            }
            (run.memory.lock().usage().bytes as f64, run.history.path().metadata().unwrap().len() as f64)
        }));
        let (early, late) = (sizes[7], sizes[20]);
        assert!(late.0 < 1.1 * early.0 && late.1 < 1.1 * early.1 && late.1 < 1.1e6, "{sizes:?}");
        let kept = run.window(0, 21 * 24 * 3600);
        assert_eq!(kept.began.unwrap() > file_time(f64::from(21 * 24 * 3600) - retention as f64), is_capped);
        assert!(
            kept.tracks.len() >= 24
                && kept.tracks.len() as i64 == run.rows("tracks")
                && described(&kept).ends_with("true")
        );
    }
}

#[test]
fn the_cap_takes_old_pictures_before_it_takes_any_track() {
    let dir = tempfile::tempdir().unwrap();
    let mut run = Run::start(dir.path(), WEEK, 2);
    for second in 0..60 {
        run.see(Observation {
            snapshot: Some(vec![0; 100_000].into()),
            ..observation(second, &[(second.into(), second)])
        });
    }
    let kept = run.window(0, 60);
    let pictured = Vec::from_iter(
        kept.tracks
            .iter()
            .map(|track| (kept.has_picture_of(&track.last), track.last.snapshot.as_ref().unwrap().get().is_some())),
    );
    assert!(
        pictured.len() == 60 && pictured[..30] == [(false, false); 30] && pictured[55..] == [(true, true); 5],
        "{pictured:?}"
    );
    assert!(run.history.database().unwrap().bytes().unwrap() < 2_200_000);
}

#[test]
fn an_erased_span_is_gone_from_ram_and_from_every_byte_of_the_files() {
    let dir = tempfile::tempdir().unwrap();
    let mut run = Run::start(dir.path(), WEEK, 100);
    run.watch(0..=9, &[(1, 0)]);
    for second in 10..=19 {
        run.see(Observation {
            snapshot: Some(b"private ".repeat(2000).into()),
            ..observation(second, &[(1, 0), (2, 10)])
        });
    }
    run.watch(20..=30, &[(1, 0)]);
    let is_on_disk = || {
        let files = dir.path().read_dir().unwrap().map(|entry| std::fs::read(entry.unwrap().path()).unwrap());
        files.into_iter().any(|bytes| bytes.windows(8).any(|word| word == b"private "))
    };
    assert!(is_on_disk());

    let erasure = |camera: &str| Erasure { camera: Some(camera.into()), span: span(10, 19) }.carry_out(dir.path());
    assert!(format!("{:#}", erasure("attic").unwrap_err()).contains("it has: yard"));
    std::thread::scope(|scope| {
        let asker = scope.spawn(|| erasure("yard").unwrap());
        while !asker.is_finished() {
            run.history.keep(file_time(30.0), || {});
        }
    });
    assert!(!is_on_disk() && run.memory.lock().erasures() == 1);
    let (whole, erased) = (run.window(0, 30), run.window(10, 19));
    assert!(erased.tracks.is_empty() && erased.shots.is_empty() && erased.watched.is_empty());
    assert!(whole.tracks.len() == 1 && whole.shots.len() == 21 && described(&whole).ends_with("true"));
    assert!(whole.tracks[0].portraits.iter().all(|portrait| !span(10, 19).contains(portrait.view.time)));

    drop(run);
    Erasure { camera: None, span: span(0, 99) }.carry_out(dir.path()).unwrap();
    let mut run = Run::start(dir.path(), WEEK, 100);
    assert_eq!(["coverage", "tracks", "shots", "embeddings", "snapshots"].map(|table| run.rows(table)), [0; 5]);
}

#[test]
fn a_step_of_the_clock_moves_this_runs_memories_and_no_others() {
    let dir = tempfile::tempdir().unwrap();
    Run::start(dir.path(), WEEK, 100).watch(0..=5, &[(1, 0)]);
    let mut run = Run::start(dir.path(), WEEK, 100);
    run.watch(5000..=5005, &[(1, 5000)]);
    run.memory.lock().redate(file_time(4999.0), SignedDuration::from_secs(-3600));
    run.watch(1406..=1410, &[(1, 1400)]);
    let seen = run.window(0, 1410);
    assert_eq!(seen.watched, [span(0, 5), span(1400, 1410)]);
    assert_eq!(Vec::from_iter(seen.tracks.iter().map(|track| track.stay)), seen.watched);
    let before = described(&seen);
    drop(run);
    assert_eq!(described(&Run::start(dir.path(), WEEK, 100).window(0, 1410)), before);
}

#[test]
fn a_clock_that_leaps_ahead_expires_nothing_unless_it_stays_there() {
    const YEAR: u32 = 365 * 24 * 3600;
    let dir = tempfile::tempdir().unwrap();
    Run::start(dir.path(), WEEK, 100).watch(0..=5, &[(1, 0)]);
    let mut run = Run::start(dir.path(), WEEK, 100);
    run.watch(YEAR..=YEAR + 90, &[]);
    run.memory.lock().redate(file_time(YEAR.into()), SignedDuration::from_secs(100 - i64::from(YEAR)));
    run.watch(191..=192, &[]);
    let seen = run.window(0, 192);
    assert_eq!((seen.tracks[0].stay, seen.watched), (span(0, 5), vec![span(0, 5), span(100, 192)]));

    for (second, tracks) in [(YEAR, 1), (YEAR + 599, 1), (YEAR + 600, 0)] {
        run.history.keep(file_time(second.into()), || {});
        assert_eq!(run.rows("tracks"), tracks);
    }
}

#[test]
fn damage_met_while_running_sets_the_file_aside_and_saves_what_ram_has() {
    let dir = tempfile::tempdir().unwrap();
    let mut run = Run::start(dir.path(), WEEK, 100);
    run.watch(0..=5, &[(1, 0)]);
    run.watch(6..=40, &[]);
    let garbling = Connection::open(run.history.path()).unwrap();
    garbling.execute("UPDATE embeddings SET halves = x'00'", []).unwrap();
    drop(garbling);
    assert!(described(&run.window(0, 40)).ends_with("false"));

    run.watch(41..=42, &[]);
    assert!(!schema::copies_of(&run.history.path()).is_empty());
    drop(run);
    let seen = Run::start(dir.path(), WEEK, 100).window(0, 42);
    assert!(seen.tracks[0].stay == span(0, 5) && seen.coverage() == 1.0 && described(&seen).ends_with("true"));
}

#[test]
fn an_older_version_is_backed_up_and_migrated_and_a_newer_one_is_left_untouched() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join(FILE);
    Run::start(dir.path(), WEEK, 100).watch(0..=5, &[(1, 0)]);
    let version_and_tracks = |path: &Path| -> (i64, i64) {
        let query = "SELECT user_version, (SELECT count(*) FROM tracks) FROM pragma_user_version";
        Connection::open(path).unwrap().query_row(query, [], |row| Ok((row.get(0)?, row.get(1)?))).unwrap()
    };
    let (current, with) = (schema::STEPS.len() as i64, |step| [schema::STEPS, &[step]].concat());
    assert!(schema::open(&path, &with("DELETE FROM tracks; NONSENSE")).is_err());
    assert_eq!(version_and_tracks(&path), (current, 1));
    schema::open(&path, &with("ALTER TABLE tracks ADD COLUMN mood TEXT")).unwrap();
    let backup = schema::copies_of(&path).remove(0);
    assert_eq!([version_and_tracks(&path), version_and_tracks(&backup)], [(current + 1, 1), (current, 1)]);
    assert!([&path, &backup].iter().all(|file| file.metadata().unwrap().permissions().mode() & 0o077 == 0));

    let before = std::fs::read(&path).unwrap();
    let refusal = History::open(dir.path(), config::History::default()).err().unwrap();
    assert!(format!("{refusal:#}").contains("from a newer eyewitness") && std::fs::read(&path).unwrap() == before);

    File::options().write(true).open(&path).unwrap().write_all_at(&[7; 100], 0).unwrap();
    assert_eq!(Run::start(dir.path(), WEEK, 100).window(0, 5).tracks.len(), 0);
}

/// The file was written by the version that it is named for, from a dog seen in seconds 0 to 3. It must never be made again.
#[test]
fn each_released_version_opens_whole() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join(FILE), include_bytes!("../../../tests/reference/history-1.sqlite3")).unwrap();
    let seen = Run::start(dir.path(), WEEK, 100).window(0, 3);
    let dog = &seen.tracks[0];
    assert_eq!((dog.label.name(), dog.stay, dog.concepts.len(), seen.coverage()), ("dog", span(0, 3), 2, 1.0));
    assert_eq!((dog.portraits[0].embedding(), seen.shots[3].whole.embedding()), (axis(1), axis(0)));
    assert_eq!(dog.last.snapshot.as_ref().unwrap().get().unwrap().len(), 1000);
}

proptest! {
    #![proptest_config(crate::testing::seeded(25))]

    #[test]
    fn what_is_read_back_from_disk_is_what_was_in_ram(
        steps in prop::collection::vec((1..8u32, any::<[bool; 4]>(), 0.1..0.9f32), 1..50),
    ) {
        let dir = tempfile::tempdir().unwrap();
        let (mut run, mut second, mut dogs) = (Run::start(dir.path(), WEEK, 100), 0, Vec::new());
        for (id, (gap, [comes, goes, is_rejected, is_surveyed], across)) in (0..).zip(steps) {
            second += gap;
            let gone = (dogs.len() == 4 || (goes && !dogs.is_empty())).then(|| dogs.remove(0));
            dogs.extend(comes.then_some((id, second)));
            let mut seen = observation(second, &dogs);
            seen.rejected.extend(gone.filter(|_| is_rejected).map(|(id, _)| id));
            seen.sightings.iter_mut().skip(1).for_each(|dog| dog.rect = crate::picture::Rect::around([across, 0.5], [0.1, 0.1]));
            seen.sightings.iter_mut().filter(|_| !comes).for_each(|dog| dog.portrait = None);
            seen.scene.iter_mut().for_each(|scene| scene.tiles = is_surveyed.then(|| vec![axis(id as usize); 6]));
            run.see(seen);
        }
        let before = described(&run.window(0, second));
        drop(run);
        prop_assert_eq!(described(&Run::start(dir.path(), WEEK, 100).window(0, second)), before);
    }
}
