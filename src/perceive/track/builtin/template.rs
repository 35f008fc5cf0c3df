//! The patch around a point, and the search for it in another frame.
//!
//! Only pixels that look like the point's own surface count, in both frames, so neither a
//! highlight nor an instrument that enters the patch drags the point along.

use pulp::Scalar;

use super::neighbours::Warp;
use super::view::{Appearance, View};
use crate::perceive::flow::plane::split;
use crate::perceive::flow::simd::{Lanes, Simd};
use crate::perceive::flow::{Information, gap_squared};
use crate::perceive::track::tuning::template::*;

const SIDE: usize = 16;
/// The weight of each row and column: deformation spoils the rim first.
const WINDOW: [f32; SIDE] =
    [0.15, 0.27, 0.42, 0.58, 0.74, 0.87, 0.96, 1.0, 1.0, 0.96, 0.87, 0.74, 0.58, 0.42, 0.27, 0.15];

type Rows = [[f32; SIDE]; SIDE];

#[derive(Clone)]
pub(super) struct Template {
    /// With a rim of one pixel for the gradient.
    texture: [[f32; SIDE + 2]; SIDE + 2],
    weights: Rows,
    /// Where the point lies, from the first pixel inside the rim.
    centre: [f32; 2],
    /// The sum of the weights in the patch's own frame.
    whole: f32,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Match {
    pub at: [f32; 2],
    /// The correlation of the two patches, up to 1.
    pub score: f32,
    /// The share of the template's weight that is in view.
    pub uncovered: f32,
    /// How firmly the texture fixes `at`, given how well it matches.
    pub firmness: Information,
}

impl Template {
    /// The whole pixels around `at`.
    #[inline(always)]
    pub(super) fn cut<S: Simd>(simd: S, view: &View, at: [f32; 2], appearance: Appearance) -> Self {
        let half = (SIDE / 2 - 1) as f32;
        let (corner, rest) = split([at[0] - half, at[1] - half]);
        let rim = corner.map(|at| at.saturating_sub(1));
        let square = view.texture.square::<{ SIDE + 2 }>(rim);
        let texture = std::array::from_fn(|y| *square.row(y));
        Self::new(
            simd,
            texture,
            support(simd, view, corner, appearance),
            [half + rest[0], half + rest[1]],
        )
    }

    #[inline(always)]
    fn new<S: Simd>(
        simd: S,
        texture: [[f32; SIDE + 2]; SIDE + 2],
        mut weights: Rows,
        centre: [f32; 2],
    ) -> Self {
        let mut whole = Lanes::splat(simd, 0.0);
        for (row, height) in weights.iter_mut().zip(WINDOW) {
            for group in 0..SIDE / Lanes::<S>::COUNT {
                let x = group * Lanes::<S>::COUNT;
                let support = Lanes::load(simd, row, x);
                let weight = support * Lanes::load(simd, &WINDOW, x) * Lanes::splat(simd, height);
                weight.store(row, x);
                whole.add_product(weight, support);
            }
        }
        Self { texture, weights, centre, whole: whole.sum() + 1e-3 }
    }

    /// The patch around `at` as it looks once `warp` has turned and stretched it.
    #[inline(always)]
    pub(super) fn warped<S: Simd>(
        simd: S,
        view: &View,
        at: [f32; 2],
        appearance: Appearance,
        warp: Warp,
    ) -> Self {
        let (back, half) = (warp.inverse(), (SIDE - 1) as f32 / 2.0);
        let source = |x: f32, y: f32| {
            let [dx, dy] = back.apply([x - half, y - half]);
            [at[0] + dx, at[1] + dy]
        };
        let (mut texture, mut weights) = ([[0.0; SIDE + 2]; SIDE + 2], [[0.0; SIDE]; SIDE]);
        for (y, row) in texture.iter_mut().enumerate() {
            for (x, value) in row.iter_mut().enumerate() {
                *value = view.texture.bilinear(source(x as f32 - 1.0, y as f32 - 1.0));
            }
        }
        let scalar = Scalar::new();
        for (y, row) in weights.iter_mut().enumerate() {
            for (x, weight) in row.iter_mut().enumerate() {
                let at = source(x as f32, y as f32);
                let seen =
                    [view.redness.nearest(at), view.shade.nearest(at), view.layers.nearest(at)];
                let support =
                    appearance.support(scalar, seen.map(|value| Lanes::splat(scalar, value)));
                *weight = support.sum();
            }
        }
        Self::new(simd, texture, weights, [half; 2])
    }

