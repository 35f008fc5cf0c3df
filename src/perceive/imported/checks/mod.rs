//! Imported files describe the scene that the picture shows, so a wrong convention shows as a
//! contradiction. Each check looks at a sample of one window, and returns a warning that names the
//! likely cause. Most ask whether another reading of the file fits far better.

pub(crate) mod cameras;
pub(crate) mod depth;
pub(crate) mod masks;
#[cfg(test)]
mod tests;
pub(crate) mod tracks;

use crate::geometry::{Grid, Rect, Scaling, Size};
use crate::media::Clip;

/// Pictures and maps are compared on a grid of about this many cells.
const CELLS: usize = 80 * 60;
/// Another reading wins if its edges lie on the picture's this many times as well.
const CLEARLY_BETTER: f32 = 1.5;

/// Where a picture lies once it is scaled to fit a `canvas`: in its middle, or at its top left.
pub(super) fn fitted(picture: Size, canvas: Size, is_centred: bool) -> Rect {
    let scale = (canvas.width as f32 / picture.width as f32)
        .min(canvas.height as f32 / picture.height as f32);
    let side =
        |length: usize, most: usize| ((length as f32 * scale).round() as usize).clamp(1, most);
    let (width, height) = (side(picture.width, canvas.width), side(picture.height, canvas.height));
    let margin = |spare: usize| usize::from(is_centred) * spare / 2;
    Rect { x: margin(canvas.width - width), y: margin(canvas.height - height), width, height }
}

/// The first, the middle and the last frame.
fn sampled_frames(clip: &Clip) -> [usize; 3] {
    [0, clip.frames() / 2, clip.frames() - 1]
}

fn coarse_size(clip: &Clip) -> Size {
    Scaling::within(clip.size(), CELLS).working
}

/// A frame's colours on the coarse grid; `None` on the border.
fn colours(clip: &Clip, frame: usize) -> Grid<Option<[f32; 3]>> {
    let cells = Scaling { input: clip.size(), working: coarse_size(clip) };
    Grid::from_fn(cells.working, |x, y| {
        let (x, y) = clip
            .size()
            .pixel_at(cells.to_input([x as f32, y as f32]))
            .filter(|&at| clip.field[at])?;
        Some(clip.images[frame][(x as u32, y as u32)].0.map(f32::from))
    })
}

/// How much each cell's neighbours differ, across and down; `None` where one is unknown.
fn edges<T: Copy>(grid: &Grid<Option<T>>, difference: impl Fn(T, T) -> f32) -> Grid<Option<f32>> {
    Grid::from_fn(grid.size(), |x, y| {
        let at = |dx: f32, dy: f32| grid.nearest([x as f32 + dx, y as f32 + dy]).flatten();
        Some(difference(at(-1.0, 0.0)?, at(1.0, 0.0)?) + difference(at(0.0, -1.0)?, at(0.0, 1.0)?))
    })
}

/// Where in the picture a place of a map belongs: a factor and an offset for each axis, on places
/// from 0 to 1.
type Placement = [[f32; 2]; 2];

const MIRRORED: [(&str, Placement); 3] = [
    ("mirrored", [[-1.0, 1.0], [1.0, 0.0]]),
    ("upside down", [[1.0, 0.0], [-1.0, 1.0]]),
    ("turned by half a turn", [[-1.0, 1.0], [-1.0, 1.0]]),
];

/// The placement under which a map's edges lie clearly better on the picture's than as it is.
fn better_placement<'a>(
    clip: &Clip,
    edges_in: impl Fn(usize) -> Grid<Option<f32>>,
    others: &[(&'a str, Placement)],
) -> Option<&'a str> {
    let change = |a: [f32; 3], b: [f32; 3]| {
        (0..3).map(|band| (a[band] - b[band]).abs()).sum::<f32>().min(150.0)
    };
    let frames =
        sampled_frames(clip).map(|frame| (edges_in(frame), edges(&colours(clip, frame), change)));
    let Size { width, height } = coarse_size(clip);
    let usual = crate::geometry::stats::median(
        frames.iter().flat_map(|it| it.1.values()).flatten().copied(),
    )?;
    // How far the picture's change under the map's edges exceeds its usual one.
    let fit = |[across, down]: Placement| {
        let (mut sum, mut total, mut count) = (0.0, 0.0, 0);
        for (own, picture) in &frames {
            for (x, y, weight) in
                own.pixels().filter_map(|(x, y, it)| Some((x, y, it.filter(|&it| it > 0.0)?)))
            {
                let place = |at: usize, side: usize, [factor, offset]: [f32; 2]| {
                    (at as f32 + 0.5) * factor + offset * side as f32 - 0.5
                };
                if let Some(change) =
                    picture.nearest([place(x, width, across), place(y, height, down)]).flatten()
                {
                    (sum, total, count) = (sum + weight * change, total + weight, count + 1);
                }
            }
        }
        (count >= 150).then(|| sum / total / usual.max(4.0))
    };
    let as_it_is = fit([[1.0, 0.0]; 2])?;
    let (name, best) = others
        .iter()
        .filter_map(|it| Some((it.0, fit(it.1)?)))
        .max_by(|a, b| a.1.total_cmp(&b.1))?;
    log::debug!("edges fit by {as_it_is:.2} as they are, and by {best:.2} if {name}");
    (best > CLEARLY_BETTER * as_it_is.max(1.3)).then_some(name)
}
