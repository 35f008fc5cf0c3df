//! The operations that every backend implements, and the records that pass between them.
//!
//! The `repr(C)` records have twins in `shaders/common.wgsl` and `kernels/common.cuh`.
//! Tables are `[frame][track]` or `[key][control]`; a key is a frame at which controls are kept.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{Observation, Tracking, Tree};
use crate::Result;
use crate::geometry::{Camera, Grid, Intrinsics, Pose};

/// How many controls a dense point follows.
pub(super) const NEIGHBOURS: usize = 3;

/// What a device buffer can hold.
pub(super) trait Record: Pod + Send + Sync {}
impl<T: Pod + Send + Sync> Record for T {}

/// The one list of the operations, from which `$make` writes the trait's methods or a backend's.
macro_rules! operations {
    ($make:ident) => {
        $make! {
            /// The depth at `pixels` (`[map][point]`), or 0 where it is unknown or too steep.
            /// The maps have one size.
            fn filter(
                maps: &[&Grid<f32>],
                pixels: &Self::Buffer<'_, [f32; 2]>,
                settings: Filter,
            ) -> Self::Buffer<'static, f32>;

            /// Lifts tracks to the world, with the jump filter and depth maintenance.
            fn lift(
                pixels: &Self::Buffer<'_, [f32; 2]>,
                visibilities: &Self::Buffer<'_, u8>,
                depths: &Self::Buffer<'_, f32>,
                eyes: &Self::Buffer<'_, Eye>,
                settings: Lift,
            ) -> Self::Buffer<'static, Control>;

            /// Smooths the lifted tracks over time, keeps the frames in `keys`, and appends the `given`
            /// controls to each.
            fn steady(
                paths: &Self::Buffer<'_, Control>,
                given: &Self::Buffer<'_, Control>,
                keys: &Self::Buffer<'_, u32>,
                eyes: &Self::Buffer<'_, Eye>,
                settings: Steady,
            ) -> Steadied<Self>;

            /// Predicts each control whose state is `state` from the observed controls of its group.
            /// A hidden one moves there. A doubtful one becomes observed if it is near there, else hidden.
            fn carry(
                controls: &Self::Buffer<'_, Control>,
                groups: &Self::Buffer<'_, [u32; 2]>,
                settings: Carry,
                state: f32,
            ) -> Self::Buffer<'static, Control>;

            /// Draws each control that has a stencil toward the motion that its neighbours suggest, the
            /// more the further beyond `tolerance` it is from that. `width` is the controls per key.
            fn relax(
                controls: &Self::Buffer<'_, Control>,
                stencils: &Self::Buffer<'_, Stencil>,
                width: usize,
                tolerance: f32,
            ) -> Self::Buffer<'static, Control>;

            /// Ties each seed to its nearest controls. `batches` cover the seeds in order. `parts` is
            /// `[Batch::parts_row][control]`: the mask component that each control lies on, or 0.
            fn bind(
                seeds: &Self::Buffer<'_, Seed>,
                batches: &[Batch],
                steadied: &Steadied<Self>,
                parts: &Self::Buffer<'_, u32>,
                eyes: &Self::Buffer<'_, Eye>,
                settings: Bind,
            ) -> Self::Buffer<'static, Binding>;

            /// Moves every bound point with its controls through the first `keys` keys, and reads the
            /// result back.
            fn blend(
                bindings: &Self::Buffer<'_, Binding>,
                steadied: &Steadied<Self>,
                keys: usize,
            ) -> Moved;

            /// For each side, its points' distances to the other tree: at least the `wanted` lowest and
            /// any that tie with those.
            fn gaps(trees: &[Tree], sides: &[Side]) -> Vec<Vec<Gap>>;
        }
    };
}
pub(super) use operations;

macro_rules! declared {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $kind:ty),* $(,)?) -> $result:ty;)*) => {$(
        $(#[$doc])*
        fn $name(&self, $($argument: $kind),*) -> Result<$result>;
    )*};
}

pub(super) trait Backend {
    /// Memory on the device. The CPU borrows what it is given rather than copying it.
    type Buffer<'a, T: Record>;

    fn upload<'a, T: Record>(&self, values: &'a [T]) -> Result<Self::Buffer<'a, T>>;

    fn download<T: Record>(&self, buffer: Self::Buffer<'_, T>) -> Result<Vec<T>>;

    /// Waits for all work so far, for timing.
    fn finish(&self) -> Result<()>;

    /// The seconds that a copy of `bytes` takes within the device's memory, at best.
    fn time_copy(&self, bytes: usize) -> Result<f64>;

    operations!(declared);

    /// The built-in tracker's two sweeps, each as `[step][point]`.
    fn track(&self, job: &Tracking) -> Result<[Vec<Observation>; 2]>;
}

pub(super) struct Steadied<B: Backend + ?Sized> {
    pub controls: B::Buffer<'static, Control>,
    /// The factor by which smoothing changed each control's depth.
    pub gains: B::Buffer<'static, f32>,
    /// Controls per key.
    pub width: usize,
}

/// What is known of a track in one frame, before depth is looked at.
pub(crate) struct Visibility;

impl Visibility {
    pub(crate) const HIDDEN: u8 = 0;
    pub(crate) const SEEN: u8 = 1;
    /// Said to be visible, but on something that passes in front and may have dragged it along.
    pub(crate) const SLIPPED: u8 = 2;
}

