//! From separate patches to one field: smooth where texture says little, sharp at outlines.

use super::plane::{Plane, split};
use super::search::{Found, PATCH, corner};
use super::simd::{Lanes, Simd};
use super::tuning::blend::*;
use super::{Shift, gap_squared};
use crate::geometry::{Grid, Size};

/// Total-variation smoothing in which each patch insists on its shift as far as its texture and
/// its error warrant. A patch on a bare shaft thus takes its motion along it from the tip.
#[inline(always)]
pub(super) fn smoothed(found: &Grid<Found>) -> Grid<Shift> {
    let Size { width, height } = found.size();
    let (cohesion, slack, noise) = (COHESION, SLACK, NOISE);
    let evidence = found.map(|found| {
        let information = found.texture.times(8.0 / (found.error + noise));
        (information, information.apply(found.shift))
    });
    let mut shifts = found.map(|found| found.shift);
    for _ in 0..SWEEPS {
        // Like a chessboard, so that no patch waits for the one before it.
        for colour in 0..2 {
            for y in 0..height {
                let (above, below) = (y.saturating_sub(1), (y + 1).min(height - 1));
                for x in ((y + colour) % 2..width).step_by(2) {
                    let (own, (information, mut sum)) = (shifts[(x, y)], evidence[(x, y)]);
                    let (left, right) = (x.saturating_sub(1), (x + 1).min(width - 1));
                    let around = [
                        shifts[(left, y)],
                        shifts[(right, y)],
                        shifts[(x, above)],
                        shifts[(x, below)],
                    ];
                    let mut total = 0.0;
                    for shift in around {
                        let pull = cohesion / (gap_squared(shift, own) + slack * slack).sqrt();
                        sum = [sum[0] + pull * shift[0], sum[1] + pull * shift[1]];
                        total += pull;
                    }
                    shifts[(x, y)] = information.plus(total).inverse().apply(sum);
                }
            }
        }
    }
    shifts
}

/// Gives each pixel the mean shift of the patches that cover it, each weighted by how well it
/// explains that pixel.
#[inline(always)]
pub(super) fn per_pixel<S: Simd>(
    simd: S,
    [from, to]: [&Plane; 2],
    shifts: &Grid<Shift>,
) -> [Plane; 2] {
    const TENT: [f32; PATCH] = [1.0, 3.0, 5.0, 7.0, 7.0, 5.0, 3.0, 1.0];
    let [mut along_x, mut along_y, mut total] = [0; 3].map(|_| Plane::filled(from.size(), 0.0));
    let vote = Lanes::splat(simd, VOTE);
    for (column, row, shift) in shifts.pixels() {
        let corner = corner(column, row);
        let (moved, rest) = split([corner[0] as f32 + shift[0], corner[1] as f32 + shift[1]]);
        let (patch, square) = (from.square::<PATCH>(corner), to.square::<{ PATCH + 1 }>(moved));
        let (across, down) = (Lanes::splat(simd, rest[0]), Lanes::splat(simd, rest[1]));
        for group in 0..PATCH / Lanes::<S>::COUNT {
            let x = group * Lanes::<S>::COUNT;
            let mut above = square.shifted(simd, x, 0, across);
            for (y, &height) in TENT.iter().enumerate() {
                let below = square.shifted(simd, x, y + 1, across);
                let difference = above.mix(below, down) - Lanes::load(simd, patch.row(y), x);
                let weight = Lanes::load(simd, &TENT, x) * Lanes::splat(simd, height)
                    / (vote + difference * difference);
                for (plane, factor) in
                    [(&mut along_x, shift[0]), (&mut along_y, shift[1]), (&mut total, 1.0)]
                {
                    let sums = plane.square_row_mut::<PATCH>(corner, y);
                    let mut sum = Lanes::load(simd, sums, x);
                    sum.add_product(weight, Lanes::splat(simd, factor));
                    sum.store(sums, x);
                }
                above = below;
            }
        }
    }
    for plane in [&mut along_x, &mut along_y] {
        for y in 0..from.size().height {
            plane.row_mut(y).iter_mut().zip(total.row(y)).for_each(|(sum, total)| *sum /= total);
        }
    }
    [along_x, along_y]
}
