//! Every instrument's tip on every frame, as a CSV table.

use std::path::Path;

use serde::Serialize;

use super::table::as_text;
use crate::geometry::Units;
use crate::media::atomic::AtomicFile;
use crate::scene::{InstrumentState, Kind, Object, Scene};
use crate::tools::Toolbox;
use crate::{Error, Result, monitor};

/// One instrument in one frame. What is unknown stays empty.
#[derive(Default, Serialize)]
struct Row {
    frame: usize,
    seconds: f64,
    object: String,
    state: &'static str,
    x_px: Option<f32>,
    y_px: Option<f32>,
    sigma_px: Option<f32>,
    x: Option<f32>,
    y: Option<f32>,
    z: Option<f32>,
    sigma_z: Option<f32>,
    units: Units,
    jaw_opening: Option<f32>,
}

impl Row {
    fn new(scene: &Scene, frame: usize, object: &Object, state: Option<InstrumentState>) -> Self {
        let place = state.and_then(|state| state.place);
        let [x, y, z] = [0, 1, 2].map(|axis| place.map(|place| place.position[axis]));
        let rounded = |value: f32| (value * 100.0).round() / 100.0;
        Self {
            frame: scene.manifest().first_frame.0 + frame,
            seconds: scene.frame_time_s(frame),
            object: as_text(&object.name),
            state: state.map_or("absent", |state| if state.hidden { "hidden" } else { "seen" }),
            x_px: state.map(|state| rounded(state.tip.x)),
            y_px: state.map(|state| rounded(state.tip.y)),
            sigma_px: state.map(|state| rounded(state.sigma_px)),
            x,
            y,
            z,
            sigma_z: place.map(|place| place.sigma_depth),
            units: scene.units(),
            jaw_opening: state.and_then(|state| state.jaw_opening),
        }
    }
}

pub(super) fn write_csv(toolbox: &Toolbox, path: &Path) -> Result<()> {
    let scene = toolbox.scene();
    let failed = |error: csv::Error| Error::writing(path, error);
    let mut file = AtomicFile::create(path)?;
    // The writer's own header comes with the first row, and a scene with no instrument has none.
    let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(file.file());
    let blank = serde_json::json!(Row::default());
    csv.write_record(blank.as_object().into_iter().flat_map(|row| row.keys())).map_err(failed)?;

    let windows = &scene.manifest().windows;
    let start = |index: usize| windows[index].span.first.0 * scene.stride();
    for frame in 0..scene.frames() {
        monitor::check_interrupt()?;
        let index =
            windows.partition_point(|it| it.span.first.0 * scene.stride() + it.frames <= frame);
        let index = Some(index).filter(|&index| index < windows.len() && start(index) <= frame);
        let instruments = index.map(|index| toolbox.instruments(index)).transpose()?;
        for object in scene.objects().iter().filter(|object| object.kind == Kind::Instrument) {
            let own =
                instruments.iter().flat_map(|all| all.iter()).find(|it| it.object == object.id);
            let state = own.zip(index).and_then(|(own, index)| own.states[frame - start(index)]);
            let mut row = Row::new(scene, frame, object, state);
            // A few frames after a cut lie in no window.
            if index.is_none() {
                row.state = "";
            }
            csv.serialize(row).map_err(failed)?;
        }
    }
    csv.flush().map_err(|error| Error::writing(path, error))?;
    drop(csv);
    file.finish()
}
