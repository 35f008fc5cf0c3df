//! Follows one object from key frame to key frame, forward and backward from its anchors.

use std::collections::BTreeMap;

use super::anchor::{Anchor, tidied};
use super::reel::Reel;
use super::sam::Memory;
use super::view::{Scores, area};
use crate::Result;
use crate::geometry::Grid;
use crate::perceive::networks::cache;

/// Attention costs in proportion to the memories. SAM 2 keeps every prompt and six recent frames,
/// but key frames are further apart, and these few cover twice its time.
pub(super) const ANCHORS_RECALLED: usize = 2;
const STEPS_RECALLED: usize = 3;
/// The oldest memory and pointer that SAM 2 has a position code for.
const OLDEST_MEMORY: usize = 6;
const OLDEST_POINTER: usize = 15;

/// One object's masks, by frame: the key frames, and those where it was prompted.
pub(super) type Trail = BTreeMap<usize, Scores>;

/// One frame that a pass has left behind.
struct Step {
    memory: Memory,
    present: bool,
}

/// Follows an object over `keys`, which ascend.
///
/// `anchors` may lie anywhere in the video. `start` is the object's mask in the first key frame,
/// if the window before has settled that.
pub(super) fn follow(
    reel: &mut Reel,
    keys: &[usize],
    anchors: &[Anchor],
    start: Option<&Scores>,
) -> Result<Trail> {
    let (Some(&first), Some(&last)) = (keys.first(), keys.last()) else { return Ok(Trail::new()) };
    let inside = anchors.iter().map(|anchor| anchor.frame).filter(|at| (first..=last).contains(at));
    let mut frames: Vec<usize> = keys.iter().copied().chain(inside.clone()).collect();
    frames.sort_unstable();
    frames.dedup();

    let mut key = reel.key.clone().text("trail").json(&frames);
    key = key.bytes(bytemuck::cast_slice(start.map_or(&[][..], Grid::values)));
    for anchor in anchors {
        key = key.json(&anchor.frame).bytes(bytemuck::cast_slice(&anchor.memory.cells));
        key = key.bytes(bytemuck::cast_slice(&anchor.memory.pointer));
    }
    let cells = reel.sam.view.cells();
    let cached = cache::get_floats(&reel.sam.context, &key);
    if let Some(values) = cached.filter(|values| values.len() == frames.len() * cells.area()) {
        let masks = values.chunks(cells.area()).map(|mask| Grid::new(cells, mask.to_vec()));
        return Ok(frames.into_iter().zip(masks).collect());
    }

    let carried = start.map(|scores| Anchor::from_mask(reel, first, scores.clone())).transpose()?;
    let carried = carried.flatten();
    let origin = if carried.is_some() { first } else { inside.min().unwrap_or(first) };
    let origin = frames.partition_point(|&frame| frame < origin);
    let mut trail = Trail::new();
    pass(reel, &frames[origin..], anchors, carried.as_ref(), &mut trail)?;
    if origin > 0 {
        let backward: Vec<usize> = frames[..=origin].iter().rev().copied().collect();
        pass(reel, &backward, anchors, None, &mut trail)?;
    }
    // An object that was away must come in anew, or it could claim to have been another all along.
    if start.is_some() && carried.is_none() && anchors.iter().all(|anchor| anchor.frame != first) {
        trail.insert(first, reel.sam.view.nothing());
    }
    let joined: Vec<&[f32]> = trail.values().map(Grid::values).collect();
    cache::put_floats(&reel.sam.context, &key, &joined.concat());
    Ok(trail)
}

/// Goes through `frames` in the order given, adding each one's mask to `trail`.
fn pass(
    reel: &mut Reel,
    frames: &[usize],
    anchors: &[Anchor],
    start: Option<&Anchor>,
    trail: &mut Trail,
) -> Result<()> {
    let backward = frames.first() > frames.last();
    // `None` stands for an anchor, which is recalled as such and not also as a recent frame.
    let mut steps: Vec<Option<Step>> = Vec::new();
    for (index, &frame) in frames.iter().enumerate() {
        if let Some(anchor) = anchors.iter().find(|anchor| anchor.frame == frame) {
            trail.insert(frame, anchor.scores.clone());
            steps.push(None);
            continue;
        }
        if let Some(start) = start.filter(|start| start.frame == frame) {
            trail.insert(frame, start.scores.clone());
            steps.push(Some(Step { memory: start.memory.clone(), present: true }));
            continue;
        }
        let features = reel.features(frame)?;
        let (memories, pointers) = recalled(frame, backward, reel.clip.stride, anchors, &steps);
        let found = reel.sam.find(&features, &memories, &pointers)?;
        let best = found.likeliest();
        let logits = Some(&best.logits).filter(|logits| found.present && area(logits) > 0);
        trail.insert(frame, logits.map_or_else(|| reel.sam.view.nothing(), tidied));
        if index + 1 < frames.len() {
            let cells = reel.sam.memorise(&features, logits, false)?;
            let memory = Memory { cells, pointer: best.pointer.clone() };
            steps.push(Some(Step { memory, present: logits.is_some() }));
        }
    }
    Ok(())
}

type Dated<'a> = Vec<(usize, &'a [f32])>;

/// The memories and the pointers to attend to in `frame`, each with its age.
fn recalled<'a>(
    frame: usize,
    backward: bool,
    stride: usize,
    anchors: &'a [Anchor],
    steps: &'a [Option<Step>],
) -> (Dated<'a>, Dated<'a>) {
    let mut nearest: Vec<&Anchor> = anchors.iter().collect();
    nearest.sort_by_key(|anchor| anchor.frame.abs_diff(frame));
    nearest.truncate(ANCHORS_RECALLED);
    let recent = || (1..).zip(steps.iter().rev()).filter_map(|(age, s)| Some((age, s.as_ref()?)));

    let mut memories: Dated = nearest.iter().map(|anchor| (0, &anchor.memory.cells[..])).collect();
    // While an object is away, how it last looked is worth more than further empty frames.
    let telling = recent().filter(|(age, step)| step.present || *age == 1).take(STEPS_RECALLED);
    memories.extend(telling.map(|(age, step)| (age.min(OLDEST_MEMORY), &step.memory.cells[..])));

    let dated = |anchor: &&'a Anchor| {
        let age = anchor.frame.abs_diff(frame).div_ceil(stride).min(OLDEST_POINTER);
        (age, &anchor.memory.pointer[..])
    };
    let behind = nearest.iter().filter(|anchor| (anchor.frame > frame) == backward);
    let mut pointers: Dated = behind.map(dated).collect();
    let young = recent().take_while(|(age, _)| *age <= OLDEST_POINTER);
    pointers.extend(young.map(|(age, step)| (age, &step.memory.pointer[..])));
    if pointers.is_empty() {
        pointers.extend(nearest.iter().map(dated));
    }
    (memories, pointers)
}
