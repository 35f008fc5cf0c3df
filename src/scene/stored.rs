//! A scene on disk, read one window at a time.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use image::RgbImage;
use image::imageops::{self, FilterType};
use rayon::prelude::*;
use serde::Serialize;

use super::archive::{ArchiveReader, damaged};
use super::{
    DepthQuality, Instrument, Manifest, Maps, Object, ObjectId, Sources, Tally, Window, draft,
    manifest, window_file,
};
use crate::geometry::{Grid, Rect, Scaling, Size, Span, Timestep, Units};
use crate::{Error, Result};

/// Enough to follow something across the seam between two windows.
const WINDOWS_KEPT: usize = 2;

/// A reconstructed clip. Points are loaded on demand, so a long scene costs no more memory than
/// a short one.
#[derive(Debug)]
pub struct Scene {
    folder: PathBuf,
    manifest: Manifest,
    loaded: Mutex<VecDeque<(usize, Arc<Window>)>>,
}

/// How far the reconstruction of one object can be trusted.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trust {
    /// The number of timesteps at which it has a position.
    pub timesteps_present: u64,
    /// The share of its points' positions that were seen rather than estimated.
    pub observed: Option<f32>,
    /// The number of tracks that lie on it.
    pub tracks: u64,
    /// The share of those that are seen on it in at least half of the frames that show it.
    pub track_survival: Option<f32>,
}

