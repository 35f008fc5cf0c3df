//! What one window's file holds, and under which names. `docs/scenes.md` lists them for users.

use std::path::{Path, PathBuf};

use half::f16;

use super::archive::{ArchiveReader, ArchiveWriter, Packing};
use super::{Cloud, Instrument, Maps, Window, WindowEntry};
use crate::Result;
use crate::geometry::{Camera, Size, Timestep};

pub(super) const FOLDER: &str = "windows";

pub(super) fn path(scene: &Path, index: usize) -> PathBuf {
    scene.join(FOLDER).join(format!("{index:05}.npz"))
}

fn picture_name(frame: usize) -> String {
    format!("frames/{frame}.jpg")
}

pub(super) fn write(
    path: &Path,
    window: &Window,
    maps: impl Iterator<Item = Maps>,
    instruments: Option<&[Instrument]>,
    first_frame: usize,
    pictures: &[Vec<u8>],
) -> Result<()> {
    use Packing::{Deflated, Plain};
    let (cloud, timesteps, points) = (&window.cloud, window.span.count(), window.points());
    ArchiveWriter::write(path, |file| {
        file.json("cameras.json", &window.cameras)?;
        file.json("instruments.json", &instruments)?;
        file.array("positions", &[timesteps, points, 3], cloud.positions.as_flattened(), Plain)?;
        let observed: &[u8] = bytemuck::cast_slice(&cloud.observed);
        file.array("observed", &[timesteps, points], observed, Deflated)?;
        file.array("source_frame", &[points], &cloud.source_frame, Deflated)?;
        file.array("source_pixel", &[points, 2], cloud.source_pixel.as_flattened(), Plain)?;
        file.array("instance", &[points], &cloud.instance, Deflated)?;
        file.array("colour", &[points, 3], cloud.colour.as_flattened(), Plain)?;
        for (timestep, maps) in window.span.timesteps().zip(maps) {
            file.grid(&format!("objects/{timestep}"), &maps.objects)?;
            // Relative to the scene's depth, half precision is good to 0.05 % in any unit.
            let relative = |depth: &f32| (depth / window.scene_depth).min(f16::MAX.to_f32());
            let halves = maps.depth.map(|depth| f16::from_f32(relative(depth)).to_bits());
            file.grid(&format!("depth/{timestep}"), &halves)?;
        }
        let mut numbered = (first_frame..).zip(pictures);
        numbered.try_for_each(|(frame, jpeg)| file.bytes(&picture_name(frame), jpeg))
    })?
    .replace()
}

pub(super) fn read(
    file: &mut ArchiveReader,
    entry: &WindowEntry,
    objects: usize,
) -> Result<Window> {
    let (timesteps, points) = (entry.span.count(), entry.points);
    let cameras: Vec<Camera> = file.json("cameras.json")?;
    let observed = file.array::<u8, u8>("observed", &[timesteps, points])?;
    let cloud = Cloud {
        positions: file.array::<f32, _>("positions", &[timesteps, points, 3])?,
        observed: observed.into_iter().map(|flag| flag != 0).collect(),
        source_frame: file.array::<u32, _>("source_frame", &[points])?,
        source_pixel: file.array::<f32, _>("source_pixel", &[points, 2])?,
        instance: file.array::<i32, _>("instance", &[points])?,
        colour: file.array::<u8, _>("colour", &[points, 3])?,
    };
    if cameras.len() != timesteps {
        return Err(file.damaged("the cameras do not match the timesteps"));
    }
    if cloud.instance.iter().any(|&id| !(-1..objects as i64).contains(&i64::from(id))) {
        return Err(file.damaged("a point belongs to an object that the scene does not have"));
    }
    let WindowEntry { span, segment, scene_depth, .. } = *entry;
    Ok(Window { span, segment, scene_depth, cameras, cloud })
}

pub(super) fn read_maps(
    file: &mut ArchiveReader,
    entry: &WindowEntry,
    timestep: Timestep,
    size: Size,
    objects: usize,
) -> Result<Maps> {
    let halves = file.grid::<u16>(&format!("depth/{timestep}"), size)?;
    let maps = Maps {
        objects: file.grid(&format!("objects/{timestep}"), size)?,
        depth: halves.map(|&bits| f16::from_bits(bits).to_f32() * entry.scene_depth),
    };
    if maps.objects.values().iter().max().is_some_and(|&label| usize::from(label) > objects) {
        return Err(file.damaged("a mask shows an object that the scene does not have"));
    }
    Ok(maps)
}

pub(super) fn read_instruments(
    file: &mut ArchiveReader,
    entry: &WindowEntry,
    objects: usize,
) -> Result<Option<Vec<Instrument>>> {
    let instruments: Option<Vec<Instrument>> = file.json("instruments.json")?;
    let fits = |Instrument { object, states, touches }: &Instrument| {
        let neighbours = touches.iter().flatten().flat_map(|touch| &touch.neighbours);
        neighbours.filter_map(|it| it.object).chain([*object]).all(|id| id < objects)
            && [states.len(), touches.len()] == [entry.frames; 2]
    };
    if !instruments.iter().flatten().all(fits) {
        return Err(file.damaged("the instruments do not match the frames and objects"));
    }
    Ok(instruments)
}

pub(super) fn read_picture(file: &mut ArchiveReader, frame: usize) -> Result<Vec<u8>> {
    file.bytes(&picture_name(frame))
}
