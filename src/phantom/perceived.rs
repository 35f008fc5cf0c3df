//! Masks, tracks and depth as a perfect model would give them, or with a real model's faults.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::{Body, Phantom, Spot};
use crate::geometry::{Grid, Size, Units};
use crate::scene::{DepthQuality, Geometry, Kind, Label, Masks, Tracks};

/// The paper's number of tracks; small pictures get at most one per `PIXELS_PER_TRACK`.
const TRACKS: usize = 4096;
const PIXELS_PER_TRACK: usize = 16;
/// The standard deviation of the blur that smears depth edges, in pixels.
const SMEAR: f32 = 1.5;
/// The standard deviation of each frame's error in depth scale.
const FLICKER: f32 = 0.003;
/// What the depth says of its own error: the flicker, and what smear leaves on a shaft.
pub(super) const DEPTH_ERROR: f32 = 0.005;
/// The standard deviation of a track's error along each axis, in pixels.
const TRACK_NOISE: f32 = 0.4;
/// The share of tracks that claim to be visible while something hides them.
const MISSED_OCCLUSIONS: f64 = 0.3;

/// Each use of chance draws from its own stream, so that none depends on another.
#[derive(Clone, Copy)]
enum Stream {
    Seeds = 2,
    Misses,
    Flicker,
    Jitter,
}

impl Phantom {
    /// Masks, tracks from random pixels of the middle frame, depth and cameras. Masks and cameras
    /// are always exact.
    pub(crate) fn perceived(&self, noise: bool) -> (Masks, Tracks, Geometry) {
        let frames = 0..self.frames();
        let maps = frames.clone().into_par_iter().map(|frame| self.perceived_maps(frame, noise));
        let (depth, labels) = maps.unzip();
        let cameras = frames.map(|frame| self.camera(frame)).collect();
        (
            Masks { frames: labels, legend: Self::legend() },
            self.perceived_tracks(noise),
            Geometry {
                depth,
                cameras,
                units: Units::Relative,
                quality: DepthQuality { error: DEPTH_ERROR, sees_instruments: true },
            },
        )
    }

    /// The exact tracks of these spots.
    pub(crate) fn tracks(&self, spots: &[Spot]) -> Tracks {
        let observations = (0..self.frames() * spots.len())
            .into_par_iter()
            .map(|index| self.observe(&spots[index % spots.len()], index / spots.len()));
        let (positions, visible) = observations.unzip();
        Tracks { points: spots.len(), positions, visible }
    }

    pub(super) fn legend() -> Vec<Label> {
        let label = |body: Body| {
            let (class, value) = body.class();
            let kind = if body.is_instrument() { Kind::Instrument } else { Kind::Tissue };
            Label { name: Some(body.name().to_owned()), kind, ..Label::of_class(class, value) }
        };
        Body::ALL.map(label).into()
    }

    pub(super) fn perceived_maps(&self, frame: usize, noise: bool) -> (Grid<f32>, Grid<u8>) {
        let (depth, labels) = self.maps(frame);
        if !noise {
            return (depth, labels);
        }
        let flicker: f32 = self.random(Stream::Flicker, frame).sample(StandardNormal);
        (smeared(&depth, 1.0 + FLICKER * flicker), labels)
    }

    pub(super) fn perceived_tracks(&self, noise: bool) -> Tracks {
        let size = self.size();
        let mut random = self.random(Stream::Seeds, 0);
        let count = TRACKS.min(size.area() / PIXELS_PER_TRACK);
        let spot = |index: usize| {
            let pixel = [(index % size.width) as f32, (index / size.width) as f32];
            self.spot(self.options.frames / 2, pixel)
        };
        let pixels = rand::seq::index::sample(&mut random, size.area(), count);
        let mut tracks = self.tracks(&pixels.into_iter().map(spot).collect::<Vec<_>>());
        if noise {
            let mut random = self.random(Stream::Misses, 0);
            let misses: Vec<bool> =
                (0..count).map(|_| random.random_bool(MISSED_OCCLUSIONS)).collect();
            let mut random = self.random(Stream::Jitter, 0);
            let observations = tracks.positions.iter_mut().zip(&mut tracks.visible);
            for ((position, visible), &misses) in observations.zip(misses.iter().cycle()) {
                for coordinate in position.iter_mut() {
                    *coordinate += TRACK_NOISE * random.sample::<f32, _>(StandardNormal);
                }
                *visible = (*visible || misses) && size.pixel_at(*position).is_some();
            }
        }
        tracks
    }

    fn random(&self, stream: Stream, frame: usize) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(self.options.seed);
        random.set_stream(stream as u64 | (frame as u64) << 8);
        random
    }
}

/// A Gaussian blur of `depth`, times `gain`.
fn smeared(depth: &Grid<f32>, gain: f32) -> Grid<f32> {
    const RADIUS: usize = 4;
    let Size { width, height } = depth.size();
    let bell: [f32; 2 * RADIUS + 1] =
        std::array::from_fn(|tap| (-0.5 * ((tap as f32 - RADIUS as f32) / SMEAR).powi(2)).exp());
    let total: f32 = bell.iter().sum();
    let add = |sums: &mut [f32], values: &[f32], weight: f32| {
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
    };
    let mut result = Grid::filled(depth.size(), 0.0);
    let mut padded = vec![0.0; width + 2 * RADIUS];
    for (y, row) in result.values_mut().chunks_exact_mut(width).enumerate() {
        padded.fill(0.0);
        for (tap, weight) in bell.iter().enumerate() {
            let source = depth.row((y + tap).saturating_sub(RADIUS).min(height - 1));
            add(&mut padded[RADIUS..], source, weight / total);
        }
        let (first, last) = (padded[RADIUS], padded[RADIUS + width - 1]);
        padded[..RADIUS].fill(first);
        padded[RADIUS + width..].fill(last);
        for (tap, weight) in bell.iter().enumerate() {
            add(row, &padded[tap..], gain * weight / total);
        }
    }
    result
}
