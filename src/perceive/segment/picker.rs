//! The masks that clicks give in one frame, fast enough to show while the user clicks.

use image::RgbImage;

use super::SegmentOptions;
use super::anchor::{Clicks, choose, tidied};
use super::paint::{Layer, labels};
use super::patch;
use super::prompted::competing_clicks;
use super::prompts::Target;
use super::sam::{Decoded, Features, Point, Sam};
use super::tuning::picker::*;
use super::view::View;
use crate::Result;
use crate::geometry::Grid;
use crate::media::Input;
use crate::perceive::Context;

/// The decoder's answers that are kept, of a quarter of a megabyte each.
const MOST_KEPT: usize = 64;

pub(crate) struct Picker {
    sam: Sam,
    input: Input,
    encoded: Option<Encoded>,
}

struct Encoded {
    frame: usize,
    features: Features,
    /// Kept, so that a click on one object does not decode the others again.
    decoded: Vec<(Vec<Point>, Decoded)>,
}

impl Picker {
    pub(crate) fn new(options: &SegmentOptions, input: &Input, context: &Context) -> Result<Self> {
        let mut sam = options.sam(context)?;
        sam.view = View::new(input.field(), sam.view.side);
        Ok(Self { sam, input: input.clone(), encoded: None })
    }

    /// The labels of the targets that are prompted in this frame. `image` has a black border, as
    /// in a window. The frame stays encoded for the next call, even if nothing is prompted.
    pub(crate) fn masks(
        &mut self,
        frame: usize,
        image: &RgbImage,
        targets: &[Target],
    ) -> Result<Grid<u8>> {
        let sam = &self.sam;
        let Encoded { features, decoded, .. } = match &mut self.encoded {
            Some(encoded) if encoded.frame == frame => encoded,
            other => {
                sam.network("decoder")?;
                other.insert(Encoded { frame, features: sam.encode(image)?, decoded: Vec::new() })
            }
        };
        decoded.drain(..decoded.len().saturating_sub(MOST_KEPT));
        let mut decode = |points: &[Point]| {
            if let Some((_, known)) = decoded.iter().find(|it| it.0 == points) {
                return Ok(known.clone());
            }
            sam.prompt(features, points)
                .inspect(|found| decoded.push((points.to_vec(), found.clone())))
        };
        let mut picked = Vec::new();
        for (index, target) in targets.iter().enumerate() {
            let Some(clicks) = target.prompts.get(&frame) else { continue };
            let chosen =
                choose(sam.view, clicks, &competing_clicks(targets, index, frame), &mut decode)?;
            picked.push((index as u8 + 1, target.kind, tidied(&chosen.logits)));
        }
        let layers: Vec<_> = picked
            .iter()
            .map(|(label, kind, scores)| Layer { label: *label, kind: *kind, scores })
            .collect();
        Ok(labels(&layers, sam.view, self.input.field()))
    }
}

/// Clicks that keep the rest of a followed mask when one spot of it is corrected. Without them
/// SAM 2 would know only that spot. Pixels are the input's.
pub(crate) fn keeping_clicks(
    input: &Input,
    mask: &Grid<bool>,
    spot: [f32; 2],
    is_excluded: bool,
) -> Vec<[f32; 2]> {
    let (view, scaling) = (View::new(input.field(), 512), input.scaling());
    let (mask, spot) =
        (patch::of(&view.scores_of(mask, true)), view.to_cell(scaling.to_working(spot)));
    let clicks = Clicks::around(&kept_cells(&mask, spot, is_excluded), KEEPING_CLICKS, false, view);
    clicks.inside.into_iter().map(|pixel| scaling.to_input(pixel).map(f32::round)).collect()
}

fn kept_cells(mask: &patch::Patch, [x, y]: [f32; 2], is_excluded: bool) -> patch::Patch {
    let gap = |(u, v): (usize, usize)| (u as f32 - x).hypot(v as f32 - y);
    let parts = mask.components(|set| set);
    let mut kept = Grid::filled(mask.size(), false);
    // A mask that is far from where the object is said to be is of something else.
    if !is_excluded && parts.iter().flat_map(|it| it.pixels()).all(|cell| gap(cell) > REACH_CELLS) {
        return kept;
    }
    for part in &parts {
        let (nearest, farthest) =
            part.pixels().map(gap).fold((f32::INFINITY, 0.0), |(a, b), it| (a.min(it), it.max(b)));
        let least = match parts.len() {
            _ if !is_excluded => 0.0,
            1 => farthest / 2.0,
            _ if nearest <= 1.0 => continue,
            _ => 0.0,
        };
        part.pixels().filter(|&cell| gap(cell) >= least).for_each(|cell| kept[cell] = true);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Size;

    #[test]
    fn a_correction_keeps_what_it_does_not_contradict() {
        let row = |set: fn(usize) -> bool| Grid::from_fn(Size::new(128, 1), |x, _| set(x));
        let (one, two) = (row(|x| x <= 40), row(|x| x <= 40 || x >= 100));
        assert_eq!(kept_cells(&one, [40.0, 0.0], true), row(|x| x <= 20));
        assert_eq!(kept_cells(&two, [110.0, 0.0], true), one);
        assert_eq!(kept_cells(&two, [45.0, 0.0], false), two);
        assert_eq!(kept_cells(&one, [90.0, 0.0], false), row(|_| false));
    }
}
