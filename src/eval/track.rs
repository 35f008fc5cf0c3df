//! Scores tracks against ground truth.
