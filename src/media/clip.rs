//! The few seconds of video that the stages hold in memory at a time.

use image::RgbImage;

use crate::geometry::{Grid, Rect, Scaling, Size, SourceFrame};

/// One window of consecutive frames, at the working size. Its first frame is a timestep.
#[derive(Debug, Clone)]
pub struct Clip {
    /// Which frame of the whole input `images[0]` is.
    pub(crate) first_frame: SourceFrame,
    /// Whole pictures, border included. Never empty.
    pub(crate) images: Vec<RgbImage>,
    /// Frames per timestep.
    pub(crate) stride: usize,
    /// True inside the scope's picture, false on its black border.
    pub(crate) field: Grid<bool>,
    pub(crate) scaling: Scaling,
    /// Whether `images[0]` is also the previous window's last frame: false for the first window
    /// and after a cut.
    pub(crate) continues: bool,
}

impl Clip {
    /// The frames, black border included. There is at least one.
    pub fn images(&self) -> &[RgbImage] {
        &self.images
    }

    /// Which frame of the whole input the first is.
    pub fn first_frame(&self) -> SourceFrame {
        self.first_frame
    }

    /// Whether it begins on the last frame of the window before: false at a video's start and after a cut.
    pub fn continues(&self) -> bool {
        self.continues
    }

    /// The scope's picture without its black border.
    pub(crate) fn content(&self) -> Rect {
        self.field.bounds(|inside| inside).unwrap_or(Rect::whole(self.size()))
    }

    pub(crate) fn frames(&self) -> usize {
        self.images.len()
    }

    /// The size of each frame, which is smaller than the input's if that is large.
    pub fn size(&self) -> Size {
        self.scaling.working
    }

    /// The indices into `images` that are timesteps.
    pub(crate) fn timestep_frames(&self) -> std::iter::StepBy<std::ops::Range<usize>> {
        (0..self.frames()).step_by(self.stride)
    }
}
