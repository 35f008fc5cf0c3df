//! Which frames a video has, found from its packets where those can be trusted.

use std::path::Path;

use ffmpeg_next::frame::Video as Frame;
use ffmpeg_next::packet::Ref;
use ffmpeg_next::{codec, ffi};
use sha2::{Digest, Sha256};

use super::decoder::Decoder;
use super::no_frames;
use super::timing::median_step;
use crate::media::limits;
use crate::monitor::Monitor;
use crate::{Error, Result};

/// Frames decoded to confirm that each packet is one frame; interlaced H.264 may take two.
const CONFIRMED_FRAMES: usize = 6;
/// Codecs reorder at most this many frames, so a cut leaves holes no further back.
const REORDERED_FRAMES: usize = 16;
/// Frames by which a container's stated length may be off.
const LENGTH_SLACK_FRAMES: f64 = 2.5;
/// Containers that give each packet's length, so that half a packet never passes for a whole.
const FRAMED: [&str; 3] = ["mov", "matroska", "avi"];

/// A frame that decoding can start from.
#[derive(Debug, Clone, Copy)]
pub(super) struct Key {
    /// The first frame that is shown from here on.
    pub frame: usize,
    pub stamp: i64,
    /// The timestamp to seek by.
    pub hint: i64,
    /// Whether frames stored after it are shown before it. Decoding from such a key is not exact.
    pub open: bool,
}

pub(super) struct Index {
    /// Each frame's timestamp, in presentation order. Never empty.
    pub stamps: Vec<Option<i64>>,
    /// Empty if timestamps do not identify frames, which must then be counted from the start.
    pub keys: Vec<Key>,
    pub digest: [u8; 32],
}

/// What one pass over the packets shows.
#[derive(Default)]
struct Survey {
    stamps: Vec<Option<i64>>,
    keys: Vec<Key>,
    /// Whether some timestamp is missing, or the clock restarts.
    disordered: bool,
    cut_short: bool,
    /// Whether frames are lost without a gap in the timestamps, which AVI gets by counting.
    has_lost_frames: bool,
    hash: Sha256,
}

impl Index {
    /// `decoder` has just yielded the video's `first` frame.
    pub(super) fn build(
        path: &Path,
        mut decoder: Decoder,
        first: Frame,
        skims: bool,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut opening = vec![first.pts()];
        while opening.len() < CONFIRMED_FRAMES
            && let Some(frame) = decoder.next_frame()?
        {
            opening.push(frame.pts());
        }
        // VP8 gives packets of their own to frames that are never shown.
        let hides_frames = decoder.stream().parameters().id() == codec::Id::VP8;
        let container = decoder.container().format();
        let framed = container.name().split(',').any(|name| FRAMED.contains(&name));
        drop(decoder);

        let Survey { mut stamps, mut keys, disordered, mut cut_short, has_lost_frames, hash } =
            Survey::of(path, skims)?;
        stamps.sort_unstable();
        // A recording that starts between key frames opens with packets that yield no picture.
        stamps.retain(|&stamp| stamp >= first.pts());
        let distinct = stamps.is_sorted_by(|a, b| a < b);
        let confirmed = stamps.starts_with(&opening) && opening[0].is_some();
        if disordered || hides_frames || !distinct || !confirmed || keys.is_empty() {
            keys.clear();
            let decoded = decode_to_end(path, Decoder::open(path)?.on_one_thread(), None)?;
            cut_short |= decoded.ends_damaged;
            stamps = decoded.stamps;
        } else if !framed {
            cut_short |= drop_damaged_end(path, &mut stamps, &keys)?;
        }
        if cut_short {
            drop_after_hole(&mut stamps);
            monitor.warn(format!(
                "the recording is cut short or damaged at its end; its {} good frames are used",
                stamps.len()
            ));
        } else if has_lost_frames {
            monitor.warn("the file lists more frames than can be read; later ones may come early");
        }
        if stamps.is_empty() {
            return Err(no_frames(path));
        }
        for key in &mut keys {
            key.frame = stamps.partition_point(|&stamp| stamp < Some(key.stamp));
        }
        Ok(Self { stamps, keys, digest: hash.finalize().into() })
    }
}

impl Survey {
    fn of(path: &Path, skims: bool) -> Result<Self> {
        let skimming = if skims { Decoder::skimming(path)? } else { None };
        let is_blind = skimming.is_some();
        let mut file = skimming.map_or_else(|| Decoder::open(path), Ok)?;
        let mut survey = Self::default();
        let (mut packets, mut clock, mut latest, mut last_is_partial) = (0, None, None, false);
        // A download or recording that stopped may leave zeros in the room that it had taken.
        let is_raw = file.stream().parameters().id() == codec::Id::RAWVIDEO;
        let mut filled = 0;
        while let Some(packet) = file.next_packet()? {
            packets += 1;
            check_count(path, packets)?;
            let mut checksum = flate2::Crc::new();
            let size = packet.size().to_le_bytes();
            let content = if is_blind { &size } else { packet.data().unwrap_or_default() };
            checksum.update(content);
            survey.hash.update(checksum.sum().to_le_bytes());
            survey.hash.update(packet.pts().unwrap_or_default().to_le_bytes());
            survey.disordered |=
                packet.pts().is_none() || packet.dts().is_some_and(|at| Some(at) < clock);
            let ends = packet.pts().map(|stamp| stamp.saturating_add(packet.duration()));
            (clock, latest) = (packet.dts().or(clock), ends.max(latest));
            if let Some(stamp) = packet.pts().filter(|_| packet.is_key()) {
                let hint = packet.dts().map_or(stamp, |decoded| decoded.min(stamp));
                survey.keys.push(Key { frame: 0, stamp, hint, open: false });
            } else if let Some(key) = survey.keys.last_mut() {
                key.open |= packet.pts() < Some(key.stamp);
            }
            // An editor that trims without re-encoding keeps frames that are decoded but not shown.
            // SAFETY: the packet is live.
            let shown = unsafe { (*packet.as_ptr()).flags } & ffi::AV_PKT_FLAG_DISCARD == 0;
            last_is_partial = shown && packet.is_corrupt();
            if shown {
                survey.stamps.push(packet.pts());
            }
            if is_raw || content.iter().any(|&byte| byte != 0) {
                filled = survey.stamps.len();
            }
        }
        last_is_partial |= ends_within_a_cell(&mut file) || filled < survey.stamps.len();
        survey.stamps.truncate(filled);
        if last_is_partial {
            survey.stamps.pop();
        }
        let all_there = file.stream().frames() == packets as i64;
        let short = !all_there && ends_early(&mut file, latest, median_step(&survey.stamps));
        survey.cut_short = last_is_partial || short;
        survey.has_lost_frames = file.container().format().name() == "avi"
            && !survey.disordered
            && latest.is_some_and(|latest| latest < file.stream().frames());
        Ok(survey)
    }
}

