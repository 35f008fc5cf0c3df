//! A toolbar or text that is burnt over the picture. It keeps still when the camera moves.

use super::Clip;
use crate::geometry::{Grid, Scaling};

const CELLS: usize = 32 * 24;
/// Each cell is judged by this many pixels across and down, in this many frames.
const SAMPLES: [usize; 2] = [6, 5];
/// Compression changes a still pixel by up to this many levels.
const STILL: u8 = 10;
/// A cell holds graphics if this share of its pixels does, as under thin text.
const GRAPHIC_SHARE: f32 = 0.1;
/// The picture moves in a cell if this share of its pixels changes.
const MOVING_SHARE: f32 = 0.25;
/// More still cells than this are the scene itself, and so are any unless the rest moves.
const MOST_OVERLAY: f32 = 0.4;
const LEAST_MOVING: f32 = 0.7;

/// The cells of a coarse grid over the frame that hold an overlay. One is seen only while the
/// picture moves behind it, which is also when it matters.
pub(crate) fn find(clip: &Clip) -> Option<Grid<bool>> {
    let (cells, [side, count]) = (Scaling::within(clip.size(), CELLS), SAMPLES);
    let frames: Vec<_> =
        (0..count).map(|at| &clip.images[at * (clip.frames() - 1) / (count - 1)]).collect();
    // Each cell's shares of pixels that are still graphics, and that change.
    let shares = Grid::from_fn(cells.working, |x, y| {
        let offset = |step: usize| (step as f32 + 0.5) / side as f32 - 0.5;
        let spots =
            (0..side * side).map(|at| [x as f32 + offset(at % side), y as f32 + offset(at / side)]);
        let pixels = spots
            .filter_map(|at| clip.size().pixel_at(cells.to_input(at)))
            .filter(|&at| clip.field[at]);
        let (mut graphic, mut changing, mut all) = (0.0, 0.0, 0.0);
        for (x, y) in pixels {
            let colours = || frames.iter().map(|frame| frame[(x as u32, y as u32)].0);
            let first = frames[0][(x as u32, y as u32)].0;
            let is_still =
                colours().all(|it| (0..3).all(|band| it[band].abs_diff(first[band]) <= STILL));
            let [red, green, blue] = first.map(f32::from);
            let is_tissue =
                red >= green && red > 1.15 * blue && red < 245.0 || red.max(green).max(blue) < 32.0;
            (graphic, changing, all) = (
                graphic + f32::from(is_still && !is_tissue),
                changing + f32::from(!is_still),
                all + 1.0,
            );
        }
        (all > 0.0).then(|| (graphic / all, changing / all))
    });
    let (overlay, rest): (Vec<(f32, f32)>, Vec<_>) =
        shares.values().iter().flatten().partition(|it| it.0 >= GRAPHIC_SHARE);
    let share = overlay.len() as f32 / (overlay.len() + rest.len()) as f32;
    let moving = rest.iter().filter(|it| it.1 >= MOVING_SHARE).count() as f32 / rest.len() as f32;
    log::debug!(
        "still graphics lie in {share:.3} of the cells, and {moving:.2} of the others move"
    );
    let is_overlay = (0.01..=MOST_OVERLAY).contains(&share) && moving >= LEAST_MOVING;
    is_overlay.then(|| shares.map(|it| it.is_some_and(|it| it.0 >= GRAPHIC_SHARE)))
}
