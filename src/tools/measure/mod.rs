//! Measurements that several tools share.

mod body;
mod gaze;
mod motion;
mod noise;
mod patch;
mod sighting;
mod stroke;

pub(super) use body::{Body, depth_of, in_camera_axes};
pub(crate) use gaze::CAMERA;
pub(super) use motion::{Motion, Step};
pub(super) use noise::Noise;
pub(super) use patch::{Anchor, GRIP_RADIUS, Patch, nearest_in_picture};
pub(super) use sighting::Sighting;

pub(super) use crate::geometry::{Pixel as Vec2, Point as Vec3};
