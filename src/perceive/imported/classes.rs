//! What the values in mask files stand for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::media::images::COLOUR;
use crate::media::{atomic, is_same_name, json, text};
use crate::scene::Label;
use crate::{Error, Result};

pub(super) const CLASSES_FILE: &str = "classes.json";
pub(super) const OBJECTS_FILE: &str = "objects.json";
pub(super) const OBJECTS_FORMAT: u32 = 1;

/// CholecSeg8k's classes, with their values in its watershed masks and its colour masks.
const CHOLECSEG8K: [(&str, u16, u32); 12] = [
    ("Liver Ligament", 5, 0x6f4a00),
    ("Abdominal Wall", 11, 0xd28c8c),
    ("Fat", 12, 0xbab74b),
    ("Gastrointestinal Tract", 13, 0xe7469c),
    ("Liver", 21, 0xff7272),
    ("Gallbladder", 22, 0xffa0a5),
    ("Connective Tissue", 23, 0xff5500),
    ("Blood", 24, 0xff0000),
    ("Cystic Duct", 25, 0xffff00),
    ("Grasper", 31, 0xaaff00),
    ("L-hook Electrocautery", 32, 0xa9ffb8),
    ("Hepatic Vein", 33, 0x003280),
];
/// Values that are no object unless a class is given for them.
pub(super) const BACKGROUND: [u32; 3] = [0, 50, 255];
/// The background of CholecSeg8k's colour masks.
pub(super) const COLOUR_BACKGROUND: u32 = 127;
const BACKGROUND_NAMES: [&str; 9] = [
    "background",
    "black background",
    "bg",
    "unlabeled",
    "unlabelled",
    "void",
    "ignore",
    "none",
    "",
];

/// `objects.json`, which says that a value is one object and not a whole class.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Objects {
    pub format: u32,
    pub objects: Vec<Label>,
}

/// The label of each pixel code that has a meaning; `None` is background.
pub(super) struct Classes {
    pub labels: BTreeMap<u32, Option<Label>>,
    /// Whether they come from a file, and not from CholecSeg8k by default.
    pub given: bool,
    /// Whether a palette stands for its colours, and not its indices.
    pub by_colour: bool,
}

impl Classes {
    pub(super) fn find(folder: &Path, file: Option<&Path>) -> Result<Self> {
        let beside =
            [CLASSES_FILE, "labelmap.txt", "../labelmap.txt"].map(|name| folder.join(name));
        let is_cvats = folder.canonicalize().is_ok_and(|it| it.ends_with("SegmentationClass"));
        let beside = beside[..2 + usize::from(is_cvats)].iter().find(|it| it.is_file());
        let Some(file) = file.or(beside.map(PathBuf::as_path)) else {
            let both = CHOLECSEG8K.iter().flat_map(|&(class, value, colour)| {
                [u32::from(value), COLOUR | colour]
                    .map(|code| (code, Some(Label::of_class(class, value))))
            });
            return Ok(Self { labels: both.collect(), given: false, by_colour: false });
        };
        let by_colour = file.extension().is_some_and(|it| it.eq_ignore_ascii_case("txt"))
            && !text::read(file)?.trim_start().starts_with('{');
        let mut labels = read_classes(
            file,
            if by_colour { read_labelmap(file)? } else { json::read_value(file)? },
        )?;
        for object in read_objects(&folder.join(OBJECTS_FILE))? {
            // A class that the user has since changed is no longer that object.
            if let Some(Some(label)) = labels.get_mut(&u32::from(object.value))
                && label.class == object.class
            {
                *label = object;
            }
        }
        Ok(Self { labels, given: true, by_colour })
    }

    /// Whether all the values are CholecSeg8k's, whose 50 and 255 are known to be no object.
    pub(super) fn are_cholecseg8k(&self) -> bool {
        let known = |label: &Label| CHOLECSEG8K.iter().any(|&(_, value, _)| value == label.value);
        self.labels.values().flatten().all(known)
    }
}

/// A pixel code as `classes.json` spells it.
pub(super) fn spell(code: u32) -> String {
    if code & COLOUR == 0 { code.to_string() } else { format!("#{:06x}", code ^ COLOUR) }
}

/// Reads `31`, `#aaff00` or `170, 255, 0`.
fn parse_code(text: &str) -> Option<u32> {
    let text = text.trim_matches([' ', '(', ')', '[', ']', '"']);
    let [_, r, g, b] = match (text.strip_prefix('#'), &text.split(',').collect::<Vec<_>>()[..]) {
        (Some(hex), _) if hex.len() == 6 => u32::from_str_radix(hex, 16).ok()?.to_be_bytes(),
        (_, [r, g, b]) => {
            [0, r.trim().parse().ok()?, g.trim().parse().ok()?, b.trim().parse().ok()?]
        }
        _ => return text.trim_end_matches(".0").parse::<u16>().ok().map(u32::from),
    };
    Some(if r == g && g == b { r.into() } else { COLOUR | u32::from_be_bytes([0, r, g, b]) })
}

