//! A procedural scene with exact ground truth, for the demo, tests and benchmarks.
//!
//! A sheet of liver, gallbladder and fat breathes under a drifting camera. A grasper grips the
//! gallbladder, pulls it and lets go. A hook enters after the middle frame and hovers in front of
//! the tissue without touching it. Other [stories](Story) can be told instead.
//! The world is the first frame's camera.
//!
//! ```no_run
//! use lap4d::phantom::{Phantom, PhantomOptions};
//!
//! let mut options = PhantomOptions::default();
//! options.seed = 7;
//! Phantom::new(&options).write("phantom".as_ref(), false)?;
//! # Ok::<(), lap4d::Error>(())
//! ```

mod blend;
mod files;
mod instruments;
mod noise;
mod perceived;
mod render;
mod script;
mod stories;
#[cfg(test)]
mod tests;
mod texture;
mod tissue;
mod truth;

use rayon::prelude::*;
use serde::Serialize;

use self::script::{Moment, Script};
use self::tissue::Tissue;
pub(crate) use self::truth::{Spot, Truth};
use crate::geometry::{Camera, Grid, Intrinsics, Scaling, Size, SourceFrame, stride_for};
use crate::media::Clip;

/// What moves in the phantom.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Variant {
    /// The camera drifts, and the pull moves only the tissue around the grip
    #[default]
    Drift,
    /// The camera is still, and the pull drags most of the tissue
    Dragged,
}

/// What the instruments do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Story {
    /// The grasper grips and pulls, while the hook enters late and hovers
    #[default]
    Grip,
    /// One instrument taps the tissue three times
    Taps,
    /// The grasper retracts, and the hook dissects in short spells
    Dissection,
    /// One instrument halts above the tissue and keeps still
    Hover,
    /// One instrument glides over the tissue
    Glide,
    /// The jaws open and shut, and then push the tissue while open
    OpenJaws,
    /// The hook sweeps across the grasper, which grips
    Crossing,
    /// The grasper grips behind the hook's shaft
    Behind,
    /// The grasper bends a wrist as it grips
    Wrist,
    /// The grasper lets go, leaves the picture and returns
    Leaving,
    /// One of the stories from `taps` to `leaving`, by the seed
    BySeed,
}

impl Story {
    fn for_seed(self, seed: u64) -> Self {
        use Story::*;
        let drawn = [Taps, Dissection, Hover, Glide, OpenJaws, Crossing, Behind, Wrist, Leaving];
        if self == BySeed { drawn[(seed % drawn.len() as u64) as usize] } else { self }
    }
}

/// Which phantom to make.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PhantomOptions {
    /// Chooses the anatomy, timing, places and directions.
    pub seed: u64,
    /// The picture's size; each side is at least [`Phantom::LEAST_SIDE`].
    pub size: Size,
    /// Frames in one pass, at 25 fps; at least [`Phantom::LEAST_FRAMES`]. Fewer frames play the
    /// same story faster.
    pub frames: usize,
    /// How often the story is played, alternately forward and backward.
    pub passes: usize,
    /// What moves.
    pub variant: Variant,
    /// What the instruments do.
    pub story: Story,
    /// Multiplies every length. At 1 the scene is about 0.5 deep.
    pub depth_scale: f32,
}

impl Default for PhantomOptions {
    fn default() -> Self {
        Self {
            seed: 0,
            size: Size::new(546, 476),
            frames: 80,
            passes: 1,
            variant: Variant::Drift,
            story: Story::Grip,
            depth_scale: 1.0,
        }
    }
}

/// The phantom's objects. Each one's number is its value in the masks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Body {
    Liver = 1,
    Gallbladder,
    Fat,
    Grasper,
    Hook,
}

impl Body {
    pub(crate) const ALL: [Self; 5] =
        [Self::Liver, Self::Gallbladder, Self::Fat, Self::Grasper, Self::Hook];

    /// Its name in the masks' legend and in the prompts.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Liver => "liver",
            Self::Gallbladder => "gallbladder",
            Self::Fat => "fat",
            Self::Grasper => "grasper",
            Self::Hook => "hook",
        }
    }

    /// Its class and watershed value in CholecSeg8k.
    fn class(self) -> (&'static str, u16) {
        match self {
            Self::Liver => ("Liver", 21),
            Self::Gallbladder => ("Gallbladder", 22),
            Self::Fat => ("Fat", 12),
            Self::Grasper => ("Grasper", 31),
            Self::Hook => ("L-hook Electrocautery", 32),
        }
    }

    pub(crate) fn is_instrument(self) -> bool {
        matches!(self, Self::Grasper | Self::Hook)
    }
}

/// One seeded scene. Making it is cheap; frames are rendered when they are asked for.
#[derive(Debug, Clone)]
pub struct Phantom {
    options: PhantomOptions,
    intrinsics: Intrinsics,
    tissue: Tissue,
    script: Script,
    /// One per frame of the first pass.
    moments: Vec<Moment>,
}

impl Phantom {
    /// The shortest side that still shows every object.
    pub const LEAST_SIDE: usize = 32;
    /// The fewest frames that still show the grip, the pull and the release.
    pub const LEAST_FRAMES: usize = 8;
    pub(crate) const FPS: f64 = 25.0;

    /// Lays out the scene. A size or a length below the least is raised to it.
    pub fn new(options: &PhantomOptions) -> Self {
        let Size { width, height } = options.size;
        let options = PhantomOptions {
            size: Size::new(width.max(Self::LEAST_SIDE), height.max(Self::LEAST_SIDE)),
            frames: options.frames.max(Self::LEAST_FRAMES),
            passes: options.passes.max(1),
            story: options.story.for_seed(options.seed),
            ..options.clone()
        };
        let intrinsics = lens(options.size);
        let tissue = Tissue::new(options.seed, intrinsics);
        let script = Script::new(&options, &tissue);
        let moments = (0..options.frames).map(|frame| script.moment(frame, &tissue)).collect();
        Self { options, intrinsics, tissue, script, moments }
    }

    /// The frames of all passes.
    pub(crate) fn frames(&self) -> usize {
        self.options.frames * self.options.passes
    }

    pub(crate) fn size(&self) -> Size {
        self.options.size
    }

    pub(crate) fn camera(&self, frame: usize) -> Camera {
        let camera_from_world = self.moment(frame).camera_from_world;
        Camera {
            intrinsics: self.intrinsics,
            camera_from_world: camera_from_world.scaled(self.options.depth_scale),
        }
    }

    /// Every frame as one window.
    pub(crate) fn clip(&self) -> Clip {
        let size = self.size();
        Clip {
            first_frame: SourceFrame(0),
            images: (0..self.frames()).into_par_iter().map(|frame| self.image(frame)).collect(),
            stride: stride_for(Self::FPS),
            field: Grid::filled(size, true),
            scaling: Scaling { input: size, working: size },
            continues: false,
        }
    }

    fn moment(&self, frame: usize) -> &Moment {
        let length = self.moments.len();
        let (pass, within) = (frame / length, frame % length);
        &self.moments[if pass % 2 == 0 { within } else { length - 1 - within }]
    }
}

/// The focal length follows the area, so that every shape of picture holds the whole story.
/// At the default size the horizontal field of view is 70 degrees.
fn lens(size: Size) -> Intrinsics {
    let focal = 0.765 * (size.area() as f32).sqrt();
    let centre = |length: usize| (length as f32 - 1.0) / 2.0;
    Intrinsics { fx: focal, fy: focal, cx: centre(size.width), cy: centre(size.height) }
}
