//! The flags that say how to read a clip.

use crate::geometry::Size;
use crate::media::{Convention, Eye, ReadOptions};

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Input", about = None, long_about = None)]
pub(crate) struct InputArgs {
    /// Skip the frames before this time (seconds, or M:SS, or H:MM:SS)
    #[arg(long, value_name = "S", value_parser = seconds, allow_negative_numbers = true)]
    start: Option<f64>,
    /// Skip the frames after this time
    #[arg(long, value_name = "S", value_parser = seconds, allow_negative_numbers = true)]
    end: Option<f64>,
    /// Frame rate of an image folder [default: 25]; for a video it replaces the timestamps
    #[arg(long)]
    fps: Option<f64>,
    /// Leave non-square pixels as stored, for data that was labelled that way
    #[arg(long)]
    stored_pixels: bool,
    /// Read only this half of a stereo recording
    #[arg(long, value_enum)]
    eye: Option<Eye>,
    /// Stretch that half to the whole frame, for a recording that squeezed both eyes into one
    #[arg(long, requires = "eye")]
    squeezed: bool,
    /// How imported depth, cameras, tracks, masks or prompts differ from the usual
    #[arg(long, value_enum, value_name = "HOW,..", value_delimiter = ',')]
    read_as: Vec<Convention>,
    /// The picture whose pixels imported tracks are in [default: the input]
    #[arg(long, value_name = "WxH", value_parser = size_within(1, 16_384))]
    tracks_size: Option<Size>,
    /// Keep frames that seem to have been filmed outside the body; they can show faces
    #[arg(long)]
    keep_out_of_body: bool,
    /// Shrink larger frames to this many pixels for the work; results stay in input pixels
    #[arg(long, value_name = "N", default_value_t = ReadOptions::default().working_pixels)]
    working_pixels: usize,
}

impl InputArgs {
    pub(crate) fn options(&self) -> ReadOptions {
        ReadOptions {
            start_s: self.start,
            end_s: self.end,
            fps: self.fps,
            stored_pixels: self.stored_pixels,
            keep_out_of_body: self.keep_out_of_body,
            working_pixels: self.working_pixels,
            eye: self.eye,
            squeezed: self.squeezed,
            conventions: self.read_as.clone(),
            tracks_size: self.tracks_size,
            skims: false,
        }
    }
}

fn seconds(text: &str) -> Result<f64, String> {
    let add = |total: f64, part: &str| part.parse::<f64>().ok().map(|part| total * 60.0 + part);
    let total = text.splitn(3, ':').try_fold(0.0, add).filter(|_| !text.contains('-'));
    total.ok_or_else(|| "write a time from the first frame, such as 12.5 or 1:02:30".to_owned())
}

pub(super) fn size_within(
    least: usize,
    most: usize,
) -> impl Fn(&str) -> Result<Size, String> + Clone + Send + Sync {
    move |text| {
        let side = |text: &str| text.parse().ok().filter(|side| (least..=most).contains(side));
        let size =
            text.split_once(['x', 'X']).and_then(|(width, height)| side(width).zip(side(height)));
        let size = size.map(|(width, height)| Size::new(width, height));
        size.ok_or_else(|| format!("write it like 546x476, each side from {least} to {most}"))
    }
}
