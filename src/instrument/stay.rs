//! One unbroken stay of an instrument in the picture: each frame's measurements, smoothed.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::end::WorkingEnd;
use super::follow::View;
use super::shaft::Profile;
use super::shift::shift;
use super::smoother::{Estimate, Series};
use super::tuning::stay::*;
use crate::geometry::stats::{median, weighted_quantile};
use crate::geometry::{Pixel, across};
use crate::scene::{InstrumentState, Shaft};

/// How an instrument usually looks, for frames and windows that show too little of it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct UsualAppearance {
    /// Its log width, and the weight of what that rests on.
    width: Option<(f32, f32)>,
    /// Its widening per pixel, and the standard deviation of that.
    widening: Option<(f32, f32)>,
}

impl UsualAppearance {
    fn widening(&self) -> Estimate<1> {
        let (value, sigma) = self.widening.unwrap_or((WIDENING[0], WIDENING[1]));
        Estimate::scalar(value, sigma)
    }

    fn log_width(&self, view: &View) -> f32 {
        self.width.map_or((USUAL_WIDTH * view.shape.frame.side()).ln(), |width| width.0)
    }

    fn profile(&self, view: &View) -> Option<Profile> {
        let View { shape, cuts, heading } = view;
        let least = shape.entry.map_or(0.0, |_| THINNEST * self.log_width(view).exp());
        Profile::new(
            cuts,
            shape.front(*heading),
            self.widening().value.x,
            least,
            shape.frame.grain(),
        )
    }

    /// Takes in a window's widths. What came before counts half.
    pub(super) fn learn(&mut self, views: &[Option<View>], fps: f32) {
        let measure = |view: &View| {
            let profile = self.profile(view)?;
            let width = profile.log_width(self.widening().value.x)?;
            Some((width.value.x, profile.bareness / (width.sigma.powi(2) * fps)))
        };
        let mut widths: Vec<_> = views.par_iter().flatten().filter_map(measure).collect();
        widths.extend(self.width);
        let weight = widths.iter().map(|width| width.1).sum::<f32>() / 2.0;
        self.width = weighted_quantile(widths, 0.5).map(|width| (width, weight));
    }
}

/// The frames from an instrument's entry into the picture until it leaves.
pub(super) struct Stay<'a> {
    /// `None` where the mask has dropped out.
    pub views: &'a [Option<View<'a>>],
    /// The first frame's state, if the window before has settled it.
    pub start: Option<InstrumentState>,
    pub has_jaws: bool,
    pub fps: f32,
}

/// The shaft in each frame, before the tip is known.
struct Shafts {
    /// A point of the axis as it was measured, and that axis's direction.
    axes: Vec<Option<(Pixel, Estimate<2>)>>,
    headings: Vec<Pixel>,
    widenings: Vec<f32>,
    /// As they were measured.
    log_widths: Vec<Option<Estimate<1>>>,
}

