//! Surgical error detection by CARES: scored against labels, or run on a video that has none.

mod agents;
mod benchmark;
mod class;
mod detect;
mod detector;
#[cfg(test)]
mod fuzz;
mod labels;
mod pickle;
mod predictions;
mod score;
mod videos;

pub(crate) use agents::Method;
pub(crate) use benchmark::{Options, evaluate};
pub(crate) use class::Class;
pub(crate) use detect::Detection;
pub(crate) use detector::{DetectorOptions, THRESHOLD, WEIGHTS};

/// Clips last this long, and one starts every second.
const CLIP_S: usize = 10;

fn whole_clips(duration_s: f64) -> usize {
    // Containers round their timestamps to a millisecond.
    ((duration_s + 2e-3) as usize + 1).saturating_sub(CLIP_S)
}

/// Joins windows, in order of their starts, that overlap or touch. Each keeps its members' keys.
fn merged<K>(windows: impl IntoIterator<Item = (K, [f64; 2])>) -> Vec<(Vec<K>, [f64; 2])> {
    let mut merged: Vec<(Vec<K>, [f64; 2])> = Vec::new();
    for (key, [start, end]) in windows {
        match merged.last_mut() {
            Some((keys, window)) if start <= window[1] => {
                window[1] = window[1].max(end);
                keys.push(key);
            }
            _ => merged.push((vec![key], [start, end])),
        }
    }
    merged
}
