//! Each instrument's shaft through a window: its tip, its direction and its apparent width.
//!
//! A cylinder of diameter D at depth z looks f D / z wide, and 1 / z changes evenly along the image
//! of a straight line. So the width at the tip and its taper place the whole shaft, up to D.

use rayon::prelude::*;

use super::motion::Pixel;
use super::outline::{JAW_WIDTHS, Outline, outline};
use super::smooth::{bell, ramp, smooth_series, weighted_quantile};
use crate::geometry::{Grid, Intrinsics};
use crate::scene::Masks;

/// A shaft tilts slowly, and its taper is the least certain thing measured.
const TAPER_SMOOTHING_S: f32 = 0.3;
/// A taper that differs by this share from those around it was measured on the jaws.
const TAPER_OUTLIER: f32 = 0.3;
/// The smoothing of a shaft this many pixels wide; thinner ones get up to three times as much.
const WIDTH_SMOOTHING_S: f32 = 0.06;
const WELL_SEEN_WIDTH_PX: f32 = 25.0;
/// The tip's width as a share of the measured one. Instruments point away from the scope.
const TIP_SHARE: [f32; 2] = [0.35, 1.2];
/// A log width this far from its neighbours' is a fault of the mask.
const WIDTH_OUTLIER: f32 = 0.12;

#[derive(Debug, Clone, Copy)]
pub(super) struct Shaft {
    pub tip: Pixel,
    /// A point on the axis, where the shaft is well seen.
    pub middle: Pixel,
    /// From the tip toward the port.
    pub axis: Pixel,
    pub length: f32,
    /// The width that the shaft would have at the tip, in pixels.
    pub tip_width: f32,
    /// How much wider it gets per pixel along `axis`.
    pub taper: f32,
    /// The focal length, stretched as a wide lens stretches things away from its centre.
    pub focal: f32,
    /// From 0 to 1.
    pub quality: f32,
}

impl Shaft {
    pub(super) fn along(&self, pixel: Pixel) -> f32 {
        (pixel - self.tip).dot(&self.axis)
    }

    /// The log of the diameter over the tip's depth.
    pub(super) fn log_size(&self) -> f32 {
        (self.tip_width / self.focal).ln()
    }
}

pub(super) struct Tool {
    pub label: u8,
    /// Per frame; `None` where it is not in view.
    pub shafts: Vec<Option<Shaft>>,
}

/// Every instrument that is in view at some time.
pub(super) fn tools(masks: &Masks, field: &Grid<bool>, lens: Intrinsics, fps: f32) -> Vec<Tool> {
    let labels = (1..=u8::MAX).filter(|&label| masks.is_instrument(label));
    let tools = labels.map(|label| {
        let frames = (0..masks.frames.len()).into_par_iter();
        let outlines: Vec<_> = frames.map(|frame| outline(masks, frame, label, field)).collect();
        Tool { label, shafts: follow(&oriented(&outlines, field, fps), field, lens, fps) }
    });
    tools.filter(|tool| tool.shafts.iter().any(Option::is_some)).collect()
}

/// Turns each outline to run from the tip to the port: the end that is nearer to the border and
/// wider, by the vote of the frames around it.
fn oriented(outlines: &[Option<Outline>], field: &Grid<bool>, fps: f32) -> Vec<Option<Outline>> {
    let room = |from: Pixel, direction: Pixel| {
        let inside = |step: &usize| field.nearest((from + direction * *step as f32).into());
        (0..).step_by(4).take_while(|step| inside(step) == Some(true)).count() as f32 + 1.0
    };
    let vote = |outline: &Outline| {
        let behind = room(outline.ends[0], -outline.axis);
        let ahead = room(outline.ends[1], outline.axis);
        let widening = (outline.taper * outline.straight / outline.width).clamp(-0.5, 0.5);
        outline.axis * ((behind - ahead) / (behind + ahead) + widening)
    };
    let votes: Vec<_> = outlines.iter().map(|o| o.as_ref().map_or(Pixel::zeros(), vote)).collect();
    let turn = |(frame, outline): (usize, &Option<Outline>)| {
        let outline = (*outline)?;
        let weight = |other: usize| bell(other.abs_diff(frame) as f32, 0.3 * fps);
        let to_port: Pixel = votes.iter().enumerate().map(|(n, vote)| vote * weight(n)).sum();
        let [first, second] = outline.ends;
        let turned = Outline {
            axis: -outline.axis,
            taper: -outline.taper,
            ends: [second, first],
            ..outline
        };
        Some(if to_port.dot(&outline.axis) < 0.0 { turned } else { outline })
    };
    outlines.iter().enumerate().map(turn).collect()
}

