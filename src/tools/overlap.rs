//! `overlap`: how much two objects' volumes coincide.

use nalgebra::{Matrix3, Vector3};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measure::Body;
use super::registry::{Pair, Tool};
use super::{ObjectRef, Output, Scope, Toolbox};
use crate::Result;
use crate::geometry::Span;

/// A flat sheet or a thin shaft has no volume, so each gets this thickness, as a share of scene depth.
const THICKNESS: f64 = 0.002;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Request(Pair);

impl Tool for Request {
    const NAME: &'static str = "overlap";
    const DESCRIPTION: &'static str = "How much the volumes of objects a and b coincide at each \
        timestep, from 0 (apart) to 1 (the same); null: hidden or absent.";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.overlap(self.0.a, self.0.b, self.0.range.0)?)
    }
}

/// The result of [`Toolbox::overlap`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Overlap {
    /// What the series covers.
    #[serde(flatten)]
    pub scope: Scope,
    /// The Bhattacharyya coefficient of Gaussians fitted to the two objects.
    pub scores: Vec<Option<f32>>,
}

type Gaussian = (Vector3<f64>, Matrix3<f64>);

fn bhattacharyya((mean_a, a): Gaussian, (mean_b, b): Gaussian) -> Option<f32> {
    let (both, apart) = ((a + b) / 2.0, mean_a - mean_b);
    let shift = apart.dot(&(both.try_inverse()? * apart)) / 8.0;
    let shape = (both.determinant() / (a.determinant() * b.determinant()).sqrt()).ln() / 2.0;
    Some((-shift - shape).exp() as f32).filter(|score| score.is_finite())
}

impl Toolbox {
    /// The overlap of two objects over time.
    pub fn overlap(
        &self,
        a: impl Into<ObjectRef>,
        b: impl Into<ObjectRef>,
        range: Option<Span>,
    ) -> Result<Overlap> {
        let (pair, scope) = (self.find_pair(a.into(), b.into())?, self.scope(range)?);
        let scores = self.joined(scope.range, |part| {
            let [a, b] = pair.map(|object| Body::of(&part.window, object.id));
            let padding =
                Matrix3::identity() * (THICKNESS * f64::from(part.window.scene_depth)).powi(2);
            let fit = |body: &Body, timestep| {
                let (mean, covariance) =
                    body.gaussian(timestep).filter(|_| body.is_seen(timestep))?;
                Some((mean, covariance + padding))
            };
            Ok(part.span.timesteps().map(|t| bhattacharyya(fit(&a, t)?, fit(&b, t)?)).collect())
        })?;
        Ok(Overlap { scope, scores })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_coefficient_matches_its_closed_forms() {
        let ball = |x: f64, variance: f64| (Vector3::x() * x, Matrix3::identity() * variance);
        let score = |a, b| bhattacharyya(a, b).unwrap();
        assert_eq!(score(ball(3.0, 2.0), ball(3.0, 2.0)), 1.0);
        assert!((score(ball(0.0, 1.0), ball(2.0, 1.0)) - (-0.5f32).exp()).abs() < 1e-6);
        assert!((score(ball(0.0, 1.0), ball(0.0, 4.0)) - 0.8f32.powf(1.5)).abs() < 1e-6);
    }
}
