//! The perception stages: masks, then tracks, then depth. Each takes one window after another.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Options;
use super::identities::Identities;
use crate::Result;
use crate::geometry::{Grid, Units};
use crate::instrument::{Fits, Video};
use crate::media::{Clip, Input};
use crate::monitor::check_interrupt;
use crate::perceive::track::TrackOptions;
use crate::perceive::{
    CarriedState, Context, Handover, Masking, Segmented, Tracker, depth, segment, track,
};
use crate::scene::{Geometry, Instrument, Masks, Sources, Tracks};

/// The median depth that the paper's thresholds suit.
const PAPER_SCENE_DEPTH: f32 = 0.5;

pub(crate) struct Perception {
    pub(super) masks: MaskStage,
    pub(super) tracks: TrackStage,
    pub(super) depth: DepthStage,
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
    pub running: IdentitiesAndScale,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct IdentitiesAndScale {
    identities: Identities,
    paper_scale: Option<f32>,
}

pub(super) struct MaskStage {
    masking: Option<Masking>,
    identities: Identities,
    /// The last frame's labels after the split.
    objects: Option<Grid<u8>>,
    paper: bool,
}

pub(super) struct Masked {
    clip: Clip,
    masks: Masks,
    /// The paper's method finds its instances later, in 3D, from the masks as they are.
    as_found: Option<Masks>,
    segmented: Segmented,
    identities: Identities,
    sources: Sources,
}

pub(super) struct TrackStage {
    tracker: Box<dyn Tracker>,
    seeding: TrackOptions,
    paper: bool,
}

pub(super) struct DepthStage {
    source: depth::Source,
    last: Option<Handover>,
    paper_scale: Option<f32>,
    rescale_for_paper: bool,
    fps: f32,
    assumed_fps: Option<f64>,
}

/// A window that has passed every stage.
pub(crate) struct Finished {
    pub clip: Clip,
    pub perceived: Perceived,
    /// The factors by which instruments have changed the depth.
    pub drawn: Vec<Grid<f32>>,
    pub sources: Sources,
    pub(super) memory: Memory,
}

impl Perception {
    /// Opens every source, which checks the user's files before any work starts.
    pub(super) fn open(input: &Input, options: &Options, context: &Context) -> Result<Self> {
        Self::with_masks_if(true, input, options, context)
    }

    /// For depth alone: masks sharpen it if the user has some, but no objects are searched for.
    pub(crate) fn for_depth(input: &Input, options: &Options) -> Result<Self> {
        let wanted = options.segment.names_a_source() || input.own_masks().is_some();
        Self::with_masks_if(
            wanted,
            input,
            options,
            &Context::new(input.monitor(), !options.no_cache),
        )
    }

    fn with_masks_if(
        wanted: bool,
        input: &Input,
        options: &Options,
        context: &Context,
    ) -> Result<Self> {
        let (monitor, paper) = (&context.monitor, options.is_paper());
        let open_segmenter = || segment::open(&options.segment, input, context);
        let masking = monitor.time("segment", || wanted.then(open_segmenter).transpose())?;
        let tracker = monitor
            .time("track", || track::open(&options.track, options.backend, input, context))?;
        let source = monitor.time("depth", || depth::open(&options.depth, input, context))?;
        let is_given = options.depth.is_imported() || context.resources.custom.depth.is_some();
        let (fps, rescale_for_paper) = (input.fps() as f32, paper && !is_given);
        Ok(Self {
            masks: MaskStage { masking, identities: Identities::default(), objects: None, paper },
            tracks: TrackStage { tracker, seeding: options.track.clone(), paper },
            depth: DepthStage {
                source,
                last: None,
                paper_scale: None,
                rescale_for_paper,
                fps,
                assumed_fps: input.assumed_fps(),
            },
        })
    }

    pub(super) fn resume(&mut self, Memory { segmented, handover, running }: Memory) {
        if let Some(masking) = &mut self.masks.masking {
            masking.last = Some(segmented);
        }
        (self.masks.identities, self.masks.objects) =
            (running.identities, Some(handover.labels.clone()));
        (self.depth.paper_scale, self.depth.last) = (running.paper_scale, Some(handover));
    }

