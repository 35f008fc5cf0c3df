//! A scene's points as NumPy arrays or as a PLY cloud.

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use crate::geometry::Timestep;
use crate::media::atomic;
use crate::scene::archive::{ArchiveWriter, Element, Packing};
use crate::scene::{Scene, Window};
use crate::{Error, Result};

/// NumPy's `bool`, so that the array works as a mask.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct Flag(u8);

impl Element for Flag {
    const NUMPY_TYPE: &'static str = "|b1";
}

pub(super) fn write_npz(scene: &Scene, timestep: Option<Timestep>, path: &Path) -> Result<()> {
    let windows = scene.spans().len();
    if windows > 1 && timestep.is_none() {
        let cause = format!("the scene has {windows} windows, each with its own points");
        let remedy = "Choose one with --timestep K, or export .csv for the whole scene";
        return Err(Error::bad_file(path, cause, remedy));
    }
    let window = window_at(scene, timestep)?;
    let (cloud, steps, points) = (&window.cloud, window.span.count(), window.points());
    ArchiveWriter::write(path, |npz| {
        let plain = Packing::Plain;
        npz.array("positions", &[steps, points, 3], cloud.positions.as_flattened(), plain)?;
        let frames: Vec<i32> = cloud.source_frame.iter().map(|&frame| frame as i32).collect();
        npz.array("source_frame", &[points], &frames, plain)?;
        let pixels = cloud.source_pixel.as_flattened();
        if pixels.iter().all(|place| place.fract() == 0.0) {
            // As integers they can index the frames.
            let whole: Vec<i32> = pixels.iter().map(|&place| place as i32).collect();
            npz.array("source_pixel", &[points, 2], &whole, plain)?;
        } else {
            npz.array("source_pixel", &[points, 2], pixels, plain)?;
        }
        npz.array("instance", &[points], &cloud.instance, plain)?;

        let observed: Vec<Flag> = cloud.observed.iter().map(|&seen| Flag(seen.into())).collect();
        npz.array("observed", &[steps, points], &observed, Packing::Deflated)?;
        npz.array("colour", &[points, 3], cloud.colour.as_flattened(), plain)?;
        let timesteps: Vec<i32> = window.span.timesteps().map(|at| at.0 as i32).collect();
        npz.array("timesteps", &[steps], &timesteps, plain)?;
        let cameras = window.cameras.iter();
        let lenses: Vec<f32> = cameras.clone().flat_map(|it| it.intrinsics()).flatten().collect();
        npz.array("intrinsics", &[steps, 3, 3], &lenses, plain)?;
        let poses: Vec<f32> = cameras.flat_map(|it| it.extrinsics()).flatten().collect();
        npz.array("extrinsics", &[steps, 3, 4], &poses, plain)
    })?
    .finish()
}

pub(super) fn write_ply(scene: &Scene, timestep: Option<Timestep>, path: &Path) -> Result<()> {
    let window = window_at(scene, timestep)?;
    let timestep = timestep.unwrap_or(Timestep(window.span.first.0 + window.span.count() / 2));
    let (positions, observed) = (window.positions(timestep), window.observed(timestep));
    let present = || (0..positions.len()).filter(|&point| positions[point][0].is_finite());

    let mut header = format!(
        "ply\nformat binary_little_endian 1.0\ncomment lap4d timestep {timestep}, units {}\n",
        scene.units()
    );
    for object in scene.objects() {
        // The header is ASCII, one statement a line.
        let _ = writeln!(header, "comment instance {} {}", object.id, object.name.escape_default());
    }
    let _ = writeln!(header, "element vertex {}", present().count());
    header += "property float x\nproperty float y\nproperty float z\n\
               property uchar red\nproperty uchar green\nproperty uchar blue\n\
               property int instance\nproperty uchar observed\nend_header\n";
    let mut bytes = header.into_bytes();
    for point in present() {
        bytes.extend(positions[point].iter().flat_map(|value| value.to_le_bytes()));
        bytes.extend(window.cloud.colour[point]);
        bytes.extend(window.cloud.instance[point].to_le_bytes());
        bytes.push(observed[point].into());
    }
    atomic::write(path, &bytes)
}

/// The window that holds `timestep`, or else the middle one.
fn window_at(scene: &Scene, timestep: Option<Timestep>) -> Result<Arc<Window>> {
    let chosen = timestep.and_then(|timestep| scene.window_index(timestep));
    scene.window(chosen.unwrap_or(scene.spans().len() / 2))
}
