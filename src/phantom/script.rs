//! The story: what the camera, the tissue and each instrument do, and when.

use std::f32::consts::TAU;

use nalgebra::Rotation3;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::blend::{mix, smoothstep};
use super::instruments::{self, Rod, WIRE_RADIUS};
use super::stories::{self, Part};
use super::tissue::{Deformation, Place, Pull, Tissue};
use super::{PhantomOptions, Story, Variant};
use crate::geometry::{Point, Pose};

/// The state of everything in one frame, in the world's axes at a depth scale of 1.
#[derive(Debug, Clone)]
pub(super) struct Moment {
    pub camera_from_world: Pose,
    pub deformation: Deformation,
    pub grasper_tip: Point,
    pub hook_tip: Point,
    /// What the grasper and the hook touch.
    pub touched: [Option<Place>; 2],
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
    drift: [[f32; 3]; 2],
    /// What the instruments do instead, in any story but the grip.
    parts: Option<[Part; 2]>,
}

/// How far from the tissue the grasper waits before and after its grip.
const STANDOFF: f32 = 0.1;
/// How long the grasper takes to back off, and the tissue to spring back.
const RETREAT: f32 = 0.16;
/// How far the hook travels along its shaft: from outside the picture, but not past its port.
const HOOK_TRAVEL: f32 = 0.27;
/// The reach of a tip that presses or hooks the tissue, in places.
const DENT_REACH: f32 = 0.12;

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
            pull: pull.into(),
            reach: if dragged { 0.6 } else { 0.25 },
            breath: Point::new(
                between(-0.002, 0.002),
                between(0.002, 0.004),
                between(-0.004, -0.002),
            ),
            breath_phase: between(0.0, TAU),
            grasper_port: Point::new(side * 0.4, between(-0.2, 0.12), 0.17),
            hook_entry: [hook_starts, hook_starts + between(0.14, 0.18)],
            hover: [hovered, swept].map(|[x, y]| Point::new(x, y, 1.0) * 0.4),
            hook_port: Point::new(-side * 0.42, between(0.02, 0.22), 0.19),
            drift,
            parts: (options.story != Story::Grip)
                .then(|| stories::parts(options.story, options.seed, anatomy)),
        };
        script.settle_hook(tissue, between(0.055, 0.072));
        script
    }

    /// Moves the hook's path along the line of sight until it is about `gap` from the tissue.
    fn settle_hook(&mut self, tissue: &Tissue, gap: f32) {
        let gap_at = |script: &Self, time| {
            tissue.distance(script.hook_tip(time), &script.deformation(time)) - WIRE_RADIUS
        };
        let deeper = |tip: Point, by: f32| tip * (1.0 + by / tip[2]);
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

    pub(super) fn moment(&self, frame: usize, tissue: &Tissue) -> Moment {
        let time = frame as f32 / self.last_frame;
        let mut moment = match &self.parts {
            Some(parts) => self.acted(parts, tissue, time),
            None => self.gripping(time),
        };
        let in_camera = |rod: &Rod| rod.moved(&moment.camera_from_world);
        moment.rods_in_camera = moment.rods.iter().map(in_camera).collect();
        moment
    }

    fn gripping(&self, time: f32) -> Moment {
        let (grasper_tip, hook_tip) = (self.grasper_tip(time), self.hook_tip(time));
        let closed = smoothstep(self.grip[0] - 0.06, self.grip[0], time)
            - smoothstep(self.grip[1], self.grip[1] + 0.06, time);
        let opening = 0.36 * (1.0 - closed);
        let grasper = instruments::grasper(grasper_tip, self.grasper_port, opening, 0.0);
        Moment {
            camera_from_world: self.camera(time),
            deformation: self.deformation(time),
            grasper_tip,
            hook_tip,
            touched: [(self.grip[0]..=self.grip[1]).contains(&time).then_some(self.gripped), None],
            rods: [grasper, instruments::hook(hook_tip, self.hook_port)].concat(),
            rods_in_camera: Vec::new(),
        }
    }

    fn acted(&self, parts: &[Part; 2], tissue: &Tissue, time: f32) -> Moment {
        let (actions, ports) =
            (parts.each_ref().map(|part| part.at(time)), [self.grasper_port, self.hook_port]);
        let lifts = [0, 1]
            .map(|n| lifting(tissue.position(actions[n].place, &Deformation::default()), ports[n]));
        let pulls = [0, 1].map(|n| Pull {
            place: actions[n].place,
            shift: actions[n].drag + lifts[n] * actions[n].height.min(0.0),
            reach: if parts[n].grips { self.reach } else { DENT_REACH },
        });
        let deformation = Deformation { pulls, ..self.deformation(time) };
        let [grasper_tip, hook_tip] = [0, 1].map(|n| {
            let action = actions[n];
            // A tip in the air is not moved by breathing or by the other instrument.
            let free = smoothstep(0.0, 0.03, action.height);
            let [moved, resting] =
                [deformation, Deformation::default()].map(|it| tissue.position(action.place, &it));
            let below = moved.lerp(&(resting + action.drag), free);
            let tip = below + lifts[n] * action.height.max(0.0);
            let back = ports[n] - tip;
            tip + back.normalize() * action.withdrawn.min(0.9 * back.norm())
        });
        let [grasper, _] = actions;
        let grasper = instruments::grasper_to(grasper_tip, ports[0], grasper.opening, grasper.bend);
        Moment {
            camera_from_world: self.camera(time),
            deformation,
            grasper_tip,
            hook_tip,
            touched: actions.map(|action| (action.height <= 0.0).then_some(action.place)),
            rods: [grasper, instruments::hook(hook_tip, ports[1])].concat(),
            rods_in_camera: Vec::new(),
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
        let shift = self.pull * (held * (1.0 - relaxed));
        Deformation {
            breath: self.breath * (0.8 * TAU * time + self.breath_phase).sin(),
            pulls: [Pull { place: self.gripped, shift, reach: self.reach }, Pull::default()],
        }
    }

    fn grasper_tip(&self, time: f32) -> Point {
        let mut held = self.deformation(time);
        if time > self.grip[1] {
            // The grasper stays behind as the tissue springs back, unless that is toward it.
            let shift = &mut held.pulls[0].shift;
            *shift = Point::new(self.pull.x, self.pull.y, self.pull.z.min(shift.z));
        }
        let contact = held.apply(self.gripped, self.gripped_depth);
        // It arrives and leaves at speed, so that no frame is almost a touch.
        let away = ((self.grip[0] - time) / self.grip[0]).max((time - self.grip[1]) / RETREAT);
        let away = 1.0 - (1.0 - away.clamp(0.0, 1.0)).powi(2);
        contact + lifting(contact, self.grasper_port) * (STANDOFF * away)
    }

    fn hook_tip(&self, time: f32) -> Point {
        let [starts, arrives] = self.hook_entry;
        let tip = self.hover[0].lerp(&self.hover[1], smoothstep(arrives - 0.05, 1.05, time));
        let outside = 1.0 - smoothstep(starts - 0.04, arrives, time);
        tip + (self.hook_port - tip).normalize() * (HOOK_TRAVEL * outside)
    }
}

/// The way in which a tip leaves the tissue at `contact`: toward its port and the camera.
fn lifting(contact: Point, port: Point) -> Point {
    ((port - contact).normalize() + contact.normalize() * -0.8).normalize()
}
