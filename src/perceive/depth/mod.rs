//! Depth and cameras from frames.
