//! Tests of reconstruct.
