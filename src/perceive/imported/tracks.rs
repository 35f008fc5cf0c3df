//! Point tracks in an `.npz`.

use std::ops::Range;
use std::path::Path;

use super::{OTHER_INPUT, Rows, checks, frames_of, wrong_shape};
use crate::Result;
use crate::geometry::{Rect, Scaling};
use crate::media::npz::{NpzArray, NpzReader};
use crate::media::{Clip, Convention, Input, limits};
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
    input: Input,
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
    let mut imported = ImportedTracks { positions, visibility, rows, points, input: input.clone() };
    imported.check_coordinates(input)?;
    Ok(Box::new(imported))
}

impl ImportedTracks {
    /// Positions in the input's pixels, and how visible each is.
    fn read(&mut self, rows: Range<usize>) -> Result<(Vec<[f32; 2]>, Vec<f32>)> {
        let (input, mut visibility) = (&self.input, self.visibility.read(rows.clone())?);
        if input.says(Convention::Occlusion) {
            visibility.iter_mut().for_each(|it| *it = f32::from(*it <= VISIBLE_ABOVE));
        }
        let canvas = input.tracks_size().unwrap_or(input.size());
        let is_padded = input.says(Convention::PaddedTracks);
        let picture = if is_padded {
            checks::fitted(input.size(), canvas, true)
        } else {
            Rect::whole(canvas)
        };
        let (scaling, is_swapped) =
            (Scaling { input: input.size(), working: picture.size() }, input.says(Convention::Yx));
        let place = |&[a, b]: &[f32; 2]| {
            let [x, y] = if is_swapped { [b, a] } else { [a, b] };
            scaling.to_input([x - picture.x as f32, y - picture.y as f32])
        };
        Ok((self.positions.read(rows)?.as_chunks().0.iter().map(place).collect(), visibility))
    }

    /// Catches tracks that were made at another size, or normalised.
    fn check_coordinates(&mut self, input: &Input) -> Result<()> {
        let selection = input.selection();
        let rows =
            self.rows.at(selection.start..selection.end.min(selection.start + CHECKED_FRAMES));
        let (stored, visibility) = self.read(rows)?;
        let pairs = stored.iter().zip(visibility);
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
        let fits_swapped = seen.iter().filter(|&&[x, y]| size.pixel_at([y, x]).is_none()).count()
            < seen.len() / 50;
        let known = stored.iter().filter(|&&at| is_known(at)).count();
        let otherwise = if fits_swapped {
            "if they have y before x, add --read-as yx"
        } else {
            "if they were made at another size, give that with --tracks-size"
        };
        let remedy = checks::tracks::inverted_visibility(seen.len(), known).unwrap_or(otherwise);
        if outside > MOST_OUTSIDE {
            return Err(self.positions.error(
                format!("has visible points that {sizes}"),
                format!("{OTHER_INPUT}; {remedy}"),
            ));
        }
        if outside > MOST_OUTSIDE / 4.0 {
            input.monitor().warn(format!("the imported tracks {sizes}; {remedy}"));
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
        let (stored, visibility) = self.read(rows)?;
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
        checks::tracks::misfit(clip, &tracks)
            .into_iter()
            .for_each(|it| self.input.monitor().warn(it));
        Ok(tracks)
    }
}
