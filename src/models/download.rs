//! Fetches one pinned file, resuming a download that was cut off.

use std::fs::OpenOptions;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};

use super::Download;
use crate::progress::Progress;

const ATTEMPTS: u32 = 3;

pub fn http_agent() -> ureq::Agent {
    let tls = TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(RootCerts::PlatformVerifier).build();
    let config = ureq::Agent::config_builder()
        .tls_config(tls)
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_response(Some(Duration::from_secs(300)));
    config.build().into()
}

pub(super) fn fetch(download: &Download, url: &str, path: &Path) -> Result<()> {
    let mut attempt = 1;
    loop {
        match attempt_fetch(download, url, path) {
            Err(error) if attempt < ATTEMPTS => tracing::warn!("downloading {url}: {error:#}; trying again"),
            outcome => return outcome.with_context(|| format!("cannot download {url}")),
        }
        attempt += 1;
    }
}

fn attempt_fetch(download: &Download, url: &str, path: &Path) -> Result<()> {
    let partial = path.with_added_extension("part");
    let mut file = OpenOptions::new().create(true).append(true).open(&partial)?;
    let mut have = file.metadata()?.len();
    if have < download.bytes {
        let response = http_agent().get(url).header("Range", format!("bytes={have}-")).call()?;
        if response.status() != 206 {
            file.set_len(0)?;
            have = 0;
        }
        let (name, missing) = (download.repository.name, download.bytes - have);
        let step = format!("downloading {name} {} ({} MB)", download.file, missing.div_ceil(1_000_000));
        let mut body = Progress::new(&step, missing).reading(response.into_body().into_reader().take(missing));
        let copied = std::io::copy(&mut body, &mut file)?;
        ensure!(copied == missing, "the download stopped {} bytes short", missing - copied);
    }

    let found = sha256_of(&partial)?;
    if found != download.sha256 {
        std::fs::remove_file(&partial)?;
        anyhow::bail!("its SHA-256 is {found}, not the pinned {}", download.sha256);
    }
    file.sync_all()?;
    Ok(std::fs::rename(partial, path)?)
}

pub(super) fn sha256_of(path: &Path) -> Result<String> {
    Ok(hex::encode(Sha256::digest(&*super::map(path)?)))
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;
    use crate::models::catalog::Repository;

    const ABC: Download = Download {
        repository: &Repository { name: "test/abc", revision: "0000000" },
        file: "abc",
        bytes: 3,
        sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
    };

    /// Serves `content` one byte for each request, from where the request asks.
    fn stingy_server(content: &'static [u8]) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/abc", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let head: Vec<_> =
                    BufReader::new(&stream).lines().map(Result::unwrap).take_while(|l| !l.is_empty()).collect();
                let range = head.iter().find_map(|line| line.strip_prefix("range: bytes=")).unwrap();
                let from: usize = range.trim_end_matches('-').parse().unwrap();
                write!(stream, "HTTP/1.1 206 Partial\r\nContent-Length: {}\r\n\r\n", content.len() - from).unwrap();
                stream.write_all(&content[from..=from]).unwrap();
            }
        });
        url
    }

    #[test]
    fn a_cut_off_download_resumes() {
        let dir = tempfile::tempdir().unwrap();
        fetch(&ABC, &stingy_server(b"abc"), &dir.path().join("abc")).unwrap();
        assert_eq!(std::fs::read(dir.path().join("abc")).unwrap(), b"abc");
    }

    #[test]
    fn an_altered_file_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        let error = fetch(&ABC, &stingy_server(b"abd"), &dir.path().join("abc")).unwrap_err();
        assert!(format!("{error:#}").contains("not the pinned"), "{error:#}");
        assert_eq!(dir.path().read_dir().unwrap().count(), 0);
    }
}
