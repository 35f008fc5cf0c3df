//! A user's own points to follow: `{"queries": [[frame, x, y]]}`.

use std::path::Path;

use serde::Deserialize;

use super::MOST_POINTS;
use crate::media::{Input, json};
use crate::perceive::Query;
use crate::{Error, Result};

/// Frames times points that are held in memory, at 9 bytes each.
const MOST_POSITIONS: usize = 100_000_000;

/// Checked points, in the input's pixels, with frames counted from the start of its selection.
#[derive(Debug, Clone)]
pub(crate) struct Queries(Vec<Query>);

impl Queries {
    pub(crate) fn read(path: &Path, input: &Input) -> Result<Self> {
        #[derive(Deserialize)]
        struct File {
            queries: Vec<[f64; 3]>,
        }
        Self::new(&json::read::<File>(path)?.queries, path, input)
    }

    /// `rows` are `[frame, x, y]` from the file at `path`, with the whole input's frames.
    pub(crate) fn new(rows: &[[f64; 3]], path: &Path, input: &Input) -> Result<Self> {
        let (selection, size) = (input.selection(), input.size());
        if rows.is_empty() {
            return Err(Error::bad_file(path, "it has no queries", "List them as [[frame, x, y]]"));
        }
        let most = MOST_POINTS.min(MOST_POSITIONS / selection.len());
        if rows.len() > most {
            let cause =
                format!("{} queries are too many for {} frames", rows.len(), selection.len());
            let remedy = format!("Keep {most} at most, or choose a part with --start and --end");
            return Err(Error::bad_file(path, cause, remedy));
        }
        let check = |(index, &[frame, x, y]): (usize, &[f64; 3])| {
            let refuse = |cause, remedy| {
                Err(Error::bad_file(
                    path,
                    format!("query {index}, [{frame}, {x}, {y}], {cause}"),
                    remedy,
                ))
            };
            let (first, last) = (selection.start, selection.end - 1);
            if frame.fract() != 0.0 || !(first as f64..=last as f64).contains(&frame) {
                let remedy = "Write [frame, x, y], counting the whole input's frames from 0";
                return refuse(format!("is not on a frame from {first} to {last}"), remedy);
            }
            // Many labelling tools put the last column at x = width.
            let pixel = [x as f32, y as f32];
            let reaches = |at: f32, length: usize| (-0.5..=length as f32).contains(&at);
            if !(reaches(pixel[0], size.width) && reaches(pixel[1], size.height)) {
                let remedy = "Write [frame, x, y] in the input's pixels";
                return refuse(format!("lies outside the {size} picture"), remedy);
            }
            Ok(Query { frame: frame as usize - first, pixel })
        };
        let queries: Vec<Query> = rows.iter().enumerate().map(check).collect::<Result<_>>()?;
        let on_border = |query: &&Query| {
            input.field().nearest(input.scaling().to_working(query.pixel)) == Some(false)
        };
        if let count @ 1.. = queries.iter().filter(on_border).count() {
            input.monitor().warn(format!(
                "queries on the black border, where nothing can be followed: {count}"
            ));
        }
        if queries.len() > 1
            && queries.iter().all(|query| query.pixel[0].max(query.pixel[1]) <= 1.0)
        {
            input.monitor().warn(
                "every query lies in the top left pixel; give pixels, not shares of the picture",
            );
        }
        Ok(Self(queries))
    }

    pub(crate) fn all(&self) -> &[Query] {
        &self.0
    }
}
