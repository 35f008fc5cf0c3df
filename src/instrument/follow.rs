//! One instrument through a window: when it is in the picture, and which end is its tip.

use std::ops::Range;

use rayon::prelude::*;

use super::frame::Frame;
use super::shaft::{self, CrossSection};
use super::silhouette::Silhouette;
use super::stay::Stay;
use super::tuning::follow::*;
use super::{Trace, Video};
use crate::geometry::Pixel;
use crate::geometry::stats::{bell, robust_line};
use crate::scene::InstrumentState;

/// One frame's mask, and which way it points.
pub(super) struct View<'a> {
    pub shape: Silhouette<'a>,
    pub cuts: Vec<CrossSection>,
    /// Roughly along the shaft, toward the tip.
    pub heading: Pixel,
}

/// Its state in the picture in each frame. `trace` comes from the window before, and is left for
/// the next.
pub(super) fn follow(
    video: &Video,
    label: u8,
    has_jaws: bool,
    trace: &mut Trace,
) -> Vec<Option<InstrumentState>> {
    let frames = (0..video.masks.frames.len()).into_par_iter();
    let mut views: Vec<_> = frames.map(|frame| View::of(video.frame(frame), label)).collect();
    let (mut states, start, fps) = (vec![None; views.len()], trace.last, video.fps);
    orient(&mut views, start, fps);
    trace.usual.learn(&views, fps);
    for frames in stays(&views, start.is_some(), fps) {
        let (views, start) = (&views[frames.clone()], start.filter(|_| frames.start == 0));
        let stay = Stay { views, start, has_jaws, fps };
        for (slot, state) in
            states[frames].iter_mut().zip(stay.states(&mut trace.usual).unwrap_or_default())
        {
            *slot = Some(state);
        }
    }
    trace.last = states.last().copied().flatten();
    states
}

impl<'a> View<'a> {
    fn of(frame: Frame<'a>, label: u8) -> Option<Self> {
        let shape = Silhouette::of(frame, label)?;
        let inward = shape.entry.and_then(|entry| (shape.bar.centre - entry).try_normalize(0.5));
        let heading = inward.filter(|_| shape.bar.is_stubby()).unwrap_or(shape.bar.direction);
        Some(Self { heading, cuts: shaft::cuts(&shape), shape })
    }

    /// Points to the end that is farther from the border and thinner, the more the clearer that is.
    fn vote(&self) -> Pixel {
        let Self { shape, heading, cuts } = self;
        let room = |way: Pixel| {
            let end = shape.front(way);
            let inside = |step: &usize| shape.frame.in_field(end + way * *step as f32);
            (0..).step_by(4).take_while(inside).count() as f32 + 1.0
        };
        let (ahead, behind) = (room(*heading), room(-heading));
        let along =
            |cut: &CrossSection| (cut.middle - shape.bar.centre).dot(heading) / shape.bar.length;
        let widths: Vec<_> = cuts
            .iter()
            .filter(|cut| cut.is_whole)
            .map(|cut| (along(cut), cut.width.ln()))
            .collect();
        let thinning = robust_line(&widths).map_or(0.0, |line| -line.1.clamp(-0.5, 0.5));
        // The border says little about a shaft that comes from behind an organ.
        let bordering = if shape.entry.is_some() { 1.0 } else { 0.2 };
        heading * (bordering * (ahead - behind) / (ahead + behind) + thinning)
    }
}

/// Turns each heading toward the tip, by the vote of the frames around it.
fn orient(views: &mut [Option<View>], start: Option<InstrumentState>, fps: f32) {
    let vote = |view: &Option<View>| view.as_ref().map_or(Pixel::zeros(), View::vote);
    let mut votes: Vec<Pixel> = views.par_iter().map(vote).collect();
    // The window before counts as half a second of clear votes.
    votes[0] += start.map_or(Pixel::zeros(), |start| start.shaft.heading * 0.5 * fps);
    for (frame, view) in views.iter_mut().enumerate() {
        let weight = |other: usize| bell(other.abs_diff(frame) as f32, PORT_VOTE_S * fps);
        let way: Pixel = votes.iter().enumerate().map(|(n, vote)| vote * weight(n)).sum();
        if let Some(view) = view.as_mut().filter(|view| view.heading.dot(&way) < 0.0) {
            view.heading = -view.heading;
        }
    }
}

/// The stretches of frames in which the instrument is in the picture.
fn stays(views: &[Option<View>], continues: bool, fps: f32) -> Vec<Range<usize>> {
    let is_long = |view: &View| view.shape.bar.length > WELL_IN_VIEW * view.shape.frame.side();
    let mut present: Vec<bool> = views.iter().map(Option::is_some).collect();
    for gap in runs(&present, false) {
        let around = &views[gap.start.saturating_sub(1)..views.len().min(gap.end + 1)];
        let is_dropout =
            gap.len() as f32 <= DROPOUT_S * fps && around.iter().flatten().all(is_long);
        // With no mask after it, it may as well have been drawn out at speed.
        if is_dropout && (gap.start > 0 || continues) && gap.end < views.len() {
            present[gap].fill(true);
        }
    }
    runs(&present, true)
}

pub(super) fn runs(flags: &[bool], wanted: bool) -> Vec<Range<usize>> {
    let mut end = 0;
    let ranges = flags.chunk_by(|a, b| a == b).map(|run| {
        end += run.len();
        end - run.len()..end
    });
    ranges.filter(|range| flags[range.start] == wanted).collect()
}
