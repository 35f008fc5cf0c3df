//! The study's page: one file that works offline. Everything in it is text that the template escapes.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde_json::{Value, json};

use super::case::Case;
use super::groups::{Column, rank_correlation};
use crate::draw::{colour, hex};
use crate::eval::report::{Cell, Table};
use crate::eval::template;
use crate::geometry::Units;
use crate::motion::{Measures, Motion};
use crate::{Error, Result};

const PAGE: &str = include_str!("../../assets/motion.html");
const SCRIPT: &str = include_str!("../../assets/sort.js");

type OfCase = fn(&Motion) -> Option<f64>;

fn sum(motion: &Motion, of: fn(&Measures) -> Option<f32>) -> Option<f64> {
    motion.instruments.iter().filter_map(of).map(f64::from).reduce(|a, b| a + b)
}

/// Each instrument counts by its time in view.
fn mean(motion: &Motion, of: fn(&Measures) -> Option<f32>) -> Option<f64> {
    let weighed = motion
        .instruments
        .iter()
        .filter_map(|it| Some([of(it)? * it.seconds_in_view, it.seconds_in_view]));
    weighed.reduce(|a, b| [a[0] + b[0], a[1] + b[1]]).map(|[sum, total]| f64::from(sum / total))
}

/// One figure for a whole case, and whether it is a length. Duration is the control for the others.
const OF_CASES: [(&str, bool, OfCase); 8] = [
    ("duration, s", false, |it| Some(it.seconds)),
    ("path length", true, |it| sum(it, |it| it.path_length)),
    ("path in picture widths", false, |it| sum(it, |it| it.path_length_picture)),
    ("mean speed", true, |it| mean(it, |it| it.mean_speed)),
    ("movements", false, |it| sum(it, |it| Some(it.movements? as f32))),
    ("idle share", false, |it| mean(it, |it| it.idle_share)),
    ("spectral arc length", false, |it| mean(it, |it| it.spectral_arc_length)),
    ("log dimensionless jerk", false, |it| mean(it, |it| it.log_dimensionless_jerk)),
];

/// About three digits.
fn brief(number: f64) -> String {
    let decimals =
        if number == 0.0 { 0.0 } else { (2.0 - number.abs().log10().floor()).clamp(0.0, 3.0) };
    format!("{number:.*}", decimals as usize)
}

fn table(table: &Table) -> Value {
    let cell = |cell: &Cell| match cell {
        Cell::Number(Some(number)) => json!({"text": brief(*number), "value": number}),
        Cell::Count(count) => json!({"text": count, "value": count}),
        Cell::Number(None) => json!({"text": "-", "value": ""}),
        other => json!({"text": other.to_string(), "value": null}),
    };
    let rows = table.rows.iter().map(|row| row.cells.iter().map(cell).collect::<Value>());
    let columns = table.columns.iter().map(|name| name.replace('_', " "));
    json!({
        "caption": table.caption, "columns": columns.collect::<Value>(),
        "rows": rows.collect::<Value>(),
    })
}

/// An SVG path that breaks where there is no point.
fn line(points: impl Iterator<Item = Option<[f64; 2]>>) -> String {
    let (mut path, mut command) = (String::new(), 'M');
    for point in points {
        command = point.map_or('M', |[x, y]| {
            _ = write!(path, "{command}{} {}", brief(x), brief(y));
            'L'
        });
    }
    path
}

