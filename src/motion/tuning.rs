//! The tunable numbers of the motion measures.

/// Smoothing a path.
pub(crate) mod path {
    /// The standard deviation of the whole path's smoothing.
    pub const SMOOTHING_S: f32 = 0.1;
    /// The same, applied first, for the distance from the camera, which one camera sees far less
    /// well.
    pub const RANGE_SMOOTHING_S: f32 = 0.15;
    /// Frames further apart than this have a gap between them.
    pub const LONGEST_STEP_S: f64 = 0.3;
}

/// The measures.
pub(crate) mod measures {
    /// In shaft diameters a second: below which a tip is idle, and which a movement must pass.
    pub const SPEEDS: [f32; 2] = [0.5, 1.0];
    /// Smoothness falls with a movement's length, so a longer one is judged in pieces of this many
    /// seconds.
    pub const LONGEST_MOVEMENT_S: f32 = 10.0;
    /// A shorter movement shows only the smoothing, so its smoothness is not judged.
    pub const SHORTEST_MOVEMENT_S: f32 = 0.3;
    /// The peak speed is this quantile, so that one wrong frame does not set it.
    pub const PEAK: f32 = 0.99;
    /// The openings below which jaws are shut, and above which they are open.
    pub const OPENINGS: [f32; 2] = [0.3, 0.45];
    /// The standard deviation of the opening's smoothing.
    pub const JAW_SMOOTHING_S: f32 = 0.1;
    /// The camera moves if the picture shifts by this many of its widths a second.
    pub const CAMERA_MOVING: f32 = 0.02;
}

/// Spectral arc length.
pub(crate) mod smoothness {
    /// The spectrum counts up to this frequency.
    pub const HIGHEST_HZ: f32 = 10.0;
    /// It counts while it is above this share of its peak.
    pub const FAINTEST: f32 = 0.05;
    /// The spectrum is sampled as if the movement were padded to this many times its length.
    pub const PADDING: usize = 16;
}

/// Stretches to distrust.
pub(crate) mod flags {
    /// A picture is smoky if it is this much greyer than the case's usual one.
    pub const GREYER: f32 = 0.15;
    /// It is also smoky with less contrast than this, in grey levels.
    pub const LEAST_CONTRAST: f32 = 20.0;
    /// A picture is blurred under this share of the usual sharpness.
    pub const BLURRED: f32 = 0.6;
    /// The errors, as shares of depth, from which a tip is flagged, and from which it is not used.
    pub const DEPTH_ERRORS: [f32; 2] = [0.2, 0.5];
    /// A tip that goes more shaft diameters in a second has jumped: its mask has moved to something
    /// else.
    pub const FASTEST: f32 = 40.0;
    /// A mask under this share of the instrument's usual width is a speck, and tells no depth.
    pub const THINNEST: f32 = 1.0 / 3.0;
    /// Flags this close together are one, and a shorter one is none.
    pub const BRIEF_S: f64 = 0.3;
}