fn follow(
    outlines: &[Option<Outline>],
    field: &Grid<bool>,
    lens: Intrinsics,
    fps: f32,
) -> Vec<Option<Shaft>> {
    let side = (field.size().area() as f32).sqrt();
    let tapers: Vec<_> = outlines
        .iter()
        .map(|outline| {
            outline.map_or((0.0, 0.0), |outline| {
                // Without edges to measure, a shaft is taken to double in width across the picture.
                let usual = outline.width / side;
                let widths = (outline.ends[1] - outline.ends[0]).norm() / outline.width;
                let bare = ramp(widths, JAW_WIDTHS, JAW_WIDTHS + 2.0).powi(2).max(0.1);
                let measured = bare * (outline.straight / 50.0).powi(3);
                ((outline.taper * measured + usual * 0.1) / (measured + 0.1), measured + 0.1)
            })
        })
        .collect();
    let sigma = TAPER_SMOOTHING_S * fps;
    let agreements = agreements(&tapers, 2.0 * sigma, |usual| TAPER_OUTLIER * usual.abs().max(0.02));
    let tapers = smooth_series(&reweighted(&tapers, &agreements), sigma);
    let shaft = |((outline, taper), agreement): ((&Option<Outline>, f32), f32)| {
        let Outline { middle, axis, width, straight, ends: [tip, port], .. } = (*outline)?;
        let lever = (middle - tip).dot(&axis).max(1.0);
        let tip_width = (width - taper * lever).clamp(TIP_SHARE[0] * width, TIP_SHARE[1] * width);
        let length = (port - tip).dot(&axis);
        let off_centre = (middle - Pixel::new(lens.cx, lens.cy)).perp(&axis);
        // Of an instrument that barely reaches into the picture, only the jaws are seen.
        let quality =
            ramp(straight, 0.02 * side, 0.12 * side) * ramp(length, 0.1 * side, 0.3 * side);
        Some(Shaft {
            tip,
            middle,
            axis,
            length,
            tip_width,
            taper: (width - tip_width) / lever,
            focal: lens.fx.hypot(off_centre),
            quality: (quality * agreement.max(0.2)).max(1e-3),
        })
    };
    let mut shafts: Vec<_> = outlines.iter().zip(tapers).zip(agreements).map(shaft).collect();
    steady_widths(&mut shafts, fps);
    shafts
}

/// For each `(value, weight)`, from 1 if it is the median of the frames in reach, to 0 if it is
/// much further from that than `tolerance` allows.
fn agreements(series: &[(f32, f32)], reach: f32, tolerance: impl Fn(f32) -> f32) -> Vec<f32> {
    let reach = (reach as usize).max(1);
    let agreement = |(frame, &(value, _)): (usize, &(f32, f32))| {
        let around = &series[frame.saturating_sub(reach)..series.len().min(frame + reach + 1)];
        let usual = weighted_quantile(around.iter().copied(), 0.5).unwrap_or(value);
        1.0 / (1.0 + ((value - usual) / tolerance(usual)).powi(4))
    };
    series.iter().enumerate().map(agreement).collect()
}

fn reweighted(series: &[(f32, f32)], factors: &[f32]) -> Vec<(f32, f32)> {
    series.iter().zip(factors).map(|(&(value, weight), factor)| (value, weight * factor)).collect()
}

fn steady_widths(shafts: &mut [Option<Shaft>], fps: f32) {
    let raw: Vec<_> =
        shafts.iter().map(|s| s.map_or((0.0, 0.0), |s| (s.tip_width.ln(), s.quality))).collect();
    let vetted = reweighted(&raw, &agreements(&raw, 0.16 * fps, |_| WIDTH_OUTLIER));
    let typical = weighted_quantile(raw.iter().copied(), 0.5).unwrap_or(0.0).exp();
    let sigma = WIDTH_SMOOTHING_S * fps * (WELL_SEEN_WIDTH_PX / typical).clamp(1.0, 3.0);
    let close = smooth_series(&vetted, sigma);
    let wide = smooth_series(&vetted, 4.0 * sigma);
    for (frame, shaft) in shafts.iter_mut().enumerate() {
        if let Some(shaft) = shaft {
            // Poor frames lean on good ones from further away.
            let share = ramp(shaft.quality, 0.0, 0.3);
            shaft.tip_width = (share * close[frame] + (1.0 - share) * wide[frame]).exp();
        }
    }
}

/// The shafts' median diameter in the unit of `depth`.
pub(super) fn diameter(tools: &[Tool], masks: &Masks, depth: &[Grid<f32>]) -> Option<f32> {
    let measure = |tool: &Tool, frame: usize| {
        let shaft = tool.shafts[frame].filter(|shaft| shaft.quality > 0.1)?;
        let at = shaft.middle.into();
        let surface = depth[frame].nearest(at).filter(|&depth| depth > 0.0)?;
        let size = (shaft.tip_width + shaft.taper * shaft.along(shaft.middle)) / shaft.focal;
        // The axis lies one radius behind the surface.
        let diameter = surface * size / (1.0 - size / 2.0).max(0.5);
        (masks.frames[frame].nearest(at) == Some(tool.label)).then_some((diameter, shaft.quality))
    };
    let samples = tools.iter().flat_map(|tool| (0..depth.len()).filter_map(|n| measure(tool, n)));
    weighted_quantile(samples, 0.5)
}
