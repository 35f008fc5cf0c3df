//! From one window's masks, tracks and depth to its 4D points.
