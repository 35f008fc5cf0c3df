//! The default preset against the phantom's exact answers, with the faults that real input has.

use super::*;
use crate::geometry::{Grid, Size};
use crate::phantom::{Body, Phantom, PhantomOptions, Variant};
use crate::scene::Kind;

/// The most mean error for tissue, the grasper and the late hook, in per cent of scene depth.
const TARGETS: [f32; 3] = [0.45, 0.65, 4.0];
/// The paper's method must do no better than this, or the phantom is too easy.
const PAPER_AT_LEAST: [f32; 3] = [0.7, 0.55, 20.0];

#[derive(Clone)]
pub(super) struct Case {
    phantom: Phantom,
    clip: Clip,
    masks: Masks,
    tracks: Tracks,
    geometry: Geometry,
    backward: bool,
}

impl Case {
    fn new(options: &PhantomOptions, noise: bool) -> Self {
        let phantom = Phantom::new(options);
        let (masks, tracks, geometry) = phantom.perceived(noise);
        // Colours play no part, and rendering them would take most of the time.
        let (size, frames) = (phantom.size(), phantom.frames());
        let clip = Clip {
            first_frame: crate::geometry::SourceFrame(0),
            images: vec![image::RgbImage::new(size.width as u32, size.height as u32); frames],
            stride: 4,
            field: Grid::filled(size, true),
            scaling: crate::geometry::Scaling { input: size, working: size },
            continues: false,
        };
        Self { phantom, clip, masks, tracks, geometry, backward: false }
    }

    /// The same story from its end, so that the hook leaves before the middle frame.
    fn reversed(mut self) -> Self {
        fn rows<T: Copy>(table: &[T], width: usize) -> Vec<T> {
            table.chunks(width).rev().flatten().copied().collect()
        }
        self.masks.frames.reverse();
        self.geometry.depth.reverse();
        self.geometry.cameras.reverse();
        self.tracks.positions = rows(&self.tracks.positions, self.tracks.points);
        self.tracks.visible = rows(&self.tracks.visible, self.tracks.points);
        Self { backward: true, ..self }
    }

    fn in_story(&self, frame: usize) -> usize {
        if self.backward { self.clip.frames() - 1 - frame } else { frame }
    }

    fn small(noise: bool) -> Self {
        Self::new(
            &PhantomOptions { size: Size::new(364, 318), frames: 48, ..Default::default() },
            noise,
        )
    }

    fn try_on(&self, device: &Device, options: &CloudOptions) -> Result<(Cloud, Vec<u8>)> {
        let Self { clip, masks, tracks, geometry, .. } = self;
        let perceived =
            Perceived::of_phantom(clip, (masks.clone(), tracks.clone(), geometry.clone()));
        build(device, clip, &perceived, options, &Monitor::default())
    }

    fn build(&self, preset: Preset) -> (Cloud, Vec<u8>) {
        self.try_on(&Device::cpu(), &CloudOptions { preset, ..Default::default() }).unwrap()
    }

    fn shows(&self, body: Body, frame: usize) -> bool {
        self.masks.frames[frame].values().iter().filter(|&&label| label == body as u8).count() >= 5
    }

    /// Mean errors as in `TARGETS`, over the timesteps at which each point's object is in view.
    /// Hidden points count.
    fn errors(&self, cloud: &Cloud) -> [f32; 3] {
        let (points, scene_depth) = (cloud.instance.len(), self.geometry.scene_depth().unwrap());
        let frames: Vec<usize> = self.clip.timestep_frames().collect();
        let shown = Body::ALL
            .map(|body| frames.iter().map(|&frame| self.shows(body, frame)).collect::<Vec<_>>());
        let mut sums = [(0.0, 0.0); 3];
        for point in (0..points).step_by(5) {
            let spot = self
                .phantom
                .spot(self.in_story(cloud.source_frame[point] as usize), cloud.source_pixel[point]);
            let sum = &mut sums[(spot.body as usize).saturating_sub(Body::Fat as usize)];
            for (timestep, &frame) in frames.iter().enumerate() {
                if shown[spot.body as usize - 1][timestep] {
                    let found = cloud.positions[timestep * points + point];
                    let error = distance(found, self.phantom.position(&spot, self.in_story(frame)));
                    *sum = (sum.0 + f64::from(error), sum.1 + 1.0);
                }
            }
        }
        sums.map(|(sum, count)| 100.0 * (sum / count) as f32 / scene_depth)
    }

