//! The default preset. A point starts at its own pixel and takes on its own object's motion.
//!
//! Tissue follows its tracks. An instrument is a rigid *body* that goes where its model says,
//! which its tracks only correct. Every threshold is in pixels or relative to depth.

mod body;
mod coverage;
mod edge_depth;
mod flags;
mod flicker;
mod layers;
mod outlines;
mod ownership;
mod project;
mod stencils;
mod tissue;

use std::ops::Range;

use rayon::prelude::*;

use self::body::Body;
use self::coverage::Coverage;
use self::flicker::Flicker;
use self::layers::Layer;
use self::outlines::{LabelSet, Outlines};
use self::ownership::Ownership;
use self::tissue::View;
use super::Inputs;
use super::tuning::anchored::*;
use crate::Result;
use crate::compute::{
    Batch, Bind, Carry, Control, Deformation, Device, Filter, Lift, Mover, Relax, Seed,
};
use crate::geometry::Grid;
use crate::geometry::stats::median;
use crate::scene::Cloud;

/// What the steps of this preset share.
struct Workspace<'a> {
    inputs: Inputs<'a>,
    /// The frame of each timestep.
    frames: Vec<usize>,
    outlines: Outlines,
    flicker: Flicker,
    filter: Filter,
    spacing: usize,
}

/// One object's seeds from one timestep.
#[derive(Clone)]
struct Patch {
    label: u8,
    key: usize,
    seeds: Vec<Seed>,
}

pub(super) fn build(inputs: &Inputs) -> Result<(Cloud, Vec<u8>)> {
    let &Inputs { device, clip, masks, geometry, options, monitor, .. } = inputs;
    // A few thousand samples give the median well enough for thresholds.
    let samples = geometry.depth.iter().flat_map(|map| map.values().iter().step_by(4099));
    let sampled = median(samples.copied().filter(|&depth| depth > 0.0));
    let Some(scene_depth) = sampled.or_else(|| geometry.scene_depth()) else {
        monitor.warn("some seconds of the video have no depth at all, and so no points");
        return Ok(Default::default());
    };
    let job = Workspace::new(inputs);
    let mut rigid = LabelSet::of(|label| masks.is_instrument(label));
    let ownership = Ownership::new(&job, &rigid);
    for label in job.labels() {
        if ownership.controls_of(label).len() < LEAST_CONTROLS && body::stands_out(&job, label) {
            rigid.insert(label);
        }
    }

    let rigid_labels: Vec<u8> = job.labels().filter(|&label| rigid.has(label)).collect();
    let (bodies, middle) = rayon::join(
        || -> Result<Vec<Option<Body>>> {
            let follow = |&label: &u8| Body::follow(&job, label, ownership.attached_to(label));
            rigid_labels.par_iter().map(follow).collect()
        },
        || View::new(&job, &rigid, job.frames.len() / 2, 0),
    );
    let bodies: Vec<Body> = bodies?.into_iter().flatten().collect();
    let mut patches = middle?.patches(|_| true);
    let tracked = ownership.controls();
    if tracked == 0 && !patches.is_empty() {
        monitor.warn(
            "no track lies on tissue, so tissue stays where it was seen, flagged as not observed",
        );
    }
    patches.extend(bodies.iter().map(Body::patch).cloned());

    let (given, body_controls) = given_controls(&bodies, job.frames.len(), tracked);
    let controls_of = |label: u8| match bodies.iter().position(|body| body.label() == label) {
        Some(body) => body_controls[body].clone(),
        None if label != 0 && ownership.controls_of(label).len() >= LEAST_CONTROLS => {
            ownership.controls_of(label)
        }
        None => 0..tracked,
    };
    let place = |mover: &mut Mover, patches: Vec<Patch>| {
        let (mut seeds, mut batches) = (Vec::new(), Vec::new());
        for &Patch { label, key, seeds: ref own } in &patches {
            let range = seeds.len()..seeds.len() + own.len();
            let (controls, frame) = (controls_of(label), job.frames[key]);
            batches.push(Batch { seeds: range, controls, frame, key, parts_row: 0 });
            seeds.extend_from_slice(own);
        }
        let mut moved = mover(&seeds, &batches)?;
        flags::apply(&job, &rigid, &bodies, tracked > 0, &patches, &mut moved);
        Ok(Layer { patches, moved })
    };
    let groups: Vec<[u32; 2]> = (ownership.groups().chain(body_controls.iter().cloned()))
        .flat_map(|group| std::iter::repeat_n([group.start as u32, group.end as u32], group.len()))
        .collect();

    let stencils = stencils::of(&job, &ownership);
    let keys: Vec<u32> = job.frames.iter().map(|&frame| frame as u32).collect();
    let jump = if options.jump_filter { job.flicker.allowing(JUMP) } else { Filter::NO_LIMIT };
    let deformation = Deformation {
        depth: &geometry.depth,
        cameras: &geometry.cameras,
        pixels: &ownership.pixels,
        visibilities: &ownership.visibilities,
        keys: &keys,
        wanted_keys: keys.len(),
        given: &given,
        groups: &groups,
        parts: &[],
        filter: job.filter,
        lift: Lift { jump, forgiving: true },
        steady: job.flicker.steady(clip.stride),
        carry: Some(Carry {
            reach: CARRY_REACH * scene_depth,
            tolerance: job.flicker.allowing(RETURN_TOLERANCE) * scene_depth,
        }),
        relax: Some(Relax {
            stencils: &stencils,
            tolerance: SCATTER * scene_depth,
            rounds: RELAX_ROUNDS,
        }),
        bind: Bind { softening: (BIND_REACH * scene_depth).powi(2), anchored: true },
    };
    let layers = device.deform(&deformation, |mover| {
        Coverage::fill(&job, &rigid, &bodies, patches.clone(), |patches| place(mover, patches))
    })?;
    Ok(layers::join(&job, &layers))
}

