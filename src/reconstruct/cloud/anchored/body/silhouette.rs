//! What one frame's mask and depth say about a shaft.

use nalgebra::Vector2;

use super::super::Job;
use super::line::{Line, fit};
use crate::geometry::stats::median;
use crate::geometry::{Component, Grid};

/// Pieces of the mask below this share of the largest are specks.
const SPECK: f32 = 0.1;
/// Cuts across the shaft.
const SECTIONS: usize = 24;
/// A narrower cut goes through a jaw or a hook, whose depth is mostly smear.
const THIN: f32 = 0.6;
/// Pixels from the picture's edge within which a mask counts as cut off by it.
const EDGE: f32 = 3.0;

pub(super) struct Silhouette<'a> {
    label: u8,
    mask: &'a Grid<u8>,
    depth: &'a Grid<f32>,
    field: &'a Grid<bool>,
    pub pieces: Vec<&'a Component<u8>>,
    pub area: f32,
    pub centre: Vector2<f32>,
    /// The direction in which it is longest, either way round.
    pub long_way: Vector2<f32>,
}

/// One cut across the shaft.
#[derive(Debug, Clone, Copy)]
pub(super) struct Section {
    pub middle: Vector2<f32>,
    pub width: f32,
    pub depth: f32,
}

impl<'a> Silhouette<'a> {
    pub(super) fn new(job: &'a Job, frame: usize, label: u8) -> Option<Self> {
        let pieces = job.outlines.of(frame, label);
        let largest = pieces.clone().map(|piece| piece.area()).max()?;
        let pieces = pieces.filter(|piece| piece.area() as f32 >= SPECK * largest as f32);
        let pieces: Vec<_> = pieces.collect();

        let mut sums = [0.0f64; 6];
        for run in pieces.iter().flat_map(|piece| &piece.runs) {
            let count = (run.end - run.start) as f64;
            let (x, y) = (run.start as f64 + (count - 1.0) / 2.0, run.y as f64);
            let terms = [1.0, x, y, x * x + (count * count - 1.0) / 12.0, x * y, y * y];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += count * term);
        }
        let [_, x, y, xx, xy, yy] = sums.map(|sum| sum / sums[0]);
        let angle = 0.5 * (2.0 * (xy - x * y)).atan2((xx - x * x) - (yy - y * y)) as f32;
        job.outlines.shows(frame, label).then_some(Self {
            label,
            mask: &job.inputs.masks.frames[frame],
            depth: &job.inputs.geometry.depth[frame],
            field: &job.inputs.clip.field,
            pieces,
            area: sums[0] as f32,
            centre: Vector2::new(x as f32, y as f32),
            long_way: Vector2::new(angle.cos(), angle.sin()),
        })
    }

    fn run_ends(&self) -> impl Iterator<Item = Vector2<f32>> + '_ {
        let runs = self.pieces.iter().flat_map(|piece| &piece.runs);
        runs.flat_map(|run| [run.start, run.end - 1].map(|x| Vector2::new(x as f32, run.y as f32)))
    }

    /// How far it reaches from its centre, against and along `direction`.
    pub(super) fn extent(&self, direction: Vector2<f32>) -> [f32; 2] {
        let along = self.run_ends().map(|end| (end - self.centre).dot(&direction));
        along.fold([0.0f32; 2], |[least, most], along| [least.min(along), most.max(along)])
    }

    pub(super) fn length(&self, direction: Vector2<f32>) -> f32 {
        let [least, most] = self.extent(direction);
        most - least + 1.0
    }

    fn in_field(&self, pixel: Vector2<f32>) -> bool {
        self.field.nearest(pixel.into()) == Some(true)
    }

    pub(super) fn at_edge(&self, pixel: Vector2<f32>) -> bool {
        let steps = [Vector2::x(), -Vector2::x(), Vector2::y(), -Vector2::y()];
        steps.into_iter().any(|step| !self.in_field(pixel + EDGE * step))
    }

    /// Where it crosses the edge of the picture.
    pub(super) fn entry(&self) -> Option<Vector2<f32>> {
        let ends: Vec<_> = self.run_ends().filter(|&end| self.at_edge(end)).collect();
        (!ends.is_empty()).then(|| ends.iter().sum::<Vector2<f32>>() / ends.len() as f32)
    }

    /// Points away from the end at which it leaves the picture; zero if it leaves at neither.
    pub(super) fn away_from_edge(&self) -> Vector2<f32> {
        let room = |direction: Vector2<f32>| {
            let inside = |step: &u32| self.in_field(self.centre + EDGE * *step as f32 * direction);
            EDGE * (0..).take_while(inside).count() as f32 - self.extent(direction)[1]
        };
        let (ahead, behind) = (room(self.long_way), room(-self.long_way));
        let width = self.area / self.length(self.long_way);
        if ahead.min(behind) < width { (ahead - behind) * self.long_way } else { Vector2::zeros() }
    }

    /// Points to its deeper and thinner end, the more the clearer that is.
    pub(super) fn toward_far_end(&self) -> Vector2<f32> {
        let sections = self.sections(self.long_way);
        let (back, front) = sections.split_at(sections.len() / 2);
        let farness = |half: &[Section]| median(half.iter().map(|cut| cut.depth / cut.width));
        let ratio = farness(front).zip(farness(back)).map_or(1.0, |(front, back)| front / back);
        ratio.ln() * self.long_way
    }

    /// The pixel of its mask that is nearest to `to`.
    pub(super) fn nearest(&self, to: Vector2<f32>) -> Vector2<f32> {
        let runs = self.pieces.iter().flat_map(|piece| &piece.runs);
        let pixels = runs.map(|run| {
            Vector2::new(to.x.clamp(run.start as f32, (run.end - 1) as f32), run.y as f32)
        });
        let gaps = pixels.map(|pixel| ((pixel - to).norm_squared(), pixel));
        gaps.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(to, |gap| gap.1)
    }

    /// The cuts across `direction` that have a depth and are not thin, from the back to the tip.
    /// Those that the picture's edge cuts short are left out, if there are others.
    pub(super) fn sections(&self, direction: Vector2<f32>) -> Vec<Section> {
        let across = Vector2::new(-direction.y, direction.x);
        let ([back, front], [left, right]) = (self.extent(direction), self.extent(across));
        let (mut whole, mut cut_short) = (Vec::new(), Vec::new());
        for index in 0..SECTIONS {
            let along = back + (front - back) * (index as f32 + 0.5) / SECTIONS as f32;
            let start = self.centre + along * direction + left * across;
            let (mut widest, mut from) = (0..0, 0);
            for step in 0..=(right - left).ceil() as usize + 1 {
                if self.mask.nearest((start + step as f32 * across).into()) != Some(self.label) {
                    from = step + 1;
                } else if step + 1 - from > widest.len() {
                    widest = from..step + 1;
                }
            }
            let ends =
                [widest.start as f32, widest.end as f32 - 1.0].map(|step| start + step * across);
            let middle = (ends[0] + ends[1]) / 2.0;
            let depths =
                [-2.0, -1.0, 0.0, 1.0, 2.0].map(|step| self.depth_at(middle + step * direction));
            if let Some(depth) = median(depths.into_iter().flatten()) {
                let list = if ends.iter().any(|&end| self.at_edge(end)) {
                    &mut cut_short
                } else {
                    &mut whole
                };
                list.push(Section { middle, width: widest.len() as f32, depth });
            }
        }
        let mut sections = if whole.is_empty() { cut_short } else { whole };
        let girth = |section: &Section| section.width * section.depth;
        let usual = median(sections.iter().map(girth)).unwrap_or(0.0);
        sections.retain(|section| girth(section) >= THIN * usual);
        sections
    }

    fn depth_at(&self, pixel: Vector2<f32>) -> Option<f32> {
        let pixel = self.mask.size().pixel_at(pixel.into())?;
        (self.mask[pixel] == self.label && self.depth[pixel] > 0.0).then(|| self.depth[pixel])
    }

    /// The shaft's own axis, starting from a rough `direction`. `None` if too little of it shows.
    pub(super) fn axis(&self, mut direction: Vector2<f32>) -> Option<Line> {
        let mut sections = Vec::new();
        for _ in 0..2 {
            sections = self.sections(direction);
            let across = Vector2::new(-direction.y, direction.x);
            let offsets = sections.iter().map(|section| section.middle - self.centre);
            let samples: Vec<_> =
                offsets.map(|offset| (offset.dot(&direction), offset.dot(&across))).collect();
            direction = (direction + fit(&samples)?.1 * across).normalize();
        }
        (sections.len() >= SECTIONS / 3).then(|| self.tilted(direction, &sections))?
    }

    /// The line along `direction` whose depth fits the sections.
    pub(super) fn tilted(&self, direction: Vector2<f32>, sections: &[Section]) -> Option<Line> {
        let tip = self.tip(direction, sections)?;
        let usual = median(sections.iter().map(|section| section.depth))?;
        let sample =
            |section: &Section| ((section.middle - tip).dot(&direction), usual / section.depth);
        let samples: Vec<_> = sections.iter().map(sample).collect();
        let (nearness, slope) = fit(&samples).filter(|fit| fit.0 > 0.25).unwrap_or((1.0, 0.0));
        Some(Line { tip, direction, tip_depth: usual / nearness, tilt: slope / nearness })
    }

    /// The point of the centre line that is level with the mask's front.
    pub(super) fn tip(
        &self,
        direction: Vector2<f32>,
        sections: &[Section],
    ) -> Option<Vector2<f32>> {
        let across = Vector2::new(-direction.y, direction.x);
        let aside =
            median(sections.iter().map(|section| (section.middle - self.centre).dot(&across)))?;
        Some(self.centre + aside * across + self.extent(direction)[1] * direction)
    }
}
