//! Gives an instrument back its working end when a neighbour's mask has leaked onto it.
//!
//! An instrument only gets thinner toward its tip. So a thick part of its mask that lies beyond a
//! neck or a gap, and hangs on another instrument, is that one's.

use rayon::prelude::*;

use super::tuning::untangle::*;
use crate::geometry::{Grid, Scaling, nearest_seeds};
use crate::scene::Masks;

pub(crate) fn untangle(masks: &mut Masks) {
    let is_instrument: [bool; 256] = std::array::from_fn(|label| masks.is_instrument(label as u8));
    masks
        .frames
        .par_iter_mut()
        .for_each(|labels| in_frame(labels, |label| is_instrument[usize::from(label)]));
}

fn in_frame(labels: &mut Grid<u8>, is_instrument: impl Fn(u8) -> bool) {
    let scaling = Scaling::within(labels.size(), CELLS);
    let (cells, size) = (labels.resized_nearest(scaling.working), scaling.working);
    // Each cell of an instrument that lies beside another one, with that one's label.
    let mut contacts = Vec::new();
    for (x, y, own) in cells.pixels().filter(|cell| is_instrument(cell.2)) {
        for [right, down] in [[-2.0, 0.0], [2.0, 0.0], [0.0, -2.0], [0.0, 2.0]] {
            let other = cells.nearest([x as f32 + right, y as f32 + down]).unwrap_or(0);
            contacts.extend((other != own && is_instrument(other)).then_some(((x, y), other)));
        }
    }
    let mut tangled: Vec<u8> = contacts.iter().map(|contact| cells[contact.0]).collect();
    tangled.sort_unstable();
    tangled.dedup();

    for label in tangled {
        let thickness = nearest_seeds(size, |x, y| (cells[(x, y)] != label).then_some(0))
            .map(|it| f32::from(it.0));
        let thickest = thickness.values().iter().copied().fold(0.0, f32::max);
        let mut cores =
            thickness.map(|&it| it > (NECK * thickest).max(1.0)).components(|thick| thick);
        cores.retain(|core| core.pixels().any(|cell| thickness[cell] >= WRIST * thickest));
        cores.sort_by_key(|core| std::cmp::Reverse(core.area()));
        let mut seeds = Grid::filled(size, None);
        for (number, core) in (0..=u8::MAX).zip(&cores) {
            core.pixels().for_each(|cell| seeds[cell] = Some(number));
        }
        let parts = nearest_seeds(size, |x, y| seeds[(x, y)]).map(|it| it.1);
        let beside = |part: u8| {
            let (cells, parts) = (&cells, &parts);
            let own = contacts.iter().filter(move |it| cells[it.0] == label && parts[it.0] == part);
            own.map(|contact| contact.1)
        };
        // What meets the main part too is crossing this instrument, and has cut it in two.
        let owner = |part: u8| beside(part).find(|&other| beside(0).all(|met| met != other));
        let owners: Vec<Option<u8>> = (0..=u8::MAX).take(cores.len()).map(owner).collect();
        if owners.iter().any(Option::is_some) {
            let parts = parts.resized_nearest(labels.size());
            for (value, &part) in
                labels.values_mut().iter_mut().zip(parts.values()).filter(|it| *it.0 == label)
            {
                *value = owners[usize::from(part)].unwrap_or(label);
            }
        }
    }
}
