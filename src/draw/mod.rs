//! Masks, marks, arrows and timelines on images.
