//! Scores tracks against labelled points, beside points that stay still.

mod metrics;
mod truth;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::metrics::Tally;
pub(crate) use self::truth::{Sample, samples};
use self::truth::{Truth, read_tracks};
use super::report::{Cell, Report, Table};
use super::run::{Finished, Run, RunOptions};
use super::sample::Opened;
use crate::geometry::stats::median;

use crate::media::{Input, series};

use crate::perceive::track::{Stage, TrackSource};
use crate::reconstruct::Options;
use crate::scene::Tracks;
use crate::{Error, Result};

const CONTROL: &str = "still";
const SCORES: [&str; 5] = ["mean px", "median px", "position %", "occlusion %", "Jaccard %"];
/// Imported tracks that typically miss their queries by more pixels than this follow other points.
const MOST_QUERY_MISS: f32 = 5.0;

/// The source's tally and the control's: over all labels under `None`, and per kind of point.
type Tallies = BTreeMap<Option<String>, [Tally; 2]>;

/// What the journal keeps of one sample.
#[derive(Serialize, Deserialize)]
struct Answer {
    source: String,
    warnings: Vec<String>,
    /// The position, if it has one, and the visibility that the source gives for each label.
    predicted: Vec<([Option<f32>; 2], bool)>,
}

pub(crate) fn evaluate(
    samples: &[Sample],
    options: &Options,
    run: &RunOptions,
) -> Result<Finished> {
    if let (TrackSource::File(path), [_, _, ..]) = (&options.track.source, samples) {
        let cause = format!("it belongs to one input, and there are {}", samples.len());
        return Err(Error::bad_file(path, cause, "Name that input instead of the folder"));
    }
    let samples = run.limited(samples.iter().collect());
    let open = |sample: &&Sample| Opened::new(&sample.input, &sample.truth, options, "");
    let opened = samples.iter().map(open).collect::<Result<Vec<_>>>()?;
    let truths =
        opened.iter().map(|it| Truth::read(&it.truth, &it.input)).collect::<Result<Vec<_>>>()?;
    if let (TrackSource::File(file), [only]) = (&options.track.source, &opened[..]) {
        imported(file, &truths[0], &only.input)?;
    }
    let mut run = Run::open(run, "track")?;
    let answers = run.compute(&opened, |Opened { input, truth, .. }| {
        let truth = Truth::read(truth, input)?;
        let mut stage = Stage::open(
            input,
            &options.segment,
            &options.track,
            options.backend,
            !options.no_cache,
        )?;
        let tracks = match &options.track.source {
            TrackSource::File(file) => imported(file, &truth, input)?,
            _ => stage.follow(&truth.queries)?,
        };
        let predicted = truth.labels.iter().map(|label| {
            let at = tracks.positions_at(label.frame)[label.point];
            (at.map(|it| it.is_finite().then_some(it)), tracks.visible_at(label.frame)[label.point])
        });
        Ok(Answer {
            source: stage.describe(),
            warnings: input.monitor().warnings(),
            predicted: predicted.collect(),
        })
    })?;
    let warnings: BTreeSet<String> = answers.iter().flat_map(|it| it.warnings.clone()).collect();
    let (mut tallies, mut source) = (Tallies::new(), String::new());
    let mut items =
        Table::new("Points", ["sample", "query", "kind", "labels"].iter().chain(&SCORES));
    for ((Opened { input, .. }, truth), answer) in opened.iter().zip(&truths).zip(answers) {
        source.clone_from(&answer.source);
        for (point, tally) in score(&answer, truth, input, &mut tallies).iter().enumerate() {
            let kind = truth.kinds.get(point).map_or("", String::as_str);
            let names: [Cell; 4] = [
                series::name(input.path()).as_ref().into(),
                truth.columns.0[point].into(),
                kind.into(),
                tally.labels().into(),
            ];
            items.push(names.into_iter().chain(tally.scores().map(Cell::from)));
        }
    }

    let name = source.split(" (").next().filter(|name| *name != CONTROL).unwrap_or("model");
    let methods = [name, CONTROL];
    let report =
        Report { items: Some(items), ..report(&tallies, methods, warnings.into_iter().collect()) };
    let settings = json!({"source": source, "samples": samples.len()});
    run.describe(&settings)?;
    let methods: Value =
        [0, 1].map(|method| (methods[method], summary(&tallies, method))).into_iter().collect();
    run.finish(json!({"benchmark": "track", "settings": settings, "methods": methods}), &report)
}

