//! The shaft in one frame, from cuts across its mask.
//!
//! A cylinder looks as wide as its diameter over its depth, whichever way it points. So a cut from
//! one side to the other gives a depth, also on a stub or beside a bent wrist, where no straight
//! edges can be fitted. A cut that ends at the border or at another instrument gives only a least width.

use super::frame::is_at_border;
use super::silhouette::{Boundary, Silhouette};
use super::smoother::Estimate;
use super::tuning::shaft::*;
use crate::geometry::stats::{quantile, ramp, robust_line, weighted_quantile};
use crate::geometry::{Pixel, across, ring};

#[derive(Debug, Clone, Copy)]
pub(super) struct CrossSection {
    pub middle: Pixel,
    pub width: f32,
    /// A unit vector along the shaft, either way round.
    along: Pixel,
    /// False if it ends at the border or at another instrument, so that the shaft may be wider.
    pub is_whole: bool,
}

/// Cuts at right angles to the mask's boundary.
pub(super) fn cuts(shape: &Silhouette) -> Vec<CrossSection> {
    let cut = |&Boundary { at, outward }: &Boundary| {
        let inside = |step: &usize| shape.contains(at - outward * (*step as f32 / 2.0 + 0.75));
        let width = (0..).take_while(inside).count() as f32 / 2.0 + 0.5;
        let (end, middle) = (at - outward * width, at - outward * width / 2.0);
        let is_whole =
            !is_at_border(shape.frame.field, end) && shape.frame.shows_tissue(end - outward);
        // A cut that runs along the shaft, or into a corner, has no room around its middle.
        let has_room = ring(middle, 0.42 * width).iter().all(|&at| shape.may_contain(at));
        (has_room && width > 1.0).then_some(CrossSection {
            middle,
            width,
            along: across(outward),
            is_whole,
        })
    };
    shape.boundary.iter().step_by((shape.boundary.len() / MOST_CUTS) | 1).filter_map(cut).collect()
}

/// A cut with its distance from the front, and how surely it is the shaft's, from 0 to 1.
#[derive(Clone, Copy)]
struct PlacedSection {
    cut: CrossSection,
    behind: f32,
    bare: f32,
}

/// What the cuts say, once it is known which end is the front.
pub(super) struct Profile {
    stations: Vec<PlacedSection>,
    /// The cuts that may be the shaft's, less the nearest quarter, since a collar can be long.
    barest: Vec<PlacedSection>,
    /// How much wider those get per pixel toward the port.
    slope: Option<f32>,
    /// How surely any of the shaft itself is seen, from 0 to 1.
    pub bareness: f32,
    /// What the cuts that are not whole demand at the front.
    least_width: f32,
    /// How much steeper the taper is than in its farther half, as it is where the step at a
    /// collar passes for a taper.
    step: f32,
    grain: f32,
}

impl Profile {
    /// `widening` is about how much wider the shaft gets per pixel toward the port. `least_width`
    /// keeps jaws that are alone in view from passing for a thin shaft far away.
    pub(super) fn new(
        cuts: &[CrossSection],
        front: Pixel,
        widening: f32,
        least_width: f32,
        grain: f32,
    ) -> Option<Self> {
        let behind = |cut: &CrossSection| (cut.middle - front).norm();
        let at_front = |cut: &CrossSection| (cut.at_front(widening * behind(cut)), cut.width);
        let (whole, short): (Vec<CrossSection>, Vec<CrossSection>) =
            cuts.iter().partition(|cut| cut.is_whole);
        let demanded = weighted_quantile(short.iter().map(at_front), 0.75)
            .filter(|_| short.len() as f32 > FEW_SHORT * whole.len() as f32)
            .unwrap_or(0.0);
        let width = weighted_quantile(whole.iter().map(at_front), 0.8)
            .unwrap_or(0.0)
            .max(least_width)
            .max(demanded);
        let station = |&cut: &CrossSection| {
            let bare = ramp(behind(&cut) / width, WORKING_END[0], WORKING_END[1]);
            PlacedSection { cut, behind: behind(&cut), bare }
        };
        let stations: Vec<PlacedSection> = whole.iter().map(station).collect();
        let bareness = quantile(stations.iter().map(|station| station.bare), 0.9)?;
        let mut barest: Vec<PlacedSection> =
            stations.iter().filter(|it| it.bare >= 0.8 * bareness).copied().collect();
        let least = quantile(barest.iter().map(|it| it.behind), 0.25)?;
        barest.retain(|it| it.behind >= least);
        barest.sort_by(|a, b| a.behind.total_cmp(&b.behind));
        let widths: Vec<_> = barest.iter().map(|it| (it.behind, it.cut.width)).collect();
        let [slope, far] = [0, widths.len() / 2].map(|from| Some(robust_line(&widths[from..])?.1));
        let step = slope.zip(far).map_or(0.0, |(all, far)| all - far);
        Some(Self { stations, barest, slope, bareness, least_width: demanded, step, grain })
    }

