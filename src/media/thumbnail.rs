//! What a thumbnail of each frame says: whether it shows the inside of a body, and whether it
//! follows from the frame before.

use image::RgbImage;

use crate::geometry::{Grid, Size};

const THUMBNAIL: Size = Size::new(24, 16);
/// Cells darker than this have no colour to judge.
const LIT: f32 = 35.0;
/// Where a recorder lost its signal, or an editor faded out.
const BLACK: f32 = 18.0;
/// Frames on either side that a cut must stand out from.
pub(super) const CUT_CONTEXT: usize = 3;
/// The least change, as a share of the brightness, that can be a cut.
const CUT_CHANGE: f32 = 0.15;
/// How many times the change around it a cut must be. A flash or a fast sweep changes several
/// frames in a row.
const CUT_PROMINENCE: f32 = 3.5;
/// The change across black frames that is a cut. Two operations differ by more.
const OTHER_PICTURE: f32 = 0.25;

/// The mean colours of the cells that lie in the field.
#[derive(Clone)]
pub(super) struct Thumbnail(Vec<[f32; 3]>);

impl Thumbnail {
    pub(super) fn of(image: &RgbImage, field: &Grid<bool>) -> Self {
        let size = field.size();
        let step = (size.height / THUMBNAIL.height / 5).max(1);
        let mut sums = Grid::filled(THUMBNAIL, [0u32; 4]);
        let pixels = image.as_raw().as_chunks::<3>().0;
        for y in (0..size.height).step_by(step) {
            for x in (0..size.width).step_by(step).filter(|&x| field[(x, y)]) {
                let [r, g, b] = pixels[y * size.width + x].map(u32::from);
                let cell = (x * THUMBNAIL.width / size.width, y * THUMBNAIL.height / size.height);
                let sum = &mut sums[cell];
                *sum = [sum[0] + r, sum[1] + g, sum[2] + b, sum[3] + 1];
            }
        }
        let filled = sums.values().iter().filter(|sum| sum[3] > 0);
        Self(filled.map(|&[r, g, b, n]| [r, g, b].map(|sum| sum as f32 / n as f32)).collect())
    }

    fn mean(&self) -> f32 {
        self.0.as_flattened().iter().sum::<f32>() / (3 * self.0.len()).max(1) as f32
    }

    /// The mean difference as a share of the brightness. A change of exposure makes none.
    fn change_from(&self, earlier: &Self) -> f32 {
        // In the dark, noise would be a large share of the brightness.
        let (now, then) = (self.mean().max(LIT), earlier.mean().max(LIT));
        let pairs = self.0.as_flattened().iter().zip(earlier.0.as_flattened());
        pairs.map(|(a, b)| (a / now - b / then).abs()).sum::<f32>()
            / (3 * self.0.len()).max(1) as f32
    }

    pub(super) fn appearance(&self) -> Appearance {
        let lit: Vec<_> = self.0.iter().filter(|[r, g, b]| r.max(*g).max(*b) > LIT).collect();
        if lit.len() * 5 <= self.0.len() {
            return Appearance::Veiled;
        }
        let share = |accept: fn(f32, f32, f32) -> bool| {
            lit.iter().filter(|[r, g, b]| accept(*r, *g, *b)).count() as f32 / lit.len() as f32
        };
        let warm = share(|r, g, b| r > 1.06 * g && r > 0.75 * b || r >= g && r > 1.25 * b);
        let flesh = share(|r, g, b| r > 1.2 * g && r > 0.75 * b || r >= g && r > 1.6 * b);
        let drapes = share(|r, g, b| g.max(b) > (1.35 * r).max(60.0));
        let greys = lit.iter().map(|[r, g, b]| (r + g + b) / 3.0);
        let mean = greys.clone().sum::<f32>() / lit.len() as f32;
        let spread = greys.map(|grey| (grey - mean).abs()).sum::<f32>() / lit.len() as f32;
        let has_contrast = spread > 20.0;
        if drapes > 0.3 || warm < 0.25 && (drapes > 0.1 || has_contrast) {
            Appearance::Theatre
        } else if flesh >= 0.6 {
            Appearance::Tissue
        } else if has_contrast {
            Appearance::Pale
        } else {
            Appearance::Veiled
        }
    }
}

/// What a frame's colours suggest, under white light.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Appearance {
    /// Mostly red, pink, purple or yellow.
    Tissue,
    /// Darkness, or an even veil of smoke.
    Veiled,
    /// Things with contrast and little red: gauze or a tool up close, but also a person in a room.
    Pale,
    /// Blue or green drapes, or grey things with contrast.
    Theatre,
}

/// Finds cuts in a run of thumbnails.
#[derive(Default)]
pub(super) struct Cuts {
    /// The change into each frame.
    changes: Vec<f32>,
    /// The frames that show another picture than was there before it went black.
    after_black: Vec<usize>,
    last: Option<Thumbnail>,
    /// The last frame that was lit, and whether a black one has come since.
    last_lit: Option<(Thumbnail, bool)>,
}

impl Cuts {
    pub(super) fn push(&mut self, thumbnail: Thumbnail) {
        let brightness = thumbnail.mean();
        if brightness >= LIT {
            let before = self.last_lit.replace((thumbnail.clone(), false));
            let before_black = before.filter(|(_, went_black)| *went_black);
            if before_black.is_some_and(|(lit, _)| thumbnail.change_from(&lit) > OTHER_PICTURE) {
                self.after_black.push(self.changes.len());
            }
        } else if let Some((_, went_black)) = &mut self.last_lit {
            *went_black |= brightness < BLACK;
        }
        self.changes.push(self.last.as_ref().map_or(0.0, |last| thumbnail.change_from(last)));
        self.last = Some(thumbnail);
    }

    /// Whether a new shot starts with this frame. [`CUT_CONTEXT`] later ones must have been pushed.
    pub(super) fn is_at(&self, at: usize) -> bool {
        let changes = &self.changes;
        let around = at.saturating_sub(CUT_CONTEXT)..(at + CUT_CONTEXT + 1).min(changes.len());
        let others = around.filter(|&other| other != at).map(|other| changes[other]);
        changes[at] > CUT_CHANGE.max(CUT_PROMINENCE * others.fold(0.0, f32::max))
            || self.after_black.binary_search(&at).is_ok()
    }
}
