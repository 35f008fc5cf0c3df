//! Object masks: from prompts, from a class segmenter, from nothing, or from the user's files.
//!
//! SAM 2 runs on key frames only ([`reel`]). Prompts become [`anchor`]s, each object is followed
//! from them on its own ([`follow`]), overlaps are settled ([`rivals`]), and optical flow fills in
//! the frames between ([`paint`]).

mod anchor;
mod check;
mod classes;
mod discover;
mod follow;
mod naming;
mod paint;
mod prompted;
mod prompts;
mod reel;
mod rivals;
mod sam;
mod view;

use std::path::PathBuf;

use serde::Serialize;

pub(crate) use check::check;
pub(crate) use naming::propose_names;
pub(crate) use prompts::Target;

use super::networks::Model;
use super::{Context, Handover, Segmenter, imported};
use crate::geometry::{Camera, Grid, Intrinsics, Pose, Size};
use crate::media::Input;
use crate::scene::Masks;
use crate::{Error, Result};

/// Where masks come from. Set at most one of `prompts`, `masks` and `segmenter`.
///
/// With none, a CholecSeg8k clip uses its own masks, and in any other input the objects are found.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct SegmentOptions {
    /// A JSON file of named clicks or boxes, which SAM 2 follows through the video.
    pub prompts: Option<PathBuf>,
    /// A folder with one PNG mask per frame.
    pub masks: Option<PathBuf>,
    /// A JSON file that maps the values in `masks` to class names.
    pub classes: Option<PathBuf>,
    /// `auto` to find objects with no prompts, or a class segmenter's name, manifest or ONNX file.
    pub segmenter: Option<String>,
    /// The name or manifest of the SAM 2 that follows objects; `sam2.1-tiny` if unset.
    pub sam: Option<String>,
}

/// The source of masks that the options ask for. The user's files are checked here, and SAM 2 is
/// not fetched until the first window.
pub(crate) fn open(
    options: &SegmentOptions,
    input: &Input,
    context: &Context,
) -> Result<Box<dyn Segmenter>> {
    let sam = || {
        let model = Model::find(options.sam.as_deref().unwrap_or(sam::DEFAULT_MODEL))?;
        sam::Sam::new(model, input.field(), context)
    };
    let classes = options.classes.as_deref();
    let unset = options.prompts.is_none() && options.segmenter.is_none();
    let masks = options.masks.as_deref().or(input.own_masks().filter(|_| unset));
    Ok(match (&options.prompts, masks, options.segmenter.as_deref()) {
        (None, Some(folder), None) => imported::masks(folder, classes, input, context)?,
        (_, None, _) if classes.is_some() => {
            return Err(Error::bad_input("--classes", "there are no masks to name", "Add --masks"));
        }
        (Some(path), None, None) => {
            let targets = prompts::read(path, input)?;
            Box::new(prompted::Prompted { sam: sam()?, input: Some(input.clone()), targets })
        }
        (None, None, None | Some("auto")) => {
            Box::new(discover::Discovery::new(sam()?, input.clone()))
        }
        (None, None, Some(name)) => {
            let classes = classes::ClassModel::open(Model::find(name)?, context)?;
            Box::new(classes::ByClass { sam: sam()?, classes })
        }
        _ => {
            let subject = "--prompts, --masks and --segmenter";
            return Err(Error::bad_input(subject, "each is a source of masks", "Give only one"));
        }
    })
}

/// What a window leaves for the next when no depth is computed. No segmenter reads that.
pub(crate) fn handover(mut masks: Masks, found: Vec<Target>) -> Option<Handover> {
    let intrinsics = Intrinsics { fx: 1.0, fy: 1.0, cx: 0.0, cy: 0.0 };
    Some(Handover {
        labels: masks.frames.pop()?,
        legend: masks.legend,
        depth: Grid::filled(Size::new(1, 1), 0.0),
        camera: Camera { intrinsics, camera_from_world: Pose::IDENTITY },
        notes: super::Notes { found, ..Default::default() },
    })
}
