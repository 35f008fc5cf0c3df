//! The whole stage against the phantom's exact answer.

use std::ops::RangeInclusive;

use nalgebra::Vector3;

use super::check::abs_rel;
use super::*;
use crate::geometry::stats::median;
use crate::geometry::{Grid, Size, SourceFrame, Units};
use crate::instrument::{Fits, Video};
use crate::media::Clip;
use crate::perceive::{CarriedState, Handover};
use crate::phantom::{Body, Phantom, PhantomOptions, Variant};
use crate::scene::{Geometry, Masks, Tracks};

struct Story {
    phantom: Phantom,
    clip: Clip,
    masks: Masks,
    tracks: Tracks,
}

impl Story {
    /// With noisy masks and tracks. The default size's shape, so that the default lens is right.
    fn new(seed: u64, variant: Variant) -> Self {
        let size = Size::new(364, 317);
        let phantom = Phantom::new(&PhantomOptions { seed, variant, size, ..Default::default() });
        let (masks, tracks, _) = phantom.perceived(true);
        Self { clip: phantom.clip(), masks, tracks, phantom }
    }

    fn part(&self, frames: RangeInclusive<usize>) -> (Clip, Masks, Tracks) {
        let (first, points) = (*frames.start(), self.tracks.points);
        let rows = first * points..(frames.end() + 1) * points;
        let images = self.clip.images[frames.clone()].to_vec();
        (
            Clip {
                first_frame: SourceFrame(first),
                images,
                continues: first > 0,
                ..self.clip.clone()
            },
            Masks { frames: self.masks.frames[frames].to_vec(), legend: self.masks.legend.clone() },
            Tracks {
                points,
                positions: self.tracks.positions[rows.clone()].to_vec(),
                visible: self.tracks.visible[rows].to_vec(),
            },
        )
    }

    fn builtin(&self, options: &DepthOptions) -> Geometry {
        builtin(options, (&self.clip, &self.masks, &self.tracks), None).0
    }

    /// The depth of the instrument's pixels nearest to `tip`, and of the tissue's.
    fn around(&self, geometry: &Geometry, frame: usize, body: Body, tip: [f32; 3]) -> [f32; 2] {
        let [u, v] = self.phantom.camera(frame).project(tip).unwrap();
        let nearest = |accept: &dyn Fn(u8) -> bool, count: usize| {
            let mut pixels: Vec<_> =
                self.masks.frames[frame].pixels().filter(|p| accept(p.2)).collect();
            pixels.sort_by_cached_key(|&(x, y, _)| (x as f32 - u).hypot(y as f32 - v) as usize);
            median(pixels[..count].iter().map(|&(x, y, _)| geometry.depth[frame][(x, y)])).unwrap()
        };
        [
            nearest(&|label| label == body as u8, 10),
            nearest(&|label| !self.masks.is_instrument(label), 100),
        ]
    }

    /// How far still points seem to move by the last frame if `geometry`'s cameras are believed,
    /// and if the camera is believed still, in pixels.
    fn camera_errors(&self, geometry: &Geometry) -> [f32; 2] {
        let (last, truth) = (self.clip.frames() - 1, self.phantom.maps(0).0);
        let errors = truth.pixels().step_by(997).map(|(x, y, depth)| {
            let pixel = [x as f32, y as f32];
            let seen =
                self.phantom.camera(last).project(self.phantom.camera(0).unproject(pixel, depth));
            let point = geometry.cameras[0].unproject(pixel, geometry.depth[0][(x, y)]);
            let miss = |[u, v]: [f32; 2]| (u - seen.unwrap()[0]).hypot(v - seen.unwrap()[1]);
            [miss(geometry.cameras[last].project(point).unwrap()), miss(pixel)]
        });
        let errors: Vec<_> = errors.collect();
        [0, 1].map(|side| median(errors.iter().map(|error| error[side])).unwrap())
    }
}

/// One window's depth from a new source, as when a job is resumed.
fn builtin(
    options: &DepthOptions,
    (clip, masks, tracks): (&Clip, &Masks, &Tracks),
    previous: Option<&Handover>,
) -> (Geometry, Handover) {
    let context = Context::default();
    let network = DepthNetwork::open(&Model::find(BUILT_IN).unwrap(), &context).unwrap();
    let mut source = Source::new(Origin::Network(Box::new(network)), options, &context.monitor);
    let video = Video { masks, images: &clip.images, field: &clip.field, fps: Phantom::FPS as f32 };
    let mut fits = Fits::follow(video, previous.map(|it| &it.notes.instruments));
    let Placed { geometry, own_last, scale, .. } =
        source.depth(clip, tracks, &mut fits, previous).unwrap();
    let last = clip.frames() - 1;
    let handover = Handover {
        labels: masks.frames[last].clone(),
        legend: masks.legend.clone(),
        depth: own_last,
        camera: geometry.cameras[last],
        notes: CarriedState { scale: Some(scale), instruments: fits.finish().1 },
    };
    (geometry, handover)
}

