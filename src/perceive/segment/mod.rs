//! Object masks from frames.
