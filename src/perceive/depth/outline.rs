//! An instrument's mask in one frame, read as a shaft between two straight edges.

use std::f32::consts::TAU;

use nalgebra::Matrix2;

use super::motion::Pixel;
use crate::geometry::Grid;
use crate::scene::Masks;

/// A mask smaller than this has no shape to read.
const FEWEST_PIXELS: usize = 40;
/// Masks often stop a little short of the picture's border; such an edge is not the shaft's.
const BORDER_PX: f32 = 4.0;
/// Edge directions are tried in steps of 2 degrees.
const ANGLES: usize = 180;
/// Perspective makes the two edges converge by up to this many steps.
const MOST_CONVERGENCE: usize = 16;
/// An edge pixel belongs to a line if it is this near and faces the same way.
const ON_LINE_PX: f32 = 1.5;
const SAME_FACING: f32 = 0.85;
/// Jaws, hinge and collar are narrower than the shaft, and would pass for perspective. They take
/// up about this many shaft widths, but never more than this share of what is in view is left out.
pub(super) const JAW_WIDTHS: f32 = 3.5;
const MOST_JAWS: f32 = 0.75;

/// The shaft, not yet knowing which end is the tip.
#[derive(Debug, Clone, Copy)]
pub(super) struct Outline {
    /// The point of the axis at which `width` was measured.
    pub middle: Pixel,
    pub axis: Pixel,
    pub width: f32,
    /// How much `width` grows per pixel along `axis`.
    pub taper: f32,
    /// How long a stretch of both edges was straight; 0 if the width is only area over length.
    pub straight: f32,
    /// The mask's two ends, against and along `axis`.
    pub ends: [Pixel; 2],
    /// Whether it stops short of the picture's border.
    pub is_inside: bool,
}

impl Outline {
    pub(super) fn length(&self) -> f32 {
        (self.ends[1] - self.ends[0]).dot(&self.axis)
    }

    pub(super) fn slenderness(&self) -> f32 {
        self.length() / self.width
    }
}

#[derive(Clone, Copy)]
struct Edge {
    at: Pixel,
    outward: Pixel,
    weight: f32,
}

/// The outline of the instrument that has this label.
pub(super) fn outline(
    masks: &Masks,
    frame: usize,
    label: u8,
    field: &Grid<bool>,
) -> Option<Outline> {
    let labels = &masks.frames[frame];
    let bounds = labels.bounds(|value| value == label)?;
    let mut pixels = Vec::new();
    for y in bounds.y..bounds.y + bounds.height {
        let row = labels.row(y).iter().enumerate().skip(bounds.x).take(bounds.width);
        pixels.extend(row.filter(|(_, value)| **value == label).map(|(x, _)| (x, y)));
    }
    if pixels.len() < FEWEST_PIXELS {
        return None;
    }
    let (edges, entry) = edges(&pixels, labels, masks, field);
    // The ends and the area need no more than a few thousand pixels. The step is odd, so that
    // the samples do not line up in columns.
    let step = (pixels.len() / 3000) | 1;
    let sample: Vec<Pixel> =
        pixels.iter().step_by(step).map(|&(x, y)| Pixel::new(x as f32, y as f32)).collect();
    let mut outline = behind_jaws(edges, entry, &sample).unwrap_or_else(|| {
        let (middle, axis, length) = principal_axis(&sample);
        let width = pixels.len() as f32 / length.max(1.0);
        Outline {
            middle,
            axis,
            width,
            taper: 0.0,
            straight: 0.0,
            ends: [middle; 2],
            is_inside: false,
        }
    });
    outline.is_inside = entry.is_none();
    outline.ends = [-1.0, 1.0].map(|sign| end(&sample, outline.axis * sign, outline.width));
    Some(outline)
}

