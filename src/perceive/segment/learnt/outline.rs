//! From a head's belief in "instrument" to one outline for each.

use std::collections::VecDeque;

use super::super::anchor::{Clicks, tidied};
use super::super::frame_buffer::FrameBuffer;
use super::super::patch::{self, Field, Patch};
use super::super::view::{CERTAIN, Scores};
use crate::Result;
use crate::geometry::Grid;
use crate::perceive::segment::tuning::outline::*;

/// Largest first, and apart from each other.
pub(super) fn instruments(
    buffer: &mut FrameBuffer,
    frame: usize,
    odds: &Scores,
) -> Result<Vec<Scores>> {
    let field = Field::new(&buffer.clip.field, buffer.sam.view);
    let likely = patch::both(&odds.map(|&it| it > LIKELY), &field.inside);
    let (mut found, mut taken) = (Vec::new(), odds.map(|_| false));
    for piece in patch::parts(&likely, SMALLEST).into_iter().take(MOST_PIECES) {
        for part in separated(buffer, frame, &piece, &field)? {
            if patch::share_in(&part, &taken) > 0.5 {
                continue;
            }
            let drawn =
                draw(buffer, frame, &Clicks::around(&part, 3, true, buffer.sam.view), &part)?;
            let others = patch::either(&taken, &patch::without(&piece, &part));
            let near = patch::without(
                &patch::grown(&patch::either(&part, &patch::of(&drawn)), 1),
                &others,
            );
            // The head knows what an instrument is, and SAM 2 where it ends.
            let scores = tidied(&Grid::from_fn(odds.size(), |x, y| match near[(x, y)] {
                true => {
                    odds[(x, y)].clamp(-CERTAIN / 2.0, CERTAIN / 2.0)
                        + drawn[(x, y)].clamp(-CERTAIN, CERTAIN)
                }
                false => -CERTAIN,
            }));
            let mask = patch::both(&patch::of(&scores), &field.inside);
            if patch::count(&mask) >= SMALLEST {
                taken = patch::either(&taken, &mask);
                found.push(scores);
            }
        }
    }
    Ok(found)
}

/// The reading of `clicks` that is most like `wanted`.
fn draw(
    buffer: &mut FrameBuffer,
    frame: usize,
    clicks: &Clicks,
    wanted: &Patch,
) -> Result<Grid<f32>> {
    let features = buffer.features(frame)?;
    let readings = buffer.sam.prompt(&features, &clicks.points())?.proposals.into_iter();
    let scored = readings.map(|it| (patch::likeness(&patch::of(&it.logits), wanted), it.logits));
    Ok(scored
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or_else(|| buffer.sam.view.nothing(), |it| it.1))
}

/// Instruments that touch make one piece, but each comes in from the border by its own way.
fn separated(
    buffer: &mut FrameBuffer,
    frame: usize,
    piece: &Patch,
    field: &Field,
) -> Result<Vec<Patch>> {
    let shares = by_entry(piece, field);
    if shares.len() < 2 {
        return Ok(vec![piece.clone()]);
    }
    let clicks: Vec<_> =
        shares.iter().map(|share| Clicks::around(&share.1, 2, false, buffer.sam.view)).collect();
    let mut drawn = Vec::new();
    for (own, share) in shares.iter().enumerate() {
        let others = clicks.iter().enumerate().filter(|it| it.0 != own);
        let outside = others.flat_map(|it| it.1.inside.iter().copied()).collect();
        drawn.push(draw(buffer, frame, &Clicks { outside, ..clicks[own].clone() }, &share.0)?);
    }
    // A shaft that crosses a corner, or the whole picture, has two ways in.
    let masks: Vec<Patch> = drawn.iter().map(patch::of).collect();
    if patch::bar(piece)
        .is_some_and(|bar| patch::count(piece) as f32 > 0.8 * bar.length * bar.width)
        || patch::likeness(&masks[0], &masks[1]) > 0.5
    {
        return Ok(vec![piece.clone()]);
    }
    let claim = |own: usize, at| {
        (masks[own][at], if masks[own][at] { drawn[own][at] } else { f32::from(shares[own].0[at]) })
    };
    let part = |own: usize| {
        let is_own = |at| (0..shares.len()).all(|other| claim(other, at) <= claim(own, at));
        Grid::from_fn(piece.size(), |x, y| piece[(x, y)] && is_own((x, y)))
    };
    Ok((0..shares.len()).map(part).filter(|part| patch::count(part) >= SMALLEST).collect())
}

/// For each way in from the border: the cells that are nearest to it through the piece, and the
/// nearer half of those, which is surely not yet the other instrument.
fn by_entry(piece: &Patch, field: &Field) -> Vec<(Patch, Patch)> {
    let reach = (SAME_ENTRY * piece.size().width as f32 / 2.0) as u16;
    let at_border = patch::parts(&patch::both(piece, &patch::grown(&field.rim, 1)), 6);
    let at_border = at_border.iter().fold(piece.map(|_| false), |all, it| patch::either(&all, it));
    let entries = patch::grown(&at_border, reach).components(|set| set);
    let mut owners: Grid<Option<(usize, usize)>> = piece.map(|_| None);
    let mut queue = VecDeque::new();
    for (own, entry) in entries.iter().enumerate() {
        queue.extend(entry.pixels().filter(|&at| at_border[at]).map(|at| (at, own, 0)));
    }
    let mut farthest = vec![0; entries.len()];
    while let Some(((x, y), own, steps)) = queue.pop_front() {
        if piece.nearest([x as f32, y as f32]) == Some(true) && owners[(x, y)].is_none() {
            (owners[(x, y)], farthest[own]) = (Some((own, steps)), steps);
            let around =
                [(x + 1, y), (x, y + 1), (x.saturating_sub(1), y), (x, y.saturating_sub(1))];
            queue.extend(around.map(|at| (at, own, steps + 1)));
        }
    }
    let share = |(own, &farthest): (usize, &usize)| {
        let within =
            |most: usize| owners.map(|it| it.is_some_and(|it| it.0 == own && it.1 <= most));
        (within(farthest), within(farthest / 2))
    };
    farthest.iter().enumerate().map(share).collect()
}

#[cfg(test)]
mod tests {
    use super::super::super::view::View;
    use super::*;
    use crate::geometry::Size;

    #[test]
    fn touching_shafts_have_an_entry_each_and_open_jaws_share_one() {
        let size = Size::new(128, 128);
        let whole = Grid::filled(size, true);
        let field = Field::new(&whole, View::new(&whole, 512));
        let touching = Grid::from_fn(size, |x, y| {
            y.abs_diff(60) < 6 && x < 70 || x.abs_diff(70) < 6 && y > 55
        });
        let shares = by_entry(&touching, &field);
        assert_eq!(shares.len(), 2);
        assert!(shares[0].1[(10, 60)] && shares[1].1[(70, 120)] && !shares[0].0[(70, 100)]);
        let jaws = Grid::from_fn(size, |x, y| {
            x < 30 && y.abs_diff(60) < 14 && (x > 22 || y.abs_diff(60) > 7)
        });
        assert_eq!(by_entry(&jaws, &field).len(), 1);
    }
}
