//! Which object each track belongs to, and in which frames it really is on that object.

use std::ops::Range;

use rayon::prelude::*;

use super::outlines::LabelSet;
use super::{Workspace, evenly};
use crate::compute::Visibility;
use crate::geometry::Grid;
use crate::reconstruct::cloud::tuning::ownership::*;

/// Controls are ordered in bands of this many rows, so that neighbours are near in memory.
const BAND: f32 = 8.0;

/// The tissue's tracks, ordered by object, and the tracks that ride on instruments.
pub(super) struct Ownership {
    /// `[frame][control]`.
    pub pixels: Vec<[f32; 2]>,
    /// `[frame][control]`.
    pub visibilities: Vec<u8>,
    /// Each control's label, ascending.
    pub owners: Vec<u8>,
    /// `(label, track)`.
    attached: Vec<(u8, usize)>,
}

/// What lies under a track in one frame.
#[derive(Clone, Copy, PartialEq)]
enum Under {
    Nothing,
    Tissue(u8),
    /// Tissue whose depth an instrument spoils.
    Margin,
    Instrument(u8),
}

impl Ownership {
    pub(super) fn new(job: &Workspace, instruments: &LabelSet) -> Self {
        let (tracks, frames) = (job.inputs.tracks, job.inputs.clip.frames());
        let under = survey(job, instruments);
        let owner = |track: usize| owner(&under, track);
        let owners: Vec<_> =
            (0..tracks.points).into_par_iter().with_min_len(256).map(owner).collect();

        let (mut controls, mut attached) = (Vec::new(), Vec::new());
        for (track, owner) in owners.into_iter().enumerate() {
            match owner {
                Under::Tissue(label) => controls.push((label, track)),
                Under::Instrument(label) => attached.push((label, track)),
                Under::Nothing | Under::Margin => {}
            }
        }
        controls.sort_by_cached_key(|&(label, track)| {
            let [x, y] = tracks.positions_at(frames / 2)[track];
            (label, (y / BAND) as i32, x as i32)
        });
        let controls: Vec<(u8, usize)> = evenly(&controls, MOST_CONTROLS).collect();

        let maintained = job.inputs.options.depth_maintenance;
        let mut pixels = vec![[0.0; 2]; frames * controls.len()];
        let mut visibilities = vec![Visibility::HIDDEN; pixels.len()];
        let width = controls.len().max(1);
        let rows = pixels.par_chunks_mut(width).zip(visibilities.par_chunks_mut(width)).enumerate();
        rows.for_each(|(frame, (pixels, visibilities))| {
            let (positions, under) = (tracks.positions_at(frame), &under[frame]);
            for ((pixel, seen), &(owner, track)) in
                pixels.iter_mut().zip(visibilities).zip(&controls)
            {
                *pixel = positions[track];
                *seen = if maintained { visibility(owner, under[track]) } else { Visibility::SEEN };
            }
        });
        let owners = controls.iter().map(|&(label, _)| label).collect();
        Self { pixels, visibilities, owners, attached }
    }

    pub(super) fn controls(&self) -> usize {
        self.owners.len()
    }

    pub(super) fn controls_of(&self, label: u8) -> Range<usize> {
        let below = self.owners.partition_point(|&owner| owner < label);
        below..self.owners.partition_point(|&owner| owner <= label)
    }

    /// The controls of each object in turn.
    pub(super) fn groups(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        self.owners.chunk_by(|a, b| a == b).map(|group| self.controls_of(group[0]))
    }

    /// The tracks on an instrument.
    pub(super) fn attached_to(&self, label: u8) -> Vec<usize> {
        self.attached.iter().filter(|(owner, _)| *owner == label).map(|&(_, track)| track).collect()
    }
}

/// `[frame][track]`.
fn survey(job: &Workspace, instruments: &LabelSet) -> Vec<Vec<Under>> {
    let (clip, tracks) = (job.inputs.clip, job.inputs.tracks);
    let row = |margin: &mut Grid<bool>, frame: usize| {
        job.outlines.paint_margin(frame, instruments, margin);
        let mask = &job.inputs.masks.frames[frame];
        let under = |(&position, &visible): (&[f32; 2], &bool)| {
            let pixel =
                clip.size().pixel_at(position).filter(|&pixel| visible && clip.field[pixel]);
            match pixel.map(|pixel| (mask[pixel], margin[pixel])) {
                None => Under::Nothing,
                Some((label, false)) => Under::Tissue(label),
                Some((label, true)) if instruments.has(label) => Under::Instrument(label),
                Some((_, true)) => Under::Margin,
            }
        };
        tracks.positions_at(frame).iter().zip(tracks.visible_at(frame)).map(under).collect()
    };
    let frames = (0..clip.frames()).into_par_iter().with_min_len(8);
    frames.map_init(|| Grid::filled(clip.size(), false), row).collect()
}

/// Tissue never hides an instrument for long, but instruments hide tissue and drag its tracks.
/// So a track that was clearly on tissue belongs to it, however long it spent on an instrument.
fn owner(under: &[Vec<Under>], track: usize) -> Under {
    let mut votes: Vec<(Under, usize)> = Vec::new();
    for under in under.iter().map(|row| row[track]) {
        match votes.iter_mut().find(|(candidate, _)| *candidate == under) {
            Some((_, count)) => *count += 1,
            None => votes.push((under, 1)),
        }
    }
    let is_tissue = |under: &Under| matches!(under, Under::Tissue(_));
    let on_tissue: usize = votes.iter().filter(|vote| is_tissue(&vote.0)).map(|vote| vote.1).sum();
    // Tracks are most often seeded in the middle frame, which is therefore the best witness.
    let in_middle = under[under.len() / 2][track];
    let tissue = on_tissue >= 2 || is_tissue(&in_middle);
    votes.retain(
        |(under, _)| if tissue { is_tissue(under) } else { matches!(under, Under::Instrument(_)) },
    );
    let weight =
        |&&(under, count): &&(Under, usize)| if under == in_middle { 4 * count } else { count };
    votes.iter().max_by_key(weight).map_or(Under::Nothing, |vote| vote.0)
}

fn visibility(owner: u8, under: Under) -> u8 {
    match under {
        // Label 0 is no object: masks that fall short must not hide the tissue's tracks.
        Under::Tissue(label) if label == owner || label == 0 || owner == 0 => Visibility::SEEN,
        Under::Tissue(_) | Under::Instrument(_) => Visibility::SLIPPED,
        Under::Nothing | Under::Margin => Visibility::HIDDEN,
    }
}
