//! Point tracks in an `.npz`.

use std::path::Path;

use super::{OTHER_INPUT, Rows, frames_of, wrong_shape};
use crate::Result;
use crate::media::npz::{NpzArray, NpzReader};
use crate::media::{Clip, Input, limits};
use crate::perceive::{Query, Tracker};
use crate::scene::{Masks, Tracks};

/// Frames in which the coordinates are checked before work starts.
const CHECKED_FRAMES: usize = 32;
/// Visibility may be a flag, a probability or 0 and 255.
const VISIBLE_ABOVE: f32 = 0.5;
/// The share of the visible points that may lie outside the frame. Trackers lose a few there.
const MOST_OUTSIDE: f32 = 0.4;

struct ImportedTracks {
    positions: NpzArray,
    visibility: NpzArray,
    rows: Rows,
    points: usize,
}

/// Opens and checks `tracks [T, N, 2]` and `visibility [T, N]`.
pub(crate) fn tracks(path: &Path, input: &Input) -> Result<Box<dyn Tracker>> {
    let archive = NpzReader::open(path)?;
    let positions = archive.array("tracks")?.with_rank(3);
    let &[frames, points, 2] = positions.shape() else {
        return Err(wrong_shape(&positions, "[frames, points, 2]"));
    };
    let rows = Rows::of(&positions, input).map_err(|error| {
        let swapped = points == input.times_s().len();
        if swapped { wrong_shape(&positions, "[frames, points, 2], frames first") } else { error }
    })?;
    if points > limits::TRACKS {
        let cause = format!("has {points} points, over the limit of {}", limits::TRACKS);
        return Err(positions.error(cause, "Keep fewer; a few thousand are enough"));
    }
    let visibility = archive.array("visibility")?.with_rank(2);
    if visibility.shape() != [frames, points] {
        return Err(wrong_shape(&visibility, &format!("[{frames}, {points}], to match `tracks`")));
    }
    positions.verify()?;
    visibility.verify()?;
    let mut imported = ImportedTracks { positions, visibility, rows, points };
    imported.check_coordinates(input)?;
    Ok(Box::new(imported))
}

impl ImportedTracks {
    /// Catches tracks that were made at another size, or normalised.
    fn check_coordinates(&mut self, input: &Input) -> Result<()> {
        let selection = input.selection();
        let rows =
            self.rows.at(selection.start..selection.end.min(selection.start + CHECKED_FRAMES));
        let (values, visibility) =
            (self.positions.read(rows.clone())?, self.visibility.read(rows)?);
        let pairs = values.as_chunks::<2>().0.iter().zip(visibility);
        let seen: Vec<[f32; 2]> =
            pairs.filter(|(at, flag)| is_seen(**at, *flag)).map(|(at, _)| *at).collect();
        if seen.is_empty() {
            return Ok(());
        }
        let size = input.size();
        let reach = [0, 1].map(|axis| seen.iter().map(|at| at[axis].abs()).fold(0.0, f32::max));
        if reach[0].max(reach[1]) <= 1.5 {
            let remedy = format!("Save x and y in pixels of the {size} input");
            return Err(self.positions.error("looks normalised", remedy));
        }
        let outside = seen.iter().filter(|&&at| size.pixel_at(at).is_none()).count();
        let outside = outside as f32 / seen.len() as f32;
        let [x, y] = reach;
        let sizes = format!("reach x {x:.0} and y {y:.0}, but the input is {size}");
        if outside > MOST_OUTSIDE {
            return Err(self
                .positions
                .error(format!("has visible points that {sizes}"), OTHER_INPUT));
        }
        let huddled =
            seen.len() >= 1000 && x < 0.6 * size.width as f32 && y < 0.6 * size.height as f32;
        if huddled || outside > MOST_OUTSIDE / 4.0 {
            input.monitor().warn(format!(
                "the imported tracks {sizes}; check that they are x, y in the input's pixels"
            ));
        }
        Ok(())
    }
}

fn is_known([x, y]: [f32; 2]) -> bool {
    x.is_finite() && y.is_finite()
}

fn is_seen(at: [f32; 2], visibility: f32) -> bool {
    visibility > VISIBLE_ABOVE && is_known(at)
}

impl Tracker for ImportedTracks {
    fn describe(&self) -> String {
        "imported".to_owned()
    }

    fn track(&mut self, clip: &Clip, _: Option<&Masks>, _: &[Query]) -> Result<Tracks> {
        let rows = self.rows.at(frames_of(clip));
        let (values, visibility) =
            (self.positions.read(rows.clone())?, self.visibility.read(rows)?);
        let stored = values.as_chunks::<2>().0;
        // A long video's file also holds other windows' points, which are NaN here.
        let is_here = |&point: &usize| {
            let known = stored.iter().skip(point).step_by(self.points).filter(|&&at| is_known(at));
            known.take(2).count() >= clip.frames().min(2)
        };
        let kept: Vec<usize> = (0..self.points).filter(is_here).collect();
        let mut tracks = Tracks { points: kept.len(), ..Tracks::default() };
        for frame in 0..clip.frames() {
            for index in kept.iter().map(|point| frame * self.points + point) {
                let at = clip.scaling.to_working(stored[index]);
                let on_border = clip.field.nearest(at) == Some(false);
                tracks.positions.push(at);
                tracks.visible.push(is_seen(at, visibility[index]) && !on_border);
            }
        }
        Ok(tracks)
    }
}