/// A user's own tracks, whose columns must be the labelled points in order.
fn imported(path: &Path, truth: &Truth, input: &Input) -> Result<Tracks> {
    let remedy = "Save one column per labelled point, in their order and in the input's pixels";
    let (stored, (columns, expected)) = (read_tracks(path, input)?, &truth.columns);
    if stored.points != *expected {
        let cause = format!("it has {} points, and the labels have {expected}", stored.points);
        return Err(Error::bad_file(path, cause, remedy));
    }
    let misses = truth.queries.all().iter().zip(columns).map(|(query, &column)| {
        let [x, y] = stored.positions_at(query.frame)[column];
        (x - query.pixel[0]).hypot(y - query.pixel[1])
    });
    if let Some(miss) = median(misses).filter(|&miss| miss > MOST_QUERY_MISS) {
        let cause = format!("its points start a median of {miss:.0} px from the labelled ones");
        return Err(Error::bad_file(path, cause, remedy));
    }
    let cells = (0..input.selection().len())
        .flat_map(|frame| columns.iter().map(move |column| frame * expected + column));
    let (positions, visible) =
        cells.map(|cell| (stored.positions[cell], stored.visible[cell])).unzip();
    Ok(Tracks { points: columns.len(), positions, visible })
}

/// Adds one sample to `tallies`, and returns the source's tally for each of its points.
fn score(answer: &Answer, truth: &Truth, input: &Input, tallies: &mut Tallies) -> Vec<Tally> {
    let mut points = vec![Tally::default(); truth.columns.0.len()];
    for (label, (at, is_visible)) in truth.labels.iter().zip(&answer.predicted) {
        let predicted = (at.map(|it| it.unwrap_or(f32::NAN)), *is_visible);
        let still = (truth.queries.all()[label.point].pixel, true);
        points[label.point].add(label.at, predicted, input.size());
        let kind = truth.kinds.get(label.point).cloned().map(Some);
        for group in [None].into_iter().chain(kind) {
            let [source, control] = tallies.entry(group).or_default();
            source.add(label.at, predicted, input.size());
            control.add(label.at, still, input.size());
        }
    }
    points
}

fn summary(tallies: &Tallies, method: usize) -> Value {
    let mut summary = tallies.get(&None).map_or(json!({}), |all| all[method].to_json());
    let kinds = tallies
        .iter()
        .filter_map(|(kind, tallies)| Some((kind.clone()?, tallies[method].to_json())));
    summary["kinds"] = kinds.collect();
    summary
}

fn report(tallies: &Tallies, methods: [&str; 2], mut notes: Vec<String>) -> Report {
    let mut table = Table::new("Tracks", ["method", "points", "labels"].iter().chain(&SCORES));
    for (index, method) in methods.into_iter().enumerate() {
        for (kind, tallies) in tallies {
            let tally = &tallies[index];
            let names: [Cell; 3] =
                [method.into(), kind.as_deref().unwrap_or("all").into(), tally.labels().into()];
            let cells = names.into_iter().chain(tally.scores().map(Cell::from));
            if index == 0 { table.push(cells) } else { table.push_reference(cells) }
        }
    }
    if let Some(failures @ 1..) = tallies.get(&None).map(|[source, _]| source.failures()) {
        notes.push(format!(
            "Visible labels with no predicted position: {failures}. They count as misses in the \
             percentages, and are left out of the errors in pixels."
        ));
    }
    Report { title: "Tracks".into(), tables: vec![table], notes, ..Report::default() }
}
