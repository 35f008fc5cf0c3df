//! Labelled points: a JSON file like the development sample's, or arrays like `T.npz`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::media::npz::NpzReader;
use crate::media::{Input, json};
use crate::perceive::imported;
use crate::perceive::track::Queries;
use crate::scene::Tracks;
use crate::{Error, Result};

/// The most positions read from one file.
const MOST_POSITIONS: usize = 20_000_000;

/// An input and its labels.
#[derive(Debug)]
pub(crate) struct Sample {
    pub(super) input: PathBuf,
    pub(super) truth: PathBuf,
}

/// `input` with `truth`, or with NAME.json beside it, or every such pair in the folder `input`.
pub(crate) fn samples(input: &Path, truth: Option<&Path>) -> Result<Vec<Sample>> {
    if let Some(truth) = truth {
        return Ok(vec![Sample { input: input.to_owned(), truth: truth.to_owned() }]);
    }
    let pair = |input: PathBuf| {
        let truth = input.with_extension("json");
        let is_data = input.extension().is_some_and(|ending| ending == "json" || ending == "npz");
        (!is_data && truth.is_file()).then_some(Sample { input, truth })
    };
    input.metadata().map_err(|error| Error::reading(input, error))?;
    let mut samples = Vec::from_iter(pair(input.to_owned()));
    if samples.is_empty() && input.is_dir() {
        let entries = fs::read_dir(input).map_err(|error| Error::reading(input, error))?;
        samples.extend(entries.flatten().filter_map(|entry| pair(entry.path())));
        samples.sort_by(|a, b| a.input.cmp(&b.input));
    }
    if samples.is_empty() {
        let remedy = "Name the labels with --truth, or put NAME.json beside the video NAME";
        return Err(Error::bad_file(input, "no labels were found for it", remedy));
    }
    Ok(samples)
}

/// Where one point is in one frame of the selection; `None` is hidden.
pub(super) struct Label {
    pub frame: usize,
    pub point: usize,
    pub at: Option<[f32; 2]>,
}

pub(super) struct Truth {
    pub queries: Queries,
    /// One per query, or none at all.
    pub kinds: Vec<String>,
    /// None is on its point's query frame.
    pub labels: Vec<Label>,
    /// The column of a `T.npz` that belongs to each query, and how many columns it has.
    pub columns: (Vec<usize>, usize),
}

impl Truth {
    pub(super) fn read(path: &Path, input: &Input) -> Result<Self> {
        let is_arrays = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("npz"));
        let truth =
            if is_arrays { Self::from_arrays(path, input) } else { Self::from_json(path, input) }?;
        if truth.labels.is_empty() {
            let remedy = "Label the points in other frames too, within --start and --end";
            return Err(Error::bad_file(path, "it has no label beyond the queries", remedy));
        }
        Ok(truth)
    }

    fn from_json(path: &Path, input: &Input) -> Result<Self> {
        #[derive(Deserialize)]
        struct File {
            queries: Vec<[f64; 3]>,
            #[serde(default)]
            kind: Vec<String>,
            truth: BTreeMap<String, Vec<Option<[f32; 2]>>>,
        }
        let file: File = json::read(path)?;
        let queries = Queries::new(&file.queries, path, input)?;
        let points = file.queries.len();
        let miscounted = |what: String, count: usize| {
            let cause = format!("{what} has {count} entries for {points} queries");
            Err(Error::bad_file(path, cause, "Give one per query, in their order"))
        };
        if ![0, points].contains(&file.kind.len()) {
            return miscounted("\"kind\"".into(), file.kind.len());
        }
        let (frames, selection) = (input.times_s().len(), input.selection());
        let mut labels = Vec::new();
        for (key, positions) in file.truth {
            let Some(frame) = key.trim().parse().ok().filter(|&frame: &usize| frame < frames)
            else {
                let cause =
                    format!("\"truth\" has the key {key:?}, and the input has {frames} frames");
                return Err(Error::bad_file(path, cause, "Key it by frame, counted from 0"));
            };
            if positions.len() != points {
                return miscounted(format!("frame {frame} of \"truth\""), positions.len());
            }
            if selection.contains(&frame) {
                let frame = frame - selection.start;
                let all =
                    positions.into_iter().enumerate().map(|(point, at)| Label { frame, point, at });
                labels.extend(all.filter(|label| queries.all()[label.point].frame != frame));
            }
        }
        Ok(Self { queries, kinds: file.kind, labels, columns: ((0..points).collect(), points) })
    }

    /// As in TAP-Vid's "first" mode, a point is queried where it is first visible, and scored
    /// from then on.
    fn from_arrays(path: &Path, input: &Input) -> Result<Self> {
        let tracks = read_tracks(path, input)?;
        let selection = input.selection();
        let (mut rows, mut labels, mut columns) = (Vec::new(), Vec::new(), Vec::new());
        for column in 0..tracks.points {
            let seen = |frame: usize| {
                tracks.visible_at(frame)[column].then(|| tracks.positions_at(frame)[column])
            };
            let inside = |frame: usize| {
                Some((frame, seen(frame).filter(|&at| input.size().pixel_at(at).is_some())?))
            };
            let Some((first, [x, y])) = (0..selection.len()).find_map(inside) else { continue };
            let point = rows.len();
            labels.extend((first + 1..selection.len()).map(|frame| Label {
                frame,
                point,
                at: seen(frame),
            }));
            rows.push([(selection.start + first) as f64, x.into(), y.into()]);
            columns.push(column);
        }
        let queries = Queries::new(&rows, path, input)?;
        Ok(Self { queries, kinds: Vec::new(), labels, columns: (columns, tracks.points) })
    }
}

/// The selection's rows of a `T.npz`, with every column and in the input's pixels.
pub(super) fn read_tracks(path: &Path, input: &Input) -> Result<Tracks> {
    // This checks the shapes, and the coordinates against the input's size.
    imported::tracks(path, input)?;
    let archive = NpzReader::open(path)?;
    let mut array = archive.array("tracks")?.with_rank(3);
    let (frames, points, selection) = (array.shape()[0], array.shape()[1], input.selection());
    if selection.len() * points > MOST_POSITIONS {
        let cause = format!("has more than {MOST_POSITIONS} positions");
        return Err(array.error(cause, "Choose a part with --start and --end"));
    }
    let rows = if frames == input.times_s().len() { selection } else { 0..frames };
    let positions: Vec<[f32; 2]> = array.read(rows.clone())?.as_chunks().0.to_vec();
    let flags = archive.array("visibility")?.with_rank(2).read(rows)?;
    let is_seen = |(flag, [x, y]): (f32, &[f32; 2])| flag > 0.5 && x.is_finite() && y.is_finite();
    Ok(Tracks {
        points,
        visible: flags.into_iter().zip(&positions).map(is_seen).collect(),
        positions,
    })
}
