//! Fetches one file: resumably, checked, and safely beside another process that wants it too.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::config::RedirectAuthHeaders;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder};

use super::{hex, variable};
use crate::media::atomic::folder_of;
use crate::monitor::{check_interrupt, progress_in_bytes};
use crate::{Error, Result};

/// A firewall that drops packets must not look like a hang.
const CONNECT_SECONDS: u64 = 10;
const DEFAULT_SILENCE_SECONDS: u64 = 30;
/// A transfer that breaks after making progress is resumed this often.
const ATTEMPTS: usize = 5;
/// The waits after a status of 429 or 5xx, unless the server asks for another.
const RETRY_WAITS_S: [u32; 4] = [1, 2, 4, 8];
const LONGEST_WAIT_S: u32 = 300;

/// One file on a server.
pub(super) struct Download {
    /// How messages name it.
    pub title: String,
    pub url: String,
    pub token: Option<String>,
    pub sha256: Option<String>,
    /// What to tell the user if the server cannot be reached or refuses.
    pub remedy: &'static str,
}

/// Why one attempt ended early.
enum Stop {
    /// The connection broke, and what has arrived is good.
    Broken(String),
    Final(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

fn agent(redirects: u32) -> Agent {
    let silence = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse::<u32>().ok());
    let silence = silence.map_or(DEFAULT_SILENCE_SECONDS, u64::from).max(1);
    Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .http_status_as_error(false)
        .max_redirects(redirects)
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .user_agent(concat!("lap4d/", env!("CARGO_PKG_VERSION")))
        // Offsets into a compressed stream would not be offsets into the file.
        .accept_encoding("identity")
        .timeout_resolve(Some(Duration::from_secs(CONNECT_SECONDS)))
        .timeout_connect(Some(Duration::from_secs(CONNECT_SECONDS)))
        .timeout_per_read(Some(Duration::from_secs(silence)))
        .build()
        .new_agent()
}

impl Download {
    fn unavailable(&self, cause: impl std::fmt::Display) -> Error {
        Error::unavailable(&self.title, cause, self.remedy)
    }

    /// Tries again while the server says that it is busy or broken.
    fn send(&self, request: impl Fn() -> RequestBuilder<WithoutBody>) -> Result<Response<Body>> {
        let mut waits_s = RETRY_WAITS_S.into_iter();
        loop {
            let mut request = request();
            if let Some(token) = &self.token {
                request = request.header("Authorization", format!("Bearer {token}"));
            }
            let response = request.call().map_err(|error| {
                self.unavailable(format!("the server cannot be reached ({error})"))
            })?;
            let cause = format!("the server answered {}", response.status());
            let usual_s = match response.status().as_u16() {
                ..400 | 416 => return Ok(response),
                429 | 500.. if let Some(seconds) = waits_s.next() => seconds,
                _ => return Err(self.unavailable(cause)),
            };
            let asked_s =
                response.headers().get("retry-after").and_then(|it| it.to_str().ok()?.parse().ok());
            let seconds = asked_s.unwrap_or(usual_s).min(LONGEST_WAIT_S);
            log::info!("{}: {cause}; trying again in {seconds} s", self.title);
            for _ in 0..10 * seconds {
                check_interrupt()?;
                std::thread::sleep(Duration::from_millis(100));
            }
        }
    }

    /// The hash that the hub states for a large file, in its first reply.
    pub(super) fn stated_sha256(&self) -> Result<Option<String>> {
        let response = self.send(|| agent(0).head(&self.url))?;
        let stated = |name: &str| {
            let tag = response.headers().get(name)?.to_str().ok()?.trim_matches('"');
            is_sha256(tag).then(|| tag.to_lowercase())
        };
        Ok(stated("x-linked-etag"))
    }

