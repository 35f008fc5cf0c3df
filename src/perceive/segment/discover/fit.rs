//! Fits the weights of the cues. It is the last step of `models/train_finder.py`.

use std::path::PathBuf;

use nalgebra::{SMatrix, SVector};

use super::super::frame_buffer::FrameBuffer;
use super::super::patch::{self, Field};
use super::super::sam::{DEFAULT_MODEL, Sam};
use super::cues::{COUNT, Weights};
use super::finder::Finder;
use crate::media::{ReadOptions, Still, atomic, images};
use crate::perceive::Context;
use crate::perceive::networks::Model;

type Cues = SVector<f32, COUNT>;

/// Logistic regression by Newton's method, with a unit Gaussian prior on all but the constant.
fn fitted(examples: &[(Cues, bool)]) -> [f32; COUNT] {
    let mut prior = SMatrix::<f32, COUNT, COUNT>::identity();
    prior[(0, 0)] = 1e-3;
    let mut weights = Cues::zeros();
    for _ in 0..30 {
        let (mut slope, mut curvature) = (prior * weights, prior);
        for (cues, is_instrument) in examples {
            let chance = 1.0 / (1.0 + (-weights.dot(cues)).exp());
            slope += cues * (chance - f32::from(*is_instrument));
            curvature += cues * cues.transpose() * (chance * (1.0 - chance));
        }
        weights -= curvature.cholesky().unwrap().solve(&slope);
    }
    weights.map(|weight| (weight * 1000.0).round() / 1000.0).into()
}

#[test]
#[ignore = "it trains; see models/train_finder.py"]
fn fit_the_cues() {
    let work = PathBuf::from(std::env::var_os("LAP4D_FINDER_WORK").unwrap());
    let (context, options) =
        (Context { cache: true, ..Context::default() }, ReadOptions::default());
    let mut sam = Sam::new(Model::find(DEFAULT_MODEL).unwrap(), &context).unwrap();
    let mut finders = [(); 2].map(|()| Finder::open(work.join("finder").to_str(), &sam).unwrap());
    finders[1].head = None;
    let mut examples = [Vec::new(), Vec::new()];
    for still in Still::all(&work.join("moving/images"), 1, &options, &context.monitor).unwrap() {
        let file = |part: &str| work.join(format!("moving/{part}/{}.png", still.name));
        let (input, frame) = still.open(&options, &context.monitor).unwrap();
        let mut clip = input.still(frame).unwrap();
        clip.images.push(images::read_rgb(&file("later")).unwrap());
        let truth = images::read_values(&file("masks")).unwrap().map(|&number| number > 0);
        let mut buffer = FrameBuffer::new(&mut sam, &clip, None);
        let field = Field::new(&clip.field, buffer.sam.view);
        let truth = patch::of(&buffer.sam.view.scores_of(&truth, true));
        for (finder, examples) in finders.iter_mut().zip(&mut examples) {
            let (cues, candidates) = finder.candidates(&mut buffer, 0, &field).unwrap();
            for patch in candidates.iter().map(|it| patch::both(&patch::of(it), &field.inside)) {
                let Some(mut found) = cues.of(&patch, &field) else { continue };
                let is_instrument = patch::share_in(&patch, &truth) > 0.6;
                examples.push((found.into(), is_instrument));
                found[COUNT - 2..].fill(0.0);
                examples.push((found.into(), is_instrument));
            }
        }
    }
    let [with_head, without_head] = examples.map(|examples| fitted(&examples));
    atomic::write_json(&work.join("cues.json"), &Weights { with_head, without_head }).unwrap();
}
