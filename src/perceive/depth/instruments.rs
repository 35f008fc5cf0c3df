//! Draws placed instruments into a network's depth, with the dents that they make in the tissue.

use rayon::prelude::*;

use super::tuning::instruments::*;
use crate::geometry::stats::bell;
use crate::geometry::{Grid, Pixel};
use crate::instrument::{Dent, Fits};
use crate::scene::Geometry;

/// Returns the factor by which each depth has changed.
pub(super) fn draw(geometry: &mut Geometry, fits: &mut Fits) -> Vec<Grid<f32>> {
    let Geometry { depth, cameras, quality, .. } = geometry;
    let dents = fits.dents(*quality);
    let own_share = 1.0 / (1.0 + (quality.error / CYLINDER_ERROR).powi(2));
    let draw = |(frame, depth): (usize, &mut Grid<f32>)| {
        let mut factors = depth.clone();
        dents.iter().filter_map(|all| all[frame]).for_each(|dent| press(depth, dent));
        let (labels, focal) = (&fits.video.masks.frames[frame], cameras[frame].intrinsics.fx);
        let mut cylinders = [None; 256];
        for instrument in fits.instruments() {
            let state = instrument.states[frame];
            cylinders[instrument.object] = state.and_then(|it| Some((it.shaft, it.place?.depth)));
        }
        for (x, y, label) in labels.pixels() {
            let Some((shaft, tip)) = &cylinders[usize::from(label)] else { continue };
            let (own, surface) =
                (depth[(x, y)], tip * shaft.surface(Pixel::new(x as f32, y as f32), focal));
            // A source that does not see instruments has the hidden tissue's depth here.
            depth[(x, y)] = match quality.sees_instruments {
                true if own > 0.0 => surface + own_share * (own - surface),
                _ => own.min(surface),
            };
        }
        for (before, after) in factors.values_mut().iter_mut().zip(depth.values()) {
            *before = if *before > 0.0 { after / *before } else { 1.0 };
        }
        factors
    };
    depth.par_iter_mut().enumerate().map(draw).collect()
}

/// The source's own depth, from depth that was saved after [`draw`]; `None` if it is that already.
pub(super) fn without_drawn_instruments(
    geometry: &Geometry,
    factors: &[Grid<f32>],
) -> Option<Geometry> {
    let mut own = (!factors.is_empty()).then(|| geometry.clone())?;
    let values = own.depth.iter_mut().flat_map(Grid::values_mut);
    for (value, &factor) in values.zip(factors.iter().flat_map(Grid::values)) {
        *value = if factor > 0.0 { *value / factor } else { 0.0 };
    }
    Some(own)
}

fn press(depth: &mut Grid<f32>, Dent { pixel, depth: level, change }: Dent) {
    let size = depth.size();
    let falloff = |at: usize, centre: f32| bell(at as f32 - centre, DENT_REACH * size.side());
    let columns: Vec<f32> = (0..size.width).map(|x| falloff(x, pixel.x)).collect();
    for (y, row) in depth.values_mut().chunks_exact_mut(size.width).enumerate() {
        let growth = change.exp_m1() * falloff(y, pixel.y);
        for (value, share) in row.iter_mut().zip(&columns) {
            let apart = (*value / level - 1.0) / DENT_DEPTH;
            *value *= 1.0 + growth * share / (1.0 + apart * apart / 4.0).powi(2);
        }
    }
}
