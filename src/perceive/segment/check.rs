//! Tries a segmentation model on the phantom, whose masks are known.

use super::anchor::Clicks;
use super::classes::Classes;
use super::frame_buffer::FrameBuffer;
use super::prompted::Prompted;
use super::prompts::Target;
use super::sam::{DEFAULT_MODEL, Sam};
use crate::Result;
use crate::geometry::{Grid, Size};
use crate::media::Clip;
use crate::perceive::networks::{Check, Model, Task};
use crate::perceive::{Context, Segmenter};
use crate::phantom::{Phantom, PhantomOptions};
use crate::scene::{Kind, Masks};

/// Four timesteps from the middle of the story, where the grasper pulls.
const FRAMES: std::ops::Range<usize> = 32..45;

pub(crate) fn check(model: &Model, context: &Context) -> Result<Check> {
    let options = PhantomOptions { size: Size::new(320, 280), ..PhantomOptions::default() };
    let phantom = Phantom::new(&options);
    let (mut clip, mut truth) = (phantom.clip(), phantom.perceived(false).0);
    clip.images = clip.images[FRAMES].to_vec();
    truth.frames = truth.frames[FRAMES].to_vec();
    match model.manifest().task {
        Some(Task::VideoSegmentation) => check_following(model, context, &clip, &truth),
        _ => check_classes(model, context, &clip, &truth),
    }
}

/// Prompts the largest instrument with its box, and compares the last frame's mask.
fn check_following(model: &Model, context: &Context, clip: &Clip, truth: &Masks) -> Result<Check> {
    let (first, last) = (&truth.frames[0], clip.frames() - 1);
    let area = |label: &u8| first.values().iter().filter(|&value| value == label).count();
    let label = (1..=u8::MAX).filter(|&l| truth.is_instrument(l)).max_by_key(area).unwrap_or(0);
    let bounds = first.bounds(|value| value == label).map(|rect| {
        let [x, y, width, height] = <[usize; 4]>::from(rect).map(|number| number as f32);
        [[x, y], [x + width - 1.0, y + height - 1.0]]
    });
    let prompts = [(clip.first_frame.0, Clicks { bounds, ..Clicks::default() })].into();
    let (name, class) = ("grasper".into(), "Grasper".into());
    let targets = vec![Target { name, class, kind: Kind::Instrument, diameter_mm: None, prompts }];
    let sam = Sam::new(model.clone(), context)?;
    let found = Prompted { sam, input: None, targets }.segment(clip, None)?;

    let pairs = || found.frames[last].values().iter().zip(truth.frames[last].values());
    let both = pairs().filter(|&(&ours, &real)| ours == 1 && real == label).count();
    let either = pairs().filter(|&(&ours, &real)| ours == 1 || real == label).count();
    let error = 1.0 - both as f64 / either.max(1) as f64;
    Ok(Check { metric: "1 - IoU", error, limit: 0.3, frames: clip.timestep_frames().len() })
}

/// No model knows the phantom's organs by name, so it is scored on telling them apart.
fn check_classes(model: &Model, context: &Context, clip: &Clip, truth: &Masks) -> Result<Check> {
    let mut sam = Sam::new(Model::find(DEFAULT_MODEL)?, context)?;
    let mut classes = Classes::open(model.clone(), &sam)?;
    let mut buffer = FrameBuffer::new(&mut sam, clip, None);
    let view = buffer.sam.view;
    let mut counts = vec![[0_u32; 256]; truth.legend.len()];
    for frame in clip.timestep_frames() {
        let things = classes.things(&mut buffer, clip.first_frame.0 + frame)?;
        let label =
            |x, y| things.iter().rfind(|it| it.scores[(x, y)] > 0.0).map_or(0, |it| it.label);
        for (x, y, label) in Grid::from_fn(view.cells(), label).pixels() {
            let pixel = view.to_pixel([x as f32, y as f32]);
            if let Some(body) = truth.frames[frame].nearest(pixel).filter(|&body| body > 0) {
                counts[usize::from(body) - 1][usize::from(label)] += 1;
            }
        }
    }
    let frames = clip.timestep_frames().len();
    Ok(Check { metric: "confusion", error: confusion(&counts), limit: 0.65, frames })
}

/// The mean share of a body that is lost when each class goes to the body that it covers most of.
/// `counts` has each body's cells by class. Among four bodies, chance gives 0.75.
fn confusion(counts: &[[u32; 256]]) -> f64 {
    let totals = counts.iter().map(|body| (body, f64::from(body.iter().sum::<u32>())));
    let seen: Vec<_> = totals.filter(|(_, total)| *total > 0.0).collect();
    let best_share = |class: usize| {
        seen.iter().map(|(body, total)| f64::from(body[class]) / total).fold(0.0, f64::max)
    };
    1.0 - (0..256).map(best_share).sum::<f64>() / seen.len().max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_class_for_everything_is_chance_however_small_the_instrument() {
        let body =
            |class: usize, cells| std::array::from_fn(|own| if own == class { cells } else { 0 });
        assert_eq!(confusion(&[body(1, 900), body(1, 10), body(1, 0)]), 0.5);
        assert_eq!(confusion(&[body(7, 900), body(2, 10)]), 0.0);
    }
}
