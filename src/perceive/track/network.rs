//! A tracking network with CoTracker3's signature, run in chunks of frames and of points.

use image::RgbImage;
use rayon::prelude::*;
use serde::Deserialize;

use super::chunks::track_in_chunks;
use crate::Result;
use crate::geometry::{Rect, Size};
use crate::media::Clip;
use crate::monitor::progress;
use crate::perceive::networks::cache::{self, Key};
use crate::perceive::networks::{Model, Network, Task, Tensor};
use crate::perceive::{Context, Query, Tracker};
use crate::scene::{Masks, Tracks};

/// A manifest's `settings`. Sizes that the graph fixes win over these.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    width: usize,
    height: usize,
    /// Frames per run.
    frames: usize,
    /// Points per run, the support grid included.
    points: usize,
    /// The side of a grid of extra points that gives the network a view of the whole picture.
    support_grid: usize,
    visible_above: f32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            width: 512,
            height: 384,
            frames: 48,
            points: 548,
            support_grid: 6,
            visible_above: 0.9,
        }
    }
}

pub(super) struct NetworkTracker {
    model: Model,
    network: Network,
    settings: Settings,
    /// Whether the graph takes exactly that many frames, and points, so that fewer must be padded.
    fixed: [bool; 2],
    /// The names of the video and the queries, then of the tracks and their visibility.
    ports: [String; 4],
    context: Context,
}

impl NetworkTracker {
    pub(super) fn open(model: &Model, context: &Context) -> Result<Self> {
        model.expect_task(Task::Tracking)?;
        let mut settings: Settings = model.settings()?;
        let network = model.load("main", context)?;
        let input_of_rank = |rank| network.inputs().iter().find(|port| port.shape.len() == rank);
        let (Some(video), Some(queries), 2) =
            (input_of_rank(5), input_of_rank(3), network.inputs().len())
        else {
            return Err(
                network.unsuitable("a tracker takes a video [1,T,3,H,W] and queries [1,N,3]")
            );
        };
        let named = model.manifest().graphs.get("main").map(|graph| graph.outputs.clone());
        let in_order = || network.outputs().iter().map(|port| port.name.clone()).collect();
        let outputs: Vec<String> = named.filter(|names| !names.is_empty()).unwrap_or_else(in_order);
        let [tracks, visibility, ..] = outputs.as_slice() else {
            return Err(
                network.unsuitable("a tracker gives tracks [1,T,N,2] and visibility [1,T,N]")
            );
        };
        settings.frames = video.shape[1].unwrap_or(settings.frames);
        settings.height = video.shape[3].unwrap_or(settings.height);
        settings.width = video.shape[4].unwrap_or(settings.width);
        settings.points = queries.shape[1].unwrap_or(settings.points);
        if settings.frames.min(settings.width).min(settings.height) < 2 || settings.points == 0 {
            return Err(network.unsuitable("a tracker needs at least 2 frames of 2x2 and 1 point"));
        }
        if settings.support_grid < 2 || settings.support_grid.saturating_pow(2) >= settings.points {
            settings.support_grid = 0;
        }
        let fixed = [video.shape[1].is_some(), queries.shape[1].is_some()];
        let ports = [&video.name, &queries.name, tracks, visibility].map(String::clone);
        Ok(Self { model: model.clone(), network, settings, fixed, ports, context: context.clone() })
    }

    /// Follows `queries` along `frames`, which run forward or backward through the clip.
    fn run(
        &mut self,
        clip: &Clip,
        crop: Rect,
        frames: &[usize],
        queries: &[Query],
    ) -> Result<Tracks> {
        let Settings { width, height, .. } = self.settings;
        let length = if self.fixed[0] { self.settings.frames } else { frames.len() };
        let picture = |step: usize| &clip.images[frames[step.min(frames.len() - 1)]];
        let planes = (0..length)
            .into_par_iter()
            .flat_map_iter(|step| resized(picture(step), crop, Size::new(width, height)));
        let video = Tensor::new([1, length, 3, height, width], planes.collect());

        let origin = [crop.x as f32, crop.y as f32];
        let scale = [(width, crop.width), (height, crop.height)]
            .map(|(to, from)| (to - 1) as f32 / (from.max(2) - 1) as f32);
        let support = self.support(if frames.is_sorted() { 0 } else { frames.len() - 1 });
        let room = self.settings.points - support.len();
        let cells = frames.len() * queries.len();
        let mut tracks = Tracks {
            points: queries.len(),
            positions: vec![[0.0; 2]; cells],
            visible: vec![false; cells],
        };
        // Dealt out in turn, so that each run sees points from all over the picture.
        let runs = queries.len().div_ceil(room);
        let bar = progress("Tracking", runs);
        for run in 0..runs {
            let columns = (run..queries.len()).step_by(runs);
            let scaled = |column: usize| {
                let Query { frame, pixel: [x, y] } = queries[column];
                [frame as f32, (x - origin[0]) * scale[0], (y - origin[1]) * scale[1]]
            };
            let count = if self.fixed[1] { room } else { columns.len() };
            let batch =
                columns.clone().cycle().take(count).map(scaled).chain(support.iter().copied());
            let (positions, visibility) = self.infer(&video, batch.flatten().collect())?;
            for step in 0..frames.len() {
                for (index, column) in columns.clone().enumerate() {
                    let from = step * (count + support.len()) + index;
                    let pixel =
                        [0, 1].map(|axis| positions[2 * from + axis] / scale[axis] + origin[axis]);
                    tracks.positions[step * queries.len() + column] = pixel;
                    tracks.visible[step * queries.len() + column] = visibility[from]
                        > self.settings.visible_above
                        && clip.field.nearest(pixel) == Some(true);
                }
            }
            bar.inc(1);
        }
        Ok(tracks)
    }

