//! The depth-gradient filter, evaluated only where depth is read: about 2 % of the pixels.

use rayon::prelude::*;

use super::zeros;
use crate::compute::backend::Filter;
use crate::geometry::Grid;

/// Points per pass. Gathering first lets cache misses overlap, and the arithmetic vectorise.
const BLOCK: usize = 64;

pub(super) fn run(maps: &[&Grid<f32>], pixels: &[[f32; 2]], settings: Filter) -> Vec<f32> {
    let mut depths = zeros(pixels.len());
    let per_map = (pixels.len() / maps.len()).max(1);
    let work = depths.par_chunks_mut(per_map).zip(pixels.par_chunks(per_map)).zip(maps);
    work.for_each(|((depths, pixels), map)| {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                let mut patches = Patches { values: [[0.0; BLOCK]; 9], shifts: [[0.0; BLOCK]; 2] };
                for (depths, pixels) in depths.chunks_mut(BLOCK).zip(pixels.chunks(BLOCK)) {
                    patches.gather(map, pixels, settings.subpixel);
                    depths.copy_from_slice(&patches.judge(settings)[..depths.len()]);
                }
            },
        );
    });
    depths
}

struct Patches {
    /// The 3x3 pixels around each point, row by row.
    values: [[f32; BLOCK]; 9],
    /// From the middle pixel to the point.
    shifts: [[f32; BLOCK]; 2],
}

/// The neighbours of a pixel along one side, mirrored at the ends as OpenCV's Sobel does.
#[inline(always)]
fn around(at: usize, length: usize) -> [usize; 3] {
    let last = length - 1;
    [
        if at > 0 { at - 1 } else { last.min(1) },
        at,
        if at < last { at + 1 } else { last.saturating_sub(1) },
    ]
}

/// Tracks lie all over a map that is in no cache, and waiting for it is most of the work.
#[inline(always)]
fn prefetch(_value: *const f32) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unused_unsafe, reason = "newer compilers know that it is safe")]
    // SAFETY: a prefetch reads nothing and cannot fault, whatever the address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_value.cast());
    }
}

impl Patches {
    #[inline(always)]
    fn gather(&mut self, map: &Grid<f32>, pixels: &[[f32; 2]], subpixel: bool) {
        let (size, values) = (map.size(), map.values());
        let rounding = if subpixel { 0.5 } else { 0.0 };
        let cell = |[x, y]: [f32; 2]| {
            let column = ((x + rounding) as i32).clamp(0, size.width as i32 - 1);
            (column, ((y + rounding) as i32).clamp(0, size.height as i32 - 1))
        };
        for &pixel in pixels {
            let (column, row) = cell(pixel);
            let middle = values.as_ptr().wrapping_add(row as usize * size.width + column as usize);
            prefetch(middle.wrapping_sub(size.width));
            prefetch(middle);
            prefetch(middle.wrapping_add(size.width));
        }
        for (point, &[x, y]) in pixels.iter().enumerate().take(BLOCK) {
            let (column, row) = cell([x, y]);
            (self.shifts[0][point], self.shifts[1][point]) = (x - column as f32, y - row as f32);
            let columns = around(column as usize, size.width);
            for (down, row) in around(row as usize, size.height).into_iter().enumerate() {
                for (across, column) in columns.into_iter().enumerate() {
                    self.values[3 * down + across][point] = values[row * size.width + column];
                }
            }
        }
    }

    #[inline(always)]
    fn judge(&self, settings: Filter) -> [f32; BLOCK] {
        let mut depths = [0.0; BLOCK];
        for (point, depth) in depths.iter_mut().enumerate() {
            let known = |cell: usize| {
                let value = self.values[cell][point];
                if (value > 0.0) & (value < f32::INFINITY) { value } else { 0.0 }
            };
            let (a, b, c, d, e) = (known(0), known(1), known(2), known(3), known(4));
            let (f, g, h, i) = (known(5), known(6), known(7), known(8));
            let across = (c - a) + 2.0 * (f - d) + (i - g);
            let down = (g - a) + 2.0 * (h - b) + (i - c);
            let limit = settings.limit + settings.limit_per_depth * e;
            let (x, y) = (self.shifts[0][point], self.shifts[1][point]);
            // Not NaN or infinite, and for an exact position not outside the picture.
            let reach = if settings.subpixel { 0.5 } else { f32::MAX };
            let placed = (x.abs() <= reach) & (y.abs() <= reach);
            let kept = placed & ((across * across + down * down).sqrt() <= limit);

            let whole = a.min(b).min(c).min(d).min(e).min(f).min(g).min(h).min(i) > 0.0;
            let fitted = settings.subpixel & whole;
            let plane = (a + b + c + d + e + f + g + h + i) / 9.0 + (across * x + down * y) / 8.0;
            let value = if fitted & (plane > 0.0) { plane } else { e };
            *depth = if kept { value } else { 0.0 };
        }
        depths
    }
}
