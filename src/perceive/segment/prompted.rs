//! Masks from the user's named clicks and boxes.

use super::anchor::Anchor;
use super::competing::{Followed, settle};
use super::follow::{Known, follow};
use super::frame_buffer::FrameBuffer;
use super::paint::paint;
use super::patch::{self, Field};
use super::port::{are_apart, keep_to_port};
use super::prompts::{Target, legend};
use super::sam::Sam;
use super::sorting;
use super::tuning::follow::ANCHORS_RECALLED;
use super::view::Scores;
use crate::Result;
use crate::geometry::Grid;
use crate::instrument::untangle;
use crate::media::{Clip, Input};

use crate::perceive::{Segmented, Segmenter};
use crate::scene::{Kind, Masks};

/// A click that SAM 2 leaves out is given this radius, in working pixels.
const CLICK_RADIUS: i32 = 4;

pub(super) struct Prompted {
    pub sam: Sam,
    /// Needed only for prompts outside the window.
    pub input: Option<Input>,
    pub targets: Vec<Target>,
}

impl Segmenter for Prompted {
    fn describe(&self) -> String {
        format!("{} from prompts", self.sam.describe())
    }

    fn segment(&mut self, clip: &Clip, previous: Option<&Segmented>) -> Result<Masks> {
        let mut buffer = FrameBuffer::new(&mut self.sam, clip, self.input.as_ref());
        let before = labels_before(clip, previous);
        let all: Vec<usize> = (0..self.targets.len()).collect();
        let mut objects = follow_targets(&mut buffer, &self.targets, &all, before)?;
        let (view, field) = (buffer.sam.view, Field::new(&clip.field, buffer.sam.view));
        for (object, target) in
            objects.iter_mut().zip(&self.targets).filter(|it| it.1.kind == Kind::Instrument)
        {
            let carried = || {
                sorting::port(before.map(|it| patch::of(&view.scores_of(it, object.label))), &field)
            };
            if let Some(port) =
                sorting::clicked_port(&object.trail, target, view, &field).or_else(carried)
            {
                sorting::erase_strangers(&mut object.trail, port, &field);
            }
        }
        let mut masks = masks_of(&buffer, &self.targets, objects);
        for (label, target) in (1..=u8::MAX).zip(&self.targets) {
            for frame in claim_clicks(&mut masks.frames, clip, target, label) {
                buffer.sam.context.monitor.warn(format!(
                    "SAM 2's mask of {:?} misses one of its clicks in frame {frame}; \
                     add more points or a box there",
                    target.name
                ));
            }
        }
        Ok(masks)
    }
}

/// The labels of the clip's first frame, if the window before has them.
pub(super) fn labels_before<'a>(
    clip: &Clip,
    previous: Option<&'a Segmented>,
) -> Option<&'a Grid<u8>> {
    previous.filter(|_| clip.continues).map(|previous| &previous.labels)
}

/// The anchors of `targets[index]` in the window, or else the nearest ones outside it.
fn anchors_of(buffer: &mut FrameBuffer, targets: &[Target], index: usize) -> Result<Vec<Anchor>> {
    let target = &targets[index];
    // Prompts in other windows carry an identity across a cut or an absence.
    let (first, last) = (buffer.first(), buffer.first() + buffer.clip.frames() - 1);
    let gap = |frame: usize| first.saturating_sub(frame) + frame.saturating_sub(last);
    let mut frames: Vec<usize> = target.prompts.keys().copied().collect();
    frames.sort_by_key(|&frame| gap(frame));
    frames.truncate(frames.partition_point(|&frame| gap(frame) == 0).max(ANCHORS_RECALLED));

    let anchor = |frame: usize| {
        let competing = competing_clicks(targets, index, frame);
        Anchor::from_clicks(buffer, frame, &target.prompts[&frame], &competing)
    };
    frames.into_iter().map(anchor).collect()
}

