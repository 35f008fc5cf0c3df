//! One window of a scene: its own points over a few seconds.

use super::ObjectId;
use crate::geometry::{Camera, Grid, Span, Timestep};

/// Points that keep their identity over a window's timesteps.
#[derive(Debug, Clone, PartialEq, Default)]
pub(crate) struct Cloud {
    /// `[timestep][point]` in world axes; NaN while the point's object is absent.
    pub positions: Vec<[f32; 3]>,
    /// `[timestep][point]`: false where the position is an estimate for a hidden point.
    pub observed: Vec<bool>,
    /// The scene's frame that each point was taken from.
    pub source_frame: Vec<u32>,
    /// The input pixel that each point was taken from.
    pub source_pixel: Vec<[f32; 2]>,
    /// Each point's object, or -1.
    pub instance: Vec<i32>,
    /// Each point's colour where it was taken.
    pub colour: Vec<[u8; 3]>,
}

/// What the camera saw at one timestep, at the working size.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Maps {
    /// Each pixel's object id plus 1; 0 is no object.
    pub objects: Grid<u16>,
    /// Depth along the optical axis; 0 is unknown.
    pub depth: Grid<f32>,
}

/// The points of a scene over one span of time.
///
/// Each window has its own points. Within a segment, a window starts on the timestep that the one
/// before it ends on, and they share one world and one scale.
#[derive(Debug, Clone, PartialEq)]
pub struct Window {
    pub(crate) span: Span,
    /// Counts the cuts before this window. Lengths are not comparable between segments.
    pub(crate) segment: usize,
    /// The median depth, which thresholds are relative to.
    pub(crate) scene_depth: f32,
    /// One per timestep, in input pixels.
    pub(crate) cameras: Vec<Camera>,
    pub(crate) cloud: Cloud,
}

impl Window {
    /// The timesteps that this window covers.
    pub fn span(&self) -> Span {
        self.span
    }

    /// How many points it has.
    pub fn points(&self) -> usize {
        self.cloud.instance.len()
    }

    /// Every point's position in world axes; NaN while its object is absent.
    /// Empty for a timestep outside the window.
    pub fn positions(&self, timestep: Timestep) -> &[[f32; 3]] {
        self.row(&self.cloud.positions, timestep)
    }

    /// Whether each point was seen; a hidden point's position is an estimate.
    /// Empty for a timestep outside the window.
    pub fn observed(&self, timestep: Timestep) -> &[bool] {
        self.row(&self.cloud.observed, timestep)
    }

    /// Each point's red, green and blue where it was taken.
    pub fn colours(&self) -> &[[u8; 3]] {
        &self.cloud.colour
    }

    /// The camera at a timestep of this window, in the input's pixels.
    pub fn camera(&self, timestep: Timestep) -> Option<&Camera> {
        self.cameras.get(timestep.0.checked_sub(self.span.first.0)?)
    }

    /// The indices of an object's points.
    pub fn points_of(&self, object: ObjectId) -> impl Iterator<Item = usize> + '_ {
        let instances = self.cloud.instance.iter().enumerate();
        instances.filter(move |(_, id)| usize::try_from(**id) == Ok(object)).map(|(point, _)| point)
    }

    fn row<'a, T>(&self, table: &'a [T], timestep: Timestep) -> &'a [T] {
        if !self.span.contains(timestep) {
            return &[];
        }
        &table[(timestep.0 - self.span.first.0) * self.points()..][..self.points()]
    }
}
