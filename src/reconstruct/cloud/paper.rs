//! Surg4D's geometry, step for step as its reference implementation has it.

use rayon::prelude::*;

use super::merge::{Part, merge};
use super::{Inputs, assemble};
use crate::compute::{Batch, Bind, Deformation, Filter, Lift, Seed, Steady, Visibility};
use crate::geometry::{Grid, Size};
use crate::scene::{Cloud, Masks};
use crate::{Error, Result};

/// In depth units, on the unnormalised 3x3 Sobel magnitude.
const GRADIENT_LIMIT: f32 = 0.1;
/// In depth units.
const JUMP_LIMIT: f32 = 0.1;
const PIXEL_STRIDE: usize = 3;
const LEAST_COMPONENT_PIXELS: usize = 5;
const SOFTENING: f32 = 1e-8;

pub(super) fn build(inputs: &Inputs) -> Result<(Cloud, Vec<u8>)> {
    let &Inputs { device, clip, masks, tracks, geometry, options, .. } = inputs;
    let limit = |on: bool, limit: f32| if on { limit } else { Filter::NO_LIMIT };
    let limit_per_depth = 0.0;
    let filter = Filter {
        limit: limit(options.gradient_filter, GRADIENT_LIMIT),
        limit_per_depth,
        subpixel: false,
    };
    let views = [0, clip.frames() / 2, clip.frames() - 1];

    // The middle frame is where parts are compared, so its points are wanted as well.
    let mut keys: Vec<u32> = clip.timestep_frames().map(|frame| frame as u32).collect();
    let timesteps = keys.len();
    let view_keys = views.map(|frame| {
        keys.iter().position(|&key| key as usize == frame).unwrap_or_else(|| {
            keys.push(frame as u32);
            keys.len() - 1
        })
    });

    let size = clip.size();
    let lattice = Size::new(size.width.div_ceil(PIXEL_STRIDE), size.height.div_ceil(PIXEL_STRIDE));
    let pixels = Grid::from_fn(lattice, |x, y| [x, y].map(|at| (at * PIXEL_STRIDE) as f32));
    let maps = views.map(|frame| &geometry.depth[frame]);
    let depths = device.filtered_depth(&maps, &pixels.values().repeat(views.len()), filter)?;
    let components: Vec<_> =
        views.par_iter().map(|&frame| components(masks, frame, lattice)).collect();

    let (mut seeds, mut batches) = (Vec::with_capacity(depths.len()), Vec::new());
    let (mut parts, mut control_parts) = (Vec::new(), Vec::new());
    for (view, (numbers, labels)) in components.into_iter().enumerate() {
        let (frame, first, earlier) = (views[view], seeds.len(), parts.len() as u32);
        let part = |number: u32| if number > 0 { earlier + number } else { 0 };
        let cells =
            pixels.values().iter().zip(&depths[view * lattice.area()..]).zip(numbers.values());
        seeds.extend(
            cells.filter(|((_, depth), _)| **depth > 0.0).map(|((&pixel, &depth), &number)| Seed {
                pixel,
                depth,
                part: part(number),
            }),
        );
        let cell = |at: f32, cells: usize| (at as usize / PIXEL_STRIDE).min(cells - 1);
        let under = |&[x, y]: &[f32; 2]| numbers[(cell(x, lattice.width), cell(y, lattice.height))];
        control_parts.extend(tracks.positions_at(frame).iter().map(under).map(part));
        parts.extend(labels.into_iter().map(|label| Part { label, frame }));
        let (seeds, controls) = (first..seeds.len(), 0..tracks.points);
        batches.push(Batch { seeds, controls, frame, key: view_keys[view], parts_row: view });
    }

    let always_seen;
    let visibilities = if options.depth_maintenance {
        const { assert!(Visibility::HIDDEN == false as u8 && Visibility::SEEN == true as u8) };
        bytemuck::cast_slice(&tracks.visible)
    } else {
        always_seen = vec![Visibility::SEEN; tracks.visible.len()];
        &always_seen[..]
    };
    let deformation = Deformation {
        depth: &geometry.depth,
        cameras: &geometry.cameras,
        pixels: &tracks.positions,
        visibilities,
        keys: &keys,
        wanted_keys: timesteps.max(view_keys[1] + 1),
        given: &[],
        groups: &[],
        parts: &control_parts,
        filter,
        lift: Lift { jump: limit(options.jump_filter, JUMP_LIMIT), forgiving: false },
        steady: Steady { across_ray: 0.0, along_ray: 0.0 },
        carry: None,
        relax: None,
        bind: Bind { softening: SOFTENING, anchored: false },
    };
    let mut moved = device.deform(&deformation, |mover| mover(&seeds, &batches))?;
    // A blend of no controls is the origin.
    if moved.positions.iter().all(|position| *position == [0.0; 3]) {
        return Err(Error::bad_input(
            "--preset paper",
            "no track or no depth survives its filters, whose limits suit a scene about 0.5 deep",
            "Use the default preset, which takes depth in any unit and can do without tracks",
        ));
    }

    let in_middle = &moved.positions[view_keys[1] * seeds.len()..][..seeds.len()];
    let (instance, labels) = merge(in_middle, &seeds, &parts);
    moved.positions.truncate(timesteps * seeds.len());
    moved.observed.truncate(timesteps * seeds.len());
    let frames = |batch: &Batch| std::iter::repeat_n(batch.frame as u32, batch.seeds.len());
    let source_frame = batches.iter().flat_map(frames).collect();
    Ok((assemble(clip, &seeds, source_frame, moved, instance), labels))
}

/// Numbers a frame's mask components from 1, and returns each lattice cell's number and each
/// component's label.
fn components(masks: &Masks, frame: usize, lattice: Size) -> (Grid<u32>, Vec<u8>) {
    let mut components = masks.frames[frame].components(|label| label != 0);
    components.retain(|component| component.area() >= LEAST_COMPONENT_PIXELS);
    // Instances are numbered in this order. OpenCV finds components in blocks of 2x2 pixels.
    components.sort_by_cached_key(|component| {
        let first_block = component.runs.iter().map(|run| (run.y / 2, run.start / 2)).min();
        (masks.label(component.label).map(|label| label.value), component.label, first_block)
    });
    let mut numbers = Grid::filled(lattice, 0);
    for (component, number) in components.iter().zip(1..) {
        for run in component.runs.iter().filter(|run| run.y % PIXEL_STRIDE == 0) {
            for x in run.start.div_ceil(PIXEL_STRIDE)..run.end.div_ceil(PIXEL_STRIDE) {
                numbers[(x, run.y / PIXEL_STRIDE)] = number;
            }
        }
    }
    (numbers, components.iter().map(|component| component.label).collect())
}
