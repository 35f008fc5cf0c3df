//! Follows points through more frames than a tracker can hold, by handing them from one
//! overlapping stretch to the next.

use crate::Result;
use crate::perceive::Query;
use crate::scene::Tracks;

/// The share of a stretch that the next one repeats. A point that is hidden for all of that is lost.
const OVERLAP_DIVISOR: usize = 4;

/// Tracks `queries` through `frames` frames, at most `stretch` (2 or more) at a time.
///
/// `run` gets frame numbers, ascending or descending, and queries whose frames index into those.
/// Only what it says of the frames after each query is used.
pub(crate) fn track_in_chunks(
    frames: usize,
    stretch: usize,
    queries: &[Query],
    mut run: impl FnMut(&[usize], &[Query]) -> Result<Tracks>,
) -> Result<Tracks> {
    let positions = (0..frames).flat_map(|_| queries.iter().map(|query| query.pixel)).collect();
    let visible =
        (0..frames).flat_map(|frame| queries.iter().map(move |query| query.frame == frame));
    let mut tracks = Tracks { points: queries.len(), positions, visible: visible.collect() };
    let forward: Vec<usize> = (0..frames).collect();
    one_way(
        &mut tracks,
        &forward,
        stretch,
        queries.iter().map(|query| query.frame).collect(),
        &mut run,
    )?;
    let backward: Vec<usize> = (0..frames).rev().collect();
    let starts = queries.iter().map(|query| frames - 1 - query.frame).collect();
    one_way(&mut tracks, &backward, stretch, starts, &mut run)?;
    Ok(tracks)
}

/// `starts` holds each point's query frame as a step along `order`.
fn one_way(
    tracks: &mut Tracks,
    order: &[usize],
    stretch: usize,
    starts: Vec<usize>,
    run: &mut impl FnMut(&[usize], &[Query]) -> Result<Tracks>,
) -> Result<()> {
    let points = tracks.points;
    let cell = |step: usize, point: usize| order[step] * points + point;
    let Some(&earliest) = starts.iter().min() else { return Ok(()) };
    let (mut next, mut done) = (earliest, earliest + 1);
    while done < order.len() {
        let first = next.min(order.len().saturating_sub(stretch));
        let end = (first + stretch).min(order.len());
        let (mut runners, mut queries) = (Vec::new(), Vec::new());
        for (point, &start) in starts.iter().enumerate().filter(|&(_, &start)| start < end) {
            let known = start.max(next)..done.max(start + 1);
            match known.into_iter().find(|&step| tracks.visible[cell(step, point)]) {
                Some(step) => {
                    runners.push(point);
                    queries.push(Query {
                        frame: step - first,
                        pixel: tracks.positions[cell(step, point)],
                    });
                }
                None => {
                    let last_estimate = tracks.positions[cell(done - 1, point)];
                    (done..end)
                        .for_each(|step| tracks.positions[cell(step, point)] = last_estimate);
                }
            }
        }
        if !queries.is_empty() {
            let found = run(&order[first..end], &queries)?;
            for (column, &point) in runners.iter().enumerate() {
                for step in done.max(starts[point] + 1)..end {
                    tracks.positions[cell(step, point)] = found.positions_at(step - first)[column];
                    tracks.visible[cell(step, point)] = found.visible_at(step - first)[column];
                }
            }
        }
        (next, done) = (end - (stretch / OVERLAP_DIVISOR).clamp(1, end), end);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Everything moves right by a pixel a frame. Rows 1 and 2 are hidden for a while and for long.
    fn slide(frames: &[usize], queries: &[Query]) -> Result<Tracks> {
        assert!(frames.len() <= 12);
        let hidden = |frame: usize, y: f32| {
            y == 1.0 && (11..13).contains(&frame) || y == 2.0 && (5..25).contains(&frame)
        };
        let mut tracks = Tracks { points: queries.len(), ..Tracks::default() };
        for &frame in frames {
            for &Query { frame: from, pixel: [x, y] } in queries {
                assert!(!hidden(frames[from], y), "a hidden point would latch onto what hides it");
                tracks.positions.push([x + frame as f32 - frames[from] as f32, y]);
                tracks.visible.push(!hidden(frame, y));
            }
        }
        Ok(tracks)
    }

    #[test]
    fn points_cross_stretches_both_ways_unless_hidden_for_a_whole_overlap() {
        let queries = [(0, 0.0), (39, 0.0), (17, 0.0), (0, 1.0), (0, 2.0)]
            .map(|(frame, y)| Query { frame, pixel: [frame as f32, y] });
        let tracks = track_in_chunks(40, 12, &queries, slide).unwrap();
        for frame in 0..40 {
            assert!(tracks.positions_at(frame)[..4].iter().all(|[x, _]| *x == frame as f32));
            let expected = [true, true, true, !(11..13).contains(&frame), frame < 5];
            assert_eq!(tracks.visible_at(frame), expected, "frame {frame}");
        }
        assert_eq!(tracks.positions_at(39)[4], [11.0, 2.0]);
        assert_eq!(track_in_chunks(1, 12, &queries[..1], slide).unwrap().visible, [true]);
    }
}
