//! Masks for the frames between labelled ones, by optical flow from frame to frame.

use image::RgbImage;
use rayon::prelude::*;

use crate::geometry::{Grid, Scaling, Size};
use crate::perceive::flow::{self, Flow, Pyramid};

/// Spots are followed on a grid of this many cells.
const CELLS: usize = 320 * 240;
/// A difference in colour, summed over RGB, that noise and changing light explain.
const COLOUR_NOISE: f32 = 18.0;

/// Fills in the labels that are missing. There is one entry for each image, and some are given.
pub(super) fn fill(images: &[&RgbImage], labels: &[Option<Grid<u8>>]) -> Vec<Grid<u8>> {
    let pyramids: Vec<Pyramid> = images.par_iter().map(|image| Pyramid::new(image)).collect();
    let between = |from: usize, to: usize| flow::between(&pyramids[from], &pyramids[to]);
    // From each frame that lacks labels to the one before, and to the one after.
    let steps = |at: usize| {
        [at.checked_sub(1), Some(at + 1)].map(|to| {
            to.filter(|&to| to < images.len() && labels[at].is_none()).map(|to| between(at, to))
        })
    };
    let flows: Vec<[Option<Flow>; 2]> = (0..images.len()).into_par_iter().map(steps).collect();
    let size = Size::of(images[0]);
    let cells = Scaling::within(size, CELLS);
    let colour = |frame: usize, at: [f32; 2]| {
        size.pixel_at(at).map(|(x, y)| images[frame][(x as u32, y as u32)].0)
    };

    let carried = |frame: usize| {
        let ends = [
            (0..frame).rfind(|&it| labels[it].is_some()),
            (frame..labels.len()).find(|&it| labels[it].is_some()),
        ];
        // For each cell, the labelled frame that shows its spot best, and how far the spot lies off there.
        let origins = Grid::from_fn(cells.working, |x, y| {
            let start = cells.to_input([x as f32, y as f32]);
            let origin = |way: usize| {
                let (end, mut at) = (ends[way]?, start);
                for step in 0..end.abs_diff(frame) {
                    let [dx, dy] = flows[if way == 0 { frame - step } else { frame + step }][way]
                        .as_ref()?
                        .at(at);
                    at = [at[0] + dx, at[1] + dy];
                }
                // A spot that is hidden or out of view there looks different.
                let mismatch = colour(frame, start)
                    .zip(colour(end, at))
                    .map_or(6.0 * COLOUR_NOISE, |(a, b)| {
                        (0..3).map(|band| f32::from(a[band].abs_diff(b[band]))).sum()
                    });
                Some((
                    (mismatch + COLOUR_NOISE).powi(2) * end.abs_diff(frame) as f32,
                    end,
                    [at[0] - start[0], at[1] - start[1]],
                ))
            };
            [0, 1].into_iter().filter_map(origin).min_by(|a, b| a.0.total_cmp(&b.0))
        });
        Grid::from_fn(size, |x, y| {
            let origin = origins.nearest(cells.to_working([x as f32, y as f32])).flatten();
            let label = |(_, end, [dx, dy]): (f32, usize, [f32; 2])| {
                let inside = |at: f32, side: usize| at.clamp(0.0, side as f32 - 1.0);
                labels[end].as_ref()?.nearest([
                    inside(x as f32 + dx, size.width),
                    inside(y as f32 + dy, size.height),
                ])
            };
            origin.and_then(label).unwrap_or(0)
        })
    };
    (0..images.len())
        .into_par_iter()
        .map(|frame| labels[frame].clone().unwrap_or_else(|| carried(frame)))
        .collect()
}
