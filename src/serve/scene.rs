//! A scene as the page shows it. Frames are the whole input's.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use image::RgbImage;
use serde_json::{Value, json};

use crate::geometry::{Grid, Size, Timestep};
use crate::media::{images, json};
use crate::monitor::lock;
use crate::motion::Recording;
use crate::scene::{Kind, Scene};
use crate::tools::{ANY_TISSUE, Toolbox, to_json};
use crate::view::{self, ExportOptions, FrameMasks, Sight, ViewOptions};
use crate::{Error, Result, draw};

const ANSWERS_FILE: &str = "answers.json";
/// The page draws this many points without a GPU, and still plays.
const MOST_POINTS: usize = 60_000;

pub(super) struct ShownScene {
    pub toolbox: Toolbox,
    /// The questions that were asked, with their answers.
    pub answers: Mutex<Vec<Value>>,
    /// Where those are kept. A scene that is served alone is not written to.
    pub answers_file: Option<PathBuf>,
    masks: Mutex<FrameMasks>,
    summary: Mutex<Option<Value>>,
}

impl ShownScene {
    pub(super) fn open(folder: &Path, keeps_answers: bool) -> Result<Self> {
        let answers_file = keeps_answers.then(|| folder.join(ANSWERS_FILE));
        let answers =
            answers_file.as_deref().and_then(|it| json::read(it).ok()).unwrap_or_default();
        let (toolbox, (masks, summary)) =
            (Toolbox::new(Arc::new(Scene::open(folder)?)), Default::default());
        Ok(Self { toolbox, answers: Mutex::new(answers), answers_file, masks, summary })
    }

    pub(super) fn scene(&self) -> &Scene {
        self.toolbox.scene()
    }

    pub(super) fn first_frame(&self) -> usize {
        self.scene().manifest().first_frame.0
    }

    pub(super) fn answer_count(&self) -> usize {
        lock(&self.answers).len()
    }

    /// The scene's own number for a frame, if it has that.
    fn own(&self, frame: usize) -> Option<usize> {
        frame.checked_sub(self.first_frame()).filter(|&own| own < self.scene().frames())
    }

    pub(super) fn timestep_near(&self, frame: usize) -> Option<Timestep> {
        self.scene().timestep_near(self.own(frame)?)
    }

    /// A JPEG, which is black for a frame that was left out.
    pub(super) fn picture(&self, frame: usize) -> Result<Vec<u8>> {
        let stored = self.own(frame).map(|own| self.scene().jpeg(own)).transpose()?.flatten();
        stored.map_or_else(|| images::encode_jpeg(&RgbImage::new(8, 8), 50), Ok)
    }

    pub(super) fn masks(&self, frame: usize) -> Result<Grid<u16>> {
        let masks =
            self.own(frame).map(|own| lock(&self.masks).at(self.scene(), own)).transpose()?;
        Ok(masks.flatten().unwrap_or_else(|| Grid::filled(Size::new(1, 1), 0)))
    }

    /// The objects, their tips on every frame, their touches and the motion measures.
    pub(super) fn summary(&self) -> Result<Value> {
        let (mut kept, scene) = (lock(&self.summary), self.scene());
        if let Some(summary) = &*kept {
            return Ok(summary.clone());
        }
        let recording = Recording::of_scene(scene, 0..scene.frames())?;
        let (mut objects, mut touches) = (Vec::new(), Vec::new());
        for object in scene.objects() {
            let mut tips = Vec::new();
            if let Some(tool) = recording
                .tools
                .iter()
                .find(|it| it.name == object.name && object.kind == Kind::Instrument)
            {
                tips.resize(scene.frames(), None);
                for (tip, moment) in tool.tips.iter().zip(&recording.moments) {
                    tips[moment.frame - self.first_frame()] =
                        tip.map(|it| (it.state.tip.x, it.state.tip.y, it.state.hidden));
                }
            }
            objects.push(json!({
                "name": object.name, "colour": draw::colour(object.id), "tips": to_json(&tips)?,
            }));
            touches.extend(view::touch_rows(&self.toolbox, object)?.into_iter().map(|row| {
                let any = format!("{} touches {ANY_TISSUE}", object.name);
let name = if row.name == any { format!("{} touches any tissue", object.name) } else { row.name };
json!({"name": name, "colour": row.colour, "ranges": row.ranges, "unsure": row.unsure})
            }));
        }
        let summary = json!({
            "frames": [self.first_frame(), self.first_frame() + scene.frames() - 1],
            "stride": scene.stride(),
            "objects": objects,
            "touches": touches,
            "motion": to_json(&recording.measure())?,
            "examples": super::ask::examples(&self.toolbox)?,
            "warnings": scene.warnings(),
        });
        Ok(kept.insert(summary).clone())
    }

