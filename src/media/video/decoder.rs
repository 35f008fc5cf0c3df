//! One open file: its video packets, and the frames decoded from them.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ffmpeg_next::codec::{self, threading};
use ffmpeg_next::format::context::{Input, StreamIo};
use ffmpeg_next::format::stream::Disposition;
use ffmpeg_next::frame::Video as Frame;
use ffmpeg_next::{Dictionary, Error as AvError, Packet, Stream, decoder, ffi, format, media};

use super::skim::{self, Skimmed};
use crate::geometry::Size;
use crate::media::limits;
use crate::media::scaler::start_ffmpeg;
use crate::monitor::check_interrupt;
use crate::{Error, Result};

/// Each decoding thread holds frames of its own, and more than this gain little.
const MOST_THREADS: usize = 8;
/// Unreadable stretches in a row after which the file counts as ended.
const MOST_FAULTS: usize = 100;
/// Formats in which FFmpeg draws any text or bytes as a film.
const NOT_VIDEO: [&str; 5] = ["tty", "bin", "xbin", "adf", "idf"];

pub(super) struct Decoder {
    path: PathBuf,
    container: Input,
    stream: usize,
    /// Opened at the first frame, since counting packets needs none.
    codec: Option<decoder::Video>,
    threads: usize,
    /// A packet that was read while seeking.
    pending: Option<Packet>,
    drained: bool,
}

impl Decoder {
    pub(super) fn open(path: &Path) -> Result<Self> {
        Self::of(path, open_container(path, None)?)
    }

    /// One whose packets have their times and flags but no content, if the container allows that.
    pub(super) fn skimming(path: &Path) -> Result<Option<Self>> {
        let skips = Arc::new(AtomicBool::new(false));
        let decoder = Self::of(path, open_container(path, Some(skips.clone()))?)?;
        let length = decoder.container.io_size().unwrap_or(0);
        let is_listed = decoder.container.format().name().starts_with("mov")
            && skim::is_listed(&decoder.stream(), length);
        skips.store(true, Relaxed);
        Ok(is_listed.then_some(decoder))
    }

    fn of(path: &Path, container: Input) -> Result<Self> {
        let largest =
            videos(&container).min_by_key(|stream| usize::MAX - stored_size(stream).area());
        let Some(stream) = largest else {
            return Err(Error::bad_file(path, "the file holds no video", "Name a video file"));
        };
        if stored_size(&stream).area() > 0 {
            limits::check_picture(path, stored_size(&stream))?;
        }
        let threads = rayon::current_num_threads().min(MOST_THREADS);
        let (path, stream) = (path.to_owned(), stream.index());
        Ok(Self { path, container, stream, codec: None, threads, pending: None, drained: false })
    }

    /// With several threads FFmpeg does not say which frames it had to patch.
    pub(super) fn on_one_thread(self) -> Self {
        Self { threads: 1, ..self }
    }

    pub(super) fn container(&mut self) -> &mut Input {
        &mut self.container
    }

