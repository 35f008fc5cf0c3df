//! Turns a prompt or a known mask into the memory that an object is followed from.

use serde::{Deserialize, Serialize};

use super::frame_buffer::FrameBuffer;
use super::patch::{self, Patch};
use super::sam::{Decoded, Memory, Point, PointLabel, Proposal};
use super::tuning::anchor::*;
use super::view::{CERTAIN, Scores, View};
use crate::Result;
use crate::geometry::{Grid, Size};
use crate::perceive::networks::cache::{self, Key};

/// This many anchors, of a third of a megabyte each, are kept in memory.
const MOST_KEPT: usize = 128;

/// What the user says about one object in one frame, in working pixels.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Clicks {
    pub inside: Vec<[f32; 2]>,
    pub outside: Vec<[f32; 2]>,
    /// The top left and bottom right corners.
    pub bounds: Option<[[f32; 2]; 2]>,
}

impl Clicks {
    /// Up to `count` clicks spread over a patch and, if `boxed`, its box.
    pub(super) fn around(patch: &Patch, count: usize, boxed: bool, view: View) -> Self {
        // Whole pixels inside the picture, so that a saved prompt reads back the same.
        let last = [view.crop.x + view.crop.width, view.crop.y + view.crop.height];
        let pixel = |cell: [f32; 2]| {
            let at = view.to_pixel(cell);
            [0, 1].map(|axis| at[axis].round().clamp(0.0, last[axis] as f32 - 1.0))
        };
        let bounds = patch.bounds(|set| set).filter(|_| boxed).map(|cells| {
            let corner = |x: usize, y: usize| pixel([x as f32 - 0.25, y as f32 - 0.25]);
            [corner(cells.x, cells.y), corner(cells.x + cells.width, cells.y + cells.height)]
        });
        let inside = patch::spread(patch, count).into_iter().map(pixel).collect();
        Self { inside, outside: Vec::new(), bounds }
    }

    pub(super) fn points(&self) -> Vec<Point> {
        let corners = self.bounds.into_iter().flatten();
        let corners = corners.zip([PointLabel::TopLeft, PointLabel::BottomRight]);
        let inside = self.inside.iter().map(|&pixel| (pixel, PointLabel::Inside));
        let outside = self.outside.iter().map(|&pixel| (pixel, PointLabel::Outside));
        corners.chain(inside).chain(outside).collect()
    }

    /// How many of the clicks a mask contradicts.
    fn faults(&self, logits: &Grid<f32>, view: View) -> usize {
        let missed = self.inside.iter().filter(|&&pixel| !view.covers(logits, pixel));
        missed.count() + self.outside.iter().filter(|&&pixel| view.covers(logits, pixel)).count()
    }
}

/// An object in a frame where its mask is taken as given.
#[derive(Clone)]
pub(super) struct Anchor {
    pub frame: usize,
    pub scores: Scores,
    pub memory: Memory,
}

/// A decoder's logits as scores, out to the picture's edge and without specks and pinholes.
pub(super) fn tidied(logits: &Grid<f32>) -> Scores {
    let Size { width, height } = logits.size();
    let mut scores = Grid::from_fn(logits.size(), |x, y| {
        // SAM 2 often leaves out the outermost cells, which cuts a shaft off from the border.
        let inner = (x.clamp(1, width - 2), y.clamp(1, height - 2));
        let logit = logits[(x, y)].max(logits[inner]);
        if logit.is_nan() { -CERTAIN } else { CERTAIN * (logit / CERTAIN).tanh() }
    });
    let patches = scores.map(|&score| score > 0.0).components(|_| true);
    // An object that is one speck, such as a tip coming into view, stays.
    let largest = patches.iter().filter(|patch| patch.label).map(|patch| patch.area()).max();
    for patch in &patches {
        if patch.area() < SMALLEST_PATCH && !(patch.label && Some(patch.area()) == largest) {
            patch.pixels().for_each(|cell| scores[cell] = -scores[cell]);
        }
    }
    scores
}

/// SAM 2's own choice: one point is ambiguous; more give one mask, unless that is unsteady.
fn preferred(decoded: &Decoded, points: usize) -> &Proposal {
    const MARGIN: f32 = 0.05;
    const STEADY: f32 = 0.98;
    let single = &decoded.proposals[0];
    let above = |level: f32| single.logits.values().iter().filter(|&&logit| logit > level).count();
    let steady = above(MARGIN) as f32 >= STEADY * above(-MARGIN) as f32;
    if points > 1 && steady { single } else { decoded.likeliest() }
}

