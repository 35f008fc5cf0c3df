//! Runs the perception stages on one window after another.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Options;
use super::identities::Identities;
use crate::Result;
use crate::geometry::{Grid, Units};
use crate::instrument::{Fits, Video};
use crate::media::{Clip, Input};
use crate::monitor::{Monitor, check_interrupt};
use crate::perceive::track::TrackOptions;
use crate::perceive::{
    Context, Handover, Masking, Notes, Segmented, Tracker, depth, segment, track,
};
use crate::scene::{Geometry, Instrument, Masks, Sources, Tracks};

/// The median depth that the paper's thresholds suit.
const PAPER_SCENE_DEPTH: f32 = 0.5;

pub(crate) struct Perception {
    segmenter: Option<Masking>,
    tracker: Box<dyn Tracker>,
    depth: depth::Source,
    fps: f32,
    seeding: TrackOptions,
    paper: bool,
    rescale_for_paper: bool,
    monitor: Monitor,
    pub(super) memory: Option<Memory>,
}

/// All that is known of one window before it is lifted to 4D.
pub(crate) struct Perceived {
    pub masks: Masks,
    pub tracks: Tracks,
    pub geometry: Geometry,
    pub instruments: Vec<Instrument>,
}

/// What the last window left for the next.
#[derive(Debug, Clone)]
pub(super) struct Memory {
    /// With the labels before classes were split into objects.
    pub segmented: Segmented,
    /// With the depth before any rescaling.
    pub handover: Handover,
    pub running: Running,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Running {
    identities: Identities,
    paper_scale: Option<f32>,
}

impl Perception {
    /// Opens every source, which checks the user's files before any work starts.
    pub(super) fn open(input: &Input, options: &Options) -> Result<Self> {
        Self::with_masks_if(true, input, options)
    }

    /// For depth alone: masks sharpen it if the user has some, but no objects are searched for.
    pub(crate) fn for_depth(input: &Input, options: &Options) -> Result<Self> {
        let asked = options.segment.names_a_source();
        Self::with_masks_if(asked || input.own_masks().is_some(), input, options)
    }

    fn with_masks_if(wanted: bool, input: &Input, options: &Options) -> Result<Self> {
        let monitor = input.monitor().clone();
        let context = Context { monitor: monitor.clone(), cache: !options.no_cache };
        let open_segmenter = || segment::open(&options.segment, input, &context);
        Ok(Self {
            segmenter: monitor.time("segment", || wanted.then(open_segmenter).transpose())?,
            tracker: monitor
                .time("track", || track::open(&options.track, options.backend, input, &context))?,
            depth: monitor.time("depth", || depth::open(&options.depth, input, &context))?,
            fps: input.fps() as f32,
            seeding: options.track.clone(),
            paper: options.is_paper(),
            rescale_for_paper: options.is_paper() && !options.depth.is_imported(),
            monitor,
            memory: None,
        })
    }

    pub(crate) fn perceive(&mut self, clip: &Clip) -> Result<Perceived> {
        Ok(self.perceive_to_save(clip)?.0)
    }

    /// With the factors by which instruments have changed the depth, if there are masks.
    pub(crate) fn perceive_to_save(&mut self, clip: &Clip) -> Result<(Perceived, Vec<Grid<f32>>)> {
        let monitor = self.monitor.clone();
        let memory = self.memory.take();
        let mut running = memory.as_ref().map(|last| last.running.clone()).unwrap_or_default();

        let found = monitor.time("segment", || match &mut self.segmenter {
            Some(segmenter) => {
                segmenter.source.segment(clip, memory.as_ref().map(|last| &last.segmented))
            }
            None => {
                let frames = vec![Grid::filled(clip.size(), 0); clip.frames()];
                Ok(Masks { frames, legend: Vec::new() })
            }
        })?;
        let last = clip.frames() - 1;
        let (labels, legend) = (found.frames[last].clone(), found.legend.clone());
        // The paper's method finds its instances later, in 3D, from the masks as they are.
        let as_found = self.paper.then(|| found.clone());
        let before = memory.as_ref().filter(|_| clip.continues).map(|last| &last.handover.labels);
        let masks = monitor.time("segment", || running.identities.split(clip, found, before))?;
        check_interrupt()?;

        let tracks = monitor.time("track", || {
            let queries = track::seed(clip, Some(&masks), &self.seeding, self.paper);
            self.tracker.track(clip, Some(&masks), &queries)
        })?;
        check_interrupt()?;

        let previous = memory.map(|last| last.handover);
        let video =
            Video { masks: &masks, images: &clip.images, field: &clip.field, fps: self.fps };
        let traces =
            previous.as_ref().filter(|_| clip.continues).map(|last| &last.notes.instruments);
        let mut fits = monitor.time("depth", || Fits::follow(video, traces));
        let depth::Placed { mut geometry, own_last: depth, drawn, scale } = monitor
            .time("depth", || self.depth.depth(clip, &tracks, &mut fits, previous.as_ref()))?;
        check_interrupt()?;

        let (instruments, traces) = fits.finish();
        let found = self.segmenter.as_ref().map(|it| it.source.found()).unwrap_or_default();
        let segmented = Segmented { labels, legend, found };
        let handover = Handover {
            labels: masks.frames[last].clone(),
            legend: masks.legend.clone(),
            depth,
            camera: geometry.cameras[last],
            notes: Notes { scale: Some(scale), instruments: traces },
        };
        if self.rescale_for_paper {
            let kept = running.paper_scale.filter(|_| clip.continues);
            running.paper_scale =
                kept.or_else(|| Some(PAPER_SCENE_DEPTH / geometry.scene_depth()?));
            geometry.scale(running.paper_scale.unwrap_or(1.0));
            geometry.units = Units::Relative;
        }
        self.memory = Some(Memory { segmented, handover, running });
        let drawn = if self.segmenter.is_some() { drawn } else { Vec::new() };
        Ok((Perceived { masks: as_found.unwrap_or(masks), tracks, geometry, instruments }, drawn))
    }

    /// `auto` may settle on a source only once it has run, so ask after the first window.
    pub(crate) fn sources(&self) -> Sources {
        Sources {
            segment: self.segmenter.as_ref().map_or("none".into(), |it| it.source.describe()),
            track: self.tracker.describe(),
            depth: self.depth.describe(),
            ..Sources::default()
        }
    }

    pub(super) fn save_findings(&self, folder: &Path) -> Result<()> {
        self.segmenter.as_ref().map_or(Ok(()), |it| it.source.save_findings(folder))
    }
}
