//! Masks from a class segmenter. As in SASVi, it prompts SAM 2, which gives steadier masks, and
//! prompts again whenever a class appears or vanishes.

use std::collections::BTreeSet;

use image::RgbImage;
use serde::Deserialize;

use super::anchor::Anchor;
use super::competing::Followed;
use super::follow::{Known, Trail, follow};
use super::frame_buffer::FrameBuffer;
use super::learnt::Learnt;
use super::paint::paint;
use super::patch;
use super::prompts::MOST_OBJECTS;
use super::sam::Sam;
use super::tuning::classes::*;
use super::view::{CERTAIN, Scores, View, area};
use crate::geometry::{Grid, Size};
use crate::media::Clip;
use crate::monitor::progress;
use crate::perceive::networks::cache::{self, Key};
use crate::perceive::networks::{Model, Network, Normalisation, Task, Tensor, planes};
use crate::perceive::{Context, Segmented, Segmenter};
use crate::scene::{Kind, Label, Masks};
use crate::{Error, Result};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// The name of each of the model's classes; `None` for background.
    classes: Vec<Option<String>>,
    normalisation: Normalisation,
    /// Width and height, for a graph that takes any size.
    size: Option<[usize; 2]>,
}

/// A class in one frame, or one instrument of that class.
pub(super) struct ClassRegion {
    pub label: u8,
    pub scores: Scores,
}

/// A class segmenter of either kind.
pub(super) enum Classes {
    Network(Box<ClassModel>),
    Learnt(Box<Learnt>),
}

impl Classes {
    pub(super) fn open(model: Model, sam: &Sam) -> Result<Self> {
        if Learnt::is_one(&model) {
            sam.expect_default(model.name())?;
            return Ok(Self::Learnt(Learnt::open(&model)?.into()));
        }
        Ok(Self::Network(ClassModel::open(model, &sam.context)?.into()))
    }

    pub(super) fn legend(&self) -> &[Label] {
        match self {
            Self::Network(network) => &network.legend,
            Self::Learnt(learnt) => learnt.legend(),
        }
    }

    pub(super) fn describe(&self) -> String {
        match self {
            Self::Network(network) => network.model.describe(),
            Self::Learnt(learnt) => learnt.description.clone(),
        }
    }

    pub(super) fn things(
        &mut self,
        buffer: &mut FrameBuffer,
        frame: usize,
    ) -> Result<Vec<ClassRegion>> {
        let network = match self {
            Self::Network(network) => network,
            Self::Learnt(learnt) => return learnt.things(buffer, frame),
        };
        let map = network.classify(&buffer.clip.images[frame - buffer.first()], buffer.sam.view)?;
        let thing =
            |label: u8| ClassRegion { label, scores: patch::scores(&map.map(|&it| it == label)) };
        Ok(map
            .values()
            .iter()
            .copied()
            .collect::<BTreeSet<u8>>()
            .range(1..)
            .copied()
            .map(thing)
            .collect())
    }
}

/// A semantic segmentation network.
pub(super) struct ClassModel {
    model: Model,
    settings: Settings,
    network: Network,
    size: Size,
    context: Context,
    /// The label of each of the model's classes. Classes with one name share a label.
    labels: Vec<u8>,
    pub legend: Vec<Label>,
}

