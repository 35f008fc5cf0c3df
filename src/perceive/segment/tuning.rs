//! The tunable numbers of segmentation.

/// Prompts as memories.
pub(crate) mod anchor {
    /// Islands and holes smaller than this many cells are the decoder's noise.
    pub const SMALLEST_PATCH: usize = 6;
}

/// Clicks on the page.
pub(crate) mod picker {
    /// A click adds to a mask within this many cells of it, of the picture's 128.
    pub const REACH_CELLS: f32 = 16.0;
    /// The clicks that stand for the rest of a corrected mask.
    pub const KEEPING_CLICKS: usize = 2;
}

/// Following objects.
pub(crate) mod follow {
    /// Attention costs in proportion to the memories, so only the nearest prompts are recalled.
    pub const ANCHORS_RECALLED: usize = 2;
}

/// One object's pass through the key frames.
pub(crate) mod pass {
    /// SAM 2 keeps every prompt and six recent frames, but key frames are further apart, and these
    /// few cover twice its time.
    pub const STEPS_RECALLED: usize = 3;
    /// Tissue whose last two masks have these IoUs is looked for in every 2nd, and every 4th frame.
    pub const CALM: [f32; 2] = [0.8, 0.93];
    /// After this many steps away, an object is looked for in every 2nd frame.
    pub const LONG_AWAY: usize = 4;
}

/// Two objects on one thing.
pub(crate) mod competing {
    /// Two masks are in dispute when this share of the smaller lies in the larger.
    pub const DISPUTED: f32 = 0.7;
    /// From this IoU on they are the same thing, rather than one part of the other.
    pub const SAME_THING: f32 = 0.6;
}

/// Keeping an instrument to one shaft.
pub(crate) mod sorting {
    /// Where a mask is thinner than this share of its greatest thickness, two instruments may meet.
    pub const NECK: f32 = 0.4;
    /// A thick part of fewer cells is no instrument of its own.
    pub const SMALLEST_CORE: usize = 12;
    /// A shaft that fades in the dark still comes within this share of the side of the border.
    pub const FADING: f32 = 0.2;
    /// Ways out whose cosine is below this lead to different ports.
    pub const OPPOSITE: f32 = -0.2;
}

/// Keeping an instrument to its port.
pub(crate) mod port {
    /// A mask that comes in this share of the picture's side away from the last one is another's.
    pub const OTHER_PORT: f32 = 0.45;
}

/// Masks between key frames.
pub(crate) mod paint {
    /// A difference in colour, summed over RGB, that noise and changing light explain.
    pub const COLOUR_NOISE: f32 = 18.0;
}

/// Masks from a class segmenter.
pub(crate) mod classes {
    /// A class appears when it covers this share of the picture.
    pub const APPEARS: f32 = 0.002;
    /// It vanishes below this share. The gap keeps a class at the threshold from prompting on every
    /// frame.
    pub const VANISHES: f32 = 0.0005;
}

/// Proposals in one frame.
pub(crate) mod probe {
    /// The encoder's cells are grouped into this many clusters, which place the clicks.
    pub const CLUSTERS: usize = 24;
    /// The rounds of k-means.
    pub const ROUNDS: usize = 6;
    /// Smaller pieces of a cluster, in the encoder's cells, are the fringes of other things.
    pub const SMALLEST_PIECE: usize = 4;
    /// The IoU that the decoder must predict for a mask.
    pub const LEAST_QUALITY: f32 = 0.5;
    /// The share of a mask that must survive a stricter threshold.
    pub const LEAST_STEADINESS: f32 = 0.45;
}

/// Instruments among the proposals.
pub(crate) mod finder {
    /// Without a head, only SAM 2's surer masks that cover these shares of the picture are weighed.
    pub const SIZES: std::ops::Range<f32> = 0.0035..0.35;
    /// The IoU that SAM 2 must predict for such a mask.
    pub const LEAST_QUALITY: f32 = 0.6;
}

