//! Downloads, verifies and prepares the pretrained models, and runs them on the chosen device.

mod catalog;
mod download;
mod graphs;
mod linear;
mod pretrained;
mod runtime;
mod seeded;
mod session;
mod shared;
mod tensors;
mod tokenizer;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::config::Precision;

pub use catalog::{BERT_TOKENIZER, BERT_WEIGHTS, CLIP_TOKENIZER, Download, ENCODERS, GPT2_TOKENIZER, GPT2_WEIGHTS};
pub use download::http_agent;
#[cfg(test)]
pub use graphs::constant_detector;
pub use graphs::{CLIP_IMAGE, CLIP_TEXT, DETECTOR, GraphRecipe, Ranges};
pub use linear::Linear;
pub use pretrained::{Norm, Table, pretrained};
pub use runtime::Runtime;
pub use session::{Array, Model, Port};
pub use shared::SharedModel;
pub use tensors::{save_in_half_precision, tensor_from};
pub use tokenizer::Tokenizer;

const SYSTEM_DIR: &str = "/var/cache/eyewitness";

/// The cache folder. Asking it for a file fetches or makes that file if it is missing.
#[derive(Clone, Debug)]
pub struct Store {
    dir: PathBuf,
    /// Holds stand-ins for the downloads, and goes with the last clone.
    seeded: Option<Arc<TempDir>>,
}

impl Store {
    /// The configured folder, else the service's if this user can read it, else this user's own.
    pub fn open(configured: Option<&Path>) -> Result<Self> {
        let dir = match configured {
            Some(dir) => dir.to_owned(),
            None if std::fs::read_dir(SYSTEM_DIR).is_ok() => SYSTEM_DIR.into(),
            None => dirs::cache_dir().context("this user has no home folder; set `models_dir`")?.join("eyewitness"),
        };
        std::fs::create_dir_all(&dir).with_context(|| format!("cannot create the models folder {}", dir.display()))?;
        Ok(Self { dir, seeded: None })
    }

    /// One that needs no network, and whose models give meaningless answers at the real ones' speed.
    pub fn seeded() -> Result<Self> {
        let dir = tempfile::tempdir().context("cannot make a temporary folder")?;
        Ok(Self { dir: dir.path().into(), seeded: Some(dir.into()) })
    }

