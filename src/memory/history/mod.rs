//! The cameras' memories on disk, in one SQLite file. Whatever goes wrong with it, watching and answering go on.

mod archive;
mod database;
mod erasure;
mod records;
mod schema;
mod trimmer;

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

pub use archive::{Archive, Bulk};
pub use erasure::Erasure;

use super::saving::{Changes, Ledger};
use super::{Memory, SharedMemory};
use crate::config;
use crate::metrics::METRICS;
use database::Database;
use schema::{Damaged, Newer, is_damage};
use trimmer::Trimmer;

const FILE: &str = "history.sqlite3";
const ERASING_A_TURN: Duration = Duration::from_millis(500);
const LONGEST_LOG: u64 = 4_000_000;

#[derive(Debug, thiserror::Error)]
#[error("another eyewitness is keeping its history there; give each its own `state_dir`")]
struct InUse;

pub struct History {
    dir: PathBuf,
    retention: SignedDuration,
    trimmer: Trimmer,
    archive: Arc<Archive>,
    lock: Option<File>,
    database: Option<Database>,
    memories: BTreeMap<String, SharedMemory>,
    /// The file has more than the memories do, since it could not be read, or they had to shed.
    is_ahead: bool,
    /// The erasure in hand, when it was taken up, and whether only the log is left.
    erasing: Option<(i64, Timestamp, bool)>,
    fault: Option<String>,
}