/// CVAT's `label:red,green,blue:parts:actions` lines, as a classes file would have them.
fn read_labelmap(path: &Path) -> Result<Value> {
    let (text, mut entries) = (text::read(path)?, serde_json::Map::new());
    text::check_values(path, text.lines().count())?;
    for (number, line) in (1..).zip(text.lines().map(|it| it.trim().trim_matches('"'))) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let refuse = |cause: &str| {
            Error::bad_file(
                path,
                format!("line {number} {cause}"),
                "Give each label a colour of its own, as in liver:184,61,245::",
            )
        };
        // A name may hold colons too.
        let fields: Vec<&str> = line.split(':').collect();
        let colour =
            |at: usize| Some((at, parse_code(fields[at]).filter(|_| fields[at].contains(','))?));
        let (at, code) =
            (1..fields.len()).find_map(colour).ok_or_else(|| refuse("has no colour"))?;
        if entries.insert(spell(code), fields[..at].join(":").into()).is_some() {
            return Err(refuse("has the colour of an earlier one"));
        }
    }
    Ok(entries.into())
}

fn read_classes(path: &Path, entries: Value) -> Result<BTreeMap<u32, Option<Label>>> {
    let refuse = |cause: String| {
        Error::bad_file(path, cause, r#"Map each mask value to a class, as in {"31": "Grasper"}"#)
    };
    let Value::Object(entries) = entries else {
        return Err(refuse("it is not a JSON object".to_owned()));
    };
    let mut names = BTreeMap::new();
    for (key, value) in &entries {
        let (code, name) = match (parse_code(key), value) {
            (Some(code), Value::String(name)) => (code, name.trim()),
            (Some(code), Value::Null) => (code, ""),
            // The other way round can mean only one thing.
            (None, _) if let Some(code) = parse_code(&value.to_string()) => (code, key.trim()),
            _ => return Err(refuse(format!("the entry {key:?} is no mask value with a class"))),
        };
        if let Some(other) = names.insert(code, name).filter(|other| *other != name) {
            return Err(refuse(format!("{} is both {other:?} and {name:?}", spell(code))));
        }
    }
    // Classes that differ only in letter case are one, as it is first spelt.
    let spellings: Vec<&str> = names.values().copied().collect();
    names.values_mut().for_each(|name| {
        *name = spellings.iter().find(|it| is_same_name(it, name)).unwrap_or(name)
    });
    // Colours have no value of their own, so they are numbered on from the last grey.
    let mut last_value = 0u16;
    let to_label = |(code, name): (u32, &str)| {
        last_value = u16::try_from(code).unwrap_or(last_value.saturating_add(1));
        let plain = name.to_lowercase().replace('_', " ");
        (
            code,
            (!BACKGROUND_NAMES.contains(&plain.trim())).then(|| Label::of_class(name, last_value)),
        )
    };
    Ok(names.into_iter().map(to_label).collect())
}

/// Writes `classes.json` and `objects.json`.
pub(super) fn write_legend(folder: &Path, objects: Vec<Label>) -> Result<()> {
    let class = |label: &Label| (label.value.to_string(), Value::from(label.class.as_str()));
    atomic::write_json(&folder.join(CLASSES_FILE), &objects.iter().map(class).collect::<Value>())?;
    atomic::write_json(&folder.join(OBJECTS_FILE), &Objects { format: OBJECTS_FORMAT, objects })
}

pub(super) fn read_objects(path: &Path) -> Result<Vec<Label>> {
    if !path.is_file() {
        return Ok(Vec::new());
    }
    let value = json::read_value(path)?;
    match value["format"].as_u64() {
        // Some other program's file of that name.
        None => Ok(Vec::new()),
        Some(format) if format > u64::from(OBJECTS_FORMAT) => {
            Err(Error::bad_file(path, format!("its format {format} is too new"), "Update lap4d"))
        }
        Some(_) => {
            let objects = json::from_value::<Objects>(path, value)?.objects;
            let mut diameters = objects.iter().filter_map(|it| it.diameter_mm);
            match diameters.find(|mm| !Label::DIAMETERS_MM.contains(mm)) {
                Some(mm) => Err(Error::bad_file(
                    path,
                    format!("no shaft is {mm} mm wide"),
                    "Give \"diameter_mm\" from 0.5 to 50, such as 5",
                )),
                None => Ok(objects),
            }
        }
    }
}
