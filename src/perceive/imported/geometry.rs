//! Imported depth and cameras, under Depth Anything 3's keys or VGGT's.

use std::ops::{Range, RangeInclusive};
use std::path::Path;

use rayon::prelude::*;

use super::depth_maps::DepthMaps;
use super::{cameras, checks, frames_of};
use crate::Result;
use crate::geometry::{Grid, Intrinsics, Pose, Rect, Scaling, Size, Units};
use crate::media::npz::NpzReader;
use crate::media::series::is_image_name;
use crate::media::{Clip, Convention, Input, list};
use crate::monitor::check_interrupt;
use crate::scene::{DepthQuality, Masks, Tracks};

const DEPTH: [&str; 3] = ["depth", "depth_map", "depths"];
const INTRINSICS: [&str; 2] = ["intrinsics", "intrinsic"];
const EXTRINSICS: [&str; 2] = ["extrinsics", "extrinsic"];
const OTHER_KEYS: [&str; 6] =
    ["conf", "depth_conf", "units", "error", "instruments_placed", "drawn"];
/// Values read at a time, so that large maps are never all in memory at their stored size.
const BATCH_VALUES: usize = 1 << 21;
/// The same for an array that each read must pass over whole.
const SCATTERED_BATCH_VALUES: usize = 1 << 26;
/// Neighbours whose depths differ by more than this ratio are on two sides of an edge.
const EDGE_RATIO: f32 = 1.05;

/// One window's depth maps, and its lenses and world-to-camera motions if the file has them.
type Imported = (Vec<Grid<f32>>, Option<Vec<Intrinsics>>, Option<Vec<Pose>>);

pub(crate) struct ImportedGeometry {
    depth: DepthMaps,
    drawn: Option<DepthMaps>,
    /// The part of a stored map that shows the picture.
    picture: Rect,
    intrinsics: Option<Vec<Intrinsics>>,
    extrinsics: Option<Vec<Pose>>,
    units: Units,
    quality: DepthQuality,
    input: Input,
}

impl ImportedGeometry {
    pub(crate) fn open(path: &Path, input: &Input) -> Result<Self> {
        let mut imported = if path.is_dir() || is_image_name(path) {
            Self::of(DepthMaps::of_files(path, input)?, input)?
        } else if let Some(array) = NpzReader::single(path, "depth")? {
            Self::of(DepthMaps::of_array(array, path, input)?, input)?
        } else {
            Self::of_archive(path, input)?
        };
        imported.check_some_depth(input)?;
        Ok(imported)
    }

    fn of(depth: DepthMaps, input: &Input) -> Result<Self> {
        let picture = match [Convention::PaddedDepth, Convention::PaddedDepthAtEnd]
            .map(|it| input.says(it))
        {
            [false, false] => Rect::whole(depth.size),
            [is_centred, _] => checks::fitted(input.size(), depth.size, is_centred),
        };
        check_shape(&depth, picture.size(), input)?;
        let (units, quality, input) = (Units::Relative, DepthQuality::UNSTATED, input.clone());
        Ok(Self {
            depth,
            drawn: None,
            picture,
            intrinsics: None,
            extrinsics: None,
            units,
            quality,
            input,
        })
    }

    fn of_archive(path: &Path, input: &Input) -> Result<Self> {
        let (archive, keys) =
            (NpzReader::open(path)?, [&DEPTH[..], &INTRINSICS, &EXTRINSICS, &OTHER_KEYS].concat());
        let maps = |name| DepthMaps::of_array(archive.array(name)?, path, input);
        let plain = Self::of(maps(archive.among(&DEPTH))?, input)?;
        let drawn = archive.has("drawn").then(|| maps("drawn")).transpose()?;
        if let Some(drawn) = drawn.as_ref().filter(|drawn| drawn.size != plain.depth.size) {
            return Err(
                drawn.error("has another shape than `depth`", "Cut both alike, or leave it out")
            );
        }
        // A key that is missing may have been misspelt, as judged against its usual name.
        let optional = |names: &[&str]| {
            let name = archive.among(names);
            let known: Vec<&str> =
                keys.iter().copied().filter(|it| *it == name || !names.contains(it)).collect();
            archive.optional(name, &known)
        };
        let intrinsics =
            optional(&INTRINSICS)?.map(|array| cameras::intrinsics(array, plain.picture, input));
        let extrinsics = optional(&EXTRINSICS)?.map(|array| cameras::extrinsics(array, input));
        let unread: Vec<&str> = archive.names_other_than(&keys).collect();
        if !unread.is_empty() && (intrinsics.is_none() || extrinsics.is_none()) {
            input.monitor().warn(format!(
                "the imported geometry also holds {}, but cameras are read only from \
                 `intrinsics` and `extrinsics`",
                list(unread)
            ));
        }
        Ok(Self {
            drawn,
            intrinsics: intrinsics.transpose()?,
            extrinsics: extrinsics.transpose()?,
            units: read_units(&archive)?,
            quality: read_quality(&archive)?,
            ..plain
        })
    }