/// Fits the whole mask to find its jaws, and then what lies behind them.
fn behind_jaws(mut edges: Vec<Edge>, entry: Option<Pixel>, pixels: &[Pixel]) -> Option<Outline> {
    let whole = between_lines(&edges)?;
    let side =
        entry.map_or(whole.taper, |entry| (entry - principal_axis(pixels).0).dot(&whole.axis));
    let to_port = whole.axis * side.signum();
    let tip = end(pixels, -to_port, whole.width);
    let port = entry.unwrap_or_else(|| end(pixels, to_port, whole.width));
    let jaws = (JAW_WIDTHS * whole.width).min(MOST_JAWS * (port - tip).dot(&to_port));
    edges.retain(|edge| (edge.at - tip).dot(&to_port) > jaws);
    between_lines(&edges).or(Some(whole))
}

/// The mask's border against tissue, and where it enters the picture. Near there the border weighs
/// more, since it is the shaft's and not the jaws'.
fn edges(
    pixels: &[(usize, usize)],
    labels: &Grid<u8>,
    masks: &Masks,
    field: &Grid<bool>,
) -> (Vec<Edge>, Option<Pixel>) {
    let size = labels.size();
    let (mut edges, mut entry) = (Vec::new(), Vec::new());
    for &(x, y) in pixels {
        let label = labels[(x, y)];
        for (u, v) in [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)] {
            let other = (u < size.width && v < size.height).then(|| labels[(u, v)]);
            if other == Some(label) {
                continue;
            }
            let here = Pixel::new(x as f32, y as f32);
            let step =
                Pixel::new(u.wrapping_sub(x) as isize as f32, v.wrapping_sub(y) as isize as f32);
            if field.nearest((here + step * BORDER_PX).into()) != Some(true) {
                entry.push(here);
            } else if !other.is_some_and(|other| masks.is_instrument(other)) {
                let at = here + step / 2.0;
                edges.extend(outward(labels, (x, y)).map(|outward| Edge {
                    at,
                    outward,
                    weight: 1.0,
                }));
            }
        }
    }
    let entry = (!entry.is_empty()).then(|| entry.iter().sum::<Pixel>() / entry.len() as f32);
    if let Some(entry) = entry {
        let reach = 0.4 * (size.area() as f32).sqrt();
        for edge in &mut edges {
            edge.weight = 1.0 / (1.0 + ((edge.at - entry).norm() / reach).powi(2));
        }
    }
    (edges, entry)
}

fn outward(labels: &Grid<u8>, (x, y): (usize, usize)) -> Option<Pixel> {
    let size = labels.size();
    let mut sum = [0.0, 0.0];
    for v in y.saturating_sub(3)..size.height.min(y + 4) {
        for u in x.saturating_sub(3)..size.width.min(x + 4) {
            if labels[(u, v)] == labels[(x, y)] {
                sum = [sum[0] + x as f32 - u as f32, sum[1] + y as f32 - v as f32];
            }
        }
    }
    Pixel::from(sum).try_normalize(0.5)
}

/// The mean, the direction of greatest spread, and the length of an even bar that spreads so.
fn principal_axis(points: &[Pixel]) -> (Pixel, Pixel, f32) {
    let count = points.len() as f32;
    let mean = points.iter().sum::<Pixel>() / count;
    let moments: Matrix2<f32> = points.iter().map(|p| (p - mean) * (p - mean).transpose()).sum();
    let angle = 0.5 * (2.0 * moments.m12).atan2(moments.m11 - moments.m22);
    let axis = Pixel::new(angle.cos(), angle.sin());
    (mean, axis, (12.0 * axis.dot(&(moments * axis)) / count).sqrt())
}

#[derive(Clone, Copy)]
struct Line {
    outward: Pixel,
    offset: f32,
    votes: f32,
}

