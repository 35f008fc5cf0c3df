//! Tells instruments from tissue by shape, by colour, and by reaching in from the border.

use image::RgbImage;

use super::super::view::View;
use super::patch::{self, Patch};
use super::probe::Region;
use crate::geometry::stats::median;
use crate::geometry::{Grid, Size};

/// The evidence that makes an instrument. No two cues reach it without a third.
const CONVINCING: f32 = 3.7;
/// An instrument covers between these shares of the picture.
const SIZES: std::ops::Range<f32> = 0.0035..0.35;
const LEAST_QUALITY: f32 = 0.6;

/// The cells of the scope's picture, and those along its edge.
pub(super) struct Field {
    pub inside: Patch,
    pub rim: Patch,
}

impl Field {
    pub(super) fn new(field: &Grid<bool>, view: View) -> Self {
        let inside = view.average(field.size(), |x, y| f32::from(field[(x, y)])).map(|&v| v > 0.9);
        let rim = patch::depths(&inside, 0).map(|depth| (1..=2).contains(depth));
        Self { inside, rim }
    }

    pub(super) fn share(&self, patch: &Patch) -> f32 {
        patch::count(patch) as f32 / patch::count(&self.inside).max(1) as f32
    }

    /// Whether `part` hangs on a larger `body` and does not reach the border by itself.
    pub(super) fn hangs_on(&self, part: &Patch, body: &Patch) -> bool {
        patch::share_in(part, &self.rim) == 0.0
            && patch::count(part) < patch::count(body)
            && patch::share_in(part, &patch::grown(body, 3)) > 0.0
    }

    /// Where a patch comes in from the border, or else its centre.
    pub(super) fn entry(&self, patch: &Patch) -> Option<[f32; 2]> {
        let on_rim = patch::centre(&patch::cells(&patch::both(patch, &self.rim)));
        on_rim.or_else(|| patch::centre(&patch::cells(patch)))
    }
}

/// A frame's colours. They are read against the frame's own, since scopes differ in white balance.
struct Colours {
    /// 0 for grey and blue, towards 1 for red and yellow.
    warmth: Grid<f32>,
    brightness: Grid<f32>,
    usual_warmth: f32,
    usual_brightness: f32,
}

fn median_over(values: &Grid<f32>, patch: &Patch) -> f32 {
    let inside = values.values().iter().zip(patch.values()).filter(|(_, set)| **set);
    median(inside.map(|(value, _)| *value)).unwrap_or(0.0)
}

impl Colours {
    fn new(image: &RgbImage, view: View, field: &Field) -> Self {
        let map = |measure: fn([f32; 3]) -> f32| {
            let at = |x, y| measure(image.get_pixel(x as u32, y as u32).0.map(f32::from));
            view.average(Size::of(image), at)
        };
        // The offset keeps the noise in dark cells from counting as colour.
        let warmth = map(|[red, green, blue]| (red - green.min(blue)) / (red + 8.0));
        let brightness = map(|[red, green, blue]| red.max(green).max(blue));
        let usual_warmth = median_over(&warmth, &field.inside).max(0.05);
        let usual_brightness = median_over(&brightness, &field.inside).max(1.0);
        Self { warmth, brightness, usual_warmth, usual_brightness }
    }

    fn greyness(&self, patch: &Patch) -> f32 {
        ramp(median_over(&self.warmth, patch) / self.usual_warmth, 0.8, 0.35)
    }

    fn darkness(&self, patch: &Patch) -> f32 {
        ramp(median_over(&self.brightness, patch) / self.usual_brightness, 1.0, 0.5)
    }

    /// How nearly it saturates the sensor.
    fn glare(&self, patch: &Patch) -> f32 {
        ramp(median_over(&self.brightness, patch), 200.0, 240.0)
    }

