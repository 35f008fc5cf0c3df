//! Masks and tips for pictures that stand each on its own.

use super::classes::{ClassRegion, Classes};
use super::discover::Finder;
use super::frame_buffer::FrameBuffer;
use super::paint::{Layer, labels};
use super::sam::Sam;
use super::tuning::search::MOST_INSTRUMENTS;
use super::view::View;

use super::{SegmentOptions, patch};
use crate::geometry::Grid;
use crate::instrument::{Fits, Video};
use crate::media::Clip;
use crate::perceive::Context;
use crate::perceive::networks::Model;
use crate::scene::{Kind, Label, Masks};
use crate::{Error, Result};

/// A piece of a network's instrument class with fewer cells than this has no tip worth giving.
const SMALLEST_PIECE: usize = 40;

enum Source {
    Finder(Box<Finder>),
    Classes(Classes),
}

pub(crate) struct Stills {
    sam: Sam,
    source: Source,
}

/// What one picture shows, in its own pixels.
pub(crate) struct Shown {
    pub labels: Grid<u8>,
    /// Each instrument's label, and its tip if that is in view.
    pub tips: Vec<(u8, [f32; 2])>,
}

impl Stills {
    pub(crate) fn open(options: &SegmentOptions, context: &Context) -> Result<Self> {
        if options.prompts.is_some() || options.masks.is_some() || options.classes.is_some() {
            let cause = "they belong to a clip, and these pictures stand alone";
            return Err(Error::bad_input(
                "--prompts, --masks and --classes",
                cause,
                "Leave them out",
            ));
        }
        let sam = options.sam(context)?;
        let source = match options.class_segmenter()? {
            None => Source::Finder(Finder::open(options.finder.as_deref(), &sam)?.into()),
            Some(name) => Source::Classes(Classes::open(Model::find(name)?, &sam)?),
        };
        Ok(Self { sam, source })
    }

    pub(crate) fn describe(&self) -> String {
        let source = match &self.source {
            Source::Finder(finder) => finder.describe().to_owned(),
            Source::Classes(classes) => classes.describe(),
        };
        format!("{source} with {}", self.sam.describe())
    }

    /// The same for all pictures. Instruments that were found are numbered from the left.
    pub(crate) fn legend(&self) -> Vec<Label> {
        let numbered = |value| Label {
            name: Some(format!("instrument {value}")),
            ..Label::of_class("instrument", value)
        };
        match &self.source {
            Source::Finder(_) => (1..=MOST_INSTRUMENTS as u16).map(numbered).collect(),
            Source::Classes(classes) => classes.legend().to_vec(),
        }
    }

    /// `still` has one frame.
    pub(crate) fn segment(&mut self, still: &Clip) -> Result<Shown> {
        let (legend, frame) = (self.legend(), still.first_frame.0);
        let mut buffer = FrameBuffer::new(&mut self.sam, still, None);
        let view = buffer.sam.view;
        let things: Vec<ClassRegion> = match &mut self.source {
            Source::Classes(classes) => classes.things(&mut buffer, frame)?,
            Source::Finder(finder) => {
                let mut found = finder.detections(&mut buffer, frame)?;
                found.truncate(MOST_INSTRUMENTS);
                found.sort_by_cached_key(|it| {
                    patch::centre(&patch::cells(&it.patch)).map(|[x, _]| x as u32)
                });
                (1..)
                    .zip(found)
                    .map(|(label, it)| ClassRegion { label, scores: it.scores })
                    .collect()
            }
        };
        let class = |thing: &ClassRegion| &legend[usize::from(thing.label) - 1];
        let labels = painted(&things, &legend, view, still).resized_nearest(still.scaling.input);

        let mut tools: Vec<ClassRegion> =
            things.into_iter().filter(|it| class(it).kind == Kind::Instrument).collect();
        if matches!(self.source, Source::Classes(Classes::Network(_))) {
            tools = tools.iter().flat_map(pieces).collect();
        }
        let classes: Vec<u8> = tools.iter().map(|tool| tool.label).collect();
        let legend: Vec<Label> = tools.iter().map(class).cloned().collect();
        tools.truncate(u8::MAX.into());
        tools.iter_mut().zip(1..=u8::MAX).for_each(|(tool, number)| tool.label = number);
        let masks = &Masks { frames: vec![painted(&tools, &legend, view, still)], legend };
        let video = Video { masks, images: &still.images, field: &still.field, fps: 1.0 };
        let tips = Fits::follow(video, None).finish().0.into_iter().filter_map(|instrument| {
            let state = instrument.states[0].filter(|state| !state.hidden)?;
            Some((classes[instrument.object - 1], still.scaling.to_input(state.tip.into())))
        });
        Ok(Shown { labels, tips: tips.collect() })
    }
}

/// At the working size.
pub(super) fn painted(
    things: &[ClassRegion],
    legend: &[Label],
    view: View,
    still: &Clip,
) -> Grid<u8> {
    let layers = things.iter().map(|ClassRegion { label, scores }| Layer {
        label: *label,
        kind: legend[usize::from(*label) - 1].kind,
        scores,
    });
    labels(&layers.collect::<Vec<_>>(), view, &still.field)
}

fn pieces(thing: &ClassRegion) -> Vec<ClassRegion> {
    let parts = patch::parts(&patch::of(&thing.scores), SMALLEST_PIECE).into_iter();
    parts.map(|part| ClassRegion { label: thing.label, scores: patch::scores(&part) }).collect()
}
