//! `eyewitness forget`. The request is left in the database, for whichever process keeps the history to carry out.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rusqlite::params;

use super::database::Database;
use super::records::millis_of;
use super::{FILE, schema, try_lock};
use crate::clock::Span;

const PATIENCE: Duration = Duration::from_secs(600);

pub struct Erasure {
    /// `None` is every camera.
    pub camera: Option<String>,
    pub span: Span,
}

impl Erasure {
    /// Returns once it is gone from the disk, and from the RAM of a daemon that is running. The result is the copies
    /// of the database that were left alone.
    pub fn carry_out(&self, state_dir: &Path) -> Result<Vec<PathBuf>> {
        let path = state_dir.join(FILE);
        path.metadata().with_context(|| {
            format!("there is no history to be read at {}; check `state_dir`, or use sudo", path.display())
        })?;
        self.erase_in(state_dir, &path).with_context(|| format!("cannot erase in {}", path.display()))?;
        Ok(schema::copies_of(&path))
    }

    fn erase_in(&self, state_dir: &Path, path: &Path) -> Result<()> {
        let (file, connection) = (path.metadata()?, schema::visit(path)?);
        if let Some(camera) = &self.camera {
            let mut query = connection.prepare("SELECT DISTINCT camera FROM coverage ORDER BY camera")?;
            let known: Vec<String> = query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
            ensure!(
                known.contains(camera),
                "it has nothing from a camera called {camera:?}; it has: {}",
                known.join(", ")
            );
        }
        let [from, to] = millis_of(self.span);
        connection.execute(
            "INSERT INTO erasures (camera, began, ended) VALUES (?1, ?2, ?3)",
            params![self.camera, from, to],
        )?;
        let (id, began) = (connection.last_insert_rowid(), Instant::now());
        while connection.query_row("SELECT count(*) > 0 FROM erasures WHERE id = ?1", [id], |row| row.get(0))? {
            if let Some(_lock) = try_lock(state_dir)? {
                let mut database = Database::open(path)?;
                if let Some((id, erasure)) = database.next_erasure()? {
                    while database.erase_some(&erasure)? {}
                    database.erase(&erasure)?;
                    ensure!(database.finish_erasure(id)?, "another program is reading it; close that, and try again");
                }
            }
            let is_same_file = path.metadata().is_ok_and(|now| now.ino() == file.ino());
            ensure!(is_same_file, "it was found damaged and set aside meanwhile; try again, for the new one");
            ensure!(
                began.elapsed() < PATIENCE || try_lock(state_dir)?.is_some(),
                "the daemon has not done it yet, and will when it can; see its log, and close any program that is reading the history"
            );
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }
}
