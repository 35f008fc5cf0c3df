//! How smooth one movement is, from its speeds, as Balasubramanian et al. (2015) define it.
//! Both measures are negative, and nearer to 0 is smoother.

use std::f32::consts::TAU;

use nalgebra::Complex;

use super::RATE;
use super::tuning::smoothness::*;

pub(super) fn spectral_arc_length(speeds: &[f32]) -> Option<f32> {
    let length = (PADDING * speeds.len()) as f32;
    let amplitude = |bin: usize| {
        let turn = Complex::from_polar(1.0, TAU * bin as f32 / length);
        speeds.iter().fold(Complex::new(0.0, 0.0), |sum, speed| sum * turn + speed).norm()
    };
    let peak = amplitude(0);
    let bins = 0..=(HIGHEST_HZ / RATE * length) as usize;
    let spectrum: Vec<f32> = bins.map(|bin| amplitude(bin) / peak).collect();
    let last = spectrum.iter().rposition(|&it| it >= FAINTEST).filter(|&last| last > 0)?;
    Some(
        -spectrum[..=last]
            .array_windows()
            .map(|[a, b]| (b - a).hypot(1.0 / last as f32))
            .sum::<f32>(),
    )
}

pub(super) fn log_dimensionless_jerk(speeds: &[f32]) -> Option<f32> {
    let (seconds, peak) = (speeds.len() as f32 / RATE, speeds.iter().copied().reduce(f32::max)?);
    let jerks = speeds.array_windows().map(|[a, b, c]| (a - 2.0 * b + c) * RATE * RATE);
    let integral = jerks.map(|jerk| jerk * jerk).sum::<f32>() / RATE;
    Some(-(seconds.powi(3) / (peak * peak) * integral).ln()).filter(|it| it.is_finite())
}