    #[track_caller]
    fn assert_within(&self, limits: [f32; 3]) {
        let errors = self.errors(&self.build(Preset::Default).0);
        println!("{errors:.3?}");
        assert!(errors.iter().zip(limits).all(|(&error, limit)| error <= limit), "{errors:?}");
    }
}

fn distance(a: [f32; 3], b: [f32; 3]) -> f32 {
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f32>().sqrt()
}

/// The points of one body, by the cloud's own instances.
fn points_of((cloud, labels): &(Cloud, Vec<u8>), body: Body) -> Vec<usize> {
    let instance = labels.iter().position(|&label| label == body as u8).unwrap() as i32;
    (0..cloud.instance.len()).filter(|&point| cloud.instance[point] == instance).collect()
}

#[test]
fn the_noisy_phantom_is_reconstructed_within_the_targets() {
    let mut results = Vec::new();
    for (seed, variant) in
        (0..4).flat_map(|seed| [(seed, Variant::Drift), (seed, Variant::Dragged)])
    {
        let case = Case::new(&PhantomOptions { seed, variant, ..Default::default() }, true);
        let [ours, paper] =
            [Preset::Default, Preset::Paper].map(|preset| case.errors(&case.build(preset).0));
        println!("{variant:?} {seed}: default {ours:.2?}, paper {paper:.2?}");
        results.push((ours, paper));
    }
    assert!(results.iter().all(|(ours, _)| (0..3).all(|at| ours[at] <= TARGETS[at])));
    // The phantom that the commands make by default, and the seeds on average.
    for at in 0..3 {
        let mean = results.iter().map(|(_, paper)| paper[at]).sum::<f32>() / results.len() as f32;
        assert!(results[0].1[at].min(mean) >= PAPER_AT_LEAST[at]);
    }
}

#[test]
fn points_start_at_their_own_pixel_and_cover_every_object() {
    let case = Case::small(false);
    let built = case.build(Preset::Default);
    let (cloud, points) = (&built.0, built.0.instance.len());
    for point in 0..points {
        let frame = cloud.source_frame[point] as usize;
        let position = cloud.positions[frame / 4 * points + point];
        let [x, y] = case.geometry.cameras[frame].project(position).unwrap();
        let [source_x, source_y] = cloud.source_pixel[point];
        assert!((x - source_x).hypot(y - source_y) < 0.01, "point {point}");
        let label = case.masks.frames[frame].nearest([x, y]).unwrap();
        assert_eq!(built.1[cloud.instance[point] as usize], label);
    }
    for body in Body::ALL {
        let area = |frame: usize| {
            case.masks.frames[frame].values().iter().filter(|&&at| at == body as u8).count()
        };
        let largest = case.clip.timestep_frames().map(area).max().unwrap();
        assert!(9 * points_of(&built, body).len() >= largest, "{body:?}");
    }
}

#[test]
fn the_hook_is_absent_until_it_enters_and_hidden_points_are_flagged() {
    let case = Case::small(true);
    let built = case.build(Preset::Default);
    let (cloud, points, hook) = (&built.0, built.0.instance.len(), points_of(&built, Body::Hook));
    let mut agreement = [[0; 2]; 2];
    for (timestep, frame) in case.clip.timestep_frames().enumerate() {
        let placed =
            hook.iter().filter(|&point| cloud.positions[timestep * points + point][0].is_finite());
        assert_eq!(placed.count(), if case.shows(Body::Hook, frame) { hook.len() } else { 0 });
        for point in (0..points).step_by(11) {
            let spot =
                case.phantom.spot(cloud.source_frame[point] as usize, cloud.source_pixel[point]);
            let (_, visible) = case.phantom.observe(&spot, frame);
            agreement[usize::from(visible)]
                [usize::from(cloud.observed[timestep * points + point])] += 1;
        }
    }
    let [[hidden, wrongly_seen], [wrongly_hidden, seen]] = agreement;
    assert!(hidden > 10 * wrongly_seen && seen > 50 * wrongly_hidden, "{agreement:?}");
}