impl Anchor {
    /// The mask that `clicks` describe. It is kept off `competing`, the clicks of other objects.
    pub(super) fn from_clicks(
        buffer: &mut FrameBuffer,
        frame: usize,
        clicks: &Clicks,
        competing: &[[f32; 2]],
    ) -> Result<Self> {
        let key = buffer.key_of(frame).text("anchor").json(&(clicks, competing));
        if let Some(anchor) = buffer.sam.anchors.get(&key.digest()) {
            return Ok(Self { frame, ..anchor.clone() });
        }
        let anchor = match Self::cached(buffer, frame, &key) {
            Some(anchor) => anchor,
            None => {
                let Proposal { logits, pointer, .. } = buffer.choose(frame, clicks, competing)?;
                let anchor = Self::remembered(buffer, frame, tidied(&logits), pointer)?;
                let parts = [anchor.scores.values(), &anchor.memory.cells, &anchor.memory.pointer];
                cache::put_floats(&buffer.sam.context, &key, &parts.concat());
                anchor
            }
        };
        if buffer.sam.anchors.len() >= MOST_KEPT {
            buffer.sam.anchors.clear();
        }
        buffer.sam.anchors.insert(key.digest(), anchor.clone());
        Ok(anchor)
    }

    fn cached(buffer: &FrameBuffer, frame: usize, key: &Key) -> Option<Self> {
        let (values, cells) =
            (cache::get_floats(&buffer.sam.context, key)?, buffer.sam.view.cells());
        let (scores, memory) = values.split_at_checked(cells.area())?;
        let scores = Grid::new(cells, scores.to_vec());
        Some(Self { frame, scores, memory: buffer.sam.memory_from(memory)? })
    }

    /// A mask that is known already; `None` if it is empty.
    pub(super) fn from_mask(
        buffer: &mut FrameBuffer,
        frame: usize,
        scores: Scores,
    ) -> Result<Option<Self>> {
        let Some(cells) = scores.bounds(|score| score > 0.0) else { return Ok(None) };
        // The decoder is only asked for a pointer, and the mask's box says which object is meant.
        let corner = |x, y| buffer.sam.view.to_pixel([x as f32 - 0.5, y as f32 - 0.5]);
        let bounds =
            [corner(cells.x, cells.y), corner(cells.x + cells.width, cells.y + cells.height)];
        let points = Clicks { bounds: Some(bounds), ..Clicks::default() }.points();
        let features = buffer.features(frame)?;
        let proposals = buffer.sam.prompt(&features, &points)?.proposals;
        let likeness = |proposal: &Proposal| super::view::likeness(&proposal.logits, &scores);
        let nearest = proposals.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let pointer = nearest.unwrap_or(&proposals[0]).pointer.clone();
        Self::remembered(buffer, frame, scores, pointer).map(Some)
    }

    fn remembered(
        buffer: &mut FrameBuffer,
        frame: usize,
        scores: Scores,
        pointer: Vec<f32>,
    ) -> Result<Self> {
        let features = buffer.features(frame)?;
        let cells = buffer.sam.memorise(&features, Some(&scores), true)?;
        Ok(Self { frame, scores, memory: Memory { cells, pointer } })
    }
}

/// SAM 2's own choice if that fits every click, and otherwise the reading that fits most.
pub(super) fn choose(
    view: View,
    clicks: &Clicks,
    competing: &[[f32; 2]],
    mut decode: impl FnMut(&[Point]) -> Result<Decoded>,
) -> Result<Proposal> {
    let mut wanted = clicks.clone();
    wanted.outside.extend(competing);
    let mut readings = |clicks: &Clicks| -> Result<Vec<Proposal>> {
        let points = clicks.points();
        let decoded = decode(&points)?;
        let mut proposals = decoded.proposals.clone();
        proposals.sort_by(|a, b| b.quality.total_cmp(&a.quality));
        proposals.insert(0, preferred(&decoded, points.len()).clone());
        Ok(proposals)
    };
    let mut proposals = readings(clicks)?;
    let mut corrected = clicks.clone();
    corrected.outside.extend(competing.iter().filter(|&&at| view.covers(&proposals[0].logits, at)));
    if corrected != *clicks {
        proposals.splice(0..0, readings(&corrected)?);
    }
    let best = (0..proposals.len()).min_by_key(|&at| wanted.faults(&proposals[at].logits, view));
    Ok(proposals.swap_remove(best.unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::super::view::area;
    use super::*;

    #[test]
    fn specks_and_pinholes_go_but_a_lone_speck_stays() {
        let mask = |inside: fn(usize, usize) -> bool| {
            tidied(&Grid::from_fn(Size::new(20, 20), |x, y| if inside(x, y) { 30.0 } else { -3.0 }))
        };
        let noisy = mask(|x, y| (x < 10 && (x, y) != (4, 4)) || (x, y) == (17, 3));
        assert_eq!(area(&noisy), 200);
        assert!(noisy.values().iter().all(|score| score.abs() <= CERTAIN));
        assert_eq!(area(&mask(|x, y| (x, y) == (17, 3))), 1);
        assert_eq!(area(&mask(|x, y| (5..10).contains(&x) && (10..19).contains(&y))), 50);
    }
}