/// The best supported line that faces this way.
fn vote(edges: &[Edge], outward: Pixel) -> Line {
    let facing = edges.iter().filter(|edge| edge.outward.dot(&outward) > SAME_FACING);
    let mut offsets: Vec<_> = facing.map(|edge| (edge.at.dot(&outward), edge.weight)).collect();
    offsets.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut best, mut first, mut votes) = (Line { outward, offset: 0.0, votes: 0.0 }, 0, 0.0);
    for &(offset, weight) in &offsets {
        votes += weight;
        while offsets[first].0 < offset - 2.0 * ON_LINE_PX {
            votes -= offsets[first].1;
            first += 1;
        }
        if votes > best.votes {
            best = Line { outward, offset: (offset + offsets[first].0) / 2.0, votes };
        }
    }
    best
}

/// Fits the line to the edge pixels on it. Also returns their mean and their length.
fn refine(edges: &[Edge], mut line: Line) -> Option<(Line, Pixel, f32)> {
    let mut fitted = None;
    for slack in [1.5, 1.2, 1.0] {
        let on_line = edges.iter().filter(|edge| {
            edge.outward.dot(&line.outward) > SAME_FACING
                && (edge.at.dot(&line.outward) - line.offset).abs() < slack * ON_LINE_PX
        });
        let points: Vec<Pixel> = on_line.map(|edge| edge.at).collect();
        if points.len() < 10 {
            return None;
        }
        let (mean, along, length) = principal_axis(&points);
        let across = Pixel::new(-along.y, along.x);
        line.outward = across * across.dot(&line.outward).signum();
        line.offset = mean.dot(&line.outward);
        fitted = Some((line, mean, length.min(points.len() as f32)));
    }
    fitted
}

fn between_lines(edges: &[Edge]) -> Option<Outline> {
    let voters: Vec<Edge> = edges.iter().step_by(edges.len() / 300 + 1).copied().collect();
    let angles = (0..ANGLES).map(|step| step as f32 * TAU / ANGLES as f32);
    let lines: Vec<Line> = angles.map(|a| vote(&voters, Pixel::new(a.cos(), a.sin()))).collect();
    let pairs = (0..ANGLES).flat_map(|a| {
        (0..=MOST_CONVERGENCE).map(move |turn| (a, (a + ANGLES / 2 + turn) % ANGLES))
    });
    let score = |&(a, b): &(usize, usize)| lines[a].votes * lines[b].votes;
    let (a, b) = pairs.max_by(|one, other| score(one).total_cmp(&score(other)))?;
    let ((a, on_a, a_length), (b, on_b, b_length)) =
        (refine(edges, lines[a])?, refine(edges, lines[b])?);
    let across = (a.outward - b.outward).try_normalize(1.0)?;
    let axis = Pixel::new(-across.y, across.x);
    let mean = (on_a + on_b) / 2.0;
    let inside = |line: Line| line.offset - mean.dot(&line.outward);
    let width = inside(a) + inside(b);
    (width > 2.0).then(|| Outline {
        middle: mean + across * (inside(a) - inside(b)) / 2.0,
        axis,
        width,
        taper: -axis.dot(&(a.outward + b.outward)),
        straight: a_length.min(b_length),
        ends: [mean; 2],
        is_inside: false,
    })
}

/// The middle of the mask's last stretch in a direction, leaving out specks beyond a gap.
fn end(pixels: &[Pixel], direction: Pixel, width: f32) -> Pixel {
    let mut ordered: Vec<(f32, Pixel)> = pixels.iter().map(|&p| (p.dot(&direction), p)).collect();
    ordered.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let gap = (1..ordered.len() / 50).rev().find(|&n| ordered[n - 1].0 - ordered[n].0 > width);
    let ordered = &ordered[gap.unwrap_or(0)..];
    let farthest = ordered[0].0;
    let last: Vec<_> = ordered.iter().take_while(|p| p.0 >= farthest - 0.3 * width).collect();
    let mean = last.iter().map(|p| p.1).sum::<Pixel>() / last.len() as f32;
    mean + direction * (farthest - mean.dot(&direction))
}
