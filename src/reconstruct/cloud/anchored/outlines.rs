//! The masks as runs of pixels, which makes areas, shapes and margins cheap to get.

use rayon::prelude::*;

use crate::geometry::{Component, Grid};
use crate::reconstruct::cloud::tuning::outlines::*;
use crate::scene::Masks;

/// A set of mask values.
pub(super) struct LabelSet([bool; 256]);

impl LabelSet {
    pub(super) fn of(member: impl Fn(u8) -> bool) -> Self {
        Self(std::array::from_fn(|label| member(label as u8)))
    }

    #[inline]
    pub(super) fn has(&self, label: u8) -> bool {
        self.0[usize::from(label)]
    }

    pub(super) fn insert(&mut self, label: u8) {
        self.0[usize::from(label)] = true;
    }
}

pub(super) struct Outlines {
    components: Vec<Vec<Component<u8>>>,
    /// `[frame][label]`.
    areas: Vec<[usize; 256]>,
}

impl Outlines {
    pub(super) fn new(masks: &Masks) -> Self {
        let outline = |mask: &Grid<u8>| {
            let (components, mut areas) = (mask.components(|label| label != 0), [0; 256]);
            for component in &components {
                areas[usize::from(component.label)] += component.area();
            }
            (components, areas)
        };
        let (components, areas) = masks.frames.par_iter().map(outline).unzip();
        Self { components, areas }
    }

    pub(super) fn area(&self, frame: usize, label: u8) -> usize {
        self.areas[frame][usize::from(label)]
    }

    pub(super) fn shows(&self, frame: usize, label: u8) -> bool {
        self.area(frame, label) >= LEAST_AREA
    }

    pub(super) fn of(
        &self,
        frame: usize,
        label: u8,
    ) -> impl Iterator<Item = &Component<u8>> + Clone {
        self.components[frame].iter().filter(move |component| component.label == label)
    }

    /// The same without specks.
    pub(super) fn pieces(&self, frame: usize, label: u8) -> impl Iterator<Item = &Component<u8>> {
        let largest = self.of(frame, label).map(Component::area).max().unwrap_or(0);
        self.of(frame, label).filter(move |piece| 10 * piece.area() >= largest)
    }

    /// Sets `margin` on and around the objects in `labels`, and clears it elsewhere.
    pub(super) fn paint_margin(&self, frame: usize, labels: &LabelSet, margin: &mut Grid<bool>) {
        let size = margin.size();
        let values = margin.values_mut();
        values.fill(false);
        let components = self.components[frame].iter().filter(|part| labels.has(part.label));
        for run in components.flat_map(|component| &component.runs) {
            for y in run.y.saturating_sub(MARGIN)..size.height.min(run.y + MARGIN + 1) {
                // An octagon, which is near enough to a disc.
                let reach = MARGIN.min(MARGIN * 3 / 2 - y.abs_diff(run.y));
                let columns = run.start.saturating_sub(reach)..size.width.min(run.end + reach);
                values[y * size.width..][columns].fill(true);
            }
        }
    }
}
