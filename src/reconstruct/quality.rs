//! How far each object can be trusted, and the warnings that follow from that.

use super::roster::Roster;
use crate::geometry::stats::{median, quantile};
use crate::media::Clip;
use crate::monitor::Monitor;
use crate::scene::{Kind, Masks, Object, Tally, Tracks, Window, WindowEntry};

/// Brightness, of 255, that the brightest twentieth of a usable picture exceeds.
const DARK: f32 = 25.0;
/// The spread of brightness, of 255, under which a picture is smoke or a smeared lens.
const FLAT: f32 = 20.0;
/// The mean change of brightness, of 255, that a sensor's noise alone exceeds.
const FROZEN: f32 = 0.1;

/// `shared` is the number of leading timesteps that the window before has already counted.
pub(super) fn tally(
    window: &Window,
    shared: usize,
    masks: &Masks,
    tracks: &Tracks,
    roster: &Roster,
) -> Vec<Tally> {
    let mut tallies = vec![Tally::default(); roster.len()];
    for timestep in window.span().timesteps().skip(shared) {
        let before: Vec<u64> = tallies.iter().map(|tally| tally.positions).collect();
        let states = window.positions(timestep).iter().zip(window.observed(timestep));
        for ((position, &observed), &id) in states.zip(&window.cloud.instance) {
            if let (Ok(id), true) = (usize::try_from(id), position[0].is_finite()) {
                tallies[id].positions += 1;
                tallies[id].observed += u64::from(observed);
            }
        }
        for (tally, before) in tallies.iter_mut().zip(before) {
            tally.timesteps += u64::from(tally.positions > before);
        }
    }

    let mut frames_showing = [0_usize; 256];
    for frame in &masks.frames {
        let mut shown = [false; 256];
        frame.values().iter().step_by(7).for_each(|&value| shown[usize::from(value)] = true);
        frames_showing
            .iter_mut()
            .zip(shown)
            .for_each(|(count, shown)| *count += usize::from(shown));
    }
    let objects = roster.main_objects();
    for point in 0..tracks.points {
        let mut seen_on = [0_usize; 256];
        for (frame, labels) in masks.frames.iter().enumerate() {
            let value = labels.nearest(tracks.positions_at(frame)[point]);
            if let Some(value) = value.filter(|_| tracks.visible_at(frame)[point]) {
                seen_on[usize::from(value)] += 1;
            }
        }
        let home = (0..256).max_by_key(|&value| seen_on[value]).filter(|&home| seen_on[home] > 0);
        if let Some(home) = home
            && let Some(id) = usize::from(objects[home]).checked_sub(1)
        {
            tallies[id].tracks += 1;
            tallies[id].surviving_tracks += u64::from(2 * seen_on[home] >= frames_showing[home]);
        }
    }
    tallies
}

/// Warns if there is too little in the pictures for any method to work with.
pub(super) fn judge_pictures(clip: &Clip, monitor: &Monitor) {
    let brightness = |frame: usize| -> Vec<f32> {
        let pixels = clip.images[frame].pixels().zip(clip.field.values()).step_by(53);
        let inside = pixels.filter(|(_, inside)| **inside);
        inside.map(|(pixel, _)| pixel.0.map(f32::from).iter().sum::<f32>() / 3.0).collect()
    };
    let frames: Vec<Vec<f32>> = clip.timestep_frames().map(brightness).collect();
    let typical =
        |share| median(frames.iter().filter_map(|frame| quantile(frame.iter().copied(), share)));
    let (Some(low), Some(high)) = (typical(0.05), typical(0.95)) else { return };
    if high < DARK {
        monitor.warn(
            "some or all of the clip is nearly black; its masks, tracks and depth mean little",
        );
    } else if high - low < FLAT {
        monitor.warn(
            "some or all of the clip has very little contrast, as in smoke; its masks, tracks \
             and depth mean little",
        );
    }
    let is_frozen = |frame: &Vec<f32>| {
        let change: f32 =
            frame.iter().zip(&frames[0]).map(|(now, first)| (now - first).abs()).sum();
        change <= FROZEN * frame.len() as f32
    };
    if frames.len() > 1 && frames.iter().all(is_frozen) {
        monitor.warn("some or all of the clip is a still picture, which shows no motion");
    }
}

/// Warns of what the finished scene cannot answer.
pub(super) fn judge_scene(objects: &[Object], windows: &[WindowEntry], monitor: &Monitor) {
    let any = |object: &Object, count: fn(&Tally) -> u64| {
        windows
            .iter()
            .filter_map(|window| window.tallies.get(object.id))
            .any(|tally| count(tally) > 0)
    };
    let is_still = windows.iter().all(|window| window.span.count() == 1);
    if is_still {
        monitor.warn("the scene has a single timestep, so it shows no motion");
    }
    if objects.is_empty() {
        monitor.warn(
            "no object was found, so the points belong to nothing; give --prompts or --masks",
        );
    } else if objects.iter().all(|object| object.kind != Kind::Instrument) {
        monitor.warn("no object is an instrument, so there is no tip or grip to ask about");
    }
    for object in objects {
        let name = &object.name;
        if !any(object, |tally| tally.positions) {
            monitor.warn(format!(
                "\"{name}\" has no points: its masks are empty, or lie where depth is unknown"
            ));
        } else if !is_still && !any(object, |tally| tally.surviving_tracks) {
            monitor.warn(format!(
                "no track survives on \"{name}\", so its motion is a rough estimate"
            ));
        }
    }
}
