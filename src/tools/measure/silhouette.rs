//! An instrument's outline in the picture: its axis, its width and where it enters.

use super::Vec2;
use crate::geometry::stats::quantile;
use crate::geometry::{Grid, Size};

/// Every second pixel is enough for a shape, and still finds a jaw.
pub(crate) const SAMPLING: usize = 2;
/// Fewer samples than this are a speck.
const FEWEST_SAMPLES: usize = 8;
/// A shape this many times longer than wide shows its own axis.
const ELONGATED: f32 = 3.0;

/// The samples of one instrument's mask, in the maps' pixels.
pub(super) struct Silhouette {
    pub pixels: Vec<Vec2>,
    /// A unit vector along the shaft.
    pub axis: Vec2,
    pub entry: Entry,
}

/// What the edge of the picture says about a silhouette's two ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Entry {
    /// The shaft comes in over the edge, and the axis points to the tip.
    Seen,
    /// It reaches no edge, so the tip may be at either end.
    Hidden,
    /// It crosses the whole picture, so the tip is out of view.
    Crossing,
}

/// One slice across a silhouette.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cut {
    pub thickness: f32,
    /// Its two edges, along [`across`].
    pub sides: [f32; 2],
    /// The widest hole in it, as between open jaws.
    pub opening: f32,
}

pub(super) fn mean(pixels: impl IntoIterator<Item = Vec2>) -> Option<Vec2> {
    let add = |(sum, count): (Vec2, f32), pixel| (sum + pixel, count + 1.0);
    let (sum, count) = pixels.into_iter().fold((Vec2::zeros(), 0.0), add);
    (count > 0.0).then(|| sum / count)
}

pub(super) fn across(axis: Vec2) -> Vec2 {
    Vec2::new(-axis.y, axis.x)
}

/// The least and the greatest coordinate along `axis`.
pub(super) fn extent(pixels: &[Vec2], axis: Vec2) -> [f32; 2] {
    let along = pixels.iter().map(|pixel| pixel.dot(&axis));
    along.fold([f32::MAX, f32::MIN], |[low, high], at| [low.min(at), high.max(at)])
}

/// The centre, the long axis, and the length and width of the rectangle with the same moments.
fn fit(pixels: &[Vec2]) -> Option<(Vec2, Vec2, f32, f32)> {
    let centre = mean(pixels.iter().copied())?;
    let offsets = || pixels.iter().map(|pixel| pixel - centre);
    let squares = mean(offsets().map(|offset| offset.component_mul(&offset)))?;
    let mixed = offsets().map(|offset| offset.x * offset.y).sum::<f32>() / pixels.len() as f32;
    let angle = (2.0 * mixed).atan2(squares.x - squares.y) / 2.0;
    let spread = (squares.x - squares.y).hypot(2.0 * mixed);
    let side = |sign: f32| (6.0 * (squares.sum() + sign * spread)).max(0.0).sqrt() + 1.0;
    Some((centre, Vec2::new(angle.cos(), angle.sin()), side(1.0), side(-1.0)))
}

/// The 8-connected pieces of the samples that have `label`, largest first.
fn pieces(labels: &Grid<u16>, label: u16) -> Vec<Vec<Vec2>> {
    let full = labels.size();
    let size = Size::new(full.width.div_ceil(SAMPLING), full.height.div_ceil(SAMPLING));
    let mut open = Grid::from_fn(size, |x, y| labels[(x * SAMPLING, y * SAMPLING)] == label);
    let (mut pieces, mut next) = (Vec::new(), 0);
    while let Some(skipped) = open.values()[next..].iter().position(|&set| set) {
        next += skipped;
        open.values_mut()[next] = false;
        let (mut piece, mut stack) = (Vec::new(), vec![(next % size.width, next / size.width)]);
        while let Some((x, y)) = stack.pop() {
            piece.push(Vec2::new(x as f32, y as f32) * SAMPLING as f32);
            for y in y.saturating_sub(1)..(y + 2).min(size.height) {
                for x in x.saturating_sub(1)..(x + 2).min(size.width) {
                    if std::mem::take(&mut open[(x, y)]) {
                        stack.push((x, y));
                    }
                }
            }
        }
        pieces.push(piece);
    }
    pieces.retain(|piece| piece.len() >= FEWEST_SAMPLES);
    pieces.sort_by_key(|piece| std::cmp::Reverse(piece.len()));
    pieces
}

