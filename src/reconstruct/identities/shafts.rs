//! Takes a blob of one instrument class apart into straight shafts.

use crate::geometry::{Component, Grid, Pixel};
use crate::instrument::{Bar, is_at_border};

pub(super) type Cell = (usize, usize);

/// Directions tried from the place where a blob enters the picture: one per degree.
const DIRECTIONS: usize = 360;
const REFITS: usize = 3;

pub(super) fn point((x, y): Cell) -> Pixel {
    Pixel::new(x as f32, y as f32)
}

/// One shaft for each place where the blob reaches in from the edge of the picture.
pub(super) fn entering(blob: &Component<u8>, labels: &Grid<u8>, field: &Grid<bool>) -> Vec<Bar> {
    let mut at_edge = Grid::filled(labels.size(), false);
    for pixel in blob.pixels().filter(|&pixel| is_at_border(field, point(pixel))) {
        at_edge[pixel] = true;
    }
    let mut shafts: Vec<Bar> = Vec::new();
    for entry in at_edge.components(|set| set) {
        let Some(entry) = Bar::fit(entry.pixels().map(point)) else { continue };
        let shaft = longest_ray(&entry, |at| labels.nearest(at.into()) == Some(blob.label));
        if !shaft.is_stubby() && !shafts.iter().any(|known| known.is_in_line_with(&shaft)) {
            shafts.push(shaft);
        }
    }
    shafts
}

fn longest_ray(entry: &Bar, inside: impl Fn(Pixel) -> bool) -> Bar {
    let ray = |step: usize| {
        let (sin, cos) = (step as f32 / DIRECTIONS as f32 * std::f32::consts::TAU).sin_cos();
        let way = Pixel::new(cos, sin);
        ((1..).take_while(|&at| inside(entry.centre + way * at as f32)).count(), way)
    };
    let (length, direction) = (0..DIRECTIONS).map(ray).max_by_key(|ray| ray.0).unwrap_or_default();
    // A shaft that enters at a slant leaves a longer cut than it is wide.
    let width = (entry.length * direction.perp(&entry.direction).abs()).max(entry.width);
    let length = length as f32;
    Bar { centre: entry.centre + direction * length / 2.0, direction, length, width }
}

/// Gives each pixel to the nearest shaft, refitting the shafts as it goes. Parts may be empty.
pub(super) fn share_out(pixels: &[Cell], mut shafts: Vec<Bar>) -> Vec<Vec<Cell>> {
    let mut parts = Vec::new();
    for _ in 0..REFITS {
        parts = vec![Vec::new(); shafts.len()];
        for &pixel in pixels {
            let distances = shafts.iter().map(|shaft| shaft.distance(point(pixel)));
            if let Some((nearest, _)) = distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)) {
                parts[nearest].push(pixel);
            }
        }
        for (shaft, part) in shafts.iter_mut().zip(&parts) {
            *shaft = Bar::fit(part.iter().copied().map(point)).unwrap_or(*shaft);
        }
    }
    parts
}
