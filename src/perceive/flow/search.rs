//! Finds where each patch of one level went: a few guesses, then inverse-compositional descent.

use super::plane::{Plane, split};
use super::simd::{Lanes, Simd};
use super::tuning::search::*;
use super::{Information, Shift, gap_squared};
use crate::geometry::{Grid, Size};

pub(super) const PATCH: usize = 8;
/// Patches overlap by half.
pub(super) const STEP: usize = 4;

/// One patch's result.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Found {
    pub shift: Shift,
    /// The sum of squared differences there.
    pub error: f32,
    pub texture: Information,
}

#[inline(always)]
pub(super) fn corner(x: usize, y: usize) -> [i32; 2] {
    [(x * STEP) as i32 - 2, (y * STEP) as i32 - 2]
}

/// Searches every patch on its own, then lets each try its neighbours' shifts. No patch waits for
/// another, so a GPU can do the same.
#[inline(always)]
pub(super) fn search<S: Simd>(
    simd: S,
    [from, to]: [&Plane; 2],
    coarser: Option<&Grid<Shift>>,
    far: bool,
) -> Grid<Found> {
    let size = Size::new(from.size().width.div_ceil(STEP), from.size().height.div_ceil(STEP));
    let mut found = Grid::filled(size, Found::default());
    for y in 0..size.height {
        for x in 0..size.width {
            let mut guesses = Guesses::default();
            match coarser {
                Some(coarser) => guesses.inherit(coarser, x, y),
                None => guesses.add([0.0; 2]),
            }
            let patch = Patch::new(simd, from, corner(x, y));
            let mut best = patch.descend(simd, to, patch.best_of(simd, to, &guesses));
            if far && best.error > POOR * patch.energy {
                let start = patch.best_of(simd, to, &Guesses::around(best.shift));
                if start != best.shift {
                    best = patch.descend(simd, to, start);
                }
            }
            found[(x, y)] = best;
        }
    }
    for reach in REACHES {
        let shifts = found.map(|found| found.shift);
        for (x, y, own) in shifts.pixels() {
            let mut guesses = Guesses::default();
            guesses.add(own);
            guesses.add(shifts[(x.saturating_sub(reach), y)]);
            guesses.add(shifts[((x + reach).min(size.width - 1), y)]);
            guesses.add(shifts[(x, y.saturating_sub(reach))]);
            guesses.add(shifts[(x, (y + reach).min(size.height - 1))]);
            if guesses.count > 1 {
                let patch = Patch::new(simd, from, corner(x, y));
                let start = patch.best_of(simd, to, &guesses);
                if start != own {
                    found[(x, y)] = patch.descend(simd, to, start);
                }
            }
        }
    }
    found
}

/// Distinct shifts to try; the first is the favourite.
#[derive(Default)]
struct Guesses {
    shifts: [Shift; 17],
    count: usize,
}

impl Guesses {
    #[inline(always)]
    fn add(&mut self, shift: Shift) {
        if self.shifts[..self.count].iter().all(|&known| gap_squared(known, shift) > SAME_GUESS) {
            self.shifts[self.count] = shift;
            self.count += 1;
        }
    }

    /// The blend of the four nearest coarser patches, and each of them, for it may lie across an
    /// object's outline.
    #[inline(always)]
    fn inherit(&mut self, coarser: &Grid<Shift>, x: usize, y: usize) {
        let nearest = |at: usize, length: usize| {
            let other = if at.is_multiple_of(2) { (at / 2).saturating_sub(1) } else { at / 2 + 1 };
            [(at / 2).min(length - 1), other.min(length - 1)]
        };
        let [near_x, far_x] = nearest(x, coarser.size().width);
        let [near_y, far_y] = nearest(y, coarser.size().height);
        let [a, b] = [coarser[(near_x, near_y)], coarser[(far_x, near_y)]];
        let [c, d] = [coarser[(near_x, far_y)], coarser[(far_x, far_y)]];
        let blend = |axis: usize| (9.0 * a[axis] + 3.0 * (b[axis] + c[axis]) + d[axis]) / 8.0;
        self.add([blend(0), blend(1)]);
        for [dx, dy] in [a, b, c, d] {
            self.add([2.0 * dx, 2.0 * dy]);
        }
    }

    /// Two rings, for a thin, fast instrument that the coarser level could not see.
    fn around([x, y]: Shift) -> Self {
        let mut guesses = Self::default();
        guesses.add([x, y]);
        for [dx, dy] in [[2.0, 0.0], [1.5, 1.5], [3.7, 1.5], [1.5, 3.7]] {
            for [dx, dy] in [[dx, dy], [-dy, dx], [-dx, -dy], [dy, -dx]] {
                guesses.add([x + dx, y + dy]);
            }
        }
        guesses
    }
}

