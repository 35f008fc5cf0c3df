//! The grasper and the hook, built from rods: cylinders of constant width with round ends.

use super::Body;
use super::blend::{mix, shaded, smoothstep};
use super::noise::Noise;
use crate::geometry::{Point, Pose};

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
        let lengthwise = (end - start).normalize();
        let sideways = across(lengthwise);
        let axes = [lengthwise, sideways, lengthwise.cross(&sideways)];
        Self { body, start, axes, length: (end - start).norm(), radius, material }
    }

    /// The same rod in other axes.
    pub(super) fn moved(&self, pose: &Pose) -> Self {
        let origin = pose.moved(Point::zeros());
        let axes = self.axes.map(|axis| pose.moved(axis) - origin);
        Self { start: pose.moved(self.start), axes, ..*self }
    }

    pub(super) fn end(&self) -> Point {
        self.start + self.axes[0] * self.length
    }

    /// The point of its surface that reaches farthest toward the tip.
    pub(super) fn point(&self) -> Point {
        self.start + self.axes[0] * -self.radius
    }

    /// `point` in the rod's own axes.
    #[inline]
    pub(super) fn local(&self, point: Point) -> Point {
        let offset = point - self.start;
        self.axes.map(|axis| offset.dot(&axis)).into()
    }

    pub(super) fn global(&self, local: Point) -> Point {
        (0..3).fold(self.start, |sum, axis| sum + self.axes[axis] * local[axis])
    }

    /// The multiple of `ray`, which leaves the origin, at which it first meets the rod.
    #[inline]
    pub(super) fn hit(&self, ray: Point) -> Option<f32> {
        let [lengthwise, first, second] = self.axes;
        let origin =
            [-self.start.dot(&lengthwise), -self.start.dot(&first), -self.start.dot(&second)];
        let way = [ray.dot(&lengthwise), ray.dot(&first), ray.dot(&second)];
        let meet_ball = |origin: Point, way: Point| {
            let closest = -origin.dot(&way) / way.dot(&way);
            let miss = origin + way * closest;
            let room = self.radius * self.radius - miss.dot(&miss);
            (room >= 0.0).then(|| closest - (room / way.dot(&way)).sqrt())
        };
        // Seen along its axis, the endless cylinder is a ball.
        let on_cylinder =
            meet_ball(Point::new(0.0, origin[1], origin[2]), Point::new(0.0, way[1], way[2]))?;
        let position = origin[0] + way[0] * on_cylinder;
        let nearest = position.clamp(0.0, self.length);
        let distance = if nearest == position {
            on_cylinder
        } else {
            meet_ball(Point::new(origin[0] - nearest, origin[1], origin[2]), way.into())?
        };
        (distance > 0.0).then_some(distance)
    }

    /// The colour at a point of the surface, lit from the origin.
    pub(super) fn colour(&self, point: Point, light: f32) -> [f32; 3] {
        let local = self.local(point);
        let on_axis = self.start + self.axes[0] * local[0].clamp(0.0, self.length);
        let facing = -(point - on_axis).dot(&point) / (self.radius * point.norm());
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
                (shaded(mix([0.58, 0.58, 0.62], [0.50, 0.30, 0.27], 0.6 * stain), teeth), 0.5)
            }
            Material::Ceramic => ([0.80, 0.77, 0.70], 0.15),
        };
        let lit = light * (0.3 + 0.7 * facing.max(0.0)) * (1.0 + 0.2 * scuffs);
        // A streak along the line that faces the light most.
        let toward = point - self.axes[0] * point.dot(&self.axes[0]);
        let streak = (facing * point.norm() / toward.norm()).clamp(0.0, 1.0).powi(24);
        colour.map(|channel| channel * lit + gloss * streak * (0.8 + 0.5 * scuffs))
    }
}

/// A unit vector across `direction` that lies in the picture's plane.
fn across(direction: Point) -> Point {
    direction.cross(&Point::z()).normalize()
}

/// A grasper whose closed jaws end at `tip` while it is straight. `opening` is each jaw's angle,
/// and `bend` that of a wrist at the shaft's end, in radians.
pub(super) fn grasper(tip: Point, port: Point, opening: f32, bend: f32) -> [Rod; 4] {
    let shaft = (port - tip).normalize();
    let wrist = tip + shaft * WRIST_LENGTH;
    let back = shaft * bend.cos() + across(shaft) * bend.sin();
    let tip = tip + (shaft - back) * WRIST_LENGTH;
    let rod = |ends, radius, material| Rod::new(Body::Grasper, ends, radius, material);
    let jaw = |side: f32| {
        let root = tip + back * JAW_LENGTH + across(back) * (side * 0.006);
        let end = root + back * (-JAW_LENGTH * opening.cos());
        let end = end + across(back) * (side * JAW_LENGTH * opening.sin());
        rod([end, root], 0.008, Material::Steel)
    };
    let handle = tip + (back - shaft) * WRIST_LENGTH + shaft * SHAFT_LENGTH;
    [
        jaw(-1.0),
        jaw(1.0),
        rod([tip + back * (JAW_LENGTH + 0.008), wrist], 0.017, Material::Steel),
        rod([wrist, handle], SHAFT_RADIUS, Material::Insulation),
    ]
}

/// The grasper that has `tip` midway between its jaws' ends.
pub(super) fn grasper_to(tip: Point, port: Point, opening: f32, bend: f32) -> [Rod; 4] {
    let mut aim = tip;
    for _ in 0..12 {
        let [left, right, ..] = grasper(aim, port, opening, bend);
        aim += (tip - left.point().lerp(&right.point(), 0.5)) * 0.7;
    }
    grasper(aim, port, opening, bend)
}

/// An L-hook whose wire bends at `tip`.
pub(super) fn hook(tip: Point, port: Point) -> [Rod; 4] {
    let back = (port - tip).normalize();
    let behind = |distance| tip + back * distance;
    let rod = |ends, radius, material| Rod::new(Body::Hook, ends, radius, material);
    let upward = -0.022 * across(back)[1].signum();
    [
        rod([tip + across(back) * upward, tip], WIRE_RADIUS, Material::Steel),
        rod([tip, behind(0.05)], WIRE_RADIUS, Material::Steel),
        rod([behind(0.055), behind(0.1)], 0.014, Material::Ceramic),
        rod([behind(0.1), behind(SHAFT_LENGTH)], SHAFT_RADIUS, Material::Insulation),
    ]
}
