use image::RgbImage;

use super::*;
use crate::geometry::stats::quantile;
use crate::phantom::{Phantom, PhantomOptions};

#[test]
fn flow_follows_tissue_and_grasper_over_a_timestep() {
    let phantom = Phantom::new(&PhantomOptions::default());
    let from = phantom.truth().pull[0].midpoint(phantom.truth().pull[1]);
    let pyramids = [from, from + 4].map(|frame| Pyramid::new(&phantom.image(frame)));
    let flow = between(&pyramids[0], &pyramids[1]);
    let mut errors = [Vec::new(), Vec::new()];
    for index in (0..phantom.size().area()).step_by(53) {
        let pixel = [(index % 546) as f32, (index / 546) as f32];
        let spot = phantom.spot(from, pixel);
        if let (truth, true) = phantom.observe(&spot, from + 4) {
            let [dx, dy] = flow.at(pixel);
            let error = gap_squared([pixel[0] + dx, pixel[1] + dy], truth).sqrt();
            errors[usize::from(spot.body.is_instrument())].push(error);
        }
    }
    let [tissue, grasper] = errors;
    let (tissue, grasper) = (quantile(tissue, 0.8).unwrap(), quantile(grasper, 0.5).unwrap());
    assert!(tissue < 0.7 && grasper < 1.5, "{tissue} {grasper}");
}

#[test]
fn vector_and_scalar_code_agree() {
    let size = Size::new(131, 67);
    let phantom = Phantom::new(&PhantomOptions { size, ..Default::default() });
    let [from, to] = [30, 33].map(|frame| Pyramid::new(&phantom.image(frame)));
    let (wide, scalar) = (between(&from, &to), between_with(pulp::Scalar::new(), &from, &to));
    let pixels = (0..size.area()).map(|index| [(index % 131) as f32, (index / 131) as f32]);
    let gaps = pixels.map(|pixel| gap_squared(wide.at(pixel), scalar.at(pixel)).sqrt());
    assert!(quantile(gaps, 0.99).unwrap() < 0.01);
}

#[test]
fn blank_and_tiny_pictures_have_no_flow() {
    for (width, height) in [(1, 1), (3, 40), (401, 233)] {
        let pyramid = Pyramid::new(&RgbImage::from_pixel(width, height, [90, 20, 20].into()));
        for pixel in [[0.0, 0.0], [-50.0, 1e9]] {
            assert_eq!(between(&pyramid, &pyramid).at(pixel), [0.0, 0.0]);
        }
    }
}
