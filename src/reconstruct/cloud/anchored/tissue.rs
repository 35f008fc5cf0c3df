//! Where the tissue's dense points come from: all of the middle timestep, and from other timesteps
//! only what that one did not show.

use rayon::prelude::*;

use super::mend::mend;
use super::outlines::LabelSet;
use super::ownership::Ownership;
use super::{Job, Patch, evenly};
use crate::Result;
use crate::compute::{Seed, Sighting};
use crate::geometry::{Grid, Size};

/// Cells mended from their own object, and then from any tissue. A wider steep region is a real
/// slope, and a wider region without depth is a real hole.
const RINGS: usize = 3;
/// An object gets this many points per lattice cell of its largest mask, or more.
const SURPLUS: f32 = 1.05;
/// How far a track vouches for the pixels around it, in mean distances between tracks.
const TRACK_REACH: f32 = 1.5;

/// One timestep's pixels on a lattice.
struct View {
    key: usize,
    pixels: Grid<[f32; 2]>,
    labels: Grid<u8>,
    /// 0 where the cell gives no point.
    depth: Grid<f32>,
}

pub(super) fn patches(job: &Job, rigid: &LabelSet, ownership: &Ownership) -> Result<Vec<Patch>> {
    let mut keys = vec![job.frames.len() / 2];
    for key in [0, job.frames.len() - 1] {
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    let views = View::all(job, rigid, &keys, 0)?;
    let fresh =
        |index: usize| views[index].patches(&views[index].covered(job, ownership, &keys[..index]));
    let mut patches: Vec<Patch> = (0..views.len()).into_par_iter().flat_map(fresh).collect();

    // Objects that are larger at some other time get more points from there.
    let mut wants: Vec<(usize, u8, usize)> = Vec::new();
    for label in job.labels().filter(|&label| !rigid.has(label)) {
        let area = |key: &usize| job.outlines.area(job.frames[*key], label);
        let largest = (0..job.frames.len()).max_by_key(area).unwrap_or(0);
        let wanted = (SURPLUS * area(&largest) as f32 / job.spacing.pow(2) as f32).ceil() as usize;
        let own = patches.iter().filter(|patch| patch.label == label);
        let had: usize = own.map(|patch| patch.seeds.len()).sum();
        if had < wanted {
            wants.push((largest, label, wanted - had));
        }
    }
    let mut more_keys: Vec<usize> = wants.iter().map(|&(key, ..)| key).collect();
    more_keys.sort_unstable();
    more_keys.dedup();
    for view in View::all(job, rigid, &more_keys, 1)? {
        let covered = view.covered(job, ownership, &keys);
        for &(key, label, lacking) in wants.iter().filter(|want| want.0 == view.key) {
            let mut seeds = view.seeds(|cell| view.labels[cell] == label && !covered[cell]);
            let repeats = view.seeds(|cell| view.labels[cell] == label && covered[cell]);
            seeds.extend(evenly(&repeats, lacking.saturating_sub(seeds.len())));
            patches.push(Patch { label, key, seeds });
        }
    }
    Ok(patches)
}

impl View {
    /// `shift` moves the lattice, so that a timestep that is taken twice gives new points.
    fn all(job: &Job, rigid: &LabelSet, keys: &[usize], shift: usize) -> Result<Vec<Self>> {
        let (size, spacing) = (job.inputs.clip.size(), job.spacing);
        let first = |side: usize| (spacing / 2 + shift).min(side - 1);
        let cells = |side: usize| (side - first(side)).div_ceil(spacing);
        let pixels = Grid::from_fn(Size::new(cells(size.width), cells(size.height)), |x, y| {
            [(first(size.width) + x * spacing) as f32, (first(size.height) + y * spacing) as f32]
        });
        let maps: Vec<_> =
            keys.iter().map(|&key| &job.inputs.geometry.depth[job.frames[key]]).collect();
        let all = pixels.values().repeat(keys.len());
        let depths = job.inputs.device.filtered_depth(&maps, &all, job.filter)?;
        let views = keys.par_iter().zip(depths.par_chunks(pixels.values().len()));
        let view = |(&key, depth): (&usize, &[f32])| {
            Self::new(job, rigid, key, pixels.clone(), &Grid::new(pixels.size(), depth.to_vec()))
        };
        Ok(views.map(view).collect())
    }

    fn new(
        job: &Job,
        rigid: &LabelSet,
        key: usize,
        pixels: Grid<[f32; 2]>,
        filtered: &Grid<f32>,
    ) -> Self {
        let (frame, lattice, clip) = (job.frames[key], pixels.size(), job.inputs.clip);
        let pixel = |cell: (usize, usize)| (pixels[cell][0] as usize, pixels[cell][1] as usize);
        let mask = &job.inputs.masks.frames[frame];
        let labels = Grid::from_fn(lattice, |x, y| mask[pixel((x, y))]);
        let mut margin = Grid::filled(clip.size(), false);
        if job.inputs.options.gradient_filter {
            job.outlines.paint_margin(frame, rigid, &mut margin);
        }

        let mut pending = Vec::new();
        let mut depth = Grid::from_fn(lattice, |x, y| {
            if rigid.has(labels[(x, y)]) || !clip.field[pixel((x, y))] {
                return 0.0;
            }
            // The foot of a smeared step is no longer steep, but still wrong.
            let (right, below) = ((x + 1).min(lattice.width - 1), (y + 1).min(lattice.height - 1));
            let around = [
                (x, y),
                (x.saturating_sub(1), y),
                (right, y),
                (x, y.saturating_sub(1)),
                (x, below),
            ];
            if margin[pixel((x, y))] || around.into_iter().any(|cell| filtered[cell] == 0.0) {
                pending.push((x, y));
                return 0.0;
            }
            filtered[(x, y)]
        });
        let pending = mend(&mut depth, pending, RINGS, |a, b| labels[a] == labels[b]);
        let (spoilt, steep): (Vec<_>, Vec<_>) =
            pending.into_iter().partition(|&cell| margin[pixel(cell)]);
        for cell in steep {
            depth[cell] = job.inputs.geometry.depth[frame][pixel(cell)];
        }
        mend(&mut depth, spoilt, RINGS, |_, _| true);
        Self { key, pixels, labels, depth }
    }

    /// The cells whose tissue one of the `earlier` timesteps shows too, by the tracks around them.
    fn covered(&self, job: &Job, ownership: &Ownership, earlier: &[usize]) -> Grid<bool> {
        let (lattice, controls) = (self.pixels.size(), ownership.controls());
        let mut covered = Grid::filled(lattice, false);
        let between_tracks = (lattice.area() as f32 / controls.max(1) as f32).sqrt();
        let reach = (TRACK_REACH * between_tracks).ceil() as usize;
        for frame in earlier.iter().map(|&key| job.frames[key]) {
            // With no tracks at all the tissue is taken to be still.
            let mut shifts = Grid::filled(lattice, [if controls == 0 { 0.0 } else { f32::NAN }; 2]);
            for control in 0..controls {
                let [here, there] =
                    [job.frames[self.key], frame].map(|frame| frame * controls + control);
                if [here, there].iter().any(|&at| ownership.sightings[at] != Sighting::SEEN) {
                    continue;
                }
                let (here, there) = (ownership.pixels[here], ownership.pixels[there]);
                let around = |at: f32, cells: usize| {
                    let cell = (at as usize / job.spacing).min(cells - 1);
                    cell.saturating_sub(reach)..cells.min(cell + reach + 1)
                };
                for y in around(here[1], lattice.height) {
                    let row = &mut shifts.values_mut()[y * lattice.width..];
                    row[around(here[0], lattice.width)]
                        .fill([there[0] - here[0], there[1] - here[1]]);
                }
            }
            let (mask, depth) =
                (&job.inputs.masks.frames[frame], &job.inputs.geometry.depth[frame]);
            let cells = self.pixels.values().iter().zip(shifts.values()).zip(self.labels.values());
            for (covered, ((pixel, shift), &label)) in covered.values_mut().iter_mut().zip(cells) {
                let there = mask.size().pixel_at([pixel[0] + shift[0], pixel[1] + shift[1]]);
                *covered |= there.is_some_and(|there| mask[there] == label && depth[there] > 0.0);
            }
        }
        covered
    }

    fn seed(&self, cell: (usize, usize)) -> Option<Seed> {
        let depth = self.depth[cell];
        (depth > 0.0 && depth.is_finite()).then(|| Seed {
            pixel: self.pixels[cell],
            depth,
            part: 0,
        })
    }

    fn seeds(&self, accept: impl Fn((usize, usize)) -> bool) -> Vec<Seed> {
        let cells = self.labels.pixels().map(|(x, y, _)| (x, y));
        cells.filter(|&cell| accept(cell)).filter_map(|cell| self.seed(cell)).collect()
    }

    /// One patch for each label, of the cells that are not covered.
    fn patches(&self, covered: &Grid<bool>) -> Vec<Patch> {
        let mut patches: Vec<Patch> =
            (0..=u8::MAX).map(|label| Patch { label, key: self.key, seeds: Vec::new() }).collect();
        for (x, y, label) in self.labels.pixels().filter(|&(x, y, _)| !covered[(x, y)]) {
            patches[usize::from(label)].seeds.extend(self.seed((x, y)));
        }
        patches.retain(|patch| !patch.seeds.is_empty());
        patches
    }
}
