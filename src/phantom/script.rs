//! The story: what the camera, the tissue and each instrument do, and when.

use std::f32::consts::TAU;

use nalgebra::Rotation3;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::instruments::{self, Rod, WIRE_RADIUS};
use super::tissue::{Deformation, Place, Tissue};
use super::vector::{Point, along, minus, mix, smoothstep, times, unit};
use super::{PhantomOptions, Variant};
use crate::geometry::Pose;

/// The state of everything in one frame, in the world's axes at a depth scale of 1.
#[derive(Debug, Clone)]
pub(super) struct Moment {
    pub camera_from_world: Pose,
    pub deformation: Deformation,
    pub grasper_tip: Point,
    pub hook_tip: Point,
    /// The same rods in the same order in every frame.
    pub rods: Vec<Rod>,
    pub rods_in_camera: Vec<Rod>,
}

/// Times are shares of one pass, from 0 to 1.
#[derive(Debug, Clone)]
pub(super) struct Script {
    last_frame: f32,
    pub grip: [f32; 2],
    pub pulling: [f32; 2],
    pub gripped: Place,
    gripped_depth: f32,
    pub pull: Point,
    reach: f32,
    breath: Point,
    breath_phase: f32,
    grasper_port: Point,
    /// When the hook starts to come in, and when it starts to hover.
    pub hook_entry: [f32; 2],
    /// The hook's tip at the start and the end of its hovering.
    hover: [Point; 2],
    hook_port: Point,
    /// How far the camera's centre and its angles drift.
    drift: [Point; 2],
}

/// How far from the tissue the grasper waits before and after its grip.
const STANDOFF: f32 = 0.1;
/// How long the grasper takes to back off, and the tissue to spring back.
const RETREAT: f32 = 0.16;
/// How far the hook travels along its shaft: from outside the picture, but not past its port.
const HOOK_TRAVEL: f32 = 0.27;

impl Script {
    pub(super) fn new(options: &PhantomOptions, tissue: &Tissue) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(options.seed);
        random.set_stream(1);
        let mut signs = [0; 8].map(|_| if random.random_bool(0.5) { 1.0f32 } else { -1.0 });
        let mut between = |low: f32, high: f32| random.random_range(low..high);
        let last_frame = (options.frames - 1) as f32;
        // Contact begins and ends on a frame, so that the truth names it exactly.
        let on_frame = |time: f32| (time * last_frame).round() / last_frame;

        let anatomy = tissue.anatomy;
        let side = anatomy.side;
        let toward_fundus = between(0.0, 0.2);
        let gripped = [0, 1].map(|axis| {
            anatomy.gallbladder[axis] + anatomy.fundus[axis] * toward_fundus + between(-0.04, 0.04)
        });
        let grip = [on_frame(between(0.12, 0.32)), on_frame(between(0.66, 0.84))];
        let pulling = [grip[0] + between(0.03, 0.07), grip[1] - between(0.05, 0.12)];
        // Surgeons mostly pull toward the camera, but a constant answer must not always be right.
        signs[2] = if options.seed % 4 == 3 { 1.0 } else { -1.0 };
        let pull = [0, 1, 2].map(|axis| signs[axis] * between(0.036, 0.055));

        let dragged = options.variant == Variant::Dragged;
        let drifting = if dragged { 0.0 } else { 1.0 };
        let drift = [
            [3, 4, 5].map(|axis| drifting * signs[axis] * between(0.008, 0.018)),
            [6, 7, 3].map(|axis| drifting * signs[axis] * between(0.008, 0.02)),
        ];

