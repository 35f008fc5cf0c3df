//! A quick look at the masks of a long clip, before hours are spent on it.

use std::path::Path;

use image::{RgbImage, imageops};

use super::Options;
use crate::geometry::SourceFrame;
use crate::media::{Clip, Input, atomic, images};
use crate::monitor::Monitor;
use crate::perceive::{Context, segment};
use crate::{Result, draw};

const COLUMNS: usize = 3;
const PICTURES: usize = 2 * COLUMNS;

/// Segments a few frames spread over the clip, each on its own, and saves them as one PNG.
pub(crate) fn preview_masks(input: &Path, picture: &Path, options: &Options) -> Result<()> {
    let monitor = Monitor::default();
    let input = Input::open(input, &options.read, &monitor)?;
    let context = Context::new(&monitor, !options.no_cache);
    let selection = input.selection();
    let spread = |index: usize| selection.start + (selection.len() - 1) * index / (PICTURES - 1);
    let mut frames: Vec<usize> = (0..PICTURES).map(spread).collect();
    frames.dedup();

    let mut segmenter = segment::open(&options.segment, &input, &context)?;
    let mut tiles = Vec::new();
    for frame in frames {
        let mut image = input.frame(SourceFrame(frame))?;
        let clip = Clip {
            first_frame: SourceFrame(frame),
            images: vec![image.clone()],
            stride: input.stride(),
            field: input.field().clone(),
            scaling: input.scaling(),
            continues: false,
        };
        let masks = segmenter.next(&clip)?;
        let names = masks.legend.iter().map(|label| label.name.as_ref().unwrap_or(&label.class));
        let names: Vec<String> = names.cloned().collect();
        draw::numbered(&mut image, &masks.frames[0].map(|&value| value.into()), &names);
        let caption = format!("frame {frame}, {:.1} s", input.times_s()[frame]);
        let caption = draw::caption(&caption, image.width());
        tiles.push(draw::stacked(&[image, caption]));
    }

    let (width, height) = tiles[0].dimensions();
    let (columns, rows) = (tiles.len().min(COLUMNS), tiles.len().div_ceil(COLUMNS));
    let mut sheet = RgbImage::new(width * columns as u32, height * rows as u32);
    for (index, tile) in (0..).zip(&tiles) {
        let (column, row) = (index % COLUMNS as i64, index / COLUMNS as i64);
        imageops::replace(&mut sheet, tile, column * i64::from(width), row * i64::from(height));
    }
    atomic::write(picture, &images::encode_png(&sheet)?)
}
