//! The one smoother over time: measurements with their errors in, states with theirs out.
//!
//! A state keeps its velocity, which fades and is disturbed at random. All errors have heavy tails,
//! so a measurement that jumps is rejected, and a quick movement that several confirm is kept.

use nalgebra::SVector;

use super::tuning::smoother::*;

/// A value, and the standard deviation of each of its components.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Estimate<const N: usize> {
    pub value: SVector<f32, N>,
    pub sigma: f32,
}

impl Estimate<1> {
    pub(super) fn scalar(value: f32, sigma: f32) -> Self {
        Self { value: [value].into(), sigma }
    }
}

/// What is measured of one quantity.
pub(super) struct Series<'a, const N: usize> {
    /// Per frame.
    pub values: &'a [Option<Estimate<N>>],
    /// The change from each frame to the next; may be empty.
    pub changes: &'a [Option<Estimate<N>>],
    /// The value in the first frame, if the window before has settled it.
    pub start: Option<Estimate<N>>,
    /// How much its velocity, per second, usually changes in a second.
    pub agility: f32,
    pub fps: f32,
}

/// One equation: `coefficients` times the states from `first` on should equal `target`.
struct Equation<const N: usize> {
    first: usize,
    coefficients: Vec<f64>,
    target: SVector<f64, N>,
    variance: f64,
    is_robust: bool,
}

impl<const N: usize> Series<'_, N> {
    /// One state per frame; `None` if nothing is measured.
    pub(super) fn smooth(&self) -> Option<Vec<Estimate<N>>> {
        let equations = self.equations()?;
        let mut weights: Vec<f64> = equations.iter().map(|it| 1.0 / it.variance).collect();
        let mut solution = Vec::new();
        for _ in 0..ROUNDS {
            solution = solve(self.values.len(), &equations, &weights);
            for (equation, weight) in equations.iter().zip(&mut weights).filter(|it| it.0.is_robust)
            {
                let terms = equation.coefficients.iter().zip(&solution[equation.first..]);
                let found: SVector<f64, N> = terms.map(|(factor, state)| state.0 * *factor).sum();
                let misfit = (found - equation.target).norm_squared();
                *weight = (TAILS + N as f64) / (TAILS * equation.variance + misfit);
            }
        }
        let estimate = |(value, variance): (SVector<f64, N>, f64)| Estimate {
            value: value.cast(),
            sigma: variance.max(0.0).sqrt() as f32,
        };
        Some(solution.into_iter().map(estimate).collect())
    }

    fn equations(&self) -> Option<Vec<Equation<N>>> {
        let measured = |first, coefficients: &[f64], estimate: Option<Estimate<N>>, is_robust| {
            let Estimate { value, sigma } = estimate?;
            let (target, variance) = (value.cast::<f64>(), f64::from(sigma).powi(2));
            let coefficients = coefficients.to_vec();
            (target.sum().is_finite() && variance.is_normal()).then_some(Equation {
                first,
                coefficients,
                target,
                variance,
                is_robust,
            })
        };
        let (values, changes) = (self.values.iter().enumerate(), self.changes.iter().enumerate());
        let mut equations: Vec<_> = (values.filter_map(|(n, &it)| measured(n, &[1.0], it, true)))
            .chain(measured(0, &[1.0], self.start, false))
            .collect();
        equations.first()?;
        equations.extend(changes.filter_map(|(n, &it)| measured(n, &[-1.0, 1.0], it, true)));

        let step_s = 1.0 / f64::from(self.fps);
        let kept = (-step_s / COASTING_S).exp();
        let still = |sigma: f64| Some(Estimate { value: SVector::zeros(), sigma: sigma as f32 });
        let push = f64::from(self.agility) * step_s.powf(1.5);
        let pushes = (2..self.values.len()).map(|n| (n - 2, [kept, -1.0 - kept, 1.0]));
        equations.extend(pushes.filter_map(|(n, row)| measured(n, &row, still(push), true)));
        if self.values.len() > 1 {
            equations.extend(measured(0, &[-1.0, 1.0], still(push / (1.0 - kept)), true));
        }
        Some(equations)
    }
}