        let hook_starts = between(0.51, 0.6);
        let hovered = [-side * between(0.24, 0.34), between(-0.2, 0.2)];
        let swept =
            [hovered[0] - side * between(0.0, 0.06), hovered[1] - 0.16 * hovered[1].signum()];
        let mut script = Self {
            last_frame,
            grip,
            pulling,
            gripped,
            gripped_depth: tissue.depth_at_rest(gripped),
            pull,
            reach: if dragged { 0.6 } else { 0.25 },
            breath: [between(-0.002, 0.002), between(0.002, 0.004), between(-0.004, -0.002)],
            breath_phase: between(0.0, TAU),
            grasper_port: [side * 0.4, between(-0.2, 0.12), 0.17],
            hook_entry: [hook_starts, hook_starts + between(0.14, 0.18)],
            hover: [hovered, swept].map(|[x, y]| times([x, y, 1.0], 0.4)),
            hook_port: [-side * 0.42, between(0.02, 0.22), 0.19],
            drift,
        };
        script.settle_hook(tissue, between(0.055, 0.072));
        script
    }

    /// Moves the hook's path along the line of sight until it is about `gap` from the tissue.
    fn settle_hook(&mut self, tissue: &Tissue, gap: f32) {
        let gap_at = |script: &Self, time| {
            tissue.distance(script.hook_tip(time), &script.deformation(time)) - WIRE_RADIUS
        };
        let deeper = |tip: Point, by: f32| times(tip, 1.0 + by / tip[2]);
        for _ in 0..4 {
            for (end, time) in [self.hook_entry[1], 1.0].into_iter().enumerate() {
                self.hover[end] = deeper(self.hover[end], gap_at(self, time) - gap);
            }
        }
        // Between the ends the tissue moves too, so centre the whole range on `gap`.
        let gaps = [0.0, 0.2, 0.4, 0.6, 0.8, 1.0]
            .map(|share| gap_at(self, mix([self.hook_entry[1]], [1.0], share)[0]));
        let middle = gaps
            .into_iter()
            .fold(f32::MAX, f32::min)
            .midpoint(gaps.into_iter().fold(0.0, f32::max));
        self.hover = self.hover.map(|tip| deeper(tip, middle - gap));
    }

    pub(super) fn frame_at(&self, time: f32) -> usize {
        (time * self.last_frame).round() as usize
    }

    pub(super) fn moment(&self, frame: usize) -> Moment {
        let time = frame as f32 / self.last_frame;
        let (grasper_tip, hook_tip) = (self.grasper_tip(time), self.hook_tip(time));
        let closed = smoothstep(self.grip[0] - 0.06, self.grip[0], time)
            - smoothstep(self.grip[1], self.grip[1] + 0.06, time);
        let grasper = instruments::grasper(grasper_tip, self.grasper_port, 0.36 * (1.0 - closed));
        let rods = [grasper, instruments::hook(hook_tip, self.hook_port)].concat();
        let camera_from_world = self.camera(time);
        Moment {
            camera_from_world,
            deformation: self.deformation(time),
            grasper_tip,
            hook_tip,
            rods_in_camera: rods.iter().map(|rod| rod.moved(&camera_from_world)).collect(),
            rods,
        }
    }

    fn camera(&self, time: f32) -> Pose {
        let wander = |rate: f32| (rate * time).sin();
        let [[x, y, z], [roll, pitch, yaw]] = self.drift;
        let turn = Rotation3::from_euler_angles(
            roll * wander(2.6),
            pitch * wander(1.4),
            yaw * wander(2.0),
        );
        let centre = [x * wander(1.7), y * wander(2.4), z * wander(1.2)];
        Pose::new(*turn.matrix(), centre.into()).inverse()
    }

    fn deformation(&self, time: f32) -> Deformation {
        let held = smoothstep(self.pulling[0], self.pulling[1], time);
        let relaxed = smoothstep(self.grip[1], self.grip[1] + RETREAT, time);
        Deformation {
            breath: times(self.breath, (0.8 * TAU * time + self.breath_phase).sin()),
            grip: self.gripped,
            pull: times(self.pull, held * (1.0 - relaxed)),
            reach: self.reach,
        }
    }

    fn grasper_tip(&self, time: f32) -> Point {
        let mut held = self.deformation(time);
        if time > self.grip[1] {
            // The grasper stays behind as the tissue springs back, unless that is toward it.
            held.pull = [self.pull[0], self.pull[1], self.pull[2].min(held.pull[2])];
        }
        let contact = held.apply(self.gripped, self.gripped_depth);
        // It arrives and leaves at speed, so that no frame is almost a touch.
        let away = ((self.grip[0] - time) / self.grip[0]).max((time - self.grip[1]) / RETREAT);
        let away = 1.0 - (1.0 - away.clamp(0.0, 1.0)).powi(2);
        let back = unit(minus(self.grasper_port, contact));
        along(contact, unit(along(back, unit(contact), -0.8)), STANDOFF * away)
    }

    fn hook_tip(&self, time: f32) -> Point {
        let [starts, arrives] = self.hook_entry;
        let tip = mix(self.hover[0], self.hover[1], smoothstep(arrives - 0.05, 1.05, time));
        let outside = 1.0 - smoothstep(starts - 0.04, arrives, time);
        along(tip, unit(minus(self.hook_port, tip)), HOOK_TRAVEL * outside)
    }
}