    pub(crate) fn has_lenses(&self) -> bool {
        self.intrinsics.is_some()
    }

    /// Warns if one window of it contradicts the picture, the masks or the tracks.
    pub(crate) fn check(
        &self,
        clip: &Clip,
        masks: &Masks,
        tracks: &Tracks,
        depth: &[Grid<f32>],
        lenses: &[Intrinsics],
        poses: Option<&[Pose]>,
    ) {
        let doubts = [
            checks::depth::misplaced(clip, depth, self.picture.size()),
            checks::depth::inverted(clip, masks, depth),
            checks::depth::unsteady(tracks, depth).filter(|_| clip.stride > 1),
            poses.and_then(|poses| checks::cameras::misfit(tracks, depth, lenses, poses)),
        ];
        // The first fault would cause the later ones.
        doubts.into_iter().flatten().take(1).for_each(|it| self.input.monitor().warn(it));
    }

    /// Relative, unless the file has a `units` string such as `lap4d depth` adds.
    pub(crate) fn units(&self) -> Units {
        self.units
    }

    pub(crate) fn quality(&self) -> DepthQuality {
        self.quality
    }

    /// At the working size. Depth that is not finite and positive, or on the border, becomes 0.
    pub(crate) fn read(&mut self, clip: &Clip) -> Result<Imported> {
        let frames = frames_of(clip);
        let maps = self.maps(|it| Some(&mut it.depth), frames.clone(), &clip.field)?;
        if !maps.iter().all(has_depth) {
            self.input.monitor().warn("some frames of the imported depth have no valid value");
        }
        let first = self.input.selection().start;
        let cameras = frames.start - first..frames.end - first;
        let (from, to) = (self.picture.size(), clip.size());
        let lenses = self.intrinsics.as_ref().map(|lenses| &lenses[cameras.clone()]);
        let lenses =
            lenses.map(|lenses| lenses.iter().map(|lens| lens.resized(from, to)).collect());
        Ok((maps, lenses, self.extrinsics.as_ref().map(|poses| poses[cameras].to_vec())))
    }

    /// The factors by which lap4d has changed that depth; none if the file has none.
    pub(crate) fn drawn(&mut self, clip: &Clip) -> Result<Vec<Grid<f32>>> {
        self.maps(|it| it.drawn.as_mut(), frames_of(clip), &clip.field)
    }

    fn batches(&self, frames: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        let values = if self.depth.are_scattered() { SCATTERED_BATCH_VALUES } else { BATCH_VALUES };
        let (step, end) = ((values / self.depth.size.area()).max(1), frames.end);
        frames.step_by(step).map(move |first| first..(first + step).min(end))
    }

    fn maps(
        &mut self,
        array: fn(&mut Self) -> Option<&mut DepthMaps>,
        frames: Range<usize>,
        field: &Grid<bool>,
    ) -> Result<Vec<Grid<f32>>> {
        let (size, picture, is_inverse) =
            (self.depth.size, self.picture, self.input.says(Convention::Disparity));
        let map = |stored: &[f32]| {
            let known = |&value: &f32| {
                Some(if is_inverse { 1.0 / value } else { value })
                    .filter(|it| *it > 0.0 && it.is_finite())
            };
            let mut values = Vec::with_capacity(picture.size().area());
            for row in stored.chunks_exact(size.width).skip(picture.y).take(picture.height) {
                values.extend(
                    row[picture.x..][..picture.width].iter().map(|it| known(it).unwrap_or(0.0)),
                );
            }
            let mut map = resized(Grid::new(picture.size(), values), field.size());
            for (depth, &inside) in map.values_mut().iter_mut().zip(field.values()) {
                *depth = if inside { *depth } else { 0.0 };
            }
            map
        };
        let mut maps = Vec::new();
        for batch in self.batches(frames) {
            check_interrupt()?;

            let Some(array) = array(self) else { break };
            maps.par_extend(array.read(batch)?.par_chunks_exact(size.area()).map(map));
        }
        Ok(maps)
    }

