//! What every source of depth is given for one window, and what it returns.

use super::motion::Motion;
use super::poses::PoseInputs;

use crate::geometry::stats::median;
use crate::geometry::{Grid, Intrinsics, Pose, Scaling, Size};
use crate::instrument::Fits;
use crate::media::{Clip, overlay};
use crate::perceive::Handover;
use crate::scene::{Instrument, Masks, Tracks};

pub(super) struct DepthInputs<'a> {
    pub clip: &'a Clip,
    pub masks: &'a Masks,
    pub tracks: &'a Tracks,
    pub previous: Option<&'a Handover>,
    /// Where they are in the picture; they have no depth yet.
    pub instruments: &'a [&'a Instrument],
    /// The one that the field of view describes.
    pub lens: Intrinsics,
    pub fps: f32,
}

/// Depth and cameras before they are joined to the earlier windows.
pub(super) struct Estimate {
    pub depth: Vec<Grid<f32>>,
    pub lenses: Vec<Intrinsics>,
    /// Each frame's camera from the first frame's, unless they were imported.
    pub poses: Vec<Pose>,
    /// The factor from `depth` to the source's own unit. Even a metric model's scale flickers, so
    /// it is steadied like any other, and this is its mean over the window.
    pub to_own_unit: f32,
}

impl DepthInputs<'_> {
    /// The previous window, if its last frame is this one's first.
    pub(super) fn start(&self) -> Option<&Handover> {
        self.previous.filter(|_| self.clip.continues)
    }

    pub(super) fn has_masks(&self) -> bool {
        !self.masks.legend.is_empty()
    }

    /// A map of the content, as a network returns it, on a grid of this size over the whole frame.
    pub(super) fn over_frame(&self, map: &Grid<f32>, size: Size) -> Grid<f32> {
        let content = self.clip.content();
        let cells = Scaling { input: self.clip.size(), working: size };
        let inside = Scaling { input: content.size(), working: map.size() };
        Grid::from_fn(size, |x, y| {
            let [x, y] = cells.to_input([x as f32, y as f32]);
            map.bilinear(inside.to_working([x - content.x as f32, y - content.y as f32]))
        })
    }

    /// The factor that brings relative depth for the first frame (0 where unknown) to the scale of
    /// the earlier windows, or its median to 1 if there are none.
    pub(super) fn gauge(&self, first: &Grid<f32>) -> f32 {
        let known = |depth: &f32| (*depth > 0.0).then_some(*depth);
        let level = |map: &Grid<f32>| median(map.values().iter().filter_map(known));
        let shared = self.start().and_then(|start| {
            let before = start.depth.resized_nearest(first.size());
            let pairs = before.values().iter().zip(first.values());
            median(pairs.filter_map(|(before, now)| Some(known(before)? / known(now)?)))
        });
        let wanted = self.previous.and_then(|previous| level(&previous.depth)).unwrap_or(1.0);
        shared.unwrap_or_else(|| wanted / level(first).unwrap_or(wanted))
    }

    /// The camera's motion, for depth that came without it.
    pub(super) fn poses(&self, depth: &[Grid<f32>], lenses: &[Intrinsics]) -> Vec<Pose> {
        self.poses_by(lenses, &|frame, pixel| depth[frame].nearest(pixel).unwrap_or(0.0))
    }

    fn poses_by(
        &self,
        lenses: &[Intrinsics],
        depth: &(dyn Fn(usize, [f32; 2]) -> f32 + Sync),
    ) -> Vec<Pose> {
        let motion = &Motion::new(self.clip, self.masks, self.tracks, true);
        PoseInputs { job: self, motion, overlay: overlay::find(self.clip), lenses, depth }.poses()
    }
}

/// Each frame's camera from the first frame's, if all tissue were at this one depth.
pub(crate) fn poses_over_plane(
    clip: &Clip,
    tracks: &Tracks,
    fits: &Fits,
    lens: Intrinsics,
    depth: f32,
) -> Vec<Pose> {
    let (masks, fps, instruments) =
        (fits.video.masks, fits.video.fps, &fits.instruments().collect::<Vec<_>>());
    DepthInputs { clip, masks, tracks, previous: None, instruments, lens, fps }
        .poses_by(&vec![lens; clip.frames()], &|_, _| depth)
}
