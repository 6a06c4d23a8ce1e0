//! Opens the database, and brings an older one up to date.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, OpenFlags};

/// Step N makes version N + 1 of version N. A released step never changes, and nor do the records of `records.rs`
/// without a step that rewrites them. Times are milliseconds since 1970.
pub(super) const STEPS: &[&str] = &["
    CREATE TABLE IF NOT EXISTS coverage (
        camera TEXT NOT NULL, began INTEGER NOT NULL, ended INTEGER NOT NULL, PRIMARY KEY (camera, began)
    ) STRICT, WITHOUT ROWID;
    -- One with no end was in view when its camera's coverage ended.
    CREATE TABLE IF NOT EXISTS tracks (
        id INTEGER PRIMARY KEY, camera TEXT NOT NULL, label TEXT NOT NULL, began INTEGER NOT NULL, ended INTEGER,
        record BLOB NOT NULL
    ) STRICT;
    CREATE TABLE IF NOT EXISTS shots (
        id INTEGER PRIMARY KEY, camera TEXT NOT NULL, time INTEGER NOT NULL, survey INTEGER NOT NULL, record BLOB NOT NULL
    ) STRICT;
    CREATE TABLE IF NOT EXISTS embeddings (id INTEGER PRIMARY KEY, owner INTEGER NOT NULL, time INTEGER NOT NULL, halves BLOB NOT NULL) STRICT;
    CREATE TABLE IF NOT EXISTS snapshots (
        id INTEGER PRIMARY KEY, camera TEXT NOT NULL, time INTEGER NOT NULL, jpeg BLOB NOT NULL
    ) STRICT;
    -- What `eyewitness forget` has asked for. No camera means all.
    CREATE TABLE IF NOT EXISTS erasures (
        id INTEGER PRIMARY KEY AUTOINCREMENT, camera TEXT, began INTEGER NOT NULL, ended INTEGER NOT NULL
    ) STRICT;
    CREATE INDEX IF NOT EXISTS tracks_by_end ON tracks (ended);
    CREATE INDEX IF NOT EXISTS shots_by_time ON shots (time);
    CREATE INDEX IF NOT EXISTS snapshots_by_time ON snapshots (time);
    CREATE INDEX IF NOT EXISTS embeddings_by_owner ON embeddings (owner);
    CREATE TRIGGER IF NOT EXISTS track_goes AFTER DELETE ON tracks BEGIN DELETE FROM embeddings WHERE owner = old.id; END;
    CREATE TRIGGER IF NOT EXISTS shot_goes AFTER DELETE ON shots BEGIN DELETE FROM embeddings WHERE owner = old.id; END;
"];

/// With a write-ahead log, a commit outlasts a kill without a sync, and a power cut loses commits but never the file.
const SETTINGS: &str = "
    PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
    PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 2000000; PRAGMA temp_store = MEMORY;";

/// A larger file is not read through at each start. Damage in it is found when that part is wanted.
const MOST_BYTES_CHECKED: u64 = 200_000_000;

#[derive(Debug, thiserror::Error)]
#[error("its contents are damaged")]
pub(super) struct Damaged;

#[derive(Debug, thiserror::Error)]
#[error(
    "it is version {0} of the history, from a newer eyewitness, and has been left untouched; upgrade, or set another `state_dir`"
)]
pub(super) struct Newer(u32);

pub(super) fn is_damage(error: &anyhow::Error) -> bool {
    let of_sqlite = |error: &rusqlite::Error| match error.sqlite_error_code() {
        Some(code) => [ErrorCode::DatabaseCorrupt, ErrorCode::NotADatabase].contains(&code),
        None => matches!(error, rusqlite::Error::InvalidColumnType(..) | rusqlite::Error::Utf8Error(..)),
    };
    error.is::<Damaged>() || error.downcast_ref().is_some_and(of_sqlite)
}

/// SQLite gives its other files this one's mode.
fn create_private(path: &Path) -> std::io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}

pub(super) fn reading(path: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)
}

/// Its version, which this program knows.
fn version_of(path: &Path, steps: &[&str]) -> Result<usize> {
    let version: u32 = reading(path)?.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(version as usize <= steps.len(), Newer(version));
    Ok(version as usize)
}

/// For a second process, beside the one that keeps the history.
pub(super) fn visit(path: &Path) -> Result<Connection> {
    version_of(path, STEPS)?;
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(60))?;
    Ok(connection)
}

pub(super) fn open(path: &Path, steps: &[&str]) -> Result<Connection> {
    let version = if path.try_exists()? { version_of(path, steps)? } else { create_private(path).map(|_| 0)? };
    if path.metadata()?.len() <= MOST_BYTES_CHECKED {
        let verdict: String = reading(path)?.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        ensure!(verdict == "ok", Damaged);
    }
    let mut connection = Connection::open(path)?;
    connection.execute_batch(SETTINGS)?;
    if version < steps.len() {
        if connection.query_row("SELECT count(*) > 0 FROM sqlite_schema", [], |row| row.get(0))? {
            back_up(&connection, &beside(path, &format!("version-{version}")))
                .context("cannot back it up before migrating")?;
        }
        let migration = connection.transaction()?;
        steps[version..].iter().try_for_each(|step| migration.execute_batch(step))?;
        migration.pragma_update(None, "user_version", steps.len() as u32)?;
        migration.commit()?;
    }
    Ok(connection)
}

fn back_up(connection: &Connection, copy: &Path) -> Result<()> {
    let file = create_private(copy)?;
    if let Err(error) = connection.execute("VACUUM INTO ?1", [copy.to_str().context("its path is not UTF-8")?]) {
        std::fs::remove_file(copy)?;
        return Err(error.into());
    }
    tracing::info!("migrating the history; the old version is kept as {}", copy.display());
    Ok(file.sync_all()?)
}

/// Renames a damaged database, with its log, and returns the new name. It must not be open.
pub(super) fn set_aside(path: &Path) -> Result<PathBuf> {
    let aside = beside(path, "damaged");
    for ending in ["-wal", "-shm", ""] {
        let [from, to] =
            [path, &aside].map(|path| PathBuf::from([path.as_os_str(), ending.as_ref()].join("".as_ref())));
        if from.try_exists()? {
            std::fs::rename(&from, to).with_context(|| format!("cannot set {} aside", from.display()))?;
        }
    }
    Ok(aside)
}

fn beside(path: &Path, kind: &str) -> PathBuf {
    path.with_added_extension(format!("{kind}-{}", Timestamp::now().strftime("%Y%m%dT%H%M%S%3fZ")))
}

/// Backups and damaged files, which are never deleted.
pub(super) fn copies_of(path: &Path) -> Vec<PathBuf> {
    let entries = path.parent().and_then(|dir| dir.read_dir().ok()).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|other| other.with_extension("") == path).collect()
}
