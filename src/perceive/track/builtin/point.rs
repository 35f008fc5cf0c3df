//! One point's step from a frame to the next.

use super::neighbours::{Origin, Warp};
use super::template::{Match, Template};
use super::view::{Look, TISSUE, View};
use crate::perceive::flow::simd::Simd;
use crate::perceive::flow::{Flow, gap_squared};

/// The correlation with the query frame that keeps a point anchored to it.
const KEPT: f32 = 0.75;
/// The correlation that anchors a point at a place that its neighbours suggest.
const FOUND: f32 = 0.8;
/// The correlation with the last frame below which the flow is the better guess.
const CHAINED: f32 = 0.5;
/// The share of its patch that must be in view for a match to count.
const UNCOVERED: f32 = 0.3;
/// Predictions farther apart than this, squared, are both tried.
const DISTINCT: f32 = 0.5;
/// How much better the second prediction must match.
const LEAD: f32 = 0.05;
/// How fast a point's colour follows the light.
const ADAPTATION: f32 = 0.2;
/// The change in warp at which the query frame's patch is cut anew.
const REWARP: f32 = 0.08;
/// How much of its speed a hidden point with no visible neighbour keeps per frame.
const COASTING: f32 = 0.7;
/// How much of the way a hidden point moves, per frame, to where anchored neighbours put it.
const HOMING: f32 = 0.2;
/// By how many pixels a neighbour may miss the common motion: in one frame, and since the query.
const STEP_TOLERANCE: f32 = 0.3;
const PATH_TOLERANCE: f32 = 1.0;
const TRUST: f32 = 1.0;
const ASK: f32 = 0.6;
const ONLY: f32 = 1.0;
/// A point that has lost its anchor is crowded if less than this share of its patch is in view.
const CROWDED: f32 = 0.85;
/// A point belongs with its neighbours while its path is this near to theirs, squared.
const AGREEING: f32 = 4.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum State {
    /// Matched to its query frame, so it has not drifted.
    Anchored,
    /// In view, but changed too much for that.
    Chained,
    /// In view, but so close to something in front that it would be dragged along.
    Crowded,
    Hidden,
}

/// What a point tells its neighbours.
#[derive(Debug, Clone, Copy)]
pub(super) struct Report {
    /// Its motion since the query frame, if it is visible.
    path: Option<[f32; 2]>,
    /// Its motion since the last frame, if it was visible in both.
    step: Option<[f32; 2]>,
    anchored: bool,
}

impl Report {
    pub(super) const NOTHING: Self = Self { path: None, step: None, anchored: false };

    fn anchored_path(&self) -> Option<[f32; 2]> {
        self.path.filter(|_| self.anchored)
    }
}

pub(super) struct Point<'a> {
    origin: &'a Origin,
    query_view: &'a View,
    pub at: [f32; 2],
    pub state: State,
    before: [f32; 2],
    velocity: [f32; 2],
    look: Look,
    /// The query frame's patch under `warp`.
    anchor: Template,
    warp: Warp,
    /// Whether it has moved as its neighbours have. A point on a thin instrument has not.
    conforms: bool,
}

impl<'a> Point<'a> {
    #[inline(always)]
    pub(super) fn new<S: Simd>(simd: S, origin: &'a Origin, query_view: &'a View) -> Self {
        let &Origin { at, look, .. } = origin;
        let anchor = Template::cut(simd, query_view, at, look);
        let (state, warp) = (State::Anchored, Warp::IDENTITY);
        Self {
            origin,
            query_view,
            at,
            state,
            before: at,
            velocity: [0.0; 2],
            look,
            anchor,
            warp,
            conforms: true,
        }
    }

    /// Follows a visible point by its own evidence.
    #[inline(always)]
    pub(super) fn advance<S: Simd>(
        &mut self,
        simd: S,
        [last, view]: [&View; 2],
        flow: &Flow,
    ) -> Report {
        self.before = self.at;
        if self.state == State::Hidden {
            return Report::NOTHING;
        }
        // Near an outline the flow may be the other surface's, so the point's own speed is tried too.
        let starts = [plus(self.at, flow.at_reduced(self.at)), plus(self.at, self.velocity)];
        let matched = self.best_of(simd, &self.anchor, view, starts);
        if matched.holds(KEPT) {
            (self.at, self.state) = (matched.at, State::Anchored);
        } else if matched.uncovered < CROWDED && self.conforms && self.look.layer == TISSUE {
            (self.at, self.state) = (starts[0], State::Crowded);
            return Report::NOTHING;
        } else {
            let matched =
                self.best_of(simd, &Template::cut(simd, last, self.at, self.look), view, starts);
            if matched.score < ASK && self.conforms {
                (self.at, self.state) = (starts[0], State::Crowded);
                return Report::NOTHING;
            }
            let trust = if matched.score > CHAINED { TRUST } else { 0.0 };
            self.at =
                [0, 1].map(|axis| starts[0][axis] + trust * (matched.at[axis] - starts[0][axis]));
            self.state = State::Chained;
        }
        if !self.is_shown(view, self.at) {
            self.state = State::Hidden;
            return Report::NOTHING;
        }
        self.velocity = minus(self.at, self.before);
        let path = Some(minus(self.at, self.origin.at));
        Report { path, step: Some(self.velocity), anchored: self.state == State::Anchored }
    }

