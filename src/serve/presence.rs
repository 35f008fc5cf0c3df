//! Where in a stretch each object is present, and where its mask deserves a look.

use serde::{Deserialize, Serialize};

use crate::geometry::{Grid, Scaling};
use crate::media::Clip;
use crate::scene::{Kind, Masks};

/// Masks are judged at this many pixels.
const PIXELS: usize = 160 * 120;
/// A mask within this many of those pixels of the picture's edge reaches it.
const RIM: f32 = 3.0;
/// A mask is doubted if from one timestep to the next its area changes by this factor,
const JUMP: f32 = 1.5;
/// and by this share of the picture, which a tip that comes into view stays below.
const LEAST_JUMP: f32 = 0.004;
/// A piece with this share of a mask's area is no speck.
const PIECE: f32 = 0.1;

/// Frames of the whole input, both ends included.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Presence {
    pub present: Vec<[usize; 2]>,
    pub doubtful: Vec<Doubt>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Doubt {
    frames: [usize; 2],
    reason: String,
}

impl Presence {
    /// It lasts until the next timestep, where another may go on from it.
    fn doubt(&mut self, frame: usize, reason: &str, stride: usize) {
        match self.doubtful.last_mut() {
            Some(last) if frame <= last.frames[1] + 1 => last.frames[1] = frame + stride - 1,
            _ => self
                .doubtful
                .push(Doubt { frames: [frame, frame + stride - 1], reason: reason.into() }),
        }
    }
}

/// Adds a window to each object's presence.
pub(super) fn add(objects: &mut Vec<Presence>, clip: &Clip, masks: &Masks) {
    objects.resize(masks.legend.len(), Presence::default());
    let size = Scaling::within(clip.size(), PIXELS).working;
    let field = clip.field.resized_nearest(size);
    let rim = Grid::from_fn(size, |x, y| {
        let steps = [[-RIM, 0.0], [RIM, 0.0], [0.0, -RIM], [0.0, RIM]];
        steps.iter().any(|[dx, dy]| field.nearest([x as f32 + dx, y as f32 + dy]) != Some(true))
    });
    let mut areas_before: Vec<Option<f32>> = vec![None; objects.len()];
    for (index, labels) in masks.frames.iter().enumerate() {
        let frame = clip.first_frame.0 + index;
        let pieces = labels.resized_nearest(size).components(|label| label != 0);
        for (label, (object, before)) in
            (1..=u8::MAX).zip(objects.iter_mut().zip(&mut areas_before))
        {
            let own = || pieces.iter().filter(move |piece| piece.label == label);
            let area = own().map(|piece| piece.area()).sum::<usize>() as f32;
            match object.present.last_mut() {
                _ if area == 0.0 => {}
                Some([_, last]) if *last + 1 >= frame => *last = frame,
                _ => object.present.push([frame, frame]),
            }
            // Between timesteps masks are only blended.
            if !index.is_multiple_of(clip.stride) {
                continue;
            }
            let has_jumped = before.replace(area).is_some_and(|before| {
                area.max(before) > JUMP * area.min(before)
                    && (area - before).abs() > LEAST_JUMP * size.area() as f32
            });
            let is_loose = masks.label(label).is_some_and(|it| it.kind == Kind::Instrument)
                && own().any(|piece| {
                    piece.area() as f32 > PIECE * area && !piece.pixels().any(|at| rim[at])
                });
            if has_jumped {
                object.doubt(frame, "its size jumps", clip.stride);
            } else if is_loose {
                object.doubt(frame, "a part is not joined to a shaft", clip.stride);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::{Size, SourceFrame};
    use crate::scene::Label;

    #[test]
    fn a_jump_and_a_loose_piece_are_doubted_and_a_steady_entry_is_not() {
        let size = Size::new(160, 120);
        let frame = |t: usize| {
            Grid::from_fn(size, |x, y| {
                let is_hook =
                    (10..16).contains(&y) && (x + 8 < 2 * t || t == 32 && (100..130).contains(&x));
                if is_hook { 1 } else { 2 * u8::from(y > if t < 14 { 100 } else { 60 }) }
            })
        };
        let legend = vec![Label::of_class("hook", 1), Label::of_class("liver", 2)];
        let masks = Masks { frames: (0..33).map(frame).collect(), legend };
        let (field, scaling) = (Grid::filled(size, true), Scaling::within(size, PIXELS));
        let clip = Clip {
            first_frame: SourceFrame(100),
            images: Vec::new(),
            stride: 4,
            field,
            scaling,
            continues: false,
        };
        let mut objects = Vec::new();
        add(&mut objects, &clip, &masks);
        let doubted = |it: &Presence| it.doubtful.iter().map(|it| it.frames).collect::<Vec<_>>();
        assert_eq!(
            (&objects[0].present, doubted(&objects[0])),
            (&vec![[105, 132]], vec![[132, 135]])
        );
        assert_eq!(
            (&objects[1].present, doubted(&objects[1])),
            (&vec![[100, 132]], vec![[116, 119]])
        );
    }
}
