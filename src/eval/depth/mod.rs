//! Scores depth against ground truth, beside two answers that need no picture.

mod metrics;
mod truth;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use self::metrics::Alignment;
use self::metrics::{NAMES, Pairs, is_known};
use self::truth::Truth;
pub(crate) use self::truth::{Sample, samples};
use super::report::{Cell, Report, Table};
use super::run::{Finished, Run, RunOptions};
use super::sample::Opened;
use crate::geometry::Grid;

use crate::media::{Coverage, Input, series};

use crate::perceive::depth::DepthChoice;
use crate::reconstruct::{Options, Perception};
use crate::{Error, Result};

const CONTROLS: [&str; 2] = ["plane", "ramp"];
/// The ramp's depth in the top and in the bottom row.
const RAMP: [f32; 2] = [1.1, 0.9];

/// One frame's metrics for the source and each control; `None` where it predicted nothing.
#[derive(Serialize, Deserialize)]
struct Scored {
    sample: String,
    frame: usize,
    metrics: [Option<[f64; 9]>; 3],
}

/// What the journal keeps of one sample.
#[derive(Serialize, Deserialize)]
struct Answer {
    source: String,
    warnings: Vec<String>,
    frames: Vec<Scored>,
}

pub(crate) fn evaluate(
    samples: &[Sample],
    options: &Options,
    alignment: Alignment,
    run: &RunOptions,
) -> Result<Finished> {
    if let (DepthChoice::File(path), [_, _, ..]) = (&options.depth.source, samples) {
        let cause = format!("it belongs to one input, and there are {}", samples.len());
        return Err(Error::bad_file(path, cause, "Name that input instead of the folder"));
    }
    let samples = run.limited(samples.iter().collect());
    let open = |sample: &&Sample| {
        let opened = Opened::new(&sample.input, &sample.truth, options, &format!("{alignment:?}"))?;
        Truth::open(&sample.truth, &opened.input).map(|_| opened)
    };
    let opened = samples.iter().map(open).collect::<Result<Vec<_>>>()?;
    let mut run = Run::open(run, "depth")?;
    let answers = run.compute(&opened, |Opened { input, truth, .. }| {
        let (mut perception, mut frames) = (Perception::for_depth(input, options)?, Vec::new());
        score(input, &mut Truth::open(truth, input)?, &mut perception, alignment, &mut frames)?;
        if frames.is_empty() {
            return Err(Error::bad_file(
                truth,
                "it holds no known depth",
                "Save positive values where depth is known",
            ));
        }
        Ok(Answer {
            source: perception.describe_depth(),
            warnings: input.monitor().warnings(),
            frames,
        })
    })?;
    let source = answers.last().map(|it| it.source.clone()).unwrap_or_default();
    let warnings: BTreeSet<String> = answers.iter().flat_map(|it| it.warnings.clone()).collect();
    let scored: Vec<Scored> = answers.into_iter().flat_map(|it| it.frames).collect();

    let name = source.split(" (").next().unwrap_or_default();
    let name = if CONTROLS.contains(&name) { "model" } else { name };
    let methods = [name, CONTROLS[0], CONTROLS[1]];
    let summaries = [0, 1, 2].map(|method| summary(&scored, method));
    let settings = json!({"source": source, "align": alignment, "samples": samples.len()});
    let report = report(&scored, methods, &summaries, warnings.into_iter().collect());
    run.describe(&settings)?;
    let methods: Value = methods.into_iter().zip(summaries).collect();
    run.finish(json!({"benchmark": "depth", "settings": settings, "methods": methods}), &report)
}

fn score(
    input: &Input,
    truth: &mut Truth,
    perception: &mut Perception,
    alignment: Alignment,
    scored: &mut Vec<Scored>,
) -> Result<()> {
    let mut first_scales = [None; 3];
    for clip in input.clips(Coverage::EveryFrame) {
        let crate::reconstruct::Finished { clip, perceived, .. } = perception.perceive(clip?)?;
        let geometry = perceived.geometry;
        for (index, predicted) in geometry.depth.iter().enumerate().skip(clip.continues.into()) {
            let frame = clip.first_frame.0 + index;
            let truth = truth.read(frame)?;
            if !truth.values().iter().any(|&depth| is_known(depth)) {
                continue;
            }
            let size = truth.size();
            let down = |y: usize| y as f32 / (size.height - 1).max(1) as f32;
            let ramp = Grid::from_fn(size, |_, y| RAMP[0] + (RAMP[1] - RAMP[0]) * down(y));
            let maps = [predicted, &Grid::filled(size, 1.0), &ramp];
            let metrics = std::array::from_fn(|method| {
                let pairs = Pairs::new(maps[method], &truth);
                pairs.metrics(match alignment {
                    Alignment::Median => pairs.median_ratio()?,
                    // The controls have no unit of their own.
                    Alignment::None if method == 0 => 1.0,
                    _ => *first_scales[method].get_or_insert(pairs.median_ratio()?),
                })
            });
            scored.push(Scored { sample: series::name(input.path()).into(), frame, metrics });
        }
    }
    Ok(())
}

/// Each metric's mean and population deviation over the frames.
fn summary(scored: &[Scored], method: usize) -> Value {
    let frames: Vec<_> = scored.iter().filter_map(|frame| frame.metrics[method]).collect();
    let (n, failures) = (frames.len(), scored.len() - frames.len());
    let describe = |(index, name): (usize, &str)| {
        let mean = frames.iter().map(|frame| frame[index]).sum::<f64>() / n as f64;
        let squares = frames.iter().map(|frame| (frame[index] - mean).powi(2)).sum::<f64>();
        (
            name.to_owned(),
            json!({"mean": mean, "std": (squares / n as f64).sqrt(), "n": n, "failures": failures}),
        )
    };
    NAMES.into_iter().enumerate().map(describe).collect()
}

fn report(
    scored: &[Scored],
    methods: [&str; 3],
    summaries: &[Value; 3],
    mut notes: Vec<String>,
) -> Report {
    let shown = ["abs_rel", "rmse_log", "silog", "delta1", "delta2", "coverage"];
    let mut table = Table::new("Depth, in per cent", ["method", "frames"].iter().chain(&shown));
    for (index, (method, summary)) in methods.into_iter().zip(summaries).enumerate() {
        let frames = scored.iter().filter(|frame| frame.metrics[index].is_some()).count();
        let means =
            shown.map(|name| Cell::from(summary[name]["mean"].as_f64().map(|mean| 100.0 * mean)));
        let cells = [method.into(), frames.into()].into_iter().chain(means);
        if index == 0 { table.push(cells) } else { table.push_reference(cells) }
    }
    let mut items = Table::new("Frames", ["sample", "frame"].iter().chain(&NAMES));
    for Scored { sample, frame, metrics } in scored {
        let cells = (0..NAMES.len()).map(|index| Cell::from(metrics[0].map(|all| all[index])));
        items.push([sample.as_str().into(), (*frame).into()].into_iter().chain(cells));
    }
    let empty = scored.iter().filter(|frame| frame.metrics[0].is_none()).count();
    if empty > 0 {
        notes.push(format!(
            "{empty} frames have no prediction where the truth is known, and are not scored."
        ));
    }
    Report {
        title: "Depth".into(),
        tables: vec![table],
        notes,
        items: Some(items),
        ..Report::default()
    }
}
