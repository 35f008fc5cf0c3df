//! The spot that stands for an object in a picture or in the cloud.

use crate::Result;
use crate::draw;
use crate::geometry::{Span, Timestep};
use crate::scene::{Kind, Object};
use crate::tools::Toolbox;

/// An instrument's tip, or a spot in the middle of a tissue's visible part, at each timestep of a
/// range. A tissue's centroid would often lie on another organ, or in the air.
pub(super) struct Landmark {
    pub positions: Vec<Option<[f32; 3]>>,
    pub pixels: Vec<Option<[f32; 2]>>,
}

impl Landmark {
    /// Every object's, by id.
    pub(super) fn all(toolbox: &Toolbox, range: Span) -> Result<Vec<Self>> {
        let scene = toolbox.scene();
        let middle = Timestep(range.first.0.midpoint(range.last.0));
        let labels = scene.maps(middle)?.map(|maps| maps.objects);
        let spots = labels.as_ref().map(draw::innermost_pixels).unwrap_or_default();
        let of = |object: &Object| {
            if object.kind == Kind::Instrument {
                let tips = toolbox.tip(object.id, Some(range))?;
                return Ok(Self { positions: tips.positions, pixels: tips.pixels });
            }
            if let Some(&(x, y)) = spots.get(&(object.id as u16 + 1)) {
                let pixel = scene.scaling().to_input([x as f32, y as f32]);
                let spot = toolbox.follow(pixel, middle, Some(range))?;
                if spot.positions.iter().any(Option::is_some) {
                    return Ok(Self { positions: spot.positions, pixels: spot.pixels });
                }
            }
            let centres = toolbox.trajectory(object.id, Some(range))?;
            Ok(Self { positions: centres.positions, pixels: centres.pixels })
        };
        scene.objects().iter().map(of).collect()
    }
}
