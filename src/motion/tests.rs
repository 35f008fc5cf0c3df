use std::f32::consts::TAU;

use super::smoothness::{log_dimensionless_jerk, spectral_arc_length};
use super::*;
use crate::phantom::{Phantom, PhantomOptions};
use crate::reconstruct::from_perceived;
use crate::scene::{Place, Shaft};

const CLEAR: Picture = Picture { greyness: 0.4, contrast: 90.0, sharpness: 0.4 };

pub(crate) fn tip_at(position: Point, port: Pixel) -> Tip {
    let shaft =
        Shaft { end: Pixel::zeros(), heading: -port, width: 30.0, sigma_width: 0.02, taper: 0.0 };
    let place = Some(Place {
        position,
        depth: position.z,
        sigma_depth: 0.05 * position.z,
        axis: Point::z(),
    });
    let (tip, jaws, jaw_opening) = (Pixel::zeros(), None, None);
    let state = InstrumentState {
        hidden: false,
        tip,
        sigma_px: 1.0,
        wrist: tip,
        jaws,
        jaw_opening,
        shaft,
        place,
    };
    Tip { state, port, diameter: Some(5.0), is_doubtful: false }
}

/// Twelve seconds from a still camera.
fn recording(fps: f64, ways: &[&dyn Fn(f32) -> Point]) -> Recording {
    let seconds = |frame: usize| frame as f64 / fps;
    let moment = |frame| Moment {
        frame,
        seconds: seconds(frame),
        shot: 0,
        eye: Point::zeros(),
        gaze: Point::z() * 80.0,
        picture: CLEAR,
    };
    let frames = 0..(12.0 * fps) as usize;
    let tool = |(number, way): (usize, &&dyn Fn(f32) -> Point)| {
        let tips =
            frames.clone().map(|frame| Some(tip_at(way(seconds(frame) as f32), -Pixel::x())));
        Tool { name: number.to_string(), tips: tips.collect() }
    };
    let tools = ways.iter().enumerate().map(tool).collect();
    Recording {
        moments: frames.map(moment).collect(),
        tools,
        seconds: [0.0, 12.0],
        fps,
        focal: 0.7,
        units: Units::Millimetres,
    }
}

/// Every 3 s it goes 30 mm to and fro in 1.5 s with the least jerk, and rests.
fn strokes(time: f32) -> Point {
    let share = ((time % 3.0 - 0.5) / 1.5).clamp(0.0, 1.0);
    let way = share.powi(3) * (10.0 - 15.0 * share + 6.0 * share * share);
    Point::new(30.0 * if time % 6.0 < 3.0 { way } else { 1.0 - way } - 15.0, 0.0, 80.0)
}

#[track_caller]
fn assert_near(found: Option<f32>, expected: f32, share: f32) {
    assert!((found.unwrap() / expected - 1.0).abs() < share, "{found:?}, not {expected}");
}

#[test]
fn known_strokes_get_their_measures_at_any_frame_rate() {
    let motions = [25.0, 30.0, 50.0].map(|fps| {
        let mut all = recording(fps, &[&strokes, &|time| strokes(time) + Point::y() * 20.0]);
        for (moment, tip) in all.moments.iter().zip(all.tools[0].tips.iter_mut().flatten()) {
            tip.state.jaw_opening = Some(if moment.seconds % 4.0 < 2.0 { 0.5 } else { 0.0 });
        }
        all.measure()
    });
    for Motion { instruments, pairs, camera, flags, .. } in &motions {
        let (own, first) = (&instruments[0], &motions[0].instruments[0]);
        assert_near(own.path_length, 120.0, 0.01);
        assert_near(own.path_length_picture, 120.0 / 80.0 * 0.7, 0.02);
        assert_near(own.mean_speed, 10.0, 0.02);
        assert_near(own.peak_speed, 1.875 * 30.0 / 1.5, 0.08);
        assert_near(own.idle_share, 0.545, 0.05);
        assert_near(own.spectral_arc_length, first.spectral_arc_length.unwrap(), 0.02);
        assert_near(own.log_dimensionless_jerk, first.log_dimensionless_jerk.unwrap(), 0.02);
        assert_eq!(
            (own.movements, own.jaw_closings, instruments[1].jaw_closings),
            (Some(4), Some(3), None)
        );
        assert_eq!((own.side.as_str(), own.seconds_in_view, own.seen_share), ("left", 12.0, 1.0));
        assert_near(pairs[0].mean_distance, 20.0, 0.01);
        assert_near(pairs[0].speed_correlation, 1.0, 0.01);
        assert_eq!((camera.camera_path_length, flags.len()), (Some(0.0), 0));
    }
}

#[test]
fn smoothness_has_the_published_values_for_the_smoothest_stroke() {
    let speed = |share: f32| (share * (1.0 - share)).powi(2);
    let stroke: Vec<f32> = (0..=100).map(|n| speed(n as f32 / 100.0)).collect();
    assert_near(spectral_arc_length(&stroke), -1.40, 0.02);
    assert_near(log_dimensionless_jerk(&stroke), -204.8f32.ln(), 0.02);
    let twice = [&stroke[..], &stroke].concat();
    assert!(
        spectral_arc_length(&twice).unwrap() < -1.8
            && log_dimensionless_jerk(&twice).unwrap() < -7.0
    );
}

