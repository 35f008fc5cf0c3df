//! The flags that say how to read a clip.

use crate::media::ReadOptions;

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
            skims: false,
        }
    }
}

fn seconds(text: &str) -> Result<f64, String> {
    let add = |total: f64, part: &str| part.parse::<f64>().ok().map(|part| total * 60.0 + part);
    let total = text.splitn(3, ':').try_fold(0.0, add).filter(|_| !text.contains('-'));
    total.ok_or_else(|| "write a time from the first frame, such as 12.5 or 1:02:30".to_owned())
}
