//! The phantom's exact answers: where each spot is at every frame, and what happens when.

use serde::Serialize;

use super::instruments::{JAW_LENGTH, SHAFT_RADIUS, WIRE_RADIUS};
use super::tissue::Place;
use super::{Body, Phantom};
use crate::geometry::{Point, stats::median};

/// One bit of surface, which keeps its identity as it moves.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Spot {
    pub body: Body,
    anchor: Anchor,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Anchor {
    Tissue(Place),
    Rod { index: usize, local: Point },
}

/// The grip story's first pass. Ranges are frames with both ends included; series have one entry
/// per frame of that pass. Lengths are in the world's axes and follow the depth scale.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Truth {
    /// The median depth of the middle frame.
    pub scene_depth: f32,
    /// Horizontal, in degrees.
    pub field_of_view: f32,
    pub shaft_diameter: f32,
    /// When the grasper touches the gallbladder. It touches nothing else.
    pub grip: [usize; 2],
    /// When, within the grip, the grasper moves the gallbladder.
    pub pull: [usize; 2],
    /// How far the pull moves the gripped spot, breathing aside.
    pub pull_vector: [f32; 3],
    /// The signs of `pull_vector`.
    pub pull_direction: [i8; 3],
    /// The gripped spot of the gallbladder.
    pub contact_positions: Vec<[f32; 3]>,
    pub contact_pixels: Vec<[f32; 2]>,
    /// Where the closed jaws end.
    pub grasper_tips: Vec<[f32; 3]>,
    /// The distance from there to the tissue.
    pub grasper_gaps: Vec<f32>,
    /// The first frame that shows the hook, which then stays. It touches nothing.
    pub hook_enters: usize,
    /// When the hook hovers.
    pub hover: [usize; 2],
    /// The tissue behind the hook's tip in the middle of that.
    pub hovered: Body,
    /// The bend of the hook's wire.
    pub hook_tips: Vec<[f32; 3]>,
    /// The distance from the wire's surface there to the tissue.
    pub hook_gaps: Vec<f32>,
}

/// One instrument in one frame of any story.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct TrueTip {
    /// In the world: midway between the jaws' ends, or the bend of the wire.
    pub position: [f32; 3],
    /// `None` outside the picture.
    pub pixel: Option<[f32; 2]>,
    pub touches: Option<Body>,
    /// The gap between the jaws' ends over their length.
    pub jaw_opening: Option<f32>,
}

/// How much nearer than a spot another surface must be to hide it: above rounding, and the
/// thickness of nothing in the scene.
const HIDING_MARGIN: f32 = 1e-3;

impl Phantom {
    /// What `pixel` shows at `frame`.
    pub(crate) fn spot(&self, frame: usize, pixel: [f32; 2]) -> Spot {
        let (moment, ray) = (self.moment(frame), self.ray(pixel));
        let (place, on_tissue) = self.tissue_on(moment, ray, [ray[0], ray[1]]);
        match self.first_rod(frame, ray).filter(|&(_, depth)| depth < on_tissue[2]) {
            Some((index, depth)) => {
                let rod = &moment.rods[index];
                let local =
                    rod.local(moment.camera_from_world.apply_inverse((ray * depth).into()).into());
                Spot { body: rod.body, anchor: Anchor::Rod { index, local } }
            }
            None => Spot { body: self.tissue.body(place), anchor: Anchor::Tissue(place) },
        }
    }

    /// Where `spot` is in the world at `frame`, seen or not.
    pub(crate) fn position(&self, spot: &Spot, frame: usize) -> [f32; 3] {
        (self.unscaled_position(spot, frame) * self.options.depth_scale).into()
    }

    /// Where `spot` is in the picture at `frame`, and whether it can be seen there. A spot behind
    /// the camera gets a pixel far outside the picture.
    pub(crate) fn observe(&self, spot: &Spot, frame: usize) -> ([f32; 2], bool) {
        let moment = self.moment(frame);
        let [x, y, z] = moment.camera_from_world.apply(self.unscaled_position(spot, frame).into());
        let z = z.max(HIDING_MARGIN);
        let pixel = self.intrinsics.project([x, y, z]).unwrap_or([f32::NAN; 2]);
        let ray = self.ray(pixel);
        let hides = |depth: f32| depth < z - HIDING_MARGIN;
        let visible = self.size().pixel_at(pixel).is_some()
            && !self.first_rod(frame, ray).is_some_and(|(_, depth)| hides(depth))
            && !(spot.body.is_instrument()
                && hides(self.tissue_on(moment, ray, [ray[0], ray[1]]).1[2]));
        (pixel, visible)
    }