    /// Each file that `precision` needs, and whether it is there.
    pub fn inventory(&self, precision: Precision) -> Vec<(String, bool)> {
        let names =
            catalog::ALL.map(Download::local_name).into_iter().chain(graphs::ALL.map(|recipe| recipe.file(precision)));
        names.map(|name| (name.clone(), self.dir.join(name).exists())).collect()
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn file(&self, download: &Download) -> Result<PathBuf> {
        if self.seeded.is_none() {
            discard_if_changed(&self.dir.join(download.local_name()), download.sha256)?;
        }
        self.ensure(&download.local_name(), |path| match self.seeded {
            Some(_) => seeded::write(download, path),
            None => download::fetch(download, &download.url(), path),
        })
    }

    pub fn graph(&self, recipe: &GraphRecipe, precision: Precision) -> Result<PathBuf> {
        let path = self.dir.join(recipe.file(precision));
        discard_if_changed(&path, &noted_hash(&path))?;
        self.ensure(&recipe.file(precision), |path| {
            let weights = self.file(recipe.weights)?;
            tracing::info!("writing {}", recipe.file(precision));
            let onnx = recipe.onnx(&map(&weights)?, precision)?;
            std::fs::write(path.with_extension("sha256"), hex::encode(Sha256::digest(&onnx)))?;
            write_whole(path, |file| Ok(file.write_all(&onnx)?))
        })
    }

    /// A slow result, kept under the hash of all that it depends on.
    pub fn remembered<T: Serialize + DeserializeOwned>(
        &self,
        kind: &str,
        inputs: &impl Serialize,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let hash = Sha256::digest(postcard::to_stdvec(&(ENCODERS, inputs))?);
        let path = self.ensure(&format!("{kind}/{}.bin", hex::encode(&hash[..12])), |path| {
            let bytes = postcard::to_stdvec(&compute()?)?;
            write_whole(path, |file| Ok(file.write_all(&bytes)?))
        })?;
        postcard::from_bytes(&std::fs::read(&path)?)
            .with_context(|| format!("{} is damaged; delete it", path.display()))
    }

    /// Checks every file against its hash, and fetches or makes those that are missing or altered.
    pub fn pull(&self, precision: Precision) -> Result<()> {
        for download in catalog::ALL {
            discard_if_altered(&self.dir.join(download.local_name()), download.sha256)?;
            self.file(download)?;
        }
        for recipe in graphs::ALL {
            let path = self.dir.join(recipe.file(precision));
            discard_if_altered(&path, &noted_hash(&path))?;
            self.graph(recipe, precision)?;
        }
        Ok(())
    }

    /// Takes the downloads from a copy of another store.
    pub fn copy_from(&self, folder: &Path) -> Result<()> {
        for download in catalog::ALL {
            let (name, source) = (download.local_name(), folder.join(download.local_name()));
            discard_if_altered(&self.dir.join(&name), download.sha256)?;
            self.ensure(&name, |path| {
                tracing::info!("copying {name}");
                ensure!(
                    download::sha256_of(&source)? == download.sha256,
                    "{} does not match its hash",
                    source.display()
                );
                write_whole(path, |file| Ok(std::io::copy(&mut File::open(&source)?, file).map(drop)?))
            })?;
        }
        Ok(())
    }

    fn ensure(&self, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let path = self.dir.join(name);
        if !path.exists() {
            let lock_path = path.with_added_extension("lock");
            let lock = std::fs::create_dir_all(path.parent().unwrap_or(&self.dir))
                .and_then(|()| File::create(&lock_path))
                .with_context(|| format!("cannot write in the models folder {}", self.dir.display()))?;
            lock.lock()?;
            // Another process may have made it while we waited.
            let made = if path.exists() { Ok(()) } else { make(&path) };
            if made.is_ok() {
                let _ = std::fs::remove_file(lock_path);
            }
            made?;
        }
        Ok(path)
    }
}

fn noted_hash(graph: &Path) -> String {
    std::fs::read_to_string(graph.with_extension("sha256")).unwrap_or_default()
}

/// Hashing every model would slow each start, so only one that has been written to since its last check is.
fn discard_if_changed(path: &Path, sha256: &str) -> Result<()> {
    let Ok(file) = path.metadata() else { return Ok(()) };
    let (note, stamp) =
        (path.with_added_extension("checked"), format!("{} {:?} {sha256}", file.len(), file.modified()?));
    if std::fs::read_to_string(&note).ok().as_ref() != Some(&stamp) {
        discard_if_altered(path, sha256)?;
        // In a folder that is only for reading, it is checked each time.
        let _ = path.exists().then(|| std::fs::write(note, stamp));
    }
    Ok(())
}

fn discard_if_altered(path: &Path, sha256: &str) -> Result<()> {
    if path.exists() && download::sha256_of(path)? != sha256 {
        tracing::warn!("{} does not match its hash, and will be replaced", path.display());
        std::fs::remove_file(path).with_context(|| format!("cannot replace {}", path.display()))?;
    }
    Ok(())
}

/// Replaces `path` only once `write` has succeeded, so that no reader meets half a file.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let dir = std::path::absolute(path)?.with_file_name("");
    let mut draft = tempfile::Builder::new()
        .permissions(std::fs::Permissions::from_mode(0o644))
        .tempfile_in(&dir)
        .with_context(|| format!("cannot write in {}", dir.display()))?;
    write(draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

pub fn map(path: &Path) -> Result<memmap2::Mmap> {
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    // SAFETY: our files are replaced by renaming, and never changed in place.
    Ok(unsafe { memmap2::Mmap::map(&file) }?)
}