/// On the folder, which no restore or repair replaces. `None` if another process has it.
fn try_lock(dir: &Path) -> Result<Option<File>> {
    let folder = File::open(dir)?;
    match folder.try_lock() {
        Ok(()) => Ok(Some(folder)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

impl History {
    /// Fails only where going on would do harm: for a newer version's file, or another daemon's.
    pub fn open(dir: &Path, settings: config::History) -> Result<Self> {
        let mut history = Self {
            dir: dir.into(),
            retention: settings.retention.0,
            trimmer: Trimmer::new(settings),
            archive: Archive::new(dir.join(FILE)).into(),
            lock: None,
            database: None,
            memories: BTreeMap::new(),
            is_ahead: false,
            erasing: None,
            fault: None,
        };
        match history.database().map(|_| ()) {
            Err(error) if error.is::<Newer>() || error.is::<InUse>() => {
                return Err(error.context(format!("cannot use {}", history.path().display())));
            }
            Err(error) => history.suffer(error),
            Ok(()) => {}
        }
        Ok(history)
    }

    pub fn archive(&self) -> Arc<Archive> {
        self.archive.clone()
    }

    /// Why nothing is being saved.
    pub fn fault(&self) -> Option<&str> {
        self.fault.as_deref()
    }

    /// The last moment that it has of any camera.
    pub fn latest(&mut self) -> Option<Timestamp> {
        Some(self.database.as_ref()?.extent().ok()??.to)
    }

    /// Fills a camera's empty memory with its past, and keeps it saved from now on.
    pub fn attach(&mut self, camera: &str, mut memory: Memory) -> SharedMemory {
        memory.ledger = Some(Ledger::new(self.archive.clone(), self.retention));
        memory.disconnect();
        let archive = self.archive.clone();
        match self.database().and_then(|database| database.load(camera, &archive, &memory.filter)) {
            Ok(contents) => memory.restore(contents),
            Err(error) => self.suffer(error),
        }
        self.memories.entry(camera.into()).insert_entry(Arc::new(Mutex::new(memory))).get().clone()
    }

    /// Its past stays on disk for the retention.
    pub fn detach(&mut self, camera: &str) {
        if let Err(error) = self.save() {
            self.suffer(error);
        }
        self.memories.remove(camera);
    }

    /// Saves what is new, erases what is asked, and trims what is old.
    pub fn keep(&mut self, now: Timestamp, on_erased: impl Fn()) {
        match self.try_to_keep(now, on_erased) {
            Ok(()) if self.fault.take().is_some() => tracing::info!("the history is being saved again"),
            Ok(()) => {}
            Err(error) => self.suffer(error),
        }
    }

    fn try_to_keep(&mut self, now: Timestamp, on_erased: impl Fn()) -> Result<()> {
        ensure!(!self.archive.take_damage(), Damaged);
        // SQLite would go on writing to a file that someone has deleted.
        ensure!(self.database.is_none() || self.path().try_exists()?, Damaged);
        self.database()?;
        if let Some(database) = &self.database {
            // RAM has let go of what the wrong time made look old.
            self.is_ahead |= self.trimmer.note_time(database, now)?;
        }
        let saved = self.save();
        // Trimming may be what makes room on a full disk. But rows that have yet to be redated would look old.
        if !self.memories.values().any(|memory| memory.lock().has_unsaved_step()) {
            self.trim(now)?;
        }
        saved?;
        self.erase(now, on_erased)?;
        if self.is_ahead {
            self.rewrite(None)?;
            self.is_ahead = false;
        }
        // Readers that never pause would keep the log from ever starting over.
        if self.dir.join(format!("{FILE}-wal")).metadata().is_ok_and(|log| log.len() > LONGEST_LOG) {
            self.archive.clone().while_closed(|| self.database()?.empty_log())?;
        }
        Ok(())
    }

    /// Takes the oldest erasure a step further. A large one takes many turns, between which saving goes on.
    fn erase(&mut self, now: Timestamp, on_erased: impl Fn()) -> Result<()> {
        let Some((id, mut erasure)) = self.database()?.next_erasure()? else { return Ok(()) };
        // What is seen from here on was not there to be asked about.
        let (_, until, is_applied) = self.erasing.filter(|(begun, ..)| *begun == id).unwrap_or((id, now, false));
        self.erasing = Some((id, until, is_applied));
        erasure.span.to = erasure.span.to.min(until);
        if !is_applied && erasure.span.from <= erasure.span.to {
            let began = Instant::now();
            while self.database()?.erase_some(&erasure)? {
                if began.elapsed() > ERASING_A_TURN {
                    return Ok(());
                }
            }
            self.rewrite(Some(&erasure))?;
            on_erased();
            self.erasing = Some((id, until, true));
        }
        self.archive.clone().while_closed(|| self.database()?.finish_erasure(id).map(drop))
    }

    fn path(&self) -> PathBuf {
        self.dir.join(FILE)
    }

    fn database(&mut self) -> Result<&mut Database> {
        if self.lock.is_none() {
            crate::state::make_private(&self.dir)?;
            self.lock = Some(try_lock(&self.dir)?.context(InUse)?);
        }
        let database = self.database.take().map_or_else(|| Database::open(&self.path()), Ok)?;
        Ok(self.database.insert(database))
    }

    fn save(&mut self) -> Result<()> {
        let memories = self.memories.clone();
        let changes = Vec::from_iter(memories.values().map(|memory| memory.lock().changes()));
        self.write(&changes)?;
        memories.values().zip(&changes).for_each(|(memory, changes)| memory.lock().note_saved(changes));
        Ok(())
    }

    fn write(&mut self, changes: &[Changes]) -> Result<()> {
        let cameras = Vec::from_iter(self.memories.keys().cloned());
        self.archive.catch_up();
        self.database()?.save(cameras.iter().map(String::as_str).zip(changes))?;
        self.archive.catch_up();
        Ok(())
    }

    /// With every memory held still: saves them, erases, and fills them again from the file.
    fn rewrite(&mut self, erasure: Option<&Erasure>) -> Result<()> {
        let (memories, archive) = (self.memories.clone(), self.archive.clone());
        let mut held = Vec::from_iter(memories.iter().map(|(camera, memory)| (camera, memory.lock())));
        let changes = Vec::from_iter(held.iter().map(|(_, memory)| memory.changes()));
        self.write(&changes)?;
        held.iter_mut().zip(&changes).for_each(|((_, memory), changes)| memory.note_saved(changes));
        let database = self.database()?;
        erasure.map(|erasure| database.erase(erasure)).transpose()?;
        archive.catch_up();
        for (camera, memory) in &mut held {
            let contents = database.load(camera, &archive, &memory.filter)?;
            memory.restore(contents);
            if erasure.is_some_and(|erasure| erasure.camera.as_ref().is_none_or(|erased| erased == *camera)) {
                memory.note_erasure();
            }
        }
        Ok(())
    }

    fn trim(&mut self, now: Timestamp) -> Result<()> {
        self.database()?;
        let (Some(database), trimmer) = (&mut self.database, &mut self.trimmer) else { return Ok(()) };
        if let Some(horizon) = trimmer.trim(database, &self.archive, now)? {
            self.memories.values().for_each(|memory| memory.lock().forget_before(horizon));
        }
        Ok(())
    }

    fn suffer(&mut self, error: anyhow::Error) {
        let path = self.path();
        let error = match is_damage(&error) {
            true => match self.start_afresh() {
                Ok(aside) => {
                    METRICS.history_damaged.inc();
                    return tracing::error!(
                        "the history is damaged ({error:#}); what there was of it is set aside as {}, and a new one begun from memory",
                        aside.display()
                    );
                }
                Err(failure) => anyhow!("{error:#}, and {failure:#}"),
            },
            false => error,
        };
        let fault = format!("cannot keep the history in {}: {error:#}", path.display());
        if self.fault.is_none() {
            tracing::error!("{fault}; answering from memory until it can");
        }
        (self.fault, self.is_ahead) = (Some(fault), true);
        self.memories.values().for_each(|memory| memory.lock().shed_unsaved());
    }

    fn start_afresh(&mut self) -> Result<PathBuf> {
        let (database, path) = (self.database.take(), self.path());
        let aside = self.archive.while_closed(|| {
            database.into_iter().for_each(Database::abandon);
            schema::set_aside(&path)
        })?;
        // The folder itself may be what has gone.
        (self.lock, self.erasing) = (None, None);
        self.memories.values().for_each(|memory| memory.lock().salvage());
        Ok(aside)
    }
}

impl Drop for History {
    fn drop(&mut self) {
        // The last connection to close tidies the log away, which a reader may not do.
        self.archive.while_closed(|| self.database = None);
    }
}

#[cfg(test)]
mod tests;