    pub(super) fn stream(&self) -> Stream<'_> {
        // SAFETY: the index came from this container, whose streams only grow in number.
        unsafe { Stream::wrap(&self.container, self.stream) }
    }

    pub(super) fn video_streams(&self) -> usize {
        videos(&self.container).count()
    }

    pub(super) fn next_packet(&mut self) -> Result<Option<Packet>> {
        let mut faults = 0;
        while self.pending.is_none() && faults < MOST_FAULTS {
            check_interrupt()?;
            let mut packet = Packet::empty();
            match packet.read(&mut self.container) {
                Ok(()) if packet.stream() == self.stream && packet.size() > 0 => {
                    return Ok(Some(packet));
                }
                Ok(()) => {}
                Err(AvError::Eof) => break,
                Err(_) => faults += 1,
            }
        }
        Ok(self.pending.take())
    }

    /// The next frame in presentation order. Packets that cannot be decoded are passed over.
    pub(super) fn next_frame(&mut self) -> Result<Option<Frame>> {
        let mut codec = match self.codec.take() {
            Some(codec) => codec,
            None => self.open_codec()?,
        };
        let (mut frame, mut faults) = (Frame::empty(), 0);
        let found = loop {
            match codec.receive_frame(&mut frame) {
                Ok(()) => break Some(frame),
                Err(AvError::Eof) => break None,
                Err(AvError::Other { errno: libc::EAGAIN }) => {}
                Err(_) => faults += 1,
            }
            if self.drained {
                // Each decoding thread may still report one bad packet before the good frames.
                if faults == 0 || faults > MOST_FAULTS {
                    break None;
                }
                faults += 1;
            } else if let Some(packet) = self.next_packet()? {
                codec
                    .send_packet(&packet)
                    .unwrap_or_else(|error| log::debug!("bad packet: {error}"));
            } else {
                // Without this the frames that wait for reordering would be lost.
                codec.send_eof().unwrap_or_else(|error| log::debug!("bad last packet: {error}"));
                (self.drained, faults) = (true, 0);
            }
        };
        self.codec = Some(codec);
        Ok(found)
    }

    /// Moves to the key frame shown at `stamp`; `hint` is where the container files it.
    pub(super) fn go_to_key(&mut self, stamp: i64, hint: i64) -> Result<()> {
        if let Some(codec) = &mut self.codec {
            codec.flush();
        }
        (self.pending, self.drained) = (None, false);
        let (stream, backward) = (self.stream as i32, ffi::AVSEEK_FLAG_BACKWARD);
        // SAFETY: the container is live and the stream is one of its own.
        let status =
            unsafe { ffi::av_seek_frame(self.container.as_mut_ptr(), stream, hint, backward) };
        if status < 0 || !self.skip_to_key(stamp)? {
            // Some containers seek only roughly. Reading from the start always arrives.
            self.container = open_container(&self.path, None)?;
            self.skip_to_key(stamp)?;
        }
        Ok(())
    }

    fn skip_to_key(&mut self, stamp: i64) -> Result<bool> {
        while let Some(packet) = self.next_packet()? {
            if packet.is_key() && packet.pts() >= Some(stamp) {
                let arrived = packet.pts() == Some(stamp);
                self.pending = arrived.then_some(packet);
                return Ok(arrived);
            }
        }
        Ok(false)
    }

    fn open_codec(&self) -> Result<decoder::Video> {
        let parameters = self.stream().parameters();
        let id = parameters.id();
        let opened = codec::Context::from_parameters(parameters).and_then(|mut context| {
            let mut threading = threading::Config::kind(threading::Type::Frame);
            threading.count = self.threads;
            context.set_threading(threading);
            let mut options = Dictionary::new();
            // With room for the padding that codecs add.
            options.set("max_pixels", &(limits::FRAME_PIXELS / 8 * 9).to_string());
            let mut codec = context.decoder();
            codec.set_packet_time_base(self.stream().time_base());
            codec.open_as_with(id, options)?.video()
        });
        opened.map_err(|error| {
            let cause = format!("its {} video cannot be decoded ({error})", id.name());
            Error::bad_file(&self.path, cause, "Convert it to H.264")
        })
    }
}

/// FFmpeg is handed the open file and never the path, so no character in that means anything
/// to it, and a playlist cannot send it to another file or to the network.
fn open_container(path: &Path, skips: Option<Arc<AtomicBool>>) -> Result<Input> {
    start_ffmpeg();
    let file = File::open(path).map_err(|error| Error::reading(path, error))?;
    let extension = path.extension().and_then(|extension| extension.to_str());
    let hint = extension.filter(|text| text.chars().all(|c| c.is_ascii_alphanumeric()));
    let hint = hint.map(|extension| format!("video.{extension}"));
    let mut options = Dictionary::new();
    options.set("protocol_whitelist", "none");
    if skips.is_some() {
        // A parser would take the key frames from content that is not there.
        options.set("fflags", "+noparse");
    }
    let opened = StreamIo::from_read_seek(Skimmed { file, skips: skips.unwrap_or_default() })
        .and_then(|file| format::input_from_stream(file, hint.as_deref(), Some(options)));
    let remedy = "Name a video, an image or a folder of images. An MP4 whose recording never \
                  finished has no index, and must be repaired first";
    match opened {
        Ok(container) if !NOT_VIDEO.contains(&container.format().name()) => Ok(container),
        Ok(_) => Err(Error::bad_file(path, "this is not a video", "Name a video file")),
        Err(error) => Err(Error::bad_file(path, format!("not a readable video ({error})"), remedy)),
    }
}

/// The moving pictures, without cover art.
fn videos(container: &Input) -> impl Iterator<Item = Stream<'_>> {
    container.streams().filter(|stream| {
        stream.parameters().medium() == media::Type::Video
            && !stream.disposition().contains(Disposition::ATTACHED_PIC)
    })
}

fn stored_size(stream: &Stream<'_>) -> Size {
    // SAFETY: the parameters live as long as the stream.
    let parameters = unsafe { &*(*stream.as_ptr()).codecpar };
    Size::new(parameters.width.max(0) as usize, parameters.height.max(0) as usize)
}