impl Scene {
    /// Opens the folder that `reconstruct` wrote.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let remedy = "Name a folder that `lap4d reconstruct` wrote";
        let resume = "Run the same `lap4d reconstruct` command again to finish it";
        if !folder.exists() && draft::partial_path(folder)?.is_dir() {
            return Err(Error::bad_file(folder, "this scene is not finished", resume));
        }
        let real = folder.canonicalize().map_err(|error| Error::reading(folder, error))?;
        if draft::is_partial_name(&real) {
            return Err(Error::bad_file(folder, "this is unfinished work, not a scene", resume));
        }
        if !Self::is_at(folder) {
            return Err(Error::bad_file(folder, "this is not a scene (no scene.json)", remedy));
        }
        let manifest = Manifest::read(folder)?;
        // Opening an archive reads only its index, and finds a file that is missing or cut short.
        for index in 0..manifest.windows.len() {
            ArchiveReader::open(&window_file::path(folder, index))?;
        }
        Ok(Self { folder: folder.to_owned(), manifest, loaded: Mutex::default() })
    }

    /// Whether `path` is a folder with a scene's manifest.
    pub(crate) fn is_at(path: &Path) -> bool {
        path.join(manifest::FILE_NAME).is_file()
    }

    /// Whether `path` is a scene, what is left of a damaged one, or an unfinished one.
    pub(crate) fn looks_like_one(path: &Path) -> bool {
        let unfinished =
            !path.exists() && draft::partial_path(path).is_ok_and(|work| work.is_dir());
        let in_progress = path.is_dir() && draft::is_partial_name(path);
        Self::is_at(path) || window_file::path(path, 0).is_file() || unfinished || in_progress
    }

    /// Reads all that any command could ask for.
    pub(crate) fn verify(&self) -> Result<()> {
        for (index, entry) in self.manifest.windows.iter().enumerate() {
            crate::monitor::check_interrupt()?;
            self.window(index)?;
            self.instruments(index)?;
            let first = entry.span.first.0;
            (first..=entry.span.last.0)
                .into_par_iter()
                .try_for_each(|at| self.maps_in(index, Timestep(at)).map(drop))?;
            let frames = first * self.stride()..first * self.stride() + entry.frames;
            frames.into_par_iter().try_for_each(|frame| self.working_image(frame).map(drop))?;
        }
        Ok(())
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The object table; an object's id is its index.
    pub fn objects(&self) -> &[Object] {
        &self.manifest.objects
    }

    /// The number of timesteps.
    pub fn timesteps(&self) -> usize {
        self.manifest.timesteps()
    }

    /// The number of frames.
    pub fn frames(&self) -> usize {
        self.manifest.times_s.len()
    }

    /// Frames per timestep.
    pub fn stride(&self) -> usize {
        self.manifest.stride
    }

    /// The input's frame rate.
    pub fn fps(&self) -> f64 {
        self.manifest.fps
    }

    /// The input's size, which all pixels refer to.
    pub fn size(&self) -> Size {
        self.manifest.scaling.input
    }

    /// What lengths in this scene mean.
    pub fn units(&self) -> Units {
        self.manifest.units
    }

    /// What the reconstruction warned about.
    pub fn warnings(&self) -> &[String] {
        &self.manifest.warnings
    }

    /// A timestep's time in the input, in seconds; NaN past the end.
    pub fn time_s(&self, timestep: Timestep) -> f64 {
        self.frame_time_s(timestep.0.saturating_mul(self.stride()))
    }

    pub(crate) fn frame_time_s(&self, frame: usize) -> f64 {
        self.manifest.times_s.get(frame).copied().unwrap_or(f64::NAN)
    }

    pub(crate) fn is_paper(&self) -> bool {
        self.manifest.sources.preset == "paper"
    }

    pub(crate) fn depth_quality(&self) -> DepthQuality {
        let Sources { depth, depth_quality, .. } = &self.manifest.sources;
        // Format 1 names its source only.
        depth_quality.unwrap_or(match depth.split(' ').next() {
            Some("phantom") => DepthQuality { error: 0.005, sees_instruments: true },
            Some("depth-builtin") => DepthQuality { error: 0.12, sees_instruments: false },
            _ => DepthQuality::UNSTATED,
        })
    }

    pub(crate) fn scaling(&self) -> Scaling {
        self.manifest.scaling
    }

    pub(crate) fn content(&self) -> Rect {
        self.manifest.content
    }

    /// Each window's timesteps, in order. Stretches outside the body lie in none.
    pub fn spans(&self) -> Vec<Span> {
        self.manifest.windows.iter().map(|window| window.span).collect()
    }

    /// The window that has `spans()[index]`.
    pub fn window(&self, index: usize) -> Result<Arc<Window>> {
        let Some(entry) = self.manifest.windows.get(index) else {
            let remedy = format!("Choose one from 0 to {}", self.manifest.windows.len() - 1);
            return Err(Error::bad_file(&self.folder, format!("no window {index}"), remedy));
        };
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, window)) = loaded.iter().find(|(kept, _)| *kept == index) {
            return Ok(window.clone());
        }
        loaded.truncate(WINDOWS_KEPT - 1);
        let objects = self.objects().len();
        let window = Arc::new(window_file::read(&mut self.archive(index)?, entry, objects)?);
        loaded.push_front((index, window.clone()));
        Ok(window)
    }

    /// The first window that covers `timestep`, if any does.
    pub fn window_at(&self, timestep: Timestep) -> Result<Option<Arc<Window>>> {
        self.window_index(timestep).map(|index| self.window(index)).transpose()
    }

    pub(crate) fn window_index(&self, timestep: Timestep) -> Option<usize> {
        let windows = &self.manifest.windows;
        let index = windows.partition_point(|window| window.span.last < timestep);
        windows.get(index)?.span.contains(timestep).then_some(index)
    }

    /// Changes whenever the scene's files do. It reads them all.
    pub fn checksum(&self) -> Result<String> {
        crate::media::content::of(&self.folder)
    }

    /// Each pixel's object at a timestep, at the input's size; `None` if that was left out.
    pub fn masks(&self, timestep: Timestep) -> Result<Option<Grid<Option<ObjectId>>>> {
        let objects = self.maps(timestep)?.map(|maps| maps.objects.resized_nearest(self.size()));
        Ok(objects.map(|objects| objects.map(|&id| usize::from(id).checked_sub(1))))
    }

    /// Each pixel's depth along the optical axis at a timestep, at the input's size and in the
    /// scene's units; 0 is unknown.
    pub fn depth(&self, timestep: Timestep) -> Result<Option<Grid<f32>>> {
        Ok(self.maps(timestep)?.map(|maps| maps.depth.resized_nearest(self.size())))
    }

    pub(crate) fn maps(&self, timestep: Timestep) -> Result<Option<Maps>> {
        let Some(index) = self.window_index(timestep) else { return Ok(None) };
        self.maps_in(index, timestep).map(Some)
    }

    /// The same from a window that covers `timestep`.
    pub(crate) fn maps_in(&self, index: usize, timestep: Timestep) -> Result<Maps> {
        let (entry, size) = (&self.manifest.windows[index], self.scaling().working);
        window_file::read_maps(
            &mut self.archive(index)?,
            entry,
            timestep,
            size,
            self.objects().len(),
        )
    }

    /// A window's instruments; `None` in format 1 and with the paper's preset, which store none.
    pub(crate) fn instruments(&self, index: usize) -> Result<Option<Vec<Instrument>>> {
        if self.manifest.format == 1 {
            return Ok(None);
        }
        let entry = &self.manifest.windows[index];
        window_file::read_instruments(&mut self.archive(index)?, entry, self.objects().len())
    }

    fn window_holding(&self, frame: usize) -> Option<usize> {
        self.manifest.windows.iter().position(|window| {
            let first = window.span.first.0 * self.stride();
            (first..first + window.frames).contains(&frame)
        })
    }

    /// The nearest timestep on this frame's side of any cut; `None` if the frame was left out.
    pub(crate) fn timestep_near(&self, frame: usize) -> Option<Timestep> {
        let span = self.manifest.windows[self.window_holding(frame)?].span;
        Some(Timestep((frame + self.stride() / 2) / self.stride()).clamp(span.first, span.last))
    }

    /// One of the scene's frames as stored, at the working size; `None` if it was left out.
    pub(crate) fn jpeg(&self, frame: usize) -> Result<Option<Vec<u8>>> {
        let holder = self.window_holding(frame);
        holder.map(|index| window_file::read_picture(&mut self.archive(index)?, frame)).transpose()
    }

    /// The same, decoded.
    pub(crate) fn working_image(&self, frame: usize) -> Result<Option<RgbImage>> {
        let Some(jpeg) = self.jpeg(frame)? else { return Ok(None) };
        let fault = |cause: &dyn std::fmt::Display| {
            damaged(&self.folder, format_args!("frame {frame}: {cause}"))
        };
        let image = image::load_from_memory_with_format(&jpeg, image::ImageFormat::Jpeg);
        let image = image.map_err(|error| fault(&error))?.into_rgb8();
        (Size::of(&image) == self.scaling().working)
            .then_some(Some(image))
            .ok_or_else(|| fault(&"it has another size"))
    }

    /// One of the scene's frames at the input's size; `None` if it was left out.
    pub fn image(&self, frame: usize) -> Result<Option<RgbImage>> {
        let Some(image) = self.working_image(frame)? else { return Ok(None) };
        let Size { width, height } = self.size();
        Ok(Some(if Size::of(&image) == self.size() {
            image
        } else {
            imageops::resize(&image, width as u32, height as u32, FilterType::Triangle)
        }))
    }

    /// How well the clip showed an object, and how well the tracks held on to it.
    /// An id that the scene lacks gives an object that was never present.
    pub fn trust(&self, object: ObjectId) -> Trust {
        let sum = |count: fn(&Tally) -> u64| {
            let windows = self.manifest.windows.iter();
            let tallies = windows.filter_map(|window| window.tallies.get(object));
            tallies.map(count).fold(0, u64::saturating_add)
        };
        let share = |part: u64, whole: u64| (whole > 0).then(|| part as f32 / whole as f32);
        let tracks = sum(|tally| tally.tracks);
        Trust {
            timesteps_present: sum(|tally| tally.timesteps),
            observed: share(sum(|tally| tally.observed), sum(|tally| tally.positions)),
            tracks,
            track_survival: share(sum(|tally| tally.surviving_tracks), tracks),
        }
    }

    fn archive(&self, index: usize) -> Result<ArchiveReader> {
        ArchiveReader::open(&window_file::path(&self.folder, index))
    }
}
