//! Label maps for every frame, from the objects' masks in key frames.
//!
//! Between two key frames, both are carried over by optical flow and blended.

use std::collections::BTreeMap;

use image::RgbImage;
use rayon::prelude::*;

use super::competing::Followed;
use super::follow::Trail;
use super::tuning::paint::*;
use super::view::{Scores, View};
use crate::geometry::{Grid, Size};
use crate::media::Clip;
use crate::perceive::flow::{self, Pyramid};
use crate::scene::Kind;

/// One object in one frame.
pub(super) struct Layer<'a> {
    pub label: u8,
    pub kind: Kind,
    pub scores: &'a Scores,
}

/// One label map per frame of the clip. Every trail has each of `keys`.
pub(super) fn paint(
    clip: &Clip,
    view: View,
    keys: &[usize],
    objects: &[Followed],
) -> Vec<Grid<u8>> {
    let image = |frame: usize| &clip.images[frame - clip.first_frame.0];
    let compose = |masks: &[&Scores]| {
        let layer = |(object, &scores): (&Followed, _)| Layer {
            label: object.label,
            kind: object.kind,
            scores,
        };
        labels(&objects.iter().zip(masks).map(layer).collect::<Vec<_>>(), view, &clip.field)
    };
    let at_key = |key: usize| compose(&objects.iter().map(|o| &o.trail[&key]).collect::<Vec<_>>());

    let span = |(index, &before): (usize, &usize)| {
        let mut maps = vec![at_key(before)];
        let Some(&after) = keys.get(index + 1).filter(|&&after| after > before + 1) else {
            return maps;
        };
        let ends = [before, after].map(|key| (image(key), Pyramid::new(image(key))));
        for frame in before + 1..after {
            let here = Pyramid::new(image(frame));
            let origins = ends.each_ref().map(|(there, pyramid)| {
                Origins::find(view, image(frame), there, &flow::between(&here, pyramid))
            });
            let progress = (frame - before) as f32 / (after - before) as f32;
            let carry = |object: &Followed| match object.trail.get(&frame) {
                Some(prompted) => prompted.clone(),
                None => blend(
                    origins.each_ref(),
                    [&object.trail[&before], &object.trail[&after]],
                    progress,
                ),
            };
            let carried: Vec<Scores> = objects.iter().map(carry).collect();
            maps.push(compose(&carried.iter().collect::<Vec<_>>()));
        }
        maps
    };
    keys.par_iter().enumerate().flat_map_iter(span).collect()
}

/// Gives each trail the `keys` that it lacks. It has the first and the last.
pub(super) fn fill(clip: &Clip, view: View, keys: &[usize], trails: &mut [Trail]) {
    let image = |frame: usize| &clip.images[frame - clip.first_frame.0];
    let lacking = |&key: &usize| {
        let (mut here, mut origins, mut filled) = (None, BTreeMap::new(), Vec::new());
        for (index, trail) in trails.iter().enumerate().filter(|it| !it.1.contains_key(&key)) {
            let Some((before, after)) =
                trail.range(..key).next_back().zip(trail.range(key..).next())
            else {
                continue;
            };
            for &end in [before.0, after.0] {
                origins.entry(end).or_insert_with(|| {
                    let here = here.get_or_insert_with(|| Pyramid::new(image(key)));
                    Origins::find(
                        view,
                        image(key),
                        image(end),
                        &flow::between(here, &Pyramid::new(image(end))),
                    )
                });
            }
            let progress = (key - before.0) as f32 / (after.0 - before.0) as f32;
            filled.push((
                index,
                key,
                blend([&origins[before.0], &origins[after.0]], [before.1, after.1], progress),
            ));
        }
        filled
    };
    for (index, key, scores) in keys.par_iter().flat_map_iter(lacking).collect::<Vec<_>>() {
        trails[index].insert(key, scores);
    }
}

/// Where each cell of one frame is in a key frame, and how far that can be trusted.
struct Origins {
    cells: Grid<[f32; 2]>,
    trust: Grid<f32>,
}

