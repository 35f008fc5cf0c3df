//! Takes a blob of one instrument class apart into straight shafts.

use crate::geometry::{Component, Grid};

pub(super) type Pixel = (usize, usize);

/// Directions tried from the place where a blob enters the picture: one per degree.
const DIRECTIONS: usize = 360;
/// A shaft is at least this many times as long as its entry is wide; shorter rays cross a blob.
const SLENDERNESS: f32 = 2.0;
/// Two shafts within 12 degrees and a width of one another are one.
const PARALLEL_COSINE: f32 = 0.978;
const REFITS: usize = 3;

/// A straight bar.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) struct Shaft {
    pub centre: [f32; 2],
    /// A unit vector; its sign means nothing.
    pub direction: [f32; 2],
    pub half_length: f32,
    pub half_width: f32,
}

impl Shaft {
    /// The bar with the same second moments as `pixels`, of which there is at least one.
    pub(super) fn fit(pixels: &[Pixel]) -> Self {
        let mean = |value: &dyn Fn(f64, f64) -> f64| {
            pixels.iter().map(|&(x, y)| value(x as f64, y as f64)).sum::<f64>()
                / pixels.len() as f64
        };
        let (cx, cy) = (mean(&|x, _| x), mean(&|_, y| y));
        let (xx, yy) = (mean(&|x, _| (x - cx).powi(2)), mean(&|_, y| (y - cy).powi(2)));
        let xy = mean(&|x, y| (x - cx) * (y - cy));
        let (angle, spread) = ((2.0 * xy).atan2(xx - yy) / 2.0, (xx - yy).hypot(2.0 * xy));
        // A uniform bar that reaches h to each side has variance h² / 3.
        let reach = |variance: f64| (3.0 * variance.max(0.0)).sqrt().max(0.5) as f32;
        Self {
            centre: [cx as f32, cy as f32],
            direction: [angle.cos() as f32, angle.sin() as f32],
            half_length: reach((xx + yy + spread) / 2.0),
            half_width: reach((xx + yy - spread) / 2.0),
        }
    }

    /// How far `at` lies from the centre, along and across.
    fn offsets(&self, [x, y]: [f32; 2]) -> (f32, f32) {
        let ([dx, dy], [ux, uy]) = ([x - self.centre[0], y - self.centre[1]], self.direction);
        ((dx * ux + dy * uy).abs(), (dx * uy - dy * ux).abs())
    }

    /// Distance from the bar's surface; negative inside it.
    pub(super) fn distance(&self, at: [f32; 2]) -> f32 {
        let (along, across) = self.offsets(at);
        (along - self.half_length).max(0.0).hypot(across) - self.half_width
    }

    /// Whether `other` lies on this bar's line, as a stretch beyond an occluder does.
    pub(super) fn is_in_line_with(&self, other: &Self) -> bool {
        let [[ax, ay], [bx, by]] = [self.direction, other.direction];
        let stubby = other.half_length < SLENDERNESS * other.half_width;
        (stubby || (ax * bx + ay * by).abs() > PARALLEL_COSINE)
            && self.offsets(other.centre).1 < self.half_width + other.half_width
    }
}

pub(super) fn point((x, y): Pixel) -> [f32; 2] {
    [x as f32, y as f32]
}

/// Whether a pixel lies at the edge of the scope's picture.
pub(super) fn is_at_edge(field: &Grid<bool>, pixel: Pixel) -> bool {
    // Masks often stop a few pixels short of the edge.
    const MARGIN: f32 = 4.0;
    let [x, y] = point(pixel);
    let around = [[x - MARGIN, y], [x + MARGIN, y], [x, y - MARGIN], [x, y + MARGIN]];
    around.iter().any(|&at| field.nearest(at) != Some(true))
}

/// One shaft for each place where the blob reaches in from the edge of the picture.
pub(super) fn entering(blob: &Component<u8>, labels: &Grid<u8>, field: &Grid<bool>) -> Vec<Shaft> {
    let mut at_edge = Grid::filled(labels.size(), false);
    for pixel in blob.pixels().filter(|&pixel| is_at_edge(field, pixel)) {
        at_edge[pixel] = true;
    }
    let mut shafts: Vec<Shaft> = Vec::new();
    for entry in at_edge.components(|set| set) {
        let entry = Shaft::fit(&entry.pixels().collect::<Vec<_>>());
        let shaft = longest_ray(&entry, |at| labels.nearest(at) == Some(blob.label));
        let slender = shaft.half_length > SLENDERNESS * shaft.half_width;
        if slender && !shafts.iter().any(|known| known.is_in_line_with(&shaft)) {
            shafts.push(shaft);
        }
    }
    shafts
}

fn longest_ray(entry: &Shaft, inside: impl Fn([f32; 2]) -> bool) -> Shaft {
    let [x, y] = entry.centre;
    let ray = |step: usize| {
        let (dy, dx) = (step as f32 / DIRECTIONS as f32 * std::f32::consts::TAU).sin_cos();
        let length =
            (1..).take_while(|&at| inside([x + dx * at as f32, y + dy * at as f32])).count();
        (length, [dx, dy])
    };
    let (length, [dx, dy]) =
        (0..DIRECTIONS).map(ray).max_by_key(|(length, _)| *length).unwrap_or((0, [1.0, 0.0]));
    let half_length = length as f32 / 2.0;
    // A shaft that enters at a slant leaves a longer cut than it is wide.
    let slant = (dx * entry.direction[1] - dy * entry.direction[0]).abs();
    Shaft {
        centre: [x + dx * half_length, y + dy * half_length],
        direction: [dx, dy],
        half_length,
        half_width: (entry.half_length * slant).max(entry.half_width),
    }
}

/// Gives each pixel to the nearest shaft, refitting the shafts as it goes. Parts may be empty.
pub(super) fn share_out(pixels: &[Pixel], mut shafts: Vec<Shaft>) -> Vec<Vec<Pixel>> {
    let mut parts = Vec::new();
    for _ in 0..REFITS {
        parts = vec![Vec::new(); shafts.len()];
        for &pixel in pixels {
            let distances = shafts.iter().map(|shaft| shaft.distance(point(pixel)));
            if let Some((nearest, _)) = distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)) {
                parts[nearest].push(pixel);
            }
        }
        for (shaft, part) in shafts.iter_mut().zip(&parts).filter(|(_, part)| !part.is_empty()) {
            *shaft = Shaft::fit(part);
        }
    }
    parts
}
