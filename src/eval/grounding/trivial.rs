//! Answers that look at no video. A method that does not beat them has shown nothing.

use super::queries::{Label, Query};
use super::rows::{Attempt, Row};
use super::score::{Prediction, score};
use crate::geometry::Size;

/// The most places in time that the search for the best range tries.
const MOST_ENDS: usize = 40;

/// The image centre, the middle timestep, "always", and no motion.
pub(super) fn middle(queries: &[Query], picture: Size) -> Row {
    row("centre, middle, always, still", queries, |query| match query.label {
        Label::Point { .. } => {
            let pixel = [picture.width, picture.height].map(|side| (side as f64 - 1.0) / 2.0);
            Prediction::Point { pixel, depth: Some(1.0) }
        }
        Label::Moment(_) => Prediction::Moment((query.timesteps / 2) as f64),
        Label::Ranges(_) | Label::Never => Prediction::Ranges(vec![[0.0, query.timesteps as f64]]),
        Label::Direction { .. } => Prediction::Direction([0.0; 3]),
    })
}

/// For each kind of query, the one answer that does best on these very labels.
pub(super) fn best_constant(queries: &[Query]) -> Row {
    let timesteps = queries.iter().map(|query| query.timesteps).max().unwrap_or(1);
    let ends = || (0..timesteps).step_by(timesteps.div_ceil(MOST_ENDS)).map(|end| end as f64);
    let signs = [0.0, -1.0, 1.0];

    let point = central_point(queries);
    let moments = ends().map(Prediction::Moment);
    let moment = best(queries, |label| matches!(label, Label::Moment(_)), moments, 1.0);
    let ranges =
        ends().flat_map(|first| ends().map(move |last| Prediction::Ranges(vec![[first, last]])));
    let range = best(queries, |label| matches!(label, Label::Ranges(_)), ranges, -1.0);
    let directions =
        (0..27).map(|n| Prediction::Direction([n / 9, n / 3, n].map(|k| signs[k % 3])));
    let direction =
        best(queries, |label| matches!(label, Label::Direction { .. }), directions, 1.0);
    row("best constant", queries, |query| match query.label {
        Label::Point { .. } => point.clone(),
        Label::Moment(_) => moment.clone(),
        Label::Ranges(_) | Label::Never => range.clone(),
        Label::Direction { .. } => direction.clone(),
    })
}

/// The candidate with the least total score times `sign`.
fn best(
    queries: &[Query],
    applies: fn(&Label) -> bool,
    candidates: impl Iterator<Item = Prediction>,
    sign: f64,
) -> Prediction {
    let cost = |candidate: &Prediction| {
        let scores =
            queries.iter().filter(|q| applies(&q.label)).map(|q| score(q, Some(candidate)));
        sign * scores.map(|scores| scores[0].1.iter().sum::<f64>()).sum::<f64>()
    };
    let costed = candidates.map(|candidate| (cost(&candidate), candidate));
    costed.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(Prediction::Moment(0.0), |(_, best)| best)
}

/// The pixel with the least mean distance to the labels, by Weiszfeld's iteration, and their
/// median depth.
fn central_point(queries: &[Query]) -> Prediction {
    let labels = queries.iter().filter_map(|query| match query.label {
        Label::Point { pixel, depth, .. } => Some((pixel, depth)),
        _ => None,
    });
    let mut centre = [0.0; 2];
    for _ in 0..200 {
        let (mut sum, mut total) = ([0.0; 2], f64::MIN_POSITIVE);
        for ([x, y], _) in labels.clone() {
            let weight = 1.0 / (x - centre[0]).hypot(y - centre[1]).max(1e-6);
            (sum, total) = ([sum[0] + weight * x, sum[1] + weight * y], total + weight);
        }
        centre = sum.map(|sum| sum / total);
    }
    let depths = labels.filter_map(|(_, depth)| Some(depth? as f32));
    Prediction::Point {
        pixel: centre,
        depth: crate::geometry::stats::median(depths).map(f64::from),
    }
}

fn row(name: &str, queries: &[Query], answer: impl Fn(&Query) -> Prediction) -> Row {
    let attempt = |(index, query)| Attempt {
        query: index,
        prediction: Some(answer(query)),
        ..Attempt::default()
    };
    let attempts = queries.iter().enumerate().map(attempt).collect();
    Row { name: name.to_owned(), sources: "no video".to_owned(), attempts }
}