#[test]
fn the_unit_of_depth_changes_nothing_but_lengths() {
    let mut case = Case::small(true);
    let (cloud, labels) = case.build(Preset::Default);
    case.geometry.scale(1000.0);
    let (scaled, scaled_labels) = case.build(Preset::Default);
    assert_eq!((&labels, &cloud.source_pixel), (&scaled_labels, &scaled.source_pixel));
    let apart = |(a, b): &(&[f32; 3], &[f32; 3])| distance(**a, b.map(|at| at / 1000.0)) > 1e-4;
    let moved = cloud.positions.iter().zip(&scaled.positions).filter(apart).count();
    assert!(moved * 1000 < cloud.positions.len(), "{moved}");
}

#[test]
fn instruments_are_followed_with_no_tracks_and_under_an_unknown_name() {
    let mut case = Case::small(true);
    case.masks.legend[Body::Hook as usize - 1].kind = Kind::Tissue;
    case.assert_within([0.6, 1.0, 4.0]);
    case.tracks = Tracks::default();
    case.assert_within([4.0, 2.0, 4.0]);
    let paper = CloudOptions { preset: Preset::Paper, ..Default::default() };
    let error = case.try_on(&Device::cpu(), &paper).unwrap_err().to_string();
    assert!(error.contains("default preset"), "{error}");
}

#[test]
fn tracks_that_stick_to_an_instrument_or_stay_behind_it_do_not_mislead() {
    let mut case = Case::small(true);
    let (count, middle) = (case.tracks.points, case.clip.frames() / 2);
    let on_tool = |case: &Case, frame: usize, track: usize| {
        let label = case.masks.frames[frame].nearest(case.tracks.positions_at(frame)[track]);
        label.is_some_and(|label| case.masks.is_instrument(label))
    };
    for track in (0..count).step_by(2) {
        if on_tool(&case, middle, track) {
            // A shiny shaft slides by under its track.
            for frame in 0..case.clip.frames() {
                case.tracks.positions[frame * count + track] =
                    case.tracks.positions_at(middle)[track];
                case.tracks.visible[frame * count + track] = true;
            }
        } else if let Some(caught) =
            (middle..case.clip.frames()).find(|&frame| on_tool(&case, frame, track))
        {
            // Dragged along for a few frames, then left on the tissue wherever that is.
            let spot = case.phantom.spot(caught, case.tracks.positions_at(caught)[track]);
            for frame in caught..case.clip.frames() {
                case.tracks.positions[frame * count + track] =
                    case.phantom.observe(&spot, frame.min(caught + 5)).0;
                case.tracks.visible[frame * count + track] = true;
            }
        }
    }
    case.assert_within([0.6, 1.0, 4.0]);
}

#[test]
fn masks_two_pixels_off_hang_no_sheet_between_tool_and_tissue() {
    let mut case = Case::small(true);
    for mask in &mut case.masks.frames {
        *mask = Grid::from_fn(mask.size(), |x, y| mask[(x.saturating_sub(2), y.saturating_sub(1))]);
    }
    let (cloud, _) = case.build(Preset::Default);
    let (points, mut floating) = (cloud.instance.len(), 0);
    let exact: Vec<_> =
        case.clip.timestep_frames().map(|frame| case.phantom.maps(frame).0).collect();
    for point in 0..points {
        let (frame, [x, y]) = (cloud.source_frame[point] as usize, cloud.source_pixel[point]);
        let position = cloud.positions[frame / 4 * points + point];
        let depth = case.geometry.cameras[frame].camera_from_world.apply(position)[2];
        let around = (0..49).map(|at| [x + (at % 7 - 3) as f32, y + (at / 7 - 3) as f32]);
        let mut surfaces = around.filter_map(|at| exact[frame / 4].nearest(at));
        floating += usize::from(!surfaces.any(|surface| (depth / surface - 1.0).abs() < 0.03));
    }
    assert!(floating * 1000 < points, "{floating} of {points}");
}

#[test]
fn flicker_and_track_noise_do_not_make_the_cloud_shimmer() {
    let case = Case::small(true);
    let shimmer = |preset| {
        let (cloud, _) = case.build(preset);
        let (points, frames) =
            (cloud.instance.len(), case.clip.timestep_frames().collect::<Vec<_>>());
        let changes = (0..points).step_by(37).flat_map(|point| {
            let spot =
                case.phantom.spot(cloud.source_frame[point] as usize, cloud.source_pixel[point]);
            let error = |(timestep, &frame): (usize, &usize)| {
                let (found, exact) = (
                    cloud.positions[timestep * points + point],
                    case.phantom.position(&spot, frame),
                );
                [0, 1, 2].map(|axis| found[axis] - exact[axis])
            };
            let errors: Vec<_> = frames.iter().enumerate().map(error).collect();
            errors.windows(2).map(|pair| distance(pair[0], pair[1])).collect::<Vec<_>>()
        });
        crate::geometry::stats::median(changes).unwrap()
    };
    let (ours, paper) = (shimmer(Preset::Default), shimmer(Preset::Paper));
    assert!(ours < 0.5 * paper, "{ours} {paper}");
}

