//! Sources of masks, tracks and depth that another crate brings.

use std::sync::Arc;

use super::imported::checks;
use super::{Query, Segmented, Segmenter, Tracker};
use crate::geometry::{Grid, Size};
use crate::media::Clip;
use crate::monitor::Monitor;
use crate::scene::{DepthQuality, Label, Masks, Tracks};
use crate::{Error, Result};

/// Your own segmenter, for [`Pipeline::with_masks`](crate::reconstruct::Pipeline::with_masks).
pub trait MaskSource: Send + Sync {
    /// What the scene says of its source. Change it whenever the results change.
    fn name(&self) -> String;

    /// Up to 255 classes. A name such as "grasper" or "instrument" marks an instrument.
    fn classes(&self) -> Vec<String>;

    /// One map for each frame, of any size, which is stretched over all of it.
    /// 0 is no object, and `n` is the `n`th class.
    /// lap4d splits a class of instruments into objects.
    fn masks(&self, clip: &Clip) -> Result<Vec<Grid<u8>>>;
}

/// Your own tracker, for [`Pipeline::with_tracker`](crate::reconstruct::Pipeline::with_tracker).
pub trait PointTracker: Send + Sync {
    /// What the scene says of its source. Change it whenever the results change.
    fn name(&self) -> String;

    /// For each query, its pixel in every frame of the clip; `None` where it is not seen.
    fn track(&self, clip: &Clip, queries: &[Query]) -> Result<Vec<Vec<Option<[f32; 2]>>>>;
}

/// Your own depth, for [`Pipeline::with_depth`](crate::reconstruct::Pipeline::with_depth).
pub trait DepthSource: Send + Sync {
    /// What the scene says of its source. Change it whenever the results change.
    fn name(&self) -> String;

    /// One map for each frame, of any size, which is stretched over all of it.
    /// It holds the depth along the optical axis, and 0 where that is unknown.
    /// All maps of a video must share one scale. lap4d finds the cameras.
    fn depth(&self, clip: &Clip) -> Result<Vec<Grid<f32>>>;

    /// The usual error of one surface's depth against another's, as a share of depth.
    fn error(&self) -> f32 {
        DepthQuality::UNSTATED.error
    }
}

/// Each takes the place of the source that the options name.
#[derive(Clone, Default)]
pub(crate) struct Custom {
    pub masks: Option<Arc<dyn MaskSource>>,
    pub tracker: Option<Arc<dyn PointTracker>>,
    pub depth: Option<Arc<dyn DepthSource>>,
}

impl Custom {
    pub(crate) fn has_role(role: &str) -> bool {
        role.starts_with("own ")
    }

    /// With their roles.
    pub(crate) fn names(&self) -> impl Iterator<Item = (String, String)> {
        let names = [
            ("own masks", self.masks.as_ref().map(|it| it.name())),
            ("own tracks", self.tracker.as_ref().map(|it| it.name())),
            ("own depth", self.depth.as_ref().map(|it| it.name())),
        ];
        names.into_iter().filter_map(|(role, name)| Some((role.into(), name?)))
    }
}

/// A source's maps at the clip's size, with nothing on the border.
fn fitted<T: Copy + Default>(name: &str, maps: Vec<Grid<T>>, clip: &Clip) -> Result<Vec<Grid<T>>> {
    let count = maps.iter().filter(|map| !map.values().is_empty()).count();
    if [count, maps.len()] != [clip.frames(); 2] {
        return Err(Error::bad_input(
            name,
            format!("it gave {count} maps for {} frames", clip.frames()),
            "Give one for each",
        ));
    }
    let Size { width, height } = clip.size();
    let on_side = |it: Size| it.width.cmp(&it.height) == height.cmp(&width) && width != height;
    if let Some(size) = maps.iter().map(Grid::size).find(|&it| on_side(it)) {
        let cause = format!("it gave a map of {size} for a frame of {}", clip.size());
        return Err(Error::bad_input(name, cause, "Give it upright, with the width first"));
    }
    let fit = |map: Grid<T>| {
        let map = map.resized_nearest(clip.size());
        Grid::from_fn(
            clip.size(),
            |x, y| if clip.field[(x, y)] { map[(x, y)] } else { T::default() },
        )
    };
    Ok(maps.into_iter().map(fit).collect())
}

pub(super) fn depth(source: &dyn DepthSource, clip: &Clip) -> Result<Vec<Grid<f32>>> {
    let known = |&depth: &f32| if depth.is_normal() && depth > 0.0 { depth } else { 0.0 };
    Ok(fitted(&source.name(), source.depth(clip)?, clip)?
        .iter()
        .map(|map| map.map(known))
        .collect())
}

/// An outside source, and where warnings about its output go.
pub(super) struct Checked<T: ?Sized>(pub Arc<T>, pub Monitor);

impl Segmenter for Checked<dyn MaskSource> {
    fn describe(&self) -> String {
        self.0.name()
    }

    fn segment(&mut self, clip: &Clip, _: Option<&Segmented>) -> Result<Masks> {
        let legend = (1..=255).zip(self.0.classes()).map(|(value, it)| Label::of_class(&it, value));
        let masks = Masks {
            frames: fitted(&self.describe(), self.0.masks(clip)?, clip)?,
            legend: legend.collect(),
        };
        if let Some(value) = masks
            .frames
            .iter()
            .flat_map(Grid::values)
            .find(|&&it| usize::from(it) > masks.legend.len())
        {
            return Err(Error::bad_input(
                self.describe(),
                format!("its masks hold {value}, which has no class"),
                "Name each value's class",
            ));
        }
        checks::masks::misfits(clip, &masks)
            .for_each(|it| self.1.warn(format!("{}: {it}", self.0.name())));
        Ok(masks)
    }
}

impl Tracker for Checked<dyn PointTracker> {
    fn describe(&self) -> String {
        self.0.name()
    }

    fn track(&mut self, clip: &Clip, _: Option<&Masks>, queries: &[Query]) -> Result<Tracks> {
        let paths = self.0.track(clip, queries)?;
        if paths.len() != queries.len() || paths.iter().any(|it| it.len() != clip.frames()) {
            let cause =
                format!("it did not give {} tracks of {} frames", queries.len(), clip.frames());
            return Err(Error::bad_input(
                self.describe(),
                cause,
                "Give each query a place or None in each frame",
            ));
        }
        let places = (0..clip.frames()).flat_map(|frame| paths.iter().map(move |path| path[frame]));
        let positions: Vec<_> = places
            .map(|at| at.filter(|at| at.iter().all(|it| it.is_finite())).unwrap_or([f32::NAN; 2]))
            .collect();
        let visible = positions.iter().map(|&at| clip.field.nearest(at) == Some(true)).collect();
        let tracks = Tracks { points: paths.len(), positions, visible };
        checks::tracks::misfit(clip, &tracks)
            .into_iter()
            .for_each(|it| self.1.warn(format!("{}: {it}", self.0.name())));
        Ok(tracks)
    }
}
