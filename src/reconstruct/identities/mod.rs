//! Turns masks that only give classes into masks of objects.
//!
//! A tissue class is one object, however many pieces instruments cut it into. An instrument class
//! is as many objects as there are shafts, and they stay apart when they cross.

mod shafts;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use self::shafts::{Cell, point};
use crate::geometry::Pixel;
use crate::geometry::{Component, Grid};
use crate::instrument::{Bar, is_at_border};
use crate::media::Clip;
use crate::scene::{Kind, Label, Masks};
use crate::{Error, Result};

/// A smaller share of the picture is a speck or a jaw, and starts no instrument beside another.
const SMALLEST_INSTRUMENT: f32 = 0.001;
/// An instrument is in a blob if the blob covers this share of its last mask.
const CLAIM: f32 = 0.25;
/// In picture diagonals: how far from an instrument a loose piece of it may lie.
const NEAR: f32 = 0.06;
/// In picture diagonals: an instrument's port stays put, so it returns near where it left.
const SAME_PORT: f32 = 0.35;
/// In picture diagonals: open jaws at the edge are shorter than this, two whole shafts longer.
const WHOLE_SHAFT: f32 = 0.25;

/// The objects found so far. Object `n` has label `n + 1` in the masks that come out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Identities(Vec<Identity>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Identity {
    /// Its label in the masks that go in.
    source: u8,
    /// For one instrument of a class: how it lay when it was last seen.
    shaft: Option<Bar>,
    /// Where it last reached in from the edge.
    entry: Option<Pixel>,
}

/// Pixels of one frame that belong to one instrument.
struct Piece {
    source: u8,
    pixels: Vec<Cell>,
    shaft: Bar,
    entry: Option<Pixel>,
}

/// One frame's linking: the previous frame's objects, and this frame's as they are placed.
struct Step<'a> {
    before: &'a Grid<u8>,
    placed: Vec<(usize, Piece)>,
    diagonal: f32,
    smallest: usize,
}

impl Identities {
    /// `before` is what came out for the previous window's last frame, if `clip` continues it.
    pub(super) fn split(
        &mut self,
        clip: &Clip,
        masks: Masks,
        before: Option<&Grid<u8>>,
    ) -> Result<Masks> {
        let Masks { mut frames, legend } = masks;
        let is_split = |source: u8| {
            let label = usize::from(source).checked_sub(1).and_then(|index| legend.get(index));
            label.is_some_and(|label| label.name.is_none() && label.kind == Kind::Instrument)
        };
        let mut whole = [0_u8; 256];
        let mut shown = [false; 256];
        for run in frames.iter().flat_map(|frame| frame.values().chunk_by(|a, b| a == b)) {
            shown[usize::from(run[0])] = true;
        }
        for (source, label) in (1..=u8::MAX).zip(&legend).filter(|(source, _)| !is_split(*source)) {
            // What the user named is in the table even if it is never found.
            if label.name.is_some() || shown[usize::from(source)] {
                let known = self.0.iter().position(|identity| identity.source == source);
                whole[usize::from(source)] = label_of(known.map_or_else(|| self.add(source), Ok)?);
            }
        }

        let nothing = Grid::filled(clip.size(), 0);
        for index in 0..frames.len() {
            let (done, rest) = frames.split_at_mut(index);
            let (frame, last) = (&mut rest[0], done.last().or(before).unwrap_or(&nothing));
            let placed = self.link(frame, last, &clip.field, frame.components(is_split))?;
            for label in frame.values_mut() {
                *label = whole[usize::from(*label)];
            }
            for (identity, piece) in placed {
                piece.pixels.iter().for_each(|&pixel| frame[pixel] = label_of(identity));
            }
        }
        Ok(Masks { frames, legend: self.legend(&legend) })
    }

    /// One label per object. Those without a name are named when the whole clip has been seen.
    pub(super) fn legend(&self, sources: &[Label]) -> Vec<Label> {
        let labels = self.0.iter().filter_map(|known| sources.get(usize::from(known.source) - 1));
        labels.cloned().collect()
    }

    fn add(&mut self, source: u8) -> Result<usize> {
        if self.0.len() == usize::from(u8::MAX) {
            let remedy = "Give each instrument a mask value of its own, or use a shorter stretch";
            return Err(Error::bad_input("the masks", "they show over 255 objects", remedy));
        }
        self.0.push(Identity { source, shaft: None, entry: None });
        Ok(self.0.len() - 1)
    }

