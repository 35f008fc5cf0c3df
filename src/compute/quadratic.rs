//! Smoothing by a weighted parabola, which unlike an average does not lag behind a turn.

/// Keeps the fit solvable with fewer than three samples; it then tends to their mean.
const RIDGE: f32 = 0.02;

/// A least-squares parabola through vectors, built up sample by sample.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Quadratic {
    moments: [f32; 5],
    sums: [[f32; 3]; 3],
}

impl Quadratic {
    /// The frames of a Gaussian window as `(frame, time in deviations, weight)`.
    pub(crate) fn window(
        centre: usize,
        frames: usize,
        deviation: f32,
    ) -> impl Iterator<Item = (usize, f32, f32)> {
        let radius = (2.5 * deviation).ceil() as usize;
        (centre.saturating_sub(radius)..frames.min(centre + radius + 1)).map(move |frame| {
            let time = (frame as f32 - centre as f32) / deviation.max(1e-3);
            (frame, time, (-0.5 * time * time).exp())
        })
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, time: f32, weight: f32, value: [f32; 3]) {
        let mut term = weight;
        for power in 0..5 {
            self.moments[power] += term;
            if let Some(sum) = self.sums.get_mut(power) {
                *sum = [0, 1, 2].map(|axis| sum[axis] + term * value[axis]);
            }
            term *= time;
        }
    }

    /// The parabola's value at time 0. Some sample must have had weight.
    #[inline(always)]
    pub(crate) fn at_centre(&self) -> [f32; 3] {
        let [m0, m1, m2, m3, m4] = self.moments;
        let (linear, square) = (m2 + RIDGE, m4 + RIDGE);
        let row = [linear * square - m3 * m3, m2 * m3 - m1 * square, m1 * m3 - m2 * linear];
        let determinant = m0 * row[0] + m1 * row[1] + m2 * row[2];
        let [a, b, c] = self.sums;
        [0, 1, 2].map(|axis| (a[axis] * row[0] + b[axis] * row[1] + c[axis] * row[2]) / determinant)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_is_kept_and_a_zigzag_is_removed() {
        let mut fit = Quadratic::default();
        for (frame, time, weight) in Quadratic::window(20, 40, 3.0) {
            fit.add(time, weight, [2.0 - time * time, 5.0 + time, (frame % 2) as f32]);
        }
        let [turn, ramp, zigzag] = fit.at_centre();
        assert!((turn - 2.0).abs() < 0.01 && (ramp - 5.0).abs() < 1e-4, "{turn} {ramp}");
        assert!((zigzag - 0.5).abs() < 0.02, "{zigzag}");
    }
}
