//! Every change to the database. Each is one transaction.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};

use super::archive::to_halves;
use super::records::{Millis, ShotRecord, TrackRecord, decode, millis_of, span_of, time_at};
use super::{Archive, Erasure, schema};
use crate::clock::Span;
use crate::knowledge::ConceptFilter;
use crate::memory::kept::keep_ids_above;
use crate::memory::saving::{Changes, Contents};

const END_OPEN_TRACKS: &str = "UPDATE tracks SET ended = max(began, coalesce(
    (SELECT max(ended) FROM coverage WHERE coverage.camera = tracks.camera), began)) WHERE ended IS NULL";

/// rusqlite's own.
const USUAL_PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Database(Connection);

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = schema::open(path, schema::STEPS)?;
        for table in ["tracks", "shots", "embeddings", "snapshots"] {
            keep_ids_above(
                connection.query_row(&format!("SELECT coalesce(max(id), 0) FROM {table}"), [], |row| row.get(0))?,
            );
        }
        connection.execute(END_OPEN_TRACKS, [])?;
        Ok(Self(connection))
    }

    /// Closing it as usual would copy the log into the file, and delete the log.
    pub fn abandon(self) {
        let _ = self.0.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    }

    fn change(&mut self, change: impl FnOnce(&Transaction) -> Result<()>) -> Result<()> {
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        change(&transaction)?;
        Ok(transaction.commit()?)
    }

    pub fn load(&self, camera: &str, archive: &Arc<Archive>, filter: &ConceptFilter) -> Result<Contents> {
        self.0.execute(&format!("{END_OPEN_TRACKS} AND camera = ?1"), [camera])?;
        let mut contents = Contents::default();
        let each = |query: &str, take: &mut dyn FnMut(&rusqlite::Row) -> Result<()>| {
            let mut statement = self.0.prepare(query)?;
            let mut rows = statement.query([camera])?;
            while let Some(row) = rows.next()? {
                take(row)?;
            }
            anyhow::Ok(())
        };
        each("SELECT began, ended FROM coverage WHERE camera = ?1 ORDER BY began", &mut |row| {
            contents.coverage.push(span_of([row.get(0)?, row.get(1)?])?);
            Ok(())
        })?;
        each("SELECT id, began, ended, record FROM tracks WHERE camera = ?1", &mut |row| {
            let stay = span_of([row.get(1)?, row.get(2)?])?;
            let record: Vec<u8> = row.get(3)?;
            contents.tracks.push(decode::<TrackRecord>(&record)?.restore(row.get(0)?, stay, archive, filter)?.into());
            Ok(())
        })?;
        each("SELECT id, survey, time, record FROM shots WHERE camera = ?1 ORDER BY time", &mut |row| {
            let (keys, record): (_, Vec<u8>) = ([row.get(0)?, row.get(1)?, row.get(2)?], row.get(3)?);
            let previous = contents.shots.last().map(|shot| &**shot);
            contents.shots.push(decode::<ShotRecord>(&record)?.restore(keys, previous, archive, filter)?.into());
            Ok(())
        })?;
        Ok(contents)
    }

    pub fn save<'a>(&mut self, cameras: impl IntoIterator<Item = (&'a str, &'a Changes)>) -> Result<()> {
        self.change(|transaction| {
            cameras.into_iter().try_for_each(|(camera, changes)| save(transaction, camera, changes))
        })
    }

    /// The first and last moments of coverage.
    pub fn extent(&self) -> Result<Option<Span>> {
        let ends = |row: &rusqlite::Row| Ok(row.get::<_, Option<Millis>>(0)?.zip(row.get(1)?));
        let ends = self.0.query_row("SELECT min(began), max(ended) FROM coverage", [], ends)?;
        ends.map(|ends| span_of(ends.into())).transpose()
    }

    pub fn bytes(&self) -> Result<u64> {
        let query = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        Ok(self.0.prepare_cached(query)?.query_row([], |row| row.get::<_, i64>(0))? as u64)
    }

    /// The time before which there are this many snapshots, if there are more.
    pub fn time_after_snapshots(&self, count: u32) -> Result<Option<Timestamp>> {
        let query = "SELECT time FROM snapshots ORDER BY time LIMIT 1 OFFSET ?1";
        self.0.query_row(query, [count], |row| row.get(0)).optional()?.map(time_at).transpose()
    }

    /// The same for the shots that are not kept merely for standing at the start of coverage.
    pub fn time_after_shots(&self, count: u32) -> Result<Option<Timestamp>> {
        let query =
            "SELECT time FROM shots WHERE time >= (SELECT min(began) FROM coverage) ORDER BY time LIMIT 1 OFFSET ?1";
        self.0.query_row(query, [count], |row| row.get(0)).optional()?.map(time_at).transpose()
    }

    /// An estimate of all but the snapshots.
    pub fn bytes_of_facts(&self) -> Result<u64> {
        let query = "SELECT 2500 * (SELECT count(*) FROM embeddings) + 1000 * (SELECT count(*) FROM tracks)";
        Ok(self.0.query_row(query, [], |row| row.get::<_, i64>(0))? as u64)
    }

    pub fn forget_snapshots_before(&mut self, horizon: Timestamp) -> Result<()> {
        self.change(|transaction| {
            transaction.execute("DELETE FROM snapshots WHERE time < ?1", [horizon.as_millisecond()])?;
            release_free_pages(transaction)
        })
    }

    /// The shot that stands at the horizon is kept, with its survey, but not their pictures.
    pub fn forget_before(&mut self, horizon: Timestamp) -> Result<()> {
        self.change(|transaction| {
            for statement in [
                "DELETE FROM snapshots WHERE time < ?1",
                "DELETE FROM tracks WHERE ended < ?1",
                "DELETE FROM coverage WHERE ended < ?1",
                "UPDATE coverage SET began = ?1 WHERE began < ?1",
                "WITH standing AS (SELECT id, survey, max(time) FROM shots INDEXED BY shots_by_time
                    WHERE time < ?1 AND camera IN (SELECT camera FROM coverage) GROUP BY camera)
                 DELETE FROM shots WHERE time < ?1 AND id NOT IN (SELECT id FROM standing UNION SELECT survey FROM standing)",
            ] {
                transaction.prepare_cached(statement)?.execute([horizon.as_millisecond()])?;
            }
            release_free_pages(transaction)
        })
    }

    /// The oldest that has been asked for.
    pub fn next_erasure(&self) -> Result<Option<(i64, Erasure)>> {
        let mut query = self.0.prepare_cached("SELECT id, camera, began, ended FROM erasures ORDER BY id LIMIT 1")?;
        let row = query.query_row([], |row| Ok((row.get(0)?, row.get(1)?, [row.get(2)?, row.get(3)?]))).optional()?;
        row.map(|(id, camera, span)| Ok((id, Erasure { camera, span: span_of(span)? }))).transpose()
    }

    /// Deletes a batch of what lies wholly in the span, so that the log stays small. Returns whether there may be more.
    pub fn erase_some(&mut self, erasure: &Erasure) -> Result<bool> {
        const BATCH: usize = 200;
        let ([from, to], mut is_full) = (millis_of(erasure.span), false);
        self.change(|transaction| {
            for (table, is_within) in [
                ("snapshots", "time BETWEEN ?2 AND ?3"),
                ("shots", "time BETWEEN ?2 AND ?3"),
                ("tracks", "began >= ?2 AND ended BETWEEN ?2 AND ?3"),
            ] {
                let some =
                    format!("SELECT id FROM {table} WHERE camera = coalesce(?1, camera) AND {is_within} LIMIT {BATCH}");
                is_full |= transaction
                    .execute(&format!("DELETE FROM {table} WHERE id IN ({some})"), params![erasure.camera, from, to])?
                    == BATCH;
            }
            release_free_pages(transaction)
        })?;
        Ok(is_full)
    }

    /// All that is left of the span, and of what reaches into it.
    pub fn erase(&mut self, erasure: &Erasure) -> Result<()> {
        let erased @ [from, to] = millis_of(erasure.span);
        let (chosen, of_camera) = (params![erasure.camera, from, to], "camera = coalesce(?1, camera)");
        self.change(|transaction| {
            transaction.execute(END_OPEN_TRACKS, [])?;
            for statement in [
                format!("DELETE FROM snapshots WHERE {of_camera} AND time BETWEEN ?2 AND ?3"),
                format!("DELETE FROM shots WHERE {of_camera} AND time BETWEEN ?2 AND ?3"),
                format!(
                    "DELETE FROM embeddings WHERE owner IN (SELECT id FROM tracks WHERE {of_camera} AND began <= ?3 AND ended >= ?2)
                     AND time BETWEEN ?2 AND ?3"
                ),
                format!("INSERT INTO coverage SELECT camera, ?3 + 1, ended FROM coverage WHERE {of_camera} AND began <= ?3 AND ended > ?3"),
                format!("DELETE FROM coverage WHERE {of_camera} AND began BETWEEN ?2 AND ?3"),
                format!("UPDATE coverage SET ended = ?2 - 1 WHERE {of_camera} AND began <= ?3 AND ended >= ?2"),
            ] {
                transaction.execute(&statement, chosen)?;
            }
            let query = format!("SELECT id, began, ended, record FROM tracks WHERE {of_camera} AND began <= ?3 AND ended >= ?2");
            let mut query = transaction.prepare(&query)?;
            let rows = query.query_map(chosen, |row| Ok((row.get(0)?, [row.get(1)?, row.get(2)?], row.get(3)?)))?;
            for (id, stay, record) in rows.collect::<Result<Vec<(i64, _, Vec<u8>)>, _>>()? {
                let mut record: TrackRecord = decode(&record)?;
                match record.cut(stay, erased) {
                    Some([began, ended]) => transaction.execute(
                        "UPDATE tracks SET began = ?2, ended = ?3, record = ?4 WHERE id = ?1",
                        params![id, began, ended, postcard::to_stdvec(&record)?],
                    )?,
                    None => transaction.execute("DELETE FROM tracks WHERE id = ?1", [id])?,
                };
            }
            release_free_pages(transaction)
        })
    }

    /// Returns whether it could, which it cannot while another program is reading.
    pub fn empty_log(&self) -> Result<bool> {
        self.0.busy_timeout(Duration::ZERO)?;
        let is_blocked = self.0.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
        self.0.busy_timeout(USUAL_PATIENCE)?;
        Ok(!is_blocked?)
    }

    /// The log still has what was erased. Once that is empty, whoever asked can see that it is done.
    pub fn finish_erasure(&mut self, id: i64) -> Result<bool> {
        Ok(self.empty_log()? && self.0.execute("DELETE FROM erasures WHERE id = ?1", [id])? > 0)
    }
}