    fn check_some_depth(&mut self, input: &Input) -> Result<()> {
        for batch in self.batches(input.selection()) {
            if self.maps(|it| Some(&mut it.depth), batch, input.field())?.iter().any(has_depth) {
                return Ok(());
            }
        }
        let cause = "has no valid value: within the picture all are 0, negative or not finite";
        Err(self.depth.error(cause, "Save depth along the optical axis, positive where known"))
    }
}

fn has_depth(map: &Grid<f32>) -> bool {
    map.values().iter().any(|&depth| depth > 0.0)
}

/// Depth may have any size, since many networks work on a square, but not lie on its side.
fn check_shape(depth: &DepthMaps, size: Size, input: &Input) -> Result<()> {
    /// Networks round their sides to whole patches.
    const SLACK: f64 = 0.12;
    let aspect = |size: Size| (size.width as f64 / size.height as f64).ln();
    let (stored, shown) = (aspect(size), aspect(input.size()));
    if (stored - shown).abs() <= SLACK || size.width == size.height {
        return Ok(());
    }
    let sizes = format!("is {size}, but the input is {}", input.size());
    if (stored + shown).abs() <= SLACK / 4.0 {
        return Err(depth.error(sizes, "Save it upright, as [frames, height, width]"));
    }
    input.monitor().warn(format!(
        "the imported depth {sizes}; it is stretched over the whole frame. If it has bars, \
             add --read-as padded-depth"
    ));
    Ok(())
}

fn read_units(archive: &NpzReader) -> Result<Units> {
    if !archive.has("units") {
        return Ok(Units::Relative);
    }
    let array = archive.array("units")?;
    let text = array.text()?;
    serde_json::from_value(text.to_lowercase().into()).map_err(|_| {
        array.error(format!("says {text:?}"), "Convert the lengths to \"mm\", or say \"relative\"")
    })
}

fn read_quality(archive: &NpzReader) -> Result<DepthQuality> {
    let number = |key: &str, range: RangeInclusive<f32>, remedy: &str| {
        if !archive.has(key) {
            return Ok(None);
        }
        let mut array = archive.array(key)?;
        let is_one = array.shape().iter().all(|&length| length == 1);
        let value = if is_one { array.read_all()?.pop() } else { None };
        let cause = format!("is not one number from {} to {}", range.start(), range.end());
        value.filter(|it| range.contains(it)).map(Some).ok_or_else(|| array.error(cause, remedy))
    };
    let error =
        number("error", DepthQuality::ERRORS, "Save 0.02 for 2 % of depth, or leave it out")?;
    let placed = number("instruments_placed", 0.0..=1.0, "Save 0 or 1, or leave it out")?;
    let error = error.unwrap_or(DepthQuality::UNSTATED.error);
    Ok(DepthQuality { error, sees_instruments: placed.is_none_or(|it| it == 0.0) })
}

/// Interpolates within surfaces only: a blend across an edge would hang in the air between them.
fn resized(map: Grid<f32>, size: Size) -> Grid<f32> {
    let from = map.size();
    if from == size {
        return map;
    }
    let scaling = Scaling { input: from, working: size };
    let nearest = map.resized_nearest(size);
    Grid::from_fn(size, |x, y| {
        let at = scaling.to_input([x as f32, y as f32]);
        let (left, top) =
            ((at[0] as usize).min(from.width - 1), (at[1] as usize).min(from.height - 1));
        let (right, bottom) = ((left + 1).min(from.width - 1), (top + 1).min(from.height - 1));
        let around = [(left, top), (right, top), (left, bottom), (right, bottom)].map(|at| map[at]);
        let nearer = around.into_iter().fold(f32::INFINITY, f32::min);
        let smooth = around.iter().all(|&depth| depth <= nearer * EDGE_RATIO);
        if smooth { map.bilinear(at) } else { nearest[(x, y)] }
    })
}
