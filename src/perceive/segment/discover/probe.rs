//! Asks SAM 2 what is in one frame.
//!
//! A regular grid of clicks is slow and misses thin instruments. Here the encoder's own features
//! are clustered, and each cluster is clicked once: whatever looks different gets a click.

use super::super::frame_buffer::FrameBuffer;
use super::super::patch::{self, Patch};
use super::super::sam::{PointLabel, Proposal};
use crate::Result;
use crate::geometry::{Grid, Size};
use crate::perceive::networks::{Tensor, cache};
use crate::perceive::segment::tuning::probe::*;

/// One mask that SAM 2 proposes.
pub(super) struct Region {
    pub patch: Patch,
    /// The decoder's guess at its IoU.
    pub quality: f32,
    /// How little its outline depends on the threshold, from 0 to 1.
    pub steadiness: f32,
}

/// The regions of a frame. `field` is true for the cells inside the scope's picture.
pub(super) fn regions(
    buffer: &mut FrameBuffer,
    frame: usize,
    field: &Patch,
) -> Result<Vec<Region>> {
    let (key, view) = (buffer.key_of(frame).text("regions"), buffer.sam.view);
    let packed =
        match buffer.probed.remove(&frame).or_else(|| cache::get(&buffer.sam.context, &key)) {
            Some(packed) => packed,
            None => {
                let features = buffer.features(frame)?;
                let mut packed = Vec::new();
                for [x, y] in seeds(&features.coarse.read()?) {
                    // One of the encoder's cells holds 4x4 of a mask's.
                    let cell = [4.0 * x as f32 + 1.5, 4.0 * y as f32 + 1.5];
                    if field.nearest(cell) == Some(true) {
                        let click = (view.to_pixel(cell), PointLabel::Inside);
                        let proposals = buffer.sam.prompt(&features, &[click])?.proposals;
                        proposals.iter().for_each(|proposal| pack(proposal, &mut packed));
                    }
                }
                cache::put(&buffer.sam.context, &key, &packed);
                packed
            }
        };
    let unpack = |bytes: &[u8]| {
        let mask = Grid::new(view.cells(), bytes[2..].iter().map(|&set| set > 0).collect());
        let [quality, steadiness] = [bytes[0], bytes[1]].map(|level| f32::from(level) / 255.0);
        Region { patch: patch::both(&mask, field), quality, steadiness }
    };
    let regions = packed.chunks_exact(2 + view.cells().area()).map(unpack).collect();
    buffer.probed.insert(frame, packed);
    Ok(regions)
}

/// Appends a usable proposal: a byte each for its quality, its steadiness and every cell.
fn pack(proposal: &Proposal, packed: &mut Vec<u8>) {
    let logits = proposal.logits.values();
    let above = |level: f32| logits.iter().filter(|&&logit| logit > level).count();
    let steadiness = above(1.0) as f32 / above(-1.0).max(1) as f32;
    if proposal.quality >= LEAST_QUALITY && steadiness >= LEAST_STEADINESS {
        packed.extend([proposal.quality, steadiness].map(|level| (level * 255.0).round() as u8));
        packed.extend(logits.iter().map(|&logit| u8::from(logit > 0.0)));
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn unit(mut vector: Vec<f32>) -> Vec<f32> {
    let length = dot(&vector, &vector).sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
    vector
}

/// The most typical cell of each connected piece of each cluster, by spherical k-means.
fn seeds(features: &Tensor) -> Vec<[usize; 2]> {
    let size = Size::new(features.shape[3], features.shape[2]);
    let planes: Vec<(&[f32], f32)> = (features.values.chunks(size.area()))
        .map(|plane| (plane, plane.iter().sum::<f32>() / plane.len() as f32))
        .collect();
    let vector =
        |cell: usize| unit(planes.iter().map(|(plane, mean)| plane[cell] - mean).collect());
    let vectors: Vec<Vec<f32>> = (0..size.area()).map(vector).collect();

    // Starting from the cells least like each other gives small, odd things a cluster.
    let mut centres = vec![vectors[size.height / 2 * size.width + size.width / 2].clone()];
    let mut nearest = vec![(f32::NEG_INFINITY, 0); vectors.len()];
    let offer = |nearest: &mut [(f32, usize)], cluster: usize, centre: &[f32]| {
        for (best, vector) in nearest.iter_mut().zip(&vectors) {
            let likeness = dot(vector, centre);
            if likeness > best.0 {
                *best = (likeness, cluster);
            }
        }
    };
    offer(&mut nearest, 0, &centres[0]);
    for cluster in 1..CLUSTERS {
        let oddest = (0..vectors.len()).min_by(|&a, &b| nearest[a].0.total_cmp(&nearest[b].0));
        centres.push(vectors[oddest.unwrap_or(0)].clone());
        offer(&mut nearest, cluster, &centres[cluster]);
    }
    for _ in 0..ROUNDS {
        centres.iter_mut().for_each(|centre| centre.fill(0.0));
        for (vector, (_, cluster)) in vectors.iter().zip(&nearest) {
            centres[*cluster].iter_mut().zip(vector).for_each(|(sum, value)| *sum += value);
        }
        nearest.fill((f32::NEG_INFINITY, 0));
        for (cluster, centre) in centres.iter().enumerate() {
            offer(&mut nearest, cluster, &unit(centre.clone()));
        }
    }
    let nearest = Grid::new(size, nearest);
    let pieces = nearest.map(|best| best.1).components(|_| true);
    let large = pieces.iter().filter(|piece| piece.area() >= SMALLEST_PIECE);
    let typical = large
        .filter_map(|piece| piece.pixels().max_by(|&a, &b| nearest[a].0.total_cmp(&nearest[b].0)));
    typical.map(|(x, y)| [x, y]).collect()
}
