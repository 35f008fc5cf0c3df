//! A scene's instruments. A scene that stores none gets them from its masks, depth and points.

use rayon::prelude::*;

use super::tuning::stored::*;
use super::{Fits, Video};
use crate::Result;
use crate::geometry::{Grid, Timestep};
use crate::scene::{
    Geometry, Instrument, InstrumentPose, InstrumentState, Kind, Label, Maps, Masks, Place, Scene,
    Shaft, Tracks, Window,
};

/// The instruments of one window, with a state for each of its frames.
pub(crate) fn of_window(scene: &Scene, index: usize) -> Result<Vec<Instrument>> {
    scene.instruments(index)?.map_or_else(|| derived(scene, index), Ok)
}

impl Scene {
    /// Each instrument in each frame of the window that has `spans()[index]`, while it is present.
    pub fn instrument_poses(&self, index: usize) -> Result<Vec<InstrumentPose>> {
        let (first, mut poses) = (self.window(index)?.span().first.0 * self.stride(), Vec::new());
        for Instrument { object, states, touches } in of_window(self, index)? {
            for ((frame, state), touch) in (first..).zip(states).zip(touches) {
                poses.extend(state.map(|it| InstrumentPose {
                    object,
                    frame,
                    pixel: it.tip.into(),
                    hidden: it.hidden,
                    position: it.place.map(|it| it.position.into()),
                    axis: it.place.map(|it| it.axis.into()),
                    jaw_opening: it.jaw_opening,
                    touch: touch.map(|it| it.probability),
                }));
            }
        }
        Ok(poses)
    }
}

fn derived(scene: &Scene, index: usize) -> Result<Vec<Instrument>> {
    let (window, scaling, stride) = (scene.window(index)?, scene.scaling(), scene.stride());
    let timesteps: Vec<Timestep> = window.span().timesteps().collect();
    let maps = timesteps.par_iter().map(|&timestep| scene.maps_in(index, timestep));
    let maps: Vec<Maps> = maps.collect::<Result<_>>()?;

    // A label is one byte, so the instruments go first.
    let mut objects: Vec<_> = scene.objects().iter().collect();
    objects.retain(|object| window.points_of(object.id).next().is_some());
    objects.sort_by_key(|object| object.kind != Kind::Instrument);
    let mut labels = vec![0; scene.objects().len() + 1];
    let mut legend = Vec::new();
    for (label, object) in (1..=u8::MAX).zip(&objects) {
        labels[object.id + 1] = label;
        let name = Some(object.name.clone());
        legend.push(Label { name, kind: object.kind, ..Label::of_class(&object.class, 0) });
    }
    let frames = maps.iter().map(|maps| maps.objects.map(|&id| labels[usize::from(id)])).collect();
    let shown = |at| maps.iter().any(|maps| maps.depth[at] > 0.0 || maps.objects[at] > 0);
    let field = &Grid::from_fn(scaling.working, |x, y| shown((x, y)));
    let geometry = &Geometry {
        depth: maps.into_iter().map(|maps| maps.depth).collect(),
        cameras: window
            .cameras
            .iter()
            .map(|it| it.resized(scaling.input, scaling.working))
            .collect(),
        units: scene.units(),
        quality: scene.depth_quality(),
    };

    let fps = (scene.fps() / stride as f64) as f32;
    let video = Video { masks: &Masks { frames, legend }, images: &[], field, fps };
    let mut fits = Fits::follow(video, None);
    fits.judge(&tracks(&window, geometry), geometry);
    fits.place_as_seen(geometry);
    let frames = scene.manifest().windows[index].frames;
    let object = |label: usize| Some(objects.get(label.checked_sub(1)?)?.id);
    let stored = fits.finish().0.into_iter().filter_map(|it| it.stored(scaling, object));
    Ok(stored.map(|instrument| on_frames(&instrument, stride, frames)).collect())
}

fn tracks(window: &Window, geometry: &Geometry) -> Tracks {
    let points = (0..window.points()).step_by(window.points().div_ceil(TRACKS).max(1));
    let mut tracks = Tracks { points: points.len(), ..Tracks::default() };
    for (timestep, camera) in window.span().timesteps().zip(&geometry.cameras) {
        for point in points.clone() {
            let pixel = camera.project(window.positions(timestep)[point]);
            tracks.positions.push(pixel.unwrap_or([f32::NAN; 2]));
            tracks.visible.push(pixel.is_some() && window.observed(timestep)[point]);
        }
    }
    tracks
}

/// From one state per timestep to one per frame.
fn on_frames(instrument: &Instrument, stride: usize, frames: usize) -> Instrument {
    let nearest = |frame: usize| ((frame + stride / 2) / stride).min(instrument.states.len() - 1);
    let state = |frame: usize| {
        let own = nearest(frame);
        let other = if own * stride > frame { own - 1 } else { own + 1 };
        let (state, share) =
            (instrument.states[own]?, frame.abs_diff(own * stride) as f32 / stride as f32);
        Some(toward(state, instrument.states.get(other).copied().flatten().unwrap_or(state), share))
    };
    Instrument {
        object: instrument.object,
        states: (0..frames).map(state).collect(),
        touches: (0..frames).map(|frame| instrument.touches[nearest(frame)].clone()).collect(),
    }
}

fn toward(from: InstrumentState, to: InstrumentState, share: f32) -> InstrumentState {
    let shift = (to.tip - from.tip) * share;
    let place = |own: Place| {
        let other = to.place.unwrap_or(own);
        let depth = own.depth + (other.depth - own.depth) * share;
        Place { position: own.position.lerp(&other.position, share), depth, ..own }
    };
    InstrumentState {
        tip: from.tip + shift,
        sigma_px: from.sigma_px.hypot(2.0 * DETOUR * shift.norm()),
        wrist: from.wrist + shift,
        jaws: from.jaws.map(|ends| ends.map(|end| end + shift)),
        shaft: Shaft { end: from.shaft.end + shift, ..from.shaft },
        place: from.place.map(place),
        ..from
    }
}
