//! The tunable numbers of depth and cameras.

/// The picture's motion, in blocks.
pub(crate) mod motion {
    /// Blocks per picture, so that about four of the usual 4096 tracks fall into each.
    pub const BLOCKS: usize = 900;
    /// With tracks in this share of the blocks, flow is not worth its time.
    pub const ENOUGH_COVERAGE: f32 = 0.75;
    /// A track this many pixels from its block's median step has slipped.
    pub const SLIP_PX: f32 = 2.5;
    /// Strain is measured over this many blocks to each side.
    pub const STRAIN_REACH: usize = 4;
    /// More growth per frame than this is a tracking fault.
    pub const MOST_GROWTH: f32 = 0.03;
}

/// Surfaces on the coarse grid.
pub(crate) mod layers {
    /// Unlabelled strips thinner than twice this many cells are gaps between masks, not surfaces.
    pub const SLIVER_CELLS: u8 = 2;
    /// A network smears an instrument's depth over the tissue this many cells around it.
    pub const HALO_CELLS: [f32; 2] = [2.0, 6.0];
    /// A network smears the edge between two organs over this many cells.
    pub const EDGE_CELLS: f32 = 4.0;
    /// The share of its own value that a cell keeps inside a surface.
    pub const KEPT_INSIDE: f32 = 0.3;
    /// The same at the surface's edge.
    pub const KEPT_AT_EDGE: f32 = 0.03;
}

/// Carrying depth between key frames.
pub(crate) mod carry {
    /// What is left of a cell's weight when it comes from outside the picture or from another
    /// surface.
    pub const STRANGER: f32 = 0.02;
    /// The weight of a key's guess where the surface is hidden, against 1 where it is seen.
    pub const GUESS: f32 = 0.02;
}

/// A whole window.
pub(crate) mod steady {
    /// The grid's cells for a model whose surface is smooth by design.
    pub const SMOOTH_CELLS: usize = 12_000;
    /// The same for a model that draws details.
    pub const DETAILED_CELLS: usize = 60_000;
    /// The share of a model's memory that is used without masks. Instruments are then carried like tissue,
    /// and more would leave a trail.
    pub const MEMORY_WITHOUT_MASKS: f32 = 0.4;
}

/// The camera's motion.
pub(crate) mod poses {
    /// Motion is measured over this long, so that a slow drift stands out from noise.
    pub const INTERVAL_S: f32 = 0.32;
    /// The picture is divided into about this many patches.
    pub const PATCHES: usize = 200;
    /// With fewer patches of tissue, no motion is fitted.
    pub const FEWEST_PATCHES: usize = 12;
    /// Motion below this share of the picture's side is noise.
    pub const NOISE: f32 = 0.0006;
    /// Tissue's weight rises to full between these distances from a tip, as shares of the picture's
    /// side.
    pub const GRIP_REACH: [f32; 2] = [0.1, 0.6];
    /// The quietest tenth of the picture must move at least this share of what the median does. In
    /// a zoom, the most uneven of camera motions, it moves 0.45 of that.
    pub const EVENNESS: f32 = 0.33;
    /// The rigid motion may leave this share of the quieter half's motion unexplained.
    pub const UNEXPLAINED: f32 = 0.4;
    /// Tissue within this share of the side from a tip may be what pulls the rest.
    pub const LEAD_REACH: f32 = 0.2;
    /// It does if it is this much faster than the rigid motion.
    pub const LEAD: f32 = 0.25;
    /// It must also go within about 50 degrees of that motion's direction.
    pub const LEAD_COSINE: f32 = 0.6;
    /// A sideways shift and a turn look alike. A pixel of shift costs as much as this many of
    /// error.
    pub const SHIFT_COST: f32 = 0.05;
}

/// Drawing instruments into the depth.
pub(crate) mod instruments {
    /// A dent reaches over this share of the picture's side.
    pub const DENT_REACH: f32 = 0.2;
    /// It takes in only the tissue within about this share of its depth.
    pub const DENT_DEPTH: f32 = 0.2;
    /// A cylinder is off a real instrument's surface by about this share of depth.
    pub const CYLINDER_ERROR: f32 = 0.03;
}

/// Keeping one scale through a video.
pub(crate) mod source {
    /// A window takes back this share of the drift in scale that shafts or a metric model show.
    pub const DRIFT_SHARE: f32 = 0.3;
    /// The most that it takes back, in log depth, since the correction itself looks like motion.
    pub const MOST_DRIFT: f32 = 0.02;
    /// Shafts and a measured scale that differ by this factor cannot both be right.
    pub const MOST_DISAGREEMENT: f32 = 1.5;
    /// With no shaft, a window takes back this share of the change in median depth, so that the
    /// scale cannot wander off over an hour.
    pub const WANDER_SHARE: f32 = 0.02;
}
