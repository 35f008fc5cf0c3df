//! The working end in one frame: where the jaws begin, and where each of them ends.

use std::f32::consts::TAU;

use super::frame::is_at_border;
use super::silhouette::Silhouette;
use super::tuning::end::*;
use crate::geometry::{Pixel, across, ring};

/// The hull is searched in steps of 20 degrees, up to 100 to either side.
const TURN: f32 = TAU / 18.0;
const TURNS: i32 = 5;

#[derive(Debug, Clone, Copy)]
pub(super) struct WorkingEnd {
    pub wrist: Pixel,
    pub jaws: [Pixel; 2],
    pub opening: f32,
    /// From 0 if the tip is in plain view, to 1 if the border or another instrument cuts it off.
    pub unseen: f32,
    /// How far, in pixels, a part of the mask lies beyond all of this. It may be a jaw that was missed.
    pub unexplained: f32,
}

impl WorkingEnd {
    /// `axis` is any point of the shaft's axis, and `width` the shaft's at this end.
    pub(super) fn of(
        shape: &Silhouette,
        axis: Pixel,
        heading: Pixel,
        width: f32,
        has_jaws: bool,
    ) -> Self {
        let front = shape.front(heading);
        let pivot = axis + heading * ((front - axis).dot(&heading) - PIVOT * width);
        let reach = |at: Pixel| (at - pivot).norm() * (at - pivot).dot(&heading).signum();
        let is_thick =
            |at: Pixel| ring(at, WRIST_RADIUS * width).iter().all(|&at| shape.may_contain(at));
        let far = shape.farthest(reach);
        let wrist = shape.farthest(|at| if is_thick(at) { reach(at) } else { f32::MIN });
        let wrist = if is_thick(wrist) { wrist } else { shape.front(-heading) };
        // Shut jaws can be as thick as the wrist.
        let way = (far - wrist + heading * width).try_normalize(0.0).unwrap_or(heading);
        let wrist = wrist - way * (SHORTEST_JAW * width - (far - wrist).norm()).max(0.0);

        let cap = |end: Pixel, other: Option<Pixel>| Cap::at(shape, wrist, end, other, width);
        let (jaws, length) = match other_jaw(shape, wrist, far, width).filter(|_| has_jaws) {
            Some(other) => {
                let jaws = [cap(far, Some(other)).middle, cap(other, Some(far)).middle];
                (jaws, ((jaws[0] + jaws[1]) / 2.0 - wrist).norm().max(SHORTEST_JAW * width))
            }
            None => {
                let Cap { middle, across } = cap(far, None);
                ([middle - across / 4.0, middle + across / 4.0], USUAL_JAW * width)
            }
        };
        let around = ring(far, 0.25 * width).into_iter().filter(|&at| !shape.contains(at));
        let others = around.clone().filter(|&at| shape.frame.shows_instrument(at));
        let covered = others.count() as f32 / around.count().max(1) as f32;
        let is_cut_off =
            is_at_border(shape.frame.field, far) && !shape.frame.in_field(far + way * 0.3 * width);
        let unseen = if is_cut_off { 1.0 } else { covered };
        let off = |&at: &Pixel| {
            let ends = [pivot, jaws[0], jaws[1]];
            ends.map(|end| from_segment(at, wrist, end)).into_iter().fold(f32::MAX, f32::min)
        };
        let ahead = shape.samples.iter().filter(|&&at| reach(at) > 0.0);
        let unexplained = ahead.map(off).fold(width, f32::max) - width;
        Self { wrist, jaws, opening: (jaws[0] - jaws[1]).norm() / length, unseen, unexplained }
    }

    pub(super) fn tip(&self) -> Pixel {
        (self.jaws[0] + self.jaws[1]) / 2.0
    }
}

fn from_segment(at: Pixel, start: Pixel, end: Pixel) -> f32 {
    let share = (at - start).dot(&(end - start)) / (end - start).norm_squared().max(1.0);
    (at - start.lerp(&end, share.clamp(0.0, 1.0))).norm()
}

/// The last stretch of one jaw, or of both if they are shut.
struct Cap {
    middle: Pixel,
    /// From one side of it to the other.
    across: Pixel,
}

impl Cap {
    /// It is read from the boundary's own pixels, since the samples are too coarse for it. Those
    /// that lie nearer to the `other` jaw's end are that jaw's.
    fn at(shape: &Silhouette, wrist: Pixel, end: Pixel, other: Option<Pixel>, width: f32) -> Self {
        // An end that stands alone may be as broad as the shaft.
        let reach = (if other.is_none() { 1.0 } else { 0.4 } * width + shape.spacing).ceil() as i32;
        let offsets = (-reach..=reach).flat_map(|y| (-reach..=reach).map(move |x| (x, y)));
        let near = offsets.map(|(x, y)| end + Pixel::new(x as f32, y as f32));
        let to_other = |at: Pixel| other.map_or(f32::MAX, |other| (at - other).norm());
        let is_own = |at: Pixel| (at - end).norm() <= to_other(at).min(reach as f32);
        let near = near.filter(|&at| is_own(at) && shape.contains(at));
        let near: Vec<(Pixel, f32)> = near.map(|at| (at, (at - wrist).norm())).collect();
        let farthest = near.iter().map(|pixel| pixel.1).fold(0.0, f32::max);
        let last = near.iter().filter(|pixel| pixel.1 >= farthest - CAP * width);
        let count = last.clone().count().max(1) as f32;
        let middle = last.clone().map(|pixel| pixel.0).sum::<Pixel>() / count;
        let way = (middle - wrist).try_normalize(0.0).unwrap_or_else(Pixel::x);
        let variance = last.map(|pixel| way.perp(&(pixel.0 - middle)).powi(2)).sum::<f32>() / count;
        Self { middle, across: across(way) * (12.0 * variance).sqrt() }
    }
}

/// The end of a second finger of the mask: a corner of its hull with a notch between it and `far`.
fn other_jaw(shape: &Silhouette, wrist: Pixel, far: Pixel, width: f32) -> Option<Pixel> {
    let (way, length) = ((far - wrist).try_normalize(0.0)?, (far - wrist).norm());
    let offsets = shape.boundary.iter().map(|point| point.at - wrist);
    let ahead: Vec<Pixel> =
        offsets.filter(|it| it.dot(&way) > -0.2 * it.norm() && it.norm() < 1.5 * length).collect();
    let corner = |step: i32| {
        let (sin, cos) = (step as f32 * TURN).sin_cos();
        let reach = |it: &Pixel| it.dot(&(way * cos + across(way) * sin));
        ahead
            .iter()
            .copied()
            .max_by(|a, b| reach(a).total_cmp(&reach(b)))
            .filter(|it| it.norm() > SHORTER_JAW * length)
    };
    let notch = |end: Pixel| {
        let mouth = (end + far) / 2.0;
        let inward = (wrist - mouth).try_normalize(0.0).unwrap_or(-way);
        let is_open = |step: &usize| !shape.contains(mouth + inward * *step as f32);
        (0..length as usize).take_while(is_open).count()
    };
    let ends = (-TURNS..=TURNS).filter_map(corner).map(|offset| wrist + offset);
    ends.max_by_key(|&end| notch(end)).filter(|&end| notch(end) as f32 > NOTCH * width)
}
