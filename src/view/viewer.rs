//! Starts the Rerun viewer on a recording.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{ViewOptions, save_recording};
use crate::media::atomic::AtomicFile;
use crate::scene::Scene;
use crate::{Error, Result};

/// The viewer reads only recordings of its own version, so this follows the `re_sdk` crate.
pub(crate) const INSTALL_VIEWER: &str = "pip install rerun-sdk==0.36.3";

const RECORDING: &str = "scene.rrd";

/// How [`open_viewer`] ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shown {
    /// The viewer ran and was closed.
    InViewer,
    /// No viewer could run, so the recording was saved.
    AsFile,
}

/// Shows the scene in the Rerun viewer and waits until that is closed.
///
/// The viewer is `rerun` on the `PATH`, or the program in `LAP4D_RERUN`. Where it is missing or
/// cannot open a window, the recording is saved as `fallback`, and a warning says what to do.
pub fn open_viewer(scene: &Scene, options: &ViewOptions, fallback: &Path) -> Result<Shown> {
    let Some((trouble, folder)) = try_viewer(scene, options)? else { return Ok(Shown::InViewer) };
    crate::monitor::check_interrupt()?;
    let kept = AtomicFile::create(fallback)?;
    std::fs::copy(folder.path().join(RECORDING), kept.draft_path())
        .map_err(|error| Error::writing(fallback, error))?;
    kept.finish()?;
    let install = find_viewer().map_or(format!(" from `{INSTALL_VIEWER}`"), |_| String::new());
    log::warn!(
        "{trouble}, so the recording was saved. Open it with the viewer{install}: \
         `rerun --bind 127.0.0.1 {}`",
        fallback.display()
    );
    Ok(Shown::AsFile)
}

pub(crate) fn find_viewer() -> Option<PathBuf> {
    which::which(std::env::var_os("LAP4D_RERUN").unwrap_or_else(|| "rerun".into())).ok()
}

/// Shows the scene until the viewer is closed. If none can run, it returns why, and the folder
/// that holds the recording.
pub(crate) fn try_viewer(
    scene: &Scene,
    options: &ViewOptions,
) -> Result<Option<(String, TempDir)>> {
    let folder =
        tempfile::tempdir().map_err(|error| Error::writing(&std::env::temp_dir(), error))?;
    let recording = folder.path().join(RECORDING);
    save_recording(scene, options, &recording)?;

    let Some(program) = find_viewer() else {
        return Ok(Some(("no Rerun viewer is installed".into(), folder)));
    };
    let mut viewer = Command::new(program);
    // By default the viewer serves what it shows to the whole network, and sends usage statistics
    // unless it believes that it runs in CI.
    viewer.arg(&recording).args(["--bind", "127.0.0.1", "--port", "auto"]);
    viewer.env("CI", "1").env_remove("FORCE_RERUN_ANALYTICS");
    let trouble = match viewer.status() {
        Ok(status) if status.success() => return Ok(None),
        Ok(status) => format!("the Rerun viewer ended with {status}; it needs a display"),
        Err(error) => format!("the Rerun viewer did not start ({error})"),
    };
    Ok(Some((trouble, folder)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_viewer_to_install_is_the_version_that_we_write() {
        let version = super::INSTALL_VIEWER.rsplit("==").next().unwrap();
        let dependency = format!("re_sdk = {{ version = \"={version}\"");
        assert!(include_str!("../../Cargo.toml").contains(&dependency));
    }
}