    fn infer(&mut self, video: &Tensor, queries: Vec<f32>) -> Result<(Vec<f32>, Vec<f32>)> {
        let (frames, points) = (video.shape[1], queries.len() / 3);
        let queries = Tensor::new([1, points, 3], queries);
        let [video_name, queries_name, tracks_name, visibility_name] =
            self.ports.each_ref().map(String::as_str);
        let [tracks, visibility] = self.network.run_n(
            &[(video_name, video), (queries_name, &queries)],
            [tracks_name, visibility_name],
        )?;
        if tracks.shape != [1, frames, points, 2] || visibility.values.len() != frames * points {
            let shapes = format!("{:?} and {:?}", tracks.shape, visibility.shape);
            let cause = format!(
                "{frames} frames and {points} points gave tracks and visibility of shape {shapes}"
            );
            return Err(self.network.unsuitable(cause));
        }
        if !tracks.values.iter().all(|value| value.is_finite()) {
            return Err(self.network.unsuitable("its tracks are not all finite"));
        }
        Ok((tracks.values, visibility.values))
    }

    /// CoTracker's own support grid, as queries.
    fn support(&self, frame: usize) -> Vec<[f32; 3]> {
        let Settings { width, height, support_grid: side, .. } = self.settings;
        let margin = width as f32 / 64.0;
        let along = |index: usize, length: usize| {
            margin + (length as f32 - 2.0 * margin) * index as f32 / (side - 1) as f32
        };
        (0..side * side)
            .map(|index| [frame as f32, along(index % side, width), along(index / side, height)])
            .collect()
    }
}

impl Tracker for NetworkTracker {
    fn describe(&self) -> String {
        self.model.describe()
    }

    fn track(&mut self, clip: &Clip, _masks: Option<&Masks>, queries: &[Query]) -> Result<Tracks> {
        let key = Key::new("track").text(&self.model.fingerprint()).json(&queries).clip(clip);
        let cached = cache::get_floats(&self.context, &key);
        if let Some(values) =
            cached.filter(|values| values.len() == 3 * clip.frames() * queries.len())
        {
            let cells = values.as_chunks().0.iter().map(|&[x, y, visible]| ([x, y], visible > 0.0));
            let (positions, visible) = cells.unzip();
            return Ok(Tracks { points: queries.len(), positions, visible });
        }
        let crop = clip.field.bounds(|inside| inside).unwrap_or(Rect::whole(clip.size()));
        let tracks =
            track_in_chunks(clip.frames(), self.settings.frames, queries, |frames, queries| {
                self.run(clip, crop, frames, queries)
            })?;
        let cells = tracks.positions.iter().zip(&tracks.visible);
        let values: Vec<f32> =
            cells.flat_map(|(&[x, y], &visible)| [x, y, f32::from(visible)]).collect();
        cache::put_floats(&self.context, &key, &values);
        Ok(tracks)
    }
}

/// `crop` as planes of 0 to 255, resampled as CoTracker does: bilinear, corner pixels aligned.
fn resized(image: &RgbImage, crop: Rect, to: Size) -> Vec<f32> {
    let taps = |start: usize, from: usize, to: usize| -> Vec<([usize; 2], f32)> {
        let tap = |index: usize| {
            let at = (index * (from - 1)) as f64 / (to - 1) as f64;
            ([start + at as usize, start + (at as usize + 1).min(from - 1)], at.fract() as f32)
        };
        (0..to).map(tap).collect()
    };
    let (columns, rows) =
        (taps(crop.x, crop.width, to.width), taps(crop.y, crop.height, to.height));
    let mut planes = Vec::with_capacity(3 * to.area());
    for channel in 0..3 {
        let value = |x: usize, y: usize| f32::from(image.get_pixel(x as u32, y as u32)[channel]);
        for &([top, bottom], down) in &rows {
            planes.extend(columns.iter().map(|&([left, right], across)| {
                let along = |y| value(left, y) * (1.0 - across) + value(right, y) * across;
                along(top) * (1.0 - down) + along(bottom) * down
            }));
        }
    }
    planes
}
