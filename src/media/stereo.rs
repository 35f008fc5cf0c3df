//! Recordings that hold both eyes' pictures in each frame.

use image::{RgbImage, imageops};
use serde::Serialize;

use crate::geometry::{Grid, Size};

/// Each half is compared at this size.
const HALF: Size = Size::new(64, 48);
/// The eyes' pictures lie up to this many of those pixels apart.
const MOST_DISPARITY: usize = 9;
/// Two eyes' detail correlates by this much more than it does a few rows off.
const LEAST_LIKENESS: f32 = 0.35;
/// Darker pixels are a border, which both halves of a single picture may share.
const LIT: f32 = 24.0;

/// The half of each frame to read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
pub(crate) enum Eye {
    Left,
    Right,
    Top,
    Bottom,
}

impl Eye {
    /// How many eyes a frame has across and down.
    fn layout(self) -> [usize; 2] {
        if matches!(self, Self::Left | Self::Right) { [2, 1] } else { [1, 2] }
    }

    pub(super) fn half_of(self, whole: Size) -> Size {
        let [across, down] = self.layout();
        Size::new(whole.width / across, whole.height / down)
    }

    pub(super) fn whole_of(self, half: Size) -> Size {
        let [across, down] = self.layout();
        Size::new(half.width * across, half.height * down)
    }

    pub(super) fn cut(self, whole: &RgbImage) -> RgbImage {
        let Size { width, height } = self.half_of(Size::of(whole));
        let (x, y) = (
            u32::from(self == Self::Right) * width as u32,
            u32::from(self == Self::Bottom) * height as u32,
        );
        imageops::crop_imm(whole, x, y, width as u32, height as u32).to_image()
    }
}

/// The two eyes, if most of these frames show the same picture twice.
pub(super) fn eyes_in(frames: &[RgbImage]) -> Option<[Eye; 2]> {
    let is_stereo = |&[first, second]: &[Eye; 2]| {
        let likeness = |frame: &RgbImage| {
            let size = first.whole_of(HALF);
            let Ok(small) = super::images::resize(frame, size) else { return 0.0 };
            let [a, b] = [first, second].map(|eye| detail(&eye.cut(&small)));
            let best = |a, b, down| {
                (0..=2 * MOST_DISPARITY)
                    .map(|right| correlation(a, b, right, down))
                    .fold(0.0, f32::max)
            };
            // The eyes are seldom quite level. Stripes and a regular texture match farther off too.
            let level = (0..=2).map(|down| best(&a, &b, down).max(best(&b, &a, down)));
            level.fold(0.0, f32::max) - best(&a, &b, 7).max(best(&b, &a, 7))
        };
        let likenesses: Vec<f32> = frames.iter().step_by(3).map(likeness).collect();
        log::debug!("likeness of the {first:?} and {second:?} halves: {likenesses:.2?}");
        2 * likenesses.iter().filter(|&&it| it > LEAST_LIKENESS).count() > likenesses.len()
    };
    [[Eye::Left, Eye::Right], [Eye::Top, Eye::Bottom]].into_iter().find(is_stereo)
}

/// Each pixel against its surroundings, limited so that no highlight decides.
fn detail(image: &RgbImage) -> Grid<f32> {
    let grey = Grid::from_fn(HALF, |x, y| {
        image[(x as u32, y as u32)].0.map(f32::from).iter().sum::<f32>() / 3.0
    });
    Grid::from_fn(HALF, |x, y| {
        let around = [[-2.0, 0.0], [2.0, 0.0], [0.0, -2.0], [0.0, 2.0]];
        let around =
            around.map(|[dx, dy]| grey.nearest([x as f32 + dx, y as f32 + dy]).unwrap_or(0.0));
        let is_lit = around.iter().all(|&level| level > LIT);
        if is_lit {
            (grey[(x, y)] - around.iter().sum::<f32>() / 4.0).clamp(-12.0, 12.0)
        } else {
            0.0
        }
    })
}

/// With `b` moved by `right - MOST_DISPARITY` and by `down`.
fn correlation(a: &Grid<f32>, b: &Grid<f32>, right: usize, down: usize) -> f32 {
    let mut sums = [0.0; 3];
    for y in 0..HALF.height - down {
        let row = &a.row(y)[MOST_DISPARITY..HALF.width - MOST_DISPARITY];
        for (a, b) in row.iter().zip(&b.row(y + down)[right..]) {
            sums = [sums[0] + a * b, sums[1] + a * a, sums[2] + b * b];
        }
    }
    sums[0] / (sums[1] * sums[2]).sqrt().max(1.0)
}