impl ClassModel {
    fn open(model: Model, context: &Context) -> Result<Self> {
        model.expect_task(Task::ClassSegmentation)?;
        let remedy = "Write its \"classes\" and \"normalisation\" in a .json manifest of the same \
                      name beside it; see docs/models.md";
        if model.manifest().settings.is_empty() {
            return Err(Error::bad_input(model.name(), "its classes are not known", remedy));
        }
        let settings: Settings = model.settings()?;
        let count = settings.classes.len();
        if count > MOST_OBJECTS || settings.classes.iter().all(Option::is_none) {
            return Err(Error::bad_input(model.name(), "it needs from 1 to 255 classes", remedy));
        }
        let mut legend: Vec<Label> = Vec::new();
        let mut label_of = |class: &String| {
            let known = legend.iter().position(|label| label.class == *class);
            known.unwrap_or_else(|| {
                let (kind, value) = (Kind::from_name(class), legend.len() as u16 + 1);
                legend.push(Label { kind, ..Label::of_class(class, value) });
                legend.len() - 1
            }) as u8
                + 1
        };
        let labels = settings.classes.iter().map(|c| c.as_ref().map_or(0, &mut label_of)).collect();

        let network = model.load("main", context)?;
        let size = match (network.inputs(), settings.size) {
            ([port], size) => match (port.shape.as_slice(), size) {
                ([_, Some(3) | None, Some(height), Some(width)], _) => Size::new(*width, *height),
                ([_, Some(3) | None, _, _], Some([width @ 1..=4096, height @ 1..=4096])) => {
                    Size::new(width, height)
                }
                ([_, Some(3) | None, _, _], _) => {
                    return Err(network.unsuitable("its manifest must give \"size\": [W, H]"));
                }
                _ => return Err(network.unsuitable("a class segmenter takes [1, 3, H, W]")),
            },
            _ => return Err(network.unsuitable("a class segmenter takes one picture")),
        };
        Ok(Self { model, settings, network, size, context: context.clone(), labels, legend })
    }

    /// The label of each of the view's cells.
    fn classify(&mut self, image: &RgbImage, view: View) -> Result<Grid<u8>> {
        let cells = view.cells();
        let key = Key::new("classes").text(&self.model.fingerprint()).json(&(view.crop, cells));
        let key = key.image(image);
        if let Some(labels) = cache::get(&self.context, &key).filter(|l| l.len() == cells.area()) {
            return Ok(Grid::new(cells, labels));
        }
        let pixels = planes(image, view.crop, self.size, &self.settings.normalisation);
        let picture = Tensor::new([1, 3, self.size.height, self.size.width], pixels);
        let named =
            self.model.manifest().graphs.get("main").and_then(|graph| graph.outputs.first());
        let first = self.network.outputs().first().map(|port| &port.name);
        let output = named.or(first).cloned().unwrap_or_default();
        let input = self.network.inputs()[0].name.clone();
        let [result] = self.network.run_n(&[(&input, &picture)], [&output])?;
        let classes = classes_in(&result, self.labels.len(), cells);
        let labels =
            classes.map_err(|cause| self.network.unsuitable(cause))?.map(|&c| self.labels[c]);
        cache::put(&self.context, &key, labels.values());
        Ok(labels)
    }
}

/// Each cell's class, from scores `[1, classes, H, W]` or class numbers `[1, H, W]`.
fn classes_in(output: &Tensor, count: usize, cells: Size) -> Result<Grid<usize>, String> {
    if output.values.is_empty() || output.values.iter().any(|value| value.is_nan()) {
        return Err("its output is empty or not a number".into());
    }
    match output.shape[..] {
        [1, channels, height, width] if channels == count && count > 1 => {
            let mut best = Grid::filled(cells, (f32::NEG_INFINITY, 0));
            for (class, plane) in output.values.chunks(height * width).enumerate() {
                let plane = Grid::new(Size::new(width, height), plane.to_vec());
                let scores = plane.resized_bilinear(cells);
                for (best, &score) in best.values_mut().iter_mut().zip(scores.values()) {
                    if score > best.0 {
                        *best = (score, class);
                    }
                }
            }
            Ok(best.map(|best| best.1))
        }
        [1, height, width] | [1, 1, height, width] => {
            let is_class = |n: &f32| n.fract() == 0.0 && (0.0..count as f32).contains(n);
            if let Some(stray) = output.values.iter().find(|value| !is_class(value)) {
                return Err(format!("it gives {stray}, which is not one of its {count} classes"));
            }
            let numbers = output.values.iter().map(|&number| number as usize).collect();
            Ok(Grid::new(Size::new(width, height), numbers).resized_nearest(cells))
        }
        _ => Err(format!("it gives {:?}, but its manifest names {count} classes", output.shape)),
    }
}

