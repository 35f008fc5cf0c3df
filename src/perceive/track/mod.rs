//! Point tracks: built in, from a network, or imported.

mod builtin;
mod chunks;
mod network;
mod queries;
mod seeding;
mod stage;
mod tuning;

use std::path::PathBuf;

use serde::Serialize;

pub(crate) use self::builtin::Builtin;
use self::network::NetworkTracker;
pub(crate) use self::queries::Queries;
pub(crate) use self::seeding::seed;
pub(crate) use self::stage::Stage;
use super::custom::Checked;
use super::flow::gap_squared;
use super::networks::{Check, Model};
use super::{Context, Query, Tracker, imported};
use crate::compute::BackendChoice;
use crate::geometry::stats::median;
use crate::media::Input;
use crate::phantom::{Phantom, PhantomOptions};
use crate::scene::Tracks;
use crate::{Error, Result};

/// Where tracks come from.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TrackSource {
    /// The best tracker that anyone may use, which is the built-in one.
    #[default]
    Auto,
    /// lap4d's own tracker, which needs no download.
    Builtin,
    /// A network: a name from `lap4d models list`, an ONNX file or a manifest.
    Model(String),
    /// An `.npz` file with `tracks [T,N,2]` and `visibility [T,N]`.
    File(PathBuf),
}

impl TrackSource {
    /// What `--tracker` means by `name`.
    pub(crate) fn named(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "auto" => Self::Auto,
            "builtin" => Self::Builtin,
            _ => Self::Model(name.to_owned()),
        }
    }
}

/// How points are chosen and followed.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TrackOptions {
    /// Which tracker runs, or which file stands in for it.
    pub source: TrackSource,
    /// How many points are spread over the picture in each window. Instruments get more on top.
    pub points: usize,
    /// Share those points among the first, middle and last frames, as in the paper's ablation.
    pub multi_frame: bool,
}

impl Default for TrackOptions {
    fn default() -> Self {
        Self { source: TrackSource::Auto, points: 4096, multi_frame: false }
    }
}

/// The most points per window: more than one per 16 pixels of the largest working picture.
const MOST_POINTS: usize = 65_536;

/// Opens the tracker that `options` name, and checks its file or model before any work starts.
pub(crate) fn open(
    options: &TrackOptions,
    backend: BackendChoice,
    input: &Input,
    context: &Context,
) -> Result<Box<dyn Tracker>> {
    if !(1..=MOST_POINTS).contains(&options.points) {
        let cause = format!("{} points cannot be tracked", options.points);
        return Err(Error::bad_input("--points", cause, format!("Ask for 1 to {MOST_POINTS}")));
    }
    if let Some(custom) = context.resources.custom.tracker.clone() {
        return Ok(Box::new(Checked(custom, context.monitor.clone())));
    }
    Ok(match &options.source {
        TrackSource::Auto | TrackSource::Builtin => {
            Box::new(Builtin::new(context.device(backend)?))
        }
        TrackSource::Model(name) => Box::new(NetworkTracker::open(&Model::find(name)?, context)?),
        TrackSource::File(path) => imported::tracks(path, input)?,
    })
}

/// Runs a tracking model on the phantom, for `lap4d models check`.
pub(crate) fn check(model: &Model, context: &Context) -> Result<Check> {
    // The camera drifts and most tissue moves, so points that stay still are off by far more.
    const LIMIT_PX: f64 = 3.0;
    let phantom = Phantom::new(&PhantomOptions { frames: 24, ..PhantomOptions::default() });
    let clip = phantom.clip();
    let queries =
        seed(&clip, None, &TrackOptions { points: 200, ..TrackOptions::default() }, false);
    let queries: Vec<_> = queries.into_iter().map(|query| Query { frame: 0, ..query }).collect();
    let tracks = NetworkTracker::open(model, context)?.track(&clip, None, &queries)?;
    let error = median_error_px(&phantom, &queries, &tracks);
    Ok(Check { metric: "median error, px", error, limit: LIMIT_PX, frames: clip.frames() })
}

/// How far `tracks` are from the phantom's truth, where that is visible and not the query itself.
pub(crate) fn median_error_px(phantom: &Phantom, queries: &[Query], tracks: &Tracks) -> f64 {
    let spots: Vec<_> =
        queries.iter().map(|query| phantom.spot(query.frame, query.pixel)).collect();
    let truth = phantom.tracks(&spots);
    let counts = |&cell: &usize| {
        truth.visible[cell] && queries[cell % queries.len()].frame != cell / queries.len()
    };
    let error = |cell: usize| gap_squared(tracks.positions[cell], truth.positions[cell]).sqrt();
    median((0..truth.visible.len()).filter(counts).map(error)).map_or(f64::INFINITY, f64::from)
}
