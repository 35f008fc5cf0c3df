//! Builds a scene from perceived windows: lifts each to 4D, numbers its objects and stores it.

use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::roster::Roster;
use super::{Options, Perceived, cloud, quality};
use crate::compute::Device;
use crate::geometry::{Rect, Scaling, SourceFrame, Span, Units};
use crate::media::{Clip, Input, images};
use crate::monitor::Monitor;
use crate::scene::{Draft, FORMAT, Geometry, Manifest, Maps, Scene, Sources, Window, WindowEntry};
use crate::{Error, Result};

const JPEG_QUALITY: u8 = 90;

/// What a scene records of its input.
pub(super) struct Footage {
    scaling: Scaling,
    content: Rect,
    fps: f64,
    stride: usize,
    first_frame: SourceFrame,
    times_s: Vec<f64>,
}

impl Footage {
    pub(super) fn of(input: &Input) -> Self {
        Self {
            scaling: input.scaling(),
            content: input.content(),
            fps: input.fps(),
            stride: input.stride(),
            first_frame: SourceFrame(input.selection().start),
            times_s: input.times_s()[input.selection()].to_vec(),
        }
    }

    /// For a clip that is the whole input, at its full size.
    pub(super) fn of_clip(clip: &Clip, fps: f64) -> Self {
        Self {
            scaling: clip.scaling,
            content: clip.content(),
            fps,
            stride: clip.stride,
            first_frame: clip.first_frame,
            times_s: (0..clip.frames()).map(|frame| frame as f64 / fps).collect(),
        }
    }
}

/// What the finished windows add up to.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    pub windows: Vec<WindowEntry>,
    roster: Roster,
    units: Units,
    pub sources: Sources,
}

pub(super) struct Assembly<'a> {
    pub draft: Draft,
    pub progress: Progress,
    footage: Footage,
    device: &'a Device,
    options: &'a Options,
    monitor: &'a Monitor,
}

impl<'a> Assembly<'a> {
    pub(super) fn new(
        draft: Draft,
        footage: Footage,
        device: &'a Device,
        options: &'a Options,
        monitor: &'a Monitor,
    ) -> Self {
        Self { draft, progress: Progress::default(), footage, device, options, monitor }
    }

    pub(super) fn add(
        &mut self,
        clip: &Clip,
        perceived: &Perceived,
        sources: Sources,
    ) -> Result<()> {
        let (monitor, Perceived { masks, tracks, geometry, .. }) = (self.monitor, perceived);
        let Some(scene_depth) = geometry.scene_depth() else {
            let (first, last) = (clip.first_frame.0, clip.first_frame.0 + clip.frames() - 1);
            monitor.warn(format!("frames {first} to {last} have no depth and are left out"));
            return Ok(());
        };
        self.note_sources(sources, geometry);
        let (mut cloud, values) = monitor.time("geometry", || {
            cloud::build(self.device, clip, perceived, &self.options.cloud, monitor)
        })?;
        self.progress.roster.admit(&mut cloud, &values, masks, self.options.is_paper());

        let first_frame = clip.first_frame.0 - self.footage.first_frame.0;
        cloud.source_frame.iter_mut().for_each(|frame| *frame += first_frame as u32);
        let first = first_frame / clip.stride;
        let span = Span::new(first, first + clip.timestep_frames().len() - 1);
        let before = self.progress.windows.last();
        let continues = clip.continues && before.is_some_and(|last| last.span.last == span.first);
        let segment = before.map_or(0, |last| last.segment + usize::from(!continues));
        let in_input_pixels = |frame: usize| {
            geometry.cameras[frame].resized(clip.scaling.working, clip.scaling.input)
        };
        let cameras = clip.timestep_frames().map(in_input_pixels).collect();
        let window = Window { span, segment, scene_depth, cameras, cloud };

        quality::judge_pictures(clip, monitor);
        monitor.time("store", || self.store(&window, clip, first_frame, perceived))?;
        let roster = &self.progress.roster;
        let tallies = quality::tally(&window, usize::from(continues), masks, tracks, roster);
        let (frames, points) = (clip.frames(), window.points());
        let entry = WindowEntry { span, segment, frames, points, scene_depth, tallies };
        self.progress.windows.push(entry);
        Ok(())
    }

    fn note_sources(&mut self, sources: Sources, &Geometry { units, quality, .. }: &Geometry) {
        let sources = Sources {
            depth_quality: Some(quality),
            backend: self.device.name().into(),
            preset: if self.options.is_paper() { "paper" } else { "default" }.into(),
            geometry: serde_json::to_value(&self.options.cloud).unwrap_or_default(),
            ..sources
        };
        let progress = &mut self.progress;
        if progress.windows.is_empty() {
            (progress.sources, progress.units) = (sources, units);
            return;
        }
        if progress.sources.depth != sources.depth {
            let (first, later) = (&progress.sources.depth, &sources.depth);
            self.monitor.warn(format!("depth comes first from {first} and later from {later}"));
        }
        if progress.units != units {
            self.monitor.warn("only part of the clip has a known scale, so lengths are relative");
            progress.units = Units::Relative;
        }
    }

    fn store(
        &self,
        window: &Window,
        clip: &Clip,
        first_frame: usize,
        Perceived { masks, geometry, instruments, .. }: &Perceived,
    ) -> Result<()> {
        let pictures = clip.images.par_iter().map(|image| images::encode_jpeg(image, JPEG_QUALITY));
        let pictures = pictures.collect::<Result<Vec<_>>>()?;
        let maps = window.span.timesteps().zip(clip.timestep_frames()).map(|(timestep, frame)| {
            let points = window.positions(timestep).iter().copied();
            let points = points.zip(window.cloud.instance.iter().copied());
            let (labels, camera) = (&masks.frames[frame], &geometry.cameras[frame]);
            let objects = self.progress.roster.object_map(labels, camera, points);
            Maps { objects, depth: geometry.depth[frame].clone() }
        });
        let ids = self.progress.roster.main_objects();
        let object = |label: usize| usize::from(ids[label]).checked_sub(1);
        let stored = instruments.iter().filter_map(|it| it.clone().stored(clip.scaling, object));
        // The paper's instances are found in 3D, so they are not the ones that were followed.
        let stored: Option<Vec<_>> = (!self.options.is_paper()).then(|| stored.collect());
        let index = self.progress.windows.len();
        self.draft.write_window(index, window, maps, stored.as_deref(), first_frame, &pictures)
    }

    /// `input` is only named in errors.
    pub(super) fn finish(self, input: &Path) -> Result<Scene> {
        let Progress { windows, roster, units, sources } = self.progress;
        if windows.is_empty() {
            self.draft.clear()?;
            let remedy = "Choose a stretch that shows tissue, with --start and --end";
            return Err(Error::bad_file(input, "no part of it has any depth", remedy));
        }
        let objects = roster.objects();
        quality::judge_scene(&objects, &windows, self.monitor);
        let Footage { scaling, content, fps, stride, first_frame, times_s } = self.footage;
        // Stages run side by side, so the order in which they warn is left to chance.
        let mut warnings = self.monitor.warnings();
        warnings.sort();
        self.draft.finish(&Manifest {
            format: FORMAT,
            lap4d: env!("CARGO_PKG_VERSION").into(),
            scaling,
            content,
            fps,
            stride,
            first_frame,
            units,
            sources,
            warnings,
            objects,
            windows,
            times_s,
        })
    }
}
