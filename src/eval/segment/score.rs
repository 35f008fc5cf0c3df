//! Compares masks with labelled ones, class by class and instrument by instrument.

use std::collections::BTreeMap;

use image::RgbImage;
use serde_json::{Value, json};

use crate::draw;
use crate::eval::report::{Cell, Table};
use crate::geometry::Grid;
use crate::scene::{Kind, Label};

/// The row for every class that is an instrument.
const INSTRUMENTS: &str = "any instrument";
/// A connected piece counts as an instrument from this share of the picture.
const SMALLEST: f64 = 0.003;
/// A true piece is found if this share of it is, and a predicted one is false below that share.
const COVERED: [f64; 2] = [0.5, 0.25];

/// Labels, and what those from 1 on mean.
#[derive(Clone, Copy)]
pub(crate) struct Map<'a> {
    pub labels: &'a Grid<u8>,
    pub legend: &'a [Label],
}

impl Map<'_> {
    fn of(self, wanted: impl Fn(&Label) -> bool) -> Grid<bool> {
        let mut table = [false; 256];
        table[1..].iter_mut().zip(self.legend).for_each(|(set, label)| *set = wanted(label));
        self.labels.map(|&label| table[usize::from(label)])
    }

    /// The picture with each class outlined, in the colour that it has in `legend`.
    fn drawn(self, picture: &RgbImage, legend: &[Label]) -> RgbImage {
        let number = |own: &Label| {
            let same = legend.iter().position(|it| is_same(it, own));
            let kin =
                legend.iter().position(|it| it.kind == own.kind && own.kind == Kind::Instrument);
            same.or(kin).map_or(0, |index| index as u16 + 1)
        };
        let numbers: Vec<u16> = [0].into_iter().chain(self.legend.iter().map(number)).collect();
        let names: Vec<String> = legend.iter().map(|label| label.class.clone()).collect();
        let mut image = picture.clone();
        draw::numbered(&mut image, &self.labels.map(|&label| numbers[usize::from(label)]), &names);
        image
    }
}

fn is_same(a: &Label, b: &Label) -> bool {
    a.class.to_lowercase() == b.class.to_lowercase()
}

/// The truth beside the prediction.
pub(crate) fn side_by_side(picture: &RgbImage, [truth, found]: [Map; 2]) -> RgbImage {
    let mut both = RgbImage::new(2 * picture.width(), picture.height());
    for (map, left) in [(truth, 0), (found, picture.width())] {
        image::imageops::replace(&mut both, &map.drawn(picture, truth.legend), left.into(), 0);
    }
    both
}

#[derive(Debug, Clone, Copy, Default)]
struct Pixels {
    both: usize,
    either: usize,
    true_: usize,
    all: usize,
    pictures: usize,
}

/// Counts that are pooled over pictures.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    classes: BTreeMap<String, Pixels>,
    /// For each true instrument whether it was found, and for each predicted one whether it is false.
    pieces: [Vec<bool>; 2],
}

impl Tally {
    /// Adds a picture, and returns its mean IoU. A class that the prediction has no word for is left out.
    pub(crate) fn add(&mut self, [truth, found]: [Map; 2]) -> f64 {
        let mut ious = Vec::new();
        let mut count = |name: &str, [truth, found]: &[Grid<bool>; 2]| {
            let pairs = || truth.values().iter().zip(found.values());
            let both = pairs().filter(|(a, b)| **a && **b).count();
            let either = pairs().filter(|(a, b)| **a || **b).count();
            let true_ = pairs().filter(|(a, _)| **a).count();
            let sum = self.classes.entry(name.to_owned()).or_default();
            (sum.both, sum.either, sum.true_) =
                (sum.both + both, sum.either + either, sum.true_ + true_);
            (sum.all, sum.pictures) =
                (sum.all + truth.size().area(), sum.pictures + usize::from(true_ > 0));
            // A speck that is missed does not make a bad picture.
            let slack = SMALLEST * truth.size().area() as f64;
            ious.extend((either > 0).then(|| (both as f64 + slack) / (either as f64 + slack)));
        };
        for class in
            truth.legend.iter().filter(|it| found.legend.iter().any(|own| is_same(it, own)))
        {
            count(&class.class, &[truth, found].map(|map| map.of(|it| is_same(it, class))));
        }
        if truth.legend.iter().any(|label| label.kind == Kind::Instrument) {
            let masks = [truth, found].map(|map| map.of(|label| label.kind == Kind::Instrument));
            count(INSTRUMENTS, &masks);
            for side in 0..2 {
                let least = SMALLEST * masks[side].size().area() as f64;
                for piece in
                    masks[side].components(|set| set).iter().filter(|it| it.area() as f64 >= least)
                {
                    let share = piece.pixels().filter(|&at| masks[1 - side][at]).count() as f64
                        / piece.area() as f64;
                    self.pieces[side].push(if side == 0 {
                        share > COVERED[0]
                    } else {
                        share < COVERED[1]
                    });
                }
            }
        }
        if ious.is_empty() { 1.0 } else { ious.iter().sum::<f64>() / ious.len() as f64 }
    }

