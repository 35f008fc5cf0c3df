//! The CPU backend against a few plain lines, and against kiddo.

use std::num::NonZero;

use kiddo::{ImmutableKdTree, SquaredEuclidean};

use super::jobs::{self, Problem};
use crate::compute::*;
use crate::geometry::{Grid, Size};

fn distance(a: [f32; 3], b: [f32; 3]) -> f32 {
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f32>().sqrt()
}

#[test]
fn the_search_finds_what_kiddo_finds() {
    let sets = jobs::point_sets();
    for (points, queries) in [(&sets[4], &sets[3]), (&sets[4], &sets[4]), (&sets[2], &sets[4])] {
        let reference = ImmutableKdTree::<f32, 3>::new_from_slice(points).unwrap();
        let ours = Tree::new(points.iter().copied()).distances::<3>(queries, f32::INFINITY);
        for (query, third) in queries.iter().zip(ours) {
            let three = NonZero::new(3).unwrap();
            let found = reference.query(query).nearest_n::<SquaredEuclidean<f32>>(three).execute();
            assert!((third - found[2].distance.sqrt()).abs() < 1e-6, "{query:?}");
        }
    }
}

#[test]
fn closest_points_are_the_mean_of_both_sides_lowest_two_per_cent() {
    let sets = jobs::point_sets();
    let finite = |set: &[[f32; 3]]| -> Vec<[f32; 3]> {
        set.iter().copied().filter(|point| point.iter().all(|at| at.is_finite())).collect()
    };
    let lowest = |from: &[[f32; 3]], to: &[[f32; 3]]| {
        let gap = |&a: &[f32; 3]| (to.iter().map(|&b| distance(a, b)).fold(f32::MAX, f32::min), a);
        let mut gaps: Vec<_> = from.iter().map(gap).collect();
        gaps.sort_by(|a, b| a.0.total_cmp(&b.0));
        let limit = gaps[(gaps.len() - 1) / 50].0;
        gaps.retain(|gap| gap.0 <= limit);
        gaps
    };
    let slices: Vec<&[[f32; 3]]> = sets.iter().map(Vec::as_slice).collect();
    let mut found = Device::cpu().closest_pairs(&slices).unwrap().into_iter();
    for (index, a) in sets.iter().enumerate() {
        for b in &sets[index + 1..] {
            let (a, b, found) = (finite(a), finite(b), found.next().unwrap());
            assert_eq!(found.is_none(), a.is_empty() || b.is_empty());
            let Some(found) = found else { continue };
            let both = [lowest(&a, &b), lowest(&b, &a)].concat();
            let count = both.len() as f32;
            let mean = both.iter().map(|gap| gap.0).sum::<f32>() / count;
            let centre =
                [0, 1, 2].map(|axis| both.iter().map(|gap| gap.1[axis]).sum::<f32>() / count);
            assert!(
                (found.distance - mean).abs() < 1e-5 && distance(found.position, centre) < 1e-4
            );
        }
    }
}

#[test]
fn the_filter_drops_steep_and_unknown_depth_and_keeps_extreme_depth() {
    let row = [0.5, 0.5, 0.5, 0.52, 0.6, 0.6, 0.6, f32::NAN, 0.6, -1.0, 1e12, 1e12];
    let map = Grid::from_fn(Size::new(row.len(), 3), |x, _| row[x]);
    let pixels = [-7.0, 2.9, 3.0, 5.0, 6.0, 7.0, 9.0, 99.0, f32::NAN].map(|x| [x, 0.0]);
    let depths = Device::cpu().filtered_depth(&[&map], &pixels, jobs::PAPER).unwrap();
    assert_eq!(depths, [0.5, 0.5, 0.0, 0.6, 0.0, 0.0, 0.0, 1e12, 0.0]);

    let ramp = Grid::from_fn(Size::new(9, 9), |x, y| 1.0 + 0.01 * x as f32 + 0.002 * y as f32);
    let depths = Device::cpu().filtered_depth(&[&ramp], &[[3.7, 4.2]], jobs::RELATIVE).unwrap();
    assert!((depths[0] - 1.0454).abs() < 1e-5, "{depths:?}");
}

#[test]
fn poisoned_input_leaves_every_point_finite() {
    let job = Problem::new(Size::new(131, 67), 12, 300, 500, 0.05);
    // The paper's method follows a track however far outside the picture it is.
    for (settings, limit) in [(job.as_paper(), f32::INFINITY), (job.as_default(), 10.0)] {
        let moved = job.moved(&Device::cpu(), &settings);
        assert!(moved.positions.as_flattened().iter().all(|at| at.abs() < limit));
        assert!(moved.observed.contains(&true) && moved.observed.contains(&false));
    }
}
