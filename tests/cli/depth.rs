//! Tests of depth.
