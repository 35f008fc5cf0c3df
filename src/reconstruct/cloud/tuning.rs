//! The tunable numbers of the default preset's geometry. Those of the paper are fixed, in
//! `paper.rs` and `merge.rs`.

/// The cloud as a whole.
pub(crate) mod anchored {
    /// Pixels between dense points, unless the point budget asks for more.
    pub const SPACING: usize = 3;
    /// Points per lattice cell of one frame, with what other frames and the instruments add.
    pub const POINTS_PER_CELL: f32 = 1.4;
    /// The tangent of the steepest slope, seen from the camera, whose depth is believed: 74
    /// degrees.
    pub const STEEPEST: f32 = 3.5;
    /// The largest step between two frames, before allowing for flicker, as a share of depth.
    pub const JUMP: f32 = 0.04;
    /// A hidden control's neighbours count equally within this share of depth.
    pub const CARRY_REACH: f32 = 0.01;
    /// A track that slipped may return within this share of depth of its neighbours' prediction.
    pub const RETURN_TOLERANCE: f32 = 0.015;
    /// A control that departs from its neighbours' motion by this share of depth is drawn in.
    pub const SCATTER: f32 = 0.002;
    /// A point's controls count equally within this share of depth, which averages their noise.
    pub const BIND_REACH: f32 = 0.01;
    /// How often controls are drawn in.
    pub const RELAX_ROUNDS: usize = 3;
    /// An object with fewer tracks cannot be followed by them alone.
    pub const LEAST_CONTROLS: usize = 3;
}

/// The masks.
pub(crate) mod outlines {
    /// Fewer pixels are a speck, not an object in view.
    pub const LEAST_AREA: usize = 5;
    /// Depth this many pixels from an instrument is spoilt: masks are a pixel or two off, and depth
    /// edges are smeared over three more.
    pub const MARGIN: usize = 5;
}

/// The control points.
pub(crate) mod ownership {
    /// More controls than this add time and nothing else: it is one per 5x5 pixels.
    pub const MOST_CONTROLS: usize = 16_384;
}

/// Smoothing against flicker, which is a share of depth. Windows are in timesteps.
pub(crate) mod flicker {
    /// Pixels sampled in each frame.
    pub const SAMPLES: usize = 97;
    /// Smooth motion alone measures below this.
    pub const NEGLIGIBLE: f32 = 3e-4;
    /// The flicker of a typical network.
    pub const TYPICAL: f32 = 0.003;
    /// The window that suits it.
    pub const TYPICAL_WINDOW: f32 = 0.9;
    /// The longest window.
    pub const LONGEST_WINDOW: f32 = 1.75;
    /// The window for tracks. They are a fraction of a pixel off whatever the depth, and tools move
    /// fast.
    pub const TRACK_WINDOW: f32 = 0.4;
}

/// Depth along edges.
pub(crate) mod edge_depth {
    /// The slope is continued for this many cells; further out its noise would outgrow its use.
    pub const SLOPED_RINGS: usize = 2;
    /// Two cells that differ by more than this share lie on different surfaces.
    pub const STEEPEST_STEP: f32 = 0.03;
}

/// Tissue points.
pub(crate) mod tissue {
    /// Cells filled from their own object, and then from any tissue. A wider steep region is a real
    /// slope, and a wider region without depth is a real hole.
    pub const RINGS: usize = 3;
}

/// A control's neighbours.
pub(crate) mod stencils {
    /// Keeps the plane's slope in check where the neighbours lie in a row, as a share of their
    /// spread.
    pub const RIDGE: f32 = 0.05;
}

/// Points for what comes into view.
pub(crate) mod coverage {
    /// Timesteps that may add points after the middle one. The barest is taken first.
    pub const MOST_ROUNDS: usize = 8;
    /// A timestep with a smaller share of bare cells needs none.
    pub const NEGLIGIBLE: f32 = 0.001;
    /// An instrument needs more points where this share of its mask is bare. Less is a ragged
    /// outline.
    pub const BARE_INSTRUMENT: f32 = 0.1;
    /// Instruments are small, and a missing tip matters more than a patch of liver.
    pub const INSTRUMENT_WEIGHT: usize = 4;
    /// A point covers the cells this near, so a sheet may stretch by 60 % before it has holes.
    pub const REACH: f32 = 0.8;
    /// An object gets this many points per cell of its largest mask, or more.
    pub const SURPLUS: f32 = 1.02;
}

/// Hidden points.
pub(crate) mod flags {
    /// Tissue is hidden when its pixel is nearer than it by this share, beyond flicker.
    pub const BEHIND: f32 = 0.05;
}

/// Instruments as rigid bodies.
pub(crate) mod body {
    /// Enough controls that the surface between them turns with the shaft.
    pub const CONTROLS: usize = 256;
    /// An untracked object moves on its own if it is this share nearer than all around it.
    pub const STANDS_OUT: f32 = 0.03;
    /// It must also fill less than this share of the picture, as a tool or a swab does.
    pub const LARGEST_SHARE: f32 = 0.25;
    /// Pixels by which a point may miss its mask.
    pub const LEEWAY: f32 = 3.0;
    /// Times the upper quartile of the points' distances from the axis: a little over a shaft's
    /// width.
    pub const GIRTH: f32 = 3.0;
    /// The least depth per length of a shaft that points away from the camera.
    pub const LEAST_DEEPENING: f32 = 0.5;
}

/// An instrument's path.
pub(crate) mod path {
    /// A mask this much larger than those of the timesteps around it has leaked into the tissue.
    pub const LEAK: f32 = 1.3;
    /// This many timesteps to each side are compared.
    pub const AROUND: usize = 2;
    /// The usual rate of timesteps, for an object that the clip's own instruments leave out.
    pub const TIMESTEPS_PER_S: f32 = 6.25;
}

/// An instrument's surface.
pub(crate) mod surface {
    /// Depth is believed this many pixels inside the mask.
    pub const INSET: f32 = 3.5;
    /// The most relief, in widths of the shaft.
    pub const RELIEF: f32 = 0.75;
    /// Cells further than this from any believed depth lie on the cylinder.
    pub const RINGS: usize = 4;
}

/// Tracks that are attached to a shaft.
pub(crate) mod attached {
    /// The most tracks per instrument, which bounds the time.
    pub const MOST_ATTACHED: usize = 256;
    /// A track must be seen at this many timesteps, and a correction needs this many tracks.
    pub const LEAST: usize = 3;
    /// A track is attached if it strays from the shaft by less than this share of its travel.
    pub const STRAY_PER_TRAVEL: f32 = 0.5;
    /// It is also attached if it strays by less than this many widths of the shaft.
    pub const STRAY_IN_WIDTHS: f32 = 0.2;
    /// Tracks within this many widths of a point count about equally.
    pub const REACH_IN_WIDTHS: f32 = 0.2;
    /// A track further than this from where the shaft carries it has lost its spot.
    pub const MOST_OFFSET_IN_WIDTHS: f32 = 2.0;
    /// The weight of no correction, which wins about a width from the nearest track.
    pub const RIGID_WEIGHT: f32 = 0.01;
    /// A shaft's change in length is fitted to this many tracks.
    pub const STRETCH_TRACKS: usize = 32;
    /// They must agree with the fit this closely.
    pub const AGREEMENT_IN_WIDTHS: f32 = 0.05;
    /// The largest factor by which a shaft may seem to grow or shrink.
    pub const MOST_STRETCH: f32 = 1.5;
}
