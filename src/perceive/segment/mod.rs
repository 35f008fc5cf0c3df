//! Object masks: from prompts, from a class segmenter, from nothing, or from the user's files.
//!
//! SAM 2 runs on key frames only ([`frame_buffer`]). Prompts become [`anchor`]s, each object is followed
//! from them on its own ([`follow`]), overlaps are settled ([`competing`]), and optical flow fills in
//! the frames between ([`paint`]).

mod anchor;
mod check;
mod classes;
mod competing;
mod discover;
mod follow;
mod frame_buffer;
mod learnt;
mod naming;
mod paint;
mod pass;
mod patch;
mod picker;
mod port;
mod prompted;
mod prompts;
mod sam;
mod sorting;
mod step;
mod stills;
mod tokens;
mod tuning;
mod view;

use std::path::PathBuf;

use serde::Serialize;

pub(crate) use check::check;
pub(crate) use learnt::{BUILT_IN as BUILT_IN_FINDER, Learner};
pub(crate) use naming::propose_names;
pub(crate) use picker::{Picker, keeping_clicks};
pub(crate) use prompts::{Entry, Prompt, PromptsFile, Target, legend};
pub(crate) use stills::Stills;

use super::custom::Checked;
use super::networks::Model;
use super::{Context, Masking, Segmenter, imported};

use crate::media::Input;
use crate::scene::Kind;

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
    /// A model from `lap4d learn` that finds instruments with no prompts; `instrument-finder` if unset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finder: Option<String>,
}

impl SegmentOptions {
    pub(crate) fn names_a_source(&self) -> bool {
        self.prompts.is_some()
            || self.masks.is_some()
            || self.segmenter.is_some()
            || self.finder.is_some()
    }

    fn sam(&self, context: &Context) -> Result<sam::Sam> {
        sam::Sam::new(Model::find(self.sam.as_deref().unwrap_or(sam::DEFAULT_MODEL))?, context)
    }

    /// `None` if there is no segmenter, or objects are to be found.
    fn class_segmenter(&self) -> Result<Option<&str>> {
        let name = self.segmenter.as_deref().filter(|&name| name != "auto");
        if self.finder.is_some()
            && (name.is_some() || self.prompts.is_some() || self.masks.is_some())
        {
            let cause = "it is for when there are no prompts, masks or class segmenter";
            return Err(Error::bad_input("--finder", cause, "Give only one source of masks"));
        }
        Ok(name)
    }
}

/// The source of masks that the options ask for. The user's files are checked here, and SAM 2 is
/// not fetched until the first window.
pub(crate) fn open(options: &SegmentOptions, input: &Input, context: &Context) -> Result<Masking> {
    if let Some(custom) = context.resources.custom.masks.clone() {
        return Ok(Masking {
            source: Box::new(Checked(custom, context.monitor.clone())),
            last: None,
        });
    }
    let sam = || options.sam(context);

    let classes = options.classes.as_deref();
    let by_class = options.class_segmenter()?;
    let masks =
        options.masks.as_deref().or(input.own_masks().filter(|_| !options.names_a_source()));
    let source: Box<dyn Segmenter> = match (&options.prompts, masks, options.segmenter.as_deref()) {
        (None, Some(folder), None) => imported::masks(folder, classes, input, context)?,
        (_, None, _) if classes.is_some() => {
            return Err(Error::bad_input("--classes", "there are no masks to name", "Add --masks"));
        }
        (Some(path), None, None) => {
            let targets = prompts::read(path, input)?;
            Box::new(prompted::Prompted { sam: sam()?, input: Some(input.clone()), targets })
        }
        (None, None, _) => {
            let sam = sam()?;
            match by_class {
                Some(name) => Box::new(classes::ByClass {
                    classes: classes::Classes::open(Model::find(name)?, &sam)?,
                    sam,
                }),
                None => {
                    let finder = discover::Finder::open(options.finder.as_deref(), &sam)?;
                    Box::new(discover::Discovery::new(sam, finder, input.clone())?)
                }
            }
        }
        _ => {
            let subject = "--prompts, --masks and --segmenter";
            return Err(Error::bad_input(subject, "each is a source of masks", "Give only one"));
        }
    };
    Ok(Masking { source, last: None })
}

/// Prompted or found instruments and nothing else, for a video of any length. A found one that
/// leaves gives up its label, so the caller must tell which stays are one instrument.
pub(crate) fn for_instruments(
    options: &SegmentOptions,
    input: &Input,
    context: &Context,
) -> Result<Masking> {
    let sam = options.sam(context)?;
    let source: Box<dyn Segmenter> = match &options.prompts {
        Some(path) => {
            let mut targets = prompts::read(path, input)?;
            targets.retain(|target| target.kind == Kind::Instrument);
            if targets.is_empty() {
                return Err(Error::bad_file(
                    path,
                    "it names no instrument",
                    "Give one \"kind\": \"instrument\"",
                ));
            }
            Box::new(prompted::Prompted { sam, input: Some(input.clone()), targets })
        }
        None => {
            let finder = discover::Finder::open(options.finder.as_deref(), &sam)?;
            Box::new(discover::Discovery::new(sam, finder, input.clone())?.of_instruments_alone())
        }
    };
    Ok(Masking { source, last: None })
}
