//! The tunable numbers of point tracking. `kernels/track` and `shaders/track` repeat those of the
//! built-in tracker, and a test compares the three.

/// Choosing the points.
pub(crate) mod seeding {
    /// More points than one per this many pixels add time and nothing else.
    pub const LEAST_PIXELS_PER_POINT: usize = 16;
    /// Instruments move apart from their surroundings and are thin, so they get this many times the
    /// density of the rest.
    pub const INSTRUMENT_DENSITY: f32 = 1.5;
    /// An instrument is seeded anew in each stretch of this many timesteps: it turns, comes closer
    /// and blurs, so its points do not last.
    pub const TIMESTEPS_PER_STRETCH: usize = 5;
    /// An organ that shows this many times as much of itself in another frame is seeded there too.
    pub const GROWTH: usize = 2;
}

/// Which pixels belong to a point's surface. Redness and shade go up to 1.
pub(crate) mod view {
    /// The difference in redness at which a pixel stops counting as the same surface. Vessels stay
    /// within it; steel against tissue does not.
    pub const REDNESS_RANGE: f32 = 0.2;
    /// The same for shade.
    pub const SHADE_RANGE: f32 = 0.25;
    /// How much wider those ranges are where a mask already tells the instrument from the rest.
    pub const MASKED_RANGE: f32 = 2.5;
    /// The weight left to a pixel of another colour: an outline is worth something too.
    pub const LEAST_SUPPORT: f32 = 0.02;
    /// The squared distance in colour beyond which something else is taken to cover a point.
    pub const ADMITTED: f32 = 0.8;
    /// The shade above which a pixel is a highlight and tells nothing of the surface's colour.
    pub const GLARE: f32 = 0.92;
    /// A highlight takes the colour that is found at these distances, in reduced pixels.
    pub const BESIDE_GLARE: [f32; 3] = [2.0, 4.0, 8.0];
}

/// Local contrast.
pub(crate) mod texture {
    /// The radius of a pixel's surround, in reduced pixels.
    pub const REACH: usize = 3;
    /// The difference in redness at which a pixel drops out of another's surround.
    pub const REDNESS_STEP: f32 = 0.15;
    /// The same for shade.
    pub const SHADE_STEP: f32 = 0.12;
}

/// Matching a point's patch. Lengths are in reduced pixels.
pub(crate) mod template {
    /// The most steps of descent for one match.
    pub const MOST_STEPS: usize = 6;
    /// Descent ends at a step shorter than this, squared.
    pub const AT_REST: f32 = 0.004;
    /// How firmly a point holds to its prediction, which wins where the patch has no texture.
    pub const PRIOR: f32 = 0.05;
    /// The squared difference that noise leaves even in a perfect match.
    pub const GRAIN: f32 = 0.3;
}

/// One point's step. Lengths are in reduced pixels.
pub(crate) mod point {
    /// The correlation with the query frame that anchors a point to it.
    pub const KEPT: f32 = 0.75;
    /// The correlation with its last observation that finds a lost point.
    pub const SEEN_AGAIN: f32 = 0.6;
    /// The correlation with the last frame that confirms a step.
    pub const CONFIRMED: f32 = 0.5;
    /// The same for a step that changes speed suddenly.
    pub const CONFIRMED_SUDDENLY: f32 = 0.8;
    /// A change of speed is sudden above this, in reduced pixels per frame, squared, plus the
    /// square of the speed: what moves fast may stop within a frame.
    pub const SUDDEN: f32 = 1.5;
    /// A point in view that would leap this far, squared, needs a match halfway to perfect.
    /// Otherwise it would slide along a shaft, where every place looks much the same.
    pub const LEAP: f32 = 25.0;
    /// The share of its patch that must be in view for a match to count.
    pub const UNCOVERED: f32 = 0.3;
    /// Tissue with less than this share of its patch in view has something coming over it.
    pub const CROWDED: f32 = 0.85;
    /// Predictions farther apart than this, squared, are both tried.
    pub const DISTINCT: f32 = 0.5;
    /// How much better the second prediction must match.
    pub const LEAD: f32 = 0.05;
    /// How fast a point's colour follows the light.
    pub const ADAPTATION: f32 = 0.2;
    /// Light changes redness by no more than this. Without a limit, a point at the edge of steel
    /// would turn into the tissue behind it, step by step.
    pub const REDDENING: f32 = 0.06;
    /// The change in warp at which the query frame's patch is cut anew.
    pub const REWARP: f32 = 0.08;
    /// How much of its speed a hidden point with no visible neighbour keeps per frame.
    pub const COASTING: f32 = 0.7;
    /// How firmly a tissue point holds to its neighbours' step, against its own match.
    pub const SUPPLE: f32 = 2.0;
    /// The same for a point on an instrument.
    pub const RIGID: f32 = 20.0;
    /// The squared disagreement that halves `SUPPLE`.
    pub const SUPPLE_SLACK: f32 = 4.0;
    /// The squared disagreement that halves `RIGID`.
    pub const RIGID_SLACK: f32 = 100.0;
    /// By how much a neighbour may miss the common motion in one frame.
    pub const STEP_TOLERANCE: f32 = 0.3;
    /// The same since the query frame.
    pub const PATH_TOLERANCE: f32 = 1.0;
    /// The squared difference in speed at which a neighbour's weight is quartered.
    pub const SPEED_TOLERANCE_SQUARED: f32 = 1.0;
    /// The weight of a neighbour whose patch is bare or shows only a line.
    pub const MINIMUM_WEIGHT: f32 = 0.02;
    /// A point belongs with its neighbours while its path is this near to theirs, squared.
    pub const AGREEING: f32 = 4.0;
}

/// A point's neighbours. Lengths are in reduced pixels.
pub(crate) mod neighbours {
    /// Neighbours are looked up in cells of this many reduced pixels.
    pub const CELL: usize = 4;
    /// The radii of the rings that neighbours are drawn from. The widest reaches round a shaft.
    pub const RINGS: [f32; 5] = [5.0, 10.0, 17.0, 28.0, 44.0];
    /// The neighbours drawn from each ring.
    pub const PER_RING: usize = 8;
    /// Unreported helper points are added where no point lies within this many cells.
    pub const HELPER_GAP: usize = 2;
    /// The most helpers, which bounds the time.
    pub const MOST_HELPERS: usize = 4096;
    /// The squared distance at which a neighbour's weight is halved.
    pub const NEAR: f32 = 200.0;
    /// The weight of a neighbour on another organ.
    pub const OTHER_ORGAN: f32 = 0.2;
    /// The squared spread, in pixels, below which neighbours say little about stretch.
    pub const RIDGE: f32 = 8.0;
}
