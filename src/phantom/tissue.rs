//! The tissue: one sheet that never folds over itself, so that each pixel shows one place on it.
//!
//! A *place* names a bit of tissue for good: it is `[x / z, y / z]` of where that bit rests.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::Body;
use super::blend::{mix, shaded, smoothstep};
use super::noise::Noise;
use super::texture::{Finish, finish};
use crate::geometry::{Grid, Intrinsics, Point, Size};

pub(super) type Place = [f32; 2];

/// How far the sheet reaches past the first picture, in places: more than anything moves.
const MARGIN: f32 = 0.22;

#[derive(Debug, Clone)]
pub(super) struct Tissue {
    pub anatomy: Anatomy,
    /// Depth at rest.
    relief: Grid<f32>,
    finishes: Grid<Finish>,
    bodies: Grid<Body>,
    texels_per_place: f32,
    /// The place of the first texel.
    corner: Place,
}

/// How the sheet is deformed at one moment.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Deformation {
    pub breath: Point,
    /// The grasper's and the hook's.
    pub pulls: [Pull; 2],
}

/// How one instrument has moved the tissue.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Pull {
    pub place: Place,
    /// How far that place has moved.
    pub shift: Point,
    /// The standard deviation, in places, of the bell that the pull spreads under.
    pub reach: f32,
}

impl Deformation {
    /// Where the tissue at `place`, which rests at `depth`, is now.
    pub(super) fn apply(&self, place: Place, depth: f32) -> Point {
        let [x, y] = place;
        // The diaphragm lies beyond the top of the picture.
        let breathing = 0.7 - 0.6 * y + 0.3 * x * x;
        let unpulled = Point::new(x, y, 1.0) * depth + self.breath * breathing;
        self.pulls.iter().filter(|pull| pull.shift != Point::zeros()).fold(
            unpulled,
            |point, pull| {
                let (dx, dy) = (x - pull.place[0], y - pull.place[1]);
                point + pull.shift * (-(dx * dx + dy * dy) / (2.0 * pull.reach * pull.reach)).exp()
            },
        )
    }
}

/// Where the organs lie.
#[derive(Debug, Clone, Copy)]
pub(super) struct Anatomy {
    /// -1 if the grasper's port and the gallbladder's fundus are on the left, 1 on the right.
    pub side: f32,
    pub gallbladder: Place,
    /// The unit direction from the gallbladder's neck to its fundus.
    pub fundus: [f32; 2],
    fat_line: f32,
    noise: Noise,
}

impl Anatomy {
    fn new(seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let side = if random.random_bool(0.5) { 1.0 } else { -1.0 };
        let lean: f32 = random.random_range(0.25..0.8);
        Self {
            side,
            gallbladder: [side * random.random_range(0.02..0.12), random.random_range(-0.06..0.04)],
            fundus: [side * lean.sin(), -lean.cos()],
            fat_line: random.random_range(0.24..0.32),
            noise: Noise(random.random()),
        }
    }

    /// The organ at `place`, its depth at rest, and how much light reaches it between the organs.
    fn at(&self, place: Place) -> (Body, f32, f32) {
        let [x, y] = place;
        let noise = self.noise;
        let liver = 0.555 - 0.09 * y + 0.04 * self.side * x + 0.03 * noise.smooth(place, 2.6)
            - 0.1 * x * x
            + 0.007 * noise.other(4).smooth(place, 7.0);

        let (dx, dy) = (x - self.gallbladder[0], y - self.gallbladder[1]);
        let lengthwise = (dx * self.fundus[0] + dy * self.fundus[1]) / 0.47;
        // A pear: wider toward the fundus.
        let half_width = 0.23 + 0.06 * lengthwise.clamp(-1.0, 1.0);
        let crosswise = (dy * self.fundus[0] - dx * self.fundus[1]) / half_width;
        let in_gallbladder = 1.0 - lengthwise * lengthwise - crosswise * crosswise
            + 0.12 * noise.other(1).smooth(place, 5.0);
        let in_fat =
            y - self.fat_line + 0.12 * self.side * x + 0.08 * noise.other(2).cloudy(place, 4.0);

        // Domes whose rims are steep but not sheer, or a pull would fold them over.
        let dome = |inside: f32| (inside.max(0.0) + 0.15).sqrt() - 0.15f32.sqrt();
        let fat_share = smoothstep(0.0, 0.12, in_fat);
        let lumps = 0.008 * fat_share * noise.other(3).smooth(place, 11.0);
        let depth = liver + 0.008
            - 0.125 * dome(in_gallbladder) * (1.0 - 0.6 * fat_share)
            - 0.04 * dome((in_fat * 5.0).min(1.5))
            + lumps;

        let open = |gap: f32, width: f32| 0.62 + 0.38 * smoothstep(0.0, width, gap);
        if in_fat > 0.0 {
            (Body::Fat, depth, open(in_fat + 0.012, 0.035))
        } else if in_gallbladder > 0.0 {
            (
                Body::Gallbladder,
                depth,
                open(0.012 - in_fat, 0.04) * open(in_gallbladder + 0.15, 0.25),
            )
        } else {
            (Body::Liver, depth, open(-in_fat, 0.05) * open(0.08 - in_gallbladder, 0.5))
        }
    }
}

