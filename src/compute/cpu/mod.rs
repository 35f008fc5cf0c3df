//! The CPU backend: rayon across cores, and vector instructions chosen at run time.

mod bind;
mod blend;
mod carry;
mod filter;
mod gaps;
mod lift;
mod relax;
mod search;
mod steady;

use std::borrow::Cow;

use rayon::prelude::*;

use super::backend::*;
use super::{Observation, Tracking, Tree, profile};
use crate::Result;
use crate::geometry::Grid;

#[derive(Debug, Clone, Copy)]
pub(super) struct Cpu;

impl Cpu {
    pub(super) fn describe() -> String {
        let lanes = search::lanes();
        format!("{} threads, {lanes} floats per instruction", rayon::current_num_threads())
    }
}

/// Each operation is the `run` of the module of its name.
macro_rules! computed {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $kind:ty),* $(,)?) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $kind),*) -> Result<$result> {
            Ok($name::run($($argument),*).into())
        }
    )*};
}

impl Backend for Cpu {
    type Buffer<'a, T: Record> = Cow<'a, [T]>;

    fn upload<'a, T: Record>(&self, values: &'a [T]) -> Result<Self::Buffer<'a, T>> {
        Ok(Cow::Borrowed(values))
    }

    fn download<T: Record>(&self, buffer: Self::Buffer<'_, T>) -> Result<Vec<T>> {
        Ok(buffer.into_owned())
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }

    fn time_copy(&self, bytes: usize) -> Result<f64> {
        let (mut from, mut to) = (zeros::<u8>(bytes), zeros::<u8>(bytes));
        from.fill(1);
        let share = bytes.div_ceil(rayon::current_num_threads());
        profile::fastest(|| {
            let pieces = to.par_chunks_mut(share).zip(from.par_chunks(share));
            pieces.for_each(|(to, from)| to.copy_from_slice(from));
            std::hint::black_box(&mut to);
            Ok(())
        })
    }

    operations!(computed);

    fn track(&self, job: &Tracking) -> Result<[Vec<Observation>; 2]> {
        let sweep = |index: usize| (job.sweep_on_cpu)(&job.sweeps[index]);
        let (forward, backward) = rayon::join(|| sweep(0), || sweep(1));
        Ok([forward?, backward?])
    }
}

/// A table of zeros that the system fills only as it is written, on the threads that write it.
pub(crate) fn zeros<T: bytemuck::Zeroable>(length: usize) -> Vec<T> {
    let table = bytemuck::zeroed_vec::<T>(length);
    #[cfg(target_os = "linux")]
    {
        // Faulting in small pages takes longer than the kernels that fill them.
        const HUGE_PAGE: usize = 2 << 20;
        let start = table.as_ptr().addr();
        let first = start.next_multiple_of(HUGE_PAGE);
        let bytes = (start + size_of_val(&table[..])).saturating_sub(first) / HUGE_PAGE * HUGE_PAGE;
        if bytes > 0 {
            let first = table.as_ptr().with_addr(first).cast_mut().cast();
            // SAFETY: the range lies within the table, and this advice changes no contents.
            unsafe { libc::madvise(first, bytes, libc::MADV_HUGEPAGE) };
        }
    }
    table
}

/// Cuts a table with rows of `width` into strips of `strip` columns, each a list of row pieces.
fn strips<T>(table: &mut [T], width: usize, strip: usize) -> Vec<Vec<&mut [T]>> {
    let mut strips: Vec<Vec<&mut [T]>> = (0..width.div_ceil(strip)).map(|_| Vec::new()).collect();
    for row in table.chunks_mut(width.max(1)) {
        for (strip, piece) in strips.iter_mut().zip(row.chunks_mut(strip)) {
            strip.push(piece);
        }
    }
    strips
}
