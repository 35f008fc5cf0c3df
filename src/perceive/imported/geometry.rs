//! Depth and cameras in an `.npz`, under Depth Anything 3's keys.

use std::ops::{Range, RangeInclusive};
use std::path::Path;

use rayon::prelude::*;

use super::{Rows, cameras, frames_of, new_frames, wrong_shape};
use crate::Result;
use crate::geometry::{Grid, Intrinsics, Pose, Scaling, Size, Units};
use crate::media::npz::{NpzArray, NpzReader, NpzWriter};
use crate::media::{Clip, Input, limits, list};
use crate::monitor::{Monitor, check_interrupt};
use crate::scene::{DepthQuality, Geometry};

const KEYS: [&str; 8] =
    ["depth", "intrinsics", "extrinsics", "conf", "units", "error", "instruments_placed", "drawn"];
/// Values read at a time, so that large maps are never all in memory at their stored size.
const BATCH_VALUES: usize = 1 << 21;
/// The same for an array that each read must pass over whole.
const SCATTERED_BATCH_VALUES: usize = 1 << 26;
/// Neighbours whose depths differ by more than this ratio are on two sides of an edge.
const EDGE_RATIO: f32 = 1.05;

/// One window's depth maps, and its lenses and world-to-camera motions if the file has them.
type Imported = (Vec<Grid<f32>>, Option<Vec<Intrinsics>>, Option<Vec<Pose>>);

pub(crate) struct ImportedGeometry {
    depth: NpzArray,
    drawn: Option<NpzArray>,
    rows: Rows,
    size: Size,
    /// The frame that the cameras start from.
    first_selected: usize,
    intrinsics: Option<Vec<Intrinsics>>,
    extrinsics: Option<Vec<Pose>>,
    units: Units,
    quality: DepthQuality,
    monitor: Monitor,
}

impl ImportedGeometry {
    pub(crate) fn open(path: &Path, input: &Input) -> Result<Self> {
        let archive = NpzReader::open(path)?;
        let depth = archive.array("depth")?.with_rank(3);
        let &[_, height, width] = depth.shape() else {
            return Err(wrong_shape(&depth, "[frames, height, width]"));
        };
        let (size, rows) = (Size::new(width, height), Rows::of(&depth, input)?);
        limits::check_picture(path, size)?;
        check_shape(&depth, size, input)?;
        let intrinsics = archive.optional("intrinsics", &KEYS)?;
        let intrinsics = intrinsics.map(|array| cameras::intrinsics(array, size, input));
        let extrinsics = archive.optional("extrinsics", &KEYS)?;
        let extrinsics = extrinsics.map(|array| cameras::extrinsics(array, input));
        let drawn = archive.has("drawn").then(|| archive.array("drawn")).transpose()?;
        if let Some(drawn) = drawn.as_ref().filter(|drawn| drawn.shape() != depth.shape()) {
            return Err(
                drawn.error("has another shape than `depth`", "Cut both alike, or leave it out")
            );
        }
        drawn.as_ref().map(NpzArray::verify).transpose()?;
        let unread: Vec<&str> = archive.names_other_than(&KEYS).collect();
        if !unread.is_empty() && (intrinsics.is_none() || extrinsics.is_none()) {
            input.monitor().warn(format!(
                "the imported geometry also holds {}, but cameras are read only from \
                 `intrinsics` and `extrinsics`",
                list(unread)
            ));
        }
        let mut imported = Self {
            depth,
            drawn,
            rows,
            size,
            first_selected: input.selection().start,
            intrinsics: intrinsics.transpose()?,
            extrinsics: extrinsics.transpose()?,
            units: read_units(&archive)?,
            quality: read_quality(&archive)?,
            monitor: input.monitor().clone(),
        };
        imported.depth.verify()?;
        imported.check_some_depth(input)?;
        Ok(imported)
    }

    /// Relative, unless the file has a `units` string such as [`GeometryWriter`] adds.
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
            self.monitor.warn("some frames of the imported depth have no valid value");
        }
        let cameras = frames.start - self.first_selected..frames.end - self.first_selected;
        let (from, to) = (self.size, clip.size());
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
        let values = if self.depth.is_scattered() { SCATTERED_BATCH_VALUES } else { BATCH_VALUES };
        let (step, end) = ((values / self.size.area()).max(1), frames.end);
        frames.step_by(step).map(move |first| first..(first + step).min(end))
    }

    fn maps(
        &mut self,
        array: fn(&mut Self) -> Option<&mut NpzArray>,
        frames: Range<usize>,
        field: &Grid<bool>,
    ) -> Result<Vec<Grid<f32>>> {
        let size = self.size;
        let map = |stored: &[f32]| {
            let known = |&depth: &f32| if depth > 0.0 && depth.is_finite() { depth } else { 0.0 };
            let mut map =
                resized(Grid::new(size, stored.iter().map(known).collect()), field.size());
            for (depth, &inside) in map.values_mut().iter_mut().zip(field.values()) {
                *depth = if inside { *depth } else { 0.0 };
            }
            map
        };
        let mut maps = Vec::new();
        for batch in self.batches(frames) {
            check_interrupt()?;
            let rows = self.rows.at(batch);
            let Some(array) = array(self) else { break };
            maps.par_extend(array.read(rows)?.par_chunks_exact(size.area()).map(map));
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
fn check_shape(depth: &NpzArray, size: Size, input: &Input) -> Result<()> {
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
    input
        .monitor()
        .warn(format!("the imported depth {sizes}; it is stretched over the whole frame"));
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

/// Writes what [`ImportedGeometry`] reads. Depth stays at the working size, with intrinsics for
/// that size, since enlarging it would add bytes and no knowledge.
pub(crate) struct GeometryWriter {
    archive: NpzWriter,
    size: Size,
    units: Units,
    quality: DepthQuality,
}

impl GeometryWriter {
    pub(crate) fn create(path: &Path, scaling: Scaling) -> Result<Self> {
        let archive = NpzWriter::create(path)?;
        Ok(Self {
            archive,
            size: scaling.working,
            units: Units::Relative,
            quality: DepthQuality::UNSTATED,
        })
    }

    pub(crate) fn append(
        &mut self,
        clip: &Clip,
        geometry: &Geometry,
        drawn: &[Grid<f32>],
    ) -> Result<()> {
        (self.units, self.quality) = (geometry.units, geometry.quality);
        for frame in new_frames(clip) {
            let (depth, camera) = (&geometry.depth[frame], &geometry.cameras[frame]);
            let shape = [self.size.height, self.size.width];
            self.archive.append("depth", &shape, depth.values())?;
            if let Some(factors) = drawn.get(frame) {
                self.archive.append("drawn", &shape, factors.values())?;
            }
            self.archive.append("intrinsics", &[3, 3], camera.intrinsics().as_flattened())?;
            self.archive.append("extrinsics", &[3, 4], camera.extrinsics().as_flattened())?;
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.archive.put_text("units", &[], &[&self.units.to_string()])?;
        self.archive.put("error", &[], &[self.quality.error])?;
        self.archive.put("instruments_placed", &[], &[u8::from(!self.quality.sees_instruments)])?;
        self.archive.finish()
    }
}
