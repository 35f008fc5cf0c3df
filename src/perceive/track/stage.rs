//! Tracking as a job of its own, over an input of any length.

use std::path::Path;

use super::chunks::track_in_chunks;
use super::{Queries, TrackOptions, seed};
use crate::Result;
use crate::compute::BackendChoice;
use crate::geometry::{Grid, SourceFrame};
use crate::media::npz::NpzWriter;
use crate::media::{Clip, Coverage, Input};
use crate::perceive::imported::TrackWriter;
use crate::perceive::segment::{self, SegmentOptions};
use crate::perceive::{Context, Masking, Query, Tracker};
use crate::scene::{Label, Masks, Tracks};

/// Frames held at a time when given points are followed through a long input.
const STRETCH: usize = 200;

pub(crate) struct Stage {
    input: Input,
    options: TrackOptions,
    segmenter: Option<Masking>,

    tracker: Box<dyn Tracker>,
}

impl Stage {
    /// Masks are made only if `masks` asks for them, or read if the input brings its own.
    pub(crate) fn open(
        input: &Input,
        masks: &SegmentOptions,
        options: &TrackOptions,
        backend: BackendChoice,
        cache: bool,
    ) -> Result<Self> {
        let context = Context::new(input.monitor(), cache);
        let wanted =
            masks.names_a_source() || masks.classes.is_some() || input.own_masks().is_some();
        Ok(Self {
            input: input.clone(),
            options: options.clone(),
            segmenter: wanted.then(|| segment::open(masks, input, &context)).transpose()?,
            tracker: super::open(options, backend, input, &context)?,
        })
    }

    pub(crate) fn describe(&self) -> String {
        self.tracker.describe()
    }

    /// Writes fresh points for each window, as `reconstruct` chooses them. Returns how many.
    pub(crate) fn write_fresh(&mut self, paper: bool, path: &Path) -> Result<usize> {
        let mut writer = TrackWriter::create(path, self.input.scaling())?;
        let mut points = 0;
        for clip in self.input.clips(Coverage::EveryFrame) {
            let clip = clip?;
            let masks = self.masks(&clip)?;
            let queries = seed(&clip, masks.as_ref(), &self.options, paper);
            let tracks = self.track(&clip, masks.as_ref(), &queries)?;
            writer.append(&clip, &tracks)?;
            points += tracks.points;
        }
        writer.finish()?;
        Ok(points)
    }

    /// Writes one column per query. Returns how many.
    pub(crate) fn write_followed(&mut self, queries: &Queries, path: &Path) -> Result<usize> {
        let mut file = NpzWriter::create(path)?;
        let Tracks { points, positions, visible } = self.follow(queries)?;
        file.append("tracks", &[points, 2], positions.as_flattened())?;
        file.append("visibility", &[points], &visible)?;
        file.finish()?;
        Ok(points)
    }

    /// Follows each query through the whole selection, both ways, in the input's pixels.
    pub(crate) fn follow(&mut self, queries: &Queries) -> Result<Tracks> {
        let scaling = self.input.scaling();
        let to_working = |query: &Query| Query { pixel: scaling.to_working(query.pixel), ..*query };
        let working: Vec<Query> = queries.all().iter().map(to_working).collect();
        let mut tracks = self.follow_working(&working)?;
        tracks.positions.iter_mut().for_each(|at| *at = scaling.to_input(*at));
        Ok(tracks)
    }

    fn follow_working(&mut self, queries: &[Query]) -> Result<Tracks> {
        let (input, selection) = (self.input.clone(), self.input.selection());
        // Masks come in order, but points also go back in time.
        let mut kept = KeptMasks::default();
        for clip in input.clips(Coverage::EveryFrame) {
            let clip = clip?;
            let masks = self.masks(&clip)?;
            if clip.frames() == selection.len() {
                return self.track(&clip, masks.as_ref(), queries);
            }
            let Some(masks) = masks else { break };
            kept.append(masks, clip.continues);
        }
        track_in_chunks(selection.len(), STRETCH, queries, |frames, queries| {
            let first = selection.start + frames[0].min(frames[frames.len() - 1]);
            let mut images: Vec<_> =
                input.frames(first..first + frames.len()).collect::<Result<_>>()?;
            if !frames.is_sorted() {
                images.reverse();
            }
            let clip = Clip {
                first_frame: SourceFrame(first),
                images,
                stride: input.stride(),
                field: input.field().clone(),
                scaling: input.scaling(),
                continues: false,
            };
            self.track(&clip, kept.of(frames, &clip).as_ref(), queries)
        })
    }

    fn masks(&mut self, clip: &Clip) -> Result<Option<Masks>> {
        let next =
            |masking: &mut Masking| self.input.monitor().time("segment", || masking.next(clip));
        self.segmenter.as_mut().map(next).transpose()
    }

    fn track(&mut self, clip: &Clip, masks: Option<&Masks>, queries: &[Query]) -> Result<Tracks> {
        self.input.monitor().time("track", || self.tracker.track(clip, masks, queries))
    }
}

/// A long input's masks as runs of `(label, length)`: a few kilobytes a frame.
#[derive(Default)]
struct KeptMasks {
    frames: Vec<Vec<(u8, u32)>>,
    legend: Vec<Label>,
}

impl KeptMasks {
    fn append(&mut self, masks: Masks, continues: bool) {
        self.frames.extend(masks.frames.iter().skip(continues.into()).map(Grid::runs));
        self.legend = masks.legend;
    }

    fn of(&self, frames: &[usize], clip: &Clip) -> Option<Masks> {
        let expand = |&frame: &usize| {
            Some(Grid::from_runs(clip.size(), self.frames.get(frame)?.iter().copied()))
        };
        Some(Masks {
            frames: frames.iter().map(expand).collect::<Option<_>>()?,
            legend: self.legend.clone(),
        })
    }
}