/// Weighted least squares, with each state's variance. No equation spans more than three frames, so
/// the normal matrix is factored as L D L' within its band.
fn solve<const N: usize>(
    frames: usize,
    equations: &[Equation<N>],
    weights: &[f64],
) -> Vec<(SVector<f64, N>, f64)> {
    // `band[n][k]` is the entry in row n + k of column n. Two spare frames save the edge cases.
    let mut band = vec![[0.0; 3]; frames + 2];
    let mut states = vec![SVector::<f64, N>::zeros(); frames + 2];
    for (Equation { first, coefficients, target, .. }, weight) in equations.iter().zip(weights) {
        for (column, factor) in coefficients.iter().enumerate() {
            states[first + column] += target * (weight * factor);
            for (k, other) in coefficients[column..].iter().enumerate() {
                band[first + column][k] += weight * factor * other;
            }
        }
    }
    for n in 0..frames {
        let [pivot, near, far] = band[n];
        let (pivot, state) = (pivot.max(f64::MIN_POSITIVE), states[n]);
        band[n] = [pivot, near / pivot, far / pivot];
        band[n + 1][0] -= near * near / pivot;
        band[n + 1][1] -= near * far / pivot;
        band[n + 2][0] -= far * far / pivot;
        states[n + 1] -= state * (near / pivot);
        states[n + 2] -= state * (far / pivot);
    }
    // The inverse's own band follows from the last frame back (Takahashi's recurrence).
    let mut inverse = vec![[0.0; 2]; frames + 2];
    for n in (0..frames).rev() {
        let [pivot, near, far] = band[n];
        states[n] = states[n] / pivot - states[n + 1] * near - states[n + 2] * far;
        let with_next = -near * inverse[n + 1][0] - far * inverse[n + 1][1];
        let with_second = -near * inverse[n + 1][1] - far * inverse[n + 2][0];
        inverse[n] = [1.0 / pivot - near * with_next - far * with_second, with_next];
    }
    (0..frames).map(|n| (states[n], inverse[n][0])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn smoothed(values: impl Iterator<Item = Option<f32>>) -> Vec<Estimate<1>> {
        let values: Vec<_> = values.map(|value| Some(Estimate::scalar(value?, 1.0))).collect();
        Series { values: &values, changes: &[], start: None, agility: 40.0, fps: 25.0 }
            .smooth()
            .unwrap_or_default()
    }

    #[test]
    fn a_jump_is_rejected_and_a_quick_movement_is_kept() {
        let path = |frame: usize| 100.0 * ((frame as f32 - 50.0) / 3.0).tanh();
        let jump = |frame: usize| if (20..24).contains(&frame) { 80.0 } else { 0.0 };
        let states = smoothed((0..80).map(|frame| Some(path(frame) + jump(frame))));
        for (frame, state) in states.iter().enumerate() {
            assert!((state.value.x - path(frame)).abs() < 3.0, "frame {frame}: {state:?}");
        }
    }

    #[test]
    fn a_gap_is_bridged_with_more_doubt() {
        let states = smoothed((0..60).map(|n| (!(20..40).contains(&n)).then_some(n as f32)));
        assert!((states[30].value.x - 30.0).abs() < 0.5, "{:?}", states[30]);
        assert!(states[10].sigma < 0.6 && states[30].sigma > 3.0 * states[10].sigma);
        let [alone] = smoothed([Some(3.0)].into_iter())[..] else { panic!() };
        assert!((alone.value.x - 3.0).abs() < 1e-6 && (alone.sigma - 1.0).abs() < 0.15);
        assert_eq!(smoothed([None; 4].into_iter()), []);
    }
}
