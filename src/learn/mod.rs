//! Learns a class segmenter from labelled pictures, and says how it does on others.

mod split;

use std::fmt::Write;
use std::fs;
use std::path::Path;

use image::RgbImage;
use regex::Regex;

use crate::eval::segment::{Map, Tally, WORST, side_by_side};
use crate::media::series::name;
use crate::media::{ReadOptions, Still, atomic, images, list};
use crate::monitor::{check_interrupt, progress};
use crate::perceive::networks::FOLDER_MANIFEST;
use crate::perceive::segment::Learner;
use crate::perceive::{Context, imported};
use crate::{Error, Result, draw};

const FEWEST_PICTURES: usize = 5;
const SCORES_FILE: &str = "held-out.json";
const SHEET_FILE: &str = "worst.jpg";

pub(crate) struct Training<'a> {
    pub pictures: &'a Path,
    pub masks: &'a Path,
    pub classes: Option<&'a Path>,
    /// Finds the operation in a picture's name.
    pub operation: Option<&'a Regex>,
    pub hold_out: &'a [String],
    pub output: &'a Path,
    pub read: ReadOptions,
}

/// Writes the model's folder, and returns what to tell the user.
pub(crate) fn learn(job: &Training, context: &Context) -> Result<String> {
    let (monitor, read, folder) = (&context.monitor, job.read.clone(), job.output);
    let is_used = folder.is_file() || fs::read_dir(folder).is_ok_and(|mut it| it.next().is_some());
    if is_used && !folder.join(SCORES_FILE).is_file() {
        return Err(Error::bad_file(
            folder,
            "this is not a model of `lap4d learn`",
            "Choose a new or empty folder",
        ));
    }
    let stills = Still::all(job.pictures, usize::MAX, &read, monitor)?;
    let (stills, masks) = imported::labelled(stills, job.masks, job.classes, monitor)?;
    let masks = masks.by_class();
    if stills.len() < FEWEST_PICTURES {
        let cause = format!("too few pictures have a mask: {}", stills.len());
        return Err(Error::bad_file(
            job.masks,
            cause,
            format!("Label at least {FEWEST_PICTURES}, and better 20"),
        ));
    }
    if masks.legend.is_empty() || !masks.unused.is_empty() {
        let cause = match masks.unused.is_empty() {
            true => "the masks are all empty".into(),
            false => {
                format!("an empty class cannot be learnt: no mask shows {}", list(&masks.unused))
            }
        };
        return Err(Error::bad_file(job.masks, cause, "Label it, or take it out of the classes"));
    }
    let names: Vec<&str> = stills.iter().map(|still| still.name.as_str()).collect();
    let (is_held, operations) = split::held_out(&names, job.operation, job.hold_out, monitor)?;
    let (held, taught): (Vec<usize>, Vec<usize>) = (0..stills.len()).partition(|&it| is_held[it]);
    let mut learner = Learner::new(masks.legend.clone(), stills.len(), context)?;
    // A folder that cannot be written should not be found out after the work.
    atomic::AtomicFile::create(&folder.join(FOLDER_MANIFEST))?;

    let open = |index: usize| {
        check_interrupt()?;
        let (input, frame) = stills[index].open(&read, monitor)?;
        let still = input.still(frame)?;
        Ok::<_, Error>((input.withholds(&still.images[0]), still, masks.read(index)?))
    };
    let (bar, mut seen) = (progress("encoding pictures", stills.len()), [false; 256]);
    for &index in &taught {
        let (_, still, labels) = open(index)?;
        labels.values().iter().for_each(|&label| seen[usize::from(label)] = true);
        learner.add(&still, &labels, None)?;
        bar.inc(1);
    }
    let unseen = list(masks.legend.iter().zip(&seen[1..]).filter(|it| !it.1).map(|it| &it.0.class));
    if !unseen.is_empty() {
        monitor.warn(format!("only held-out pictures show {unseen}, so its score says nothing"));
    }

    let (mut tally, mut worst) = (Tally::default(), Vec::<(f64, RgbImage)>::new());
    let trial = learner.fit()?;
    for &index in &held {
        let (is_withheld, still, labels) = &open(index)?;
        let found = &learner.add(still, labels, Some(&trial))?;
        let maps = [labels, found].map(|labels| Map { labels, legend: &masks.legend });
        let iou = tally.add(maps);
        if !is_withheld {
            let both = side_by_side(&still.images[0], maps);
            let title = format!("{}: labelled, and learnt (IoU {iou:.2})", names[index]);
            worst.push((iou, draw::stacked(&[draw::caption(&title, both.width()), both])));
            worst.sort_by(|a, b| a.0.total_cmp(&b.0));
            worst.truncate(WORST);
        }
        bar.inc(1);
    }

    let head = learner.fit()?;
    let mut scores = tally.metrics();
    scores["held_out"] = held.iter().map(|&index| names[index]).collect();
    atomic::write_json(&folder.join(SCORES_FILE), &scores)?;
    let sheet = draw::stacked(&worst.into_iter().map(|it| it.1).collect::<Vec<_>>());
    let sheet = if sheet.is_empty() { draw::caption("out of body", 200) } else { sheet };
    atomic::write(&folder.join(SHEET_FILE), &images::encode_jpeg(&sheet, 85)?)?;
    let own_name = Some(name(folder)).filter(|it| !it.is_empty()).unwrap_or("learnt".into());
    head.save(folder, &own_name, &format!("Learnt from {} labelled pictures", stills.len()))?;

    let of = if operations.is_empty() {
        String::new()
    } else {
        format!(" (operations {})", list(&operations))
    };
    let caption =
        format!("Learnt from {} pictures, scored on {} others{of}", taught.len(), held.len());
    let mut said: String =
        tally.tables(&caption).iter().map(|table| format!("{table}\n")).collect();
    let (sheet, folder) = (folder.join(SHEET_FILE), folder.display());
    _ = write!(
        said,
        "The worst of those: {}\n{folder}: learnt again from all {}; use it with --segmenter",
        sheet.display(),
        stills.len()
    );
    Ok(said)
}
