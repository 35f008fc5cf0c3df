//! Masks as one image per frame.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::TIPS_FILE;
use super::classes::{BACKGROUND, COLOUR_BACKGROUND, Classes, OBJECTS_FILE, spell};
use super::{carry, checks, frames_of, pairing};
use crate::geometry::{Grid, Size};
use crate::media::images::{self, COLOUR};
use crate::media::series::Role;
use crate::media::{Clip, Convention, Input, Still, is_same_name, limits, list};
use crate::monitor::{Monitor, check_interrupt, progress};
use crate::perceive::{Context, Segmented, Segmenter};
use crate::scene::{Label, Masks};
use crate::{Error, Result};

/// Values without a class that never cover more than this share of a frame, all together, are
/// specks such as CholecSeg8k has along its outlines.
const SPECKS: f64 = 0.001;
/// More values than this in one file make it a photograph or a smoothed mask.
const MOST_VALUES: usize = 1024;
/// Masks are held as runs of equal codes, up to this many, so that few are decoded twice.
const KEPT_RUNS: usize = 4 << 20;
/// Files checked side by side.
const BATCH: usize = 64;

/// A mask as each code with the number of pixels in a row, or several rows, that have it.
type Runs = Vec<(u32, u32)>;

/// Mask files that have been checked, and what their values mean.
pub(crate) struct MaskFiles {
    files: Vec<(PathBuf, Size)>,
    by_colour: bool,
    /// Those of the first files.
    kept: Vec<Runs>,
    /// Each object's code, and its label.
    values: BTreeMap<u32, u8>,
    /// The labels from 1 on.
    pub legend: Vec<Label>,
    /// Classes that a classes file names and no mask shows.
    pub unused: Vec<String>,
}

struct ImportedMasks {
    files: MaskFiles,
    /// The frames that have a mask, each with its place among the files.
    given: BTreeMap<usize, usize>,
    input: Input,
    description: &'static str,
}

/// Opens a folder of masks and checks every one that the selection needs.
pub(crate) fn masks(
    folder: &Path,
    classes: Option<&Path>,
    input: &Input,
    context: &Context,
) -> Result<Box<dyn Segmenter>> {
    let (own, selection) = (input.own_masks() == Some(folder), input.selection());
    let folder = &class_folder(folder);
    let paired = selection.clone().zip(pairing::pair(folder, Role::Masks, input)?);
    let (frames, files): (Vec<usize>, _) =
        paired.filter_map(|(frame, file)| Some((frame, (file?, input.size())))).unzip();
    let files = check(folder, classes, files, &context.monitor)?;
    let mut given = BTreeMap::new();
    for (index, frame) in frames.into_iter().enumerate() {
        if !input.says(Convention::BlankIsUnlabelled)
            || files.read(index)?.values().iter().any(|&it| it > 0)
        {
            given.insert(frame, index);
        }
    }
    if given.len() < selection.len() {
        let ends: Vec<usize> = [selection.start]
            .into_iter()
            .chain(given.keys().copied())
            .chain([selection.end - 1])
            .collect();
        if let Some([from, to]) =
            ends.array_windows().find(|[a, b]| b - a > limits::CARRIED_FRAMES || given.is_empty())
        {
            let cause = format!(
                "no frame between {from} and {to} has a mask, and masks are carried over at most \
                 {} frames",
                limits::CARRIED_FRAMES
            );
            return Err(Error::bad_file(
                folder,
                cause,
                "Label a frame between them, or give --prompts",
            ));
        }
        let (count, all) = (given.len(), selection.len());
        context.monitor.warn(format!(
            "{count} of {all} frames have a mask; optical flow carries those to the others"
        ));
    }
    let description = if own { "CholecSeg8k ground truth" } else { "imported" };
    Ok(Box::new(ImportedMasks { files, given, input: input.clone(), description }))
}

/// Where the masks are, which in CVAT's export is a folder inside.
fn class_folder(folder: &Path) -> PathBuf {
    Some(folder.join("SegmentationClass")).filter(|it| it.is_dir()).unwrap_or(folder.into())
}

