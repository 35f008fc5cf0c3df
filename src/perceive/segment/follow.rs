//! Follows objects from key frame to key frame, forward and backward from their anchors.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;

use super::anchor::Anchor;
use super::frame_buffer::FrameBuffer;
use super::paint::fill;
use super::pass::Pass;
use super::view::{Scores, area};
use crate::Result;
use crate::geometry::Grid;
use crate::monitor::progress;
use crate::perceive::networks::cache::{self, Key};
use crate::scene::Kind;

/// One object's masks, by frame: the key frames, and those where it was prompted.
pub(super) type Trail = BTreeMap<usize, Scores>;

/// An object to follow.
pub(super) struct Known {
    pub kind: Kind,
    /// At least one, anywhere in the video.
    pub anchors: Vec<Anchor>,
    /// Its mask in the first key frame, if the window before has settled that.
    pub start: Option<Scores>,
}

impl Known {
    /// The keys, and its prompted frames among them.
    fn frames(&self, keys: &[usize]) -> Vec<usize> {
        let inside = |at: &usize| keys.first() <= Some(at) && Some(at) <= keys.last();
        let mut frames: Vec<usize> =
            self.anchors.iter().map(|it| it.frame).filter(inside).collect();
        frames.extend(keys);
        frames.sort_unstable();
        frames.dedup();
        frames
    }

    fn key(&self, buffer: &FrameBuffer, frames: &[usize]) -> Key {
        let mut key = buffer.key.clone().text("trail").json(&(frames, self.kind));
        key = key.bytes(bytemuck::cast_slice(self.start.as_ref().map_or(&[][..], Grid::values)));
        for anchor in &self.anchors {
            key = key.json(&anchor.frame).bytes(bytemuck::cast_slice(&anchor.memory.cells));
            key = key.bytes(bytemuck::cast_slice(&anchor.memory.pointer));
        }
        key
    }

    fn cached(&self, buffer: &FrameBuffer, frames: &[usize]) -> Option<Trail> {
        let (values, cells) = (
            cache::get_floats(&buffer.sam.context, &self.key(buffer, frames))?,
            buffer.sam.view.cells(),
        );
        let masks = values.chunks(cells.area()).map(|mask| Grid::new(cells, mask.to_vec()));
        (values.len() == frames.len() * cells.area())
            .then(|| frames.iter().copied().zip(masks).collect())
    }

    /// Forward and backward, from where the window before left it or else from its first prompt.
    fn passes(&self, buffer: &mut FrameBuffer, frames: &[usize]) -> Result<[Pass; 2]> {
        let carried = self.start.clone().map(|scores| Anchor::from_mask(buffer, frames[0], scores));
        let carried = carried.transpose()?.flatten();
        let is_origin =
            |frame: &usize| carried.is_some() || self.anchors.iter().any(|it| it.frame == *frame);
        let origin = frames.iter().position(is_origin).unwrap_or(0);
        let placed = || frames.iter().copied().enumerate();
        let pass =
            |frames, start| Pass::new(self.kind, frames, &self.anchors, start, buffer.sam.view);
        let forward = pass(placed().skip(origin).collect(), carried.as_ref());
        let earlier = placed().take(if origin > 0 { origin + 1 } else { 0 });
        Ok([forward, pass(earlier.rev().collect(), None)])
    }
}

/// Follows objects over `keys`, which ascend. There must be one.
pub(super) fn follow(
    buffer: &mut FrameBuffer,
    keys: &[usize],
    objects: &[Known],
) -> Result<Vec<Trail>> {
    let frames: Vec<Vec<usize>> = objects.iter().map(|object| object.frames(keys)).collect();
    let (mut trails, mut missing, mut passes) = (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
    for (index, (object, frames)) in objects.iter().zip(&frames).enumerate() {
        let cached = object.cached(buffer, frames);
        if cached.is_none() {
            missing.push(index);
            passes
                .iter_mut()
                .zip(object.passes(buffer, frames)?)
                .for_each(|(all, it)| all.push(it));
        }
        trails.push(cached.unwrap_or_default());
    }
    sweep(buffer, &mut passes)?;
    let [forward, backward] = passes;
    let joined = |(forward, backward): (Pass, Pass)| {
        backward.trail.into_iter().chain(forward.trail).collect()
    };
    let mut found: Vec<Trail> = forward.into_iter().zip(backward).map(joined).collect();
    for (&index, trail) in missing.iter().zip(&mut found) {
        let Known { anchors, start, .. } = &objects[index];
        // An object that was away must come in anew, or it could claim to have been another all along.
        if start.as_ref().is_some_and(|it| area(it) == 0)
            && anchors.iter().all(|it| it.frame != keys[0])
        {
            trail.insert(keys[0], buffer.sam.view.nothing());
        }
    }
    fill(buffer.clip, buffer.sam.view, keys, &mut found);
    for (index, trail) in missing.into_iter().zip(found) {
        // The plain graphs give slightly other masks, which a later run should not take for its own.
        if !buffer.sam.step_has_failed.load(Relaxed) {
            let joined: Vec<&[f32]> = trail.values().map(Grid::values).collect();
            let key = objects[index].key(buffer, &frames[index]);
            cache::put_floats(&buffer.sam.context, &key, &joined.concat());
        }
        trails[index] = trail;
    }
    Ok(trails)
}

/// Takes the forward passes through their frames together, and then the backward ones.
fn sweep(buffer: &mut FrameBuffer, passes: &mut [Vec<Pass>; 2]) -> Result<()> {
    let [forward, backward] = passes
        .each_ref()
        .map(|all| all.iter().flat_map(Pass::frames_left).collect::<BTreeSet<_>>());
    let frames: Vec<usize> = forward
        .iter()
        .chain(backward.iter().rev().filter(|it| !forward.contains(it)))
        .copied()
        .collect();
    let (bar, stride) =
        (progress("following objects", forward.len() + backward.len()), buffer.clip.stride);
    buffer.encode_during(frames, |sam, features| {
        for (passes, is_backward) in passes.iter_mut().zip([false, true]) {
            let order = |frame: &usize| if is_backward { usize::MAX - frame } else { *frame };
            while let Some(frame) = passes.iter().filter_map(Pass::frame).min_by_key(order) {
                let mut here: Vec<_> =
                    passes.iter_mut().filter(|it| it.frame() == Some(frame)).collect();
                let recalled: Vec<_> = here.iter().map(|it| it.recalled(frame, stride)).collect();
                let found = sam.step(&*features(frame)?, &recalled)?;
                here.iter_mut().zip(found).for_each(|(pass, seen)| pass.advance(seen, sam.view));
                bar.inc(1);
            }
        }
        Ok(())
    })
}
