//! Masks against the picture, and against each other.

use super::{MIRRORED, better_placement, coarse_size, edges};
use crate::geometry::Grid;
use crate::media::Clip;
use crate::scene::Masks;

/// No instrument fills this share of the picture for most of a window.
const MOST_INSTRUMENT: f32 = 0.75;
/// An object of this share of the picture seldom vanishes from one frame to the next.
const SIZEABLE: f32 = 0.005;
/// And one of this share never.
const LARGE: f32 = 0.015;
/// A label has become another if the two have this IoU in neighbouring frames.
const SAME_REGION: f32 = 0.7;

pub(crate) fn misfits(clip: &Clip, masks: &Masks) -> impl Iterator<Item = String> {
    let size = coarse_size(clip);
    let frames: Vec<Grid<u8>> = masks.frames.iter().map(|it| it.resized_nearest(size)).collect();
    let field = clip.field.resized_nearest(size);
    let cells = field.values().iter().filter(|&&it| it).count() as f32;
    let count = |map: &Grid<u8>| {
        let mut areas = vec![0.0; masks.legend.len() + 1];
        map.values().iter().for_each(|&label| areas[usize::from(label)] += 1.0 / cells);
        areas
    };
    let areas: Vec<Vec<f32>> = frames.iter().map(count).collect();

    let fills = |label: &u8| {
        2 * areas.iter().filter(|it| it[usize::from(*label)] > MOST_INSTRUMENT).count()
            > areas.len()
    };
    let filling = (1..=u8::MAX).filter(|&it| masks.is_instrument(it)).find(fills);
    let inverted = filling.and_then(|it| masks.label(it)).map(|it| {
        format!(
            "the instrument {:?} fills most of the picture, so its masks look inverted; give its \
             class to the other value in a --classes file, and null to this one",
            it.class
        )
    });

    let labelled: Vec<f32> = areas.iter().map(|it| it[1..].iter().sum()).collect();
    // How often something of this share of the picture is gone in the next frame, or the one before.
    let sudden = |areas: &[f32], least: f32| {
        areas.array_windows().filter(|[a, b]| a.min(*b) == 0.0 && a.max(*b) > least).count()
    };
    let shown = labelled.iter().filter(|&&it| it > 0.0).count();
    // At a low frame rate a tool does come and go between two frames.
    let is_fast = clip.stride > 1;
    let is_blank = 2 * shown < labelled.len() && sudden(&labelled, 0.2) > 0
        || is_fast
            && (sudden(&labelled, SIZEABLE) >= 3 || sudden(&labelled, LARGE) >= shown.clamp(1, 2));
    let flickers = |label: &u8| {
        let own: Vec<f32> = areas.iter().map(|it| it[usize::from(*label)]).collect();
        is_fast && 4 * sudden(&own, LARGE) >= own.len().max(16)
    };
    let flickering = (1..=u8::MAX)
        .filter(|&it| masks.is_instrument(it))
        .find(flickers)
        .and_then(|it| masks.label(it));
    let blank = match is_blank {
        true => Some(
            "some masks are empty while their neighbours show objects; if those frames \
             were not labelled, add --read-as blank-is-unlabelled"
                .into(),
        ),
        false => flickering.map(|it| {
            format!(
                "the mask of {:?} comes and goes from frame to frame; leave out the \
             frames on which it was not labelled",
                it.class
            )
        }),
    };

    let swaps = (1..frames.len()).filter(|&at| {
        let mut shared = std::collections::BTreeMap::new();
        let pairs = frames[at - 1].values().iter().zip(frames[at].values());
        pairs
            .filter(|(a, b)| a != b && **a > 0 && **b > 0)
            .for_each(|pair| *shared.entry(pair).or_insert(0.0) += 1.0 / cells);
        shared.into_iter().any(|((&a, &b), both): (_, f32)| {
            both > SIZEABLE
                && both
                    > SAME_REGION
                        * (areas[at - 1][usize::from(a)] + areas[at][usize::from(b)] - both)
        })
    });
    let swapped = (swaps.count() > 0).then(|| {
        "an object's mask takes another's value from one frame to the next; give each object one \
         value in all masks, or map such values to one class in --classes"
            .into()
    });

    let outlines = |frame: usize| {
        let labels = Grid::from_fn(size, |x, y| field[(x, y)].then_some(frames[frame][(x, y)]));
        edges(&labels, |a, b| f32::from(a != b))
    };
    let turned = better_placement(clip, outlines, &MIRRORED).map(|name| {
        format!(
            "the masks' outlines fit the picture only if they are {name}; save them as a player \
             shows the video"
        )
    });
    [inverted, blank, swapped, turned].into_iter().flatten()
}