#[test]
fn the_budget_bounds_the_points_and_keeps_every_object() {
    let case = Case::small(true);
    let options = CloudOptions { max_points: 3000, ..Default::default() };
    let (cloud, labels) = case.try_on(&Device::cpu(), &options).unwrap();
    assert!((2000..=3000).contains(&cloud.instance.len()), "{}", cloud.instance.len());
    assert_eq!(labels.len(), Body::ALL.len());
}

#[test]
fn a_tool_that_leaves_early_is_followed_without_tracks_and_then_absent() {
    let case = Case::small(true).reversed();
    case.assert_within([0.6, 1.0, 4.0]);
    let built = case.build(Preset::Default);
    let hook = points_of(&built, Body::Hook)[0];
    let rows = built.0.positions.chunks(built.0.instance.len());
    let present: Vec<bool> = rows.map(|row| row[hook][0].is_finite()).collect();
    let shown: Vec<bool> =
        case.clip.timestep_frames().map(|at| case.shows(Body::Hook, at)).collect();
    assert!(present == shown && present[0] && !present[present.len() / 2], "{present:?}");
}

#[test]
fn all_that_a_timestep_shows_has_points_nearby() {
    let case = Case::small(true);
    let (cloud, _) = case.build(Preset::Default);
    for (positions, frame) in
        cloud.positions.chunks(cloud.instance.len()).zip(case.clip.timestep_frames())
    {
        let pixels = positions.iter().filter_map(|&at| case.geometry.cameras[frame].project(at));
        let tree = crate::compute::Tree::new(pixels.map(|[x, y]| [x, y, 0.0]));
        let probes = case.clip.field.pixels().step_by(5).map(|(x, y, _)| [x as f32, y as f32, 0.0]);
        let gaps = tree.distances::<1>(&probes.collect::<Vec<_>>(), 4.0);
        let bare = gaps.iter().filter(|gap| gap.is_infinite()).count();
        assert!(bare * 500 < gaps.len(), "frame {frame}: {bare} of {}", gaps.len());
    }
}

#[test]
fn tracks_that_wander_off_do_not_scatter_the_points_around_them() {
    let mut case = Case::small(true);
    let (count, middle) = (case.tracks.points, case.clip.frames() as f32 / 2.0);
    for (cell, position) in case.tracks.positions.iter_mut().enumerate() {
        if (cell % count).is_multiple_of(10) {
            let (sine, cosine) = ((cell % count) as f32).sin_cos();
            let astray = 0.6 * ((cell / count) as f32 - middle);
            *position = [position[0] + astray * cosine, position[1] + astray * sine];
        }
    }
    let (cloud, _) = case.build(Preset::Default);
    let errors = (0..cloud.instance.len()).step_by(5).filter_map(|point| {
        let spot = case.phantom.spot(cloud.source_frame[point] as usize, cloud.source_pixel[point]);
        let error = distance(cloud.positions[point], case.phantom.position(&spot, 0));
        (!spot.body.is_instrument()).then_some(error)
    });
    // By the first frame those tracks are 5 % of the scene's depth off.
    let worst = crate::geometry::stats::quantile(errors, 0.98).unwrap();
    assert!(worst < 0.015 * case.geometry.scene_depth().unwrap(), "{worst}");
}

