use png::{BitDepth, ColorType};

use super::super::{MaskWriter, masks};
use super::*;
use crate::Result;
use crate::geometry::Grid;
use crate::media::images::{encode_png, encode_values};
use crate::media::samples::assert_refused;
use crate::perceive::Context;
use crate::scene::{Kind, Label, Masks};

fn read(scratch: &Scratch, folder: &str, input: &Input) -> Result<(Masks, Vec<String>)> {
    let context = Context::default();
    let mut source = masks(&scratch.path(folder), None, input, &context)?;
    Ok((source.segment(&windows(input)[0], None)?, context.monitor.warnings()))
}

/// A mask whose upper half repeats the bytes `top` and whose lower half repeats `bottom`.
fn halves(colour: ColorType, depth: BitDepth, top: &[u8], bottom: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, SIZE.width as u32, SIZE.height as u32);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    if colour == ColorType::Indexed {
        encoder.set_palette((0..3 << depth as usize).map(|at| (at * 37) as u8).collect::<Vec<_>>());
    }
    let repeats = SIZE.area() * colour.samples() * depth as usize / 16 / top.len();
    let samples = [top.repeat(repeats), bottom.repeat(repeats)].concat();
    encoder.write_header().unwrap().write_image_data(&samples).unwrap();
    bytes
}

/// Liver in the first `columns`.
fn liver(columns: usize) -> Vec<u8> {
    encode_values(&Grid::from_fn(SIZE, |x, _| if x < columns { 21 } else { 50 })).unwrap()
}

