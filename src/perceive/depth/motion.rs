//! How the picture moves from frame to frame, in blocks: from the tracks, and from dense flow
//! where they leave gaps.

use nalgebra::{Matrix2, Matrix3, Matrix3x2, Vector3};
use rayon::prelude::*;

use super::smooth::spread;
use super::tuning::motion::*;
use crate::geometry::Pixel;
use crate::geometry::stats::bell;
use crate::geometry::stats::median;
use crate::geometry::{Grid, Scaling};
use crate::media::Clip;
use crate::perceive::flow::{self, Pyramid};
use crate::scene::{Masks, Tracks};

/// The move from one frame to the next.
struct Step {
    shift: [Grid<f32>; 2],
    /// Where `shift` was observed rather than filled in.
    measured: Grid<bool>,
    labels: Grid<u8>,
}

pub(super) struct Motion {
    /// From working pixels (`input`) to blocks (`working`).
    blocks: Scaling,
    steps: Vec<Step>,
}

impl Motion {
    /// With `skip_tools`, tissue is taken to move under an instrument as it does around it.
    pub(super) fn new(clip: &Clip, masks: &Masks, tracks: &Tracks, skip_tools: bool) -> Self {
        let blocks = Scaling::within(clip.size(), BLOCKS);
        let skipped: [bool; 256] =
            std::array::from_fn(|value| skip_tools && masks.is_instrument(value as u8));
        let observer = Observer { clip, masks, tracks, blocks, skipped };
        let frames: Vec<usize> = (0..clip.frames() - 1).collect();
        let steps = frames.par_chunks(10).flat_map_iter(|frames| {
            let mut pyramid = None;
            frames.iter().map(|&frame| observer.step(frame, &mut pyramid)).collect::<Vec<_>>()
        });
        Self { blocks, steps: steps.collect() }
    }

    /// The side of a block in pixels.
    pub(super) fn block_px(&self) -> f32 {
        self.blocks.input.width as f32 / self.blocks.working.width as f32
    }

    /// The x and y steps, in pixels per block, from `frame` to the next.
    pub(super) fn shift(&self, frame: usize) -> &[Grid<f32>; 2] {
        &self.steps[frame].shift
    }

    /// Where what `pixel` shows in `frame` is one frame later.
    pub(super) fn next(&self, frame: usize, pixel: Pixel) -> Pixel {
        let block = self.blocks.to_working(pixel.into());
        pixel + Pixel::from(self.shift(frame).each_ref().map(|shift| shift.bilinear(block)))
    }

    pub(super) fn is_measured(&self, frame: usize, pixel: Pixel) -> bool {
        self.steps[frame].measured.nearest(self.blocks.to_working(pixel.into())) == Some(true)
    }

    /// Per step and block, the log of the factor by which the surface appears to grow: minus the
    /// change in its log depth. A pull stretches tissue one way and a turn foreshortens it one
    /// way, so only growth that both directions share counts.
    pub(super) fn growth(&self) -> Vec<Grid<f32>> {
        let size = self.blocks.working;
        let strains: Vec<_> =
            self.steps.par_iter().map(|step| step.strain(self.block_px())).collect();
        let growth = |frame: usize| {
            let around = &strains[frame.saturating_sub(2)..(frame + 3).min(strains.len())];
            let steady = Grid::from_fn(size, |x, y| {
                let known = around.iter().filter_map(|strain| strain[(x, y)]);
                let (sum, count) =
                    known.fold((Matrix2::zeros(), 0.0), |(s, n), m| (s + m, n + 1.0));
                strains[frame][(x, y)].map(|_| sum / count)
            });
            // What the whole picture shares is measured far better than any one place.
            let common = shared_growth(Matrix2::from_fn(|row, column| {
                median(steady.values().iter().flatten().map(|m| m[(row, column)])).unwrap_or(0.0)
            }));
            let local = |strain| common + shared_growth(strain - Matrix2::identity() * common);
            let values = steady.map(|s| s.map_or(0.0, local).clamp(-MOST_GROWTH, MOST_GROWTH));
            spread(&values, &steady.map(|strain| 0.5 * f32::from(strain.is_some())))
        };
        (0..strains.len()).into_par_iter().map(growth).collect()
    }
}

/// The principal strain nearer to zero, or zero if the two have opposite signs.
fn shared_growth(strain: Matrix2<f32>) -> f32 {
    let mean = strain.trace() / 2.0;
    let shear = ((strain.m11 - strain.m22) / 2.0).hypot((strain.m12 + strain.m21) / 2.0);
    mean.signum() * (mean.abs() - shear).max(0.0)
}

