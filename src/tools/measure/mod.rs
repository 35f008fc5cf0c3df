//! Measurements that several tools share.

mod body;
mod motion;
mod noise;
mod patch;
mod sighting;
mod silhouette;
mod stroke;

pub(super) use body::{Body, depth_of, in_camera_axes};
pub(super) use motion::{Motion, Step};
pub(super) use noise::{Noise, jitter};
pub(super) use patch::{Anchor, GRIP_RADIUS, Patch, nearest_in_picture};
pub(super) use sighting::{Sighting, Sightings};
pub(super) use silhouette::SAMPLING;
pub(super) use stroke::{outline_step, tracked_step};

pub(super) type Vec2 = nalgebra::Vector2<f32>;
pub(super) type Vec3 = nalgebra::Vector3<f32>;
