//! The video with masks, names, instrument tips and contacts drawn on it.

use std::path::Path;
use std::sync::Arc;

use image::RgbImage;

use super::FrameMasks;
use super::activity::{Touches, touches};
use super::landmark::Landmark;
use crate::geometry::{Size, Span, Timestep};
use crate::media::VideoWriter;

use crate::scene::{Instrument, Kind};
use crate::tools::Toolbox;
use crate::{Result, draw, monitor};

/// About a second.
const TRAIL_TIMESTEPS: usize = 6;

pub(super) fn write_mp4(toolbox: &Toolbox, path: &Path) -> Result<()> {
    let scene = toolbox.scene();
    let Size { width, height } = scene.size();
    let mut video = VideoWriter::create(path, scene.size(), scene.fps())?;
    let mut overlay: Option<Overlay> = None;
    let bar = monitor::progress("overlay", scene.frames());
    for frame in 0..scene.frames() {
        monitor::check_interrupt()?;
        bar.inc(1);
        let window = scene.window_index(Timestep(frame.div_ceil(scene.stride())));
        let continuing =
            window.filter(|&index| scene.spans()[index].first.0 * scene.stride() <= frame);
        let window = continuing.or(scene.window_index(Timestep(frame / scene.stride())));
        let (Some(mut image), Some(window)) = (scene.image(frame)?, window) else {
            // The scene keeps no picture from outside the body. Black keeps the clock right.
            video.push(&RgbImage::new(width as u32, height as u32))?;
            continue;
        };
        if overlay.as_ref().is_none_or(|overlay| overlay.window != window) {
            overlay = Some(Overlay::new(toolbox, window)?);
        }
        if let Some(overlay) = &mut overlay {
            overlay.draw(&mut image, frame)?;
        }
        video.push(&image)?;
    }
    video.finish()
}

/// What is drawn during one window.
struct Overlay<'a> {
    toolbox: &'a Toolbox,
    window: usize,
    span: Span,
    landmarks: Vec<Landmark>,
    instruments: Arc<Vec<Instrument>>,
    /// By object.
    touches: Vec<Vec<Touches<'a>>>,
    masks: FrameMasks,
}

impl<'a> Overlay<'a> {
    fn new(toolbox: &'a Toolbox, window: usize) -> Result<Self> {
        let scene = toolbox.scene();
        let span = scene.spans()[window];
        let landmarks = Landmark::all(toolbox, span)?;
        let touches = scene.objects().iter().map(|object| touches(toolbox, object, Some(span)));
        let (touches, instruments) =
            (touches.collect::<Result<_>>()?, toolbox.instruments(window)?);
        Ok(Self {
            toolbox,
            window,
            span,
            landmarks,
            instruments,
            touches,
            masks: FrameMasks::default(),
        })
    }

    fn draw(&mut self, image: &mut RgbImage, frame: usize) -> Result<()> {
        let scene = self.toolbox.scene();
        let last = (self.span.count() - 1) as f32;
        let time =
            (frame as f32 / scene.stride() as f32 - self.span.first.0 as f32).clamp(0.0, last);
        let nearest = Timestep(self.span.first.0 + time.round() as usize);
        if let Some(labels) = self.masks.at(scene, frame)? {
            draw::masks(image, &labels);
        }
        let (lift, step) =
            (image.height() as f32 / 14.0, frame - self.span.first.0 * scene.stride());
        let tips =
            self.instruments.iter().filter_map(|it| Some((*it.states.get(step)?)?.tip.into()));
        let mut tags = draw::Tags::sparing(image, tips);
        for (object, landmark) in scene.objects().iter().zip(&self.landmarks) {
            if let Some(at) =
                between(&landmark.pixels, time).filter(|_| object.kind != Kind::Instrument)
            {
                tags.put(image, at, &object.name, draw::colour(object.id));
            }
        }

        for Instrument { object, states, .. } in self.instruments.iter() {
            let Some(state) = states.get(step).copied().flatten() else { continue };
            let (at, colour): ([f32; 2], _) = (state.tip.into(), draw::colour(*object));
            let past = states[..=step].iter().rev().take(TRAIL_TIMESTEPS * scene.stride());
            draw::line(
                image,
                &past.map_while(|it| Some((*it)?.tip.into())).collect::<Vec<_>>(),
                colour,
            );
            if let Some([one, other]) = state.jaws {
                draw::line(image, &[one, state.wrist, other].map(Into::into), draw::WHITE);
            }
            let (touch, is_sure) = in_words(&self.touches[*object], nearest);
            if is_sure {
                draw::point(image, at, draw::WHITE);
            }
            let text = format!("{}{touch}", scene.objects()[*object].name);
            tags.put(image, [at[0], at[1] - lift], &text, colour);
        }
        let clock = format!("{:.2} s, timestep {nearest}", scene.frame_time_s(frame));
        tags.put(image, [0.0, image.height() as f32], &clock, draw::BLACK);
        Ok(())
    }
}

/// What follows an instrument's name, and whether it surely touches something.
fn in_words(touches: &[Touches], timestep: Timestep) -> (String, bool) {
    let holds = |spans: &[Span]| spans.iter().any(|span| span.contains(timestep));
    let is_unsure = |it: &&Touches| holds(&it.contacts.unsure);
    let sure = touches.iter().find(|it| holds(&it.contacts.ranges) && !is_unsure(it));
    match (sure, touches.iter().find(is_unsure)) {
        (Some(Touches { tissue: None, name, .. }), Some(named)) => {
            (format!(" touches {name}, perhaps {}", named.name), true)
        }
        (Some(touch), _) => (format!(" touches {}", touch.name), true),
        (None, Some(touch)) => (format!(" may touch {}", touch.name), false),
        (None, None) => (String::new(), false),
    }
}

/// The pixel at a time between two timesteps, or the nearer one's where only that is known.
fn between(pixels: &[Option<[f32; 2]>], time: f32) -> Option<[f32; 2]> {
    let at = |time: f32| *pixels.get(time as usize)?;
    match (at(time.floor()), at(time.ceil())) {
        (Some(from), Some(to)) => {
            Some([0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * time.fract()))
        }
        _ => at(time.round()),
    }
}