struct Patch {
    corner: [i32; 2],
    values: [[f32; PATCH]; PATCH],
    /// Twice the gradient.
    slopes: [[[f32; PATCH]; PATCH]; 2],
    energy: f32,
    texture: Information,
}

impl Patch {
    #[inline(always)]
    fn new<S: Simd>(simd: S, plane: &Plane, corner: [i32; 2]) -> Self {
        let square = plane.square::<{ PATCH + 2 }>([corner[0] - 1, corner[1] - 1]);
        let (mut values, mut slopes) = ([[0.0; PATCH]; PATCH], [[[0.0; PATCH]; PATCH]; 2]);
        let [mut xx, mut xy, mut yy, mut energy] = [Lanes::splat(simd, 0.0); 4];
        for y in 0..PATCH {
            let (above, row, below) = (square.row(y), square.row(y + 1), square.row(y + 2));
            for group in 0..PATCH / Lanes::<S>::COUNT {
                let x = group * Lanes::<S>::COUNT;
                let value = Lanes::load(simd, row, x + 1);
                let across = Lanes::load(simd, row, x + 2) - Lanes::load(simd, row, x);
                let down = Lanes::load(simd, below, x + 1) - Lanes::load(simd, above, x + 1);
                value.store(&mut values[y], x);
                across.store(&mut slopes[0][y], x);
                down.store(&mut slopes[1][y], x);
                xx.add_product(across, across);
                xy.add_product(across, down);
                yy.add_product(down, down);
                energy.add_product(value, value);
            }
        }
        let texture = Information([xx.sum(), xy.sum(), yy.sum()]).times(0.25);
        Self { corner, values, slopes, energy: energy.sum(), texture }
    }

    /// The error at `shift` and, if `SLOPE`, half its gradient.
    #[inline(always)]
    fn compare<S: Simd, const SLOPE: bool>(
        &self,
        simd: S,
        to: &Plane,
        shift: Shift,
    ) -> (f32, Shift) {
        let (corner, rest) =
            split([self.corner[0] as f32 + shift[0], self.corner[1] as f32 + shift[1]]);
        let square = to.square::<{ PATCH + 1 }>(corner);
        let (across, down) = (Lanes::splat(simd, rest[0]), Lanes::splat(simd, rest[1]));
        let [mut error, mut along_x, mut along_y] = [Lanes::splat(simd, 0.0); 3];
        for group in 0..PATCH / Lanes::<S>::COUNT {
            let x = group * Lanes::<S>::COUNT;
            let mut above = square.shifted(simd, x, 0, across);
            for y in 0..PATCH {
                let below = square.shifted(simd, x, y + 1, across);
                let difference = above.mix(below, down) - Lanes::load(simd, &self.values[y], x);
                error.add_product(difference, difference);
                if SLOPE {
                    along_x.add_product(difference, Lanes::load(simd, &self.slopes[0][y], x));
                    along_y.add_product(difference, Lanes::load(simd, &self.slopes[1][y], x));
                }
                above = below;
            }
        }
        (error.sum(), if SLOPE { [0.5 * along_x.sum(), 0.5 * along_y.sum()] } else { [0.0; 2] })
    }

    #[inline(always)]
    fn best_of<S: Simd>(&self, simd: S, to: &Plane, guesses: &Guesses) -> Shift {
        let mut best = guesses.shifts[0];
        if guesses.count > 1 {
            let mut least = BETTER * self.compare::<S, false>(simd, to, best).0;
            for &guess in &guesses.shifts[1..guesses.count] {
                let (error, _) = self.compare::<S, false>(simd, to, guess);
                if error < least {
                    (best, least) = (guess, error);
                }
            }
        }
        best
    }

    #[inline(always)]
    fn descend<S: Simd>(&self, simd: S, to: &Plane, start: Shift) -> Found {
        let inverse = self.texture.plus(DAMPING).inverse();
        let mut found = Found { shift: start, error: f32::MAX, texture: self.texture };
        let mut before = start;
        for _ in 0..MOST_STEPS {
            let (error, slope) = self.compare::<S, true>(simd, to, found.shift);
            if error > found.error {
                found.shift = before;
                break;
            }
            // Central differences flatten fine texture, so a whole step would overshoot.
            let step = inverse.apply(slope).map(|step| (0.85 * step).clamp(-1.5, 1.5));
            (before, found.error) = (found.shift, error);
            found.shift = [before[0] - step[0], before[1] - step[1]];
            if gap_squared(step, [0.0; 2]) < SETTLED {
                break;
            }
        }
        found
    }
}
