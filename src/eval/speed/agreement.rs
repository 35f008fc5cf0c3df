//! Whether lap4d and `baseline.py` computed the same thing.

use std::path::Path;

use serde_json::Value;

use super::results::Checks;
use crate::Result;
use crate::media::npz::NpzReader;

/// In a scene 0.5 deep.
const TOLERANCE: f32 = 2e-4;

fn read(file: &Path, name: &str) -> Result<Vec<f32>> {
    NpzReader::open(file)?.array(name)?.read_all()
}

/// In per cent. Lists of different lengths do not agree at all.
fn within(tolerance: f32, ours: &[f32], theirs: &[f32]) -> f64 {
    let close = ours.iter().zip(theirs).filter(|(a, b)| (*a - *b).abs() <= tolerance).count();
    if ours.len() == theirs.len() { 100.0 * close as f64 / ours.len().max(1) as f64 } else { 0.0 }
}

pub(super) fn of_points(ours: &Path, theirs: &Path) -> Result<Checks> {
    let share = |name, tolerance| -> Result<f64> {
        Ok(within(tolerance, &read(ours, name)?, &read(theirs, name)?))
    };
    Ok(Checks::from([
        ("coordinates_within_2e-4_percent", share("positions", TOLERANCE)?),
        ("same_instance_percent", share("instance", 0.0)?),
    ]))
}

/// `graph` is what that tool printed.
pub(super) fn of_distances(graph: &str, theirs: &Path) -> Result<Checks> {
    let graph: Value = serde_json::from_str(graph).unwrap_or_default();
    let edges = graph["edges"].as_array().into_iter().flatten();
    let distances = edges.filter_map(|edge| edge["distances"].as_array());
    // The script does not list an object that has no points.
    let distances = distances.filter(|series| !series.iter().all(Value::is_null)).flatten();
    let ours: Vec<f32> = distances.map(|value| value.as_f64().unwrap_or(f64::NAN) as f32).collect();
    let share = within(TOLERANCE, &ours, &read(theirs, "pair_distances")?);
    Ok(Checks::from([("distances_within_2e-4_percent", share)]))
}
