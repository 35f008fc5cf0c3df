//! A scene's masks on any frame. It stores them at its timesteps, and optical flow carries them
//! to the frames between.

use crate::Result;
use crate::geometry::{Grid, Timestep};
use crate::perceive::flow::{self, Pyramid};
use crate::scene::Scene;

#[derive(Default)]
pub(crate) struct FrameMasks {
    /// The masks and the picture of the timestep that was last nearest.
    key: Option<(Timestep, Grid<u16>, Pyramid)>,
}

impl FrameMasks {
    /// Each working pixel's object id plus 1; `None` for a frame that was left out.
    pub(crate) fn at(&mut self, scene: &Scene, frame: usize) -> Result<Option<Grid<u16>>> {
        let Some(nearest) = scene.timestep_near(frame) else { return Ok(None) };
        let key_frame = nearest.0 * scene.stride();
        if self.key.as_ref().is_none_or(|(timestep, ..)| *timestep != nearest) {
            let key = scene.maps(nearest)?.zip(scene.working_image(key_frame)?);
            self.key = key.map(|(maps, image)| (nearest, maps.objects, Pyramid::new(&image)));
        }
        let Some((_, labels, key_picture)) = &self.key else { return Ok(None) };
        if frame == key_frame {
            return Ok(Some(labels.clone()));
        }
        Ok(scene.working_image(frame)?.map(|image| {
            let to_key = flow::between(&Pyramid::new(&image), key_picture);
            Grid::from_fn(labels.size(), |x, y| {
                let [dx, dy] = to_key.at([x as f32, y as f32]);
                labels.nearest([x as f32 + dx, y as f32 + dy]).unwrap_or(labels[(x, y)])
            })
        }))
    }
}
