//! Interlaced frames, whose odd and even lines were filmed at different moments.

use ffmpeg_next::ffi;
use ffmpeg_next::frame::Video as Frame;

/// In a photograph, neighbouring lines differ less than lines two apart. Combing reverses that.
const COMBED_RATIO: f64 = 1.25;
/// Grey levels between neighbouring lines, on average, below which combing does not matter.
const COMBED_LEVELS: f64 = 1.0;

/// Bytes per sample, for the formats whose planes hold plain samples in this machine's order.
fn sample_bytes(frame: &Frame) -> Option<usize> {
    // SAFETY: a descriptor is static.
    let format = unsafe { &*frame.format().descriptor()?.as_ptr() };
    let unusual =
        ffi::AV_PIX_FMT_FLAG_PAL | ffi::AV_PIX_FMT_FLAG_BITSTREAM | ffi::AV_PIX_FMT_FLAG_BE;
    // SAFETY: the frame is live. Rows stored bottom first have a negative stride.
    let upright = unsafe { (*frame.as_ptr()).linesize[0] } > 0;
    let plain = upright && format.flags & unusual as u64 == 0;
    match format.comp[0].depth {
        8 if plain => Some(1),
        9..=16 if plain => Some(2),
        _ => None,
    }
}

/// Editors often re-encode interlaced video without its flag.
fn is_combed(frame: &Frame) -> bool {
    let (plane, stride, width) = (frame.data(0), frame.stride(0), frame.width() as usize);
    let difference = |a: usize, b: usize| -> u64 {
        let (a, b) = (&plane[a * stride..][..width], &plane[b * stride..][..width]);
        a.iter().zip(b).map(|(a, b)| u64::from(a.abs_diff(*b))).sum()
    };
    // An odd step, to meet lines of both fields.
    let lines = (0..(frame.height() as usize).saturating_sub(2)).step_by(13);
    let near: u64 = lines.clone().map(|y| difference(y, y + 1)).sum();
    let far: u64 = lines.clone().map(|y| difference(y, y + 2)).sum();
    near as f64 > (COMBED_RATIO * far as f64).max(COMBED_LEVELS * (lines.len() * width) as f64)
}

/// Rebuilds the later field from the earlier one where the two disagree, if the frame is
/// interlaced. Returns whether it was.
pub(super) fn mend(frame: &mut Frame) -> bool {
    let Some(bytes) = sample_bytes(frame) else { return false };
    let flagged = frame.is_interlaced();
    // A GIF's dithering would pass for combing.
    let may_be_combed = bytes == 1 && frame.planes() > 1;
    // SAFETY: the frame is live. The codec may still predict from its pixels, so they are copied.
    if !(flagged || may_be_combed && is_combed(frame))
        || unsafe { ffi::av_frame_make_writable(frame.as_mut_ptr()) } < 0
    {
        return false;
    }
    let later_field = usize::from(!flagged || frame.is_top_first());
    for plane in 0..frame.planes() {
        let stride = frame.stride(plane);
        let samples = frame.data_mut(plane);
        if bytes == 1 {
            mend_plane(samples, stride, later_field);
        } else if let Ok(samples) = bytemuck::try_cast_slice_mut::<u8, u16>(samples) {
            mend_plane(samples, stride / 2, later_field);
        }
    }
    true
}

fn mend_plane<T>(samples: &mut [T], stride: usize, later_field: usize)
where
    T: Copy + Ord + Into<u32> + TryFrom<u32>,
{
    let height = samples.len() / stride;
    for y in (later_field..height).step_by(2).filter(|_| height > 1) {
        let above = if y > 0 { y - 1 } else { 1 };
        let below = if y + 1 < height { y + 1 } else { above };
        for x in 0..stride {
            let (a, b) = (samples[above * stride + x], samples[below * stride + x]);
            let own = &mut samples[y * stride + x];
            // A value between its neighbours is detail of a part that stood still.
            if !(a.min(b)..=a.max(b)).contains(own) {
                *own = T::try_from(a.into().midpoint(b.into())).unwrap_or(a);
            }
        }
    }
}