#[test]
fn a_shaft_whose_entry_is_hidden_keeps_its_tip() {
    let mut case = Case::small(false);
    case.tracks = Tracks::default();
    // Fat in front, all round the picture.
    let Size { width, height } = case.clip.size();
    for (mask, depth) in case.masks.frames.iter_mut().zip(&mut case.geometry.depth) {
        for (x, y, _) in case.clip.field.pixels() {
            if x.min(y).min(width - x).min(height - y) < 45 {
                (mask[(x, y)], depth[(x, y)]) = (Body::Fat as u8, 0.15);
            }
        }
    }
    let built = case.build(Preset::Default);
    let (cloud, grasper) = (&built.0, points_of(&built, Body::Grasper));
    let rows = cloud.positions.chunks(cloud.instance.len()).zip(case.clip.timestep_frames());
    let errors = rows.flat_map(|(row, frame)| {
        let phantom = &case.phantom;
        grasper.iter().step_by(9).map(move |&point| {
            let spot = phantom.spot(cloud.source_frame[point] as usize, cloud.source_pixel[point]);
            distance(row[point], phantom.position(&spot, frame))
        })
    });
    let error = crate::geometry::stats::quantile(errors, 0.75).unwrap();
    assert!(error < 0.02, "{error}");
}

#[test]
fn a_strip_of_tissue_between_two_instruments_keeps_its_points() {
    let size = Size::new(160, 140);
    let mut case = Case::new(&PhantomOptions { size, frames: 8, ..Default::default() }, false);
    let body = |y: usize| match y {
        40..65 => Body::Grasper,
        65..75 => Body::Fat,
        75..100 => Body::Hook,
        _ => Body::Liver,
    };
    case.masks.frames.fill(Grid::from_fn(size, |_, y| body(y) as u8));
    assert!(9 * points_of(&case.build(Preset::Default), Body::Fat).len() >= 160 * 10);
}

#[test]
fn tiny_clips_and_random_masks_give_a_cloud_or_an_error() {
    use rand::{RngExt, SeedableRng};
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let whole = Case::new(
        &PhantomOptions { size: Size::new(40, 33), frames: 9, ..Default::default() },
        true,
    );
    for round in 0..60 {
        let (mut case, frames) = (whole.clone(), 1 + round % 9);
        case.clip.images.truncate(frames);
        case.clip.stride = 1 + round % 4;
        case.masks.frames.truncate(frames);
        case.geometry.depth.truncate(frames);
        case.geometry.cameras.truncate(frames);
        case.tracks.positions.truncate(frames * case.tracks.points);
        case.tracks.visible.truncate(frames * case.tracks.points);
        let damage = [0.02, 0.3, 1.0][round % 3];
        for label in case.masks.frames.iter_mut().flat_map(Grid::values_mut) {
            *label = if random.random_bool(damage) {
                random.random_range(round as u8 % 6..6)
            } else {
                *label
            };
        }
        for depth in case.geometry.depth.iter_mut().flat_map(Grid::values_mut) {
            *depth *= if random.random_bool([0.0, 0.05, 0.9, 1.0][round % 4]) { 0.0 } else { 1.0 };
        }
        for position in case.tracks.positions.iter_mut().step_by(1 + round) {
            position[round % 2] = [f32::NAN, f32::INFINITY, -1e30][round % 3];
        }
        for preset in [Preset::Default, Preset::Paper] {
            match case.try_on(&Device::cpu(), &CloudOptions { preset, ..Default::default() }) {
                Ok((cloud, _)) => {
                    assert_eq!(
                        cloud.positions.len(),
                        cloud.instance.len() * case.clip.timestep_frames().len()
                    );
                    let seen =
                        cloud.positions.iter().zip(&cloud.observed).filter(|(_, seen)| **seen);
                    assert!(
                        seen.flat_map(|(position, _)| position).all(|at| at.is_finite()),
                        "round {round}"
                    );
                }
                Err(error) => assert_eq!((preset, error.exit_code()), (Preset::Paper, 2)),
            }
        }
    }
}

#[test]
fn a_whole_window_turns_to_a_gpu_only_a_few_times() {
    let device = Device::open(crate::compute::BackendChoice::Wgpu, &Monitor::default()).ok();
    let Some(device) = device.or_else(|| crate::equipment::skip("no wgpu adapter")) else { return };
    let case = Case::new(&PhantomOptions::default(), true);
    let (cloud, _) = case.try_on(&device, &CloudOptions::default()).unwrap();
    let traffic = device.traffic();
    assert_eq!([traffic.launches, traffic.uploads, traffic.downloads], [10, 10, 3]);
    let [ours, theirs] = [cloud, case.build(Preset::Default).0].map(|it| case.errors(&it)[0]);
    assert!((ours / theirs - 1.0).abs() < 0.01, "{ours} against the CPU's {theirs}");
}