    fn link(
        &mut self,
        labels: &Grid<u8>,
        before: &Grid<u8>,
        field: &Grid<bool>,
        blobs: Vec<Component<u8>>,
    ) -> Result<Vec<(usize, Piece)>> {
        if blobs.is_empty() {
            return Ok(Vec::new());
        }
        let size = labels.size();
        let areas_before = count(before.values().iter().copied());
        let mut pieces = Vec::new();
        for blob in &blobs {
            let pixels: Vec<Cell> = blob.pixels().collect();
            let covered = count(pixels.iter().map(|&pixel| before[pixel]));
            let claims = |&identity: &usize| {
                let area = areas_before[identity + 1];
                area > 0 && covered[identity + 1] as f32 >= CLAIM * area as f32
            };
            let known = self.of_class(blob.label).filter(claims).filter_map(|id| self.0[id].shaft);
            let mut shafts: Vec<Bar> = known.collect();
            let entering = shafts::entering(blob, labels, field);
            if entering.len() > shafts.len() {
                shafts = entering;
            }
            let parts =
                if shafts.len() > 1 { shafts::share_out(&pixels, shafts) } else { vec![pixels] };
            pieces.extend(
                parts.into_iter().filter_map(|pixels| Piece::new(blob.label, pixels, field)),
            );
        }
        pieces.sort_by_key(|piece| Reverse(piece.pixels.len()));

        let mut step = Step {
            before,
            placed: Vec::new(),
            diagonal: (size.width as f32).hypot(size.height as f32),
            smallest: (size.area() as f32 * SMALLEST_INSTRUMENT) as usize,
        };
        // Pieces that overlap a known instrument go first, so that no newcomer takes its place.
        let mut loose = Vec::new();
        for piece in pieces {
            match self.continued_by(&piece, &step) {
                Some(identity) => step.placed.push((identity, piece)),
                None => loose.push(piece),
            }
        }
        for piece in loose {
            let known = step.host_of(&piece).or_else(|| self.returning_as(&piece, &step));
            let identity = match known {
                Some(identity) => identity,
                None if piece.pixels.len() < step.smallest => continue,
                None => self.add(piece.source)?,
            };
            step.placed.push((identity, piece));
        }
        // In reverse, so that each instrument keeps its main piece, which came first.
        for (identity, piece) in step.placed.iter().rev() {
            let identity = &mut self.0[*identity];
            (identity.shaft, identity.entry) = (Some(piece.shaft), piece.entry.or(identity.entry));
        }
        Ok(step.placed)
    }

    fn of_class(&self, source: u8) -> impl Iterator<Item = usize> + '_ {
        (0..self.0.len()).filter(move |&identity| self.0[identity].source == source)
    }

    /// The instrument whose last mask `piece` overlaps most.
    fn continued_by(&self, piece: &Piece, step: &Step) -> Option<usize> {
        let covered = count(piece.pixels.iter().map(|&pixel| step.before[pixel]));
        let is_taken = |identity: usize| {
            let mut placed = step.placed.iter().filter(|(owner, _)| *owner == identity);
            placed.any(|(_, other)| step.are_two_instruments(piece, other))
        };
        let overlapped = self.of_class(piece.source).filter(|&id| covered[id + 1] > 0);
        overlapped.filter(|&id| !is_taken(id)).max_by_key(|&id| covered[id + 1])
    }

    /// The nearest instrument that is not in this frame yet: one that moved fast, or had left.
    fn returning_as(&self, piece: &Piece, step: &Step) -> Option<usize> {
        let free = |identity: &usize| step.placed.iter().all(|(owner, _)| owner != identity);
        let distance = |identity: usize| match (&self.0[identity], piece.entry) {
            (Identity { entry: Some(known), .. }, Some(entry)) => Some((known - entry).norm()),
            (known, _) => known.shaft.map(|shaft| shaft.distance(piece.shaft.centre)),
        };
        let candidates = self.of_class(piece.source).filter(free);
        nearest(candidates.filter_map(|id| Some((id, distance(id)?))), SAME_PORT * step.diagonal)
    }
}

impl Step<'_> {
    fn are_two_instruments(&self, a: &Piece, b: &Piece) -> bool {
        let is_whole = |piece: &Piece| {
            piece.entry.is_some() && piece.shaft.length > WHOLE_SHAFT * self.diagonal
        };
        is_whole(a) && is_whole(b) && !a.shaft.is_in_line_with(&b.shaft)
    }

    /// The instrument of this frame that `piece` is a fragment of.
    fn host_of(&self, piece: &Piece) -> Option<usize> {
        // Whatever has its own way in from the edge is its own instrument.
        if piece.entry.is_some() && piece.pixels.len() >= self.smallest {
            return None;
        }
        let hosts = self.placed.iter().filter(|(_, host)| host.source == piece.source);
        let gaps = hosts.map(|(identity, host)| {
            let gap = host.shaft.distance(piece.shaft.centre) - piece.shaft.length / 2.0;
            // An occluder can hide a long stretch of a shaft, but cannot bend it.
            let reach = if host.shaft.is_in_line_with(&piece.shaft) { SAME_PORT } else { NEAR };
            let too_large = reach == NEAR && 2 * piece.pixels.len() > host.pixels.len();
            (*identity, if too_large { f32::INFINITY } else { gap / reach })
        });
        nearest(gaps, self.diagonal)
    }
}

impl Piece {
    /// `None` without pixels.
    fn new(source: u8, pixels: Vec<Cell>, field: &Grid<bool>) -> Option<Self> {
        let points = || pixels.iter().copied().map(point);
        let entry = Bar::fit(points().filter(|&at| is_at_border(field, at))).map(|bar| bar.centre);
        Some(Self { source, shaft: Bar::fit(points())?, entry, pixels })
    }
}

fn label_of(identity: usize) -> u8 {
    identity as u8 + 1
}

fn count(labels: impl Iterator<Item = u8>) -> [usize; 256] {
    let mut counts = [0; 256];
    labels.for_each(|label| counts[usize::from(label)] += 1);
    counts
}

fn nearest(distances: impl Iterator<Item = (usize, f32)>, limit: f32) -> Option<usize> {
    let near = distances.filter(|(_, distance)| *distance < limit);
    near.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(identity, _)| identity)
}
