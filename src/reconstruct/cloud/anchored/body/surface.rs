//! An instrument's dense points, as one timestep shows them.
//!
//! Depth gives only the relief on the shaft's cylinder, within the shaft's own width. So
//! smeared edges, a mask that is too wide and a jaw that fades in the depth map stay on the shaft.

use nalgebra::Vector2;

use super::super::Workspace;
use super::super::edge_depth::extrapolate;
use crate::reconstruct::cloud::tuning::surface::*;

use super::path::Path;

use crate::Result;
use crate::compute::Seed;
use crate::geometry::stats::robust_line;
use crate::geometry::{Grid, Size};

pub(super) fn seeds(job: &Workspace, label: u8, path: &Path, key: usize) -> Result<Vec<Seed>> {
    let (frame, line) = (job.frames[key], path.lines[key]);
    if !job.outlines.shows(frame, label) {
        return Ok(Vec::new());
    }
    // Denser than tissue, for thin tips, and because the best timestep must serve for most.
    let spacing = if key == path.best_key { job.spacing * 2 / 3 } else { job.spacing };
    let mut cells: Vec<(usize, usize)> = Vec::new();
    let runs = job.outlines.pieces(frame, label).flat_map(|piece| &piece.runs);
    for run in runs.filter(|run| run.y % spacing == 0) {
        cells.extend(
            (run.start.div_ceil(spacing)..run.end.div_ceil(spacing)).map(|x| (x, run.y / spacing)),
        );
    }
    let pixel = |(x, y): (usize, usize)| Vector2::new((x * spacing) as f32, (y * spacing) as f32);
    let pixels: Vec<[f32; 2]> = cells.iter().map(|&cell| pixel(cell).into()).collect();
    let (mask, depth) = (&job.inputs.masks.frames[frame], &job.inputs.geometry.depth[frame]);
    let filtered = job.filtered(depth, &pixels)?;

    let focal = job.inputs.geometry.cameras[frame].intrinsics.fx.abs();
    let cylinder = |cell| line.depth * line.shaft.surface(pixel(cell), focal);
    let inset = if job.inputs.options.gradient_filter { INSET } else { 0.0 };
    let inward: [Vector2<f32>; 8] = std::array::from_fn(|eighth| {
        let (sine, cosine) = (eighth as f32 * std::f32::consts::FRAC_PI_4).sin_cos();
        inset * Vector2::new(cosine, sine)
    });
    let size = mask.size();
    let lattice = Size::new(size.width.div_ceil(spacing), size.height.div_ceil(spacing));
    let (mut relief, mut pending) = (Grid::filled(lattice, 0.0), Vec::new());
    for (&cell, depth) in cells.iter().zip(filtered) {
        let own = |step: &Vector2<f32>| {
            mask.nearest((pixel(cell) + step).into()).is_none_or(|at| at == label)
        };
        if depth > 0.0 && inward.iter().all(own) {
            relief[cell] = depth / cylinder(cell);
        } else {
            pending.push(cell);
        }
    }
    // What grows evenly along the shaft is this frame's flicker or the source's wrong tilt.
    let behind = |cell| line.shaft.behind(pixel(cell));
    let believed = cells.iter().filter(|&&cell| relief[cell] > 0.0);
    let samples: Vec<_> = believed.map(|&cell| (behind(cell), relief[cell])).collect();
    let (at_tip, slope) = robust_line(&samples).unwrap_or((1.0, 0.0));
    cells.iter().for_each(|&cell| relief[cell] /= (at_tip + slope * behind(cell)).max(1e-3));
    for cell in extrapolate(&mut relief, pending, RINGS, |_, _| true) {
        relief[cell] = 1.0;
    }

    let most = (RELIEF * path.width() / focal).min(0.5);
    let seed = |(&cell, at): (&(usize, usize), [f32; 2])| {
        let depth = cylinder(cell) * relief[cell].clamp(1.0 - most, 1.0 + most);
        Seed { pixel: at, depth, part: 0 }
    };
    Ok(cells.iter().zip(pixels).map(seed).filter(|seed| seed.depth.is_finite()).collect())
}