/// Those of `stills` that have a mask in `folder`, and these masks in the same order.
pub(crate) fn labelled(
    stills: Vec<Still>,
    folder: &Path,
    classes: Option<&Path>,
    monitor: &Monitor,
) -> Result<(Vec<Still>, MaskFiles)> {
    let folder = &class_folder(folder);
    // `lap4d segment` numbers a clip's masks from 0, whatever its frames are named.
    let by_place = folder.join(OBJECTS_FILE).is_file() && !folder.join(TIPS_FILE).is_file();
    let pairs = Still::with_masks(stills, folder, by_place, monitor)?;
    let files = pairs.iter().map(|(still, mask)| Ok((mask.clone(), still.size()?)));
    let files = check(folder, classes, files.collect::<Result<_>>()?, monitor)?;
    Ok((pairs.into_iter().map(|pair| pair.0).collect(), files))
}

/// Each file comes with the size that it must have.
fn check(
    folder: &Path,
    classes: Option<&Path>,
    files: Vec<(PathBuf, Size)>,
    monitor: &Monitor,
) -> Result<MaskFiles> {
    let classes = Classes::find(folder, classes)?;
    let mut survey = Survey::default();
    let (mut kept, mut total_runs) = (Vec::new(), 0);
    let bar = progress("checking masks", files.len());
    for batch in files.chunks(BATCH) {
        check_interrupt()?;
        let read: Vec<_> = batch
            .par_iter()
            .map(|(file, size)| read_runs(file, *size, classes.by_colour))
            .collect();
        for ((file, size), runs) in batch.iter().zip(read) {
            let runs = runs?;
            survey.add(file, &runs, &classes, *size)?;
            total_runs += runs.len();
            if total_runs <= KEPT_RUNS {
                kept.push(runs);
            }
        }
        bar.inc(batch.len() as u64);
    }
    survey.warn(&classes, monitor);

    let label_of = |code: &u32| classes.labels.get(code)?.as_ref();
    let mut legend: Vec<Label> = survey.codes.iter().filter_map(label_of).cloned().collect();
    legend.sort_by_key(|label| label.value);
    legend.dedup();
    if legend.len() > usize::from(u8::MAX) {
        let cause = format!("the masks hold {} classes, over the limit of 255", legend.len());
        return Err(Error::bad_file(folder, cause, "Map those you do not need to null"));
    }
    if legend.is_empty() {
        monitor.warn(format!(
            "the masks show no object: their values ({}) are all background; see --classes",
            list(survey.codes.iter().map(|&code| spell(code)))
        ));
    }
    let value_of = |code: &u32| {
        let label = label_of(code)?;
        Some((*code, legend.iter().position(|entry| entry == label)? as u8 + 1))
    };
    let values = survey.codes.iter().filter_map(value_of).collect();
    let named = classes.labels.values().flatten().filter(|_| classes.given).map(|it| &it.class);
    let unused: BTreeSet<_> =
        named.filter(|&class| legend.iter().all(|it| it.class != *class)).cloned().collect();
    Ok(MaskFiles {
        files,
        by_colour: classes.by_colour,
        kept,
        values,
        legend,
        unused: unused.into_iter().collect(),
    })
}

fn read_runs(file: &Path, size: Size, by_colour: bool) -> Result<Runs> {
    let codes = if by_colour { images::read_colours(file)? } else { images::read_codes(file)? };
    if codes.size() != size {
        let cause = format!("the mask is {}, but the input is {size}", codes.size());
        let remedy = "Use masks of this input, resized without smoothing if need be";
        return Err(Error::bad_file(file, cause, remedy));
    }
    Ok(codes.runs())
}

/// The codes seen so far.
#[derive(Default)]
struct Survey {
    codes: BTreeSet<u32>,
}

impl Survey {
    fn is_unknown(&self, code: u32, classes: &Classes) -> bool {
        let in_colour = self.codes.last().is_some_and(|code| code & COLOUR != 0);
        let background = BACKGROUND.contains(&code) || in_colour && code == COLOUR_BACKGROUND;
        !background && !classes.labels.contains_key(&code)
    }

