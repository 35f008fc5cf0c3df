//! Writes depth and cameras as `--geometry` reads them.

use std::path::Path;

use super::new_frames;
use crate::Result;
use crate::geometry::{Grid, Scaling, Size, Units};
use crate::media::Clip;
use crate::media::npz::NpzWriter;
use crate::scene::{DepthQuality, Geometry};

/// Depth stays at the working size, with intrinsics for
/// that size, since enlarging it would add bytes and no knowledge.
pub(crate) struct GeometryWriter {
    archive: NpzWriter,
    size: Size,
    units: Units,
    quality: DepthQuality,
}

impl GeometryWriter {
    pub(crate) fn create(path: &Path, scaling: Scaling) -> Result<Self> {
        let archive = NpzWriter::create(path)?;
        Ok(Self {
            archive,
            size: scaling.working,
            units: Units::Relative,
            quality: DepthQuality::UNSTATED,
        })
    }

    pub(crate) fn append(
        &mut self,
        clip: &Clip,
        geometry: &Geometry,
        drawn: &[Grid<f32>],
    ) -> Result<()> {
        (self.units, self.quality) = (geometry.units, geometry.quality);
        for frame in new_frames(clip) {
            let (depth, camera) = (&geometry.depth[frame], &geometry.cameras[frame]);
            let shape = [self.size.height, self.size.width];
            self.archive.append("depth", &shape, depth.values())?;
            if let Some(factors) = drawn.get(frame) {
                self.archive.append("drawn", &shape, factors.values())?;
            }
            self.archive.append("intrinsics", &[3, 3], camera.intrinsics().as_flattened())?;
            self.archive.append("extrinsics", &[3, 4], camera.extrinsics().as_flattened())?;
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.archive.put_text("units", &[], &[&self.units.to_string()])?;
        self.archive.put("error", &[], &[self.quality.error])?;
        self.archive.put("instruments_placed", &[], &[u8::from(!self.quality.sees_instruments)])?;
        self.archive.finish()
    }
}
