//! The user's own columns for each case, and how the measures go with them.

use std::collections::BTreeMap;
use std::path::Path;

use crate::geometry::stats::correlation;
use crate::media::list;
use crate::media::series::is_video_name;
use crate::media::table::Table;
use crate::monitor::Monitor;
use crate::{Error, Result};

const CASE: [&str; 5] = ["case", "clip", "video", "name", "trial"];
/// The report has a row of plots for each column.
const MOST_COLUMNS: usize = 50;

pub(super) struct Column {
    pub name: String,
    /// By case, without the empty cells.
    pub texts: BTreeMap<String, String>,
    /// The same, if all are numbers.
    pub numbers: Option<BTreeMap<String, f64>>,
}

/// A case may be named with its file's extension, and in any letter case.
pub(super) fn read(path: &Path, cases: &[&str], monitor: &Monitor) -> Result<Vec<Column>> {
    let table = Table::read(path, &CASE)?;
    let key = table.require(&CASE)?;
    if !(2..=MOST_COLUMNS + 1).contains(&table.headers().len()) {
        let remedy = format!("Give it from 1 to {MOST_COLUMNS} columns beside `case`");
        return Err(Error::bad_file(
            path,
            format!("it has {} columns", table.headers().len()),
            remedy,
        ));
    }
    let (mut rows, mut unknown) = (BTreeMap::new(), Vec::new());
    for row in table.rows() {
        let name = row.text(key).trim_start_matches('\'');
        let names = [
            name,
            name.rsplit_once('.')
                .filter(|_| is_video_name(Path::new(name)))
                .map_or(name, |it| it.0),
        ]
        .map(str::to_lowercase);
        match names.iter().find_map(|name| cases.iter().find(|case| case.to_lowercase() == *name)) {
            Some(&case) if rows.contains_key(case) => {
                return Err(row.error(key, "this case has a row already", "Keep one"));
            }
            Some(&case) => _ = rows.insert(case, row),
            None => unknown.push(name),
        }
    }
    if rows.is_empty() {
        return Err(Error::bad_file(
            path,
            "it names none of the cases",
            format!("Name them as {}", list(cases)),
        ));
    }
    let missing = list(cases.iter().filter(|case| !rows.contains_key(*case)));
    for (names, what) in
        [(list(unknown), "names cases that are not among the inputs"), (missing, "has no row for")]
    {
        if !names.is_empty() {
            monitor.warn(format!("the groups table {what}: {names}"));
        }
    }
    let column = |(index, name): (usize, &String)| {
        let filled = || {
            rows.iter().filter(|it| {
                !["", "na", "n/a", "nan", "-"].contains(&it.1.text(index).to_lowercase().as_str())
            })
        };
        let numbers = filled()
            .map(|(&case, row)| Some((case.to_owned(), row.number(index).ok()??)))
            .collect();
        Column {
            name: name.clone(),
            texts: filled().map(|(&case, row)| (case.into(), row.text(index).into())).collect(),
            numbers,
        }
    };
    Ok(table.headers().iter().enumerate().filter(|it| it.0 != key).map(column).collect())
}

/// Spearman's, with ties at their mean rank. Fewer than three pairs have none.
pub(super) fn rank_correlation(pairs: &[[f64; 2]]) -> Option<f64> {
    let rank = |own: &[f64; 2]| {
        [0, 1].map(|axis| {
            pairs
                .iter()
                .map(|it| f64::from(it[axis] < own[axis]) + f64::from(it[axis] == own[axis]) / 2.0)
                .sum()
        })
    };
    correlation(&pairs.iter().map(rank).collect::<Vec<_>>()).filter(|_| pairs.len() > 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_share_a_rank() {
        let pairs = [[1.0, 2.0], [2.0, 1.0], [2.0, 30.0], [9.0, 40.0]];
        assert!((rank_correlation(&pairs).unwrap() - 0.632_456).abs() < 1e-6);
        assert_eq!(rank_correlation(&[[1.0, 1.0], [2.0, 1.0], [3.0, 1.0]]), None);
    }

    #[test]
    fn a_spreadsheets_table_reads_like_a_plain_one_and_strays_are_named() {
        let folder = tempfile::tempdir().unwrap();
        let (path, monitor) = (folder.path().join("g.csv"), Monitor::default());
        let read = |text: &str| {
            std::fs::write(&path, text).map(|()| read(&path, &["a", "b", "c"], &monitor)).unwrap()
        };
        let columns =
            read("\u{feff}Case;Level;Years\r\nA.mp4;novice;1,5\r\nb;expert;n/a\r\nz;expert;3\r\n")
                .unwrap();
        assert_eq!((columns[0].texts["b"].as_str(), &columns[0].numbers), ("expert", &None));
        assert_eq!(columns[1].numbers, Some([("a".to_owned(), 1.5)].into()));
        assert!(
            monitor.warnings()[0].ends_with("inputs: z")
                && monitor.warnings()[1].ends_with("for: c")
        );
        for (text, words) in
            [("case,x\na,1\nA,2", "already"), ("case,x\nq,1", "none of"), ("id,x\na,1", "case")]
        {
            assert!(read(text).err().unwrap().to_string().contains(words), "{text}");
        }
    }
}
