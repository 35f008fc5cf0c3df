//! What a depth model's manifest says about it. `docs/depth.md` describes each setting.

use serde::Deserialize;

use super::carry::DepthAmbiguity;
use crate::Result;
use crate::geometry::stats::quantile;
use crate::geometry::{Grid, Size};
use crate::perceive::networks::{Model, Network, Normalisation, Port};
use crate::scene::DepthQuality;

/// Disparity with an unknown shift is given this ratio between its far and its near end, which is
/// usual in a laparoscopic view.
const USUAL_DEPTH_RATIO: f32 = 2.0;

/// What the numbers in a model's output mean.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Output {
    Depth,
    LogDepth,
    /// Proportional to inverse depth.
    Disparity,
    /// Inverse depth up to scale and shift.
    AffineDisparity,
}

impl Output {
    /// Log depth, which is not finite where the output makes no sense.
    pub(super) fn log_depth(self, values: &Grid<f32>) -> Grid<f32> {
        match self {
            Self::Depth => values.map(|depth| depth.ln()),
            Self::LogDepth => values.clone(),
            Self::Disparity => values.map(|disparity| -disparity.ln()),
            Self::AffineDisparity => {
                let [far, near] = [0.05, 0.95]
                    .map(|share| quantile(values.values().iter().copied(), share).unwrap_or(0.0));
                let gain = if near > far { (USUAL_DEPTH_RATIO - 1.0) / (near - far) } else { 0.0 };
                values.map(|value| -(1.0 + (value - far) * gain).clamp(0.25, f32::INFINITY).ln())
            }
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Settings {
    pub output: Option<Output>,
    /// Set for a metric model.
    pub mm_per_unit: Option<f32>,
    /// Set if depth is given as for a lens of this focal length, in the model's pixels.
    pub canonical_focal: Option<f32>,
    pub normalisation: Normalisation,
    pub tensors: Tensors,
    pub longest_side: usize,
    pub longest_side_on_cpu: Option<usize>,
    pub multiple_of: usize,
    /// For a model of several views: how many go in at once, and how many of them were in before.
    pub views: usize,
    pub overlap: usize,
    pub reference: Reference,
    /// How often a model of one view runs.
    pub key_interval_s: f32,
    /// Over how long the results are averaged.
    pub memory_s: f32,
    /// Whether every other key frame is mirrored, so that the model's own bias averages out too.
    pub mirror: bool,
    /// Whether instruments are placed by their masks rather than by the model.
    pub cylinders: bool,
    /// The model's usual error as a share of depth.
    pub error: f32,
}

/// Which view of a batch the others are related to. The model gets it first.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Reference {
    First,
    Middle,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Tensors {
    pub input: Option<String>,
    pub depth: Option<String>,
    pub extrinsics: Option<String>,
    pub intrinsics: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            output: None,
            mm_per_unit: None,
            canonical_focal: None,
            normalisation: Normalisation::IMAGENET,
            tensors: Tensors::default(),
            longest_side: 504,
            longest_side_on_cpu: None,
            multiple_of: 14,
            views: 8,
            overlap: 2,
            reference: Reference::First,
            key_interval_s: 0.16,
            memory_s: 0.3,
            mirror: false,
            cylinders: false,
            error: DepthQuality::UNSTATED.error,
        }
    }
}

impl Settings {
    pub(super) fn of(model: &Model) -> Result<Self> {
        let settings: Self = model.settings()?;
        let Some(fault) = settings.fault() else { return Ok(settings) };
        let cause = format!("in its \"settings\", {fault}");
        Err(crate::Error::bad_input(model.name(), cause, "See docs/depth.md for each setting"))
    }

    fn fault(&self) -> Option<&'static str> {
        let positive = |value: f32| value.is_finite() && value > 0.0;
        let sides = [self.longest_side, self.longest_side_on_cpu.unwrap_or(1), self.multiple_of];
        if !sides.iter().all(|side| (1..=4096).contains(side)) {
            Some("\"longest_side\" and \"multiple_of\" must be from 1 to 4096")
        } else if self.overlap == 0 || self.overlap >= self.views {
            Some("\"overlap\" must be at least 1 and less than \"views\"")
        } else if ![self.key_interval_s, self.memory_s].into_iter().all(positive) {
            Some("\"key_interval_s\" and \"memory_s\" must be above 0")
        } else if !self
            .normalisation
            .std
            .into_iter()
            .chain(self.mm_per_unit)
            .chain(self.canonical_focal)
            .all(positive)
        {
            Some("\"std\", \"mm_per_unit\" and \"canonical_focal\" must be above 0")
        } else if !DepthQuality::ERRORS.contains(&self.error) {
            Some("\"error\" must be from 0.001 to 1")
        } else if self.mm_per_unit.is_some()
            && matches!(self.output, None | Some(Output::AffineDisparity))
        {
            Some("\"mm_per_unit\" needs an \"output\" of depth, log-depth or disparity")
        } else {
            None
        }
    }

