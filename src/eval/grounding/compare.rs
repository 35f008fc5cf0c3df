//! Several runs side by side, with paired differences from the first.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::results::{differences_json, summaries};
use super::statistics::{Sample, Samples, Summary};
use super::tables::{self, Scored};
use crate::eval::report::{Cell, Report, Table};
use crate::media::{atomic, json, table};
use crate::{Error, Result};

/// `RUN/scores.json`: what each answer scored, which is all that pairing needs.
#[derive(Serialize, Deserialize)]
pub(super) struct ScoreFile {
    format: u32,
    rows: Vec<Scored>,
}

impl ScoreFile {
    const FORMAT: u32 = 1;
    const NAME: &str = "scores.json";

    pub(super) fn write(run: &Path, rows: &[Scored]) -> Result<()> {
        atomic::write_json(
            &run.join(Self::NAME),
            &Self { format: Self::FORMAT, rows: rows.to_vec() },
        )
    }

    fn read(run: &Path) -> Result<Vec<Scored>> {
        let path = run.join(Self::NAME);
        let file = json::read_value(&path)?;
        if file["format"] != Self::FORMAT {
            let cause = format!(
                "it has format {}, and this version reads {}",
                file["format"],
                Self::FORMAT
            );
            return Err(Error::bad_file(&path, cause, "Update lap4d, or score the run again"));
        }
        Ok(json::from_value::<Self>(&path, file)?.rows)
    }
}

/// A comparison, for people and as JSON.
pub(crate) struct Comparison {
    pub report: Report,
    pub metrics: Value,
}

pub(crate) fn compare(runs: &[PathBuf]) -> Result<Comparison> {
    let benchmarks = runs.iter().map(|run| benchmark_of(run)).collect::<Result<Vec<_>>>()?;
    if let Some(odd) = benchmarks.iter().position(|benchmark| *benchmark != benchmarks[0]) {
        let cause = format!(
            "this is a run of {}, and the first is one of {}",
            benchmarks[odd], benchmarks[0]
        );
        return Err(Error::bad_file(&runs[odd], cause, "Compare runs of one benchmark"));
    }
    let named: Vec<(String, &Path)> =
        names(runs).into_iter().zip(runs.iter().map(|it| it.as_path())).collect();
    let (tables, metrics) = match benchmarks.first().is_some_and(|it| it == "grounding") {
        true => of_grounding(&named)?,
        false => of_any(&named)?,
    };
    Ok(Comparison {
        report: Report { title: "Comparison of runs".to_owned(), tables, ..Report::default() },
        metrics,
    })
}

fn benchmark_of(run: &Path) -> Result<String> {
    std::fs::metadata(run).map_err(|error| Error::reading(run, error))?;
    if !run.join("metrics.json").is_file() {
        return Err(Error::bad_file(
            run,
            "this is not a finished run",
            "Name a folder that `lap4d eval` wrote",
        ));
    }
    // The first release wrote no `run.json` for depth and tracks.
    let file =
        Some(run.join("run.json")).filter(|it| it.exists()).unwrap_or(run.join("metrics.json"));
    Ok(json::read_value(&file)?["benchmark"].as_str().unwrap_or("unknown").to_owned())
}

/// The folders' own names, numbered if any two are alike.
fn names(runs: &[PathBuf]) -> Vec<String> {
    let name =
        |run: &PathBuf| run.file_name().unwrap_or("run".as_ref()).to_string_lossy().into_owned();
    let names: Vec<String> = runs.iter().map(name).collect();
    if (1..names.len()).all(|at| !names[..at].contains(&names[at])) {
        return names;
    }
    names.iter().zip(1..).map(|(name, number)| format!("{number}.{name}")).collect()
}

fn of_grounding(runs: &[(String, &Path)]) -> Result<(Vec<Table>, Value)> {
    let (mut rows, mut methods): (Vec<Scored>, Vec<String>) = (Vec::new(), Vec::new());
    for (run, folder) in runs {
        for (method, samples) in ScoreFile::read(folder)? {
            rows.push((format!("{run}: {method}"), samples));
            methods.push(method);
        }
    }
    // Each row meets the same method in an earlier run, or else the very first row.
    let base =
        |at: usize| methods[..at].iter().position(|other| *other == methods[at]).unwrap_or(0);
    let pairs: Vec<_> = (1..rows.len()).map(|at| (&rows[at], &rows[base(at)])).collect();
    let differences = tables::differences(&pairs);
    let mut shown = vec![tables::scores(&rows, &[], false), tables::intervals(&rows)];
    shown.extend((!pairs.is_empty()).then(|| tables::difference_table(&rows, &differences)));
    Ok((shown, json!({"methods": summaries(&rows), "differences": differences_json(&differences)})))
}

