//! Files from the Hugging Face hub, kept in the cache that its own clients use.

use std::fs;
use std::path::{Path, PathBuf};

use super::download::{Download, lock, sha256_of, sibling};
use super::manifest::{Pin, Source};
use super::{cache_folder, folder_in, variable};
use crate::{Error, Result};

const REMEDY: &str = "Check the network, HF_ENDPOINT and HF_TOKEN, or stock this machine from \
                      another with `lap4d models pull --to DIR`";

fn home() -> PathBuf {
    let cache = || folder_in("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
    folder_in("HF_HOME").unwrap_or_else(|| cache().unwrap_or_else(cache_folder).join("huggingface"))
}

/// Where downloads go.
pub(super) fn folder() -> PathBuf {
    let named = folder_in("HF_HUB_CACHE").or_else(|| folder_in("HUGGINGFACE_HUB_CACHE"));
    named.unwrap_or_else(|| home().join("hub"))
}

pub(super) fn is_offline() -> bool {
    let on = |value: String| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str());
    variable("HF_HUB_OFFLINE").is_some_and(on)
}

fn token() -> Option<String> {
    let saved = || fs::read_to_string(folder_in("HF_TOKEN_PATH").unwrap_or(home().join("token")));
    let token = variable("HF_TOKEN").or_else(|| saved().ok())?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

/// One file of one revision of a repository.
pub(super) struct HubFile<'a> {
    pub source: &'a Source,
    pub name: &'a str,
    pub pin: &'a Pin,
}

impl HubFile<'_> {
    pub(super) fn path_in(&self, hub: &Path) -> PathBuf {
        let repository = format!("models--{}", self.source.repository.replace('/', "--"));
        hub.join(repository).join("snapshots").join(&self.source.revision).join(self.name)
    }

    /// The file in the cache at `hub`, downloaded first if it is missing or damaged.
    pub(super) fn fetch(&self, hub: &Path) -> Result<PathBuf> {
        let path = self.path_in(hub);
        if self.is_sound(&path) {
            return Ok(path);
        }
        let Source { repository, revision } = self.source;
        let title = format!("{} of {repository}", self.name);
        if is_offline() {
            let state = if path.exists() { "damaged" } else { "not on this machine" };
            let remedy = "Unset it, or stock this machine from another with \
                          `lap4d models pull --to DIR`";
            let cause = format!("the file is {state}, and HF_HUB_OFFLINE is set");
            return Err(Error::unavailable(title, cause, remedy));
        }
        let _lock = lock(&path)?;
        if self.is_sound(&path) {
            return Ok(path);
        }
        if path.exists() {
            log::warn!("{} is damaged; downloading it again", path.display());
        }
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let endpoint = endpoint.trim().trim_end_matches('/');
        let url = format!("{endpoint}/{repository}/resolve/{revision}/{}", self.name);
        let sha256 = self.pin.sha256.clone();
        let mut download = Download { title, url, token: token(), sha256, remedy: REMEDY };
        if download.sha256.is_none() {
            download.sha256 = download.stated_sha256()?;
        }
        download.save(&path)?;
        if let Some(sha256) = &download.sha256 {
            remember(&path, sha256);
        }
        Ok(path)
    }

    /// Whether the file is there with the right hash. One that has not changed is hashed once.
    fn is_sound(&self, path: &Path) -> bool {
        let Some(state) = state_of(path) else { return false };
        let note = fs::read_to_string(sibling(path, "checked")).unwrap_or_default();
        let noted = note.split_once(' ');
        let Some(expected) = self.pin.sha256.as_deref().or(noted.map(|(hash, _)| hash)) else {
            return true;
        };
        if noted == Some((expected, &state)) {
            return true;
        }
        let sound = sha256_of(path).is_ok_and(|found| found.eq_ignore_ascii_case(expected));
        if sound {
            remember(path, expected);
        }
        sound
    }
}

/// A file's length and time of change, as text.
pub(super) fn state_of(path: &Path) -> Option<String> {
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let changed = metadata.modified().ok()?.duration_since(std::time::UNIX_EPOCH);
    Some(format!("{} {}", metadata.len(), changed.unwrap_or_default().as_nanos()))
}

fn remember(path: &Path, sha256: &str) {
    if let Some(state) = state_of(path) {
        // In a read-only cache the file is hashed on every run instead.
        fs::write(sibling(path, "checked"), format!("{sha256} {state}")).ok();
    }
}
