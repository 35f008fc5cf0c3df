//! From annotated clips to scenes, with one set of scenes for each ablation.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Method;
use crate::eval::run::digest;
use crate::media::atomic;
use crate::reconstruct::{self, Options, Preset, batch};
use crate::scene::Scene;
use crate::{Error, Result};

const VIDEO_ENDINGS: [&str; 5] = ["mp4", "mov", "mkv", "avi", "webm"];

/// One change to the reconstruction, as in the paper's table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Ablation {
    /// Keep tracks that jump in depth
    NoJumpFilter,
    /// Give a hidden point the depth of whatever hides it
    NoDepthMaintenance,
    /// Seed tracks in the first, middle and last frame
    MultiFrame,
    /// The paper's geometry in place of ours
    PaperPreset,
}

impl Ablation {
    fn name(self) -> &'static str {
        match self {
            Self::NoJumpFilter => "no-jump-filter",
            Self::NoDepthMaintenance => "no-depth-maintenance",
            Self::MultiFrame => "multi-frame",
            Self::PaperPreset => "paper-preset",
        }
    }

    /// The row of a method's answers on these scenes.
    pub(super) fn row_of(self, method: Method) -> String {
        format!("{}/{}", method.name(), self.name())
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

    /// The scenes of one clip that have yet to be made. They follow one another so that the
    /// networks' outputs are still in the cache.
    pub(super) fn missing(&self, clip: &str, options: &Options) -> Result<Vec<PendingScene>> {
        let mut jobs = Vec::new();
        for variant in self.variants() {
            let options = variant.into_iter().fold(options.clone(), |all, one| one.applied(all));
            let job = PendingScene::new(self.path(variant, clip), options)?;
            if job.options.force || !Scene::is_at(&job.scene) {
                jobs.push(job);
            } else {
                job.check_kept_scene()?;
            }
        }
        Ok(jobs)
    }
}

/// One scene to make.
pub(super) struct PendingScene {
    scene: PathBuf,
    options: Options,
    /// A digest of the settings and the clicks.
    stamp: String,
}

impl PendingScene {
    const STAMP_FILE: &str = "settings.digest";

    fn new(scene: PathBuf, options: Options) -> Result<Self> {
        let mut settings = options.clone();
        let clicks = settings.segment.prompts.take();
        let read = |file: PathBuf| std::fs::read(&file).map_err(|it| Error::reading(&file, it));
        let clicks = clicks.map(read).transpose()?.map(digest);
        // Every backend gives the same scene.
        settings.backend = Default::default();
        Ok(Self { scene, options, stamp: digest(json!([settings, clicks]).to_string()) })
    }

    /// A scene that `reconstruct` or `batch` made has no stamp, and is taken as it is.
    fn check_kept_scene(&self) -> Result<()> {
        match std::fs::read_to_string(self.scene.join(Self::STAMP_FILE)) {
            Ok(stamp) if stamp != self.stamp => Err(Error::bad_file(
                &self.scene,
                "this scene was made with other settings or clicks",
                "Name another folder with --scenes, or make the scenes again with --force",
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn run<T>(self, make: impl FnOnce(&Path, Options) -> Result<T>) -> Result<()> {
        log::info!("reconstructing {}", self.scene.display());
        make(&self.scene, self.options)?;
        atomic::replace(&self.scene.join(Self::STAMP_FILE), self.stamp.as_bytes())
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
    clips: &[&str],
    sets: &SceneSets,
    options: &Options,
) -> Result<()> {
    std::fs::read_dir(download).map_err(|error| Error::reading(download, error))?;
    let mut jobs = Vec::new();
    for &clip in clips {
        let Some(input) = find(download, clip) else { continue };
        let options = batch::options_of(clip, &input, options)?;
        let missing = sets.missing(clip, &options)?;
        let mut kept = sets
            .variants()
            .map(|variant| sets.path(variant, clip))
            .filter(|scene| missing.iter().all(|job| job.scene != *scene));
        kept.try_for_each(|scene| {
            reconstruct::inputs::check_kept(&scene, &input, &options, &Default::default())
        })?;
        jobs.push((input, missing));
    }
    if jobs.is_empty() {
        let remedy = "Name the folder that holds videoNN/videoNN_FFFFF, or one video per clip name";
        return Err(Error::bad_file(download, "none of the annotated clips is in it", remedy));
    }
    let kept = jobs.iter().filter(|(_, scenes)| scenes.is_empty()).count();
    if kept > 0 {
        log::info!("{kept} of {} clips have their scenes; --force makes them again", jobs.len());
    }
    if options.no_cache && !sets.ablations.is_empty() {
        log::warn!("with --no-cache, the networks run again for every ablation");
    }
    for (input, scenes) in jobs {
        for job in scenes {
            job.run(|scene, options| reconstruct::reconstruct(&input, scene, &options))?;
        }
    }
    Ok(())
}