    /// All the stages, one after another.
    pub(crate) fn perceive(&mut self, clip: Clip) -> Result<Finished> {
        self.depth.run(self.tracks.run(self.masks.run(clip)?)?)
    }

    pub(crate) fn has_masks(&self) -> bool {
        self.masks.masking.is_some()
    }

    /// `auto` may settle on a source only once it has run, so ask after the first window.
    pub(crate) fn describe_depth(&self) -> String {
        self.depth.source.describe()
    }

    pub(super) fn save_findings(&self, folder: &Path) -> Result<()> {
        self.masks.masking.as_ref().map_or(Ok(()), |it| it.source.save_findings(folder))
    }
}

impl MaskStage {
    pub(super) fn run(&mut self, clip: Clip) -> Result<Masked> {
        let (nothing, last) = (Grid::filled(clip.size(), 0), clip.frames() - 1);
        let found = match &mut self.masking {
            Some(masking) => masking.next(&clip)?,
            None => Masks { frames: vec![nothing.clone(); clip.frames()], legend: Vec::new() },
        };
        let segmented = self.masking.as_ref().and_then(|it| it.last.clone());
        let segmented = segmented.unwrap_or(Segmented {
            labels: nothing,
            legend: Vec::new(),
            found: Vec::new(),
        });
        let as_found = self.paper.then(|| found.clone());
        let before = self.objects.as_ref().filter(|_| clip.continues);
        let masks = self.identities.split(&clip, found, before)?;
        self.objects = Some(masks.frames[last].clone());
        let segment = self.masking.as_ref().map_or("none".into(), |it| it.source.describe());
        let (identities, sources) =
            (self.identities.clone(), Sources { segment, ..Sources::default() });
        Ok(Masked { clip, masks, as_found, segmented, identities, sources })
    }
}

impl TrackStage {
    pub(super) fn run(&mut self, mut window: Masked) -> Result<(Masked, Tracks)> {
        check_interrupt()?;
        let queries = track::seed(&window.clip, Some(&window.masks), &self.seeding, self.paper);
        let tracks = self.tracker.track(&window.clip, Some(&window.masks), &queries)?;
        window.sources.track = self.tracker.describe();
        Ok((window, tracks))
    }
}

impl DepthStage {
    pub(super) fn run(&mut self, (window, tracks): (Masked, Tracks)) -> Result<Finished> {
        check_interrupt()?;
        let Masked { clip, masks, as_found, segmented, identities, mut sources } = window;
        let video =
            Video { masks: &masks, images: &clip.images, field: &clip.field, fps: self.fps };
        let traces = self.last.as_ref().filter(|_| clip.continues).map(|it| &it.notes.instruments);
        let mut fits = Fits::follow(video, traces);
        let depth::Placed { mut geometry, own_last: depth, drawn, scale } =
            self.source.depth(&clip, &tracks, &mut fits, self.last.as_ref())?;
        let ((instruments, traces), last) = (fits.finish(), clip.frames() - 1);
        let handover = Handover {
            labels: masks.frames[last].clone(),
            legend: masks.legend.clone(),
            depth,
            camera: geometry.cameras[last],
            notes: CarriedState { scale: Some(scale), instruments: traces },
        };
        self.last = Some(handover.clone());
        if self.rescale_for_paper {
            let kept = self.paper_scale.filter(|_| clip.continues);
            self.paper_scale = kept.or_else(|| Some(PAPER_SCENE_DEPTH / geometry.scene_depth()?));
            geometry.scale(self.paper_scale.unwrap_or(1.0));
            geometry.units = Units::Relative;
        }
        sources.depth = self.source.describe();
        sources.assumed = self.source.assumed();
        sources
            .assumed
            .extend(self.assumed_fps.map(|fps| format!("{fps} frames a second (see --fps)")));
        let running = IdentitiesAndScale { identities, paper_scale: self.paper_scale };
        let perceived =
            Perceived { masks: as_found.unwrap_or(masks), tracks, geometry, instruments };
        Ok(Finished {
            clip,
            perceived,
            drawn,
            sources,
            memory: Memory { segmented, handover, running },
        })
    }
}
