//! Trajectories and grip events as one CSV table.

use std::path::Path;

use serde::Serialize;

use super::activity::pairs;
use crate::geometry::{Span, Timestep, Units};
use crate::media::atomic::AtomicFile;
use crate::scene::{Kind, Object};
use crate::tools::Toolbox;
use crate::{Error, Result, monitor};

/// One row. What does not apply to its kind of record, or is unknown, stays empty.
#[derive(Default, Serialize)]
struct Record {
    record: &'static str,
    object: String,
    class: String,
    timestep: usize,
    seconds: f64,
    x: Option<f32>,
    y: Option<f32>,
    z: Option<f32>,
    pixel_x: Option<f32>,
    pixel_y: Option<f32>,
    observed: Option<f32>,
    tissue: String,
    end_timestep: Option<usize>,
    end_seconds: Option<f64>,
    excursion: Option<f32>,
    direction_x: Option<i8>,
    direction_y: Option<i8>,
    direction_z: Option<i8>,
    noise_floor: Option<f32>,
    units: Units,
    /// Counts the cuts so far. Positions in different segments do not compare.
    segment: usize,
}

pub(super) fn write_csv(toolbox: &Toolbox, path: &Path) -> Result<()> {
    let scene = toolbox.scene();
    let mut file = AtomicFile::create(path)?;
    // The writer's own header comes with the first row, and a scene with no object has none.
    let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(file.file());
    let blank = serde_json::json!(Record::default());
    let columns = blank.as_object().into_iter().flat_map(|fields| fields.keys());
    csv.write_record(columns).map_err(|error| Error::writing(path, error))?;
    let mut write = |records: Vec<Record>| {
        monitor::check_interrupt()?;
        let written = records.iter().try_for_each(|record| csv.serialize(record));
        written.map_err(|error| Error::writing(path, error))
    };
    // Window by window, so that each is loaded once. A stretch with no window goes with the next.
    let (mut first, spans) = (0, scene.spans());
    for (index, span) in spans.iter().enumerate() {
        let last = if index + 1 == spans.len() { scene.timesteps() - 1 } else { span.last.0 };
        for object in scene.objects().iter().filter(|_| first <= last) {
            write(paths(toolbox, object, Span::new(first, last))?)?;
        }
        first = last + 1;
    }
    for (instrument, tissue) in pairs(scene) {
        write(events(toolbox, instrument, tissue)?)?;
    }
    csv.flush().map_err(|error| Error::writing(path, error))?;
    drop(csv);
    file.finish()
}

fn record(toolbox: &Toolbox, record: &'static str, object: &Object, timestep: Timestep) -> Record {
    let scene = toolbox.scene();
    let begun = scene.manifest().windows.iter().take_while(|window| window.span.first <= timestep);
    Record {
        record,
        object: as_text(&object.name),
        class: as_text(&object.class),
        timestep: timestep.0,
        seconds: scene.time_s(timestep),
        units: scene.units(),
        segment: begun.last().map_or(0, |window| window.segment),
        ..Record::default()
    }
}

fn paths(toolbox: &Toolbox, object: &Object, range: Span) -> Result<Vec<Record>> {
    let place = |kind, timestep, position: Option<[f32; 3]>, pixel: Option<[f32; 2]>| {
        let [x, y, z] = [0, 1, 2].map(|axis| position.map(|position| position[axis]));
        let [pixel_x, pixel_y] = [0, 1].map(|axis| pixel.map(|pixel| pixel[axis]));
        Record { x, y, z, pixel_x, pixel_y, ..record(toolbox, kind, object, timestep) }
    };
    let centres = toolbox.trajectory(object.id, Some(range))?;
    let centre = |(k, timestep): (usize, Timestep)| Record {
        observed: Some(centres.observed[k]),
        ..place("trajectory", timestep, centres.positions[k], centres.pixels[k])
    };
    let mut records: Vec<Record> = range.timesteps().enumerate().map(centre).collect();
    if object.kind == Kind::Instrument {
        let tips = toolbox.tip(object.id, Some(range))?;
        let tip =
            |(k, timestep): (usize, _)| place("tip", timestep, tips.positions[k], tips.pixels[k]);
        records.extend(range.timesteps().enumerate().map(tip));
    }
    Ok(records)
}

fn events(toolbox: &Toolbox, instrument: &Object, tissue: &Object) -> Result<Vec<Record>> {
    let events = toolbox.events(instrument.id, tissue.id, None)?.events.into_iter();
    let records = events.map(|event| {
        let [direction_x, direction_y, direction_z] =
            [0, 1, 2].map(|axis| event.direction.map(|direction| direction[axis]));
        Record {
            seconds: event.start,
            tissue: as_text(&tissue.name),
            end_timestep: Some(event.timesteps.last.0),
            end_seconds: Some(event.end),
            excursion: event.excursion,
            direction_x,
            direction_y,
            direction_z,
            noise_floor: event.noise_floor,
            observed: Some(event.observed),
            ..record(toolbox, "event", instrument, event.timesteps.first)
        }
    });
    Ok(records.collect())
}

/// A spreadsheet would run some names as formulas; a leading apostrophe marks them as text.
pub(super) fn as_text(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.to_owned() }
}