impl Stay<'_> {
    fn each<T: Send>(&self, measure: impl Fn(usize, &View) -> Option<T> + Sync) -> Vec<Option<T>> {
        self.views.par_iter().enumerate().map(|(n, view)| measure(n, view.as_ref()?)).collect()
    }

    /// Errors that last `seconds` count once in that time, at any frame rate.
    fn lasting<const N: usize>(&self, estimate: Estimate<N>, seconds: f32) -> Estimate<N> {
        Estimate { sigma: estimate.sigma * (seconds * self.fps).max(1.0).sqrt(), ..estimate }
    }

    fn series<'a, const N: usize>(
        &self,
        values: &'a [Option<Estimate<N>>],
        agility: f32,
    ) -> Series<'a, N> {
        Series { values, changes: &[], start: None, agility, fps: self.fps }
    }

    fn shafts(&self, usual: &mut UsualAppearance) -> Option<Shafts> {
        let profiles = self.each(|_, view| usual.profile(view));
        let axes = self.each(|n, view| {
            let rough = (view.shape.bar.centre, Estimate { value: view.heading, sigma: 1.0 });
            Some(profiles[n].as_ref().and_then(|it| it.axis(view.heading)).unwrap_or(rough))
        });
        let measured = self.each(|n, _| Some(axes[n]?.1));
        let start = self.start.map(|it| Estimate { value: it.shaft.heading, sigma: 0.003 });
        let headings = Series { start, ..self.series(&measured, HEADING_AGILITY) }.smooth()?;

        let measured =
            self.each(|n, _| Some(self.lasting(profiles[n].as_ref()?.widening()?, TAPER_ERROR_S)));
        let start = Some(usual.widening());
        let mut widenings = Series { start, ..self.series(&measured, WIDENING[2]) }.smooth()?;
        widenings.iter_mut().for_each(|it| it.value.x = it.value.x.clamp(0.0, 3.0 * WIDENING[0]));
        usual.widening = widenings.last().map(|it| (it.value.x, it.sigma.min(WIDENING[1])));

        let log_widths = self.each(|n, view| {
            let usual = usual.log_width(view);
            let found = profiles[n].as_ref().and_then(|profile| {
                // The working end alone says only that the shaft is at least as wide.
                let mut width = profile.log_width(widenings[n].value.x)?;
                width.value.x += (1.0 - profile.bareness) * (usual - width.value.x).max(0.0);
                Some(width)
            });
            Some(self.lasting(found.unwrap_or(Estimate::scalar(usual, 0.3)), MASK_ERROR_S))
        });
        let unit = |it: &Estimate<2>| it.value.try_normalize(0.0).unwrap_or_else(Pixel::x);
        let (headings, widenings) =
            (headings.iter().map(unit).collect(), widenings.iter().map(|it| it.value.x).collect());
        Some(Shafts { axes, headings, widenings, log_widths })
    }

    /// `noise` is the error of a tip that is in plain view.
    fn tips(
        &self,
        ends: &[Option<WorkingEnd>],
        width: f32,
        noise: f32,
    ) -> Option<Vec<Estimate<2>>> {
        let measured = self.each(|n, _| {
            let (value, sigma) = (ends[n]?.tip(), noise.hypot(ends[n]?.unseen * width / 2.0));
            Some(self.lasting(Estimate { value, sigma }, MASK_ERROR_S))
        });
        let changes = &self.each(|n, view| {
            let (tip, next) = (ends[n]?.tip(), self.views.get(n + 1)?.as_ref()?);
            shift(&view.shape, next.shape.frame.image?, tip, width, ends[n + 1]?.tip() - tip)
        });
        let start = self.start.map(|it| Estimate { value: it.tip, sigma: it.sigma_px / 10.0 });
        Series { changes, start, ..self.series(&measured, TIP_AGILITY * width) }.smooth()
    }

    pub(super) fn states(&self, usual: &mut UsualAppearance) -> Option<Vec<InstrumentState>> {
        let frame = self.views.iter().flatten().next()?.shape.frame;
        let Shafts { axes, headings, widenings, log_widths } = self.shafts(usual)?;
        let start =
            self.start.map(|it| Estimate::scalar(it.shaft.width.ln(), it.shaft.sigma_width / 10.0));
        let log_widths = Series { start, ..self.series(&log_widths, WIDTH_AGILITY) };
        let in_pixels = |log: &Estimate<1>| log.value.x.exp().clamp(2.0, frame.side().max(2.0));
        let rough: Vec<f32> = log_widths.smooth()?.iter().map(in_pixels).collect();
        let width = median(rough.iter().copied())?;

        let ends = self.each(|n, view| {
            Some(WorkingEnd::of(&view.shape, axes[n]?.0, headings[n], rough[n], self.has_jaws))
        });
        let noise = frame.grain().hypot(TIP_ERROR * width);
        let tips = self.tips(&ends, width, noise)?;
        let slid = |n: usize| {
            let way = (tips[n + 1].value - tips[n].value) / rough[n];
            let sigma = (DEPTH_CHANGE[0] / self.fps).hypot(DEPTH_CHANGE[1] * way.norm());
            let change = Estimate::scalar(-widenings[n] * way.dot(&headings[n]), sigma);
            Some(self.lasting(change, MASK_ERROR_S))
        };
        let changes: Vec<_> = (0..tips.len() - 1).map(slid).collect();
        let widths = Series { changes: &changes, ..log_widths }.smooth()?;

        let asides = self.each(|n, _| {
            let (point, direction) = axes[n]?;
            let aside = headings[n].perp(&(point - tips[n].value));
            Some(Estimate::scalar(aside, frame.grain().hypot(direction.sigma * width)))
        });
        let asides = self.series(&asides, width).smooth()?;
        let wrists = self.each(|n, _| {
            Some(Estimate { value: ends[n]?.wrist - ends[n]?.tip(), sigma: 0.2 * width })
        });
        let wrists = self.series(&wrists, width).smooth()?;
        let seen = |n: usize| ends[n].filter(|end| end.unseen < 0.5);
        let openings = self.each(|n, _| {
            Some(self.lasting(Estimate::scalar(seen(n)?.opening, 0.04), MASK_ERROR_S))
        });
        let openings = self.series(&openings, JAW_AGILITY).smooth();

        let state = |n: usize| {
            let (tip, heading, width) = (tips[n].value, headings[n], in_pixels(&widths[n]));
            // Where the mask and the path disagree, either may be the wrong one.
            let miss = ends[n].map_or(0.0, |end| {
                (end.tip() - tip).norm().hypot(end.unseen * width).hypot(end.unexplained)
            });
            let jaws = seen(n).filter(|end| self.has_jaws && end.unexplained < width / 2.0);
            let (end, sigma_width) = (tip + across(heading) * asides[n].value.x, widths[n].sigma);
            InstrumentState {
                hidden: seen(n).is_none(),
                tip,
                sigma_px: tips[n].sigma.hypot(noise).hypot(miss / 2.0),
                wrist: tip + wrists[n].value,
                jaws: jaws.map(|end| end.jaws.map(|jaw| jaw + tip - end.tip())),
                jaw_opening: jaws.and(openings.as_ref()).map(|all| all[n].value.x.max(0.0)),
                shaft: Shaft { end, heading, width, sigma_width, taper: widenings[n] / width },
                place: None,
            }
        };
        Some((0..self.views.len()).map(state).collect())
    }
}
