//! Results cut down to what a small language model can read.

use serde_json::{Map, Value, json};

/// A list up to this long is passed whole: six seconds of timesteps.
const LONGEST_LIST: usize = 40;
/// How many entries of a longer series are shown.
const SAMPLES: usize = 20;
const DIGITS: usize = 3;
/// The keys that hold one entry per timestep.
const SERIES: [&str; 16] = [
    "probabilities",
    "jaw_openings",
    "over",
    "distances",
    "scores",
    "positions",
    "pixels",
    "observed",
    "offsets",
    "gaps",
    "moving_together",
    "depths",
    "axes",
    "speeds",
    "velocities",
    "stretch",
];

pub(super) fn for_model(result: Value) -> Value {
    let first = result["range"][0].as_u64().unwrap_or(0) as usize;
    shortened(result, "", first)
}

fn shortened(value: Value, key: &str, first: usize) -> Value {
    match value {
        // Seconds need their fraction however late in the video they are.
        Value::Number(_) if key == "start" || key == "end" => value,
        Value::Number(number) if number.is_f64() => rounded(number.as_f64().unwrap_or(0.0)),
        Value::Object(fields) => Value::Object(
            fields.into_iter().map(|(key, v)| (key.clone(), shortened(v, &key, first))).collect(),
        ),
        Value::Array(items) if items.len() > LONGEST_LIST && SERIES.contains(&key) => {
            shortened(summarised(&items, first), "", first)
        }
        Value::Array(mut items) if items.len() > LONGEST_LIST && key != "objects" => {
            let count = items.len();
            items.truncate(LONGEST_LIST);
            let note = "only the first are listed; give a range for the rest";
            json!({"count": count, "first": shortened(items.into(), "", first), "note": note})
        }
        Value::Array(items) => items.into_iter().map(|item| shortened(item, "", first)).collect(),
        other => other,
    }
}

fn rounded(real: f64) -> Value {
    if real.abs() >= 100.0 {
        return json!(real.round() as i64);
    }
    json!(format!("{real:.*e}", DIGITS - 1).parse().unwrap_or(real))
}

fn summarised(series: &[Value], first: usize) -> Value {
    let entries = || (first..).zip(series);
    let samples: Map<String, Value> = entries()
        .step_by(series.len().div_ceil(SAMPLES))
        .map(|(timestep, entry)| (timestep.to_string(), entry.clone()))
        .collect();
    let mut summary = json!({
        "note": format!("summarised; give a range of up to {LONGEST_LIST} timesteps for every entry"),
        "unknown_timesteps": series.iter().filter(|entry| entry.is_null()).count(),
        "by_timestep": samples,
    });
    let numbers = || entries().filter_map(|(timestep, entry)| Some((timestep, entry.as_f64()?)));
    let order = |a: &(usize, f64), b: &(usize, f64)| a.1.total_cmp(&b.1);
    for (key, extreme) in [("min", numbers().min_by(order)), ("max", numbers().max_by(order))] {
        if let Some((timestep, value)) = extreme {
            summary[key] = json!({"timestep": timestep, "value": value});
        }
    }
    summary
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_series_are_only_rounded() {
        let result = json!({"range": [0, 2], "gaps": [0.000123456, null, 1234.56], "end": 1234.56});
        let expected = json!({"range": [0, 2], "gaps": [0.000123, null, 1235], "end": 1234.56});
        assert_eq!(for_model(result), expected);
    }

    #[test]
    fn an_hour_of_timesteps_stays_small_and_keeps_its_extremes() {
        let mut distances = vec![json!(0.5); 22_500];
        (distances[12_345], distances[7]) = (json!(0.01), Value::Null);
        let ranges = vec![[1, 2]; 300];
        let short =
            for_model(json!({"range": [100, 22_599], "distances": distances, "ranges": ranges}));
        assert_eq!(short["distances"]["min"], json!({"timestep": 12_445, "value": 0.01}));
        assert_eq!(short["distances"]["unknown_timesteps"], 1);
        assert_eq!(short["ranges"]["count"], 300);
        assert!(short.to_string().len() < 1000);
    }
}
