//! `lap4d depth`.

use std::path::PathBuf;

use crate::perceive::depth::{DepthChoice, DepthOptions};

/// The flags that choose a source of depth and cameras.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct DepthArgs {
    /// `auto` is Depth Anything 3, or `builtin` if that cannot be had; MODEL is a name from
    /// `lap4d models list`, an ONNX file or a manifest
    #[arg(long, value_name = "auto|builtin|MODEL", default_value = "auto")]
    depth: String,
    /// Import depth instead: `depth [T,H,W]`, and optionally `intrinsics` and `extrinsics`
    #[arg(long, value_name = "G.npz", conflicts_with = "depth")]
    geometry: Option<PathBuf>,
    /// The horizontal field of view across the scope's picture, where depth comes without
    /// intrinsics [default: 70]
    #[arg(long, value_name = "DEGREES", allow_negative_numbers = true)]
    fov: Option<f32>,
    /// The diameter of the instruments' shafts (5 is usual); lengths become estimated millimetres
    #[arg(long, value_name = "MM", allow_negative_numbers = true)]
    shaft_diameter: Option<f32>,
    /// The millimetres in one unit of depth (1000 for a file in metres); a relative model's unit
    /// is the first frame's median depth
    #[arg(
        long,
        value_name = "MM",
        allow_negative_numbers = true,
        conflicts_with = "shaft_diameter"
    )]
    mm_per_unit: Option<f32>,
}

impl DepthArgs {
    pub(crate) fn options(&self) -> DepthOptions {
        let source = match (&self.geometry, self.depth.to_lowercase().as_str()) {
            (Some(path), _) => DepthChoice::File(path.clone()),
            (None, "auto") => DepthChoice::Auto,
            (None, "builtin") => DepthChoice::Builtin,
            (None, _) => DepthChoice::Model(self.depth.clone()),
        };
        DepthOptions {
            source,
            field_of_view: self.fov,
            shaft_diameter_mm: self.shaft_diameter,
            mm_per_unit: self.mm_per_unit,
        }
    }
}

/// Write depth and cameras for a clip or an image
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("depth", "this command is not built yet", "See `lap4d --help`"))
}