fn release_free_pages(transaction: &Transaction) -> Result<()> {
    // It frees a page for each row that is read.
    let mut vacuum = transaction.prepare_cached("PRAGMA incremental_vacuum")?;
    let mut pages = vacuum.raw_query();
    while pages.next()?.is_some() {}
    Ok(())
}

fn save(transaction: &Transaction, camera: &str, changes: &Changes) -> Result<()> {
    let run = |statement: &str, values: &[&dyn rusqlite::ToSql]| transaction.prepare_cached(statement)?.execute(values);
    for id in &changes.abandoned {
        run(&format!("{END_OPEN_TRACKS} AND id = ?1"), params![id])?;
    }
    for (since, by) in &changes.steps {
        let step = params![camera, since.as_millisecond(), by.as_millis() as i64];
        run("UPDATE snapshots SET time = time + ?3 WHERE camera = ?1 AND time >= ?2", step)?;
        run("UPDATE shots SET time = time + ?3 WHERE camera = ?1 AND time >= ?2", step)?;
        run("UPDATE coverage SET began = began + ?3, ended = ended + ?3 WHERE camera = ?1 AND began >= ?2", step)?;
        run(
            "UPDATE embeddings SET time = time + ?3 WHERE owner IN (SELECT id FROM tracks WHERE camera = ?1) AND time >= ?2",
            step,
        )?;
    }
    for id in &changes.rejected {
        run("DELETE FROM tracks WHERE id = ?1", params![id])?;
    }
    for track in &changes.contents.tracks {
        let [began, ended] = millis_of(track.stay);
        let record = postcard::to_stdvec(&TrackRecord::of(track, changes.last_view(track)))?;
        run(
            "INSERT INTO tracks VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET label = ?3, began = ?4, ended = ?5, record = ?6",
            params![track.id, camera, track.label.name(), began, (!changes.is_in_view(track)).then_some(ended), record],
        )?;
    }
    for shot in &changes.contents.shots {
        let row = params![
            shot.id,
            camera,
            shot.time().as_millisecond(),
            shot.survey,
            postcard::to_stdvec(&ShotRecord::of(shot))?
        ];
        run("INSERT OR IGNORE INTO shots VALUES (?1, ?2, ?3, ?4, ?5)", row)?;
    }
    for (owner, glimpse) in changes.glimpses() {
        if let Some((embedding, _)) = glimpse.embedding.unsaved() {
            let row = params![glimpse.embedding.id, owner, glimpse.view.time.as_millisecond(), to_halves(&embedding)];
            run("INSERT OR IGNORE INTO embeddings VALUES (?1, ?2, ?3, ?4)", row)?;
        }
    }
    for snapshot in changes.snapshots() {
        if let Some((jpeg, time)) = snapshot.unsaved() {
            let row = params![snapshot.id, camera, time.as_millisecond(), &jpeg[..]];
            run("INSERT OR IGNORE INTO snapshots VALUES (?1, ?2, ?3, ?4)", row)?;
        }
    }
    for [began, ended] in changes.contents.coverage.iter().copied().map(millis_of) {
        // The cap on size may have cut the run's start on disk, or the retention in RAM.
        let span = params![camera, began, ended];
        if run("UPDATE coverage SET ended = ?3 WHERE camera = ?1 AND began <= ?3 AND ended >= ?2", span)? == 0 {
            run("INSERT INTO coverage VALUES (?1, ?2, ?3)", span)?;
        }
    }
    Ok(())
}