impl Silhouette {
    /// `at_edge` tells the pixels on the rim of the scope's picture.
    pub(super) fn of(
        labels: &Grid<u16>,
        label: u16,
        at_edge: impl Fn(Vec2) -> bool,
    ) -> Option<Self> {
        let mut pieces = pieces(labels, label).into_iter();
        let mut pixels = pieces.next()?;
        // What crosses an instrument cuts it into pieces on one line; others are the mask's errors.
        let (centre, axis, length, width) = fit(&pixels)?;
        for piece in pieces {
            let offset = mean(piece.iter().copied())? - centre;
            let in_line = offset.dot(&across(axis)).abs() < width + 0.2 * offset.norm();
            if in_line && offset.norm() < 2.0 * length {
                pixels.extend(piece);
            }
        }

        let (centre, axis, length, width) = fit(&pixels)?;
        let rim: Vec<Vec2> = pixels.iter().copied().filter(|&pixel| at_edge(pixel)).collect();
        let Some(door) = mean(rim.iter().copied()) else {
            return Some(Self { pixels, axis, entry: Entry::Hidden });
        };
        let inward = (centre - door).try_normalize(f32::EPSILON).unwrap_or(axis);
        if length < ELONGATED * width {
            return Some(Self { pixels, axis: inward, entry: Entry::Seen });
        }
        let axis = axis * axis.dot(&inward).signum();
        let crossing = extent(&rim, axis)[1] >= extent(&pixels, axis)[1] - SAMPLING as f32;
        Some(Self { pixels, axis, entry: if crossing { Entry::Crossing } else { Entry::Seen } })
    }

    /// The shaft's width towards the end that `axis` points to, from the area of its slices.
    pub(super) fn width(&self, axis: Vec2) -> f32 {
        const SLICES: usize = 12;
        let [low, high] = extent(&self.pixels, axis);
        let thickness = (high - low + SAMPLING as f32) / SLICES as f32;
        let mut areas = [0.0; SLICES];
        for pixel in &self.pixels {
            let slice = ((high - pixel.dot(&axis)) / thickness) as usize;
            areas[slice.min(SLICES - 1)] += (SAMPLING * SAMPLING) as f32;
        }
        // Jaws are thinner than the shaft, and perspective widens its far end.
        let typical = quantile(areas[..SLICES / 2].iter().map(|area| area / thickness), 0.75);
        typical.unwrap_or(0.0).max(2.0 * SAMPLING as f32)
    }

    /// Cuts across the last `length` pixels towards `axis`, from the end backwards.
    pub(super) fn cuts(&self, axis: Vec2, length: f32) -> Vec<Cut> {
        // Thinner slices of the sampling grid would have holes.
        let thickness = (length / 12.0).max(1.5 * SAMPLING as f32);
        let front = extent(&self.pixels, axis)[1];
        let mut slices = vec![Vec::new(); (length / thickness).ceil() as usize];
        for pixel in &self.pixels {
            if let Some(slice) = slices.get_mut(((front - pixel.dot(&axis)) / thickness) as usize) {
                slice.push(pixel.dot(&across(axis)));
            }
        }
        let cut = |mut offsets: Vec<f32>| {
            offsets.sort_by(f32::total_cmp);
            let widest = offsets.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f32::max);
            Some(Cut {
                thickness,
                sides: [*offsets.first()?, *offsets.last()?],
                opening: (widest - SAMPLING as f32).max(0.0),
            })
        };
        slices.into_iter().filter_map(cut).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn silhouette(inside: impl Fn(usize, usize) -> bool) -> Silhouette {
        let labels = Grid::from_fn(Size::new(200, 100), |x, y| u16::from(inside(x, y)));
        Silhouette::of(&labels, 1, |at| at.x < 4.0 || at.x > 195.0).unwrap()
    }

    #[test]
    fn a_shaft_points_away_from_the_edge_and_keeps_only_pieces_in_line() {
        let shaft = |x, y| (40..52).contains(&y) && (x > 110 || (70..95).contains(&x));
        let found = silhouette(|x, y| shaft(x, y) || ((20..30).contains(&x) && y > 90));
        assert_eq!(found.entry, Entry::Seen);
        assert!(found.axis.x < -0.99, "{}", found.axis);
        assert!((extent(&found.pixels, found.axis)[1] + 70.0).abs() < 1.0);
        assert!((found.width(found.axis) - 12.0).abs() < 2.5, "{}", found.width(found.axis));
    }

    #[test]
    fn open_jaws_leave_an_opening_in_the_last_cuts() {
        let jaws = |x: usize, y: usize| y.abs_diff(46).abs_diff(x.saturating_sub(70) / 2) < 4;
        let open = silhouette(|x, y| x < 100 && jaws(x, y));
        let openings: Vec<f32> = open.cuts(open.axis, 48.0).iter().map(|cut| cut.opening).collect();
        assert!(openings[0] > 15.0 && openings[openings.len() - 1] == 0.0, "{openings:?}");
    }

    #[test]
    fn a_shaft_from_edge_to_edge_has_no_tip() {
        assert_eq!(silhouette(|_, y| (40..52).contains(&y)).entry, Entry::Crossing);
        let afloat = silhouette(|x, y| (40..52).contains(&y) && (50..150).contains(&x));
        assert_eq!(afloat.entry, Entry::Hidden);
    }
}
