//! Size and colour conversion through FFmpeg's vectorised scaler.

use ffmpeg_next::color::{Range, Space};
use ffmpeg_next::format::Pixel;
use ffmpeg_next::frame::Video as Frame;
use ffmpeg_next::software::scaling::{Context, Flags};
use ffmpeg_next::{Error as AvError, ffi};
use image::RgbImage;

use crate::geometry::Size;
use crate::{Error, Result};

/// Gives FFmpeg's errors their text, and keeps its own messages off stderr unless `LAP4D_LOG`
/// asks for details.
pub(super) fn start_ffmpeg() {
    use ffmpeg_next::log::{Level, set_level};
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        ffmpeg_next::init().unwrap_or_else(|error| log::debug!("FFmpeg: {error}"));
        set_level(if log::max_level() >= log::Level::Debug { Level::Warning } else { Level::Quiet })
    });
}

pub(super) fn size_of(frame: &Frame) -> Size {
    Size::new(frame.width() as usize, frame.height() as usize)
}

/// All about a frame that its conversion depends on.
type Layout = (Pixel, Size, Space, Range);

/// Converts frames of any layout to one format and size.
pub(super) struct Scaler {
    prepared: Option<(Layout, Context)>,
    output: Frame,
}

// SAFETY: an SwsContext belongs to no thread, and this one is reached only through `&mut self`.
unsafe impl Send for Scaler {}

impl Scaler {
    pub(super) fn new(format: Pixel, size: Size) -> Self {
        start_ffmpeg();
        Self { prepared: None, output: Frame::new(format, size.width as u32, size.height as u32) }
    }

    pub(super) fn run(&mut self, frame: &Frame) -> Result<&mut Frame, AvError> {
        let layout = (frame.format(), size_of(frame), frame.color_space(), frame.color_range());
        let context = match self.prepared.take().filter(|(prepared, _)| *prepared == layout) {
            Some((_, context)) => context,
            None => self.prepare(frame)?,
        };
        // SAFETY: the frame is ours. An encoder may still hold its last pixels.
        match unsafe { ffi::av_frame_make_writable(self.output.as_mut_ptr()) } {
            0 => self.prepared.insert((layout, context)).1.run(frame, &mut self.output)?,
            code => return Err(code.into()),
        }
        Ok(&mut self.output)
    }

    fn prepare(&self, frame: &Frame) -> Result<Context, AvError> {
        let to = &self.output;
        // From RGB the scaler would otherwise halve the colour's resolution on the way.
        let whole_colour = Flags::FULL_CHR_H_INP | Flags::FULL_CHR_H_INT;
        let flags = if frame.format() == Pixel::RGB24 { whole_colour } else { Flags::empty() };
        let (from, flags) = (frame.format(), flags | Flags::BICUBIC);
        let (width, height) = (frame.width(), frame.height());
        let mut context =
            Context::get(from, width, height, to.format(), to.width(), to.height(), flags)?;
        if to.format() == Pixel::RGB24 && from != Pixel::RGB24 {
            let legacy_full = matches!(
                from,
                Pixel::YUVJ420P
                    | Pixel::YUVJ422P
                    | Pixel::YUVJ444P
                    | Pixel::YUVJ440P
                    | Pixel::GRAY8
            );
            let full_range = i32::from(legacy_full || frame.color_range() == Range::JPEG);
            let space = ffi::AVColorSpace::from(frame.color_space()) as i32;
            // SAFETY: the context is live, and the table is static. An unknown space gives BT.601.
            unsafe {
                let table = ffi::sws_getCoefficients(space);
                let (context, one) = (context.as_mut_ptr(), 1 << 16);
                ffi::sws_setColorspaceDetails(context, table, full_range, table, 1, 0, one, one);
            }
        }
        Ok(context)
    }
}

/// Copies a picture into a frame, whose rows are padded as the scaler needs.
pub(super) fn to_frame(image: &RgbImage) -> Frame {
    let mut frame = Frame::new(Pixel::RGB24, image.width(), image.height());
    let (stride, length) = (frame.stride(0), 3 * image.width() as usize);
    for (to, from) in frame.data_mut(0).chunks_mut(stride).zip(image.chunks_exact(length)) {
        to[..length].copy_from_slice(from);
    }
    frame
}

/// Copies an RGB frame into a picture.
pub(super) fn to_image(frame: &Frame) -> RgbImage {
    let mut image = RgbImage::new(frame.width(), frame.height());
    let length = 3 * frame.width() as usize;
    for (to, from) in image.chunks_exact_mut(length).zip(frame.data(0).chunks(frame.stride(0))) {
        to.copy_from_slice(&from[..length]);
    }
    image
}

/// A bicubic resize that averages when it shrinks. Neither size may be empty.
pub(crate) fn resize(image: &RgbImage, size: Size) -> Result<RgbImage> {
    if Size::of(image) == size {
        return Ok(image.clone());
    }
    match Scaler::new(Pixel::RGB24, size).run(&to_frame(image)) {
        Ok(frame) => Ok(to_image(frame)),
        Err(error) => {
            let cause = format!("cannot be resized from {} to {size} ({error})", Size::of(image));
            Err(Error::failed("image", cause, "Check the picture's size"))
        }
    }
}
