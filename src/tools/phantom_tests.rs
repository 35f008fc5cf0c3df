//! The tools on reconstructions of the noisy phantom, against its ground truth.

use std::sync::Arc;

use super::{Near, Toolbox};
use crate::geometry::{Span, Timestep};
use crate::phantom::{Phantom, PhantomOptions, Variant};
use crate::reconstruct::{Options, from_perceived};

/// The timesteps that lie in a range of frames.
fn timesteps([first, last]: [usize; 2]) -> Span {
    Span::new(first.div_ceil(4), last / 4)
}

fn iou(found: &[Span], truth: Span) -> f32 {
    let shared: usize =
        found.iter().filter_map(|span| span.shared_with(truth)).map(Span::count).sum();
    let either = found.iter().map(|span| span.count()).sum::<usize>() + truth.count() - shared;
    shared as f32 / either as f32
}

fn check(seed: u64, variant: Variant) {
    let phantom = Phantom::new(&PhantomOptions { seed, variant, ..PhantomOptions::default() });
    let (truth, clip) = (phantom.truth(), phantom.clip());
    let (masks, tracks, geometry) = phantom.perceived(true);
    let (grip, pull) = (timesteps(truth.grip), timesteps(truth.pull));
    let answers = [1.0, 1000.0].map(|scale| {
        let (folder, mut geometry) = (tempfile::tempdir().unwrap(), geometry.clone());
        geometry.scale(scale);
        let path = folder.path().join("scene");
        let scene = from_perceived(
            &path,
            &clip,
            masks.clone(),
            tracks.clone(),
            geometry,
            &Options::default(),
        );
        let tools = Toolbox::new(Arc::new(scene.unwrap()));

        let touches = tools.contacts("grasper", "gallbladder", None).unwrap().ranges;
        let overlap = iou(&touches, grip);
        assert!(overlap >= 0.75, "{touches:?} against {grip:?}");
        for tissue in ["liver", "gallbladder", "fat"] {
            assert_eq!(
                tools.contacts("hook", tissue, None).unwrap().ranges,
                [],
                "hook on {tissue}"
            );
        }
        let miss = |timestep: Timestep| {
            let [x, y] =
                tools.contact_point("grasper", "gallbladder", timestep).unwrap().pixel.unwrap();
            let [true_x, true_y] = truth.contact_pixels[timestep.0 * 4];
            (x - true_x).hypot(y - true_y)
        };
        let worst = grip.timesteps().map(miss).fold(0.0, f32::max);
        assert!(worst <= 20.0, "the contact point is {worst} px off");
        let at_grasper = Some(Near::Object("grasper".into()));
        for (object, near) in
            [("grasper", None), ("gallbladder", None), ("gallbladder", at_grasper)]
        {
            let moved = tools.displacement(object, pull.first, pull.last, near).unwrap();
            assert_eq!(moved.direction, Some(truth.pull_direction), "{object}: {moved:?}");
        }
        let events = tools.events("grasper", "gallbladder", None).unwrap().events;
        let length = truth.pull_vector.iter().map(|part| part * part).sum::<f32>().sqrt() * scale;
        let share = events[0].excursion.unwrap() / length;
        assert!(events.len() == 1 && (share - 1.0).abs() < 0.2, "{share} of the pull: {events:?}");
        println!(
            "seed {seed}, scale {scale}: IoU {overlap:.2}, {worst:.1} px, {share:.2} of the pull"
        );
        (touches, tools.moving("gallbladder", None).unwrap().ranges, events[0].direction)
    });
    assert_eq!(answers[0], answers[1], "the depth's unit changed an answer");
}

#[test]
fn a_pull_under_a_drifting_camera() {
    check(0, Variant::Drift);
    check(1, Variant::Drift);
}

#[test]
fn a_push_away_from_the_camera() {
    check(3, Variant::Drift);
}

#[test]
fn a_pull_that_drags_most_of_the_tissue() {
    check(2, Variant::Dragged);
}
