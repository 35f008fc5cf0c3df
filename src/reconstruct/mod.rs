//! The pipeline from video to scene, window by window.

pub(crate) mod cloud;