#[test]
fn a_glimpse_has_a_path_but_no_smoothness() {
    let mut all = recording(25.0, &[&|time| Point::new(50.0 * time, 0.0, 80.0)]);
    all.tools[0].tips[5..].fill_with(|| None);
    let own = all.measure().instruments.remove(0);
    assert!(own.path_length > Some(0.0) && own.movements == Some(1), "{own:?}");
    assert_eq!((own.spectral_arc_length, own.log_dimensionless_jerk), (None, None));
}

#[test]
fn the_working_volume_is_the_ellipsoid_of_the_spread() {
    let way = |time: f32| {
        Point::from([1.0, 2.0, 3.0].map(|turns| 10.0 * (TAU * turns * time / 12.0).sin()))
            + Point::z() * 500.0
    };
    let volume = recording(30.0, &[&way]).measure().instruments[0].working_volume;
    assert_near(volume, 4.0 / 3.0 * TAU / 2.0 * (7.815f32 * 50.0).powf(1.5), 0.1);
}

#[test]
fn no_path_bridges_a_cut_an_absence_or_a_gap_and_each_doubt_is_flagged() {
    let mut all = recording(25.0, &[&|time| Point::new(40.0 * (time / 3.0).floor(), 0.0, 800.0)]);
    all.moments[75..].iter_mut().for_each(|moment| moment.shot = 1);
    all.tools[0].tips[140..160].fill(None);
    all.moments[25..50].iter_mut().for_each(|moment| moment.picture.greyness = 0.7);
    all.moments[50..75].iter_mut().for_each(|moment| moment.picture.sharpness = 0.1);
    all.tools[0].tips[100..125].iter_mut().flatten().for_each(|tip| tip.state.hidden = true);
    all.moments.drain(200..250);
    all.tools[0].tips.drain(200..250);
    let Motion { instruments, flags, .. } = all.measure();
    let own = &instruments[0];
    assert!(own.path_length.unwrap() < 0.01, "{own:?}");
    assert_eq!(
        [own.seen_share, own.estimated_share, own.unusable_share].map(|it| (it * 300.0).round()),
        [155.0, 75.0, 50.0]
    );
    let flags: Vec<_> =
        flags.iter().map(|it| format!("{} {:.1} {:.1}", it.reason, it.start_s, it.end_s)).collect();
    assert_eq!(
        flags,
        ["smoke 1.0 2.0", "blur 2.0 3.0", "tip out of view 4.0 5.0", "left out 8.0 10.0"]
    );
}

#[test]
fn a_mask_that_jumps_or_shrinks_to_a_speck_adds_no_path() {
    let mut all = recording(25.0, &[&|time| Point::new(40.0 * (time / 6.0).floor(), 0.0, 80.0)]);
    let tips = &mut all.tools[0].tips;

    for tip in tips[50..60].iter_mut().flatten() {
        *tip = tip_at(Point::z() * 800.0, tip.port);
        tip.state.shaft.width = 3.0;
    }
    let own = all.vetted().measure().instruments.remove(0);
    assert!(
        own.path_length.unwrap() < 0.01 && (own.unusable_share * 300.0).round() == 12.0,
        "{own:?}"
    );
}

#[test]
fn a_phantoms_scene_gets_the_measures_of_its_exact_path() {
    for seed in 0..3 {
        let phantom = Phantom::new(&PhantomOptions { seed, ..Default::default() });
        let ((masks, tracks, geometry), folder) =
            (phantom.perceived(true), tempfile::tempdir().unwrap());
        let scene = from_perceived(
            &folder.path().join("s"),
            &phantom.clip(),
            masks,
            tracks,
            geometry,
            &Default::default(),
        );
        let mut all = Recording::of_scene(&scene.unwrap(), 0..80).unwrap();
        all.tools.retain(|tool| tool.name == "grasper");
        let found = all.measure().instruments.remove(0);
        for (tip, exact) in all.tools[0].tips.iter_mut().zip(phantom.truth().grasper_tips) {
            tip.iter_mut()
                .flat_map(|it| &mut it.state.place)
                .for_each(|it| it.position = exact.into());
        }
        let exact = all.measure().instruments.remove(0);
        let figures = |it: Measures| {
            [
                it.path_length,
                it.path_length_picture,
                it.mean_speed,
                it.peak_speed,
                it.idle_share.map(|it| 1.0 - it),
                it.movements.map(|it| it as f32),
                it.spectral_arc_length,
                it.log_dimensionless_jerk,
                it.working_volume.map(f32::cbrt),
            ]
        };
        println!("{found:?}\n{exact:?}");
        figures(found)
            .into_iter()
            .zip(figures(exact))
            .for_each(|(a, b)| assert_near(a, b.unwrap(), 0.1));
    }
}

#[test]
fn smoke_and_blur_show_in_a_picture() {
    let phantom = Phantom::new(&PhantomOptions { frames: 8, ..Default::default() });
    let clear = phantom.clip().images.remove(0);
    let mut smoky = clear.clone();
    smoky.iter_mut().for_each(|level| *level = *level / 2 + 90);
    let mut all = recording(25.0, &[]);
    for (n, image) in [&clear, &clear, &clear, &smoky, &image::imageops::fast_blur(&clear, 6.0)]
        .into_iter()
        .enumerate()
    {
        all.moments[n].picture = Picture::of(image, Rect::whole(phantom.size()));
    }
    all.moments.truncate(5);
    assert_eq!(all.faults(), [None, None, None, Some("smoke"), Some("blur")]);
}
