use crate::geometry::{Size, SourceFrame};
use crate::media::samples::{Scratch, assert_refused, tissue, warned};
use crate::media::{Input, ReadOptions, images};
use crate::monitor::Monitor;

const SIZE: Size = Size::new(48, 32);

fn png(size: Size, frame: usize) -> Vec<u8> {
    images::encode_png(&tissue(size, frame)).unwrap()
}

#[test]
fn a_folder_gives_its_exact_pixels_in_natural_order() {
    let scratch = Scratch::new();
    for (frame, name) in ["f98.png", "F99.PNG", "f100.jpg", "f102.png"].into_iter().enumerate() {
        scratch.write(name, png(SIZE, frame));
    }
    scratch.write(".DS_Store", "x");
    let options = ReadOptions { fps: Some(10.0), ..ReadOptions::default() };
    let input = scratch.open("", &options).unwrap();
    assert_eq!((input.times_s(), input.stride()), (&[0.0, 0.1, 0.2, 0.3][..], 2));
    assert!(input.frames(0..4).map(Result::unwrap).eq((0..4).map(|frame| tissue(SIZE, frame))));
    assert!(warned(&input, "gap at 101") && input.own_masks().is_none());
    assert_refused(input.frame(SourceFrame(4)), &["no frame 4"]);
    assert_eq!(scratch.open("f98.png", &options).unwrap().selection(), 0..1);
}

#[test]
fn a_frame_of_another_size_or_kind_is_named_before_work_starts() {
    let scratch = Scratch::with_frames((0..20).map(|frame| tissue(SIZE, frame)));
    let open = || scratch.open("frames", &ReadOptions::default());
    scratch.write("frames/13.png", png(Size::new(32, 48), 0));
    assert_refused(open(), &["13.png", "32x48", "48x32"]);
    scratch.write("frames/13.png", "");
    assert_refused(open(), &["13.png", "not a readable image"]);
    for whole in [png(SIZE, 13), images::encode_jpeg(&tissue(SIZE, 13), 95).unwrap()] {
        scratch.write("frames/13.png", &whole[..whole.len() * 9 / 10]);
        assert_refused(open(), &["13.png", "cut short"]);
        scratch.write("frames/13.png", [&whole[..], b"a phone's notes"].concat());
        assert!(open().is_ok());
    }

    let mut vast = Vec::new();
    let mut writer = png::Encoder::new(&mut vast, 9000, 9000).write_header().unwrap();
    writer.write_chunk(png::chunk::IDAT, &[0; 8]).unwrap();
    drop(writer);
    scratch.write("frames/13.png", vast);
    assert_refused(open(), &["13.png", "limit"]);
    assert_refused(images::read_codes(&scratch.path("frames/13.png")), &["13.png", "limit"]);
}

#[test]
fn real_borders_are_found_and_dark_tissue_is_not_one() {
    let Some(data) = crate::equipment::shared("data") else { return };
    let open = |name: &str| {
        let options = ReadOptions { end_s: Some(0.5), ..ReadOptions::default() };
        Input::open(&data.join(name), &options, &Monitor::default()).unwrap()
    };
    for clip in ["01_28580", "17_01563", "25_00402", "43_00787"] {
        let input = open(&format!("clips/video{clip}.mp4"));
        assert!(input.field().values().iter().all(|&inside| inside), "{clip}");
    }
    // CholecSeg8k's authors labelled the border as 50, and outlines as 255.
    let input = open("cholecseg8k");
    let masks = input.own_masks().unwrap().join("frame_100_endo_watershed_mask.png");
    let labels = images::read_values(&masks).unwrap();
    let pairs = labels.values().iter().zip(input.field().values());
    let wrong = pairs.filter(|&(&label, &inside)| label != 255 && inside == (label == 50)).count();
    assert!(wrong * 100 < input.size().area(), "{wrong} pixels of {:?}", input.content());
}