    pub(crate) fn has(&self, class: &str) -> bool {
        self.classes.contains_key(class)
    }

    fn shares(&self) -> [(Option<f64>, usize); 2] {
        self.pieces
            .each_ref()
            .map(|all| (ratio(all.iter().filter(|it| **it).count(), all.len()), all.len()))
    }

    pub(crate) fn metrics(&self) -> Value {
        let class = |(name, it): (&String, &Pixels)| {
            let control = ratio(it.true_, it.all);
            (
                name.clone(),
                json!({"iou": ratio(it.both, it.either), "everywhere": control, "n": it.pictures}),
            )
        };
        let [found, false_] = self.shares().map(|(share, n)| json!({"share": share, "n": n}));
        json!({
            "classes": self.classes.iter().map(class).collect::<Value>(),
            "instruments_found": found,
            "instruments_false": false_,
        })
    }

    pub(crate) fn tables(&self, caption: &str) -> Vec<Table> {
        let mut classes =
            Table::new(caption, ["class", "pictures", "IoU", "IoU of saying it everywhere"]);
        for (name, it) in &self.classes {
            let (iou, control) =
                (ratio(it.both, it.either).filter(|_| it.true_ > 0), ratio(it.true_, it.all));
            classes.push([name.as_str().into(), it.pictures.into(), iou.into(), control.into()]);
        }
        let mut pieces = Table::new("Instruments", ["", "n", "per cent"]);
        for (name, (share, n)) in ["true ones that are found", "predicted ones that are false"]
            .into_iter()
            .zip(self.shares())
        {
            pieces.push([name.into(), n.into(), Cell::from(share.map(|it| 100.0 * it))]);
        }
        [classes]
            .into_iter()
            .chain(self.classes.contains_key(INSTRUMENTS).then_some(pieces))
            .collect()
    }
}

fn ratio(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Size;

    #[test]
    fn scores_match_a_case_worked_by_hand() {
        let legend =
            |names: &[&str]| names.iter().map(|name| Label::of_class(name, 0)).collect::<Vec<_>>();
        let row = |labels: [u8; 12]| Grid::new(Size::new(12, 1), labels.into());
        let truth = Map {
            labels: &row([1, 1, 1, 0, 1, 0, 0, 0, 2, 2, 3, 3]),
            legend: &legend(&["Grasper", "Liver", "Fat"]),
        };
        let found = Map {
            labels: &row([2, 2, 0, 0, 0, 0, 2, 0, 0, 1, 1, 0]),
            legend: &legend(&["liver", "instrument"]),
        };
        let mut tally = Tally::default();
        tally.add([truth, found]);
        let expected = json!({
            "classes": {
                "Liver": {"iou": 1.0 / 3.0, "everywhere": 2.0 / 12.0, "n": 1},
                "any instrument": {"iou": 0.4, "everywhere": 4.0 / 12.0, "n": 1},
            },
            "instruments_found": {"share": 0.5, "n": 2},
            "instruments_false": {"share": 0.5, "n": 2},
        });
        assert_eq!(tally.metrics(), expected);
    }
}
