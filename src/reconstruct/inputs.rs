//! The checksums of the files that a scene is made from, by which a kept one is known to be stale.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{DepthChoice, Options, TrackSource};
use crate::media::{content, list};
use crate::perceive::custom::Custom;
use crate::scene::Scene;
use crate::{Error, Result};

/// By the file's role.
pub(crate) type Checksums = BTreeMap<String, String>;

/// The files and folders that the options name in place of a stage, with their roles.
pub(super) fn imports(options: &Options) -> impl Iterator<Item = (&'static str, &Path)> {
    let depth = if let DepthChoice::File(path) = &options.depth.source { Some(path) } else { None };
    let tracks =
        if let TrackSource::File(path) = &options.track.source { Some(path) } else { None };
    let segment = &options.segment;
    let paths: [(_, Option<&PathBuf>); 5] = [
        ("prompts", segment.prompts.as_ref()),
        ("masks", segment.masks.as_ref()),
        ("classes", segment.classes.as_ref()),
        ("geometry", depth),
        ("tracks", tracks),
    ];
    paths.into_iter().filter_map(|(role, path)| Some((role, path?.as_path())))
}

pub(crate) fn checksums(input: &Path, options: &Options) -> Result<Checksums> {
    // A pipe can be read only once.
    let files = [("video", input)]
        .into_iter()
        .chain(imports(options))
        .filter(|(_, it)| it.is_file() || it.is_dir());
    files.map(|(role, path)| Ok((role.into(), content::of(path)?))).collect()
}

/// Refuses a scene that was made from other files than these. One of format 1 does not say.
pub(crate) fn check_kept(
    scene: &Path,
    input: &Path,
    options: &Options,
    custom: &Custom,
) -> Result<()> {
    let kept = Scene::open(scene)?;
    let then = &kept.manifest().sources.inputs;
    let mut now = if then.is_empty() { Checksums::new() } else { checksums(input, options)? };
    now.extend(custom.names());
    let differing = now.keys().filter(|role| then.get(*role) != now.get(*role));
    let dropped = then.keys().filter(|role| Custom::has_role(role) && !now.contains_key(*role));
    let changed = list(differing.chain(dropped));
    if changed.is_empty() {
        let is_read_alike = kept.manifest().sources.read_with == options.read.flags();
        if !then.is_empty() && (then.len() > now.len() || !is_read_alike) {
            log::warn!(
                "{} is kept, but was made with other imports or flags; --force makes it again",
                scene.display()
            );
        }

        return Ok(());
    }
    let cause = format!("what this scene was made from has changed since ({changed})");
    Err(Error::bad_file(scene, cause, "Make it again with --force, or name another folder"))
}
