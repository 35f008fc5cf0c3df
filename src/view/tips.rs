//! Every instrument's tip on every frame, as a CSV table.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::table::as_text;
use crate::geometry::Units;
use crate::media::atomic::AtomicFile;
use crate::scene::{InstrumentState, Kind};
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

/// Writes the table row by row. It appears when it is finished.
pub(crate) struct TipWriter {
    csv: csv::Writer<std::fs::File>,
    file: AtomicFile,
    path: PathBuf,
    units: Units,
}

impl TipWriter {
    pub(crate) fn create(path: &Path, units: Units) -> Result<Self> {
        let mut file = AtomicFile::create(path)?;
        let handle = file.file().try_clone().map_err(|error| Error::writing(path, error))?;
        // The writer's own header comes with the first row, and with no instrument there is none.
        let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(handle);
        let blank = serde_json::json!(Row::default());
        let columns = blank.as_object().into_iter().flat_map(|row| row.keys());
        csv.write_record(columns).map_err(|error| Error::writing(path, error))?;
        Ok(Self { csv, file, path: path.into(), units })
    }

    /// `known` is `None` for a frame that was left out, and holds `None` if the instrument is absent.
    pub(crate) fn write(
        &mut self,
        frame: usize,
        seconds: f64,
        object: &str,
        known: Option<Option<InstrumentState>>,
    ) -> Result<()> {
        let (state, place) = (known.flatten(), known.flatten().and_then(|state| state.place));
        let [x, y, z] = [0, 1, 2].map(|axis| place.map(|place| place.position[axis]));
        let rounded = |value: f32| (value * 100.0).round() / 100.0;
        let row = Row {
            frame,
            seconds,
            object: as_text(object),
            state: known.map_or("", |it| {
                it.map_or("absent", |it| if it.hidden { "hidden" } else { "seen" })
            }),
            x_px: state.map(|state| rounded(state.tip.x)),
            y_px: state.map(|state| rounded(state.tip.y)),
            sigma_px: state.map(|state| rounded(state.sigma_px)),
            x,
            y,
            z,
            sigma_z: place.map(|place| place.sigma_depth),
            units: self.units,
            jaw_opening: state.and_then(|state| state.jaw_opening),
        };
        self.csv.serialize(row).map_err(|error| Error::writing(&self.path, error))
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.csv.flush().map_err(|error| Error::writing(&self.path, error))?;
        drop(self.csv);
        self.file.finish()
    }
}

pub(super) fn write_csv(toolbox: &Toolbox, path: &Path) -> Result<()> {
    let scene = toolbox.scene();
    let (mut table, windows) = (TipWriter::create(path, scene.units())?, &scene.manifest().windows);
    let start = |index: usize| windows[index].span.first.0 * scene.stride();
    for frame in 0..scene.frames() {
        monitor::check_interrupt()?;
        let index =
            windows.partition_point(|it| it.span.first.0 * scene.stride() + it.frames <= frame);
        // A few frames after a cut lie in no window.
        let index = Some(index).filter(|&index| index < windows.len() && start(index) <= frame);
        let instruments = index.map(|index| toolbox.instruments(index)).transpose()?;
        for object in scene.objects().iter().filter(|object| object.kind == Kind::Instrument) {
            let own =
                instruments.iter().flat_map(|all| all.iter()).find(|it| it.object == object.id);
            let known = index.map(|index| own?.states[frame - start(index)]);
            table.write(
                scene.manifest().first_frame.0 + frame,
                scene.frame_time_s(frame),
                &object.name,
                known,
            )?;
        }
    }
    table.finish()
}
