//! The tunable numbers of the instrument fit.

/// Reading one frame.
pub(crate) mod frame {
    /// Masks often stop short of the picture's border, by up to this share of its side.
    pub const RIM: f32 = 0.012;
    /// A mask's edge is off by about this share of the picture's side: a third of one of SAM 2's
    /// cells.
    pub const GRAIN: f32 = 0.003;
}

/// Returning a working end that a neighbour's mask has leaked onto.
pub(crate) mod untangle {
    /// Masks are compared on about this many cells, which is as fine as SAM 2 draws them.
    pub const CELLS: usize = 128 * 128;
    /// Jaws are thinner than this share of a mask's greatest thickness.
    pub const NECK: f32 = 0.33;
    /// A wrist is thicker than this share of it.
    pub const WRIST: f32 = 0.42;
}

/// The pieces of one instrument's mask.
pub(crate) mod silhouette {
    /// A mask smaller than this has no shape to read.
    pub const FEWEST_PIXELS: usize = 5;
    /// A shape is read from about this many of its pixels.
    pub const SAMPLES: usize = 3000;
    /// A loose piece with this share of the largest one's area is a part of the instrument wherever
    /// it lies near, as an open jaw does.
    pub const LARGE_PIECE: f32 = 0.25;
}

/// The shaft, from cuts across its mask.
pub(crate) mod shaft {
    use crate::scene::Shaft;

    /// The outline is cut at about this many places, which bounds the time.
    pub const MOST_CUTS: usize = 200;
    /// Up to this many short cuts per whole one are strays at a corner, and are ignored.
    pub const FEW_SHORT: f32 = 0.3;
    /// Jaws and hinge are narrower than the shaft. Between these distances from the front, in shaft
    /// widths, a cut passes from them to the shaft.
    pub const WORKING_END: [f32; 2] = [1.0, Shaft::WORKING_END];
    /// The error when only the working end is seen: in log width, and in slope.
    pub const END_ERROR: [f32; 2] = [0.3, 0.5];
    /// With a step of this slope among the cuts, only the thickest of them are the shaft's.
    pub const CLEAR_STEP: f32 = 0.1;
}

/// The wrist and the jaws. Lengths are in shaft widths.
pub(crate) mod end {
    /// The jaws begin where the mask last holds a disc of this radius.
    pub const WRIST_RADIUS: f32 = 0.4;
    /// The tip is the farthest point from the axis this far behind the front, which holds for a
    /// wrist that is bent too.
    pub const PIVOT: f32 = 2.5;
    /// A second jaw has a notch this deep beside it.
    pub const NOTCH: f32 = 0.15;
    /// A jaw's end is the middle of its last stretch of this length.
    pub const CAP: f32 = 0.15;
    /// No jaw is shorter than this.
    pub const SHORTEST_JAW: f32 = 1.0;
    /// The length of shut jaws, which do not show their hinge.
    pub const USUAL_JAW: f32 = 1.5;
    /// Seen at a slant, one jaw looks no shorter than this share of the other.
    pub const SHORTER_JAW: f32 = 0.6;
}

/// Matching the working end from frame to frame.
pub(crate) mod shift {
    /// The instrument's pixels within this many shaft widths of the tip are matched.
    pub const REACH: f32 = 2.0;
    /// About this many of those pixels are compared, which bounds the time.
    pub const SAMPLES: usize = 150;
    /// A difference in colour beyond this is a glint or an occluder, and counts no further.
    pub const OUTLIER: f32 = 60.0;
    /// The error of a clear match: a share of the shaft's width, plus a share of the shift, since
    /// the working end also turns.
    pub const ERROR: [f32; 2] = [0.005, 0.2];
}

/// When an instrument is in the picture, and which end is its tip.
pub(crate) mod follow {
    /// A port stays put, so frames this far apart agree on which end of an instrument is its tip.
    pub const PORT_VOTE_S: f32 = 2.0;
    /// An instrument that leaves dwindles first, so a mask longer than this share of the picture's
    /// side that vanishes has dropped out, or is covered.
    pub const WELL_IN_VIEW: f32 = 0.2;
    /// Such a dropout lasts at most this long.
    pub const DROPOUT_S: f32 = 1.0;
}