    /// The error of a slope that is fitted over this length.
    fn sigma_slope(&self, length: f32) -> f32 {
        (2.0 * self.grain / length)
            .hypot(END_ERROR[1] * (1.0 - self.bareness))
            .hypot(2.0 * self.step)
    }

    /// How much wider the shaft gets per pixel toward the port.
    pub(super) fn widening(&self) -> Option<Estimate<1>> {
        let length = extent(self.barest.iter().map(|it| it.behind));
        Some(Estimate::scalar(self.slope?, self.sigma_slope(length)))
    }

    /// A point of the axis, and its direction. `heading` says which way round that is.
    pub(super) fn axis(&self, heading: Pixel) -> Option<(Pixel, Estimate<2>)> {
        let cuts: Vec<CrossSection> = self.barest.iter().map(|station| station.cut).collect();
        let ways = cuts.iter().map(|cut| cut.along * cut.along.dot(&heading).signum());
        let heading = ways.sum::<Pixel>().try_normalize(0.0)?;
        let centre = cuts.iter().map(|cut| cut.middle).sum::<Pixel>() / cuts.len() as f32;
        let place = |cut: &CrossSection| {
            (heading.dot(&(cut.middle - centre)), heading.perp(&(cut.middle - centre)))
        };
        let samples: Vec<_> = cuts.iter().map(place).collect();
        let length = extent(samples.iter().map(|sample| sample.0));
        let is_long = length > cuts[0].width / 2.0;
        let (aside, slope) = robust_line(&samples).filter(|_| is_long).unwrap_or_default();
        let value = (heading + across(heading) * slope).normalize();
        Some((
            centre + across(heading) * aside,
            Estimate { value, sigma: self.sigma_slope(length) },
        ))
    }

    /// The logarithm of the width that the shaft would have at the front.
    pub(super) fn log_width(&self, widening: f32) -> Option<Estimate<1>> {
        let weight = |it: &PlacedSection| (it.bare.powi(2) + 0.02) * it.cut.width;
        let widths =
            self.stations.iter().map(|it| (it.cut.at_front(widening * it.behind), weight(it)));
        // Of a working end, only the thickest part is nearly as wide as the shaft.
        let plainness = self.bareness * (1.0 - ramp(self.step, 0.0, CLEAR_STEP));
        let rough = weighted_quantile(widths.clone(), 0.9 - 0.4 * plainness)?;
        let near = widths.filter(|it| (it.0 - rough).abs() < self.grain);
        let (sum, total) =
            near.fold((0.0, 0.0), |(sum, total), it| (sum + it.0 * it.1, total + it.1));
        let width = (sum / total).max(self.least_width);
        let seen = extent(self.stations.iter().map(|it| it.behind));
        let noise = self.grain / (width * seen).sqrt();
        Some(Estimate::scalar(
            width.ln(),
            noise.hypot(END_ERROR[0] * (1.0 - self.bareness).powi(2)),
        ))
    }
}

impl CrossSection {
    fn at_front(&self, narrowing: f32) -> f32 {
        (self.width - narrowing).max(self.width / 4.0)
    }
}

/// The length that evenly spread values cover, whatever a few of them do; at least 1.
fn extent(values: impl Iterator<Item = f32> + Clone) -> f32 {
    let at = |share| quantile(values.clone(), share).unwrap_or(0.0);
    ((at(0.9) - at(0.1)) / 0.8).max(1.0)
}