impl Tissue {
    /// Paints the sheet with one texel per pixel of the first picture.
    pub(super) fn new(seed: u64, lens: Intrinsics) -> Self {
        let anatomy = Anatomy::new(seed);
        let texels_per_place = lens.fx;
        let corner = [-lens.cx / lens.fx - MARGIN, -lens.cy / lens.fy - MARGIN];
        let [width, height] = corner.map(|edge| (-2.0 * edge * texels_per_place) as usize + 2);
        let size = Size::new(width, height);
        let paint = |index: usize| {
            let texel = [index % width, index / width];
            let place = [0, 1].map(|axis| corner[axis] + texel[axis] as f32 / texels_per_place);
            let (body, depth, light) = anatomy.at(place);
            let [red, green, blue, slope_x, slope_y] = finish(body, anatomy.noise, place);
            let [red, green, blue] = shaded([red, green, blue], light);
            (body, (depth, [red, green, blue, slope_x, slope_y]))
        };
        let (bodies, (relief, finishes)) = (0..size.area()).into_par_iter().map(paint).unzip();
        Self {
            anatomy,
            relief: Grid::new(size, relief),
            finishes: Grid::new(size, finishes),
            bodies: Grid::new(size, bodies),
            texels_per_place,
            corner,
        }
    }

    /// Clamped so that the texel to the right and the one below exist.
    #[inline(always)]
    fn texel(&self, [x, y]: Place) -> [f32; 2] {
        let Size { width, height } = self.relief.size();
        [
            ((x - self.corner[0]) * self.texels_per_place).clamp(0.0, width as f32 - 1.01),
            ((y - self.corner[1]) * self.texels_per_place).clamp(0.0, height as f32 - 1.01),
        ]
    }

    #[inline]
    pub(super) fn depth_at_rest(&self, place: Place) -> f32 {
        self.relief.bilinear(self.texel(place))
    }

    #[inline]
    pub(super) fn body(&self, place: Place) -> Body {
        let [x, y] = self.texel(place);
        self.bodies[((x + 0.5) as usize, (y + 0.5) as usize)]
    }

    #[inline]
    pub(super) fn finish(&self, place: Place) -> Finish {
        let [x, y] = self.texel(place);
        let (left, top) = (x as i32, y as i32);
        let row = |y: usize| {
            let pair = &self.finishes.row(y)[left as usize..][..2];
            mix(pair[0], pair[1], x - left as f32)
        };
        mix(row(top as usize), row(top as usize + 1), y - top as f32)
    }

    pub(super) fn position(&self, place: Place, deformation: &Deformation) -> Point {
        deformation.apply(place, self.depth_at_rest(place))
    }

    /// The distance from `point` to the sheet, by a search that narrows around the best place.
    pub(super) fn distance(&self, point: Point, deformation: &Deformation) -> f32 {
        let (mut best, mut least) = ([point[0] / point[2], point[1] / point[2]], f32::MAX);
        for step in [0.07, 0.015, 0.003, 0.0006] {
            let centre = best;
            for index in 0..81 {
                let (column, row) = ((index % 9 - 4) as f32, (index / 9 - 4) as f32);
                let place = [centre[0] + column * step, centre[1] + row * step];
                let distance = (self.position(place, deformation) - point).norm();
                if distance < least {
                    (best, least) = (place, distance);
                }
            }
        }
        least
    }
}