    /// Lets the neighbours carry a hidden point, and looks for a lost one where they expect it.
    #[inline(always)]
    pub(super) fn consult<S: Simd>(
        &mut self,
        simd: S,
        view: &View,
        reports: &[Report],
        rewarp: bool,
    ) {
        if rewarp && matches!(self.state, State::Anchored | State::Chained) {
            self.rewarp(simd, reports);
        }
        if self.state != State::Anchored {
            let expected = self.origin.fit(PATH_TOLERANCE, |index| reports[index].anchored_path());
            let expected = expected.map(|fit| plus(self.origin.at, fit.motion));
            if matches!(self.state, State::Hidden | State::Crowded) {
                self.carry(reports, expected);
                self.state = State::Hidden;
                if self.is_shown(view, self.at) {
                    self.state = State::Chained;
                    self.rewarp(simd, reports);
                    self.search(simd, view, self.at);
                }
            }
            let elsewhere = expected.filter(|&at| gap_squared(at, self.at) > DISTINCT);
            if let Some(expected) = elsewhere.filter(|_| self.state != State::Anchored) {
                self.search(simd, view, expected);
            }
        }
        if self.state != State::Hidden {
            let seen = view.look(self.at);
            let rate = match (self.look.is_glare(), seen.is_glare()) {
                (true, _) => 1.0,
                (false, true) => 0.0,
                (false, false) => ADAPTATION,
            };
            self.look.redness += rate * (seen.redness - self.look.redness);
            self.look.shade += rate * (seen.shade - self.look.shade);
        }
    }

    #[inline(always)]
    fn is_shown(&self, view: &View, at: [f32; 2]) -> bool {
        self.look.admits(view.look(at))
    }

    #[inline(always)]
    fn best_of<S: Simd>(
        &self,
        simd: S,
        template: &Template,
        view: &View,
        starts: [[f32; 2]; 2],
    ) -> Match {
        let first = template.find(simd, view, starts[0], self.look);
        if gap_squared(first.at, starts[1]).min(gap_squared(starts[0], starts[1])) < DISTINCT {
            return first;
        }
        let second = template.find(simd, view, starts[1], self.look);
        let best = if second.score > first.score + LEAD { second } else { first };
        if best.holds(KEPT) { best } else { Match { uncovered: second.uncovered, ..best } }
    }

    fn carry(&mut self, reports: &[Report], expected: Option<[f32; 2]>) {
        let carried = self.origin.fit(STEP_TOLERANCE, |index| reports[index].step);
        self.velocity = match carried {
            Some(fit) => fit.motion,
            None if self.state == State::Crowded => minus(self.at, self.before),
            None => self.velocity.map(|speed| COASTING * speed),
        };
        self.at = plus(self.before, self.velocity);
        if let Some(expected) = expected {
            self.at = plus(self.at, minus(expected, self.at).map(|way| HOMING * way));
        }
    }

    #[inline(always)]
    fn search<S: Simd>(&mut self, simd: S, view: &View, start: [f32; 2]) {
        if self.is_shown(view, start) {
            let matched = self.anchor.find(simd, view, start, self.look);
            if matched.holds(FOUND) && self.is_shown(view, matched.at) {
                (self.at, self.state) = (matched.at, State::Anchored);
            }
        }
    }

    #[inline(always)]
    fn rewarp<S: Simd>(&mut self, simd: S, reports: &[Report]) {
        let anchored = if ONLY > 0.0 {
            self.origin.fit(PATH_TOLERANCE, |index| reports[index].anchored_path())
        } else {
            None
        };
        let any = || self.origin.fit(PATH_TOLERANCE, |index| reports[index].path);
        let Some(fit) = anchored.or_else(any) else { return };
        self.conforms = gap_squared(plus(self.origin.at, fit.motion), self.at) < AGREEING;
        let warp = fit.warp();
        // Beyond these areas the neighbours are more likely wrong than the tissue so stretched.
        if warp.distance(self.warp) > REWARP && (0.25..4.0).contains(&warp.determinant()) {
            self.anchor =
                Template::warped(simd, self.query_view, self.origin.at, self.origin.look, warp);
            self.warp = warp;
        }
    }
}

impl Match {
    fn holds(&self, least_score: f32) -> bool {
        self.score > least_score && self.uncovered > UNCOVERED
    }
}

fn plus(a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
    [a[0] + b[0], a[1] + b[1]]
}

fn minus(a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
    [a[0] - b[0], a[1] - b[1]]
}