/// The smoother over time.
pub(crate) mod smoother {
    /// The degrees of freedom of Student's t: errors beyond two deviations count less and less.
    pub const TAILS: f64 = 4.0;
    /// How often the measurements are weighted again.
    pub const ROUNDS: usize = 16;
    /// With nothing to go by, a hand has stopped after about this long.
    pub const COASTING_S: f64 = 0.4;
}

/// The motion model of an instrument in view.
pub(crate) mod stay {
    /// A shaft's gain in width per pixel of length: its usual value, its spread, and its change in
    /// a second. It is the diameter over the distance of the port, which lies about level with the
    /// scope.
    pub const WIDENING: [f32; 3] = [0.1, 0.05, 0.005];
    /// Before any of it is seen, a shaft is taken to be this share of the picture's side wide.
    pub const USUAL_WIDTH: f32 = 0.07;
    /// An instrument that reaches the border is no thinner than this share of its usual width.
    pub const THINNEST: f32 = 0.7;
    /// How much the tip's velocity changes in a second, in shaft widths.
    pub const TIP_AGILITY: f32 = 4.0;
    /// The same for the heading, in radians.
    pub const HEADING_AGILITY: f32 = 0.5;
    /// The same for the log width.
    pub const WIDTH_AGILITY: f32 = 1.0;
    /// The same for the jaws' opening.
    pub const JAW_AGILITY: f32 = 2.0;
    /// How much a tip's depth changes beyond what its taper predicts: a share per second, and a
    /// share per width that it moves.
    pub const DEPTH_CHANGE: [f32; 2] = [0.08, 0.02];
    /// A mask's errors last this long, from one key frame to the next.
    pub const MASK_ERROR_S: f32 = 0.2;
    /// Errors in its taper last this long.
    pub const TAPER_ERROR_S: f32 = 1.0;
    /// What counts as the tip of a rounded jaw is unsure by this share of the shaft's width.
    pub const TIP_ERROR: f32 = 0.03;
}

/// Depth along a shaft.
pub(crate) mod depth {
    /// Depth is read at this many places along the axis.
    pub const STATIONS: usize = 32;
    /// Any source of depth flickers by this share, so a line fitted along a shaft is no surer.
    pub const FLICKER: f32 = 0.004;
    /// How much velocities change in a second: of that line's end, and of its slope.
    pub const AGILITY: [f32; 2] = [0.5, 2.0];
}

/// What lies at a tip. Lengths are in multiples of `REACH`.
pub(crate) mod evidence {
    /// The unit of length is the shaft's width, kept within these shares of the picture's side.
    pub const REACH: [f32; 2] = [0.045, 0.1];
    /// A mask may lack a wire or a jaw's end, so a tip may touch what lies about this far from it.
    pub const TOUCHING: f32 = 0.5;
    /// Tissue this near to a tip would move with it.
    pub const NEAR: f32 = 1.2;
    /// Tissue between these distances shows how it would move without the tip.
    pub const FAR: [f32; 2] = [2.5, 5.0];
    /// The most and the fewest of the nearest tracks that count.
    pub const TRACKS: [usize; 2] = [12, 3];
    /// Farther away, one track in this many is enough.
    pub const SPARSE: usize = 13;
    /// Masks leave thin gaps between them, so what has no label counts less than what has one.
    pub const UNLABELLED: f32 = 0.2;
}

/// How tissue moves with a tip that touches it.
pub(crate) mod drag {
    /// The share of a tip's motion that tissue follows when the tip glides over it.
    pub const GLIDED: f32 = 0.1;
    /// The same when the tip pushes it.
    pub const PUSHED: f32 = 0.3;
    /// The same when the tip holds it.
    pub const HELD: f32 = 0.7;
    /// The share of steps in which a hold drags no more than a push.
    pub const SLACK: f32 = 0.4;
    /// The share of steps in which a pressing tip only glides.
    pub const GLIDING: f32 = 0.5;
    /// A held organ comes along as a whole in this share of the steps.
    pub const LOOSE: f32 = 0.5;
    /// The noise of a measured shift, as a share of the picture's side.
    pub const SHIFT_NOISE: f32 = 0.0004;
    /// Further noise, as a share of the scatter of the tracks that the shift is compared with.
    pub const SCATTER_NOISE: f32 = 0.5;
    /// The error of a tip's step, as a share of the tip's own uncertainty.
    pub const TIP_NOISE: f32 = 0.2;
    /// The error of a predicted drag, as a share of the tip's step.
    pub const WAY_SPREAD: f32 = 0.015;
    /// Further error, as a share of the drag itself.
    pub const DRAG_SPREAD: f32 = 0.2;
    /// An organ that sways against the rest of the picture bends at the tip by this share of the
    /// sway.
    pub const BENDING: f32 = 0.5;
    /// An organ's own sway is up to this many times the one that is seen.
    pub const SWAYING: f32 = 2.0;
    /// Steps share their tracks' errors, so each counts this much.
    pub const STEP_WEIGHT: f32 = 0.8;
    /// The largest odds, against and for, that one step can give, since tracks fail now and then.
    pub const SUREST: [f32; 2] = [20.0, 11.0];
}

