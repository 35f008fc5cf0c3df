use image::RgbImage;

use super::*;
use crate::geometry::{Scaling, Size, SourceFrame};

const SIZE: Size = Size::new(200, 160);
const LIVER: u8 = 1;
const GRASPER: u8 = 2;

type Ends = [[f32; 2]; 2];

/// Liver everywhere, with bars 10 px wide over it.
fn picture(bars: &[Ends]) -> Grid<u8> {
    let covers = |ends: &Ends, pixel| {
        let [from, to] = ends.map(Pixel::from);
        let (direction, length) = ((to - from).normalize(), (to - from).norm());
        Bar { centre: (from + to) / 2.0, direction, length, width: 10.0 }.distance(point(pixel))
            <= 0.0
    };
    Grid::from_fn(
        SIZE,
        |x, y| if bars.iter().any(|bar| covers(bar, (x, y))) { GRASPER } else { LIVER },
    )
}

fn split_with(
    identities: &mut Identities,
    frames: Vec<Grid<u8>>,
    before: Option<&Grid<u8>>,
) -> Masks {
    let clip = Clip {
        first_frame: SourceFrame(0),
        images: vec![RgbImage::new(1, 1); frames.len()],
        stride: 1,
        field: Grid::filled(SIZE, true),
        scaling: Scaling { input: SIZE, working: SIZE },
        continues: before.is_some(),
    };
    let class = |class: &str, value| Label {
        name: None,
        class: class.into(),
        kind: Kind::from_name(class),
        diameter_mm: None,
        value,
    };
    let legend = vec![class("Liver", 21), class("Grasper", 31), class("Fat", 12)];
    identities.split(&clip, Masks { frames, legend }, before).unwrap()
}

fn split(frames: Vec<Grid<u8>>) -> Masks {
    split_with(&mut Identities::default(), frames, None)
}

fn classes(masks: &Masks) -> Vec<&str> {
    masks.legend.iter().map(|label| label.class.as_str()).collect()
}

/// Two bars from the bottom corners that lengthen until they form an X.
fn crossing(reach: f32) -> [Ends; 2] {
    [
        [[0.0, 150.0], [170.0 * reach, 150.0 - 130.0 * reach]],
        [[199.0, 150.0], [199.0 - 170.0 * reach, 150.0 - 130.0 * reach]],
    ]
}

#[track_caller]
fn assert_apart_from_entry_to_tip(frame: &Grid<u8>) {
    let (left, right) = (frame[(8, 144)], frame[(191, 144)]);
    assert_ne!(left, right);
    assert_eq!((frame[(160, 28)], frame[(39, 28)]), (left, right));
}

#[test]
fn graspers_that_come_to_cross_stay_two_across_windows() {
    let frames: Vec<_> = (6..=20).map(|step| picture(&crossing(step as f32 / 20.0))).collect();
    let mut identities = Identities::default();
    let first = split_with(&mut identities, frames[..9].to_vec(), None);
    let second = split_with(&mut identities, frames[8..].to_vec(), first.frames.last());
    assert_eq!(classes(&second), ["Liver", "Grasper", "Grasper"]);
    assert_eq!(first.frames[0][(8, 144)], second.frames[6][(8, 144)]);
    assert_apart_from_entry_to_tip(&second.frames[6]);
}

#[test]
fn graspers_that_always_cross_are_two() {
    let masks = split(vec![picture(&crossing(1.0)); 3]);
    assert_eq!(classes(&masks), ["Liver", "Grasper", "Grasper"]);
    assert_apart_from_entry_to_tip(&masks.frames[2]);
}

#[test]
fn a_shaft_behind_an_occluder_or_with_open_jaws_is_one() {
    let cut = picture(&[[[0.0, 80.0], [60.0, 80.0]], [[100.0, 80.0], [150.0, 80.0]]]);
    let hinge = [110.0, 80.0];
    let open = picture(&[[[0.0, 80.0], hinge], [hinge, [150.0, 60.0]], [hinge, [150.0, 100.0]]]);
    let masks = split(vec![cut, open]);
    assert_eq!(classes(&masks), ["Liver", "Grasper"]);
    assert_eq!(masks.frames[0][(140, 80)], 2);
}

#[test]
fn an_instrument_returns_as_itself_but_one_from_another_port_is_new() {
    let (left, right) = ([[0.0, 80.0], [90.0, 80.0]], [[199.0, 20.0], [120.0, 40.0]]);
    let again = [[0.0, 100.0], [90.0, 120.0]];
    let masks =
        split(vec![picture(&[left]), picture(&[]), picture(&[right]), picture(&[again, right])]);
    assert_eq!(classes(&masks), ["Liver", "Grasper", "Grasper"]);
    assert_eq!([masks.frames[3][(45, 110)], masks.frames[3][(160, 30)]], [2, 3]);
}
