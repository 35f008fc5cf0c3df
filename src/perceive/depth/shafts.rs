//! Each instrument's shaft through a window: its tip, its direction and its apparent width.
//!
//! A cylinder of diameter D at depth z looks f D / z wide, and 1 / z changes evenly along the image
//! of a straight line. So the width at the tip and its taper place the whole shaft, up to D.

use rayon::prelude::*;

use super::motion::Pixel;
use super::outline::{JAW_WIDTHS, Outline, outline};
use super::smooth::{bell, ramp, smooth_series, weighted_quantile};
use crate::geometry::stats::quantile;
use crate::geometry::{Grid, Intrinsics};
use crate::scene::Masks;

/// A port stays put, so frames this far apart agree on which end of an instrument is its tip.
const PORT_VOTE_S: f32 = 2.0;
/// A shaft tilts slowly, and its taper is the least certain thing measured.
const TAPER_SMOOTHING_S: f32 = 0.3;
/// A taper that differs by this share from those around it was measured on the jaws.
const TAPER_OUTLIER: f32 = 0.3;
/// The smoothing of a shaft this many pixels wide; thinner ones get up to three times as much.
const WIDTH_SMOOTHING_S: f32 = 0.06;
const WELL_SEEN_WIDTH_PX: f32 = 25.0;
/// The tip's width as a share of the measured one. Instruments point away from the scope.
const TIP_SHARE: [f32; 2] = [0.35, 1.5];
const TIP_SMOOTHING_S: f32 = 0.04;
/// Of an instrument that reaches only the first share of the side into the picture, only the jaws
/// are seen; from the second on, its shaft is.
const IN_VIEW: [f32; 2] = [0.15, 0.38];
/// Frames with less than the first share of the best frames' quality are not measured.
const TRUSTED: [f32; 2] = [0.2, 0.7];
/// Nor are those that show less than the first share of the length that the best frames show.
const DRAWN_BACK: [f32; 2] = [0.74, 0.88];
/// An instrument this many of its widths long shows no shaft, and enough of it.
const BARE: [f32; 2] = [JAW_WIDTHS, JAW_WIDTHS + 2.5];
/// A mask shorter than this share of the side is a glimpse.
const GLIMPSE: f32 = 0.12;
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
    /// Whether it comes from behind something rather than from the picture's border.
    pub emerges: bool,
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
    let side = (field.size().area() as f32).sqrt();
    let labels = (1..=u8::MAX).filter(|&label| masks.is_instrument(label));
    let tools = labels.map(|label| {
        let frames = (0..masks.frames.len()).into_par_iter();
        let outlines: Vec<_> = frames.map(|frame| outline(masks, frame, label, field)).collect();
        let outlines = with_glimpses_aimed(&oriented(&outlines, field, fps), side, fps);
        Tool { label, shafts: follow(&outlines, side, lens, fps) }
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
        // The border says little about one that comes from behind an organ.
        let bordering = if outline.is_inside { 0.2 } else { 1.0 };
        outline.axis * (bordering * (behind - ahead) / (behind + ahead) + widening)
    };
    let votes: Vec<_> = outlines.iter().map(|o| o.as_ref().map_or(Pixel::zeros(), vote)).collect();
    let turn = |(frame, outline): (usize, &Option<Outline>)| {
        let outline = (*outline)?;
        let weight = |other: usize| bell(other.abs_diff(frame) as f32, PORT_VOTE_S * fps);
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

/// A glimpse has no direction of its own, so it takes that of the nearest better view.
fn with_glimpses_aimed(outlines: &[Option<Outline>], side: f32, fps: f32) -> Vec<Option<Outline>> {
    let has_direction = |outline: &Outline| outline.length() > GLIMPSE * side;
    let aim = |(frame, outline): (usize, &Option<Outline>)| {
        let mut outline = (*outline)?;
        let near = (1..=(0.4 * fps) as usize).flat_map(|n| [frame + n, frame.wrapping_sub(n)]);
        let mut better = near.filter_map(|n| *outlines.get(n)?).filter(has_direction);
        if !has_direction(&outline)
            && let Some(Outline { axis, .. }) = better.next()
        {
            outline.axis = axis;
            outline.ends.sort_by(|a, b| a.dot(&axis).total_cmp(&b.dot(&axis)));
        }
        Some(outline)
    };
    outlines.iter().enumerate().map(aim).collect()
}

fn quality(outline: &Outline, side: f32) -> f32 {
    let in_view = ramp(outline.length() / side, IN_VIEW[0], IN_VIEW[1]);
    (ramp(outline.straight / side, 0.02, 0.1) * in_view * in_view).max(1e-3)
}

/// Per frame, 1 if it shows the shaft about as well as any, and 0 if the others know better.
fn trusts(outlines: &[Option<Outline>], side: f32) -> Vec<f32> {
    let best = |of: &dyn Fn(&Outline) -> f32| {
        quantile(outlines.iter().flatten().map(of), 0.9).unwrap_or(1.0).max(1e-3)
    };
    let (finest, longest) = (best(&|outline| quality(outline, side)), best(&Outline::length));
    let slenderest = best(&Outline::slenderness).min(BARE[1]);
    let trust = |outline: &Outline| {
        // One that is shorter both in pixels and in its own widths has been drawn back.
        let shown = (outline.length() / longest).max(outline.slenderness() / slenderest);
        ramp(quality(outline, side) / finest, TRUSTED[0], TRUSTED[1])
            * ramp(shown, DRAWN_BACK[0], DRAWN_BACK[1])
    };
    outlines.iter().map(|outline| outline.as_ref().map_or(0.0, |o| trust(o).max(1e-12))).collect()
}

/// While an instrument slides in or out, its taper and its width at a fixed place stay the same.
/// So those two are smoothed over time, and held while too little of it is in view.
fn follow(
    outlines: &[Option<Outline>],
    side: f32,
    lens: Intrinsics,
    fps: f32,
) -> Vec<Option<Shaft>> {
    let trusts = trusts(outlines, side);
    let series = |sample: &dyn Fn(usize, &Outline) -> (f32, f32)| -> Vec<(f32, f32)> {
        let frames = outlines.iter().enumerate();
        frames.map(|(n, outline)| outline.as_ref().map_or((0.0, 0.0), |o| sample(n, o))).collect()
    };

    let raw = series(&|frame, outline| {
        // Without edges to measure, a shaft is taken to double in width across the picture.
        let usual = outline.width / side;
        let bare = ramp(outline.slenderness(), BARE[0], BARE[1]);
        let measured = bare.powi(2).max(0.1) * (outline.straight / 50.0).powi(3);
        let taper = (outline.taper * measured + usual * 0.1) / (measured + 0.1);
        (taper, trusts[frame] * (measured + 0.1))
    });
    let sigma = TAPER_SMOOTHING_S * fps;
    let sound = agreements(&raw, 2.0 * sigma, |usual| TAPER_OUTLIER * usual.abs().max(0.05));
    let tapers = smooth_series(&reweighted(&raw, &sound), sigma);

    let place = Pixel::from([0, 1].map(|axis| {
        weighted_quantile(series(&|frame, o| (o.middle[axis], trusts[frame])), 0.5).unwrap_or(0.0)
    }));
    let raw = series(&|frame, outline| {
        let growth = tapers[frame] * (place - outline.middle).dot(&outline.axis);
        let width = (outline.width + growth).max(TIP_SHARE[0] * outline.width);
        (width.ln(), trusts[frame] * sound[frame].max(0.2))
    });
    let widths = steady_widths(&raw, fps);
    let levers = series(&|_, outline| ((place - outline.ends[0]).dot(&outline.axis), 1.0));
    let levers = smooth_series(&levers, TIP_SMOOTHING_S * fps);
    let focals = series(&|frame, outline| {
        let off_centre = (outline.middle - Pixel::new(lens.cx, lens.cy)).perp(&outline.axis);
        (lens.fx.hypot(off_centre), trusts[frame] * sound[frame].max(0.2))
    });
    let focals = smooth_series(&focals, 2.0 * WIDTH_SMOOTHING_S * fps);

    let shaft = |(frame, outline): (usize, &Option<Outline>)| {
        let outline @ Outline { middle, axis, ends: [tip, _], .. } = (*outline)?;
        let (width, lever) = (widths[frame], levers[frame]);
        let tip_width =
            (width - tapers[frame] * lever).clamp(TIP_SHARE[0] * width, TIP_SHARE[1] * width);
        Some(Shaft {
            tip,
            middle,
            axis,
            length: outline.length(),
            emerges: outline.is_inside,
            tip_width,
            taper: if lever > 1.0 { (width - tip_width) / lever } else { tapers[frame] },
            focal: focals[frame],
            quality: (quality(&outline, side) * raw[frame].1).max(1e-3),
        })
    };
    outlines.iter().enumerate().map(shaft).collect()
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

/// Widths from `(log width, weight)` pairs.
fn steady_widths(raw: &[(f32, f32)], fps: f32) -> Vec<f32> {
    let vetted = reweighted(raw, &agreements(raw, 0.16 * fps, |_| WIDTH_OUTLIER));
    let typical = weighted_quantile(raw.iter().copied(), 0.5).unwrap_or(0.0).exp();
    let sigma = WIDTH_SMOOTHING_S * fps * (WELL_SEEN_WIDTH_PX / typical).clamp(1.0, 3.0);
    let (close, wide) = (smooth_series(&vetted, sigma), smooth_series(&vetted, 3.0 * sigma));
    let weights: Vec<_> = raw.iter().map(|sample| (sample.1, 1.0)).collect();
    let width = |(frame, weight): (usize, f32)| {
        // Poor frames lean on good ones from further away.
        let share = ramp(weight, 0.2, 0.8);
        (share * close[frame] + (1.0 - share) * wide[frame]).exp()
    };
    smooth_series(&weights, sigma).into_iter().enumerate().map(width).collect()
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
