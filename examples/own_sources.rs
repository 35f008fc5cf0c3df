//! Masks, tracks and depth of your own. These three are toys; put your models in their place.
//!
//! `cargo run --release --example own_sources -- clip.mp4 scene`

use lap4d::Result;
use lap4d::geometry::Grid;
use lap4d::reconstruct::{Clip, DepthSource, MaskSource, Options, Pipeline, PointTracker, Query};
use lap4d::scene::Scene;

fn each_pixel<T>(clip: &Clip, value: impl Fn([f32; 3]) -> T) -> Vec<Grid<T>> {
    let frames = clip.images().iter();
    frames
        .map(|it| {
            Grid::from_fn(clip.size(), |x, y| value(it[(x as u32, y as u32)].0.map(f32::from)))
        })
        .collect()
}

/// Tissue is red, and steel is not.
struct ByColour;

impl MaskSource for ByColour {
    fn name(&self) -> String {
        "by colour".into()
    }

    fn classes(&self) -> Vec<String> {
        vec!["tissue".into(), "instrument".into()]
    }

    fn masks(&self, clip: &Clip) -> Result<Vec<Grid<u8>>> {
        Ok(each_pixel(clip, |[red, _, blue]| if red > 1.15 * blue { 1 } else { 2 }))
    }
}

/// Every point stays where it is.
struct Still;

impl PointTracker for Still {
    fn name(&self) -> String {
        "still".into()
    }

    fn track(&self, clip: &Clip, queries: &[Query]) -> Result<Vec<Vec<Option<[f32; 2]>>>> {
        Ok(queries.iter().map(|query| vec![Some(query.pixel); clip.images().len()]).collect())
    }
}

/// The light is at the camera, so it falls with the square of depth.
pub struct ByBrightness;

impl DepthSource for ByBrightness {
    fn name(&self) -> String {
        "by brightness".into()
    }

    fn depth(&self, clip: &Clip) -> Result<Vec<Grid<f32>>> {
        Ok(each_pixel(clip, |colour| (colour.iter().sum::<f32>() + 30.0).powf(-0.5)))
    }
}

/// `Pipeline::batch` takes a folder of clips in the same way.
pub fn pipeline() -> Pipeline {
    Pipeline::new(Options::default())
        .with_masks(ByColour)
        .with_tracker(Still)
        .with_depth(ByBrightness)
}

fn main() -> Result<()> {
    let argument = |at: usize, usual: &str| std::env::args().nth(at).unwrap_or(usual.into());
    pipeline().reconstruct(argument(1, "clip.mp4"), argument(2, "scene"))?;
    let scene = Scene::open(argument(2, "scene"))?;
    for pose in scene.instrument_poses(0)?.iter().filter(|it| it.frame == 0) {
        println!("{} has its tip at {:?}", scene.objects()[pose.object].name, pose.pixel);
    }
    Ok(())
}
