//! Local contrast that stops at outlines.
//!
//! The flow's texture has a bright or dark halo beside every outline, and the halo moves with the
//! outline: tissue matched on it would follow a passing instrument. Here a pixel's surround takes
//! in only pixels of its own colour and layer.

use crate::perceive::flow::plane::Plane;
use crate::perceive::flow::saturated;
use crate::perceive::flow::simd::{Lanes, Simd};
use crate::perceive::track::tuning::texture::*;

/// `guides` are redness, shade and layer.
#[inline(always)]
pub(super) fn within_outlines<S: Simd>(simd: S, grey: &Plane, guides: [&Plane; 3]) -> Plane {
    let down = averaged(simd, grey, guides, [0, 1]);
    saturated(grey, averaged(simd, &down, guides, [1, 0]))
}

/// The mean of like pixels along one axis.
#[inline(always)]
fn averaged<S: Simd>(simd: S, values: &Plane, guides: [&Plane; 3], axis: [isize; 2]) -> Plane {
    let size = values.size();
    let mut means = Plane::filled(size, 0.0);
    let (zero, one) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 1.0));
    let per_redness = Lanes::splat(simd, 1.0 / REDNESS_STEP);
    let per_shade = Lanes::splat(simd, 1.0 / SHADE_STEP);
    let length = size.width.next_multiple_of(Lanes::<S>::COUNT);
    let (mut sums, mut totals) = (vec![0.0; length], vec![0.0; length]);
    for y in 0..size.height {
        sums.fill(0.0);
        totals.fill(0.0);
        let own = guides.map(|guide| guide.run([0, y as isize], length));
        for tap in -(REACH as isize)..=REACH as isize {
            let start = [tap * axis[0], y as isize + tap * axis[1]];
            let (other, values) =
                (guides.map(|guide| guide.run(start, length)), values.run(start, length));
            for group in 0..length / Lanes::<S>::COUNT {
                let x = group * Lanes::<S>::COUNT;
                let redness =
                    (Lanes::load(simd, other[0], x) - Lanes::load(simd, own[0], x)) * per_redness;
                let shade =
                    (Lanes::load(simd, other[1], x) - Lanes::load(simd, own[1], x)) * per_shade;
                let layer = Lanes::load(simd, other[2], x) - Lanes::load(simd, own[2], x);
                let likeness = (one - redness * redness - shade * shade - layer * layer).max(zero);
                let (weight, mut sum) = (likeness * likeness, Lanes::load(simd, &sums, x));
                sum.add_product(weight, Lanes::load(simd, values, x));
                sum.store(&mut sums, x);
                (Lanes::load(simd, &totals, x) + weight).store(&mut totals, x);
            }
        }
        for (mean, (sum, total)) in means.row_mut(y).iter_mut().zip(sums.iter().zip(&totals)) {
            *mean = sum / total;
        }
    }
    means
}