/// Which classes are in view in each key frame, from their shares of the picture.
fn presence(shares: &[Vec<f32>]) -> Vec<Vec<bool>> {
    let mut present: Vec<Vec<bool>> = Vec::new();
    for frame in shares {
        let was = |class: usize| present.last().is_some_and(|last| last[class]);
        let is = |(class, &share)| share >= if was(class) { VANISHES } else { APPEARS };
        present.push(frame.iter().enumerate().map(is).collect());
    }
    present
}

pub(super) struct ByClass {
    pub sam: Sam,
    pub classes: Classes,
}

impl Segmenter for ByClass {
    fn describe(&self) -> String {
        format!("{} prompted by {}", self.sam.describe(), self.classes.describe())
    }

    fn segment(&mut self, clip: &Clip, _previous: Option<&Segmented>) -> Result<Masks> {
        let mut buffer = FrameBuffer::new(&mut self.sam, clip, None);
        let (view, keys, legend) =
            (buffer.sam.view, buffer.keys.clone(), self.classes.legend().to_vec());
        let bar = progress("segmenting by class", 2 * keys.len());
        let mut maps = Vec::new();
        for key in bar.wrap_iter(keys.iter()) {
            maps.push(self.classes.things(&mut buffer, *key)?);
        }
        let mask = |things: &Vec<ClassRegion>, class: usize| -> Scores {
            let own: Vec<_> =
                things.iter().filter(|it| usize::from(it.label) == class + 1).collect();
            Grid::from_fn(view.cells(), |x, y| {
                own.iter().map(|it| it.scores[(x, y)]).fold(-CERTAIN, f32::max)
            })
        };
        let share = |map, class| area(&mask(map, class)) as f32 / view.cells().area() as f32;
        let shares = |map| (0..legend.len()).map(|class| share(map, class)).collect();
        let present = presence(&maps.iter().map(shares).collect::<Vec<_>>());

        let mut trails = vec![Trail::new(); legend.len()];
        let mut start = 0;
        for unchanged in present.chunk_by(|a, b| a == b) {
            let stretch = &keys[start..start + unchanged.len()];
            let (mut classes, mut known) = (Vec::new(), Vec::new());
            for class in (0..legend.len()).filter(|&class| unchanged[0][class]) {
                if let Some(anchor) =
                    Anchor::from_mask(&mut buffer, stretch[0], mask(&maps[start], class))?
                {
                    classes.push(class);
                    known.push(Known {
                        kind: legend[class].kind,
                        anchors: vec![anchor],
                        start: None,
                    });
                }
            }
            for (class, trail) in classes.into_iter().zip(follow(&mut buffer, stretch, &known)?) {
                trails[class].extend(trail);
            }
            start += stretch.len();
            bar.inc(stretch.len() as u64);
        }

        let mut objects = Vec::new();
        for ((label, class), mut trail) in (1..=u8::MAX).zip(&legend).zip(trails) {
            if !trail.is_empty() {
                keys.iter().for_each(|&key| _ = trail.entry(key).or_insert_with(|| view.nothing()));
                objects.push(Followed { label, kind: class.kind, trail, prompted: Vec::new() });
            }
        }
        Ok(Masks { frames: paint(clip, view, &keys, &objects), legend })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_near_the_threshold_does_not_flicker() {
        let shares = [0.001, 0.003, 0.001, 0.003, 0.0, 0.001].map(|share| vec![share]);
        assert_eq!(presence(&shares).concat(), [false, true, true, true, false, false]);
    }

    #[test]
    fn scores_and_class_numbers_are_both_understood() {
        let cells = Size::new(2, 1);
        let scores = Tensor::new([1, 3, 1, 2], vec![0.0, 5.0, 1.0, 0.0, 2.0, 0.0]);
        assert_eq!(classes_in(&scores, 3, cells).unwrap().values(), [2, 0]);
        assert!(classes_in(&scores, 4, cells).unwrap_err().contains("names 4 classes"));
        let numbers = Tensor::new([1, 1, 2], vec![2.0, 0.0]);
        assert_eq!(classes_in(&numbers, 3, cells).unwrap().values(), [2, 0]);
        assert!(classes_in(&numbers, 2, cells).unwrap_err().contains("not one of its 2"));
    }
}
