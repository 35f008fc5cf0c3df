use super::*;
use crate::geometry::Point;

fn small(seed: u64, variant: Variant) -> Phantom {
    let size = Size::new(137, 119);
    Phantom::new(&PhantomOptions { seed, size, frames: 40, variant, ..Default::default() })
}

#[test]
fn maps_agree_with_the_truth_and_spots_return_to_their_pixels() {
    for (seed, variant) in [(0, Variant::Drift), (3, Variant::Drift), (5, Variant::Dragged)] {
        let phantom = small(seed, variant);
        let frame = phantom.truth().grip[1];
        let (depth, labels) = phantom.maps(frame);
        let (mut worst, mut other_label) = (0.0f32, 0);
        for (x, y, depth) in depth.pixels().step_by(7) {
            let pixel = [x as f32, y as f32];
            let spot = phantom.spot(frame, pixel);
            let lifted = phantom.camera(frame).unproject(pixel, depth);
            worst = worst
                .max((Point::from(lifted) - Point::from(phantom.position(&spot, frame))).norm());
            other_label += usize::from(spot.body as u8 != labels[(x, y)]);
            let (seen_at, visible) = phantom.observe(&spot, frame);
            let miss = (seen_at[0] - pixel[0]).hypot(seen_at[1] - pixel[1]);
            assert!(visible && miss < 0.05, "seed {seed}: {spot:?} at {pixel:?} is off by {miss}");
        }
        assert!(worst < 0.004 && other_label < 12, "seed {seed}: {worst}, {other_label}");
    }
}

#[test]
fn every_seed_tells_the_whole_story() {
    let mut directions = std::collections::BTreeSet::new();
    for seed in 0..24 {
        let phantom = small(seed, if seed % 3 == 2 { Variant::Dragged } else { Variant::Drift });
        let truth = phantom.truth();
        assert!((0.45..0.58).contains(&truth.scene_depth), "seed {seed}: {}", truth.scene_depth);
        for (frame, &gap) in truth.grasper_gaps.iter().enumerate() {
            let gripping = (truth.grip[0]..=truth.grip[1]).contains(&frame);
            assert_eq!(gap < 0.002, gripping, "seed {seed}, frame {frame}: {gap}");
        }
        assert_eq!(phantom.tissue.body(phantom.script.gripped), Body::Gallbladder, "seed {seed}");
        assert!((21..=truth.hover[0]).contains(&truth.hook_enters), "seed {seed}: {truth:?}");
        for gap in &truth.hook_gaps[truth.hover[0]..] {
            assert!((0.05..0.2).contains(&(gap / truth.scene_depth)), "seed {seed}: {gap}");
        }
        // A fold in the sheet would leave some pixel without a place that projects onto it.
        for pixel in (0..137 * 119).step_by(11).map(|at| [(at % 137) as f32, (at / 137) as f32]) {
            let ([x, y], _) = phantom.observe(&phantom.spot(truth.grip[1], pixel), truth.grip[1]);
            assert!((x - pixel[0]).hypot(y - pixel[1]) < 0.1, "seed {seed}: {pixel:?}");
        }
        let (_, labels) = phantom.maps(39);
        assert!(Body::ALL.iter().all(|&body| labels.values().contains(&(body as u8))));
        directions.insert(truth.pull_direction);
    }
    assert!(directions.len() >= 6, "{directions:?}");
}

#[test]
fn in_every_story_a_tip_touches_just_when_it_is_on_the_tissue() {
    for seed in 0..27 {
        let (size, story) = (Size::new(137, 119), Story::BySeed);
        let phantom = Phantom::new(&PhantomOptions { seed, size, story, ..Default::default() });
        let (story, mut touches) = (phantom.options.story, 0);
        for (body, frame) in (0..80).flat_map(|n| [(Body::Grasper, n), (Body::Hook, n)]) {
            let tip = phantom.tip(body, frame);
            let gap =
                phantom.tissue.distance(tip.position.into(), &phantom.moment(frame).deformation);
            assert!(tip.touches.is_none() || gap < 0.002, "{story:?} {seed}, {frame}: {gap}");
            assert!(story != Story::Hover || gap > 0.02, "{seed}, {frame}: {gap}");
            touches += usize::from(tip.touches.is_some());
        }
        assert_eq!(touches > 10, story != Story::Hover, "{story:?} {seed}: {touches}");
        let leaves = (0..80).any(|frame| !phantom.shows(Body::Grasper, frame));
        assert!(leaves || story != Story::Leaving, "seed {seed}");
    }
}

#[test]
fn noise_has_the_stated_size_and_a_seed_repeats() {
    let phantom = small(1, Variant::Drift);
    let (_, exact, _) = phantom.perceived(false);
    let noisy = phantom.perceived(true);
    assert_eq!(noisy, small(1, Variant::Drift).perceived(true));
    let pairs = || exact.positions.iter().zip(&noisy.1.positions);
    let variance = pairs().map(|(a, b)| (a[0] - b[0]).powi(2)).sum::<f32>() / pairs().len() as f32;
    assert!((variance.sqrt() - 0.4).abs() < 0.02, "{variance}");
    assert!(exact.visible.iter().zip(&noisy.1.visible).any(|(&seen, &claimed)| claimed && !seen));
    assert!(exact.visible_at(20).iter().all(|&visible| visible));
}

#[test]
fn passes_alternate_and_the_depth_scale_changes_only_lengths() {
    let options = PhantomOptions { size: Size::new(64, 48), frames: 10, ..Default::default() };
    let plain = Phantom::new(&options);
    let long = Phantom::new(&PhantomOptions { passes: 3, depth_scale: 1000.0, ..options });
    assert_eq!(long.clip().frames(), 30);
    assert_eq!(long.maps(12).1, plain.maps(7).1);
    assert_eq!(long.maps(22).0, plain.maps(2).0.map(|depth| depth * 1000.0));
    assert_eq!(long.image(4), plain.image(4));
}
