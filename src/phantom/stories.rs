//! The stories beside the grip: what each instrument does, as key poses drawn by seed.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Story;
use super::blend::{mix, smoothstep};
use super::tissue::{Anatomy, Place};
use crate::geometry::Point;

/// What one instrument does at one moment.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Action {
    /// The tissue that its tip is at or above.
    pub place: Place,
    /// How far the tip is from there. Below 0 it presses the tissue in by that much.
    pub height: f32,
    /// How far it has dragged that tissue.
    pub drag: Point,
    /// Each jaw's angle, and the wrist's, in radians.
    pub opening: f32,
    pub bend: f32,
    /// How far it is drawn back along its shaft.
    pub withdrawn: f32,
}

/// Key actions in order, each with its time as a share of one pass.
#[derive(Debug, Clone)]
pub(super) struct Part {
    keys: Vec<(f32, Action)>,
    /// Whether it holds tissue, which moves more of it than pressing does.
    pub grips: bool,
}

/// Far enough along the shaft to be outside the picture, but not past the port.
const OUT_OF_VIEW: f32 = 0.3;

impl Part {
    fn new(place: Place, height: f32) -> Self {
        Self { keys: vec![(0.0, Action { place, height, ..Action::default() })], grips: false }
    }

    /// Adds a key `duration` after the last one, which differs from it by `change`.
    fn then(&mut self, duration: f32, change: impl FnOnce(&mut Action)) {
        let (time, mut action) = self.keys[self.keys.len() - 1];
        change(&mut action);
        self.keys.push((time + duration, action));
    }

    fn wait(&mut self, duration: f32) {
        self.then(duration, |_| ());
    }

    pub(super) fn at(&self, time: f32) -> Action {
        let next = self.keys.partition_point(|key| key.0 <= time).min(self.keys.len() - 1);
        let ((start, from), (end, to)) = (self.keys[next.saturating_sub(1)], self.keys[next]);
        let share = if end > start { smoothstep(start, end, time) } else { 1.0 };
        let numbers = |key: Action| [key.height, key.opening, key.bend, key.withdrawn];
        let [height, opening, bend, withdrawn] = mix(numbers(from), numbers(to), share);
        let (place, drag) = (mix(from.place, to.place, share), from.drag.lerp(&to.drag, share));
        Action { place, height, drag, opening, bend, withdrawn }
    }
}

/// Draws the parts of one story.
struct Author {
    random: ChaCha8Rng,
    anatomy: Anatomy,
}

/// The grasper's part and the hook's.
pub(super) fn parts(story: Story, seed: u64, anatomy: Anatomy) -> [Part; 2] {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    random.set_stream(6);
    let mut author = Author { random, anatomy };
    let (site, side) = (author.near(anatomy.gallbladder, 0.06), anatomy.side);
    let mut away = Part::new([0.0; 2], 0.1);
    away.keys[0].1.withdrawn = 2.0 * OUT_OF_VIEW;
    let swapped = author.random.random_bool(0.5);
    let either = |part: Part| if swapped { [away.clone(), part] } else { [part, away.clone()] };
    match story {
        Story::Taps => either(author.taps(site)),
        Story::Hover => either(author.hover(site)),
        Story::Glide => either(author.glide(site)),
        Story::Dissection => {
            let fundus = [0, 1].map(|axis| site[axis] + 0.25 * anatomy.fundus[axis]);
            [author.retraction(fundus), author.dissection([site[0] - 0.1 * side, site[1] + 0.1])]
        }
        Story::OpenJaws => [author.open_jaws(site), away],
        Story::Crossing => {
            let mut hook = Part::new([site[0] - 0.2 * side, site[1] - 0.2], 0.13);
            hook.then(0.45, |to| to.place = [site[0] + 0.4 * side, site[1] - 0.1]);
            hook.then(0.45, |to| to.place = [site[0] + 0.1 * side, site[1] + 0.2]);
            [author.grip(site, 0.0), hook]
        }
        Story::Behind => {
            let mut hook = Part::new([site[0] + 0.38 * side, site[1] - 0.06], 0.14);
            hook.then(1.0, |to| to.place[1] += 0.08);
            [author.grip(site, 0.0), hook]
        }
        Story::Wrist => {
            let bend = author.signed(0.5, 0.9);
            [author.grip(site, bend), away]
        }
        _ => [author.leaving(site), away],
    }
}

impl Author {
    fn between(&mut self, low: f32, high: f32) -> f32 {
        self.random.random_range(low..high)
    }

    fn signed(&mut self, low: f32, high: f32) -> f32 {
        self.between(low, high) * if self.random.random_bool(0.5) { 1.0 } else { -1.0 }
    }

    fn near(&mut self, place: Place, reach: f32) -> Place {
        place.map(|at| at + self.between(-reach, reach))
    }

    fn hovering_height(&mut self) -> f32 {
        self.between(0.05, 0.1)
    }

    fn pull(&mut self, low: f32, high: f32) -> Point {
        Point::new(self.signed(low, high), self.signed(low, high), -self.between(0.0, high))
    }

