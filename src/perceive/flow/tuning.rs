//! The tunable numbers of dense flow. `kernels/track` and `shaders/track` repeat them, and a test
//! compares the three.

/// The texture of a frame.
pub(crate) mod pyramid {
    /// Larger pictures are matched at half size: video holds little detail beyond that.
    pub const MOST_PIXELS_AT_FULL_SIZE: usize = 320 * 240;
    /// Halving stops before a side gets shorter than a patch and a half.
    pub const LEAST_SIDE: usize = 12;
    /// The relative contrast at which texture is half saturated. Saturation keeps highlights and
    /// outlines from outweighing the faint texture of tissue.
    pub const CONTRAST: f32 = 0.05;
    /// Grey levels added to the brightness before dividing by it, so that noise in the dark stays
    /// small.
    pub const DARK: f32 = 30.0;
    /// Each neighbour's share in the blur that calms sensor noise.
    pub const SMOOTH: f32 = 0.1;
}

/// The search for each patch. Lengths are in pixels of the level.
pub(crate) mod search {
    /// How many patches away the neighbours lie whose shifts are tried, round by round.
    pub const REACHES: [usize; 2] = [2, 1];
    /// The most steps of descent for one patch.
    pub const MOST_STEPS: usize = 5;
    /// Guesses nearer than this, squared, lead to the same place.
    pub const SAME_GUESS: f32 = 0.36;
    /// Descent ends at a step shorter than this, squared.
    pub const SETTLED: f32 = 0.005;
    /// Keeps descent still along directions in which the patch has no texture.
    pub const DAMPING: f32 = 0.05;
    /// A match is poor if its error is above this share of the patch's own energy.
    pub const POOR: f32 = 0.6;
    /// How much lower a guess's error must be to replace the one from the coarser level.
    pub const BETTER: f32 = 0.85;
}

/// Blending patches into one field.
pub(crate) mod blend {
    /// How often each patch is pulled toward its neighbours.
    pub const SWEEPS: usize = 4;
    /// The pull of each neighbour on a patch, against its own evidence.
    pub const COHESION: f32 = 1.0;
    /// Neighbours that differ by more than this, in pixels, pull no harder, so outlines survive.
    pub const SLACK: f32 = 0.15;
    /// The error of a perfect match: noise and interpolation.
    pub const NOISE: f32 = 0.3;
    /// The squared difference at which a patch's vote for a pixel is halved.
    pub const VOTE: f32 = 0.02;
}
