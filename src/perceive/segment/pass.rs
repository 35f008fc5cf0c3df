//! One object's way through the key frames, in one direction.

use super::anchor::{Anchor, tidied};
use super::follow::Trail;
use super::step::{Recalled, Seen};
use super::tuning::follow::ANCHORS_RECALLED;
use super::tuning::pass::*;
use super::view::{Scores, View, likeness};
use crate::scene::Kind;

/// The oldest memory and pointer that SAM 2 has a position code for.
const OLDEST_MEMORY: usize = 6;
const OLDEST_POINTER: usize = 15;

pub(super) struct Pass {
    kind: Kind,
    /// In the order of the pass, each with its place among the window's frames.
    frames: Vec<(usize, usize)>,
    next: usize,
    anchors: Vec<(usize, Seen)>,
    /// `None` stands for an anchor, which is recalled as such and not also as a recent frame.
    steps: Vec<Option<Seen>>,
    /// Its last mask that was not empty.
    last: Scores,
    pub trail: Trail,
}

fn seen(anchor: &Anchor) -> Seen {
    Seen { mask: Some(anchor.scores.clone()), memory: anchor.memory.clone() }
}

impl Pass {
    /// There is an anchor. `start` is the object in the first frame, if that is settled.
    pub(super) fn new(
        kind: Kind,
        frames: Vec<(usize, usize)>,
        anchors: &[Anchor],
        start: Option<&Anchor>,
        view: View,
    ) -> Self {
        let first = frames.first().map_or(0, |it| it.1);
        let nearest = anchors.iter().min_by_key(|anchor| anchor.frame.abs_diff(first));
        let last = nearest.map_or_else(|| view.nothing(), |anchor| anchor.scores.clone());
        let is_prompted = nearest.is_some_and(|anchor| anchor.frame == first);
        let anchors = anchors.iter().map(|anchor| (anchor.frame, seen(anchor))).collect();
        let (steps, trail) = Default::default();
        let mut pass = Self { kind, frames, next: 0, anchors, steps, last, trail };
        match start.filter(|_| !is_prompted) {
            Some(start) => pass.record(start.scores.clone(), Some(seen(start))),
            None => pass.take_anchor(),
        }
        pass
    }

    /// Where it must be looked for next.
    pub(super) fn frame(&self) -> Option<usize> {
        self.frames.get(self.next).map(|it| it.1)
    }

    /// Those that it may yet be looked for in.
    pub(super) fn frames_left(&self) -> impl Iterator<Item = usize> {
        self.frames[self.next..].iter().map(|it| it.1)
    }

    /// Takes what SAM 2 found in that frame.
    pub(super) fn advance(&mut self, found: Seen, view: View) {
        self.record(found.mask.as_ref().map_or_else(|| view.nothing(), tidied), Some(found));
    }

    fn anchor_in(&self, frame: usize) -> Option<&Seen> {
        self.anchors.iter().find(|it| it.0 == frame).map(|it| &it.1)
    }

    fn take_anchor(&mut self) {
        if let Some(scores) = self.frame().and_then(|frame| self.anchor_in(frame)?.mask.clone()) {
            self.record(scores, None);
        }
    }

    fn record(&mut self, scores: Scores, step: Option<Seen>) {
        let is_away = |step: &Option<Seen>| step.as_ref().is_some_and(|it| it.mask.is_none());
        let gap = if is_away(&step) {
            let away = 1 + self.steps.iter().rev().take_while(|it| is_away(it)).count();
            1 + usize::from(away >= LONG_AWAY)
        } else {
            let steadiness = likeness(&std::mem::replace(&mut self.last, scores.clone()), &scores);
            let calm = CALM.iter().filter(|&&least| steadiness >= least).count();
            // The first mask has none before it to say how the tissue moves.
            let calm = if self.steps.is_empty() { 1 } else { calm };
            if self.kind == Kind::Instrument { 1 } else { 1 << calm }
        };
        self.trail.insert(self.frames[self.next].1, scores);
        self.steps.push(step);
        // Objects stop at the same frames where they can, so they share a batch and its flow.
        let is_stop = |&index: &usize| {
            let (place, frame) = self.frames[index];
            place.is_multiple_of(gap)
                || index + 1 == self.frames.len()
                || self.anchor_in(frame).is_some()
        };
        self.next = (self.next + 1..self.frames.len()).find(is_stop).unwrap_or(self.frames.len());
        self.take_anchor();
    }

    /// What to attend to in `frame`. `stride` is the frames in a timestep.
    pub(super) fn recalled(&self, frame: usize, stride: usize) -> Recalled<'_> {
        let backward = self.frames.first() > self.frames.last();
        let mut nearest: Vec<&(usize, Seen)> = self.anchors.iter().collect();
        nearest.sort_by_key(|anchor| anchor.0.abs_diff(frame));
        nearest.truncate(ANCHORS_RECALLED);
        let steps = || (1..).zip(self.steps.iter().rev());
        let recent = || steps().filter_map(|(age, step)| Some((age, step.as_ref()?)));

        let mut memories: Vec<_> = nearest.iter().map(|anchor| (0, &anchor.1)).collect();
        // While an object is away, how it last looked is worth more than further empty frames.
        let telling = recent().filter(|(age, step)| step.mask.is_some() || *age == 1);
        memories.extend(telling.take(STEPS_RECALLED).map(|(age, it)| (age.min(OLDEST_MEMORY), it)));

        let age = |at: usize| at.abs_diff(frame).div_ceil(stride).min(OLDEST_POINTER);
        let dated = nearest.iter().map(|&(at, it)| (*at, (age(*at), &it.memory.pointer[..])));
        let behind = dated.clone().filter(|(at, _)| (*at > frame) == backward);
        let mut pointers: Vec<_> = behind.map(|it| it.1).collect();
        let young = recent().take_while(|(age, _)| *age <= OLDEST_POINTER);
        pointers.extend(young.map(|(age, step)| (age, &step.memory.pointer[..])));
        if pointers.is_empty() {
            pointers.extend(dated.map(|it| it.1));
        }
        Recalled { memories, pointers, last: &self.last }
    }
}