    fn taps(&mut self, site: Place) -> Part {
        let mut part = Part::new(site, self.hovering_height());
        part.wait(self.between(0.0, 0.08));
        for _ in 0..3 {
            let (press, lift) = (self.between(0.015, 0.03), self.hovering_height());
            let next = self.near(site, 0.12);
            part.then(0.09, |to| to.height = -press);
            part.wait(self.between(0.02, 0.07));
            part.then(0.09, |to| to.height = lift);
            part.then(self.between(0.06, 0.1), |to| to.place = next);
        }
        part
    }

    /// It comes to a halt above the tissue, and keeps still there.
    fn hover(&mut self, site: Place) -> Part {
        let (start, height) = (self.near(site, 0.2), self.hovering_height());
        let mut part = Part::new(start, height + self.between(0.0, 0.04));
        part.then(self.between(0.1, 0.4), |to| (to.place, to.height) = (site, height));
        part
    }

    fn glide(&mut self, site: Place) -> Part {
        let way = [self.signed(0.04, 0.1), self.signed(0.08, 0.16)];
        let press = self.between(0.012, 0.02);
        let mut part = Part::new([site[0] - way[0], site[1] - way[1]], self.hovering_height());
        part.wait(self.between(0.02, 0.15));
        part.then(0.12, |to| to.height = -press);
        // Friction takes the tissue a little way along.
        for sign in [1.0, -1.0] {
            part.then(self.between(0.2, 0.3), |to| {
                to.place = [0, 1].map(|axis| site[axis] + sign * way[axis]);
                to.drag = Point::new(way[0], way[1], 0.0) * (0.08 * sign);
            });
        }
        part.then(0.12, |to| (to.height, to.drag) = (0.08, Point::zeros()));
        part
    }

    /// It holds the tissue from before the first frame, and draws it slowly aside.
    fn retraction(&mut self, site: Place) -> Part {
        let mut part = Part { grips: true, ..Part::new(site, 0.0) };
        let [x, y] = self.anatomy.fundus;
        let length = self.between(0.02, 0.04);
        part.then(1.0, |to| to.drag = Point::new(x, y, -0.5) * length);
        part
    }

    /// In short spells it hooks in and pulls, until the tissue gives and springs back.
    fn dissection(&mut self, site: Place) -> Part {
        let mut part = Part::new(site, self.between(0.03, 0.06));
        part.wait(self.between(0.0, 0.06));
        for _ in 0..3 {
            let (next, pull) = (self.near(site, 0.05), self.pull(0.012, 0.025));
            let lift = self.between(0.03, 0.06);
            part.then(0.08, |to| (to.place, to.height) = (next, -0.008));
            part.then(self.between(0.1, 0.16), |to| to.drag = pull);
            part.then(0.04, |to| {
                to.place = [0, 1].map(|axis| next[axis] + 2.5 * pull[axis]);
                (to.height, to.drag) = (lift, Point::zeros());
            });
            part.wait(self.between(0.03, 0.08));
        }
        part
    }

    /// The jaws open and shut in the air, and then push the tissue aside while open.
    fn open_jaws(&mut self, site: Place) -> Part {
        let (wide, push) = (self.between(0.3, 0.5), self.pull(0.015, 0.03));
        let mut part = Part::new(self.near(site, 0.1), self.hovering_height());
        for opening in [wide, 0.0, wide] {
            part.then(self.between(0.08, 0.12), |to| to.opening = opening);
        }
        part.then(0.12, |to| (to.place, to.height) = (site, -0.012));
        part.then(self.between(0.2, 0.3), |to| to.drag = Point::new(push.x, push.y, 0.0));
        part.then(0.12, |to| (to.height, to.drag) = (0.08, Point::zeros()));
        part
    }

    /// It grips, pulls and lets go, with its wrist bent by up to `bend`.
    fn grip(&mut self, site: Place, bend: f32) -> Part {
        let pull = self.pull(0.02, 0.04);
        let mut part = Part { grips: true, ..Part::new(self.near(site, 0.1), 0.09) };
        part.then(self.between(0.05, 0.15), |to| (to.opening, to.bend) = (0.35, -bend));
        part.then(0.14, |to| (to.place, to.height, to.bend) = (site, -0.004, bend));
        part.then(0.05, |to| to.opening = 0.0);
        part.then(self.between(0.2, 0.3), |to| (to.drag, to.bend) = (pull, 0.3 * bend));
        part.then(0.12, |to| to.drag = pull * 0.3);
        part.then(0.12, |to| (to.height, to.drag, to.opening) = (0.09, Point::zeros(), 0.3));
        part
    }

    /// It lets go of what it holds, leaves the picture, and comes back without touching.
    fn leaving(&mut self, site: Place) -> Part {
        let (pull, back) = (self.pull(0.02, 0.04), self.near(site, 0.15));
        let mut part = Part { grips: true, ..Part::new(site, -0.004) };
        part.then(self.between(0.15, 0.25), |to| to.drag = pull);
        part.then(0.08, |to| (to.height, to.drag) = (0.06, Point::zeros()));
        part.then(0.18, |to| to.withdrawn = OUT_OF_VIEW);
        part.then(self.between(0.05, 0.15), |to| to.place = back);
        part.then(0.22, |to| to.withdrawn = 0.0);
        part
    }
}
