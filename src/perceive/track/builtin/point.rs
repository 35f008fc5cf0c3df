//! One point's step from a frame to the next.

use super::neighbours::{Fit, Origin, Warp};
use super::template::{Match, Template};
use super::view::{Appearance, TISSUE, View};
use crate::compute::Observation;
use crate::perceive::flow::simd::Simd;
use crate::perceive::flow::{Flow, Information, gap_squared};
use crate::perceive::track::tuning::point::*;

#[derive(Debug, Clone, Copy, PartialEq)]
enum State {
    /// Matched to its query frame, so it has not drifted.
    Anchored,
    /// In view, but changed too much for that.
    Chained,
    /// In view until now, but its own evidence for this step is not to be believed.
    InDoubt,
    Covered,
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
    /// How well its patch fixes the motion in every direction, up to 1.
    reliability: f32,
}

pub(super) struct Point<'a> {
    origin: &'a Origin,
    query_view: &'a View,
    at: [f32; 2],
    before: [f32; 2],
    velocity: [f32; 2],
    last_step: [f32; 2],
    /// How firmly the latest match fixed `at`.
    firmness: Information,
    state: State,
    appearance: Appearance,
    /// The query frame's patch under `warp`.
    anchor: Template,
    warp: Warp,
    /// The patch from just before the point was lost.
    last_seen: Option<Box<Template>>,
    /// Whether it has moved as its neighbours have. A point on a thin instrument has not.
    conforms: bool,
}

impl<'a> Point<'a> {
    /// `flow` leads away from the query frame.
    #[inline(always)]
    pub(super) fn new<S: Simd>(
        simd: S,
        origin: &'a Origin,
        query_view: &'a View,
        flow: &Flow,
    ) -> Self {
        let &Origin { at, appearance, .. } = origin;
        Self {
            origin,
            query_view,
            at,
            before: at,
            velocity: flow.at_reduced(at),
            last_step: [0.0; 2],
            firmness: Information::default(),
            state: State::Anchored,
            appearance,
            anchor: Template::cut(simd, query_view, at, appearance),
            warp: Warp::IDENTITY,
            last_seen: None,
            conforms: true,
        }
    }

    fn sudden(&self) -> f32 {
        SUDDEN + gap_squared(self.last_step, [0.0; 2])
    }

    pub(super) fn observation(&self) -> Observation {
        Observation { at: self.at, visible: (self.state != State::Covered).into() }
    }

    /// Follows a visible point by its own evidence, if that is enough.
    #[inline(always)]
    pub(super) fn advance<S: Simd>(
        &mut self,
        simd: S,
        [last, view]: [&View; 2],
        flow: &Flow,
    ) -> Option<Report> {
        (self.before, self.last_step) = (self.at, self.velocity);
        if self.state == State::Covered {
            return None;
        }
        // Near an outline the flow may be the other surface's, so the point's own speed is tried too.
        let starts = [plus(self.at, flow.at_reduced(self.at)), plus(self.at, self.velocity)];
        let (mut matched, uncovered) = self.better_of(simd, &self.anchor, view, starts);
        self.state = State::Anchored;
        if !(matched.holds(KEPT) && self.appearance.is_shown(view, matched.at)) {
            let recent = Template::cut(simd, last, self.at, self.appearance);
            let crowded = uncovered < CROWDED && self.conforms && self.appearance.layer == TISSUE;
            let chained = if crowded { None } else { self.chain(simd, &recent, view, starts) };
            let Some(chained) = chained.filter(|found| self.appearance.is_shown(view, found.at))
            else {
                self.state = State::InDoubt;
                self.last_seen.get_or_insert_with(|| Box::new(recent));
                return None;
            };
            (matched, self.state) = (chained, State::Chained);
        }
        (self.at, self.firmness) = (matched.at, matched.firmness);
        (self.velocity, self.last_seen) = (minus(self.at, self.before), None);
        let weakest = self.firmness.weakest();
        Some(Report {
            path: minus(self.at, self.origin.at),
            step: self.velocity,
            last_step: self.last_step,
            anchored: self.state == State::Anchored,
            reliability: (weakest + MINIMUM_WEIGHT) / (weakest + 1.0),
        })
    }

    /// The step from the last frame. An instrument that runs into a point offers it a sudden change
    /// of speed, so tissue takes one only on a good match.
    #[inline(always)]
    fn chain<S: Simd>(
        &self,
        simd: S,
        recent: &Template,
        view: &View,
        starts @ [flowed, coasted]: [[f32; 2]; 2],
    ) -> Option<Match> {
        let is_gentle =
            |at| self.appearance.layer > TISSUE || gap_squared(at, coasted) < self.sudden();
        let (matched, _) = self.better_of(simd, recent, view, starts);
        if matched.holds(if is_gentle(matched.at) { CONFIRMED } else { CONFIRMED_SUDDENLY }) {
            Some(matched)
        } else {
            is_gentle(flowed).then_some(Match { at: flowed, ..Match::default() })
        }
    }

    /// The better match from two starts, and how much of the patch is in view at the second.
    #[inline(always)]
    fn better_of<S: Simd>(
        &self,
        simd: S,
        template: &Template,
        view: &View,
        [flowed, coasted]: [[f32; 2]; 2],
    ) -> (Match, f32) {
        let first = template.find(simd, view, flowed, self.appearance);
        if gap_squared(first.at, coasted).min(gap_squared(flowed, coasted)) < DISTINCT {
            return (first, first.uncovered);
        }
        let second = template.find(simd, view, coasted, self.appearance);
        (if second.score > first.score + LEAD { second } else { first }, second.uncovered)
    }