/// A transport stream states no length, but is made of cells of one of three sizes.
fn ends_within_a_cell(file: &mut Decoder) -> bool {
    let container = file.container();
    let ragged = |length: i64| [188, 192, 204].iter().all(|cell| length % cell != 0);
    container.format().name() == "mpegts" && container.io_size().is_some_and(ragged)
}

/// Whether the packets end well before the container says they should.
fn ends_early(file: &mut Decoder, latest: Option<i64>, step: Option<i64>) -> bool {
    let whole_s = file.container().duration() as f64 / f64::from(ffi::AV_TIME_BASE);
    let alone = file.container().nb_streams() == 1;
    let stream = file.stream();
    let tick_s = f64::from(stream.time_base());
    // A transport stream whose clock wraps around starts before 0.
    let start = Some(stream.start_time()).filter(|&start| start != ffi::AV_NOPTS_VALUE);
    let start_s = start.unwrap_or(0) as f64 * tick_s;
    // Matroska states a stream's end only in a tag, as hours, minutes and seconds.
    let add = |total: f64, part: &str| Some(total * 60.0 + part.parse::<f64>().ok()?);
    let tagged =
        stream.metadata().get("DURATION").and_then(|tag| tag.split(':').try_fold(0.0, add));
    let stated = (stream.duration() > 0).then(|| start_s + stream.duration() as f64 * tick_s);
    let end_s = stated.or(tagged).or(alone.then_some(whole_s));
    let (Some(end_s), Some(latest), Some(step)) = (end_s, latest, step) else { return false };
    (latest as f64 + LENGTH_SLACK_FRAMES * step as f64) * tick_s < end_s
}

pub(super) fn check_count(path: &Path, frames: usize) -> Result<()> {
    if frames > limits::FRAMES {
        let cause = format!("it is over the limit of {} frames", limits::FRAMES);
        return Err(Error::bad_file(path, cause, "Split the recording"));
    }
    Ok(())
}

struct Decoded {
    stamps: Vec<Option<i64>>,
    /// Whether damaged frames were left off the end.
    ends_damaged: bool,
}

/// Damage counts from the timestamp `judged_from` on.
fn decode_to_end(path: &Path, mut decoder: Decoder, judged_from: Option<i64>) -> Result<Decoded> {
    let (mut stamps, mut last_damaged) = (Vec::new(), None);
    while let Some(frame) = decoder.next_frame()? {
        if (frame.is_corrupt() || frame.has_decode_errors()) && frame.timestamp() >= judged_from {
            last_damaged = Some(stamps.len());
        }
        stamps.push(frame.timestamp());
        check_count(path, stamps.len())?;
    }
    let damaged = last_damaged.filter(|at| at + REORDERED_FRAMES >= stamps.len());
    stamps.truncate(damaged.unwrap_or(stamps.len()));
    Ok(Decoded { stamps, ends_damaged: damaged.is_some() })
}

/// Decodes the last frames, and drops those that fail. Returns whether any did.
fn drop_damaged_end(path: &Path, stamps: &mut Vec<Option<i64>>, keys: &[Key]) -> Result<bool> {
    let mut decoder = Decoder::open(path)?.on_one_thread();
    // Frames after a key frame may refer to some before it, so decoding starts one key earlier.
    let (start, judged_from) = match keys {
        [.., start, last] => (Some(start), Some(last.stamp)),
        _ => (None, None),
    };
    if let Some(key) = start {
        decoder.go_to_key(key.stamp, key.hint)?;
    }
    let decoded = decode_to_end(path, decoder, judged_from)?;
    let good = decoded.stamps.last().copied().unwrap_or(start.map(|key| key.stamp));
    let before = stamps.len();
    stamps.retain(|&stamp| stamp <= good);
    Ok(stamps.len() < before)
}

/// Frames are stored out of order, so the last ones before a cut may have lost their neighbours.
fn drop_after_hole(stamps: &mut Vec<Option<i64>>) {
    let Some(step) = median_step(stamps) else { return };
    let follows_hole = |&at: &usize| {
        let gap = stamps[at].zip(stamps[at - 1]).map(|(next, last)| next.saturating_sub(last));
        gap.is_some_and(|gap| gap as f64 > 1.5 * step as f64)
    };
    let first = stamps.len().saturating_sub(REORDERED_FRAMES / 4).max(1);
    if let Some(at) = (first..stamps.len()).find(follows_hole) {
        stamps.truncate(at);
    }
}
