//! The phantom as the files that `reconstruct` imports, with its prompts and its truth.

use std::fs;
use std::path::Path;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::{Body, Phantom, Story};
use crate::geometry::Size;
use crate::media::npz::NpzWriter;
use crate::media::{atomic, images};
use crate::monitor::{check_interrupt, progress};
use crate::{Error, Result};

const TRUTH_FORMAT: u32 = 1;
/// Frames rendered at once, in parallel.
const BATCH: usize = 8;

impl Phantom {
    /// Writes `frames/`, `masks/`, `geometry.npz`, `tracks.npz`, `prompts.json` and `truth.json`
    /// into `folder`, which must be new or empty. They appear together or not at all.
    ///
    /// With `noise`, depth and tracks have the faults of real models.
    pub fn write(&self, folder: &Path, noise: bool) -> Result<()> {
        let scale = self.options.depth_scale;
        if !(1e-6..=1e6).contains(&scale) {
            let cause = format!("{scale} is not a usable scale");
            return Err(Error::bad_input("--depth-scale", cause, "Give one from 1e-6 to 1e6"));
        }
        if folder.is_file()
            || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
        {
            return Err(Error::bad_file(
                folder,
                "it is already there",
                "Name a new or empty folder",
            ));
        }
        let failed = |error| Error::writing(folder, error);
        fs::create_dir_all(folder).map_err(failed)?;
        let draft =
            tempfile::Builder::new().prefix(".lap4d-").tempdir_in(folder).map_err(failed)?;
        self.write_frames(draft.path(), noise)?;
        self.write_tracks(&draft.path().join("tracks.npz"), noise)?;
        atomic::replace_json(&draft.path().join("prompts.json"), &self.prompts())?;
        let truth = json!({
            "format": TRUTH_FORMAT, "options": self.options, "noise": noise,
            "truth": self.true_story(), "tips": self.true_tips(),
        });
        atomic::replace_json(&draft.path().join("truth.json"), &truth)?;
        for name in ["frames", "masks", "geometry.npz", "tracks.npz", "prompts.json", "truth.json"]
        {
            fs::rename(draft.path().join(name), folder.join(name)).map_err(failed)?;
        }
        Ok(())
    }

    /// The keys that describe the grip are left out of the other stories.
    fn true_story(&self) -> Value {
        let truth = self.truth();
        if self.options.story == Story::Grip {
            return json!(truth);
        }
        json!({
            "scene_depth": truth.scene_depth, "field_of_view": truth.field_of_view,
            "shaft_diameter": truth.shaft_diameter,
        })
    }

    fn true_tips(&self) -> Value {
        let tips = |body| (0..self.options.frames).map(move |frame| json!(self.tip(body, frame)));
        [Body::Grasper, Body::Hook]
            .map(|body| (body.name(), Value::from_iter(tips(body))))
            .into_iter()
            .collect()
    }

    fn write_frames(&self, folder: &Path, noise: bool) -> Result<()> {
        let classes = Body::ALL.map(|body| (body.class().1.to_string(), json!(body.class().0)));
        atomic::replace_json(&folder.join("masks/classes.json"), &Value::from_iter(classes))?;
        let objects = json!({"format": 1, "objects": Self::legend()});
        atomic::replace_json(&folder.join("masks/objects.json"), &objects)?;
        fs::create_dir(folder.join("frames")).map_err(|error| Error::writing(folder, error))?;
        let save = |kind: &str, frame: usize, bytes: Vec<u8>| {
            let path = folder.join(format!("{kind}/{frame:06}.png"));
            fs::write(&path, bytes).map_err(|error| Error::writing(&path, error))
        };
        let values = Body::ALL.map(|body| body.class().1);
        let render = |&frame: &usize| {
            let (depth, labels) = self.perceived_maps(frame, noise);
            save("frames", frame, images::encode_png(&self.image(frame))?)?;
            save(
                "masks",
                frame,
                images::encode_values(&labels.map(|&label| values[usize::from(label) - 1]))?,
            )?;
            Ok(depth)
        };
        let Size { width, height } = self.size();
        let mut geometry = NpzWriter::create(&folder.join("geometry.npz"))?;
        let bar = progress("Rendering", self.frames());
        for batch in (0..self.frames()).collect::<Vec<_>>().chunks(BATCH) {
            check_interrupt()?;
            let depths: Vec<_> = batch.par_iter().map(render).collect::<Result<_>>()?;
            for (&frame, depth) in batch.iter().zip(depths) {
                let camera = self.camera(frame);
                geometry.append("depth", &[height, width], depth.values())?;
                geometry.append("intrinsics", &[3, 3], camera.intrinsics().as_flattened())?;
                geometry.append("extrinsics", &[3, 4], camera.extrinsics().as_flattened())?;
                bar.inc(1);
            }
        }
        geometry.put("error", &[], &[super::perceived::DEPTH_ERROR])?;
        geometry.finish()
    }

    fn write_tracks(&self, path: &Path, noise: bool) -> Result<()> {
        let tracks = self.perceived_tracks(noise);
        let mut file = NpzWriter::create(path)?;
        file.put("tracks", &[self.frames(), tracks.points, 2], tracks.positions.as_flattened())?;
        file.put("visibility", &[self.frames(), tracks.points], &tracks.visible)?;
        file.finish()
    }

    /// Three clicks on each object that shows: in the middle frame, or else in the last.
    fn prompts(&self) -> Value {
        let (middle, last) = (self.options.frames / 2, self.options.frames - 1);
        let object = |body: Body| {
            let is_late = body == Body::Hook && self.options.story == Story::Grip;
            let returns = body == Body::Grasper && self.options.story == Story::Leaving;
            let frame = if is_late || returns { last } else { middle };
            let points = Some(self.clicks(body, frame)).filter(|points| !points.is_empty())?;
            let prompt = json!({"frame": frame, "points": points});
            Some(json!({"name": body.name(), "class": body.class().0, "prompts": [prompt]}))
        };
        json!({"objects": Value::from_iter(Body::ALL.into_iter().filter_map(object))})
    }

    /// Pixels well inside `body`, spread from left to right.
    fn clicks(&self, body: Body, frame: usize) -> Vec<[usize; 2]> {
        let (_, labels) = self.maps(frame);
        let is_body = |x: f32, y: f32| labels.nearest([x, y]) == Some(body as u8);
        let inside_by = |margin: f32| {
            let is_inside = |&(x, y, _): &(usize, usize, u8)| {
                let around =
                    [(0.0, 0.0), (margin, 0.0), (-margin, 0.0), (0.0, margin), (0.0, -margin)];
                around.iter().all(|(dx, dy)| is_body(x as f32 + dx, y as f32 + dy))
            };
            labels.pixels().filter(is_inside).map(|(x, y, _)| [x, y]).collect::<Vec<_>>()
        };
        let margin = self.intrinsics.fx * if body.is_instrument() { 0.02 } else { 0.06 };
        let mut pixels = Some(inside_by(margin))
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| inside_by(0.0));
        pixels.sort_unstable();
        let in_column = |percent: usize| {
            let column = pixels.get(pixels.len() * percent / 100)?[0];
            let rows: Vec<_> = pixels.iter().filter(|pixel| pixel[0] == column).collect();
            Some(*rows[rows.len() / 2])
        };
        [5, 50, 95].into_iter().filter_map(in_column).collect()
    }
}
