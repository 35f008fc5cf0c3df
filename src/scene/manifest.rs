//! `scene.json`: everything about a scene but its points and pictures.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::archive::damaged;
use super::{DepthQuality, Object};
use crate::geometry::{Rect, Scaling, SourceFrame, Span, Units};
use crate::{Error, Result};

/// The format that this version writes. Raise it with any change that an older version would
/// misread, keep reading the older formats, and add a fixture under `tests/fixtures`.
pub(crate) const FORMAT: u32 = 2;
pub(super) const FILE_NAME: &str = "scene.json";

/// Ten hours of timestamps at 60 fps take under half of this.
const LARGEST_FILE: u64 = 128 << 20;
/// Points times timesteps in one window: 1.5 GB of positions.
pub(super) const MOST_POSITIONS: usize = 128 << 20;
const LONGEST_SIDE: usize = 16_384;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub format: u32,
    /// The version that wrote the scene.
    pub lap4d: String,
    pub scaling: Scaling,
    /// The part of the input inside the black border.
    pub content: Rect,
    pub fps: f64,
    pub stride: usize,
    /// Which frame of the input is the scene's frame 0.
    pub first_frame: SourceFrame,
    pub units: Units,
    pub sources: Sources,
    pub warnings: Vec<String>,
    pub objects: Vec<Object>,
    pub windows: Vec<WindowEntry>,
    /// Each frame's time in the input.
    pub times_s: Vec<f64>,
}

/// What made a scene. None of it names a path.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub(crate) struct Sources {
    pub segment: String,
    pub track: String,
    pub depth: String,
    /// Format 1 does not have it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub depth_quality: Option<DepthQuality>,
    pub backend: String,
    pub preset: String,
    /// The filters and budgets of the geometry stage.
    pub geometry: serde_json::Value,
    /// A checksum of the video and of each imported file. Format 1 has none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub inputs: BTreeMap<String, String>,
    /// The flags that said how to read them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read_with: Vec<String>,
    /// What no file or flag said, and was taken to be so.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumed: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct WindowEntry {
    pub span: Span,
    pub segment: usize,
    /// How many pictures it holds, from its first timestep's on.
    pub frames: usize,
    pub points: usize,
    pub scene_depth: f32,
    /// By object id. Objects that appear only in later windows are left off.
    pub tallies: Vec<Tally>,
}

/// How well one window saw one object.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// Timesteps at which it has a position, less the one shared with the window before.
    pub timesteps: u64,
    /// Its points' positions at those timesteps.
    pub positions: u64,
    /// Those of the positions that were seen rather than estimated.
    pub observed: u64,
    pub tracks: u64,
    /// Tracks seen on it in at least half of the frames that show it.
    pub surviving_tracks: u64,
}

/// The two keys that every format has.
#[derive(Deserialize)]
struct Stamp {
    format: u32,
    lap4d: String,
}

impl Manifest {
    pub(crate) fn timesteps(&self) -> usize {
        self.times_s.len().div_ceil(self.stride)
    }

    pub(super) fn read(scene: &Path) -> Result<Self> {
        let path = scene.join(FILE_NAME);
        let mut text = Vec::new();
        File::open(&path)
            .and_then(|file| file.take(LARGEST_FILE).read_to_end(&mut text))
            .map_err(|error| Error::reading(&path, error))?;
        Self::parse(&text, &path)
    }

    fn parse(text: &[u8], path: &Path) -> Result<Self> {
        let stamp: Stamp = serde_json::from_slice(text).map_err(|error| damaged(path, error))?;
        if stamp.format > FORMAT {
            let cause = format!(
                "the scene has format {}, from the newer lap4d {}; this version reads up to \
                 {FORMAT}",
                stamp.format, stamp.lap4d
            );
            return Err(Error::bad_file(path, cause, "Update lap4d"));
        }
        let manifest: Self = serde_json::from_slice(text).map_err(|error| damaged(path, error))?;
        manifest.check().map_err(|fault| damaged(path, fault))?;
        Ok(manifest)
    }

    /// Everything that readers go on to assume.
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let require = |holds: bool, fault| if holds { Ok(()) } else { Err(fault) };
        let Scaling { input, working } = self.scaling;
        let sides = [input.width, input.height, working.width, working.height];
        require(self.format >= 1, "there is no format 0")?;
        require(sides.iter().all(|side| (1..=LONGEST_SIDE).contains(side)), "impossible size")?;
        let content = self.content;
        let inside = content.x.saturating_add(content.width) <= input.width
            && content.y.saturating_add(content.height) <= input.height;
        require(inside, "the content lies outside the picture")?;
        require(self.fps > 0.0 && (1..=1 << 16).contains(&self.stride), "impossible frame rate")?;
        require(self.first_frame.0 <= u32::MAX as usize, "impossible first frame")?;
        require(!self.times_s.is_empty() && self.times_s.is_sorted(), "impossible timestamps")?;
        let numbered = self.objects.iter().enumerate().all(|(id, object)| object.id == id);
        require(numbered, "the objects are not numbered in order")?;
        let error = self.sources.depth_quality.map(|quality| quality.error);
        require(
            error.is_none_or(|it| DepthQuality::ERRORS.contains(&it)),
            "impossible depth error",
        )?;
        require(!self.windows.is_empty(), "it has no window")?;
        let ordered = self.windows.is_sorted_by(|before, after| {
            before.span.last <= after.span.first && before.segment <= after.segment
        });
        require(ordered, "the windows are out of order")?;
        for window in &self.windows {
            let Span { first, last } = window.span;
            require(first <= last && last.0 < self.timesteps(), "a window lies outside the clip")?;
            let fits = window.frames.div_ceil(self.stride) == window.span.count()
                && window.frames <= self.times_s.len() - first.0 * self.stride;
            require(fits, "a window's frames do not match its timesteps")?;
            let positions = window.points.saturating_mul(window.span.count());
            require(positions <= MOST_POSITIONS, "a window has too many points")?;
            require(
                window.scene_depth > 0.0 && window.scene_depth.is_finite(),
                "impossible depth",
            )?;
        }
        Ok(())
    }
}

/// Whether lap4d wrote `folder` as a scene, of any format and however damaged since.
pub(super) fn is_scene(folder: &Path) -> bool {
    let stamped = File::open(folder.join(FILE_NAME)).is_ok_and(|file| {
        serde_json::from_reader::<_, Stamp>(std::io::BufReader::new(file.take(LARGEST_FILE)))
            .is_ok()
    });
    stamped || (folder.join(FILE_NAME).is_file() && super::window_file::path(folder, 0).is_file())
}
