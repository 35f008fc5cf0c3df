//! From tracks and depth to moving dense points. Only those points are read back.

use super::backend::{
    Backend, Batch, Bind, Binding, Carry, Control, Eye, Filter, Lift, Moved, Relax, Seed, Steadied,
    Steady,
};
use super::cpu::Cpu;
use super::profile::Profile;
use crate::Result;
use crate::geometry::{Camera, Grid};

/// Nine depths, the position and the result.
const FILTER_BYTES: usize = 9 * 4 + 8 + 4;
/// A position and its flag.
const POINT_BYTES: usize = 3 * 4 + 1;

/// Everything that moves a window's dense points. Controls are numbered tracks first, then `given`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Deformation<'a> {
    /// One per frame, as are the cameras.
    pub depth: &'a [Grid<f32>],
    pub cameras: &'a [Camera],
    /// `[frame][track]`.
    pub pixels: &'a [[f32; 2]],
    /// `[frame][track]`, each a [`Visibility`](super::Visibility).
    pub visibilities: &'a [u8],
    /// The frames at which controls are needed. `carry` needs them in order of time.
    pub keys: &'a [u32],
    /// How many of the keys, from the first, the dense points are wanted at.
    pub wanted_keys: usize,
    /// `[key][control]`: controls whose positions are known already.
    pub given: &'a [Control],
    /// For each control, the first and one past the last of the controls on the same object.
    /// Only `carry` reads it.
    pub groups: &'a [[u32; 2]],
    /// `[Batch::parts_row][control]`. Not read for seeds whose part is 0.
    pub parts: &'a [u32],
    pub filter: Filter,
    pub lift: Lift,
    pub steady: Steady,
    pub carry: Option<Carry>,
    pub relax: Option<Relax<'a>>,
    pub bind: Bind,
}

/// Moves seeds with the controls. The batches cover the seeds in order.
///
/// Only the first call runs on the device. Later ones add few points, for which a round trip costs
/// more than the work.
pub(crate) type Mover<'a> = dyn FnMut(&[Seed], &[Batch]) -> Result<Moved> + 'a;

pub(super) fn filtered_depth(
    on: &impl Backend,
    profile: &Profile,
    maps: &[&Grid<f32>],
    pixels: &[[f32; 2]],
    settings: Filter,
) -> Result<Vec<f32>> {
    if pixels.is_empty() {
        return Ok(Vec::new());
    }
    profile.step(on, "filter", pixels.len() * FILTER_BYTES, || {
        on.download(on.filter(maps, &on.upload(pixels)?, settings)?)
    })
}

pub(super) fn deform<T>(
    on: &impl Backend,
    profile: &Profile,
    job: &Deformation,
    work: &impl Fn(&mut Mover) -> Result<T>,
) -> Result<T> {
    let (samples, keys) = (job.pixels.len(), job.keys.len());
    let width = samples / job.cameras.len() + job.given.len() / keys;
    if width == 0 {
        // Kernels may read control 0 with no weight, so there must be one.
        let given = vec![Control::DROPPED; keys];
        return deform(
            on,
            profile,
            &Deformation { given: &given, groups: &[[0, 1]], ..*job },
            work,
        );
    }
    let control_bytes = keys * width * size_of::<Control>();
    let own_eyes: Vec<Eye> = job.cameras.iter().map(Eye::new).collect();
    let (eyes, pixels) = (on.upload(&own_eyes)?, on.upload(job.pixels)?);

    let maps: Vec<&Grid<f32>> = job.depth.iter().collect();
    let depths = profile
        .step(on, "filter", samples * FILTER_BYTES, || on.filter(&maps, &pixels, job.filter))?;
    let paths = profile.step(on, "lift", samples * (8 + 1 + 4 + size_of::<Control>()), || {
        on.lift(&pixels, &on.upload(job.visibilities)?, &depths, &eyes, job.lift)
    })?;
    drop(depths);
    let mut steadied = profile.step(on, "steady", 2 * control_bytes, || {
        on.steady(&paths, &on.upload(job.given)?, &on.upload(job.keys)?, &eyes, job.steady)
    })?;
    drop(paths);
    if let Some(settings) = job.carry {
        let groups = on.upload(job.groups)?;
        // Doubts are settled first, so that the controls they clear can carry the hidden ones.
        for state in [Control::DOUBTFUL, Control::HIDDEN] {
            steadied.controls = profile.step(on, "carry", 2 * control_bytes, || {
                on.carry(&steadied.controls, &groups, settings, state)
            })?;
        }
    }
    if let Some(Relax { stencils, tolerance, rounds }) = job.relax {
        let (bytes, stencils) = (size_of_val(stencils) + 2 * control_bytes, on.upload(stencils)?);
        for _ in 0..rounds {
            steadied.controls = profile.step(on, "relax", bytes, || {
                on.relax(&steadied.controls, &stencils, width, tolerance)
            })?;
        }
    }

    let (parts, mut calls) = (on.upload(job.parts)?, 0);
    let (mut on_device, mut on_host) = (Some(steadied), None);
    work(&mut |seeds, batches| {
        if seeds.is_empty() {
            return Ok(Moved::default());
        }
        calls += 1;
        if let Some(Steadied { controls, gains, width }) = on_device.take_if(|_| calls > 1) {
            let (controls, gains) = (on.download(controls)?.into(), on.download(gains)?.into());
            on_host = Some(Steadied::<Cpu> { controls, gains, width });
        }
        match (&on_device, &on_host) {
            (Some(steadied), _) => {
                place(on, profile, job, (steadied, &parts, &eyes), seeds, batches)
            }
            (_, Some(steadied)) => place(
                &Cpu,
                profile,
                job,
                (steadied, &job.parts.into(), &own_eyes[..].into()),
                seeds,
                batches,
            ),
            _ => Ok(Moved::default()),
        }
    })
}

fn place<B: Backend>(
    on: &B,
    profile: &Profile,
    job: &Deformation,
    (steadied, parts, eyes): (&Steadied<B>, &B::Buffer<'_, u32>, &B::Buffer<'_, Eye>),
    seeds: &[Seed],
    batches: &[Batch],
) -> Result<Moved> {
    let bindings = profile.step(on, "bind", seeds.len() * size_of::<(Seed, Binding)>(), || {
        on.bind(&on.upload(seeds)?, batches, steadied, parts, eyes, job.bind)
    })?;
    let bytes = seeds.len() * (size_of::<Binding>() + POINT_BYTES * job.wanted_keys);
    profile.step(on, "blend", bytes, || on.blend(&bindings, steadied, job.wanted_keys))
}
