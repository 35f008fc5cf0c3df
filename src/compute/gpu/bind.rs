//! Launches the search for each seed's nearest controls, one row of blocks per batch.

use super::{Buffer, Driver, Gpu, Kernel};
use crate::Result;
use crate::compute::backend::{Backend, Batch, Bind, Binding, Eye, Seed, Steadied};

pub(super) fn run<D: Driver>(
    gpu: &Gpu<D>,
    seeds: &Buffer<D, Seed>,
    batches: &[Batch],
    steadied: &Steadied<Gpu<D>>,
    parts: &Buffer<D, u32>,
    eyes: &Buffer<D, Eye>,
    settings: Bind,
) -> Result<Buffer<D, Binding>> {
    // A step for each control, and a few more to load the tiles.
    if steadied.width + steadied.width / 16 > gpu.facts().longest_loop {
        return Err(gpu.too_large(format!("a search among {} tracks", steadied.width)));
    }
    let record = |Batch { seeds, controls, frame, key, parts_row }: &Batch| {
        [seeds.start, seeds.len(), controls.start, controls.end, *frame, *key, *parts_row]
            .map(|value| value as u32)
    };
    let records: Vec<[u32; 7]> = batches.iter().map(record).collect();
    let (records, bindings) = (gpu.upload(&records)?, gpu.allocate(seeds.length)?);
    let scalars = [steadied.width as u32, settings.softening.to_bits(), settings.anchored.into()];
    let buffers = [
        &seeds.memory,
        &records.memory,
        &steadied.controls.memory,
        &steadied.gains.memory,
        &parts.memory,
        &eyes.memory,
        &bindings.memory,
    ];
    let longest = batches.iter().map(|batch| batch.seeds.len()).max().unwrap_or(0);
    gpu.launch(Kernel::Bind, &scalars, &buffers, [longest, batches.len()])?;
    Ok(bindings)
}
