//! Lifts tracks to the world. Each thread takes a strip of tracks through time, frame by frame.

use rayon::prelude::*;

use super::{strips, zeros};
use crate::compute::backend::{Control, Eye, Lift, Visibility};

const STRIP: usize = 128;

pub(super) fn run(
    pixels: &[[f32; 2]],
    visibilities: &[u8],
    depths: &[f32],
    eyes: &[Eye],
    settings: Lift,
) -> Vec<Control> {
    let tracks = pixels.len() / eyes.len();
    let mut paths = zeros(pixels.len());
    strips(&mut paths, tracks, STRIP).into_par_iter().enumerate().for_each(|(index, mut rows)| {
        let (first, count) = (index * STRIP, rows[0].len());
        let frames: Vec<Frame> = (eyes.iter().enumerate())
            .map(|(frame, eye)| {
                let at = frame * tracks + first..frame * tracks + first + count;
                let (pixels, visibilities) = (&pixels[at.clone()], &visibilities[at.clone()]);
                Frame { eye, pixels, visibilities, depths: &depths[at] }
            })
            .collect();
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || match settings.forgiving {
                true => forgive(&frames, settings.jump, &mut rows),
                false => maintain(&frames, settings.jump, &mut rows),
            },
        );
    });
    paths
}

/// One frame of one strip.
struct Frame<'a> {
    eye: &'a Eye,
    pixels: &'a [[f32; 2]],
    visibilities: &'a [u8],
    depths: &'a [f32],
}

impl Frame<'_> {
    #[inline(always)]
    fn sees(&self, track: usize) -> bool {
        (self.visibilities[track] == Visibility::SEEN) & (self.depths[track] > 0.0)
    }
}

/// The paper's way: a hidden track keeps the depth of its last observation, or before the first, of
/// that one. A jump, or a frame left without a position, drops the track.
#[inline(always)]
fn maintain(frames: &[Frame], jump: f32, rows: &mut [&mut [Control]]) {
    let mut dropped = [false; STRIP];
    let mut first_seen = [frames.len(); STRIP];
    let mut anchors = [[0.0; 3]; STRIP];
    let mut place = |frame: &Frame, track: usize, depth: f32, state: f32, jumped: bool| {
        let position = frame.eye.camera().unproject(frame.pixels[track], depth);
        let finite = (position[0] + position[1] + position[2]).is_finite();
        dropped[track] |= jumped | !((depth > 0.0) & finite);
        Control { position, state }
    };
    for (time, (frame, row)) in frames.iter().zip(rows.iter_mut()).enumerate() {
        for (track, control) in row.iter_mut().enumerate().take(STRIP) {
            let (anchored, depth) = (first_seen[track] < time, frame.depths[track]);
            let expected = frame.eye.depth_of(anchors[track]);
            if frame.sees(track) {
                let jumped = anchored & ((depth - expected).abs() > jump);
                *control = place(frame, track, depth, Control::OBSERVED, jumped);
                anchors[track] = control.position;
                first_seen[track] = first_seen[track].min(time);
            } else if anchored {
                *control = place(frame, track, expected, Control::HIDDEN, false);
            }
        }
    }
    let tracks = rows[0].len();
    for (track, &first) in first_seen.iter().enumerate().take(tracks) {
        let Some(anchor) = rows.get(first).map(|row| row[track].position) else { continue };
        for (frame, row) in frames.iter().zip(rows.iter_mut()).take(first) {
            row[track] = place(frame, track, frame.eye.depth_of(anchor), Control::HIDDEN, false);
        }
    }
    for track in (0..tracks).filter(|&track| dropped[track] || first_seen[track] == frames.len()) {
        for row in rows.iter_mut() {
            row[track] = Control::DROPPED;
        }
    }
}

/// Walks outward from the observation nearest the middle frame, where tracks are most often seeded.
/// A jump in depth hides the track for that frame. After a slip, observations are doubtful.
#[inline(always)]
fn forgive(frames: &[Frame], jump: f32, rows: &mut [&mut [Control]]) {
    let middle = frames.len() / 2;
    let mut homes = [None::<usize>; STRIP];
    for (time, frame) in frames.iter().enumerate() {
        for (track, home) in homes.iter_mut().enumerate().take(frame.depths.len()) {
            let nearer = home.is_none_or(|home| time.abs_diff(middle) < home.abs_diff(middle));
            if nearer && frame.sees(track) {
                *home = Some(time);
            }
        }
    }
    for backward in [false, true] {
        let mut walks = [None::<Walk>; STRIP];
        for step in 0..frames.len() {
            let time = if backward { frames.len() - 1 - step } else { step };
            let frame = &frames[time];
            for (track, control) in rows[time].iter_mut().enumerate().take(STRIP) {
                if let Some(walk) = &mut walks[track] {
                    *control = walk.step(frame, track, jump);
                } else if homes[track] == Some(time) {
                    let anchor =
                        frame.eye.camera().unproject(frame.pixels[track], frame.depths[track]);
                    walks[track] = Some(Walk { anchor, unseen: 0.0, slipped: false });
                    *control = Control { position: anchor, state: Control::OBSERVED };
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Walk {
    anchor: [f32; 3],
    unseen: f32,
    slipped: bool,
}

impl Walk {
    #[inline(always)]
    fn step(&mut self, frame: &Frame, track: usize, jump: f32) -> Control {
        self.slipped |= frame.visibilities[track] == Visibility::SLIPPED;
        if frame.sees(track) {
            let (depth, expected) = (frame.depths[track], frame.eye.depth_of(self.anchor));
            let limit = jump * (1.0 + Lift::GROWTH * self.unseen).min(Lift::MOST_GROWTH);
            if (depth - expected).abs() / depth <= limit {
                self.anchor = frame.eye.camera().unproject(frame.pixels[track], depth);
                self.unseen = 0.0;
                let state = if self.slipped { Control::DOUBTFUL } else { Control::OBSERVED };
                return Control { position: self.anchor, state };
            }
            // Something without a mask has passed in front.
            self.slipped |= depth < expected;
        }
        self.unseen += 1.0;
        Control { position: [0.0; 3], state: Control::HIDDEN }
    }
}