    /// Makes `destination` exist. The caller holds its [`lock`].
    pub(super) fn save(&self, destination: &Path) -> Result<()> {
        let partial = sibling(destination, "incomplete");
        let resumed = partial.exists();
        log::info!("Downloading {}", self.title);
        self.complete(&partial)?;
        let mut sound = self.is_sound(&partial)?;
        if !sound && resumed {
            // The fault may lie in what an earlier run left.
            fs::remove_file(&partial).map_err(|error| Error::writing(&partial, error))?;
            self.complete(&partial)?;
            sound = self.is_sound(&partial)?;
        }
        if !sound {
            fs::remove_file(&partial).map_err(|error| Error::writing(&partial, error))?;
            return Err(Error::failed(
                &self.title,
                "the download is damaged: its SHA-256 hash is not the expected one",
                "Run again; if it recurs, a proxy or mirror is altering the file",
            ));
        }
        fs::rename(&partial, destination).map_err(|error| Error::writing(destination, error))
    }

    fn is_sound(&self, path: &Path) -> Result<bool> {
        let Some(expected) = &self.sha256 else { return Ok(true) };
        Ok(sha256_of(path)?.eq_ignore_ascii_case(expected))
    }

    fn complete(&self, partial: &Path) -> Result<()> {
        let length = || fs::metadata(partial).map_or(0, |metadata| metadata.len());
        let mut attempt = 1;
        loop {
            let before = length();
            match self.append_rest(partial, before) {
                Ok(()) => return Ok(()),
                Err(Stop::Final(error)) => return Err(error),
                Err(Stop::Broken(_)) if attempt < ATTEMPTS && length() > before => attempt += 1,
                Err(Stop::Broken(cause)) => {
                    let cause = format!("the download broke off ({cause})");
                    return Err(Error::failed(&self.title, cause, "Run again to resume it"));
                }
            }
        }
    }

    fn append_rest(&self, partial: &Path, present: u64) -> Result<(), Stop> {
        let response = self.send(|| match agent(10).get(&self.url) {
            request if present > 0 => request.header("Range", format!("bytes={present}-")),
            request => request,
        })?;
        let start = match response.status().as_u16() {
            416 if present > 0 => return Ok(()),
            206 => present,
            200 => 0,
            _ => Err(self.unavailable(format!("the server answered {}", response.status())))?,
        };
        let unwritable = |error| Error::writing(partial, error);
        let open = File::options().create(true).write(true).truncate(start == 0).open(partial);
        let mut file = open.map_err(unwritable)?;
        file.seek(io::SeekFrom::Start(start)).map_err(unwritable)?;

        let total = start.saturating_add(response.body().content_length().unwrap_or(0));
        let bar = progress_in_bytes("downloading", total);
        bar.set_position(start);
        let mut body = response.into_body().into_reader();
        let mut buffer = vec![0; 1 << 18];
        loop {
            check_interrupt()?;
            let count = body.read(&mut buffer).map_err(|error| Stop::Broken(error.to_string()))?;
            if count == 0 {
                return Ok(file.sync_data().map_err(unwritable)?);
            }
            file.write_all(&buffer[..count]).map_err(unwritable)?;
            bar.inc(count as u64);
        }
    }
}

pub(super) fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

pub(super) fn sha256_of(path: &Path) -> Result<String> {
    let unreadable = |error| Error::reading(path, error);
    let mut file = File::open(path).map_err(unreadable)?;
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 18]);
    loop {
        match file.read(&mut buffer).map_err(unreadable)? {
            0 => return Ok(hex(&hasher.finalize())),
            count => hasher.update(&buffer[..count]),
        }
    }
}

/// A hidden file beside `path`, for our own bookkeeping.
pub(super) fn sibling(path: &Path, ending: &str) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!(".{name}.{ending}"))
}

/// Waits until no other process is making `path`. The lock lasts until the result is dropped,
/// and the system releases it if the process dies.
pub(super) fn lock(path: &Path) -> Result<File> {
    let folder = folder_of(path);
    let open = || {
        fs::create_dir_all(folder)?;
        File::options().create(true).write(true).truncate(false).open(sibling(path, "lock"))
    };
    let file = open().map_err(|error| {
        let remedy = "Point HF_HOME and LAP4D_CACHE at folders that you can write to";
        Error::unavailable(folder.display(), format!("cannot be written ({error})"), remedy)
    })?;
    let mut waited = false;
    // Some cluster file systems have no locks; there the hash is the only guard.
    while matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)) {
        if !std::mem::replace(&mut waited, true) {
            log::info!("Waiting for another process that is downloading the same file");
        }
        check_interrupt()?;
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(file)
}
