use image::{Rgb, RgbImage, imageops};

use crate::geometry::{Size, SourceFrame};
use crate::media::samples::{Scratch, tissue, warned};
use crate::media::{Clips, Coverage, Input, ReadOptions};

const SIZE: Size = Size::new(48, 32);

/// A face before blue drapes.
fn theatre() -> RgbImage {
    let is_face = |x: u32, y: u32| x.abs_diff(24) < 8 && y.abs_diff(16) < 10;
    RgbImage::from_fn(48, 32, |x, y| {
        Rgb(if is_face(x, y) { [220, 170, 150] } else { [60, 110, 160] })
    })
}

/// A face before a beige wall with a dark door.
fn room() -> RgbImage {
    RgbImage::from_fn(48, 32, |x, y| match (x, y) {
        (18..30, 6..26) => Rgb([220, 170, 150]),
        (0..12, _) => Rgb([70, 62, 58]),
        _ => Rgb([215, 200, 180]),
    })
}

/// Tissue that moves by a pixel in four frames, seen through `veil` with the given opacity.
fn slow(frame: usize, veil: f32, opacity: f32) -> RgbImage {
    let mut image = tissue(SIZE, frame / 4);
    image
        .iter_mut()
        .for_each(|level| *level = (f32::from(*level) * (1.0 - opacity) + veil * opacity) as u8);
    image
}

fn clear(frame: usize) -> RgbImage {
    slow(frame, 0.0, 0.0)
}

/// Each window's first frame, its last, and whether it continues the one before.
fn spans(clips: Clips) -> Vec<(usize, usize, bool)> {
    let clips = clips.map(Result::unwrap);
    clips
        .map(|clip| (clip.first_frame.0, clip.first_frame.0 + clip.frames() - 1, clip.continues))
        .collect()
}

/// The windows, having checked that resuming after any of them gives the rest.
fn shots(input: &Input) -> Vec<(usize, usize, bool)> {
    let all = spans(input.clips(Coverage::InBodyShots));
    for (index, &(_, last, _)) in all.iter().enumerate() {
        let resumed = input.clips(Coverage::InBodyShots).resume_after(SourceFrame(last));
        assert_eq!(spans(resumed), all[index + 1..], "after frame {last}");
    }
    all
}

#[test]
fn long_selections_come_in_overlapping_windows_of_the_right_frames() {
    let scratch = Scratch::with_frames((0..250).map(|frame| tissue(SIZE, frame)));
    let part = |start_s, end_s| {
        scratch.open("frames", &ReadOptions { start_s, end_s, ..ReadOptions::default() }).unwrap()
    };
    assert_eq!(shots(&part(None, Some(6.36))), [(0, 159, false)]);
    assert_eq!(
        shots(&part(None, None)),
        [(0, 80, false), (80, 160, true), (160, 240, true), (240, 249, true)]
    );
    let input = part(Some(0.12), None);
    assert_eq!(shots(&input), [(3, 83, false), (83, 163, true), (163, 249, true)]);
    for clip in input.clips(Coverage::EveryFrame).map(Result::unwrap) {
        let frames = (clip.first_frame.0..).map(|frame| tissue(SIZE, frame));
        assert!(clip.images.iter().zip(frames).all(|(image, frame)| *image == frame));
    }
    assert!(input.monitor().warnings().is_empty());
}

#[test]
fn cuts_and_out_of_body_stretches_end_a_window() {
    let scratch = Scratch::with_frames((0..200).map(|frame| match frame {
        0..6 | 121..140 | 143..150 => theatre(),
        6..50 => clear(frame),
        _ => imageops::flip_vertical(&clear(frame + 60)),
    }));
    let input = scratch.open("frames", &ReadOptions::default()).unwrap();
    assert_eq!(shots(&input), [(8, 49, false), (52, 120, false), (152, 199, false)]);
    assert!(warned(&input, "cut at 2.00 s") && warned(&input, "4.84 to 6.04 s"));
    assert!(warned(&input, "no guarantee"));
    assert_eq!(spans(input.clips(Coverage::EveryFrame))[1], (80, 160, true));

    let options = ReadOptions { keep_out_of_body: true, ..ReadOptions::default() };
    let kept = shots(&scratch.open("frames", &options).unwrap());
    assert!(kept[0].0 == 0 && kept.iter().any(|&(first, last, _)| first < 130 && 130 < last));
}

#[test]
fn a_pale_picture_is_outside_only_after_drapes_or_a_cut() {
    let scratch = Scratch::with_frames((0..140).map(|frame| match frame {
        20..24 => theatre(),
        24..40 | 60..80 => room(),
        // As when gauze is pushed in.
        100.. => RgbImage::from_fn(48, 32, |x, y| {
            if x as usize + 100 < frame { room()[(x, y)] } else { clear(frame)[(x, y)] }
        }),
        _ => clear(frame),
    }));
    let input = scratch.open("frames", &ReadOptions::default()).unwrap();
    assert_eq!(shots(&input), [(0, 19, false), (40, 59, false), (80, 139, false)]);
}

#[test]
fn black_frames_between_two_pictures_are_a_cut_and_within_one_are_not() {
    let other = |frame: usize| {
        let mut image = clear(frame);
        image.enumerate_pixels_mut().filter(|(x, _, _)| *x < 20).for_each(|(_, _, pixel)| {
            pixel.0 = pixel.0.map(|level| level / 3);
        });
        image
    };
    let scratch = Scratch::with_frames((0..60).map(|frame| match frame {
        10 | 30 | 31 => RgbImage::new(48, 32),
        ..30 => clear(frame),
        _ => other(frame),
    }));
    let input = scratch.open("frames", &ReadOptions::default()).unwrap();
    assert_eq!(spans(input.clips(Coverage::InBodyShots)), [(0, 31, false), (32, 59, false)]);
}

#[test]
fn smoke_darkness_and_flashes_do_not() {
    let scratch = Scratch::with_frames((0..100).map(|frame| match frame {
        10 => slow(frame, 255.0, 0.9),
        0..50 => slow(frame, 190.0, 1.0 - (frame as f32 / 25.0 - 1.0).abs()),
        _ => slow(frame, 0.0, (frame - 50) as f32 / 45.0),
    }));
    let input = scratch.open("frames", &ReadOptions::default()).unwrap();
    assert_eq!(shots(&input), [(0, 99, false)]);
    assert!(input.monitor().warnings().is_empty());
}

#[test]
fn a_clip_with_nothing_in_the_body_is_kept_whole_with_a_warning() {
    let scratch = Scratch::with_frames((0..180).map(|_| theatre()));
    let input = scratch.open("frames", &ReadOptions::default()).unwrap();
    assert_eq!(shots(&input), [(0, 80, false), (80, 160, true), (160, 179, true)]);
    assert!(warned(&input, "none was left out") && !warned(&input, "were left out"));
}

#[test]
fn text_in_the_border_is_blacked_out() {
    let mut frame = RgbImage::new(160, 90);
    imageops::replace(&mut frame, &tissue(Size::new(100, 90), 0), 40, 0);
    (4..30).step_by(3).for_each(|x| frame.put_pixel(x, 8, Rgb([255; 3])));
    let input = Scratch::with_frames([frame.clone()]);
    let opened = input.open("frames", &ReadOptions::default()).unwrap();
    assert_eq!(opened.content(), [40, 0, 100, 90].into());
    let clip = opened.clips(Coverage::InBodyShots).next().unwrap().unwrap();
    assert_eq!((clip.images[0][(4, 8)], clip.images[0][(50, 8)]), (Rgb([0; 3]), frame[(50, 8)]));
}