impl Origins {
    fn find(view: View, here: &RgbImage, there: &RgbImage, flow: &flow::Flow) -> Self {
        let size = Size::of(here);
        let colour = |image: &RgbImage, at| {
            size.pixel_at(at).map(|(x, y)| image.get_pixel(x as u32, y as u32).0)
        };
        let moves = Grid::from_fn(view.cells(), |x, y| {
            let pixel = view.to_pixel([x as f32, y as f32]);
            let [dx, dy] = flow.at(pixel);
            (pixel, [pixel[0] + dx, pixel[1] + dy])
        });
        // A spot that is hidden or out of view in the key frame looks different there.
        let mismatch = moves.map(|&(from, to)| match (colour(here, from), colour(there, to)) {
            (Some(a), Some(b)) => (0..3).map(|c| f32::from(a[c].abs_diff(b[c]))).sum(),
            _ => 3.0 * COLOUR_NOISE,
        });
        let trust = Grid::from_fn(view.cells(), |x, y| {
            let around = [[-0.5, -0.5], [0.5, -0.5], [-0.5, 0.5], [0.5, 0.5]]
                .map(|[dx, dy]| mismatch.bilinear([x as f32 + dx, y as f32 + dy]));
            (around.iter().sum::<f32>() / 4.0 + COLOUR_NOISE).powi(-2)
        });
        Self { cells: moves.map(|&(_, to)| view.to_cell(to)), trust }
    }
}

fn blend(origins: [&Origins; 2], masks: [&Scores; 2], progress: f32) -> Scores {
    Grid::from_fn(masks[0].size(), |x, y| {
        let early = (1.0 - progress) * origins[0].trust[(x, y)];
        let late = progress * origins[1].trust[(x, y)];
        let score = |end: usize| masks[end].bilinear(origins[end].cells[(x, y)]);
        (early * score(0) + late * score(1)) / (early + late)
    })
}

/// The surest object, but any instrument before any tissue: organs' masks run on behind thin tools.
fn winner(layers: &[Layer], score: impl Fn(&Scores) -> f32) -> u8 {
    let mut best = ((false, 0.0), 0);
    for layer in layers {
        let claim = (layer.kind == Kind::Instrument, score(layer.scores));
        if claim.1 > 0.0 && claim > best.0 {
            best = (claim, layer.label);
        }
    }
    best.1
}

pub(super) fn labels(layers: &[Layer], view: View, field: &Grid<bool>) -> Grid<u8> {
    let coarse = Grid::from_fn(view.cells(), |x, y| winner(layers, |scores| scores[(x, y)]));
    let last = view.cells().width - 1;
    Grid::from_fn(field.size(), |x, y| {
        if !field[(x, y)] {
            return 0;
        }
        let cell = view.to_cell([x as f32, y as f32]);
        let [left, top] = cell.map(|at| (at as usize).min(last - 1));
        let label = coarse[(left, top)];
        // Only near an edge do the scores need interpolating.
        let others = [(left + 1, top), (left, top + 1), (left + 1, top + 1)];
        if others.iter().all(|&corner| coarse[corner] == label) {
            return label;
        }
        winner(layers, |scores| scores.bilinear(cell))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::phantom::{Phantom, PhantomOptions};

    #[test]
    fn masks_carried_from_key_frames_match_the_truth_in_between() {
        let options = PhantomOptions { size: Size::new(256, 192), ..PhantomOptions::default() };
        let phantom = Phantom::new(&options);
        let (mut clip, truth) = (phantom.clip(), phantom.perceived(false).0);
        clip.images.truncate(41);
        let view = View::new(&clip.field, 512);
        let keys: Vec<usize> = clip.timestep_frames().collect();
        let follow = |label: u8| Followed {
            label,
            kind: truth.label(label).unwrap().kind,
            trail: keys.iter().map(|&k| (k, view.scores_of(&truth.frames[k], label))).collect(),
            prompted: Vec::new(),
        };
        let objects: Vec<Followed> = (1..=truth.legend.len() as u8).map(follow).collect();
        let painted = paint(&clip, view, &keys, &objects);
        assert_eq!(painted.len(), 41);

        let wrong = |found: &Grid<u8>, frame: usize| {
            found.values().iter().zip(truth.frames[frame].values()).filter(|(a, b)| a != b).count()
        };
        let halfway = || (2..41).step_by(4);
        let carried: usize = halfway().map(|frame| wrong(&painted[frame], frame)).sum();
        let held: usize = halfway().map(|frame| wrong(&painted[frame - 2], frame)).sum();
        // Even in key frames, cells cannot draw an outline to the pixel.
        let least: usize = halfway().map(|frame| wrong(&painted[frame - 2], frame - 2)).sum();
        assert!(
            2 * carried < held + least,
            "{carried} wrong pixels carried, {held} held, {least} at best"
        );
    }
}