    pub(super) fn freedom(&self) -> DepthAmbiguity {
        match self.output {
            Some(Output::AffineDisparity) => DepthAmbiguity::ScaleAndShift,
            _ => DepthAmbiguity::Scale,
        }
    }
}

/// A loaded model and the way to feed it.
pub(super) struct Loaded {
    pub network: Network,
    pub settings: Settings,
    pub fingerprint: String,
    pub input: Port,
    /// The name of the output that holds depth.
    pub depth: String,
}

impl Loaded {
    pub(super) fn new(model: &Model, network: Network, settings: Settings) -> Result<Self> {
        let Tensors { input, depth, .. } = &settings.tensors;
        let port = match (input, network.inputs()) {
            (None, [only]) => Some(only),
            (Some(name), [only]) => Some(only).filter(|port| port.name == *name),
            _ => None,
        };
        let takes_pictures = |port: &&Port| match port.shape[..] {
            [batch, colours, _, _] | [batch, _, colours, _, _] => {
                batch.unwrap_or(1) == 1
                    && colours.unwrap_or(3) == 3
                    && !port.shape.contains(&Some(0))
            }
            _ => false,
        };
        let Some(port) = port.filter(takes_pictures).cloned() else {
            let named = input.as_ref().map_or(String::new(), |name| format!(" {name:?}"));
            return Err(network.unsuitable(format!(
                "a depth model has one input{named}, [1, 3, height, width] or \
                 [1, views, 3, height, width]"
            )));
        };
        let outputs = || network.outputs().iter().map(|port| &port.name);
        let found = match depth {
            Some(name) => outputs().find(|output| *output == name),
            None if outputs().count() == 1 => outputs().next(),
            None => outputs().find(|name| ["predicted_depth", "depth"].contains(&name.as_str())),
        };
        let Some(depth) = found.cloned() else {
            let name = depth.as_deref().unwrap_or("predicted_depth");
            return Err(network.unsuitable(format!("it has no output {name:?}")));
        };
        Ok(Self { network, settings, fingerprint: model.fingerprint(), input: port, depth })
    }

    /// A picture's size with its longest side as the model likes it, and then as the model takes it.
    pub(super) fn sizes(&self, picture: Size) -> [Size; 2] {
        let Settings { longest_side, longest_side_on_cpu, multiple_of, .. } = self.settings;
        let on_cpu = longest_side_on_cpu.filter(|_| self.network.provider() == "cpu");
        let scale =
            on_cpu.unwrap_or(longest_side) as f64 / picture.width.max(picture.height) as f64;
        let scaled = |side: usize| ((side as f64 * scale).round_ties_even() as usize).max(1);
        let scaled = Size::new(scaled(picture.width), scaled(picture.height));
        let taken = |side: usize, from_end: usize| {
            let fixed = self.input.shape[self.input.shape.len() - from_end];
            fixed.unwrap_or(((2 * side + multiple_of) / (2 * multiple_of)).max(1) * multiple_of)
        };
        [scaled, Size::new(taken(scaled.width, 1), taken(scaled.height, 2))]
    }

    /// The size of `count` maps in an output of this shape, whatever axes of length 1 it has.
    pub(super) fn map_size(&self, shape: &[usize], count: usize) -> Result<Size> {
        let trimmed =
            if shape.len() > 3 { shape.strip_suffix(&[1]).unwrap_or(shape) } else { shape };
        match trimmed {
            [before @ .., height, width]
                if before.iter().product::<usize>() == count && *height > 1 && *width > 1 =>
            {
                Ok(Size::new(*width, *height))
            }
            _ => Err(self.network.unsuitable(format!(
                "its {:?} is {shape:?}, not one map for each picture",
                self.depth
            ))),
        }
    }

    pub(super) fn no_depth(&self) -> crate::Error {
        self.network.unsuitable(format!("its {:?} holds no valid depth", self.depth))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_convention_puts_near_before_far() {
        let pair = |near: f32, far: f32| Grid::new(Size::new(2, 1), vec![near, far]);
        for (output, values) in [
            (Output::Depth, pair(3.0, 6.0)),
            (Output::LogDepth, pair(0.0, 2f32.ln())),
            (Output::Disparity, pair(8.0, 4.0)),
            (Output::AffineDisparity, pair(5.0, -3.0)),
        ] {
            let log_depth = output.log_depth(&values);
            let ratio = (log_depth[(1, 0)] - log_depth[(0, 0)]).exp();
            assert!((ratio - 2.0).abs() < 1e-5, "{output:?}: {ratio}");
        }
        assert!(Output::AffineDisparity.log_depth(&pair(f32::NAN, 1.0))[(0, 0)].is_nan());
    }
}