    /// 16 bytes for each point: x, y and z as little-endian `f32`, then red, green, blue and the
    /// object's id plus 1. They are in the axes of the camera, at a depth of about 1.
    pub(super) fn cloud(&self, frame: usize) -> Result<Vec<u8>> {
        let scene = self.scene();
        let Some(timestep) = self.timestep_near(frame) else { return Ok(Vec::new()) };
        let (window, maps) = (scene.window_at(timestep)?, scene.maps(timestep)?);
        let (Some(window), Some(maps), Some(image)) =
            (window, maps, scene.image(timestep.0 * scene.stride())?)
        else {
            return Ok(Vec::new());
        };
        let camera = &window.cameras[timestep.0 - window.span.first.0];
        let sight = Sight { timestep, camera, image: &image, labels: &maps.objects };
        // Windows of one segment share their scale, and the cloud must not jump between them.
        let first = scene.manifest().windows.iter().find(|it| it.segment == window.segment);
        let depth = first.map_or(window.scene_depth, |it| it.scene_depth);
        let (positions, mut bytes) = (window.positions(timestep), Vec::new());
        for point in (0..window.points()).step_by(window.points().div_ceil(MOST_POINTS).max(1)) {
            if positions[point][0].is_finite() {
                bytes.extend(
                    camera
                        .camera_from_world
                        .apply(positions[point])
                        .iter()
                        .flat_map(|it| (it / depth).to_le_bytes()),
                );
                bytes.extend(sight.colour(&window, point));
                bytes.push(u8::try_from(window.cloud.instance[point] + 1).unwrap_or(0));
            }
        }
        Ok(bytes)
    }

    /// One of the exports, in a file that goes when it is closed. Points are those around `frame`.
    pub(super) fn export(&self, name: &str, frame: usize) -> Result<File> {
        let timestep = match name {
            "cloud.ply" | "points.npz" => self.timestep_near(frame),
            "tips.csv" | "trajectories.csv" | "overlay.mp4" | "timeline.svg" | "scene.rrd" => None,
            _ => {
                return Err(Error::bad_input(
                    name,
                    "there is no such export",
                    "Choose one from the list",
                ));
            }
        };
        let folder =
            tempfile::tempdir().map_err(|error| Error::writing(&std::env::temp_dir(), error))?;
        let path = folder.path().join(name);
        match name {
            "scene.rrd" => view::save_recording(self.scene(), &ViewOptions::default(), &path)?,
            _ => view::export(
                self.scene(),
                &ExportOptions { timestep, tips: name == "tips.csv" },
                &path,
            )?,
        }
        File::open(&path).map_err(|error| Error::reading(&path, error))
    }

    /// Returns when the viewer is closed.
    pub(super) fn show_in_rerun(&self) -> Result<()> {
        let remedy = format!("Get it with `{}`, or download the recording", view::INSTALL_VIEWER);
        let trouble = view::try_viewer(self.scene(), &ViewOptions::default())?;
        trouble.map_or(Ok(()), |(cause, _)| Err(Error::unavailable("Rerun", cause, remedy)))
    }
}
