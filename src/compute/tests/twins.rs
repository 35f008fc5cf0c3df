//! One GPU backend against the CPU, on awkward sizes and poisoned input.

use super::jobs::{self, Problem};
use crate::compute::*;
use crate::geometry::{Grid, Size};

/// In a scene 0.5 deep. Rounding may also tip a choice between two neighbours, for a few points.
const TOLERANCE: f32 = 2e-5;
const AGREEING: f64 = 0.998;

/// `in_pieces` is the same backend with small buffers.
pub(super) fn check(device: &Device, in_pieces: &Device) {
    check_traffic(device);
    assert!(device.bandwidth(1 << 16).unwrap().is_normal());
    // Sizes of one, one past a block, one past a tile, past 32 keys, past one CUDA transfer.
    let jobs = [
        Problem::new(Size::new(1, 1), 1, 1, 1, 0.0),
        Problem::new(Size::new(2, 3), 2, 0, 9, 0.0),
        Problem::new(Size::new(131, 67), 7, 129, 257, 0.03),
        Problem::new(Size::new(131, 67), 67, 131, 1031, 0.001),
        Problem::new(Size::new(97, 89), 9, 2051, 1500, 0.01),
        Problem::new(Size::new(1031, 517), 3, 7, 100_003, 0.01),
    ];
    for device in [device, in_pieces] {
        for job in &jobs {
            for filter in [jobs::PAPER, jobs::RELATIVE] {
                let maps: Vec<&Grid<f32>> = job.depth.iter().collect();
                let [ours, theirs] = [&Device::cpu(), device]
                    .map(|on| on.filtered_depth(&maps, &job.pixels, filter).unwrap());
                assert_agree("filter", &ours, &theirs);
            }
            let bare = Deformation {
                pixels: &[],
                visibilities: &[],
                given: &[],
                relax: None,
                ..job.as_default()
            };
            let seeds = 0..job.seeds.len();
            let all = [Batch { seeds, controls: 0..0, frame: 0, key: 0, parts_row: 0 }];
            for (name, settings, batches) in [
                ("paper", job.as_paper(), &job.batches[..]),
                ("default", job.as_default(), &job.batches),
                ("no controls", bare, &all),
            ] {
                let [ours, theirs] = [&Device::cpu(), device]
                    .map(|on| on.deform(&settings, |mover| mover(&job.seeds, batches)).unwrap());
                assert_agree(name, ours.positions.as_flattened(), theirs.positions.as_flattened());
                let flags = |moved: &Moved| {
                    moved.observed.iter().map(|&seen| f32::from(seen)).collect::<Vec<_>>()
                };
                assert_agree("observed", &flags(&ours), &flags(&theirs));
            }
        }
        check_distances(device);
    }
    assert!(in_pieces.traffic().launches > device.traffic().launches);
}

#[track_caller]
fn assert_agree(what: &str, ours: &[f32], theirs: &[f32]) {
    assert_eq!(ours.len(), theirs.len(), "{what}");
    assert!(theirs.iter().all(|value| value.is_finite()), "{what}");
    let agreeing = ours.iter().zip(theirs).filter(|(a, b)| (*a - *b).abs() <= TOLERANCE).count();
    assert!(
        agreeing as f64 >= AGREEING * ours.len() as f64,
        "{what}: {agreeing} of {}",
        ours.len()
    );
}

fn check_distances(device: &Device) {
    let sets = jobs::point_sets();
    let sets: Vec<&[[f32; 3]]> = sets.iter().map(Vec::as_slice).collect();
    let [ours, theirs] = [&Device::cpu(), device].map(|on| {
        let numbers = |closest: Option<Closest>| {
            closest
                .map_or([-1.0; 4], |Closest { distance, position: [x, y, z] }| [distance, x, y, z])
        };
        on.closest_pairs(&sets).unwrap().into_iter().flat_map(numbers).collect::<Vec<_>>()
    });
    assert_agree("distances", &ours, &theirs);
}

/// Nothing comes back between the steps, and the counts do not grow with the work.
fn check_traffic(device: &Device) {
    let counted = |work: &dyn Fn()| {
        let before = device.traffic();
        work();
        let Traffic { launches, uploads, downloads, .. } = device.traffic().since(before);
        [launches, uploads, downloads]
    };
    for job in [
        Problem::new(Size::new(20, 20), 4, 9, 9, 0.0),
        Problem::new(Size::new(200, 90), 40, 700, 3000, 0.0),
    ] {
        assert_eq!(counted(&|| drop(job.moved(device, &job.as_paper()))), [5, 9, 1]);
        assert_eq!(counted(&|| drop(job.moved(device, &job.as_default()))), [10, 11, 1]);
    }
    assert_eq!(counted(&|| check_distances(device)), [1, 3, 1]);
}
