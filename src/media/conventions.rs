//! What a file can be, other than what lap4d takes it for. The flags that say so are named in the
//! warnings of the checks.

use serde::Serialize;

/// How an imported file differs from the usual.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
pub(crate) enum Convention {
    /// The depth is inverse depth
    Disparity,
    /// The depth has bars on two sides, around the picture
    PaddedDepth,
    /// The depth has a bar below or to the right of the picture
    PaddedDepthAtEnd,
    /// The extrinsics are camera poses
    CameraToWorld,
    /// The extrinsics have y up and z towards the viewer
    Opengl,
    /// The tracks have y before x
    Yx,
    /// The tracks are in a picture of --tracks-size that has bars on two sides
    PaddedTracks,
    /// The tracks' visibility is true where a point is hidden
    Occlusion,
    /// An empty mask means that its frame was not labelled
    BlankIsUnlabelled,
    /// The prompts are in per cent of the picture's sides
    Percent,
    /// The prompts run from 0 to 1
    Fractions,
}
