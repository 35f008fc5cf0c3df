//! The grasper and the hook, built from rods: cylinders of constant width with round ends.

use super::Body;
use super::noise::Noise;
use super::vector::{Point, along, cross, dot, length, minus, mix, smoothstep, times, unit};
use crate::geometry::Pose;

/// A 5 mm shaft in a scene about 62 mm deep.
pub(super) const SHAFT_RADIUS: f32 = 0.02;
/// Long enough for a shaft's far end never to come into view.
const SHAFT_LENGTH: f32 = 0.6;
pub(super) const JAW_LENGTH: f32 = 0.07;
/// From the end of the shaft's insulation to the tip.
const WRIST_LENGTH: f32 = 0.13;
pub(super) const WIRE_RADIUS: f32 = 0.005;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Material {
    Insulation,
    Steel,
    Ceramic,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Rod {
    pub body: Body,
    /// The centre of the end nearer to the tip.
    pub start: Point,
    /// The rod's own axes: along it, and two across it. They turn with it.
    axes: [Point; 3],
    length: f32,
    pub radius: f32,
    material: Material,
}

impl Rod {
    fn new(body: Body, [start, end]: [Point; 2], radius: f32, material: Material) -> Self {
        let lengthwise = unit(minus(end, start));
        let sideways = across(lengthwise);
        let axes = [lengthwise, sideways, cross(lengthwise, sideways)];
        Self { body, start, axes, length: length(minus(end, start)), radius, material }
    }

    /// The same rod in other axes.
    pub(super) fn moved(&self, pose: &Pose) -> Self {
        let origin = pose.apply([0.0; 3]);
        let axes = self.axes.map(|axis| minus(pose.apply(axis), origin));
        Self { start: pose.apply(self.start), axes, ..*self }
    }

    pub(super) fn end(&self) -> Point {
        along(self.start, self.axes[0], self.length)
    }

    /// The point of its surface that reaches farthest toward the tip.
    pub(super) fn point(&self) -> Point {
        along(self.start, self.axes[0], -self.radius)
    }

    /// `point` in the rod's own axes.
    #[inline]
    pub(super) fn local(&self, point: Point) -> Point {
        let offset = minus(point, self.start);
        [dot(offset, self.axes[0]), dot(offset, self.axes[1]), dot(offset, self.axes[2])]
    }

    pub(super) fn global(&self, local: Point) -> Point {
        (0..3).fold(self.start, |sum, axis| along(sum, self.axes[axis], local[axis]))
    }

    /// The multiple of `ray`, which leaves the origin, at which it first meets the rod.
    #[inline]
    pub(super) fn hit(&self, ray: Point) -> Option<f32> {
        let [lengthwise, first, second] = self.axes;
        let origin =
            [-dot(self.start, lengthwise), -dot(self.start, first), -dot(self.start, second)];
        let way = [dot(ray, lengthwise), dot(ray, first), dot(ray, second)];
        let meet_ball = |origin: Point, way: Point| {
            let closest = -dot(origin, way) / dot(way, way);
            let miss = along(origin, way, closest);
            let room = self.radius * self.radius - dot(miss, miss);
            (room >= 0.0).then(|| closest - (room / dot(way, way)).sqrt())
        };
        // Seen along its axis, the endless cylinder is a ball.
        let on_cylinder = meet_ball([0.0, origin[1], origin[2]], [0.0, way[1], way[2]])?;
        let position = origin[0] + way[0] * on_cylinder;
        let nearest = position.clamp(0.0, self.length);
        let distance = if nearest == position {
            on_cylinder
        } else {
            meet_ball([origin[0] - nearest, origin[1], origin[2]], way)?
        };
        (distance > 0.0).then_some(distance)
    }

    /// The colour at a point of the surface, lit from the origin.
    pub(super) fn colour(&self, point: Point, light: f32) -> [f32; 3] {
        let local = self.local(point);
        let on_axis = along(self.start, self.axes[0], local[0].clamp(0.0, self.length));
        let facing = -dot(minus(point, on_axis), point) / (self.radius * length(point));
        let noise = Noise(self.body as u32);
        let at = [local[0], local[1] + 0.5 * local[2]];
        let scuffs = noise.cloudy(at, 70.0);
        let (colour, gloss) = match self.material {
            Material::Insulation => {
                let ring = 1.0 - smoothstep(0.002, 0.004, (local[0] % 0.07 - 0.03).abs());
                (mix([0.20, 0.20, 0.23], [0.42, 0.42, 0.45], 0.6 * ring), 0.22)
            }
            Material::Steel => {
                let teeth = 0.9 + 0.1 * (local[0] * 520.0).sin();
                let stain = smoothstep(0.1, 0.7, noise.other(1).smooth(at, 45.0));
                (times(mix([0.58, 0.58, 0.62], [0.50, 0.30, 0.27], 0.6 * stain), teeth), 0.5)
            }
            Material::Ceramic => ([0.80, 0.77, 0.70], 0.15),
        };
        let lit = light * (0.3 + 0.7 * facing.max(0.0)) * (1.0 + 0.2 * scuffs);
        // A streak along the line that faces the light most.
        let toward = minus(point, times(self.axes[0], dot(point, self.axes[0])));
        let streak = (facing * length(point) / length(toward)).clamp(0.0, 1.0).powi(24);
        colour.map(|channel| channel * lit + gloss * streak * (0.8 + 0.5 * scuffs))
    }
}

/// A unit vector across `direction` that lies in the picture's plane.
fn across(direction: Point) -> Point {
    unit(cross(direction, [0.0, 0.0, 1.0]))
}

/// A grasper whose closed jaws end at `tip` while it is straight. `opening` is each jaw's angle,
/// and `bend` that of a wrist at the shaft's end, in radians.
pub(super) fn grasper(tip: Point, port: Point, opening: f32, bend: f32) -> [Rod; 4] {
    let shaft = unit(minus(port, tip));
    let wrist = along(tip, shaft, WRIST_LENGTH);
    let back = along(times(shaft, bend.cos()), across(shaft), bend.sin());
    let tip = along(tip, minus(shaft, back), WRIST_LENGTH);
    let rod = |ends, radius, material| Rod::new(Body::Grasper, ends, radius, material);
    let jaw = |side: f32| {
        let root = along(along(tip, back, JAW_LENGTH), across(back), side * 0.006);
        let end = along(root, back, -JAW_LENGTH * opening.cos());
        let end = along(end, across(back), side * JAW_LENGTH * opening.sin());
        rod([end, root], 0.008, Material::Steel)
    };
    let handle = along(along(tip, minus(back, shaft), WRIST_LENGTH), shaft, SHAFT_LENGTH);
    [
        jaw(-1.0),
        jaw(1.0),
        rod([along(tip, back, JAW_LENGTH + 0.008), wrist], 0.017, Material::Steel),
        rod([wrist, handle], SHAFT_RADIUS, Material::Insulation),
    ]
}

/// The grasper that has `tip` midway between its jaws' ends.
pub(super) fn grasper_to(tip: Point, port: Point, opening: f32, bend: f32) -> [Rod; 4] {
    let mut aim = tip;
    for _ in 0..12 {
        let [left, right, ..] = grasper(aim, port, opening, bend);
        aim = along(aim, minus(tip, mix(left.point(), right.point(), 0.5)), 0.7);
    }
    grasper(aim, port, opening, bend)
}

/// An L-hook whose wire bends at `tip`.
pub(super) fn hook(tip: Point, port: Point) -> [Rod; 4] {
    let back = unit(minus(port, tip));
    let behind = |distance| along(tip, back, distance);
    let rod = |ends, radius, material| Rod::new(Body::Hook, ends, radius, material);
    let upward = -0.022 * across(back)[1].signum();
    [
        rod([along(tip, across(back), upward), tip], WIRE_RADIUS, Material::Steel),
        rod([tip, behind(0.05)], WIRE_RADIUS, Material::Steel),
        rod([behind(0.055), behind(0.1)], 0.014, Material::Ceramic),
        rod([behind(0.1), behind(SHAFT_LENGTH)], SHAFT_RADIUS, Material::Insulation),
    ]
}
