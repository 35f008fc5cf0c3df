//! Gathers labelled pictures, and fits heads to those that it has so far.

use super::super::frame_buffer::FrameBuffer;
use super::super::sam::{DEFAULT_MODEL, Sam};
use super::super::stills::painted;
use super::Trained;
use super::cells::Encoder;
use super::train::Examples;
use crate::Result;
use crate::geometry::Grid;
use crate::media::Clip;
use crate::perceive::Context;
use crate::perceive::networks::Model;
use crate::scene::Label;

pub(crate) struct Learner {
    sam: Sam,
    encoder: Encoder,
    examples: Examples,
    legend: Vec<Label>,
}

impl Learner {
    /// `legend` has one label per class, and there will be this many `pictures`.
    pub(crate) fn new(legend: Vec<Label>, pictures: usize, context: &Context) -> Result<Self> {
        let sam = Sam::new(Model::find(DEFAULT_MODEL)?, context)?;
        Ok(Self { sam, encoder: Encoder::new()?, examples: Examples::new(pictures), legend })
    }

    /// Takes in a picture with its labels, at the input's size. Returns what `trial` makes of it,
    /// so that no picture is encoded twice.
    pub(crate) fn add(
        &mut self,
        still: &Clip,
        labels: &Grid<u8>,
        trial: Option<&Trained>,
    ) -> Result<Grid<u8>> {
        let (mut buffer, frame) =
            (FrameBuffer::new(&mut self.sam, still, None), still.first_frame.0);
        let (cells, view) = (self.encoder.cells(&mut buffer, frame)?, buffer.sam.view);
        let label = |x, y| {
            let pixel = view.to_pixel([x as f32, y as f32]);
            let is_inside = still.field.nearest(pixel) == Some(true);
            labels.nearest(still.scaling.to_input(pixel)).filter(|_| is_inside).unwrap_or(0)
        };
        self.examples.add(&cells, &Grid::from_fn(cells.size(), label));
        let things = trial.map(|it| it.things(&mut buffer, frame, &cells)).transpose()?;
        Ok(painted(&things.unwrap_or_default(), &self.legend, view, still)
            .resized_nearest(labels.size()))
    }

    pub(crate) fn fit(&self) -> Result<Trained> {
        Ok(Trained { head: self.examples.fit(self.legend.len() + 1)?, legend: self.legend.clone() })
    }
}
