//! One point's step from a frame to the next.

use super::neighbours::{Origin, Warp};
use super::template::{Match, Template};
use super::view::{Look, TISSUE, View};
use crate::perceive::flow::simd::Simd;
use crate::perceive::flow::{Flow, gap_squared};

/// The correlation with the query frame that keeps a point anchored to it.
const KEPT: f32 = 0.8;
/// The correlation that finds a lost point at a place that its neighbours suggest.
const FOUND: f32 = 0.8;
/// The correlation with the last frame that confirms a step, and one that changes speed suddenly.
const CHAINED: f32 = 0.5;
const CHAINED_SUDDENLY: f32 = 0.8;
/// A change of speed is sudden above this, in reduced pixels per frame, squared.
const SUDDEN: f32 = 1.5;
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
const HOMING: f32 = 0.1;
/// By how many pixels a neighbour may miss the common motion: in one frame, and since the query.
const STEP_TOLERANCE: f32 = 0.3;
const PATH_TOLERANCE: f32 = 1.0;
/// The squared difference in speed at which a neighbour's say is quartered.
const KINDRED: f32 = 1.0;
/// Tissue with less than this share of its patch in view has something coming over it.
const CROWDED: f32 = 0.85;
/// A point belongs with its neighbours while its path is this near to theirs, squared.
const AGREEING: f32 = 4.0;
const TRUST: f32 = 1.0;
const GAIN: f32 = 1.0;

#[derive(Debug, Clone, Copy, PartialEq)]
enum State {
    /// Matched to its query frame, so it has not drifted.
    Anchored,
    /// In view, but changed too much for that.
    Chained,
    /// In view until now, but its own evidence for this step is not to be believed.
    InDoubt,
    Hidden,
}

/// What a point that has followed its own evidence tells its neighbours.
#[derive(Debug, Clone, Copy)]
pub(super) struct Report {
    /// Its motion since the query frame.
    path: [f32; 2],
    /// Its motion since the last frame, and in the frame before.
    step: [f32; 2],
    last_step: [f32; 2],
    anchored: bool,
}

pub(super) struct Point<'a> {
    origin: &'a Origin,
    query_view: &'a View,
    pub at: [f32; 2],
    before: [f32; 2],
    /// `None` before the first step.
    velocity: Option<[f32; 2]>,
    state: State,
    look: Look,
    /// The query frame's patch under `warp`.
    anchor: Template,
    warp: Warp,
    /// The patch from just before the point was lost.
    last_seen: Option<Box<Template>>,
    /// Whether it has moved as its neighbours have. A point on a thin instrument has not.
    conforms: bool,
}

impl<'a> Point<'a> {
    #[inline(always)]
    pub(super) fn new<S: Simd>(simd: S, origin: &'a Origin, query_view: &'a View) -> Self {
        let &Origin { at, look, .. } = origin;
        Self {
            origin,
            query_view,
            at,
            before: at,
            velocity: None,
            state: State::Anchored,
            look,
            anchor: Template::cut(simd, query_view, at, look),
            warp: Warp::IDENTITY,
            last_seen: None,
            conforms: true,
        }
    }

    pub(super) fn is_visible(&self) -> bool {
        self.state != State::Hidden
    }

    /// Follows a visible point by its own evidence, if that is enough.
    #[inline(always)]
    pub(super) fn advance<S: Simd>(
        &mut self,
        simd: S,
        [last, view]: [&View; 2],
        flow: &Flow,
    ) -> Option<Report> {
        self.before = self.at;
        if self.state == State::Hidden {
            return None;
        }
        // Near an outline the flow may be the other surface's, so the point's own speed is tried too.
        let flowing = flow.at_reduced(self.at);
        let last_step = *self.velocity.get_or_insert(flowing);
        let starts = [plus(self.at, flowing), plus(self.at, last_step)];
        let (matched, uncovered) = self.best_of(simd, &self.anchor, view, starts);
        let blend = |to: [f32; 2], share: f32| {
            if gap_squared(to, starts[0]) < 1.0 {
                plus(starts[0], minus(to, starts[0]).map(|way| share * way))
            } else {
                to
            }
        };
        if matched.holds(KEPT) && self.is_shown(view, matched.at) {
            (self.at, self.state) = (blend(matched.at, GAIN), State::Anchored);
        } else {
            let recent = Template::cut(simd, last, self.at, self.look);
            let crowded = uncovered < CROWDED && self.conforms && self.look.layer == TISSUE;
            let step = if crowded { None } else { self.chain(simd, &recent, view, starts) };
            let Some(at) = step.map(|at| blend(at, TRUST)).filter(|&at| self.is_shown(view, at))
            else {
                self.state = State::InDoubt;
                self.last_seen.get_or_insert_with(|| Box::new(recent));
                return None;
            };
            (self.at, self.state) = (at, State::Chained);
        }
        let step = minus(self.at, self.before);
        (self.velocity, self.last_seen) = (Some(step), None);
        let path = minus(self.at, self.origin.at);
        Some(Report { path, step, last_step, anchored: self.state == State::Anchored })
    }