/// A tracked point in the world at one moment.
#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
pub(crate) struct Control {
    pub position: [f32; 3],
    /// One of the constants below. It is a float so that it blends along with the position.
    pub state: f32,
}

impl Control {
    pub(crate) const OBSERVED: f32 = 1.0;
    /// Seen again after a slip, perhaps in the wrong place.
    pub(super) const DOUBTFUL: f32 = 0.5;
    pub(super) const HIDDEN: f32 = 0.0;
    pub(super) const DROPPED: Self = Self { position: [0.0; 3], state: -1.0 };
}

/// A camera: `fx, fy, cx, cy`, then the rows of its world-to-camera matrix.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub(super) struct Eye([f32; 4], [[f32; 4]; 3]);

impl Eye {
    pub(super) fn new(camera: &Camera) -> Self {
        let Intrinsics { fx, fy, cx, cy } = camera.intrinsics;
        Self([fx, fy, cx, cy], camera.camera_from_world.0)
    }

    #[inline(always)]
    pub(super) fn camera(&self) -> Camera {
        let [fx, fy, cx, cy] = self.0;
        Camera { intrinsics: Intrinsics { fx, fy, cx, cy }, camera_from_world: Pose(self.1) }
    }

    #[inline(always)]
    pub(super) fn depth_of(&self, [x, y, z]: [f32; 3]) -> f32 {
        let row = self.1[2];
        row[0] * x + row[1] * y + row[2] * z + row[3]
    }
}

/// How a control's motion since its `home` key follows from that of the controls around it.
#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
pub(crate) struct Stencil {
    pub home: u32,
    pub controls: [u32; Stencil::SIZE],
    /// They add up to 1, or are all 0 to leave the control alone.
    pub weights: [f32; Stencil::SIZE],
}

impl Stencil {
    pub(crate) const SIZE: usize = 16;
}

/// A pixel that becomes a dense point.
#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
pub(crate) struct Seed {
    pub pixel: [f32; 2],
    pub depth: f32,
    /// Its mask component. It ignores neighbours on another one, unless that is all of them.
    /// 0 matches any.
    pub part: u32,
}

/// Seeds from one frame that choose among the same controls.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Batch {
    pub seeds: Range<usize>,
    pub controls: Range<usize>,
    pub frame: usize,
    /// Where `frame` is among the keys.
    pub key: usize,
    pub parts_row: usize,
}

/// A dense point is at `offset` plus the weighted sum of its controls.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub(super) struct Binding {
    pub controls: [u32; NEIGHBOURS],
    pub weights: [f32; NEIGHBOURS],
    pub offset: [f32; 3],
}

/// Dense points over time, both `[key][point]`.
#[derive(Debug, Clone, PartialEq, Default)]
pub(crate) struct Moved {
    pub positions: Vec<[f32; 3]>,
    /// Whether at least half of the point's weight is on observed controls.
    pub observed: Vec<bool>,
}

/// The depth-gradient filter: it drops a depth `z` whose unnormalised 3x3 Sobel magnitude is above
/// `limit + limit_per_depth * z`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Filter {
    pub limit: f32,
    pub limit_per_depth: f32,
    /// Fit a plane to the nine pixels around the exact position, which must be in the picture.
    /// Otherwise the position is truncated and clamped, and one pixel is read, as in the paper.
    pub subpixel: bool,
}

impl Filter {
    /// A limit that nothing exceeds. Shaders need not support infinity.
    pub(crate) const NO_LIMIT: f32 = 1e30;
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Lift {
    /// The largest step in depth: in depth units, or as a share of the depth if `forgiving`.
    pub jump: f32,
    /// A jump hides the track for that frame, and hidden frames are left to `carry`. Otherwise a
    /// jump drops the track, and a hidden one keeps its depth, as in the paper.
    pub forgiving: bool,
}

impl Lift {
    /// A forgiving limit grows by this share for each frame that the track was not seen...
    pub(super) const GROWTH: f32 = 0.125;
    /// ...up to this multiple.
    pub(super) const MOST_GROWTH: f32 = 3.0;
}

/// Standard deviations, in frames, of the windows that smooth a control. 0 leaves it as it is.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Steady {
    pub across_ray: f32,
    pub along_ray: f32,
}

/// Lengths are in depth units.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Carry {
    /// Neighbours nearer than this count about equally; beyond it weights fall as distance⁻⁴.
    pub reach: f32,
    /// How far a doubtful control may be from its prediction, plus half the predicted motion.
    pub tolerance: f32,
}

impl Carry {
    /// Larger groups are thinned evenly to this many neighbours.
    pub(super) const MOST_DONORS: usize = 1024;
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Relax<'a> {
    /// For the first controls, in order.
    pub stencils: &'a [Stencil],
    /// In depth units.
    pub tolerance: f32,
    pub rounds: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Bind {
    /// Added to squared distances before they are inverted into weights.
    pub softening: f32,
    /// A point starts at its own pixel and takes on its controls' motion. Otherwise it is a blend
    /// of their positions, as in the paper.
    pub anchored: bool,
}

/// The points of tree `from`, to be measured against tree `to`. Neither is empty.
#[derive(Debug, Clone, Copy)]
pub(super) struct Side {
    pub from: usize,
    pub to: usize,
    pub wanted: usize,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Gap {
    pub squared: f32,
    /// The point's place in its tree's own order.
    pub point: u32,
}
