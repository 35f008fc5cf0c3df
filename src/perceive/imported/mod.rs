//! Masks, tracks and depth that other programs made.
