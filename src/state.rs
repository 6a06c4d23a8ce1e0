//! The folder in which the daemon keeps what it must not forget, and which only its user may read.

use std::fs::{DirBuilder, Permissions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::{Access, access};

const SYSTEM_DIR: &str = "/var/lib/eyewitness";

/// The service's if this user can write it, or else this user's own.
pub fn default_dir() -> PathBuf {
    let is_ours = access(SYSTEM_DIR, Access::WRITE_OK).is_ok() || rustix::process::geteuid().is_root();
    dirs::state_dir().filter(|_| !is_ours).map_or(SYSTEM_DIR.into(), |dir| dir.join("eyewitness"))
}

/// A folder that is already used for something else keeps its mode. The files that we put there are private anyway.
pub fn make_private(dir: &Path) -> Result<()> {
    let make = || {
        DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        if dir.read_dir()?.next().is_none() {
            // A mounted volume may be writable and not ours.
            let _ = std::fs::set_permissions(dir, Permissions::from_mode(0o700));
        }
        std::io::Result::Ok(())
    };
    make().with_context(|| format!("cannot create {} (`state_dir`)", dir.display()))
}

/// Replaces the file whole, so that a kill leaves either the old or the new.
pub fn write(dir: &Path, name: &str, contents: &[u8]) -> Result<()> {
    make_private(dir)?;
    let replace = || {
        let mut draft = tempfile::NamedTempFile::new_in(dir)?;
        draft.write_all(contents)?;
        draft.as_file().sync_all()?;
        anyhow::Ok(draft.persist(dir.join(name)).map(drop)?)
    };
    replace().with_context(|| format!("cannot write {}", dir.join(name).display()))
}

/// This installation's own secret, which is made at its first start.
pub fn key(dir: &Path) -> [u8; 32] {
    std::fs::read(dir.join("key")).ok().and_then(|key| key.try_into().ok()).unwrap_or_else(|| {
        let key: [u8; 32] = rand::random();
        if let Err(error) = write(dir, "key", &key) {
            tracing::warn!("{error:#}; links to snapshots will not outlast a restart");
        }
        key
    })
}
