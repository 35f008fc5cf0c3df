//! A recording from what a scene has stored.

use std::ops::Range;

use rayon::prelude::*;

use super::{Moment, Picture, Recording, Tip, Tool};
use crate::Result;
use crate::geometry::Rect;
use crate::instrument;
use crate::monitor::check_interrupt;
use crate::scene::{Kind, Scene};

impl Recording {
    /// `frames` are the scene's own, and not empty.
    pub(crate) fn of_scene(scene: &Scene, frames: Range<usize>) -> Result<Self> {
        let objects: Vec<_> =
            scene.objects().iter().filter(|it| it.kind == Kind::Instrument).collect();
        let tools =
            objects.iter().map(|it| Tool { name: it.name.clone(), tips: Vec::new() }).collect();
        let (fps, stride, content) = (scene.fps(), scene.stride(), scene.content());
        let seconds =
            [scene.frame_time_s(frames.start), scene.frame_time_s(frames.end - 1) + 1.0 / fps];
        let mut all =
            Self { moments: Vec::new(), tools, seconds, fps, focal: 1.0, units: scene.units() };
        let (mut next, mut level) = (frames.start, None);
        for (index, entry) in scene.manifest().windows.iter().enumerate() {
            let start = entry.span.first.0 * stride;
            let own = next.max(start)..frames.end.min(start + entry.frames);
            if own.is_empty() {
                continue;
            }
            check_interrupt()?;
            next = own.end;
            let (cameras, instruments) =
                (&scene.window(index)?.cameras, instrument::of_window(scene, index)?);
            let picture = |step: usize| {
                let image = scene.image(start + step * stride)?;
                Ok(image.map_or_else(Picture::default, |image| {
                    Picture::of(&image, shrunk(content, scene, image.width()))
                }))
            };
            let pictures =
                (0..cameras.len()).into_par_iter().map(picture).collect::<Result<Vec<_>>>()?;
            let (focal, depth) =
                (cameras[0].intrinsics.fx, *level.get_or_insert(entry.scene_depth));
            all.focal = focal / content.width as f32;
            for frame in own {
                // Cameras are stored for the timesteps alone.
                let (step, share) =
                    ((frame - start) / stride, ((frame - start) % stride) as f32 / stride as f32);
                let [before, after] = [step, step + 1].map(|step| {
                    let (step, number) =
                        (step.min(cameras.len() - 1), scene.manifest().first_frame.0 + frame);
                    Moment::new(
                        number,
                        scene.frame_time_s(frame),
                        entry.segment,
                        &cameras[step],
                        depth,
                        pictures[step],
                    )
                });
                let (eye, gaze) =
                    (before.eye.lerp(&after.eye, share), before.gaze.lerp(&after.gaze, share));
                all.moments.push(Moment { eye, gaze, ..before });
                for (tool, object) in all.tools.iter_mut().zip(&objects) {
                    let state = instruments
                        .iter()
                        .find(|it| it.object == object.id)
                        .and_then(|it| it.states[frame - start]);
                    tool.tips.push(state.map(|state| Tip::new(state, content, focal)));
                }
            }
        }
        Ok(all.vetted())
    }
}

/// A part of the input's picture, in a copy of that which is `width` wide.
fn shrunk(part: Rect, scene: &Scene, width: u32) -> Rect {
    let [x, y, width, height] =
        <[usize; 4]>::from(part).map(|it| it * width as usize / scene.size().width);
    Rect { x, y, width: width.max(1), height: height.max(1) }
}
