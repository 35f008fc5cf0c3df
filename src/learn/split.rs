//! Which pictures are held out. Frames of one operation look alike, so whole operations are.

use std::collections::BTreeMap;

use regex::Regex;

use crate::media::{is_same_name, list};
use crate::monitor::Monitor;
use crate::{Error, Result};

/// About one picture in this many is held out.
const ONE_IN: usize = 5;

/// The first folder, or what stands before the last number, as in `video07` of `video07_001250`.
fn operation<'a>(name: &'a str, pattern: Option<&Regex>) -> Result<&'a str> {
    let Some(pattern) = pattern else {
        if name.contains('/') && name.ends_with("_endo") {
            // CholecSeg8k cuts `video01` into folders such as `video01_00080`.
            return Ok(name.split(['/', '_']).next().unwrap_or(name));
        }
        let stem = name.trim_end_matches(|letter: char| !letter.is_ascii_digit());
        let before = stem.trim_end_matches(|letter: char| letter.is_ascii_digit());
        return Ok(name
            .split_once('/')
            .map_or(before, |it| it.0)
            .trim_end_matches(['_', '-', ' ', '.']));
    };
    let found = pattern.captures(name).and_then(|groups| groups.get(1).or(groups.get(0)));
    found.map(|it| it.as_str()).ok_or_else(|| {
        Error::bad_input(
            "--operation",
            format!("it does not match {name}"),
            "Give a pattern that every name has",
        )
    })
}

/// For each name whether it is held out, and the operations that are.
pub(super) fn held_out<'a>(
    names: &[&'a str],
    pattern: Option<&Regex>,
    wanted: &[String],
    monitor: &Monitor,
) -> Result<(Vec<bool>, Vec<&'a str>)> {
    let operations =
        names.iter().map(|name| operation(name, pattern)).collect::<Result<Vec<_>>>()?;
    let first_spelt =
        |name: &&'a str| *operations.iter().find(|it| is_same_name(it, name)).unwrap_or(name);
    let operations: Vec<&str> = operations.iter().map(first_spelt).collect();
    let mut counts = BTreeMap::new();
    operations.iter().for_each(|&operation| *counts.entry(operation).or_insert(0) += 1);
    if let Some(unknown) = wanted.iter().find(|name| !counts.contains_key(name.as_str())) {
        let remedy = format!("Name some of {}, or tell them with --operation", list(counts.keys()));
        return Err(Error::bad_input(
            "--hold-out",
            format!("there is no operation {unknown:?}"),
            remedy,
        ));
    }
    let mut held: Vec<&str> =
        counts.keys().copied().filter(|it| wanted.iter().any(|own| own == it)).collect();
    if held.len() == counts.len() {
        return Err(Error::bad_input(
            "--hold-out",
            "it leaves nothing to learn from",
            "Hold out fewer",
        ));
    }
    let aim = names.len().div_ceil(ONE_IN);
    if counts.len() == 1 {
        monitor.warn(
            "the names tell no operations apart, so the last pictures are held out, and another \
             operation will score lower; see --operation",
        );
        return Ok(((0..names.len()).map(|index| index + aim >= names.len()).collect(), held));
    }
    if counts.len() == names.len() {
        monitor
            .warn("each picture counts as an operation of its own; if it is not, see --operation");
    }
    if wanted.is_empty() {
        // Several small operations say more than one large one.
        let mut by_size: Vec<_> =
            counts.iter().map(|(&operation, &count)| (count, operation)).collect();
        by_size.sort_unstable();
        let mut total = 0;
        for &(count, operation) in &by_size[..by_size.len() - 1] {
            if total == 0 || total + count / 2 < aim {
                total += count;
                held.push(operation);
            }
        }
    }
    Ok((operations.iter().map(|it| held.contains(it)).collect(), held))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn held(names: &str, pattern: Option<&str>, wanted: &[&str]) -> Result<String> {
        let names: Vec<_> = names.split(' ').collect();
        let wanted: Vec<_> = wanted.iter().map(|&it| it.into()).collect();
        let pattern = pattern.map(|it| Regex::new(it).unwrap());
        let (is_held, _) = held_out(&names, pattern.as_ref(), &wanted, &Monitor::default())?;
        Ok(names
            .iter()
            .zip(is_held)
            .filter(|it| it.1)
            .map(|it| *it.0)
            .collect::<Vec<_>>()
            .join(" "))
    }

    #[test]
    fn whole_operations_are_held_out_however_they_are_told() {
        assert_eq!(held("1_5 1_6 1_7 12_5 12_9", None, &[]).unwrap(), "12_5 12_9");
        assert_eq!(
            held("a/v1/f_1_endo a/v2/f_1_endo b/v3/f_1_endo", None, &["a"]).unwrap(),
            "a/v1/f_1_endo a/v2/f_1_endo"
        );
        assert_eq!(
            held("v1_0/f_1_endo v1_8/f_9_endo v2_0/f_1_endo", None, &["v1"]).unwrap(),
            "v1_0/f_1_endo v1_8/f_9_endo"
        );
        assert_eq!(held("1-x 2-y 3-x 4-x", Some("-(.)"), &[]).unwrap(), "2-y");
        assert_eq!(held("f1 f2 f3 f4 f5 f6", None, &[]).unwrap(), "f5 f6");
        for (pattern, wanted, words) in
            [(None, &["c"][..], "a, b"), (None, &["a", "b"], "nothing"), (Some("a"), &[], "b_1")]
        {
            let message = held("a_1 b_1", pattern, wanted).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        }
    }
}
