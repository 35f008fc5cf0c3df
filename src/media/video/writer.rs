//! Writes MP4 files that ordinary players open.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use ffmpeg_next::format::Pixel;
use ffmpeg_next::format::context::{Output, StreamIo};
use ffmpeg_next::{Dictionary, Error as AvError, Packet, Rational, codec, color, encoder, format};
use image::{RgbImage, imageops};

use crate::geometry::Size;
use crate::media::atomic::AtomicFile;
use crate::media::scaler::{Scaler, to_frame};
use crate::{Error, Result};

/// H.264 where FFmpeg was built with it. Its own MPEG-4 encoder is always there.
const ENCODERS: [&str; 3] = ["libx264", "libopenh264", "mpeg4"];
/// For the encoders that have no constant quality.
const BITS_PER_PIXEL: f64 = 0.4;

/// An MP4 that appears whole at [`Self::finish`], or not at all. It carries no metadata.
pub(crate) struct VideoWriter {
    path: PathBuf,
    container: Output,
    encoder: encoder::video::Encoder,
    scaler: Scaler,
    size: Size,
    tick: Rational,
    frames: i64,
    file: AtomicFile,
}

impl VideoWriter {
    /// An odd width or height gains one black line, since players need even sizes.
    pub(crate) fn create(path: &Path, size: Size, fps: f64) -> Result<Self> {
        let size = Size::new(size.width.next_multiple_of(2), size.height.next_multiple_of(2));
        let scaler = Scaler::new(Pixel::YUV420P, size);
        let mut file = AtomicFile::create(path)?;
        let handle = file.file().try_clone().map_err(|error| Error::writing(path, error))?;
        // MPEG-4 counts at most 65535 ticks a second.
        let rate = Rational::from(fps);
        let tick = rate.reduce_with_limit(65535).unwrap_or_else(|nearest| nearest).invert();
        let (container, encoder) =
            start(handle, size, tick).map_err(|error| failed(path, error))?;
        Ok(Self { path: path.to_owned(), container, encoder, scaler, size, tick, frames: 0, file })
    }

    pub(crate) fn push(&mut self, image: &RgbImage) -> Result<()> {
        let frame = if image.width().is_multiple_of(2) && image.height().is_multiple_of(2) {
            to_frame(image)
        } else {
            let mut padded = RgbImage::new(self.size.width as u32, self.size.height as u32);
            imageops::replace(&mut padded, image, 0, 0);
            to_frame(&padded)
        };
        let sent = self.scaler.run(&frame).and_then(|frame| {
            frame.set_pts(Some(self.frames));
            self.encoder.send_frame(frame)
        });
        self.frames += 1;
        sent.and_then(|()| self.write_packets()).map_err(|error| failed(&self.path, error))
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        let flushed = self.encoder.send_eof().and_then(|()| self.write_packets());
        let closed = flushed.and_then(|()| self.container.write_trailer());
        closed.map_err(|error| failed(&self.path, error))?;
        drop(self.container);
        self.file.finish()
    }

    fn write_packets(&mut self) -> Result<(), AvError> {
        let stream_tick = self.container.stream(0).ok_or(AvError::StreamNotFound)?.time_base();
        loop {
            let mut packet = Packet::empty();
            match self.encoder.receive_packet(&mut packet) {
                Err(AvError::Eof | AvError::Other { errno: libc::EAGAIN }) => return Ok(()),
                received => received?,
            }
            // Without a duration, players leave out the last frame.
            packet.set_duration(1);
            packet.rescale_ts(self.tick, stream_tick);
            packet.write_interleaved(&mut self.container)?;
        }
    }
}

fn start(
    file: File,
    size: Size,
    tick: Rational,
) -> Result<(Output, encoder::video::Encoder), AvError> {
    let mut container =
        format::output_to_stream(StreamIo::from_write_seek(file)?, None, Some("mp4"))?;
    let codec = ENCODERS.into_iter().find_map(encoder::find_by_name);
    let codec = codec.ok_or(AvError::EncoderNotFound)?;
    let mut settings = codec::Context::new_with_codec(codec).encoder().video()?;
    settings.set_width(size.width as u32);
    settings.set_height(size.height as u32);
    settings.set_format(Pixel::YUV420P);
    // What the scaler makes; without the tag, players take HD for BT.709.
    settings.set_colorspace(color::Space::SMPTE170M);
    settings.set_color_range(color::Range::MPEG);
    settings.set_time_base(tick);
    settings.set_frame_rate(Some(tick.invert()));
    settings.set_flags(codec::Flags::GLOBAL_HEADER);
    let mut options = Dictionary::new();
    if codec.name() == ENCODERS[0] {
        options.set("crf", "18");
        options.set("preset", "veryfast");
    } else {
        settings.set_bit_rate((size.area() as f64 * BITS_PER_PIXEL / f64::from(tick)) as usize);
    }
    let encoder = settings.open_with(options)?;
    let mut stream = container.add_stream(codec)?;
    stream.set_parameters(&encoder);
    stream.set_time_base(tick);
    container.write_header()?;
    Ok((container, encoder))
}

fn failed(path: &Path, error: AvError) -> Error {
    match error {
        AvError::Other { errno } => Error::writing(path, io::Error::from_raw_os_error(errno)),
        other => Error::failed(
            path.display(),
            format!("cannot be encoded ({other})"),
            "Install an FFmpeg that has libx264",
        ),
    }
}