    pub(crate) fn tip(&self, instrument: Body, frame: usize) -> TrueTip {
        let (moment, is_hook) = (self.moment(frame), instrument == Body::Hook);
        let ends = [0, 1].map(|jaw| moment.rods[jaw].point());
        let tip = if is_hook { moment.hook_tip } else { ends[0].lerp(&ends[1], 0.5) };
        let position = (tip * self.options.depth_scale).into();
        let pixel = self.camera(frame).project(position);
        let gap = (ends[0] - ends[1]).norm();
        TrueTip {
            position,
            pixel: pixel.filter(|&pixel| self.size().pixel_at(pixel).is_some()),
            touches: moment.touched[usize::from(is_hook)].map(|place| self.tissue.body(place)),
            jaw_opening: (!is_hook).then_some(gap / JAW_LENGTH),
        }
    }

    pub(crate) fn truth(&self) -> Truth {
        let (script, scale) = (&self.script, self.options.depth_scale);
        let frames = 0..self.options.frames;
        let gripped = Spot { body: Body::Gallbladder, anchor: Anchor::Tissue(script.gripped) };
        let hover = [script.frame_at(script.hook_entry[1]), frames.end - 1];
        let hovering = self.moment(hover[0].midpoint(hover[1]));
        let hook_tip = hovering.camera_from_world.moved(hovering.hook_tip);
        let ray = hook_tip / hook_tip.z;
        let moments = || self.moments.iter();
        let gap = |tip, frame: usize| self.tissue.distance(tip, &self.moments[frame].deformation);
        let (depth, _) = self.maps(frames.end / 2);
        let half_width = self.size().width as f32 / 2.0;
        Truth {
            scene_depth: median(depth.values().iter().copied()).unwrap_or(scale),
            field_of_view: 2.0 * (half_width / self.intrinsics.fx).atan().to_degrees(),
            shaft_diameter: 2.0 * SHAFT_RADIUS * scale,
            grip: script.grip.map(|time| script.frame_at(time)),
            pull: script.pulling.map(|time| script.frame_at(time)),
            pull_vector: (script.pull * scale).into(),
            pull_direction: script.pull.map(|component| component.signum() as i8).into(),
            contact_positions: frames.clone().map(|frame| self.position(&gripped, frame)).collect(),
            contact_pixels: frames.clone().map(|frame| self.observe(&gripped, frame).0).collect(),
            grasper_tips: moments().map(|moment| (moment.grasper_tip * scale).into()).collect(),
            grasper_gaps: (moments().enumerate())
                .map(|(frame, moment)| gap(moment.grasper_tip, frame) * scale)
                .collect(),
            hook_enters: frames
                .clone()
                .find(|&frame| self.shows(Body::Hook, frame))
                .unwrap_or(hover[0]),
            hover,
            hovered: self.tissue.body(self.tissue_on(hovering, ray, [ray[0], ray[1]]).0),
            hook_tips: moments().map(|moment| (moment.hook_tip * scale).into()).collect(),
            hook_gaps: (moments().enumerate())
                .map(|(frame, moment)| (gap(moment.hook_tip, frame) - WIRE_RADIUS) * scale)
                .collect(),
        }
    }

    fn unscaled_position(&self, spot: &Spot, frame: usize) -> Point {
        let moment = self.moment(frame);
        match spot.anchor {
            Anchor::Tissue(place) => self.tissue.position(place, &moment.deformation),
            Anchor::Rod { index, local } => moment.rods[index].global(local),
        }
    }

    /// The nearest rod on `ray`, and its depth there.
    fn first_rod(&self, frame: usize, ray: Point) -> Option<(usize, f32)> {
        let rods = self.moment(frame).rods_in_camera.iter().enumerate();
        rods.filter_map(|(index, rod)| Some((index, rod.hit(ray)?)))
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }
}
