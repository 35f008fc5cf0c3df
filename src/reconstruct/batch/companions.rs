//! Each clip's own prompts, masks, depth and tracks, found by its name.

use std::fs;
use std::path::{Path, PathBuf};

use super::Found;
use crate::media::atomic::folder_of;
use crate::media::json;
use crate::media::series::{is_image_name, is_video_name};
use crate::perceive::custom::Custom;
use crate::perceive::depth::DepthChoice;
use crate::reconstruct::{Options, TrackSource};
use crate::{Error, Result};

/// One kind of file: the words that may be in its name, and how the name ends.
struct Companion {
    words: &'static [&'static str],
    extension: &'static str,
}

const PROMPTS: Companion = Companion { words: &["prompts"], extension: ".json" };
const MASKS: Companion = Companion { words: &["masks"], extension: "" };
const GEOMETRY: Companion = Companion { words: &["geometry", "depth"], extension: ".npz" };
const TRACKS: Companion = Companion { words: &["tracks"], extension: ".npz" };

/// The files and folders that the options name in place of a stage.
pub(super) fn named_paths(options: &Options) -> impl Iterator<Item = &Path> {
    crate::reconstruct::inputs::imports(options).map(|(_, path)| path)
}

/// The options for one clip. Where a flag names a folder, the clip's file must be in it. Where
/// no flag chooses a stage's source, a file beside the clip is taken.
pub(super) fn options_for(clip: &Found, batch: &Options, own: &Custom) -> Result<Options> {
    let mut options = batch.clone();
    let segment = &mut options.segment;
    match (&segment.prompts, &segment.masks, &segment.segmenter) {
        (Some(named), _, _) => segment.prompts = Some(PROMPTS.within(named, clip)?),
        (_, Some(named), _) => segment.masks = Some(MASKS.within(named, clip)?),
        (_, _, Some(_)) => {}
        _ if segment.finder.is_some() || own.masks.is_some() => {}
        _ => match MASKS.beside(clip) {
            None => segment.prompts = PROMPTS.beside(clip).or_else(|| plain_prompts(clip)),
            masks => segment.masks = masks,
        },
    }
    let depth = match &batch.depth.source {
        DepthChoice::File(named) => Some(GEOMETRY.within(named, clip)?),
        DepthChoice::Auto if own.depth.is_none() => GEOMETRY.beside(clip),
        _ => None,
    };
    let tracks = match &batch.track.source {
        TrackSource::File(named) => Some(TRACKS.within(named, clip)?),
        TrackSource::Auto if own.tracker.is_none() => TRACKS.beside(clip),
        _ => None,
    };
    options.depth.source = depth.map_or(options.depth.source, DepthChoice::File);
    options.track.source = tracks.map_or(options.track.source, TrackSource::File);
    named_paths(&options).for_each(|path| log::info!("using {}", path.display()));
    Ok(options)
}

/// The same for a job that takes prompts and no other file.
pub(crate) fn prompted(clip: &Found, batch: &Options) -> Result<Options> {
    let mut options = batch.clone();
    options.segment.prompts = match &batch.segment.prompts {
        Some(named) => Some(PROMPTS.within(named, clip)?),
        None if batch.segment.names_a_source() => None,
        None => PROMPTS.beside(clip).or_else(|| plain_prompts(clip)),
    };
    named_paths(&options).for_each(|path| log::info!("using {}", path.display()));
    Ok(options)
}

/// Where the clip's prompts are, or would be looked for first.
pub(crate) fn prompts_path(clip: &Found) -> PathBuf {
    let own = PROMPTS.beside(clip).or_else(|| plain_prompts(clip));
    // `a.mp4` and `a.mkv` may be different videos.
    let is_twin =
        |it: PathBuf| it != clip.input && is_video_name(&it) && it.with_extension("") == clip.stem;
    let has_twin = || {
        fs::read_dir(folder_of(&clip.input))
            .into_iter()
            .flatten()
            .flatten()
            .any(|it| is_twin(it.path()))
    };
    own.unwrap_or_else(|| {
        PROMPTS.spelt_out(if has_twin() { &clip.input } else { &clip.stem }).remove(0)
    })
}

impl Companion {
    /// `STEM.WORD.EXT`, `STEM_WORD.EXT` and `STEM/WORD.EXT`.
    fn spelt_out(&self, stem: &Path) -> Vec<PathBuf> {
        let forms = self.words.iter().flat_map(|word| {
            [".", "_", "/"]
                .map(|joint| ending_in(stem, &format!("{joint}{word}{}", self.extension)))
        });
        forms.collect()
    }

    fn beside(&self, clip: &Found) -> Option<PathBuf> {
        [&clip.input, &clip.stem]
            .into_iter()
            .skip(usize::from(clip.input.is_dir()))
            .flat_map(|it| self.spelt_out(it))
            .find(|path| path.exists())
    }

    /// The clip's file in the folder `named`; or `named` itself, if that is one for all clips.
    fn within(&self, named: &Path, clip: &Found) -> Result<PathBuf> {
        if !named.is_dir() {
            return Ok(named.to_owned());
        }
        let short = Path::new(clip.relative.file_name().unwrap_or_default());
        // A namesake's file could be either clip's, unless it is where the clip itself is.
        let names = [
            Some(&*clip.relative),
            Some(clip.name.as_ref()),
            (!clip.has_namesake).then_some(short),
        ];
        let stems = names.into_iter().flatten().map(|name| named.join(name));
        let mut forms = stems.flat_map(|stem| {
            self.spelt_out(&stem).into_iter().chain([ending_in(&stem, self.extension)])
        });
        let holds_masks = || {
            let mut entries = fs::read_dir(named).into_iter().flatten().flatten();
            self.extension.is_empty() && entries.any(|entry| is_image_name(&entry.path()))
        };
        forms
            .find(|path| path.exists())
            .or_else(|| holds_masks().then(|| named.to_owned()))
            .ok_or_else(|| {
                let cause = format!("there are no {} for {}", self.words[0], clip.input.display());
                Error::bad_file(named, cause, format!("Add {}{} to it", clip.name, self.extension))
            })
    }
}

/// Not `with_extension`, which would cut a name such as `case.01`.
fn ending_in(stem: &Path, ending: &str) -> PathBuf {
    let mut path = stem.as_os_str().to_owned();
    path.push(ending);
    path.into()
}

/// `STEM.json`, unless it is plainly something else, such as a recorder's notes.
fn plain_prompts(clip: &Found) -> Option<PathBuf> {
    let path = Some(ending_in(&clip.stem, PROMPTS.extension)).filter(|path| path.is_file())?;
    let has_objects = |value: serde_json::Value| {
        let keys = value.as_object().into_iter().flat_map(|object| object.keys());
        crate::media::suggest("objects", keys).is_some()
    };
    json::read_value(&path).map_or(true, has_objects).then_some(path)
}