/// The hidden Markov model of touch. Gaps are in log depth.
pub(crate) mod touch {
    /// Evidence is taken this often: long enough for tissue to move, and shorter than a tap.
    pub const STEP_S: f32 = 0.08;
    /// A jaw is about this thick, so that a tip any nearer touches.
    pub const LEAST_GAP: f32 = 0.03;
    /// With no evidence, a tip in view touches this share of the time.
    pub const USUALLY_TOUCHING: f32 = 0.55;
    /// Otherwise it is about this far off.
    pub const USUAL_GAP: f32 = 0.15;
    /// A touch lasts about this long while the tip moves briskly.
    pub const SPELL_S: f32 = 0.7;
    /// A hold turns into a press, or back, in about this long.
    pub const SWITCH_S: f32 = 0.4;
    /// The change in the gap per step that counts as brisk.
    pub const BRISK: f32 = 0.005;
    /// The true gap's change in a step: a constant, a share of the tip's change in depth, and a
    /// share of its motion across the picture.
    pub const GAP_CHANGE: [f32; 3] = [0.001, 0.9, 0.54];
    /// Even with exact depth, a touching tip lies off the tissue beside it: in all, and anew at
    /// each step.
    pub const GAP_NOISE: [f32; 2] = [0.02, 0.012];
    /// A depth source's errors are independent this share of the picture's side apart.
    pub const ERROR_REACH: f32 = 0.3;
    /// A source with this error or more does not see the dent that a tip makes.
    pub const BLIND_TO_DENTS: f32 = 0.06;
}

/// Which tissue a tip touches. Gaps are in log depth.
pub(crate) mod judge {
    /// A tip stays on one tissue for about this long.
    pub const SAME_TISSUE_S: f32 = 0.4;
    /// With nothing to tell an instrument's diameter, its gap may be off by any amount.
    pub const ANY_GAP: f32 = 0.5;
    /// A tip rests on the nearer side of an organ's edge. Depths within this much are level.
    pub const LEVEL: f32 = 0.05;
    /// Tissues that hang together move together, so motion only tips the scales between them.
    pub const MOTION_WEIGHT: f32 = 0.3;
}

/// The diameter, and the tip's place in space. Errors are in log depth.
pub(crate) mod placement {
    /// No width is read from a mask to better than this share, so neither is a diameter.
    pub const WIDTH_ERROR: f32 = 0.02;
    /// The width at a tip is carried there from the shaft, and is off by this share for seconds on
    /// end.
    pub const CARRYING_ERROR: f32 = 0.05;
    /// A tip's mean gap is known to this much if it never touches.
    pub const HOVER_ERROR: f32 = 0.2;
    /// Tissue keeps its shape for about this long after a touch begins.
    pub const ONSET_S: f32 = 0.4;
    /// One camera sees a change in the tissue's own log depth to about this much.
    pub const TISSUE_CHANGE_ERROR: f32 = 0.06;
    /// A tip lies at most this far behind the tissue's surface.
    pub const DEEPEST_DENT: f32 = 0.25;
}

/// Instruments of a scene that stores none.
pub(crate) mod stored {
    /// This many of a window's points stand in for its tracks.
    pub const TRACKS: usize = 4096;
    /// Between two timesteps, a tip strays from the straight way by about this share of its length.
    pub const DETOUR: f32 = 0.15;
}
