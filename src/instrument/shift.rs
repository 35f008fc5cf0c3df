//! How far the working end moves from one frame to the next, from the pictures alone.
//!
//! A mask's end wobbles, and jumps when it leaks onto a neighbour. The metal's own pattern does not.

use image::RgbImage;

use super::frame::colour;
use super::silhouette::Silhouette;
use super::smoother::Estimate;
use super::tuning::shift::*;
use crate::geometry::stats::ramp;
use crate::geometry::{Pixel, ring};

/// `guess` is the shift that the masks suggest. `None` if the picture has nothing to match.
pub(super) fn shift(
    from: &Silhouette,
    to: &RgbImage,
    tip: Pixel,
    width: f32,
    guess: Pixel,
) -> Option<Estimate<2>> {
    let image = from.frame.image?;
    let near: Vec<_> =
        from.samples.iter().filter(|&at| (at - tip).norm() < REACH * width).collect();
    let patch: Vec<_> = near
        .iter()
        .step_by((near.len() / SAMPLES) | 1)
        .map(|&&at| (at, colour(image, at)))
        .collect();
    let cost = |shift: Pixel| {
        let differences = patch.iter().map(|(at, before)| (colour(to, at + shift) - before).norm());
        differences.map(|difference| difference.min(OUTLIER)).sum::<f32>()
    };
    let better = |a: (Pixel, f32), b: (Pixel, f32)| if b.1 < a.1 { b } else { a };
    let descend = |start: (Pixel, f32), steps: &[f32]| {
        steps.iter().fold(start, |best, &step| {
            ring(best.0, step).into_iter().map(|it| (it, cost(it))).fold(best, better)
        })
    };
    let [guessed, still] =
        [guess, Pixel::zeros()].map(|start| descend((start, cost(start)), &[4.0, 4.0, 2.0]));
    let (shift, least) = descend(better(guessed, still), &[2.0, 1.0, 0.5, 0.25]);
    // A match counts as far as it stands out from those around it, in its worst direction.
    let around = ring(shift, (0.1 * width).max(3.0)).map(cost).into_iter().fold(f32::MAX, f32::min);
    let clarity = ramp(1.0 - least / around, 0.0, 0.5);
    let sigma = (ERROR[0] * width + ERROR[1] * shift.norm()) / clarity;
    (clarity > 0.0).then_some(Estimate { value: shift, sigma })
}