/// Cues for an instrument.
pub(crate) mod cues {
    /// Motion of under this share of the picture's side is noise.
    pub const RESTING: f32 = 0.001;
}

/// Regions of tissue.
pub(crate) mod tissue {
    /// A mask over more of the picture than this has merged several organs.
    pub const LARGEST: f32 = 0.55;
    /// A region is new if this share of it is still free.
    pub const FREE: f32 = 0.75;
    /// The quality given to a large region that no mask fits, which is prompted with several
    /// clicks.
    pub const LEFTOVER_QUALITY: f32 = 0.3;
}

/// The fixtures of a bench.
pub(crate) mod scenery {
    /// This many frames, spread over the video, are compared.
    pub const SAMPLES: usize = 32;
    /// In a shorter video an instrument may well keep still throughout.
    pub const LEAST_SECONDS: f64 = 10.0;
    /// Two log colours this close are the same.
    pub const SAME_COLOUR: f32 = 0.1;
    /// A cell is scenery if it has one colour in this share of the frames.
    pub const USUAL: f32 = 0.4;
}

/// The search through a window.
pub(crate) mod search {
    /// Every this many timesteps, or 0.64 s, a frame is searched.
    pub const SEARCH_EVERY: usize = 4;
    /// The most tissues in view, since each costs a pass of the networks.
    pub const MOST_TISSUES: usize = 8;

    /// The same for instruments.
    pub const MOST_INSTRUMENTS: usize = 6;
    /// How many objects that have left are tried when an unknown one of their kind appears.
    pub const RECALLED: usize = 8;
    /// From this IoU on, what SAM 2 recalls of such an object is the unknown one.
    pub const RECOGNISED: f32 = 0.5;
    /// How often in one window an instrument is prompted, each time being a pass.
    pub const MOST_PROMPTS: usize = 3;
    /// The smallest tissue, as a share of the picture: at first, and once others are being
    /// followed.
    pub const LEAST_TISSUE: [f32; 2] = [0.025, 0.06];
    /// Ports do not move: an instrument comes back within this share of the picture's side.
    pub const SAME_PORT: f32 = 0.2;
    /// One frame gives at most these log odds, since SAM 2 strays now and then.
    pub const SUREST: f32 = 4.0;
    /// A mask lies in another if this share of it does.
    pub const MOSTLY: f32 = 0.6;
}

/// Outlines from a learnt head.
pub(crate) mod outline {
    /// Cells with these log odds or more are worth asking SAM 2 about.
    pub const LIKELY: f32 = -0.4;
    /// They must form a piece of this many cells.
    pub const SMALLEST: usize = 25;
    /// The most pieces that are asked about in one picture.
    pub const MOST_PIECES: usize = 8;
    /// Two ways in from the border that lie within this share of the side are one instrument's
    /// jaws.
    pub const SAME_ENTRY: f32 = 0.2;
}

/// Training a head with AdamW.
pub(crate) mod train {
    /// The most cells that are kept, at 3 kB each: of all pictures, and of one.
    pub const MOST_CELLS: [usize; 2] = [200_000, 4000];
    /// The number of steps.
    pub const STEPS: usize = 1500;
    /// Cells per step.
    pub const BATCH: usize = 512;
    /// The highest learning rate. It falls linearly to 0.
    pub const RATE: f32 = 3e-3;
    /// The steps over which the rate first rises.
    pub const WARM_UP: f32 = 20.0;
    /// The weight decay.
    pub const DECAY: f32 = 0.1;
    /// The decay of the gradient's mean and of its square.
    pub const MOMENTUM: [f32; 2] = [0.9, 0.999];
    /// Another hospital's pictures shift every feature. So each gets noise of this many of its
    /// standard deviations, and the head learns to lean on none of them.
    pub const NOISE: f32 = 1.5;
    /// The cells of a batch share this many draws of that noise.
    pub const NOISES: usize = 16;
    /// A cell this near to another class counts as on an edge.
    pub const EDGE: f32 = 2.0;
}