    fn add(&mut self, file: &Path, runs: &Runs, classes: &Classes, size: Size) -> Result<()> {
        let mut counts = BTreeMap::new();
        for &(code, length) in runs {
            *counts.entry(code).or_insert(0) += length;
            if counts.len() > MOST_VALUES {
                let cause =
                    format!("with over {MOST_VALUES} values, this is a picture, not a mask");
                return Err(Error::bad_file(file, cause, "Name the folder of label images"));
            }
        }
        self.codes.extend(counts.keys());
        counts.retain(|&code, _| self.is_unknown(code, classes));
        if f64::from(counts.values().sum::<u32>()) > SPECKS * size.area() as f64 {
            let values = list(counts.keys().map(|&code| spell(code)));
            let known = if classes.given { "the classes file" } else { "CholecSeg8k's classes" };
            let example = counts.keys().next().map_or_else(String::new, |&code| spell(code));
            return Err(Error::bad_file(
                file,
                format!("it holds values that are not in {known}: {values}"),
                format!(
                    "Name each in a --classes file, as in {{\"{example}\": \"Grasper\"}}, or map \
                     it to null for background"
                ),
            ));
        }
        Ok(())
    }

    fn warn(&self, classes: &Classes, monitor: &Monitor) {
        let codes = self.codes.iter().copied();
        let unlisted = |code: u32| code != 0 && !classes.labels.contains_key(&code);
        let strange = |&code: &u32| {
            self.is_unknown(code, classes) || unlisted(code) && !classes.are_cholecseg8k()
        };
        if codes.clone().any(|code| strange(&code)) {
            let values = list(codes.filter(strange).map(spell));
            monitor.warn(format!("mask values without a class count as background: {values}"));
        }
    }
}

impl MaskFiles {
    /// The labels of one file, at its own size.
    pub(crate) fn read(&self, index: usize) -> Result<Grid<u8>> {
        let (file, size) = &self.files[index];
        let read = self
            .kept
            .get(index)
            .is_none()
            .then(|| read_runs(file, *size, self.by_colour))
            .transpose()?;
        let label =
            |&(code, length): &(u32, u32)| (self.values.get(&code).map_or(0, |&v| v), length);
        Ok(Grid::from_runs(*size, read.iter().chain(self.kept.get(index)).flatten().map(label)))
    }

    /// From now on, objects of one class share a label.
    pub(crate) fn by_class(mut self) -> Self {
        let objects = std::mem::take(&mut self.legend);
        let mut label_of = |object: &Label| {
            let known = self.legend.iter().position(|it| is_same_name(&it.class, &object.class));
            1 + known.unwrap_or_else(|| {
                self.legend.push(Label { name: None, diameter_mm: None, ..object.clone() });
                self.legend.len() - 1
            }) as u8
        };
        let labels: Vec<u8> = objects.iter().map(&mut label_of).collect();
        self.values.values_mut().for_each(|label| *label = labels[usize::from(*label) - 1]);
        self
    }
}

impl ImportedMasks {
    /// The labels of the window's frames, those without a mask included.
    fn frames(&self, clip: &Clip) -> Result<Vec<Grid<u8>>> {
        let own = frames_of(clip);
        let first = self.given.range(..=own.start).next_back().map_or(own.start, |it| *it.0);
        let last = self.given.range(own.end - 1..).next().map_or(own.end - 1, |it| *it.0);
        let read = |index: &usize| Ok(self.files.read(*index)?.resized_nearest(clip.size()));
        let labels = (first..last + 1)
            .into_par_iter()
            .map(|frame| self.given.get(&frame).map(read).transpose());
        let labels: Vec<Option<Grid<u8>>> = labels.collect::<Result<_>>()?;
        if labels.iter().all(Option::is_some) {
            return Ok(labels.into_iter().flatten().collect());
        }
        let [before, after] = [first..own.start, own.end..last + 1]
            .map(|it| self.input.frames(it).collect::<Result<Vec<_>>>());
        let (before, after) = (before?, after?);
        let all = carry::fill(
            &before.iter().chain(&clip.images).chain(&after).collect::<Vec<_>>(),
            &labels,
        );
        Ok(all.into_iter().skip(before.len()).take(clip.frames()).collect())
    }
}

impl Segmenter for ImportedMasks {
    fn describe(&self) -> String {
        self.description.to_owned()
    }

    fn segment(&mut self, clip: &Clip, _: Option<&Segmented>) -> Result<Masks> {
        let mut masks = Masks { frames: self.frames(clip)?, legend: self.files.legend.clone() };
        masks.frames.par_iter_mut().for_each(|labels| {
            labels
                .values_mut()
                .iter_mut()
                .zip(clip.field.values())
                .for_each(|(label, &inside)| *label *= u8::from(inside));
        });
        checks::masks::misfits(clip, &masks).for_each(|it| self.input.monitor().warn(it));
        Ok(masks)
    }
}
