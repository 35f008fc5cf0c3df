//! The round edge of a scope's picture: a circle, or an ellipse where the video was squeezed.

use std::f32::consts::TAU;

use nalgebra::{Matrix4, Vector4};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::geometry::Rect;

const TRIALS: usize = 150;
/// The outline is judged in this many equal arcs.
const ARCS: usize = 180;
/// The share of the arcs within the frame on which the edge must be seen.
const SUPPORT: f32 = 0.45;
/// Arcs of 16 degrees in all are the least that tell a circle from chance.
const FEWEST_ARCS: usize = 8;
/// An edge must span 50 degrees; the outline of an organ against one dark corner spans fewer.
const LEAST_SPAN: usize = 25;

/// An ellipse whose axes are the picture's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Ellipse {
    centre: [f32; 2],
    radii: [f32; 2],
}

impl Ellipse {
    /// Whether the pixel lies at least `margin` inside.
    pub(super) fn holds(&self, x: usize, y: usize, margin: f32) -> bool {
        self.outside_by([x as f32, y as f32]) <= -margin
    }

    fn on_unit_circle(&self, [x, y]: [f32; 2]) -> [f32; 2] {
        [(x - self.centre[0]) / self.radii[0], (y - self.centre[1]) / self.radii[1]]
    }

    /// About how many pixels outside the outline a point is.
    fn outside_by(&self, point: [f32; 2]) -> f32 {
        let [x, y] = self.on_unit_circle(point);
        ((x * x + y * y).sqrt() - 1.0) * self.radii[0].min(self.radii[1])
    }

    /// The outline that most `points` lie on, if it could be a scope's in `frame`.
    pub(super) fn fit(points: &[[f32; 2]], frame: Rect, blur: f32) -> Option<Self> {
        let tolerance = (frame.width.min(frame.height) as f32 / 240.0).max(1.5) + blur / 4.0;
        let near = |ellipse: Self| {
            points
                .iter()
                .copied()
                .filter(move |&point| ellipse.outside_by(point).abs() <= tolerance)
        };
        let best = |circle: bool| {
            let mut random = ChaCha8Rng::seed_from_u64(0);
            let trials = (0..TRIALS).filter(|_| points.len() >= FEWEST_ARCS).filter_map(|_| {
                let drawn = [(); 4].map(|()| points[random.random_range(0..points.len())]);
                Self::through(&drawn, frame, circle)
            });
            let rough = trials.max_by_key(|&trial| near(trial).count())?;
            let refine = |fit: Self| Self::through(&near(fit).collect::<Vec<_>>(), frame, circle);
            let fit = refine(refine(rough)?)?;
            fit.is_seen(near(fit), frame).then(|| (fit, near(fit).count()))
        };
        match (best(true), best(false)) {
            // The freer shape always fits a little better.
            (Some((_, on_circle)), Some((fit, count))) if count * 4 > on_circle * 5 => Some(fit),
            (circle, ellipse) => circle.or(ellipse).map(|(fit, _)| fit),
        }
    }

    /// Least squares on `x x + k y y + d x + e y + f = 0`, with k held at 1 for a circle.
    fn through(points: &[[f32; 2]], frame: Rect, circle: bool) -> Option<Self> {
        let middle = [frame.x + frame.width / 2, frame.y + frame.height / 2].map(|at| at as f64);
        let unit = frame.width.min(frame.height) as f64;
        let (mut normal, mut sums) = (Matrix4::<f64>::zeros(), Vector4::<f64>::zeros());
        for point in points {
            let [x, y] = [0, 1].map(|axis| (f64::from(point[axis]) - middle[axis]) / unit);
            // The first unknown is k - 1.
            let row = Vector4::new(if circle { 0.0 } else { y * y }, x, y, 1.0);
            normal += row * row.transpose();
            sums -= row * (x * x + y * y);
        }
        normal[(0, 0)] += f64::from(u8::from(circle));
        let [squeeze, d, e, f]: [f64; 4] = (normal.try_inverse()? * sums).into();
        let k = squeeze + 1.0;
        let (x, y) = (-d / 2.0, -e / (2.0 * k));
        let across = (x * x + k * y * y - f).sqrt();
        let plausible = (0.4..=2.5).contains(&k)
            && (0.2..=2.0).contains(&across)
            && x.abs() * unit <= 0.3 * frame.width as f64
            && y.abs() * unit <= 0.3 * frame.height as f64;
        plausible.then(|| Self {
            centre: [(middle[0] + x * unit) as f32, (middle[1] + y * unit) as f32],
            radii: [across, across / k.sqrt()].map(|radius| (radius * unit) as f32),
        })
    }

    /// Whether `points` cover enough of the part of the outline that lies within `frame`.
    fn is_seen(&self, points: impl Iterator<Item = [f32; 2]>, frame: Rect) -> bool {
        let mut seen: Vec<usize> = points
            .map(|point| self.on_unit_circle(point))
            .map(|[x, y]| (y.atan2(x).rem_euclid(TAU) / TAU * ARCS as f32) as usize % ARCS)
            .collect();
        seen.sort_unstable();
        seen.dedup();
        let in_frame = |&arc: &usize| {
            let (sin, cos) = ((arc as f32 + 0.5) / ARCS as f32 * TAU).sin_cos();
            let x = self.centre[0] + cos * self.radii[0] - frame.x as f32;
            let y = self.centre[1] + sin * self.radii[1] - frame.y as f32;
            frame.size().pixel_at([x, y]).is_some()
        };
        let visible = (0..ARCS).filter(in_frame).count();
        let following = seen.iter().cycle().skip(1);
        let widest_gap = seen.iter().zip(following).map(|(a, b)| (b + ARCS - a) % ARCS).max();
        seen.len() >= FEWEST_ARCS
            && seen.len() as f32 >= SUPPORT * visible as f32
            && ARCS - widest_gap.unwrap_or(ARCS) >= LEAST_SPAN
    }
}