#[test]
fn every_kind_of_mask_file_gives_the_same_labels() {
    use {BitDepth::*, ColorType::*};
    for (file, classes) in [
        (halves(Grayscale, Eight, &[21], &[31]), ""),
        (halves(Indexed, Eight, &[21], &[31]), ""),
        (halves(Grayscale, Sixteen, &[0, 21], &[0, 31]), ""),
        (halves(Rgba, Eight, &[21, 21, 21, 255], &[31, 31, 31, 255]), ""),
        (halves(Rgb, Eight, &[255, 114, 114], &[170, 255, 0]), ""),
        (halves(Indexed, Two, &[0b01010101], &[0b10101010]), r#"{"1": "Liver", "2": "Grasper"}"#),
        (halves(Grayscale, Sixteen, &[1, 0], &[3, 232]), r#"{"Liver": 256, "Grasper": 1000}"#),
        (halves(Grayscale, Eight, &[0], &[255]), r#"{"0": "Liver", "255": "Grasper", "7": null}"#),
        (
            halves(Rgb, Eight, &[0, 0, 9], &[9, 0, 0]),
            r##"{"#000009": "Liver", "9,0,0": "Grasper"}"##,
        ),
    ] {
        let scratch = scratch(1);
        scratch.write("masks/0.png", file);
        if !classes.is_empty() {
            scratch.write("masks/classes.json", classes);
        }
        let (masks, warnings) = read(&scratch, "masks", &from_frame(&scratch, 0)).unwrap();
        let legend: Vec<_> =
            masks.legend.iter().map(|label| (&label.class[..], label.kind)).collect();
        assert_eq!(legend, [("Liver", Kind::Tissue), ("Grasper", Kind::Instrument)], "{classes}");
        assert_eq!(masks.frames, [Grid::from_fn(SIZE, |_, y| 1 + u8::from(y >= 16))]);
        assert!(warnings.is_empty(), "{warnings:?}");
    }
}

#[test]
fn masks_pair_with_frames_by_number_and_a_gap_is_named() {
    // Frames from `first_number`, selected from the third on, with masks of these numbers.
    let paired = |first_number: Option<usize>, numbers: &[usize]| {
        let scratch = Scratch::new();
        for frame in 0..5 {
            let name =
                first_number.map_or("x".repeat(frame + 1), |first| (first + frame).to_string());
            scratch.write(&format!("frames/{name}.png"), encode_png(&tissue(SIZE, 0)).unwrap());
        }
        for (order, number) in numbers.iter().enumerate() {
            scratch.write(&format!("masks/mask_{number}.png"), liver(order + 1));
        }
        let order = |mask: &Grid<u8>| mask.row(0).iter().sum::<u8>() - 1;
        let read = read(&scratch, "masks", &from_frame(&scratch, 2));
        read.map(|(masks, _)| masks.frames.iter().map(order).collect::<Vec<_>>())
    };
    for first in [None, Some(0), Some(1), Some(98)] {
        assert_eq!(paired(first, &[0, 1, 2, 3, 4]).unwrap(), [2, 3, 4]);
        assert_eq!(paired(first, &[2, 3, 4]).unwrap(), [0, 1, 2]);
        assert_eq!(paired(first, &[0, 1, 2]).unwrap(), [0, 1, 2]);
        assert_refused(paired(first, &[0, 1, 2, 3]), &["masks", "the input has 5"]);
    }
    assert_eq!(paired(Some(98), &[90, 99, 100, 101, 102, 103]).unwrap(), [2, 3, 4]);
    assert_eq!(paired(None, &[402, 403, 404, 405, 406]).unwrap(), [2, 3, 4]);
    assert_refused(paired(Some(98), &[98, 99, 100, 102, 103]), &["no mask numbered 101"]);
    assert_refused(paired(None, &[0, 1, 2, 4, 5]), &["no mask numbered 3"]);
    assert_refused(paired(None, &[0, 1, 2, 3, 4, 5, 6]), &["masks for 7 frames"]);
}

#[test]
fn values_without_a_class_and_masks_of_another_size_are_named() {
    let scratch = scratch(2);
    let input = from_frame(&scratch, 0);
    scratch.write("masks/0.png", liver(9));
    let with = |mask: Grid<u16>| {
        scratch.write("masks/1.png", encode_values(&mask).unwrap());
        read(&scratch, "masks", &input)
    };
    assert_refused(with(Grid::from_fn(SIZE, |x, _| 77 + x as u16 % 2)), &["1.png", "77, 78"]);
    assert_refused(with(Grid::filled(Size::new(24, 16), 21)), &["1.png", "24x16", "48x32"]);
    let (masks, warnings) =
        with(Grid::from_fn(SIZE, |x, y| if x + y == 0 { 35 } else { 21 })).unwrap();
    assert!(masks.frames[1][(0, 0)] == 0 && warnings[0].ends_with("35"), "{warnings:?}");
    scratch.write("masks/classes.json", r#"{"classes": ["Liver"]}"#);
    assert_refused(read(&scratch, "masks", &input), &["classes.json", "\"classes\""]);
}

#[test]
fn written_masks_keep_named_objects_apart_and_replace_only_their_own_kind() {
    let scratch = scratch(6);
    let grasper = |name: &str, value| Label {
        diameter_mm: None,
        name: Some(name.into()),
        class: "Grasper".into(),
        kind: Kind::Instrument,
        value,
    };
    for first in [0, 2] {
        let input = from_frame(&scratch, first);
        let frames = (first..6).map(|t| Grid::from_fn(SIZE, |x, _| ((x + t) % 3) as u8)).collect();
        let made = Masks { frames, legend: vec![grasper("left", 50), grasper("right", 300)] };
        let mut writer = MaskWriter::create(&scratch.path("out")).unwrap();
        writer.append(&windows(&input)[0], &made).unwrap();
        writer.finish().unwrap();
        assert!(read(&scratch, "out", &input).unwrap().0 == made);
        // Beside the masks lie the classes, the objects and the list of what was written.
        assert_eq!(std::fs::read_dir(scratch.path("out")).unwrap().count(), 6 - first + 3);
        assert_refused(MaskWriter::create(&scratch.path("frames")), &["frames"]);
    }
}
