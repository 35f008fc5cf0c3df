//! What stays put on a bench. The finder knows only bodies, and takes tubes and clamps for
//! instruments; but a bench's camera is fixed, so they look the same through most of the video.

use image::RgbImage;

use super::super::patch::Patch;
use super::super::view::View;
use crate::Result;
use crate::geometry::{Grid, Size, SourceFrame};
use crate::media::Input;
use crate::perceive::segment::tuning::scenery::*;

type Colours = [Grid<f32>; 3];

fn colours(image: &RgbImage, view: View) -> Colours {
    // The offset keeps the noise in dark cells from counting as a change.
    let level =
        |band: usize, x: usize, y: usize| f32::from(image[(x as u32, y as u32)][band]) + 32.0;
    [0, 1, 2].map(|band| view.average(Size::of(image), |x, y| level(band, x, y)).map(|it| it.ln()))
}

/// Frames from all over a bench's video. Any other video has none.
#[derive(Default)]
pub(in super::super) struct Scenery(Vec<Colours>);

impl Scenery {
    pub(super) fn of(input: &Input, side: usize) -> Result<Self> {
        let (view, mut samples) = (View::new(input.field(), side), Vec::new());
        for number in (0..SAMPLES).filter(|_| input.duration_s() >= LEAST_SECONDS) {
            let frame = (2 * number + 1) * input.times_s().len() / (2 * SAMPLES);
            let image = input.frame(SourceFrame(frame))?;
            if input.shows_tissue(&image) {
                return Ok(Self::default());
            }
            samples.push(colours(&image, view));
        }
        Ok(Self(samples))
    }

    pub(super) fn seen_in(&self, image: &RgbImage, view: View) -> Patch {
        let (size, mut matches) = (view.cells(), Grid::filled(view.cells(), [0.0; 3]));
        let own = self.0.first().map(|_| colours(image, view));
        for (number, (sample, own)) in self.0.iter().zip(own.iter().cycle()).enumerate() {
            let change = Grid::from_fn(size, |x, y| {
                own.iter()
                    .zip(sample)
                    .map(|(a, b)| (a[(x, y)] - b[(x, y)]).abs())
                    .fold(0.0, f32::max)
            });
            for (x, y, _) in change.pixels() {
                let around =
                    |at: usize, length: usize| [at.saturating_sub(1), at, (at + 1).min(length - 1)];
                let rows =
                    around(y, size.height).map(|y| around(x, size.width).map(|x| change[(x, y)]));
                matches[(x, y)][3 * number / SAMPLES] +=
                    f32::from(rows.as_flattened().iter().sum::<f32>() < 9.0 * SAME_COLOUR);
            }
        }
        // An instrument that rests for a while is elsewhere in some third of the video.
        matches.map(|thirds| {
            thirds.iter().sum::<f32>() > USUAL * SAMPLES as f32 && !thirds.contains(&0.0)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fixed_bar_is_scenery_and_one_that_moves_is_not() {
        let view = View::new(&Grid::filled(Size::new(128, 128), true), 512);
        let frame = |step: u32| {
            let is_bar = |x: u32, y: u32| x.abs_diff(100) < 4 || x < 60 && y.abs_diff(4 * step) < 6;
            RgbImage::from_fn(128, 128, |x, y| image::Rgb([if is_bar(x, y) { 20 } else { 200 }; 3]))
        };
        let scenery = Scenery((0..32).map(|step| colours(&frame(step), view)).collect());
        let seen = scenery.seen_in(&frame(10), view);
        assert_eq!([(100, 64), (30, 100), (30, 40)].map(|at| seen[at]), [true, true, false]);
        let resting = Scenery((0..32).map(|step| colours(&frame(step.max(18)), view)).collect());
        assert!(!resting.seen_in(&frame(18), view)[(30, 72)]);
        assert!(!Scenery::default().seen_in(&frame(10), view).values().contains(&true));
    }
}
