//! Divides what no object covers yet into regions of tissue.

use super::super::patch::{self, Field, Patch};
use super::probe::Region;
use crate::perceive::segment::tuning::tissue::*;

/// The regions that a frame adds, largest first, and how well they fill it.
pub(super) struct Division {
    pub patches: Vec<Patch>,
    pub worth: f32,
}

/// `least` is the smallest share of the picture that is worth following.
pub(super) fn divide(regions: &[Region], taken: &Patch, field: &Field, least: f32) -> Division {
    let rank = |region: &Region| {
        region.quality + 0.3 * region.steadiness + 0.3 * field.share(&region.patch).sqrt()
    };
    let mut ranked: Vec<(f32, &Region)> = regions.iter().map(|r| (rank(r), r)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut free = patch::without(&field.inside, taken);
    let mut chosen: Vec<(Patch, f32)> = Vec::new();
    for (_, region) in ranked {
        let sized = (least..LARGEST).contains(&field.share(&region.patch));
        if sized && patch::share_in(&region.patch, &free) > FREE {
            chosen.push((patch::both(&region.patch, &free), region.quality));
            free = patch::without(&free, &region.patch);
        }
    }
    // The seams between masks are free too, and would join every leftover into one.
    let roomy = patch::grown(&patch::depths(&free, u16::MAX).map(|&depth| depth > 3), 3);
    let cells = (2.0 * least * patch::count(&field.inside) as f32) as usize;
    let leftovers = patch::parts(&patch::both(&roomy, &free), cells);
    chosen.extend(leftovers.into_iter().map(|patch| (patch, LEFTOVER_QUALITY)));

    chosen.sort_by_key(|(patch, _)| std::cmp::Reverse(patch::count(patch)));
    let worth = chosen.iter().map(|(patch, quality)| quality * field.share(patch)).sum();
    Division { patches: chosen.into_iter().map(|(patch, _)| patch).collect(), worth }
}
