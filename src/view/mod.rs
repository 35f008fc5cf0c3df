//! Rerun recordings and exports.
