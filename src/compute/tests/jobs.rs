//! Seeded inputs of any size, with every kind of bad value in them.

use nalgebra::Rotation3;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::compute::*;
use crate::geometry::{Camera, Grid, Intrinsics, Pose, Size};

const POISON: [f32; 6] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 0.0, -1.0, -1e30];

pub(super) const PAPER: Filter = Filter { limit: 0.1, limit_per_depth: 0.0, subpixel: false };
pub(super) const RELATIVE: Filter = Filter { limit: 0.0, limit_per_depth: 0.2, subpixel: true };

pub(super) struct Problem {
    pub depth: Vec<Grid<f32>>,
    pub cameras: Vec<Camera>,
    pub pixels: Vec<[f32; 2]>,
    pub visibilities: Vec<u8>,
    pub keys: Vec<u32>,
    pub given: Vec<Control>,
    pub groups: Vec<[u32; 2]>,
    pub stencils: Vec<Stencil>,
    pub parts: Vec<u32>,
    pub seeds: Vec<Seed>,
    pub batches: Vec<Batch>,
}

impl Problem {
    /// A rippled, flickering surface with a step in it. `poison` is the share of bad values.
    pub(super) fn new(size: Size, frames: usize, tracks: usize, seeds: usize, poison: f64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64((tracks + seeds) as u64);
        let mut spoil = {
            let mut random = ChaCha8Rng::seed_from_u64(1);
            move |value: f32| {
                if random.random_bool(poison) { POISON[random.random_range(0..6)] } else { value }
            }
        };
        let mut depth = Vec::new();
        for frame in 0..frames {
            let gain = random.random_range(0.995..1.005);
            depth.push(Grid::from_fn(size, |x, y| {
                let step = if (x + 2 * frame) % 97 < 11 { -0.15 } else { 0.0 };
                spoil(gain * (0.5 + step + 0.02 * (0.1 * (x + y + frame) as f32).sin()))
            }));
        }
        let camera = |frame: usize| {
            let (turn, [cx, cy]) =
                (0.002 * frame as f32, [size.width, size.height].map(|side| side as f32 / 2.0));
            let rotation = *Rotation3::from_euler_angles(turn, -turn, 0.1).matrix();
            let camera_from_world = Pose::new(rotation, [turn, 0.01, -turn].into());
            Camera { intrinsics: Intrinsics { fx: 120.0, fy: 125.0, cx, cy }, camera_from_world }
        };
        let mut anywhere =
            || [size.width, size.height].map(|side| random.random_range(-1.0..side as f32 + 0.5));
        let starts: Vec<[f32; 2]> = (0..tracks).map(|_| anywhere()).collect();
        let seed_pixels: Vec<[f32; 2]> = (0..seeds).map(|_| anywhere()).collect();
        let mut pixels = Vec::new();
        for frame in 0..frames {
            pixels.extend(starts.iter().map(|&[x, y]| {
                [spoil(x + 0.2 * frame as f32), y + random.random_range(-0.4..0.4)]
            }));
        }
        let visibility = |_| match random.random_range(0..40) {
            0 => Visibility::SLIPPED,
            1..8 => Visibility::HIDDEN,
            _ => Visibility::SEEN,
        };
        let visibilities = (0..pixels.len()).map(visibility).collect();

        let keys: Vec<u32> = (0..frames as u32).step_by(2).collect();
        let (half, width) = (tracks / 2, tracks + 2);
        let given = (0..2 * keys.len()).map(|at| Control {
            position: [0.01 * at as f32, 0.05 * (at % 2) as f32, 0.4],
            state: Control::OBSERVED,
        });
        let groups = [0..half, half..tracks, tracks..width];
        let groups = groups.map(|group| vec![[group.start as u32, group.end as u32]; group.len()]);
        let seed = |pixel| Seed {
            pixel,
            depth: random.random_range(0.45..0.55),
            part: random.random_range(0..3),
        };
        let seeds: Vec<Seed> = seed_pixels.into_iter().map(seed).collect();
        let cuts =
            [0, seeds.len() / 8, seeds.len() / 4, seeds.len() / 4, seeds.len() / 2, seeds.len()];
        // Batches with two controls, with none, with no seeds, with one group and with all.
        let controls = [tracks..width, 0..0, 0..width, half..tracks, 0..width];
        let batch = |(index, controls)| {
            let key = index * (keys.len() - 1) / 4;
            Batch {
                seeds: cuts[index]..cuts[index + 1],
                controls,
                frame: keys[key] as usize,
                key,
                parts_row: index % 2,
            }
        };
        let stencil = |track: usize| Stencil {
            home: (track % keys.len()) as u32,
            controls: std::array::from_fn(|rank| ((track + 3 * rank) % tracks) as u32),
            weights: std::array::from_fn(|rank| (rank as f32 - 2.0) / 88.0),
        };
        Self {
            stencils: (0..tracks).map(stencil).collect(),
            depth,
            cameras: (0..frames).map(camera).collect(),
            pixels,
            visibilities,
            given: given.collect(),
            groups: groups.concat(),
            parts: (0..2 * width).map(|_| random.random_range(0..3)).collect(),
            seeds,
            batches: controls.into_iter().enumerate().map(batch).collect(),
            keys,
        }
    }

    pub(super) fn moved(&self, on: &Device, job: &Deformation) -> Moved {
        on.deform(job, |mover| mover(&self.seeds, &self.batches)).unwrap()
    }

    pub(super) fn as_paper(&self) -> Deformation<'_> {
        Deformation {
            depth: &self.depth,
            cameras: &self.cameras,
            pixels: &self.pixels,
            visibilities: &self.visibilities,
            keys: &self.keys,
            wanted_keys: self.keys.len(),
            given: &self.given,
            groups: &self.groups,
            parts: &self.parts,
            filter: PAPER,
            lift: Lift { jump: 0.1, forgiving: false },
            steady: Steady { across_ray: 0.0, along_ray: 0.0 },
            carry: None,
            relax: None,
            bind: Bind { softening: 1e-8, anchored: false },
        }
    }

    pub(super) fn as_default(&self) -> Deformation<'_> {
        Deformation {
            filter: RELATIVE,
            lift: Lift { jump: 0.05, forgiving: true },
            steady: Steady { across_ray: 1.6, along_ray: 3.6 },
            carry: Some(Carry { reach: 0.005, tolerance: 0.004 }),
            relax: Some(Relax { stencils: &self.stencils, tolerance: 0.003, rounds: 3 }),
            bind: Bind { softening: 2.5e-5, anchored: true },
            ..self.as_paper()
        }
    }
}

/// Sets of awkward sizes that overlap, lie apart, repeat points, or hold NaN.
pub(super) fn point_sets() -> Vec<Vec<[f32; 3]>> {
    let mut random = ChaCha8Rng::seed_from_u64(5);
    let mut sheet = |count: usize, shift: f32| -> Vec<[f32; 3]> {
        let point = |_| {
            let [x, y]: [f32; 2] = [random.random(), random.random()];
            [x + shift, y, 0.2 * (4.0 * x * y).sin() + shift]
        };
        (0..count).map(point).collect()
    };
    let mut sets = vec![sheet(1, 0.5), sheet(0, 0.0), sheet(17, 0.1), sheet(129, 3.0)];
    sets.extend([sheet(2001, 0.0), sheet(1451, 0.05), vec![[f32::NAN; 3]; 3]]);
    sets[5].iter_mut().step_by(7).for_each(|point| point[1] = f32::NAN);
    sets.push(sets[4][..90].repeat(3));
    sets
}