impl Step {
    /// The gradient of the shift, from an affine fit to the nearby blocks of the same label.
    fn strain(&self, block_px: f32) -> Grid<Option<Matrix2<f32>>> {
        let size = self.labels.size();
        let falloff: [f32; STRAIN_REACH + 1] =
            std::array::from_fn(|blocks| bell(blocks as f32, 0.55 * STRAIN_REACH as f32));
        let near =
            |at: usize, end: usize| at.saturating_sub(STRAIN_REACH)..end.min(at + STRAIN_REACH + 1);
        Grid::from_fn(size, |x, y| {
            let (mut normal, mut target) = (Matrix3::zeros(), Matrix3x2::zeros());
            for v in near(y, size.height) {
                for u in near(x, size.width) {
                    if self.measured[(u, v)] && self.labels[(u, v)] == self.labels[(x, y)] {
                        let place = Vector3::new(u as f32 - x as f32, v as f32 - y as f32, 1.0);
                        let weighted = place * (falloff[u.abs_diff(x)] * falloff[v.abs_diff(y)]);
                        let shift = Pixel::new(self.shift[0][(u, v)], self.shift[1][(u, v)]);
                        normal += weighted * place.transpose();
                        target += weighted * shift.transpose();
                    }
                }
            }
            // A few blocks, or blocks in a line, say little about a gradient.
            let inverse = normal.try_inverse().filter(|m| m.m11 > 0.0 && m.m11 + m.m22 < 0.3)?;
            Some((inverse * target).fixed_rows::<2>(0) / block_px)
        })
    }
}

struct Observer<'a> {
    clip: &'a Clip,
    masks: &'a Masks,
    tracks: &'a Tracks,
    blocks: Scaling,
    skipped: [bool; 256],
}

impl Observer<'_> {
    /// Whether motion at `at` is the surface's own: an edge nearby drags what is measured there.
    fn is_open(&self, frame: usize, [x, y]: [f32; 2], margin: f32) -> bool {
        let places = [[x, y], [x - margin, y], [x + margin, y], [x, y - margin], [x, y + margin]];
        places.into_iter().all(|at| {
            let label = self.masks.frames[frame].nearest(at);
            label.is_some_and(|label| !self.skipped[usize::from(label)])
                && self.clip.field.nearest(at) == Some(true)
        })
    }

    /// `pyramid` holds this frame's on entry, if it was needed before, and the next one's on return.
    fn step(&self, frame: usize, pyramid: &mut Option<Pyramid>) -> Step {
        let size = self.blocks.working;
        let block_px = self.blocks.input.width as f32 / size.width as f32;
        let is_open = |at, margin| (frame..=frame + 1).all(|frame| self.is_open(frame, at, margin));
        let mut found = Grid::from_fn(size, |_, _| Vec::new());
        for point in 0..self.tracks.points {
            let [from, to] = [frame, frame + 1].map(|frame| self.tracks.positions_at(frame)[point]);
            let shift = Pixel::from(to) - Pixel::from(from);
            if (frame..=frame + 1).all(|frame| self.tracks.visible_at(frame)[point])
                && shift.sum().is_finite()
                && is_open(from, block_px / 3.0)
                && let Some(block) = size.pixel_at(self.blocks.to_working(from))
            {
                found[block].push(shift);
            }
        }
        let mut shifts = found.map(|shifts| consensus(shifts));
        let centre = |x: usize, y: usize| self.blocks.to_input([x as f32, y as f32]);
        let gaps: Vec<_> = shifts
            .pixels()
            .filter(|&(x, y, shift)| shift.is_none() && is_open(centre(x, y), block_px))
            .collect();
        let covered = shifts.values().iter().flatten().count() as f32;
        let known = pyramid.take();
        if covered < ENOUGH_COVERAGE * (covered + gaps.len() as f32) {
            let from = known.unwrap_or_else(|| Pyramid::new(&self.clip.images[frame]));
            let to = pyramid.insert(Pyramid::new(&self.clip.images[frame + 1]));
            let flow = flow::between(&from, to);
            for (x, y, _) in gaps {
                shifts[(x, y)] = Some(flow.at(centre(x, y)).into());
            }
        }
        let weights = shifts.map(|shift| f32::from(shift.is_some()));
        Step {
            shift: [0, 1].map(|axis| spread(&shifts.map(|s| s.map_or(0.0, |s| s[axis])), &weights)),
            measured: shifts.map(Option::is_some),
            labels: self.masks.frames[frame].resized_nearest(size),
        }
    }
}

/// The mean of the shifts near their median. Unlike a median's, a mean's noise cancels over time.
fn consensus(shifts: &[Pixel]) -> Option<Pixel> {
    let along = |axis: usize| median(shifts.iter().map(|shift| shift[axis]));
    let middle = Pixel::new(along(0)?, along(1)?);
    let near = shifts.iter().filter(|&shift| (shift - middle).norm() < SLIP_PX);
    let (sum, count) = near.fold((Pixel::zeros(), 0.0), |(sum, n), shift| (sum + shift, n + 1.0));
    (count > 0.0).then(|| sum / count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_growth_in_both_directions_counts() {
        assert_eq!(shared_growth(Matrix2::new(0.5, 0.0, 0.0, 0.25)), 0.25);
        assert_eq!(shared_growth(Matrix2::new(-0.5, 0.0, 0.0, -0.25)), -0.25);
        assert_eq!(shared_growth(Matrix2::new(0.5, 0.0, 0.0, 0.0)), 0.0);
        assert_eq!(shared_growth(Matrix2::new(0.25, -0.5, 0.5, 0.25)), 0.25, "a turn is no strain");
    }
}
