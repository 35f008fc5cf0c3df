//! Tries a segmentation model on the phantom, whose masks are known.

use super::anchor::Clicks;
use super::classes::ClassModel;
use super::prompted::Prompted;
use super::prompts::Target;
use super::sam::Sam;
use super::view::View;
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
    let targets = vec![Target { name, class, kind: Kind::Instrument, prompts }];
    let sam = Sam::new(model.clone(), &clip.field, context)?;
    let found = Prompted { sam, input: None, targets }.segment(clip, None)?;

    let pairs = || found.frames[last].values().iter().zip(truth.frames[last].values());
    let both = pairs().filter(|&(&ours, &real)| ours == 1 && real == label).count();
    let either = pairs().filter(|&(&ours, &real)| ours == 1 || real == label).count();
    let error = 1.0 - both as f64 / either.max(1) as f64;
    Ok(Check { metric: "1 - IoU", error, limit: 0.3, frames: clip.timestep_frames().len() })
}

/// No model knows the phantom's organs, so only instrument against not instrument is scored.
fn check_classes(model: &Model, context: &Context, clip: &Clip, truth: &Masks) -> Result<Check> {
    let mut classes = ClassModel::open(model.clone(), context)?;
    let view = View::new(&clip.field, 512);
    let (mut wrong, mut cells) = (0, 0);
    for frame in clip.timestep_frames() {
        let labels: Grid<u8> = classes.classify(&clip.images[frame], view)?;
        let ours = Masks { frames: Vec::new(), legend: classes.legend.clone() };
        for (x, y, label) in labels.pixels() {
            let pixel = view.to_pixel([x as f32, y as f32]);
            if let Some(real) = truth.frames[frame].nearest(pixel).filter(|&real| real > 0) {
                wrong += usize::from(ours.is_instrument(label) != truth.is_instrument(real));
                cells += 1;
            }
        }
    }
    let (error, frames) = (wrong as f64 / f64::from(cells.max(1)), clip.timestep_frames().len());
    Ok(Check { metric: "share of the wrong kind", error, limit: 0.2, frames })
}