/// Where `targets[index]` seems to be in one frame, from its prompts alone.
pub(super) fn glimpse(
    buffer: &mut FrameBuffer,
    targets: &[Target],
    index: usize,
    frame: usize,
) -> Result<Scores> {
    let known = Known {
        kind: targets[index].kind,
        anchors: anchors_of(buffer, targets, index)?,
        start: None,
    };
    let seen = follow(buffer, &[frame], std::slice::from_ref(&known))?.remove(0).remove(&frame);
    let field = Field::new(&buffer.clip.field, buffer.sam.view);
    let is_stranger = |seen: &Scores| {
        let is_apart =
            |anchor: &Anchor| are_apart(&patch::of(&anchor.scores), &patch::of(seen), &field);
        known.kind == Kind::Instrument && known.anchors.iter().all(is_apart)
    };
    let seen = seen.filter(|seen| !is_stranger(seen));
    Ok(seen.unwrap_or_else(|| buffer.sam.view.nothing()))
}

/// Follows the targets with these indices through the window.
pub(super) fn follow_targets(
    buffer: &mut FrameBuffer,
    targets: &[Target],
    indices: &[usize],
    before: Option<&Grid<u8>>,
) -> Result<Vec<Followed>> {
    let know = |&index: &usize| {
        let start = before.map(|labels| buffer.sam.view.scores_of(labels, index as u8 + 1));
        Ok(Known { kind: targets[index].kind, anchors: anchors_of(buffer, targets, index)?, start })
    };
    let known = indices.iter().map(know).collect::<Result<Vec<_>>>()?;
    let field = Field::new(&buffer.clip.field, buffer.sam.view);
    let followed = |(&index, trail): (&usize, _)| {
        let Target { kind, prompts, .. } = &targets[index];
        let mut object = Followed {
            label: index as u8 + 1,
            kind: *kind,
            trail,
            prompted: prompts.keys().copied().collect(),
        };
        if object.kind == Kind::Instrument {
            keep_to_port(&mut object, &field);
        }
        object
    };
    Ok(indices.iter().zip(follow(buffer, &buffer.keys.clone(), &known)?).map(followed).collect())
}

/// Other objects' clicks in this frame. Instruments are painted over tissue, so tissue may cover them.
pub(super) fn competing_clicks(targets: &[Target], index: usize, frame: usize) -> Vec<[f32; 2]> {
    let competes = |&(other, target): &(usize, &Target)| {
        other != index && (targets[index].kind == Kind::Instrument || target.kind == Kind::Tissue)
    };
    let competing = targets.iter().enumerate().filter(competes);
    let clicks = competing.filter_map(|(_, target)| target.prompts.get(&frame));
    clicks.flat_map(|clicks| clicks.inside.iter().copied()).collect()
}

pub(super) fn masks_of(
    buffer: &FrameBuffer,
    targets: &[Target],
    mut objects: Vec<Followed>,
) -> Masks {
    settle(&mut objects, &buffer.keys);
    let frames = paint(buffer.clip, buffer.sam.view, &buffer.keys, &objects);
    let mut masks = Masks { frames, legend: legend(targets) };
    untangle(&mut masks);
    masks
}

/// Gives an object the pixels that were clicked for it. Returns the frames where it lacked one.
fn claim_clicks(maps: &mut [Grid<u8>], clip: &Clip, target: &Target, label: u8) -> Vec<usize> {
    let first = clip.first_frame.0;
    let mut lacking = Vec::new();
    for (&frame, clicks) in target.prompts.range(first..first + maps.len()) {
        let map = &mut maps[frame - first];
        for &[x, y] in &clicks.inside {
            if map.nearest([x, y]) == Some(label) || clip.field.nearest([x, y]) != Some(true) {
                continue;
            }
            lacking.push(frame);
            let reach = -CLICK_RADIUS..=CLICK_RADIUS;
            let square = reach.clone().flat_map(|dx| reach.clone().map(move |dy| (dx, dy)));
            let disc = square.filter(|(dx, dy)| dx * dx + dy * dy <= CLICK_RADIUS * CLICK_RADIUS);
            let disc =
                disc.filter_map(|(dx, dy)| clip.size().pixel_at([x + dx as f32, y + dy as f32]));
            disc.filter(|&pixel| clip.field[pixel]).for_each(|pixel| map[pixel] = label);
        }
    }
    lacking
}
