//! The default preset. A point starts at its own pixel and takes on its own object's motion.
//!
//! Tissue follows its tracks. An instrument is a rigid *body* placed by its masks and depth, which
//! its tracks only correct. Every threshold is in pixels or relative to depth.

mod body;
mod flags;
mod flicker;
mod mend;
mod outlines;
mod ownership;
mod tissue;

use std::ops::Range;

use rayon::prelude::*;

use self::body::Body;
use self::flicker::Flicker;
use self::outlines::{LabelSet, Outlines};
use self::ownership::Ownership;
use super::{Inputs, assemble};
use crate::Result;
use crate::compute::{Batch, Bind, Carry, Control, Deformation, Filter, Lift, Seed};
use crate::scene::Cloud;

/// Pixels between dense points, unless the point budget asks for more.
const SPACING: usize = 3;
/// Points per lattice cell of one frame, with what other frames and the instruments add.
const POINTS_PER_CELL: f32 = 1.4;
/// The tangent of the steepest slope, seen from the camera, whose depth is believed: 74 degrees.
const STEEPEST: f32 = 3.5;
/// As shares of depth: the largest step between two frames, before allowing for flicker...
const JUMP: f32 = 0.04;
/// ...the distance within which hidden controls' neighbours count equally...
const CARRY_REACH: f32 = 0.01;
/// ...how far from its neighbours' prediction a track may return after a slip...
const RETURN_TOLERANCE: f32 = 0.015;
/// ...and the distance within which a point's controls count equally, which averages their noise.
const BIND_REACH: f32 = 0.01;
/// An object with fewer tracks cannot be followed by them alone.
const LEAST_CONTROLS: usize = 3;

/// What the steps of this preset share.
struct Job<'a> {
    inputs: Inputs<'a>,
    /// The frame of each timestep.
    frames: Vec<usize>,
    outlines: Outlines,
    flicker: Flicker,
    filter: Filter,
    spacing: usize,
}

/// One object's seeds from one timestep.
struct Patch {
    label: u8,
    key: usize,
    seeds: Vec<Seed>,
}

pub(super) fn build(inputs: &Inputs) -> Result<(Cloud, Vec<u8>)> {
    let &Inputs { device, clip, masks, geometry, options, monitor, .. } = inputs;
    let Some(scene_depth) = geometry.scene_depth() else {
        monitor.warn("some seconds of the video have no depth at all, and so no points");
        return Ok(Default::default());
    };
    let job = Job::new(inputs);
    let mut rigid = LabelSet::of(|label| masks.is_instrument(label));
    let ownership = Ownership::new(&job, &rigid);
    for label in job.labels() {
        if ownership.controls_of(label).len() < LEAST_CONTROLS && body::stands_out(&job, label) {
            rigid.insert(label);
        }
    }

    let rigid_labels: Vec<u8> = job.labels().filter(|&label| rigid.has(label)).collect();
    let (bodies, patches) = rayon::join(
        || -> Result<Vec<Option<Body>>> {
            let follow = |&label: &u8| Body::follow(&job, label, ownership.riders_of(label));
            rigid_labels.par_iter().map(follow).collect()
        },
        || tissue::patches(&job, &rigid, &ownership),
    );
    let (mut bodies, mut patches): (Vec<Body>, _) =
        (bodies?.into_iter().flatten().collect(), patches?);
    let tracked = ownership.controls();
    if tracked == 0 && !patches.is_empty() {
        monitor.warn(
            "no track lies on tissue, so tissue stays where it was seen, flagged as not observed",
        );
    }
    patches.extend(bodies.iter_mut().map(Body::take_patch));
    fit_budget(&mut patches, options.max_points);

    let (given, body_controls) = given_controls(&bodies, job.frames.len(), tracked);
    let controls_of = |label: u8| match bodies.iter().position(|body| body.label() == label) {
        Some(body) => body_controls[body].clone(),
        None if label != 0 && ownership.controls_of(label).len() >= LEAST_CONTROLS => {
            ownership.controls_of(label)
        }
        None => 0..tracked,
    };
    let (mut seeds, mut batches) = (Vec::new(), Vec::new());
    for &Patch { label, key, seeds: ref own } in &patches {
        let range = seeds.len()..seeds.len() + own.len();
        let (controls, frame) = (controls_of(label), job.frames[key]);
        batches.push(Batch { seeds: range, controls, frame, key, parts_row: 0 });
        seeds.extend_from_slice(own);
    }
    let groups: Vec<[u32; 2]> = (ownership.groups().chain(body_controls.iter().cloned()))
        .flat_map(|group| std::iter::repeat_n([group.start as u32, group.end as u32], group.len()))
        .collect();

    let keys: Vec<u32> = job.frames.iter().map(|&frame| frame as u32).collect();
    let jump = if options.jump_filter { job.flicker.allowing(JUMP) } else { Filter::NO_LIMIT };
    let mut moved = device.deform(&Deformation {
        depth: &geometry.depth,
        cameras: &geometry.cameras,
        pixels: &ownership.pixels,
        sightings: &ownership.sightings,
        keys: &keys,
        wanted_keys: keys.len(),
        given: &given,
        groups: &groups,
        parts: &[],
        seeds: &seeds,
        batches: &batches,
        filter: job.filter,
        lift: Lift { jump, forgiving: true },
        steady: job.flicker.steady(clip.stride),
        carry: Some(Carry {
            reach: CARRY_REACH * scene_depth,
            tolerance: job.flicker.allowing(RETURN_TOLERANCE) * scene_depth,
        }),
        bind: Bind { softening: (BIND_REACH * scene_depth).powi(2), anchored: true },
    })?;
    flags::apply(&job, &rigid, &bodies, tracked > 0, &patches, &mut moved);

    let (instance, labels) = instances(&job, &patches);
    Ok((assemble(clip, &seeds, &batches, moved, instance), labels))
}

impl<'a> Job<'a> {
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

    /// The objects that some timestep shows.
    fn labels(&self) -> impl Iterator<Item = u8> + '_ {
        let shown =
            |&label: &u8| self.frames.iter().any(|&frame| self.outlines.shows(frame, label));
        (1..=u8::MAX).take(self.inputs.masks.legend.len()).filter(shown)
    }
}

/// Thins every patch evenly if there are more than `most` seeds, and removes empty patches.
fn fit_budget(patches: &mut Vec<Patch>, most: usize) {
    let total: usize = patches.iter().map(|patch| patch.seeds.len()).sum();
    if total > most {
        for patch in patches.iter_mut() {
            patch.seeds = evenly(&patch.seeds, patch.seeds.len() * most / total).collect();
        }
    }
    patches.retain(|patch| !patch.seeds.is_empty());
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

/// Each point's instance, and each instance's label: one for every object that has points.
fn instances(job: &Job, patches: &[Patch]) -> (Vec<i32>, Vec<u8>) {
    let has_points = |label: &u8| patches.iter().any(|patch| patch.label == *label);
    let (labels, without): (Vec<u8>, Vec<u8>) = job.labels().partition(has_points);
    for label in without.into_iter().filter_map(|label| job.inputs.masks.label(label)) {
        let name = label.name.as_ref().unwrap_or(&label.class);
        log::debug!("{name} has no points in this window: it is tiny, or its depth is unknown");
    }
    let instance = patches.iter().flat_map(|patch| {
        let instance = labels.iter().position(|&label| label == patch.label);
        std::iter::repeat_n(instance.map_or(-1, |instance| instance as i32), patch.seeds.len())
    });
    (instance.collect(), labels)
}
