//! The GPU kernels against the CPU.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use regex::Regex;

use super::*;
use crate::compute::{BackendChoice, Traffic};
use crate::equipment;

/// Rounding can tip a choice between two matches, and a point then goes its own way for a while.
const TOLERANCE_PX: f32 = 0.05;
const AGREEING: f64 = 0.98;

#[test]
fn wgpu_tracks_as_the_cpu_does() {
    let open = || Device::open(BackendChoice::Wgpu, &Default::default());
    match open() {
        Ok(device) => check(device, open().unwrap()),
        Err(error) => equipment::skip(&error.to_string()).unwrap_or(()),
    }
}

/// Checks the machine's GPU if it has one, and then runs itself again on the stand-in driver.
#[test]
#[cfg(target_os = "linux")]
fn cuda_tracks_as_the_cpu_does() {
    const PASSED: &str = "the stand-in passed";
    let open = || Device::open(BackendChoice::Cuda, &Default::default());
    if let Ok(device) = open() {
        let emulated = device.is_emulated();
        check(device, open().unwrap());
        if emulated {
            return println!("{PASSED}");
        }
    }
    assert!(std::env::var_os("LAP4D_IN_STAND_IN").is_none(), "the stand-in was not loaded");
    let mut again = std::process::Command::new(std::env::current_exe().unwrap());
    again.args(["cuda_tracks_as_the_cpu_does", "--nocapture"]).env("LAP4D_IN_STAND_IN", "1");
    let output = crate::compute::StandIn::build().serve(&mut again).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains(PASSED), "{}: {text}", output.status);
    print!("{text}");
}

fn check(device: Device, other: Device) {
    let (whole, in_pieces) = (Arc::new(device), Arc::new(other.in_pieces_of(2 << 20)));
    let phantom = |width, height, frames| {
        Phantom::new(&PhantomOptions {
            size: Size::new(width, height),
            frames,
            ..Default::default()
        })
    };
    let points = |points| TrackOptions { points, ..Default::default() };

    // Instruments pass over the tissue. The pyramid has three levels.
    let clip = phantom(131, 67, 24).clip();
    let queries = seed(&clip, None, &points(129), false);
    assert_twins(&whole, &clip, None, &queries);
    // Two kernels for the query frame's view. Each sweep has two for views, five for pyramids,
    // eleven per level and one more for flow, and two per step.
    let launches = 2 + 2 * (2 + 5 + 3 * 11 + 1) + 2 * 23;
    assert_eq!(
        whole.traffic(),
        Traffic { launches, uploads: 3 + 2 + 3, downloads: 2, ..whole.traffic() }
    );

    // With masks, a border and several query frames, a few frames at a time.
    let story = phantom(160, 141, 24);
    let (clip, (masks, ..)) = (with_round_border(story.clip(), 90.0), story.perceived(false));
    let queries = seed(&clip, Some(&masks), &points(257), false);
    assert_twins(&in_pieces, &clip, Some(&masks), &queries);
    assert!(in_pieces.traffic().uploads > 12 && in_pieces.traffic().downloads == 2);

    // Odd sides at half size, from the first frame only; then next to nothing.
    let mut clip = phantom(401, 233, 30).clip();
    clip.images.truncate(4);
    let queries =
        [[0.0, 0.0], [400.0, 232.0], [200.5, 99.25]].map(|pixel| Query { frame: 0, pixel });
    assert_twins(&whole, &clip, None, &queries);
    for frames in [1, 3] {
        assert_twins(&whole, &blank(1, frames), None, &queries[..1]);
    }
}

#[track_caller]
fn assert_twins(device: &Arc<Device>, clip: &Clip, masks: Option<&Masks>, queries: &[Query]) {
    let [ours, theirs] = [on_cpu(), Builtin::new(device.clone())]
        .map(|mut tracker| tracker.track(clip, masks, queries).unwrap());
    assert!(theirs.positions.as_flattened().iter().all(|at| at.is_finite()));
    let agrees = |&cell: &usize| {
        flow::gap_squared(ours.positions[cell], theirs.positions[cell]).sqrt() < TOLERANCE_PX
            && ours.visible[cell] == theirs.visible[cell]
    };
    let share = (0..ours.visible.len()).filter(agrees).count() as f64 / ours.visible.len() as f64;
    println!("{device:?} at {}: {share:.4} agree", clip.size());
    assert!(share >= AGREEING);
}

/// A constant that differs slightly would hide within the tolerance.
#[test]
fn the_kernels_have_the_cpus_constants() {
    let constants = |folders: &[&str]| {
        let pattern =
            Regex::new(r"const(?:expr float)? ([A-Z_]+)(?:: f32)? = (-?\d+\.\d+)f?;").unwrap();
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let files = folders.iter().flat_map(|folder| fs::read_dir(root.join(folder)).unwrap());
        let text: String =
            files.filter_map(|file| fs::read_to_string(file.ok()?.path()).ok()).collect();
        let pairs =
            pattern.captures_iter(&text).map(|found| (found[1].to_owned(), found[2].to_owned()));
        pairs.collect::<BTreeMap<String, String>>()
    };
    let (cuda, cpu) = (
        constants(&["kernels/track"]),
        constants(&["src/perceive/flow", "src/perceive/track", "src/perceive/track/builtin"]),
    );
    assert!(cuda.len() > 40, "{cuda:?}");
    assert_eq!(cuda, constants(&["shaders/track"]));
    for (name, value) in &cuda {
        assert_eq!(cpu.get(name), Some(value), "{name}");
    }
}
