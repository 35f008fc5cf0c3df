//! The cohort's tables.

use serde::Serialize;
use serde_json::{Map, Value};

use super::case::Case;
use crate::Result;
use crate::eval::report::{Cell, Table};
use crate::motion::{CameraMeasures, Flag, Measures, Pair};
use crate::tools::to_json;

/// `parts` are objects, whose fields become the columns after `case`.
fn fields(parts: &impl Serialize) -> Result<Map<String, Value>> {
    let parts = to_json(parts)?;
    Ok(parts
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_object)
        .flatten()
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect())
}

fn table<T: Serialize>(
    caption: &str,
    blank: T,
    rows: impl Iterator<Item = (String, T)>,
) -> Result<Table> {
    let cell = |value: Value| match value {
        Value::String(text) => Cell::Text(text),
        number => number
            .as_u64()
            .map_or(Cell::Number(number.as_f64()), |count| Cell::Count(count as usize)),
    };
    let mut table = Table::new(
        caption,
        ["case".to_owned()].into_iter().chain(fields(&blank)?.into_iter().map(|it| it.0)),
    );
    for (case, row) in rows {
        table.push([case.into()].into_iter().chain(fields(&row)?.into_values().map(cell)));
    }
    Ok(table)
}

/// The instruments, the pairs and the flags. A case with no instrument keeps a row, with no object.
pub(super) fn of(cases: &[(&str, Case)]) -> Result<[Table; 3]> {
    let units = |case: Option<&Case>| serde_json::json!({"units": case.map(|it| it.motion.units)});
    let seconds = |case: Option<&Case>| {
        serde_json::json!({
            "case_seconds": case.map(|it| (it.motion.seconds * 1000.0).round() / 1000.0),
        })
    };
    let each = || cases.iter().map(|(name, case)| (name.to_string(), case, Some(case)));
    let instruments = each().flat_map(|(name, case, some)| {
        let none = case.motion.instruments.is_empty().then(Measures::default);
        let all = case.motion.instruments.iter().cloned().chain(none);
        all.map(move |it| {
            (name.clone(), (units(some), it, seconds(some), case.motion.camera.clone()))
        })
    });
    let pairs = each().flat_map(|(name, case, some)| {
        case.motion.pairs.iter().map(move |it| (name.clone(), (units(some), it.clone())))
    });
    let flags = each().flat_map(|(name, case, _)| {
        case.motion.flags.iter().map(move |it| (name.clone(), [it.clone()]))
    });
    Ok([
        table(
            "Instruments",
            (units(None), Measures::default(), seconds(None), CameraMeasures::default()),
            instruments,
        )?,
        table("Pairs", (units(None), Pair::default()), pairs)?,
        table("Flags", [Flag::default()], flags)?,
    ])
}
