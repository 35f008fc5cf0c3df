//! The pipeline from video to scene, window by window.
//!
//! ```no_run
//! use lap4d::reconstruct::{Options, reconstruct};
//!
//! let mut options = Options::default();
//! options.segment.prompts = Some("clicks.json".into());
//! let report = reconstruct("clip.mp4", "scene", &options)?;
//! println!("{:.1} s on {}", report.seconds.total, report.backend);
//! # Ok::<(), lap4d::Error>(())
//! ```

mod assembly;
pub(crate) mod batch;
mod checkpoint;
pub(crate) mod cloud;
mod custom;
mod forecast;
mod identities;
pub(crate) mod inputs;
mod options;
mod perception;
mod phantom;
mod pipeline;
mod preview;
mod quality;
mod report;
mod roster;
mod stages;

pub use batch::Outcome;
pub(crate) use checkpoint::job_fingerprint;
pub use cloud::{CloudOptions, Preset};
pub use custom::Pipeline;
pub(crate) use forecast::Forecast;
pub use options::Options;
pub(crate) use perception::{Finished, Perceived, Perception};
pub(crate) use phantom::{demo_scene, from_perceived};
pub use pipeline::reconstruct;
pub(crate) use pipeline::reconstruct_with;
pub(crate) use preview::preview_masks;
pub use report::{Counts, Report, Seconds, Waiting};
pub(crate) use stages::Stages;

pub use crate::compute::BackendChoice;
pub use crate::media::{Clip, ReadOptions};
pub use crate::perceive::Query;
pub use crate::perceive::custom::{DepthSource, MaskSource, PointTracker};
pub use crate::perceive::depth::{DepthChoice, DepthOptions};
pub use crate::perceive::segment::SegmentOptions;
pub use crate::perceive::track::{TrackOptions, TrackSource};