#[test]
fn grips_touch_hovering_does_not_and_motion_in_depth_has_the_right_sign() {
    // The grasper pulls toward the camera in the first, and pushes away in the second.
    for seed in [0, 3] {
        let story = Story::new(seed, Variant::Drift);
        let (geometry, truth) = (story.builtin(&DepthOptions::default()), story.phantom.truth());
        let grasper = |n: usize| story.around(&geometry, n, Body::Grasper, truth.grasper_tips[n]);
        for frame in truth.pull[0]..=truth.pull[1] {
            let [tip, tissue] = grasper(frame);
            // A jaw's near side is itself about 2 % in front of what it holds.
            assert!(
                (tip / tissue - 1.0).abs() < 0.03,
                "seed {seed}, frame {frame}: {tip} {tissue}"
            );
        }
        let moved = grasper(truth.pull[1])[0] / grasper(truth.pull[0])[0] - 1.0;
        assert!(moved * truth.pull_vector[2].signum() > 0.03, "seed {seed}: {moved}");
        let [waiting, gripping] = [0, truth.grip[0]].map(|frame| grasper(frame)[0]);
        assert!(waiting < 0.93 * gripping, "seed {seed}: it comes from {waiting} to {gripping}");
        for frame in truth.hover[0]..=truth.hover[1] {
            let [tip, tissue] = story.around(&geometry, frame, Body::Hook, truth.hook_tips[frame]);
            assert!(tip < 0.95 * tissue, "seed {seed}, frame {frame}: {tip} {tissue}");
        }
        let [ours, still] = story.camera_errors(&geometry);
        assert!(ours < 0.6 * still, "seed {seed}: {ours} px against {still}");
    }
}

#[test]
fn dragged_tissue_is_no_camera_motion_and_depth_is_steady_and_beats_a_plane() {
    let story = Story::new(1, Variant::Dragged);
    let geometry = story.builtin(&DepthOptions::default());
    let pull = story.phantom.truth().pull;
    let frames = story.masks.frames.iter().map(|labels| labels.map(|_| 0)).collect();
    let no_masks = Masks { frames, legend: Vec::new() };
    let (unmasked, _) =
        builtin(&DepthOptions::default(), (&story.clip, &no_masks, &story.tracks), None);
    for Geometry { cameras, .. } in [&geometry, &unmasked] {
        let point = cameras[pull[0]].unproject([182.0, 158.0], 1.0);
        let [x, y] = cameras[pull[1]].project(point).unwrap();
        // The pull moves the tissue there by over 20 px.
        let moved = (x - 182.0).hypot(y - 158.0);
        assert!(moved < 2.0, "the camera seems to move by {moved} px");
    }

    let (mut ours, mut plane) = (0.0, 0.0);
    for frame in (0..80).step_by(8) {
        let truth = story.phantom.maps(frame).0;
        ours += abs_rel(&geometry.depth[frame], &truth);
        plane += abs_rel(&Grid::filled(truth.size(), 1.0), &truth);
    }
    assert!(ours < plane * 2.0 / 3.0, "{ours} against {plane}");
    for maps in geometry.depth.windows(3) {
        let jerk = |at: usize| {
            let [a, b, c] = [0, 1, 2].map(|frame| maps[frame].values()[at]);
            ((a + c) / 2.0 / b - 1.0).abs()
        };
        assert!(median((0..maps[0].size().area()).step_by(101).map(jerk)).unwrap() < 0.001);
    }
}

#[test]
fn windows_share_one_world_whose_unit_the_shaft_gives() {
    let story = Story::new(2, Variant::Drift);
    let options = DepthOptions { shaft_diameter_mm: Some(5.0), ..DepthOptions::default() };
    let (clip, masks, tracks) = story.part(0..=44);
    let (first, handover) = builtin(&options, (&clip, &masks, &tracks), None);
    let (clip, masks, tracks) = story.part(44..=79);
    let (second, _) = builtin(&options, (&clip, &masks, &tracks), Some(&handover));

    assert_eq!([first.units, second.units], [Units::EstimatedMillimetres; 2]);
    let truth = story.phantom.truth();
    let expected = truth.scene_depth * 5.0 / truth.shaft_diameter;
    for geometry in [&first, &second] {
        let found = geometry.scene_depth().unwrap();
        assert!((found / expected - 1.0).abs() < 0.15, "{found} mm, not {expected}");
    }
    let gaps = first.depth[44].pixels().step_by(53).map(|(x, y, depth)| {
        let pixel = [x as f32, y as f32];
        let before = Vector3::from(handover.camera.unproject(pixel, depth));
        (Vector3::from(second.cameras[0].unproject(pixel, second.depth[0][(x, y)])) - before).norm()
    });
    let gap = crate::geometry::stats::quantile(gaps, 0.95).unwrap();
    assert!(gap < 0.005 * expected, "the windows are {gap} mm apart");
}

#[test]
fn a_diameter_that_contradicts_a_measured_scale_leaves_the_tip_on_its_tissue() {
    let mut story = Story::new(0, Variant::Drift);
    story.masks.legend[Body::Grasper as usize - 1].diameter_mm = Some(5.0);
    let options = DepthOptions { mm_per_unit: Some(1000.0), ..DepthOptions::default() };
    let (geometry, truth) = (story.builtin(&options), story.phantom.truth());
    let frame = truth.pull[0];
    let [tip, tissue] = story.around(&geometry, frame, Body::Grasper, truth.grasper_tips[frame]);
    assert!((tip / tissue - 1.0).abs() < 0.05, "{tip} {tissue}");
}
