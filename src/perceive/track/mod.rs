//! Point tracks from frames.