    /// The step from the last frame. An instrument that runs into a point offers it a sudden change
    /// of speed, so tissue takes one only on a good match.
    #[inline(always)]
    fn chain<S: Simd>(
        &self,
        simd: S,
        recent: &Template,
        view: &View,
        starts: [[f32; 2]; 2],
    ) -> Option<[f32; 2]> {
        let is_gentle = |at| self.look.layer > TISSUE || gap_squared(at, starts[1]) < SUDDEN;
        let (matched, _) = self.best_of(simd, recent, view, starts);
        if matched.holds(if is_gentle(matched.at) { CHAINED } else { CHAINED_SUDDENLY }) {
            Some(matched.at)
        } else {
            Some(starts[0]).filter(|&flowed| is_gentle(flowed))
        }
    }

    /// Lets the neighbours carry a point that could not follow its own evidence, and looks for
    /// one that has lost its anchor where they expect it.
    #[inline(always)]
    pub(super) fn consult<S: Simd>(
        &mut self,
        simd: S,
        view: &View,
        flow: &Flow,
        reports: &[Option<Report>],
        rewarp: bool,
    ) {
        if self.state != State::Anchored {
            let expected = self.origin.fit(PATH_TOLERANCE, |index| anchored_path(reports[index]));
            let expected = expected.map(|fit| plus(self.origin.at, fit.motion));
            if self.state != State::Chained {
                self.carry(simd, view, flow.at_reduced(self.before), reports, expected);
            }
            let elsewhere = expected.filter(|&at| gap_squared(at, self.at) > DISTINCT);
            if let Some(expected) = elsewhere.filter(|_| self.state != State::Anchored)
                && let Some(at) = self.search(simd, &self.anchor, view, expected)
            {
                (self.at, self.state) = (at, State::Anchored);
            }
        }
        if rewarp {
            self.rewarp(simd, reports);
        }
        if self.is_visible() {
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
    fn carry<S: Simd>(
        &mut self,
        simd: S,
        view: &View,
        flowing: [f32; 2],
        reports: &[Option<Report>],
        expected: Option<[f32; 2]>,
    ) {
        let last_step = self.velocity.unwrap_or(flowing);
        // Neighbours that moved like this point are on its surface, whatever their colour.
        let fit = self.origin.fit(STEP_TOLERANCE, |index| {
            let report = reports[index]?;
            Some((report.step, (1.0 + gap_squared(report.last_step, last_step) / KINDRED).powi(-2)))
        });
        let step = match fit {
            Some(fit) => fit.motion,
            // If nothing nearby matches, the picture is blurred or bare and only the flow is left.
            None if self.state == State::InDoubt => flowing,
            None => last_step.map(|speed| COASTING * speed),
        };
        (self.at, self.velocity) = (plus(self.before, step), Some(step));
        if let Some(expected) = expected.filter(|_| self.conforms) {
            self.at = plus(self.at, minus(expected, self.at).map(|way| HOMING * way));
        }
        // Without masks, a thing of the same colour shows itself by moving otherwise.
        let is_clear = view.has_masks || gap_squared(flowing, step) < SUDDEN;
        self.state =
            if is_clear && self.is_shown(view, self.at) { State::Chained } else { State::Hidden };
        if let Some(at) = self.search(simd, &self.anchor, view, self.at) {
            (self.at, self.state) = (at, State::Anchored);
        } else if let Some(last_seen) = &self.last_seen
            && let Some(at) = self.search(simd, last_seen, view, self.at)
        {
            (self.at, self.state) = (at, State::Chained);
        }
    }

    #[inline(always)]
    fn is_shown(&self, view: &View, at: [f32; 2]) -> bool {
        self.look.admits(view.look(at))
    }

    /// The better match from two starts, and how much of the patch is in view at the second.
    #[inline(always)]
    fn best_of<S: Simd>(
        &self,
        simd: S,
        template: &Template,
        view: &View,
        starts: [[f32; 2]; 2],
    ) -> (Match, f32) {
        let first = template.find(simd, view, starts[0], self.look);
        if gap_squared(first.at, starts[1]).min(gap_squared(starts[0], starts[1])) < DISTINCT {
            return (first, first.uncovered);
        }
        let second = template.find(simd, view, starts[1], self.look);
        (if second.score > first.score + LEAD { second } else { first }, second.uncovered)
    }

    #[inline(always)]
    fn search<S: Simd>(
        &self,
        simd: S,
        template: &Template,
        view: &View,
        start: [f32; 2],
    ) -> Option<[f32; 2]> {
        if !self.is_shown(view, start) {
            return None;
        }
        let matched = template.find(simd, view, start, self.look);
        (matched.holds(FOUND) && self.is_shown(view, matched.at)).then_some(matched.at)
    }

    #[inline(always)]
    fn rewarp<S: Simd>(&mut self, simd: S, reports: &[Option<Report>]) {
        let anchored = self.origin.fit(PATH_TOLERANCE, |index| anchored_path(reports[index]));
        let any = || self.origin.fit(PATH_TOLERANCE, |index| Some((reports[index]?.path, 1.0)));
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

fn anchored_path(report: Option<Report>) -> Option<([f32; 2], f32)> {
    report.filter(|report| report.anchored).map(|report| (report.path, 1.0))
}

fn plus(a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
    [a[0] + b[0], a[1] + b[1]]
}

fn minus(a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
    [a[0] - b[0], a[1] - b[1]]
}