/// Each figure against one of the user's columns.
fn plots(column: &Column, cases: &[(&str, Case)]) -> Value {
    let levels: Vec<&String> = column.texts.values().collect::<BTreeSet<_>>().into_iter().collect();
    // About 36 letters fit under a plot.
    let is_numbered =
        column.numbers.is_none() && levels.iter().any(|it| it.chars().count() * levels.len() > 36);
    let has_relative = cases.iter().any(|it| it.1.motion.units == Units::Relative);
    let plot = |&(title, is_length, of): &(&str, bool, OfCase)| {
        let point = |(name, case): &(&str, Case)| {
            let level = || {
                levels
                    .iter()
                    .position(|it| Some(*it) == column.texts.get(*name))
                    .map(|it| it as f64)
            };
            let x = column.numbers.as_ref().map_or_else(level, |all| all.get(*name).copied())?;
            Some((name.to_string(), [x, of(&case.motion)?]))
        };
        let (names, points): (Vec<_>, Vec<_>) = cases.iter().filter_map(point).unzip();
        let ends = |axis: usize| {
            [f64::min, f64::max]
                .map(|pick| points.iter().map(|it| it[axis]).reduce(pick).unwrap_or(0.0))
        };
        let (across, up) = (
            if column.numbers.is_some() { ends(0) } else { [-0.5, levels.len() as f64 - 0.5] },
            ends(1),
        );
        let share = |value: f64, [low, high]: [f64; 2]| {
            if high > low { (value - low) / (high - low) } else { 0.5 }
        };
        let ticks: Vec<(f64, String)> = match column.numbers {
            Some(_) => across.map(|it| (it, it.to_string())).into(),
            None if is_numbered => {
                (1..=levels.len()).map(|n| (n as f64 - 1.0, n.to_string())).collect()
            }
            None => (0..).map(f64::from).zip(levels.iter().map(|it| it.to_string())).collect(),
        };
        let dot = |(name, [x, y]): (&String, &[f64; 2])| {
            json!({
                "name": name, "x": share(*x, across), "y": share(*y, up), "value": brief(*y),
            })
        };
        let correlation = column.numbers.as_ref().and_then(|_| rank_correlation(&points));
        json!({
            "title": title, "is_relative": is_length && has_relative, "n": points.len(), "ends": up.map(brief),
            "correlation": correlation.map(|it| format!("{it:.2}")),
            "dots": names.iter().zip(&points).map(dot).collect::<Value>(),
            "ticks": ticks.into_iter().map(|(at, text)| json!({"x": share(at, across), "text": text})).collect::<Value>(),
        })
    };
    json!({
        "name": column.name, "legend": is_numbered.then_some(&levels),
        "plots": OF_CASES.iter().map(plot).collect::<Value>(),
    })
}

fn case(((name, case), frame): (&(&str, Case), &Option<String>)) -> Value {
    let Motion { seconds, units, instruments, flags, .. } = &case.motion;
    let fastest = case
        .traces
        .iter()
        .flat_map(|it| it.speeds.iter().flatten().copied())
        .fold(f32::MIN_POSITIVE, f32::max);
    let tool = |(index, (own, trace)): (usize, (&Measures, &super::case::Trace))| {
        let speed = |(n, speed): (usize, &Option<f32>)| {
            Some([
                (n as f64 + 0.5) / trace.speeds.len() as f64 * 1000.0,
                f64::from(100.0 - (*speed)? / fastest * 100.0),
            ])
        };
        let shares = [own.seen_share, own.estimated_share, own.unusable_share]
            .map(|it| (it * 100.0).round() as u32);
        json!({
            "name": own.object, "colour": hex(colour(index)), "shares": shares,
            "path": line(trace.pixels.iter().map(|it| it.map(|it| it.map(f64::from)))),
            "speeds": line(trace.speeds.iter().enumerate().map(speed)),
        })
    };
    let lane = |(reason, object): (&String, &Option<String>)| {
        let own = flags.iter().filter(|it| it.reason == *reason && it.object == *object);
        let bars = own.map(|it| {
            json!({
                "left": brief((it.start_s - case.start_s) / seconds * 100.0),
                "width": brief((it.end_s - it.start_s) / seconds * 100.0),
                "text": format!("{:.1} to {:.1} s", it.start_s, it.end_s),
            })
        });
        let colour = instruments
            .iter()
            .position(|it| Some(&it.object) == object.as_ref())
            .map(|it| hex(colour(it)));
        json!({"reason": reason, "object": object, "colour": colour, "bars": bars.collect::<Value>()})
    };
    let lanes: BTreeSet<_> = flags.iter().map(|it| (&it.reason, &it.object)).collect();
    json!({
        "name": name, "units": units, "size": case.size, "frame": frame, "warnings": case.warnings,
        "ends": ([case.start_s, case.start_s + seconds].map(|it| format!("{it:.1}"))),
        "fastest": brief(fastest.into()),
        "tools": instruments.iter().zip(&case.traces).enumerate().map(tool).collect::<Value>(),
        "lanes": lanes.into_iter().map(lane).collect::<Value>(),
    })
}

/// `frames` has a data URL or nothing for each case.
pub(super) fn page(
    cases: &[(&str, Case)],
    frames: &[Option<String>],
    tables: &[Table],
    groups: &[Column],
    notes: &[String],
) -> Result<String> {
    let context = json!({
        "version": env!("CARGO_PKG_VERSION"), "notes": notes, "script": SCRIPT,
        "tables": tables.iter().filter(|it| !it.rows.is_empty()).map(table).collect::<Value>(),
        "groups": groups.iter().map(|column| plots(column, cases)).collect::<Value>(),
        "cases": cases.iter().zip(frames).map(case).collect::<Value>(),
    });
    // The name's ending is what switches escaping on.
    let page =
        template::environment().render_named_str("report.html", PAGE, template::value(&context));
    page.map_err(|error| Error::failed("report.html", error, "Report this as a bug"))
}
