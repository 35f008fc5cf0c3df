//! One window's points, sorted by object and coloured for the viewer.

use std::sync::Arc;

use image::RgbImage;
use re_sdk_types::archetypes::Points3D;
use re_sdk_types::components::{PointShading, ValueRange};

use super::landmark::Landmark;
use super::recording::rerun_colour;
use crate::Result;
use crate::draw::Colour;
use crate::geometry::stats::quantile;
use crate::geometry::{Camera, Grid, Scaling, Size, Timestep};
use crate::scene::Window;
use crate::tools::Toolbox;

/// A point's radius in input pixels at the usual density: just enough to close the surface.
const POINT_RADIUS_PX: f32 = 2.3;
/// Trails and names are drawn this share of the way to the scope, or the cloud would bury them.
const LIFT: f32 = 0.025;

/// What the scope saw at one timestep.
pub(crate) struct Sight<'a> {
    pub timestep: Timestep,
    pub camera: &'a Camera,
    pub image: &'a RgbImage,
    pub labels: &'a Grid<u16>,
}

pub(super) struct WindowView {
    pub window: Arc<Window>,
    pub objects: Vec<ObjectView>,
    pub unlabelled: Vec<usize>,
    /// Fixed over the window, so that the colours of the depth picture do not pump.
    pub depth_range: ValueRange,
    point_radius_px: f32,
}

pub(super) struct ObjectView {
    pub points: Vec<usize>,
    /// Where its label and trail go at each timestep of the window; `None` while that is unknown.
    pub anchors: Vec<Option<[f32; 3]>>,
}

impl WindowView {
    pub(super) fn new(toolbox: &Toolbox, index: usize) -> Result<Self> {
        let scene = toolbox.scene();
        let window = scene.window(index)?;
        let lifted = |(anchor, camera): (Option<[f32; 3]>, &Camera)| {
            let pose = camera.camera_from_world;
            Some(pose.apply_inverse(pose.apply(anchor?).map(|along| along * (1.0 - LIFT))))
        };
        let landmarks = Landmark::all(toolbox, window.span)?.into_iter().enumerate();
        let objects = landmarks.map(|(id, landmark)| ObjectView {
            points: window.points_of(id).collect(),
            anchors: landmark.positions.into_iter().zip(&window.cameras).map(lifted).collect(),
        });
        let instances = window.cloud.instance.iter().enumerate();
        let unlabelled = instances.filter(|(_, id)| **id < 0).map(|(point, _)| point).collect();
        let depths = window.span.timesteps().zip(&window.cameras).flat_map(|(at, camera)| {
            let sample = window.positions(at).iter().step_by(53);
            sample.map(|point| camera.camera_from_world.apply(*point)[2])
        });
        let [near, far] =
            [0.005, 0.995].map(|share| quantile(depths.clone(), share).unwrap_or(0.0));
        let Size { width: input, .. } = scene.size();
        let spacing_px =
            (scene.content().size().area() as f32 / window.points().max(1) as f32).sqrt();
        let working_px = input as f32 / scene.scaling().working.width as f32;
        Ok(Self {
            objects: objects.collect(),
            unlabelled,

            depth_range: ValueRange::new(near.into(), far.into()),
            point_radius_px: (POINT_RADIUS_PX * working_px).max(0.7 * spacing_px.min(8.0)),
            window,
        })
    }

    /// Those of the points that have a position, each as large as the pixels it stands for.
    pub(super) fn points(&self, points: &[usize], sight: &Sight) -> Points3D {
        let (positions, camera) = (self.window.positions(sight.timestep), sight.camera);
        let colour = |point: usize| sight.colour(&self.window, point);
        let present = || points.iter().filter(|&&point| positions[point][0].is_finite());
        let radius_at_unit_depth = self.point_radius_px / camera.intrinsics.fx;
        let radius = |point: usize| {
            camera.camera_from_world.apply(positions[point])[2].abs() * radius_at_unit_depth
        };
        Points3D::new(present().map(|&point| positions[point]))
            .with_colors(present().map(|&point| rerun_colour(colour(point))))
            .with_radii(present().map(|&point| radius(point)))
            .with_point_shading(PointShading::Flat)
    }
}

impl Sight<'_> {
    /// The colour that the frame shows for a point, unless something else covers it. Points come
    /// from several frames under a moving light, so their own colours would speckle.
    pub(crate) fn colour(&self, window: &Window, point: usize) -> Colour {
        let seen = || {
            let pixel = self.camera.project(window.positions(self.timestep)[point])?;
            let scaling = Scaling { input: Size::of(self.image), working: self.labels.size() };
            let (x, y) = scaling.input.pixel_at(pixel)?;
            let label = self.labels.nearest(scaling.to_working(pixel))?;
            let is_own = i32::from(label) == window.cloud.instance[point] + 1;
            (is_own && window.observed(self.timestep)[point])
                .then(|| self.image[(x as u32, y as u32)].0)
        };
        seen().unwrap_or(window.cloud.colour[point])
    }
}
