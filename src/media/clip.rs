//! The few seconds of video that the stages hold in memory at a time.

use image::RgbImage;

use crate::geometry::{Grid, Rect, Scaling, Size, SourceFrame};

/// One window of consecutive frames, at the working size. Its first frame is a timestep.
#[derive(Debug, Clone)]
pub(crate) struct Clip {
    /// Which frame of the whole input `images[0]` is.
    pub first_frame: SourceFrame,
    /// Whole pictures, border included. Never empty.
    pub images: Vec<RgbImage>,
    /// Frames per timestep.
    pub stride: usize,
    /// True inside the scope's picture, false on its black border.
    pub field: Grid<bool>,
    pub scaling: Scaling,
    /// Whether `images[0]` is also the previous window's last frame: false for the first window
    /// and after a cut.
    pub continues: bool,
}

impl Clip {
    /// The scope's picture without its black border.
    pub(crate) fn content(&self) -> Rect {
        self.field.bounds(|inside| inside).unwrap_or(Rect::whole(self.size()))
    }

    pub(crate) fn frames(&self) -> usize {
        self.images.len()
    }

    pub(crate) fn size(&self) -> Size {
        self.scaling.working
    }

    /// The indices into `images` that are timesteps.
    pub(crate) fn timestep_frames(&self) -> std::iter::StepBy<std::ops::Range<usize>> {
        (0..self.frames()).step_by(self.stride)
    }
}