    /// How much less red than its surroundings. Metal in shadow mirrors the red around it, weakly.
    fn coolness(&self, patch: &Patch, field: &Field) -> f32 {
        let around = patch::both(&patch::without(&patch::grown(patch, 5), patch), &field.inside);
        ramp(median_over(&self.warmth, &around) - median_over(&self.warmth, patch), 0.0, 0.15)
    }
}

/// 0 at `none`, 1 at `full`, and straight between them.
fn ramp(value: f32, none: f32, full: f32) -> f32 {
    ((value - none) / (full - none)).clamp(0.0, 1.0)
}

/// How much a connected patch looks like an instrument. No cue is reliable alone: a gallbladder
/// is grey, a fold is slender, and a shaft seen end-on is neither long nor, in blood, grey.
fn evidence(patch: &Patch, colours: &Colours, field: &Field) -> f32 {
    let Some(bar) = patch::bar(patch) else { return 0.0 };
    let sides = patch::cells(&patch::without(&patch::outline(patch), &field.rim));
    let straight = ramp(patch::straightness(&sides), 0.4, 0.8);
    let slender = ramp(bar.length / bar.width, 2.0, 7.0);
    let (grey, dark) = (colours.greyness(patch), colours.darkness(patch));
    // The rim is two cells deep, so this is the contact's length in lengths of the patch.
    let contact = patch::count(&patch::both(patch, &field.rim)) as f32 / 2.0 / bar.length;
    let placed = if contact == 0.0 {
        // Away from the border a bright streak is a highlight, but a dark one may be a shaft
        // that comes out from behind an organ.
        dark - 1.0 - 1.5 * colours.glare(patch)
    } else {
        // An instrument meets the border with its end; tissue lies along it.
        1.0 - 2.0 * ramp(contact, 0.35 + 0.4 * grey, 0.9 + 0.4 * grey)
    };
    let finish = 1.5 * grey + 0.5 * dark + 0.5 * colours.coolness(patch, field);
    let fleshy = 0.7 * (1.0 - grey) * (1.0 - dark);
    // A shaft that looks this thin is far from the lamp, so a bright one is likelier a fold.
    let thread = 2.0 * ramp(bar.width / patch.size().width as f32, 0.05, 0.03) * (1.0 - dark);
    2.0 * straight + 1.5 * slender + placed + finish - fleshy - thread
}

/// An instrument seen in one frame.
pub(super) struct Sighting {
    pub frame: usize,
    pub patch: Patch,
    pub evidence: f32,
}

/// The instruments among a frame's regions, most convincing first.
pub(super) fn sightings(
    frame: usize,
    image: &RgbImage,
    regions: &[Region],
    view: View,
    field: &Field,
) -> Vec<Sighting> {
    let colours = Colours::new(image, view, field);
    let judge = |region: &Region| {
        // The mask must be one thing: four fifths of it in one piece.
        let patch = patch::parts(&region.patch, patch::count(&region.patch) * 4 / 5).pop()?;
        let usable = region.quality >= LEAST_QUALITY && SIZES.contains(&field.share(&patch));
        let evidence = usable.then(|| evidence(&patch, &colours, field))?;
        let evidence = evidence + 2.0 * (region.quality - 0.9);
        if evidence >= CONVINCING - 1.0 {
            log::debug!("frame {frame}: evidence {evidence:.2} at {:?}", patch.bounds(|set| set));
        }
        (evidence >= CONVINCING).then_some(Sighting { frame, patch, evidence })
    };
    let mut candidates: Vec<Sighting> = regions.iter().filter_map(judge).collect();
    candidates.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));

    let mut found: Vec<Sighting> = Vec::new();
    let mut taken = Grid::filled(view.cells(), false);
    for candidate in &candidates {
        // Tissue that shows beside a shaft borrows its straight side.
        let beside = patch::share_in(&patch::outline(&candidate.patch), &patch::grown(&taken, 3));
        if beside < 0.3 && patch::share_in(&candidate.patch, &taken) < 0.2 {
            let patch = with_tip(widest(&candidate.patch, &candidates), regions, &colours);
            taken = patch::either(&taken, &patch);
            found.push(Sighting { patch, ..*candidate });
        }
    }
    found
}

