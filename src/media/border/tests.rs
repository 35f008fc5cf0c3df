use image::Rgb;

use super::*;

const SIZE: Size = Size::new(320, 180);

/// Textured tissue, dimmed by `light`, with a little noise and a line of text in one corner.
fn frame(light: impl Fn(f32, f32) -> f32) -> RgbImage {
    RgbImage::from_fn(SIZE.width as u32, SIZE.height as u32, |x, y| {
        if (4..40).contains(&x) && (6..14).contains(&y) && x % 4 < 2 {
            return Rgb([255; 3]);
        }
        let noise = ((x * 7 + y * 13) % 4) as f32;
        let (x, y) = (x as f32, y as f32);
        let red = (150.0 + 40.0 * (x / 9.0).sin() * (y / 7.0).cos()) * light(x, y).clamp(0.0, 1.0);
        Rgb([red, red * 0.5, red * 0.4].map(|level| (level + noise) as u8))
    })
}

fn disc(centre: [f32; 2], radii: [f32; 2]) -> impl Fn(f32, f32) -> f32 {
    move |x, y| {
        (1.0 - ((x - centre[0]) / radii[0]).hypot((y - centre[1]) / radii[1])) * radii[1] + 0.5
    }
}

fn bars(x: f32, y: f32) -> f32 {
    f32::from((50.0..280.0).contains(&x) && (10.0..175.0).contains(&y))
}

#[track_caller]
fn assert_found(light: impl Fn(f32, f32) -> f32, content: [usize; 4]) {
    let border = Border::find(&[&frame(&light)]);
    let found: [usize; 4] = border.content(SIZE).into();
    assert!(found.iter().zip(content).all(|(a, b)| a.abs_diff(b) <= 2), "{found:?}");
    let field = border.field();
    assert!(field.pixels().all(|(x, y, set)| !set || light(x as f32, y as f32) > 0.0));
    let lost = field.pixels().filter(|&(x, y, set)| !set && light(x as f32, y as f32) >= 1.0);
    assert!(lost.count() < SIZE.area() / 30);
}

#[test]
fn round_and_straight_borders_are_found_despite_text() {
    assert_found(disc([160.0, 90.0], [120.0; 2]), [40, 0, 241, 180]);
    assert_found(disc([190.0, 80.0], [70.0; 2]), [120, 10, 141, 141]);
    assert_found(disc([210.0, 90.0], [150.0; 2]), [60, 0, 260, 180]);
    assert_found(disc([160.0, 90.0], [165.0; 2]), [0, 0, 320, 180]);
    assert_found(disc([160.0, 90.0], [90.0, 120.0]), [70, 0, 181, 180]);
    assert_found(bars, [50, 10, 230, 165]);
    assert_found(|x, y| bars(x, y) * disc([165.0, 90.0], [125.0; 2])(x, y), [50, 10, 230, 165]);
}

#[test]
fn a_round_edge_may_be_out_of_focus() {
    let round = disc([160.0, 90.0], [120.0; 2]);
    let border = Border::find(&[&frame(|x, y| round(x, y) / 13.0 + 0.5)]);
    let found: [usize; 4] = border.content(SIZE).into();
    assert!(found.iter().zip([40, 0, 241, 180]).all(|(a, b)| a.abs_diff(b) <= 8), "{found:?}");
    assert!(!border.field()[(40, 90)] && border.field()[(50, 90)]);
}

#[test]
fn a_dark_cavity_at_the_edge_stays_in_the_field() {
    let round = disc([160.0, 90.0], [120.0; 2]);
    let cavity = |x: f32, y: f32| ((x - 270.0).hypot(y - 90.0) - 40.0) / 20.0;
    let border = Border::find(&[&frame(|x, y| round(x, y).min(cavity(x, y)))]);
    assert!(border.field()[(270, 90)] && !border.field()[(290, 90)]);
}

#[test]
fn darkness_without_a_sharp_regular_edge_is_no_border() {
    let lights: [&dyn Fn(f32, f32) -> f32; 6] = [
        &|_, _| 1.0,
        &|_, _| 0.0,
        &|x, _| (x - 40.0) / 100.0,
        &|x, y| disc([160.0, 90.0], [150.0; 2])(x, y) / 70.0,
        &|x, y| x - 50.0 - 15.0 * (y / 14.0).sin(),
        &|x, y| (x - 320.0).hypot(y) - 90.0,
    ];
    for (case, light) in lights.into_iter().enumerate() {
        assert_eq!(Border::find(&[&frame(light)]), Border::none(SIZE), "case {case}");
    }
}

#[test]
fn the_border_follows_a_zoom_but_outlasts_darkness() {
    let first = Border::find(&[&frame(disc([160.0, 90.0], [100.0; 2]))]);
    assert_eq!(first.follow(&[&frame(|_, _| 0.0)]), first);
    let zoomed = first.follow(&[&frame(disc([160.0, 90.0], [140.0; 2]))]);
    assert!(zoomed.field()[(30, 90)] && !zoomed.field()[(10, 90)]);
    assert_eq!(first.follow(&[&frame(|_, _| 1.0)]), Border::none(SIZE));
}
