//! Measurements that several tools share.

mod body;
mod camera_motion;
mod motion;
mod noise;
mod observation;
mod patch;
mod tip_motion;

pub(super) use body::{Body, depth_of, in_camera_axes};
pub(crate) use camera_motion::CAMERA;
pub(super) use motion::{Motion, Step};
pub(super) use noise::Noise;
pub(super) use observation::Observation;
pub(super) use patch::{Anchor, GRIP_RADIUS, Patch, nearest_in_picture};

pub(super) use crate::geometry::{Pixel as Vec2, Point as Vec3};
