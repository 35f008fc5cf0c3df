mod arrays;
mod masks;

use crate::geometry::Size;
use crate::media::samples::{Scratch, tissue};
use crate::media::{Clip, Coverage, Input, ReadOptions};

const SIZE: Size = Size::new(48, 32);

fn scratch(frames: usize) -> Scratch {
    Scratch::with_frames((0..frames).map(|frame| tissue(SIZE, frame)))
}

/// The frames from `first` on.
fn from_frame(scratch: &Scratch, first: usize) -> Input {
    let options = ReadOptions { start_s: Some(first as f64 / 25.0), ..ReadOptions::default() };
    scratch.open("frames", &options).unwrap()
}

fn windows(input: &Input) -> Vec<Clip> {
    input.clips(Coverage::EveryFrame).map(Result::unwrap).collect()
}