/// The largest convincing reading that holds this one and up to half as much again.
fn widest<'a>(patch: &'a Patch, candidates: &'a [Sighting]) -> &'a Patch {
    let holds = |other: &&Patch| {
        patch::share_in(patch, other) > 0.85 && 2 * patch::count(other) <= 3 * patch::count(patch)
    };
    let others = candidates.iter().map(|candidate| &candidate.patch);
    others.filter(holds).max_by_key(|other| patch::count(other)).unwrap_or(patch)
}

/// Adds the jaws or the insulated tip, which SAM 2 often sees as a thing of its own.
fn with_tip(shaft: &Patch, regions: &[Region], colours: &Colours) -> Patch {
    let Some(bar) = patch::bar(shaft) else { return shaft.clone() };
    let near = patch::grown(shaft, 3);
    let tip = |region: &Region| {
        let piece = patch::without(&region.patch, shaft);
        let [along, across] = bar.offsets(patch::centre(&patch::cells(&piece))?.into());
        let fits = region.quality >= LEAST_QUALITY
            && along > 0.4 * bar.length
            && across < 0.5 * bar.width
            && patch::bar(&piece)?.width < bar.width
            && 2 * patch::count(&piece) < patch::count(shaft)
            && patch::share_in(&piece, &near) > 0.0
            && colours.greyness(&piece) > 0.7;
        fits.then(|| (region.quality * patch::count(&piece) as f32, piece))
    };
    let best = regions.iter().filter_map(tip).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or_else(|| shaft.clone(), |(_, piece)| patch::either(shaft, &piece))
}

#[cfg(test)]
mod tests {
    use super::*;

    type Shape = fn(f32, f32) -> bool;

    /// Whether a shape of this colour, on red, is taken for an instrument.
    fn is_instrument(inside: Shape, colour: [u8; 3]) -> bool {
        let size = Size::new(128, 128);
        let patch = Grid::from_fn(size, |x, y| inside(x as f32, y as f32));
        let paint = |x, y| if patch[(x as usize, y as usize)] { colour } else { [150, 70, 70] };
        let image = RgbImage::from_fn(128, 128, |x, y| paint(x, y).into());
        let whole = Grid::filled(size, true);
        let view = View::new(&whole, 512);
        let regions = [Region { patch: patch.clone(), quality: 0.9, steadiness: 0.9 }];
        !sightings(0, &image, &regions, view, &Field::new(&whole, view)).is_empty()
    }

    #[test]
    fn shafts_are_instruments_and_their_lookalikes_are_not() {
        let shaft: Shape = |x, y| (y - 20.0 - 0.5 * x).abs() < 6.0 && x < 70.0;
        assert!(is_instrument(shaft, [120, 120, 125]), "steel");
        assert!(is_instrument(shaft, [45, 20, 20]), "black, lit by red");
        assert!(!is_instrument(|x, y| (x - 15.0).hypot(y - 70.0) < 28.0, [170; 3]), "a pale organ");
        assert!(!is_instrument(|_, y| y > 112.0, [230, 170, 80]), "fat along the edge");
        let streak: Shape = |x, y| (x - 60.0).abs() < 4.0 && (40.0..90.0).contains(&y);
        assert!(!is_instrument(streak, [200, 130, 120]), "a fold");
        let patch: Shape = |x, y| (x - 60.0).abs() < 4.0 && (30.0..100.0).contains(&y);
        assert!(!is_instrument(patch, [255; 3]), "a highlight");
        let thin: Shape = |x, y| (x - 60.0).abs() < 2.0 && y < 40.0;
        assert!(!is_instrument(thin, [200, 140, 135]), "a bright fold from the border");
        assert!(is_instrument(thin, [45, 20, 20]), "a distant shaft");
    }
}
