//! Smooths controls over time. Depth is noisier than tracks, so it has its own, longer window.

use rayon::prelude::*;

use super::{Cpu, zeros};
use crate::compute::Quadratic;
use crate::compute::backend::{Control, Eye, Steadied, Steady};

/// Tracks per pass, so that the sums stay in the first cache while frames stream by.
const BLOCK: usize = 128;

pub(super) fn run(
    paths: &[Control],
    given: &[Control],
    keys: &[u32],
    eyes: &[Eye],
    settings: Steady,
) -> Steadied<Cpu> {
    let (tracks, extra) = (paths.len() / eyes.len(), given.len() / keys.len());
    let width = tracks + extra;
    let mut controls: Vec<Control> = zeros(keys.len() * width);
    let mut gains = vec![1.0; controls.len()];
    let rows = controls.par_chunks_mut(width).zip(gains.par_chunks_mut(width));
    rows.enumerate().for_each(|(key, (controls, gains))| {
        let frame = keys[key] as usize;
        let (tracked, appended) = controls.split_at_mut(tracks);
        tracked.copy_from_slice(&paths[frame * tracks..][..tracks]);
        appended.copy_from_slice(&given[key * extra..][..extra]);
        if settings.across_ray == 0.0 && settings.along_ray == 0.0 {
            return;
        }
        let windows = [settings.across_ray, settings.along_ray]
            .map(|deviation| Quadratic::window(frame, eyes.len(), deviation).collect::<Vec<_>>());
        let blocks = tracked.chunks_mut(BLOCK).zip(gains.chunks_mut(BLOCK)).enumerate();
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for (block, (controls, gains)) in blocks {
                    let paths = &paths[block * BLOCK..];
                    let across = fit(controls, paths, tracks, &windows[0]);
                    let along = fit(controls, paths, tracks, &windows[1]);
                    for (track, (control, gain)) in controls.iter_mut().zip(gains).enumerate() {
                        if control.state > Control::HIDDEN {
                            *gain = settle(control, &across[track], &along[track], &eyes[frame]);
                        }
                    }
                }
            },
        );
    });
    Steadied { width, controls: controls.into(), gains: gains.into() }
}

/// Fits each control's offsets in the frames that share its state.
#[inline(always)]
fn fit(
    controls: &[Control],
    paths: &[Control],
    tracks: usize,
    window: &[(usize, f32, f32)],
) -> [Quadratic; BLOCK] {
    let mut fits = [Quadratic::default(); BLOCK];
    for (track, (fit, centre)) in fits.iter_mut().zip(controls).enumerate() {
        if centre.state > Control::HIDDEN {
            let mut sums = Quadratic::default();
            for &(frame, time, weight) in window {
                let sample = &paths[frame * tracks + track];
                let offset = [0, 1, 2].map(|axis| sample.position[axis] - centre.position[axis]);
                sums.add(time, if sample.state == centre.state { weight } else { 0.0 }, offset);
            }
            *fit = sums;
        }
    }
    fits
}

/// Puts the control on the ray of one fit, at the depth of the other. Returns its change in depth.
#[inline(always)]
fn settle(control: &mut Control, across: &Quadratic, along: &Quadratic, eye: &Eye) -> f32 {
    let moved = |fit: &Quadratic| {
        let offset = fit.at_centre();
        [0, 1, 2].map(|axis| control.position[axis] + offset[axis])
    };
    let pose = eye.camera().camera_from_world;
    let (ray, depth) = (pose.apply(moved(across)), eye.depth_of(moved(along)));
    let measured = eye.depth_of(control.position);
    if ray[2] > 0.0 && depth > 0.0 && measured > 0.0 {
        control.position = pose.apply_inverse(ray.map(|value| value * (depth / ray[2])));
        return depth / measured;
    }
    1.0
}