impl<'a> Workspace<'a> {
    fn new(inputs: &Inputs<'a>) -> Self {
        let &Inputs { clip, masks, geometry, options, .. } = inputs;
        let lens = geometry.cameras[clip.frames() / 2].intrinsics;
        // The Sobel magnitude is eight times the change per pixel.
        let steepest = 8.0 * STEEPEST / (lens.fx * lens.fy).abs().sqrt();
        let filter = match options.gradient_filter {
            true => Filter { limit: 0.0, limit_per_depth: steepest, subpixel: true },
            false => Filter { limit: Filter::NO_LIMIT, limit_per_depth: 0.0, subpixel: true },
        };
        let field = clip.field.values().iter().filter(|&&inside| inside).count() as f32;
        let cell = POINTS_PER_CELL * field / options.max_points.max(1) as f32;
        Self {
            inputs: *inputs,
            frames: clip.timestep_frames().collect(),
            outlines: Outlines::new(masks),
            flicker: Flicker::measure(geometry, clip.stride),
            filter,
            spacing: SPACING.max(cell.sqrt() as usize),
        }
    }

    /// One map is filtered faster than it is sent to a GPU.
    fn filtered(&self, map: &Grid<f32>, pixels: &[[f32; 2]]) -> Result<Vec<f32>> {
        Device::cpu().filtered_depth(&[map], pixels, self.filter)
    }

    /// The objects that some timestep shows.
    fn labels(&self) -> impl Iterator<Item = u8> + '_ {
        let shown =
            |&label: &u8| self.frames.iter().any(|&frame| self.outlines.shows(frame, label));
        (1..=u8::MAX).take(self.inputs.masks.legend.len()).filter(shown)
    }
}

/// At most `count` of the items, evenly spread.
fn evenly<T: Copy>(items: &[T], count: usize) -> impl Iterator<Item = T> + '_ {
    let count = count.min(items.len());
    (0..count).map(move |index| items[(2 * index + 1) * items.len() / (2 * count)])
}

/// The bodies' controls as one `[key][control]` table, and each body's numbers among all controls.
fn given_controls(bodies: &[Body], keys: usize, first: usize) -> (Vec<Control>, Vec<Range<usize>>) {
    let rows = (0..keys).flat_map(|key| bodies.iter().flat_map(move |body| body.controls_at(key)));
    let mut end = first;
    let ranges = bodies.iter().map(|body| {
        let start = end;
        end += body.controls_at(0).len();
        start..end
    });
    (rows.copied().collect(), ranges.collect())
}
