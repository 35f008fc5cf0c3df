//! Chooses the points to follow in one window.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::TrackOptions;
use super::tuning::seeding::*;
use crate::geometry::{Grid, Size};
use crate::media::Clip;
use crate::perceive::Query;
use crate::scene::Masks;

/// The paper draws its points at random from the middle frame, or with `multi_frame` from the
/// first, middle and last. The default spreads them evenly, and adds points on each instrument,
/// and on an organ that the middle frame hardly shows, in frames where it is well seen.
pub(crate) fn seed(
    clip: &Clip,
    masks: Option<&Masks>,
    options: &TrackOptions,
    paper: bool,
) -> Vec<Query> {
    let mut frames = vec![clip.frames() / 2];
    if options.multi_frame {
        frames = vec![0, clip.frames() / 2, clip.frames() - 1];
        frames.dedup();
    }
    let inside = clip.field.values().iter().filter(|&&inside| inside).count();
    let total = options.points.min(frames.len() * inside.div_ceil(LEAST_PIXELS_PER_POINT));
    let mut queries = Vec::new();
    for (index, &frame) in frames.iter().enumerate() {
        let count = (total + index) / frames.len();
        let pixels = if paper {
            at_random(&clip.field, count, frame as u64)
        } else {
            evenly(clip.size())
                .filter(|&pixel| clip.field.nearest(pixel) == Some(true))
                .take(count)
                .collect()
        };
        queries.extend(pixels.into_iter().map(|pixel| Query { frame, pixel }));
    }
    if let Some(masks) = masks.filter(|_| !paper) {
        let density = total as f32 / inside.max(1) as f32;
        let extra = on_objects(clip, masks, &frames, density);
        let thinning = extra.len().div_ceil(options.points.max(1)).max(1);
        queries.extend(extra.into_iter().step_by(thinning));
    }
    queries
}

fn at_random(field: &Grid<bool>, count: usize, seed: u64) -> Vec<[f32; 2]> {
    let inside: Vec<[f32; 2]> =
        field.pixels().filter(|pixel| pixel.2).map(|(x, y, _)| [x as f32, y as f32]).collect();
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let chosen = rand::seq::index::sample(&mut random, inside.len(), count.min(inside.len()));
    chosen.into_iter().map(|index| inside[index]).collect()
}

/// Whole pixels in an order whose every beginning covers the picture evenly (the R2 sequence).
fn evenly(size: Size) -> impl Iterator<Item = [f32; 2]> {
    const STEPS: [f64; 2] = [0.754_877_666_246_692_7, 0.569_840_290_998_053_2];
    let side = size.width.max(size.height);
    let pixel = move |index: usize| {
        STEPS.map(|step| ((0.5 + step * index as f64).fract() * side as f64).floor() as f32)
    };
    (0..side * side).map(pixel).filter(move |&pixel| size.pixel_at(pixel).is_some())
}

fn on_objects(clip: &Clip, masks: &Masks, seeded: &[usize], density: f32) -> Vec<Query> {
    let areas_in = |frame: usize| {
        let mut areas = [0usize; 256];
        masks.frames[frame]
            .values()
            .iter()
            .step_by(3)
            .for_each(|&label| areas[usize::from(label)] += 1);
        (frame, areas)
    };
    let timesteps: Vec<_> = clip.timestep_frames().map(areas_in).collect();
    let (_, in_middle) = areas_in(seeded[seeded.len() / 2]);
    let candidates = (INSTRUMENT_DENSITY * density * clip.size().area() as f32) as usize;
    let candidates: Vec<[f32; 2]> = evenly(clip.size()).take(candidates).collect();
    let mut queries = Vec::new();
    for label in (1..=u8::MAX).take(masks.legend.len()) {
        let instrument = masks.is_instrument(label);
        let (stretch, least) = match instrument {
            true => (TIMESTEPS_PER_STRETCH, 0),
            false => (timesteps.len(), GROWTH * in_middle[usize::from(label)]),
        };
        for stretch in timesteps.chunks(stretch) {
            let areas = stretch.iter().map(|(frame, areas)| (areas[usize::from(label)], *frame));
            let Some((_, frame)) = areas.max().filter(|&(area, _)| area > least) else { continue };
            let on_it = |pixel: &&[f32; 2]| masks.frames[frame].nearest(**pixel) == Some(label);
            queries.extend(candidates.iter().filter(on_it).map(|&pixel| Query { frame, pixel }));
        }
    }
    queries
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::phantom::{Body, Phantom, PhantomOptions};

    #[test]
    fn only_the_default_seeds_the_late_hook_and_nothing_seeds_the_border() {
        let size = Size::new(160, 140);
        let phantom = Phantom::new(&PhantomOptions { size, frames: 40, ..Default::default() });
        let (mut clip, (masks, ..)) = (phantom.clip(), phantom.perceived(false));
        let options = TrackOptions { points: 900, ..Default::default() };
        let on_hook = |queries: Vec<Query>| {
            let label = |query: &Query| masks.frames[query.frame].nearest(query.pixel);
            queries.iter().filter(|query| label(query) == Some(Body::Hook as u8)).count()
        };
        assert_eq!(on_hook(seed(&clip, Some(&masks), &options, true)), 0);
        assert!(on_hook(seed(&clip, Some(&masks), &options, false)) > 20);

        clip.field = Grid::from_fn(size, |x, _| x >= 30);
        for (paper, multi_frame) in [(true, false), (false, false), (true, true)] {
            let queries =
                seed(&clip, None, &TrackOptions { multi_frame, ..options.clone() }, paper);
            assert_eq!(queries.len(), 900);
            assert!(queries.iter().all(|query| query.pixel[0] >= 30.0));
            let in_middle = queries.iter().filter(|query| query.frame == 20).count();
            assert_eq!(in_middle, if multi_frame { 300 } else { 900 });
        }
    }
}
