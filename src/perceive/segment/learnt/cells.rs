//! What two frozen networks see in each mask cell of a picture.

use super::super::frame_buffer::FrameBuffer;
use super::BUILT_IN;
use crate::Result;
use crate::geometry::{Scaling, Size};
use crate::perceive::networks::cache::{self, Key};
use crate::perceive::networks::{Model, Network, Normalisation, Tensor, planes};

/// DINOv2 sees this many pixels a side, so that its patches lie on SAM 2's coarsest cells.
const SIDE: usize = 448;
const TOKENS: [usize; 4] = [1, 384, SIDE / 14, SIDE / 14];
/// The channels of DINOv2 and of SAM 2's three levels together.
pub(super) const CHANNELS: usize = 384 + 256 + 64 + 32;

/// Feature maps `[1, channels, height, width]`, from coarse to fine. The last has the mask's cells.
pub(super) struct Cells(pub [Tensor; 4]);

pub(super) fn size_of(level: &Tensor) -> Size {
    Size::new(level.shape[3], level.shape[2])
}

impl Cells {
    pub(super) fn size(&self) -> Size {
        size_of(&self.0[3])
    }

    /// Appends one cell's features, interpolated in the coarser maps.
    pub(super) fn append(&self, (x, y): (usize, usize), features: &mut Vec<f32>) {
        for level in &self.0 {
            let size = size_of(level);
            let [x, y] =
                Scaling { input: size, working: self.size() }.to_input([x as f32, y as f32]);
            let taps = |at: f32, length: usize| {
                let at = at.clamp(0.0, (length - 1) as f32);
                [(at as usize, 1.0 - at.fract()), ((at as usize + 1).min(length - 1), at.fract())]
            };
            let (columns, rows) = (taps(x, size.width), taps(y, size.height));
            let corners = rows.map(|y| columns.map(|x| (y.0 * size.width + x.0, y.1 * x.1)));
            let mix = |plane: &[f32]| {
                corners.as_flattened().iter().map(|it| plane[it.0] * it.1).sum::<f32>()
            };
            features.extend(level.values.chunks(size.area()).map(mix));
        }
    }
}

/// DINOv2, loaded when it is first needed.
pub(super) struct Encoder {
    model: Model,

    network: Option<Network>,
}

impl Encoder {
    pub(super) fn new() -> Result<Self> {
        Ok(Self { model: Model::find(BUILT_IN)?, network: None })
    }

    pub(super) fn cells(&mut self, buffer: &mut FrameBuffer, frame: usize) -> Result<Cells> {
        let (image, crop) = (&buffer.clip.images[frame - buffer.first()], buffer.sam.view.crop);
        let (context, count) = (&buffer.sam.context, TOKENS.iter().product::<usize>());
        let key = Key::new("tokens").text(&self.model.describe()).json(&crop).image(image);
        let tokens = match cache::get_floats(context, &key).filter(|it| it.len() == count) {
            Some(values) => Tensor::new(TOKENS, values),
            None => {
                let network = match &mut self.network {
                    Some(network) => network,
                    empty => empty.insert(self.model.load("features", context)?),
                };
                let pixels = planes(image, crop, Size::new(SIDE, SIDE), &Normalisation::IMAGENET);
                let picture = Tensor::new([1, 3, SIDE, SIDE], pixels);
                let [tokens] = network.run_n(&[("image", &picture)], ["tokens"])?;
                if tokens.shape != TOKENS {
                    return Err(network.unsuitable(format!("its tokens must be {TOKENS:?}")));
                }
                cache::put_floats(context, &key, &tokens.values);
                tokens
            }
        };
        let sam = buffer.features(frame)?;
        Ok(Cells([tokens, sam.coarse.read()?, sam.medium.read()?, sam.fine.read()?]))
    }
}
