mod twins;

use super::*;
use crate::geometry::stats::median;
use crate::geometry::{Grid, Scaling, Size, SourceFrame};
use crate::perceive::track::{TrackOptions, seed};
use crate::phantom::{Phantom, PhantomOptions, Variant};

fn on_cpu() -> Builtin {
    Builtin::new(Device::cpu().into())
}

fn with_round_border(mut clip: Clip, radius: f32) -> Clip {
    let size = clip.size();
    let centre = [size.width as f32 / 2.0, size.height as f32 / 2.0];
    clip.field = Grid::from_fn(size, |x, y| {
        flow::gap_squared([x as f32, y as f32], centre) < radius * radius
    });
    for (x, y, _) in clip.field.pixels().filter(|pixel| !pixel.2) {
        clip.images.iter_mut().for_each(|image| image.put_pixel(x as u32, y as u32, [0; 3].into()));
    }
    clip
}

fn blank(side: usize, frames: usize) -> Clip {
    let size = Size::new(side, side);
    Clip {
        first_frame: SourceFrame(0),
        images: vec![image::RgbImage::new(side as u32, side as u32); frames],
        stride: 4,
        field: Grid::filled(size, true),
        scaling: Scaling { input: size, working: size },
        continues: false,
    }
}

/// How the tracker did against the phantom's truth.
#[derive(Debug)]
struct Outcome {
    /// Median errors of visible points, in pixels.
    tissue: f32,
    instruments: f32,
    /// Of the tissue points that an instrument has passed over, the share that is flagged visible
    /// and within 4 px three frames after it has gone.
    found_again: f32,
    /// The share of points under an instrument that are flagged as hidden.
    hidden_noticed: f32,
    /// The share of visible points that are flagged so.
    visible_kept: f32,
}

fn outcome(phantom: &Phantom, queries: &[Query], tracks: &Tracks) -> Outcome {
    let spots: Vec<_> =
        queries.iter().map(|query| phantom.spot(query.frame, query.pixel)).collect();
    let truth = phantom.tracks(&spots);
    let mut errors = [Vec::new(), Vec::new()];
    let [mut found, mut noticed, mut kept] = [const { Vec::new() }; 3];
    for (point, query) in queries.iter().enumerate() {
        let instrument = spots[point].body.is_instrument();
        let forward: Vec<usize> = (query.frame + 1..phantom.frames()).collect();
        for frames in [forward, (0..query.frame).rev().collect()] {
            let mut since_covered = None;
            for cell in frames.into_iter().map(|frame| frame * queries.len() + point) {
                let error = flow::gap_squared(tracks.positions[cell], truth.positions[cell]).sqrt();
                if truth.visible[cell] {
                    errors[usize::from(instrument)].push(error);
                    kept.push(tracks.visible[cell]);
                    since_covered = since_covered.map(|frames| frames + 1);
                    if since_covered == Some(3) {
                        found.push(tracks.visible[cell] && error < 4.0);
                    }
                } else if !instrument && phantom.size().pixel_at(truth.positions[cell]).is_some() {
                    since_covered = Some(0);
                    noticed.push(!tracks.visible[cell]);
                }
            }
        }
    }
    assert!(found.len() > 20, "too few points were passed over to tell");
    let share =
        |flags: Vec<bool>| flags.iter().filter(|&&flag| flag).count() as f32 / flags.len() as f32;
    let [tissue, instruments] = errors.map(|errors| median(errors).unwrap());
    Outcome {
        tissue,
        instruments,
        found_again: share(found),
        hidden_noticed: share(noticed),
        visible_kept: share(kept),
    }
}

#[test]
fn points_stay_on_the_phantom_and_are_found_again_after_an_instrument_has_passed() {
    for (seed_value, variant, with_masks) in
        [(0, Variant::Drift, false), (1, Variant::Dragged, true)]
    {
        let phantom =
            Phantom::new(&PhantomOptions { seed: seed_value, variant, ..Default::default() });
        let (clip, masks) = (phantom.clip(), with_masks.then(|| phantom.perceived(false).0));
        let queries = seed(&clip, masks.as_ref(), &TrackOptions::default(), false);
        let outcome =
            outcome(&phantom, &queries, &on_cpu().track(&clip, masks.as_ref(), &queries).unwrap());
        println!("{outcome:?}");
        assert!(outcome.tissue < 0.5 && outcome.instruments < 2.0);
        assert!(outcome.found_again > 0.8 && outcome.visible_kept > 0.95);
        // Without masks, steel that moves with the tissue it grips can pass for that tissue.
        assert!(outcome.hidden_noticed > if with_masks { 0.8 } else { 0.5 });
    }
}

#[test]
fn a_border_holds_no_point_back_and_hides_those_that_enter_it() {
    let size = Size::new(200, 170);
    let phantom = Phantom::new(&PhantomOptions { size, frames: 30, ..Default::default() });
    let clip = with_round_border(phantom.clip(), 80.0);
    let on_rim = |step: u8| {
        let (sine, cosine) = (f32::from(step) / 10.0).sin_cos();
        Query { frame: 0, pixel: [100.0 + 76.0 * cosine, 85.0 + 76.0 * sine] }
    };
    let queries: Vec<Query> = (0..63).map(on_rim).collect();
    let tracks = on_cpu().track(&clip, None, &queries).unwrap();
    let mut errors = Vec::new();
    for (point, query) in queries.iter().enumerate() {
        let (at, (truth, _)) =
            (tracks.positions_at(29)[point], phantom.observe(&phantom.spot(0, query.pixel), 29));
        assert!(!tracks.visible_at(29)[point] || clip.field.nearest(at) == Some(true));
        errors.push(flow::gap_squared(at, truth).sqrt());
    }
    assert!(median(errors.iter().copied()).unwrap() < 1.0, "{errors:?}");
}

#[test]
fn blank_single_and_tiny_frames_leave_points_where_they_are() {
    for (side, frames) in [(32, 5), (32, 1), (1, 3)] {
        let clip = blank(side, frames);
        let query = Query { frame: frames / 2, pixel: [0.0, side as f32 - 1.0] };
        assert_eq!(
            on_cpu().track(&clip, None, &[query]).unwrap().positions,
            vec![query.pixel; frames]
        );
        assert_eq!(on_cpu().track(&clip, None, &[]).unwrap().points, 0);
    }
}
