//! From annotated clips to scenes, with one set of scenes for each ablation.

use std::path::{Path, PathBuf};

use crate::reconstruct::{self, Options, Preset};
use crate::scene::Scene;
use crate::{Error, Result};

const VIDEO_ENDINGS: [&str; 5] = ["mp4", "mov", "mkv", "avi", "webm"];

/// One change to the reconstruction, as in the paper's table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Ablation {
    NoJumpFilter,
    NoDepthMaintenance,
    MultiFrame,
    PaperPreset,
}

impl Ablation {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::NoJumpFilter => "no-jump-filter",
            Self::NoDepthMaintenance => "no-depth-maintenance",
            Self::MultiFrame => "multi-frame",
            Self::PaperPreset => "paper-preset",
        }
    }

    fn applied(self, mut options: Options) -> Options {
        match self {
            Self::NoJumpFilter => options.cloud.jump_filter = false,
            Self::NoDepthMaintenance => options.cloud.depth_maintenance = false,
            Self::MultiFrame => options.track.multi_frame = true,
            Self::PaperPreset => options.cloud.preset = Preset::Paper,
        }
        options
    }
}

/// Where scenes are, and which variants of them are wanted.
#[derive(Debug, Clone)]
pub(crate) struct SceneSets {
    pub folder: PathBuf,
    pub ablations: Vec<Ablation>,
}

impl SceneSets {
    /// The unchanged reconstruction, then each ablation.
    pub(super) fn variants(&self) -> impl Iterator<Item = Option<Ablation>> + '_ {
        [None].into_iter().chain(self.ablations.iter().copied().map(Some))
    }

    pub(super) fn path(&self, variant: Option<Ablation>, clip: &str) -> PathBuf {
        match variant {
            None => self.folder.join(clip),
            Some(ablation) => self.folder.join("ablations").join(ablation.name()).join(clip),
        }
    }

    /// The scenes of one clip that have yet to be made, each with its settings. They follow one
    /// another so that the networks' outputs are still in the cache.
    pub(super) fn missing(&self, clip: &str, options: &Options) -> Vec<(PathBuf, Options)> {
        let job = |variant: Option<Ablation>| {
            let options = variant.into_iter().fold(options.clone(), |all, one| one.applied(all));
            (self.path(variant, clip), options)
        };
        let jobs = self.variants().map(job);
        jobs.filter(|(scene, _)| options.force || !Scene::is_at(scene)).collect()
    }
}

/// A clip in a CholecSeg8k download (`videoNN/videoNN_FFFFF`), or a folder or video of its name.
pub(super) fn find(download: &Path, clip: &str) -> Option<PathBuf> {
    let video = clip.split('_').next().unwrap_or(clip);
    let folders = [download.join(video).join(clip), download.join(clip)];
    let mut videos = VIDEO_ENDINGS.iter().map(|ending| download.join(format!("{clip}.{ending}")));
    folders.into_iter().find(|path| path.is_dir()).or_else(|| videos.find(|path| path.is_file()))
}

/// Reconstructs those of the clips that `download` has and that have no scene yet.
pub(crate) fn reconstruct_all(
    download: &Path,
    prompts: Option<&Path>,
    clips: &[&str],
    sets: &SceneSets,
    options: &Options,
) -> Result<()> {
    std::fs::read_dir(download).map_err(|error| Error::reading(download, error))?;
    let mut jobs = Vec::new();
    for &clip in clips {
        let Some(input) = find(download, clip) else { continue };
        let mut options = options.clone();
        if let Some(file) = prompts.map(|folder| folder.join(format!("{clip}.json"))) {
            std::fs::metadata(&file).map_err(|error| Error::reading(&file, error))?;
            options.segment.prompts = Some(file);
        }
        jobs.push((input, sets.missing(clip, &options)));
    }
    if jobs.is_empty() {
        let remedy = "Name the folder that holds videoNN/videoNN_FFFFF, or one video per clip name";
        return Err(Error::bad_file(download, "none of the annotated clips is in it", remedy));
    }
    let kept = jobs.iter().filter(|(_, scenes)| scenes.is_empty()).count();
    if kept > 0 {
        log::info!("{kept} of {} clips have their scenes; --force makes them again", jobs.len());
    }
    for (input, scenes) in jobs {
        for (scene, options) in scenes {
            log::info!("reconstructing {}", scene.display());
            reconstruct::reconstruct(&input, &scene, &options)?;
        }
    }
    Ok(())
}
