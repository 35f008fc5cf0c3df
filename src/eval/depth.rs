//! Scores depth against ground truth.