    /// Lets the neighbours steady a point, or carry one that could not follow its own evidence, and
    /// looks for one that has lost its anchor where they expect it.
    #[inline(always)]
    pub(super) fn consult<S: Simd>(
        &mut self,
        simd: S,
        view: &View,
        flow: &Flow,
        reports: &[Option<Report>],
        rewarp: bool,
    ) {
        if self.state != State::Anchored || self.appearance.layer > TISSUE {
            let step = self.common_step(reports);
            if matches!(self.state, State::InDoubt | State::Covered) {
                self.carry(simd, view, flow.at_reduced(self.before), step);
            } else if let Some(step) = step {
                self.steady(step);
            }
        }
        if self.state != State::Anchored
            && let Some(paths) = self.common_path(reports, true)
            && let expected = plus(self.origin.at, paths.motion)
            && gap_squared(expected, self.at) > DISTINCT
            && let Some(found) = self.search(simd, &self.anchor, view, expected)
        {
            let leap = f32::from(self.state == State::Chained) * gap_squared(found.at, self.at);
            if found.holds(KEPT + (1.0 - KEPT) * leap / (leap + LEAP)) {
                (self.at, self.state) = (found.at, State::Anchored);
            }
        }
        if rewarp {
            self.rewarp(simd, reports);
        }
        if self.state != State::Covered {
            self.appearance.adapt(view.appearance(self.at), ADAPTATION);
            let own = self.origin.appearance.redness;
            self.appearance.redness =
                self.appearance.redness.clamp(own - REDDENING, own + REDDENING);
        }
    }

    /// Neighbours that moved like this point are on its surface, whatever their colour.
    fn common_step(&self, reports: &[Option<Report>]) -> Option<[f32; 2]> {
        let fit = self.origin.fit(STEP_TOLERANCE, |index| {
            let report = reports[index]?;
            let unlike =
                1.0 + gap_squared(report.last_step, self.last_step) / SPEED_TOLERANCE_SQUARED;
            Some((report.step, report.reliability / (unlike * unlike)))
        });
        Some(fit?.motion)
    }

    fn common_path(&self, reports: &[Option<Report>], only_anchored: bool) -> Option<Fit> {
        self.origin.fit(PATH_TOLERANCE, |index| {
            let report = reports[index].filter(|report| report.anchored || !only_anchored)?;
            Some((report.path, report.reliability))
        })
    }

    /// Lets the neighbours decide the step in the directions that the point's own patch leaves open.
    fn steady(&mut self, common: [f32; 2]) {
        let (bond, slack) = if self.appearance.layer > TISSUE {
            (RIGID, RIGID_SLACK)
        } else {
            (SUPPLE, SUPPLE_SLACK)
        };
        let pull = bond / (1.0 + gap_squared(common, self.velocity) / slack);
        let miss = minus(common, self.velocity).map(|miss| pull * miss);
        self.velocity = plus(self.velocity, self.firmness.plus(pull).inverse().apply(miss));
        self.at = plus(self.before, self.velocity);
    }

    #[inline(always)]
    fn carry<S: Simd>(
        &mut self,
        simd: S,
        view: &View,
        flowing: [f32; 2],
        common: Option<[f32; 2]>,
    ) {
        self.velocity = match common {
            Some(step) => step,
            // If nothing nearby matches, the picture is blurred or bare and only the flow is left.
            None if self.state == State::InDoubt => flowing,
            None => self.velocity.map(|speed| COASTING * speed),
        };
        self.at = plus(self.before, self.velocity);
        // Without masks, a thing of the same colour shows itself by moving otherwise.
        let is_clear = view.has_masks || gap_squared(flowing, self.velocity) < self.sudden();
        let is_seen = is_clear && self.appearance.is_shown(view, self.at);
        self.state = if is_seen { State::Chained } else { State::Covered };
        if let Some(found) = self.search(simd, &self.anchor, view, self.at)
            && found.holds(KEPT)
        {
            (self.at, self.state) = (found.at, State::Anchored);
        } else if let Some(last_seen) = &self.last_seen
            && let Some(found) = self.search(simd, last_seen, view, self.at)
            && found.holds(SEEN_AGAIN)
        {
            (self.at, self.state) = (found.at, State::Chained);
        }
    }

    /// The best match near `start`, if both lie on this point's surface.
    #[inline(always)]
    fn search<S: Simd>(
        &self,
        simd: S,
        template: &Template,
        view: &View,
        start: [f32; 2],
    ) -> Option<Match> {
        if !self.appearance.is_shown(view, start) {
            return None;
        }
        let found = template.find(simd, view, start, self.appearance);
        self.appearance.is_shown(view, found.at).then_some(found)
    }

    #[inline(always)]
    fn rewarp<S: Simd>(&mut self, simd: S, reports: &[Option<Report>]) {
        let anchored = self.common_path(reports, true);
        let Some(fit) = anchored.or_else(|| self.common_path(reports, false)) else { return };
        self.conforms = gap_squared(plus(self.origin.at, fit.motion), self.at) < AGREEING;
        let warp = fit.warp();
        // Beyond these areas the neighbours are more likely wrong than the tissue so stretched.
        if warp.distance(self.warp) > REWARP && (0.25..4.0).contains(&warp.determinant()) {
            self.anchor = Template::warped(
                simd,
                self.query_view,
                self.origin.at,
                self.origin.appearance,
                warp,
            );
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