/// Every number of `metrics.json`, and paired differences where `items.csv` allows them.
fn of_any(runs: &[(String, &Path)]) -> Result<(Vec<Table>, Value)> {
    let (mut numbers, mut items) = (Vec::new(), Vec::new());
    for (_, folder) in runs {
        let mut found = Map::new();
        let metrics = json::read_value(&folder.join("metrics.json"))?;
        // Depth and tracks list the source under its own name, and then the controls.
        let source = metrics["methods"].as_object().and_then(|it| it.values().next());
        match (metrics["benchmark"].as_str(), source) {
            (Some("depth"), Some(Value::Object(source))) => {
                found.extend(source.iter().map(|(name, it)| {
                    (
                        format!("{name}, times 100"),
                        it["mean"].as_f64().map(|mean| 100.0 * mean).into(),
                    )
                }))
            }
            (Some("track"), Some(source)) => collect_numbers("", source, &mut found),
            _ => collect_numbers("", &metrics, &mut found),
        }
        numbers.push(found);
        items.push(correctness(&folder.join("items.csv"))?);
    }
    let names = || runs.iter().map(|(name, _)| name.clone());
    let minus_first = || names().skip(1).map(|name| format!("{name} - {}", runs[0].0));

    let mut scores =
        Table::new("Scores", ["score".to_owned()].into_iter().chain(names()).chain(minus_first()));
    let every_key: Map<String, Value> =
        numbers.iter().flatten().map(|(key, _)| (key.clone(), Value::Null)).collect();
    for key in every_key.keys() {
        let values: Vec<Option<f64>> = numbers.iter().map(|run| run.get(key)?.as_f64()).collect();
        let differences = values[1..].iter().map(|value| Some((*value)? - values[0]?));
        let cells = values.iter().copied().chain(differences).map(Cell::from);
        scores.push([Cell::from(key.as_str())].into_iter().chain(cells));
    }

    let mut paired = Table::new(tables::DIFFERENCES, ["difference", "of", "points"]);
    let mut differences = json!({});
    for (name, own) in minus_first().zip(&items[1..]) {
        for (score, samples) in own {
            let Some(summary) =
                items[0].get(score).and_then(|it| Summary::of_difference(samples, it))
            else {
                continue;
            };
            paired.push([
                name.as_str().into(),
                score.as_str().into(),
                tables::difference_cell(&summary),
            ]);
            differences[&name][score] = json!(summary);
        }
    }
    let shown = [scores, paired].into_iter().filter(|table| !table.rows.is_empty()).collect();
    let by_run: Map<String, Value> = names().zip(numbers.into_iter().map(Value::from)).collect();
    Ok((shown, json!({"runs": by_run, "differences": differences})))
}

fn collect_numbers(name: &str, value: &Value, found: &mut Map<String, Value>) {
    match value {
        Value::Number(_) => drop(found.insert(name.to_owned(), value.clone())),
        // `run` holds the settings and the cost.
        Value::Object(fields) if name != "run" => {
            for (key, field) in fields {
                collect_numbers(format!("{name}.{key}").trim_start_matches('.'), field, found);
            }
        }
        _ => {}
    }
}

/// Each item's 0 or 100, by setting. Empty for a benchmark whose items are not right or wrong.
fn correctness(path: &Path) -> Result<Samples> {
    let mut samples = BTreeMap::new();
    if !path.is_file() {
        return Ok(samples);
    }
    let items = table::Table::read(path, &["id"])?;
    let (Some(id), Some(correct)) = (items.column(&["id"]), items.column(&["correct"])) else {
        return Ok(samples);
    };
    let (setting, cluster) = (items.column(&["setting"]), items.column(&["video"]).unwrap_or(id));
    for row in items.rows() {
        let Some(score) = row.number(correct)? else { continue };
        let name =
            setting.map_or("accuracy".to_owned(), |at| format!("accuracy, {}", row.text(at)));
        let (clip, id) = (row.text(cluster).to_owned(), row.text(id).to_owned());
        let of_setting: &mut Vec<Sample> = samples.entry(name).or_default();
        of_setting.push(Sample { clip, id, values: vec![100.0 * score], is_usable: true });
    }
    Ok(samples)
}