    /// Descends from `start` to the best match nearby.
    #[inline(always)]
    pub(super) fn find<S: Simd>(
        &self,
        simd: S,
        view: &View,
        start: [f32; 2],
        appearance: Appearance,
    ) -> Match {
        let (corner, _) = split([start[0] - self.centre[0] + 0.5, start[1] - self.centre[1] + 0.5]);
        let weighted = Weighted::new(simd, self, view, corner, appearance);
        let inverse = weighted.texture.plus(PRIOR).inverse();
        let mut best =
            Match { at: start, score: -1.0, uncovered: weighted.uncovered, ..Match::default() };
        let mut before = start;
        for _ in 0..MOST_STEPS {
            let (score, slope) = weighted.compare(simd, self, view, best.at);
            if score < best.score {
                best.at = before;
                break;
            }
            let pull = [0, 1].map(|axis| slope[axis] + PRIOR * (best.at[axis] - start[axis]));
            let step = inverse.apply(pull).map(|step| (0.9 * step).clamp(-1.0, 1.0));
            (before, best.score) = (best.at, score);
            best.at = [before[0] - step[0], before[1] - step[1]];
            if gap_squared(step, [0.0; 2]) < AT_REST {
                break;
            }
        }
        best.firmness =
            weighted.texture.times(1.0 / ((1.0 - best.score) * weighted.energy + GRAIN));
        best
    }
}

/// How much each pixel of the square at `corner` looks like `appearance`.
#[inline(always)]
fn support<S: Simd>(simd: S, view: &View, corner: [i32; 2], appearance: Appearance) -> Rows {
    let (redness, shade) = (view.redness.square::<SIDE>(corner), view.shade.square::<SIDE>(corner));
    let layers = view.layers.square::<SIDE>(corner);
    let mut support = [[0.0; SIDE]; SIDE];
    for (y, row) in support.iter_mut().enumerate() {
        for group in 0..SIDE / Lanes::<S>::COUNT {
            let x = group * Lanes::<S>::COUNT;
            let seen = [
                Lanes::load(simd, redness.row(y), x),
                Lanes::load(simd, shade.row(y), x),
                Lanes::load(simd, layers.row(y), x),
            ];
            appearance.support(simd, seen).store(row, x);
        }
    }
    support
}

/// A template under the weights of one frame.
struct Weighted {
    weights: Rows,
    /// Twice the gradient, times the weight.
    slopes: [Rows; 2],
    texture: Information,
    energy: f32,
    uncovered: f32,
}

impl Weighted {
    #[inline(always)]
    fn new<S: Simd>(
        simd: S,
        template: &Template,
        view: &View,
        corner: [i32; 2],
        appearance: Appearance,
    ) -> Self {
        let mut weights = support(simd, view, corner, appearance);
        let mut slopes = [[[0.0; SIDE]; SIDE]; 2];
        let [mut xx, mut xy, mut yy, mut energy, mut left] = [Lanes::splat(simd, 0.0); 5];
        for (y, weights) in weights.iter_mut().enumerate() {
            let [above, row, below] =
                [&template.texture[y], &template.texture[y + 1], &template.texture[y + 2]];
            for group in 0..SIDE / Lanes::<S>::COUNT {
                let x = group * Lanes::<S>::COUNT;
                let value = Lanes::load(simd, row, x + 1);
                let weight =
                    Lanes::load(simd, &template.weights[y], x) * Lanes::load(simd, weights, x);
                let across = Lanes::load(simd, row, x + 2) - Lanes::load(simd, row, x);
                let down = Lanes::load(simd, below, x + 1) - Lanes::load(simd, above, x + 1);
                weight.store(weights, x);
                (weight * across).store(&mut slopes[0][y], x);
                (weight * down).store(&mut slopes[1][y], x);
                xx.add_product(weight * across, across);
                xy.add_product(weight * across, down);
                yy.add_product(weight * down, down);
                energy.add_product(weight * value, value);
                left += weight;
            }
        }
        let texture = Information([xx.sum(), xy.sum(), yy.sum()]).times(0.25);
        Self {
            weights,
            slopes,
            texture,
            energy: energy.sum(),
            uncovered: left.sum() / template.whole,
        }
    }

    /// The correlation at `at`, and half the gradient of the squared difference.
    #[inline(always)]
    fn compare<S: Simd>(
        &self,
        simd: S,
        template: &Template,
        view: &View,
        at: [f32; 2],
    ) -> (f32, [f32; 2]) {
        let (corner, rest) = split([at[0] - template.centre[0], at[1] - template.centre[1]]);
        let square = view.texture.square::<{ SIDE + 1 }>(corner);
        let (across, down) = (Lanes::splat(simd, rest[0]), Lanes::splat(simd, rest[1]));
        let [mut product, mut energy, mut along_x, mut along_y] = [Lanes::splat(simd, 0.0); 4];
        for group in 0..SIDE / Lanes::<S>::COUNT {
            let x = group * Lanes::<S>::COUNT;
            let mut above = square.shifted(simd, x, 0, across);
            for y in 0..SIDE {
                let below = square.shifted(simd, x, y + 1, across);
                let (seen, own) =
                    (above.mix(below, down), Lanes::load(simd, &template.texture[y + 1], x + 1));
                let weighted = seen * Lanes::load(simd, &self.weights[y], x);
                product.add_product(weighted, own);
                energy.add_product(weighted, seen);
                along_x.add_product(seen - own, Lanes::load(simd, &self.slopes[0][y], x));
                along_y.add_product(seen - own, Lanes::load(simd, &self.slopes[1][y], x));
                above = below;
            }
        }
        // The constant keeps a few faint pixels from matching by chance.
        let score = product.sum() / ((self.energy * energy.sum()).sqrt() + 0.05);
        (score, [0.5 * along_x.sum(), 0.5 * along_y.sum()])
    }
}
