// Each warp takes one point's step from a frame to the next, as in src/perceive/track/builtin/point.rs.
// `advance` writes every report before `consult` reads any; all else that a warp writes is its own.
#include "neighbours.cuh"

namespace tracker {

constexpr float KEPT = 0.75f;
constexpr float SEEN_AGAIN = 0.6f;
constexpr float LEAP = 25.0f;
constexpr float CONFIRMED = 0.5f;
constexpr float CONFIRMED_SUDDENLY = 0.8f;
constexpr float SUDDEN = 1.5f;
constexpr float UNCOVERED = 0.3f;
constexpr float DISTINCT = 0.5f;
constexpr float LEAD = 0.05f;
constexpr float ADAPTATION = 0.2f;
constexpr float REDDENING = 0.06f;
constexpr float REWARP = 0.08f;
constexpr float COASTING = 0.7f;
constexpr float SUPPLE = 2.0f;
constexpr float RIGID = 20.0f;
constexpr float SUPPLE_SLACK = 4.0f;
constexpr float RIGID_SLACK = 100.0f;
constexpr float MINIMUM_WEIGHT = 0.02f;
constexpr float STEP_TOLERANCE = 0.3f;
constexpr float PATH_TOLERANCE = 1.0f;
constexpr float CROWDED = 0.85f;
constexpr float AGREEING = 4.0f;
constexpr int REWARP_EVERY = 4;

// The frame is in slot `view`, and the last one just before it. Points whose query frame is in slot
// `starting` join in.
struct StepParameters { Int2 size; int view, flow, starting, step; u32 points, has_masks; };

struct alignas(16) Point {
    Look look;
    State state;
    Information firmness;
    u32 conforms;
    Warp warp;
    Vec2 at, before, velocity;
    u32 has_last_seen;
};

struct Observation { float x, y; u32 visible; };

enum Slot { ANCHOR, LAST_SEEN, RECENT, SLOTS };

INLINE Template template_of(float* templates, Slot slot) {
    return templates + (own_point() * SLOTS + slot) * TEMPLATE;
}

INLINE Vec2 flow_at(const StepParameters& p, const Vec2* flows, Vec2 at) {
    at = {clamp(at.x, 0.0f, float(p.size.x - 1)), clamp(at.y, 0.0f, float(p.size.y - 1))};
    const auto shift = [&](Int2 way) { return flows[entry(p.size, p.flow, whole(at) + way)]; };
    return bilinear(shift({0, 0}), shift({1, 0}), shift({0, 1}), shift({1, 1}), rest_of(at));
}

INLINE float sudden(const Point& point) { return SUDDEN + gap_squared(point.velocity, {}); }

INLINE bool holds(Match match, float least_score) { return match.score > least_score && match.uncovered > UNCOVERED; }

// The better match from two starts. `uncovered` is how much of the patch is in view at the second.
INLINE Match better_of(Template patch, const View& view, Look look, Vec2 flowed, Vec2 coasted, float& uncovered) {
    const Match first = find(patch, view, flowed, look);
    uncovered = first.uncovered;
    if (fminf(gap_squared(first.at, coasted), gap_squared(flowed, coasted)) < DISTINCT) return first;
    const Match second = find(patch, view, coasted, look);
    uncovered = second.uncovered;
    return second.score > first.score + LEAD ? second : first;
}

INLINE void follow(Point& point, const View& view, Vec2 flowing, float* templates) {
    const Vec2 flowed = point.at + flowing, coasted = point.at + point.velocity;
    float uncovered;
    Match match = better_of(template_of(templates, ANCHOR), view, point.look, flowed, coasted, uncovered);
    if (holds(match, KEPT) && is_shown(point.look, view, match.at)) {
        point.at = match.at, point.firmness = match.firmness, point.state = ANCHORED;
        return;
    }
    const Template recent = template_of(templates, point.has_last_seen ? RECENT : LAST_SEEN);
    cut(recent, {view.texels, view.size, view.slot - 1}, point.at, point.look);
    point.state = IN_DOUBT, point.has_last_seen = true;
    if (uncovered < CROWDED && point.conforms && point.look.layer == TISSUE) return;
    const auto is_gentle = [&](Vec2 at) { return point.look.layer > TISSUE || gap_squared(at, coasted) < sudden(point); };
    match = better_of(recent, view, point.look, flowed, coasted, uncovered);
    if (!holds(match, is_gentle(match.at) ? CONFIRMED : CONFIRMED_SUDDENLY)) {
        if (!is_gentle(flowed)) return;
        match.at = flowed, match.firmness = {};
    }
    if (is_shown(point.look, view, match.at)) point.at = match.at, point.firmness = match.firmness, point.state = CHAINED;
}

// Follows a visible point by its own evidence, if that is enough.
KERNEL advance(StepParameters p, const Texel* __restrict__ views, const Vec2* __restrict__ flows,
               const Origin* __restrict__ origins, Point* __restrict__ points, Report* __restrict__ reports,
               float* __restrict__ templates) {
    if (own_point() >= p.points) return;
    const Origin origin = origins[own_point()];
    Point point = p.step > 0 ? points[own_point()] : Point{};
    if (origin.view == p.starting) {
        const Warp identity = {{1.0f, 0.0f}, {0.0f, 1.0f}};
        point = {origin.look, ANCHORED, {}, true, identity, origin.at, origin.at, flow_at(p, flows, origin.at), false};
        cut(template_of(templates, ANCHOR), {views, p.size, origin.view}, origin.at, origin.look);
    }
    point.before = point.at;
    if (point.state != WAITING && point.state != COVERED) {
        follow(point, {views, p.size, p.view}, flow_at(p, flows, point.at), templates);
    }
    const Vec2 step = point.at - point.before;
    const Information firm = point.firmness;
    const float weakest = (firm.xx * firm.yy - firm.xy * firm.xy) / (firm.xx + firm.yy + 1e-6f);
    const float reliability = (weakest + MINIMUM_WEIGHT) / (weakest + 1.0f);
    // No lane may still be about to read the point.
    __syncwarp();
    if (lane() > 0) return;
    reports[own_point()] = {point.at - origin.at, step, point.velocity, point.state, reliability};
    if (point.state == ANCHORED || point.state == CHAINED) point.velocity = step, point.has_last_seen = false;
    points[own_point()] = point;
}

// Moves the point to where `patch` is found near `start`, if it is. `doubt` raises the score that a
// match needs with its distance from the point.
INLINE bool recover(Point& point, Template patch, const View& view, Vec2 start, float least_score, float doubt) {
    if (!is_shown(point.look, view, start)) return false;
    const Match match = find(patch, view, start, point.look);
    const float leap = doubt * gap_squared(match.at, point.at);
    least_score += (1.0f - least_score) * leap / (leap + LEAP);
    if (!holds(match, least_score) || !is_shown(point.look, view, match.at)) return false;
    point.at = match.at;
    return true;
}

// Lets the neighbours decide the step in the directions that the point's own patch leaves open.
INLINE void steady(Point& point, const Fit& steps) {
    const bool rigid = point.look.layer > TISSUE;
    const Vec2 miss = steps.motion - point.velocity;
    const float pull = (rigid ? RIGID : SUPPLE) / (1.0f + gap_squared(miss, {}) / (rigid ? RIGID_SLACK : SUPPLE_SLACK));
    point.velocity = point.velocity + solve(point.firmness, pull, pull * miss);
    point.at = point.before + point.velocity;
}

INLINE void carry(Point& point, const Fit& steps, const View& view, Vec2 flowing, bool has_masks, float* templates) {
    const float limit = sudden(point);
    point.velocity = steps.known ? steps.motion : point.state == IN_DOUBT ? flowing : COASTING * point.velocity;
    point.at = point.before + point.velocity;
    const bool is_clear = has_masks || gap_squared(flowing, point.velocity) < limit;
    point.state = is_clear && is_shown(point.look, view, point.at) ? CHAINED : COVERED;
    if (recover(point, template_of(templates, ANCHOR), view, point.at, KEPT, 0.0f)) {
        point.state = ANCHORED;
    } else if (recover(point, template_of(templates, LAST_SEEN), view, point.at, SEEN_AGAIN, 0.0f)) {
        point.state = CHAINED;
    }
}

INLINE void rewarp(Point& point, const Origin& origin, const Around& around, const View& query_view, Template anchor) {
    Fit paths = fit(around, ANCHORED_PATHS, PATH_TOLERANCE, {});
    if (!paths.known) paths = fit(around, ALL_PATHS, PATH_TOLERANCE, {});
    if (!paths.known) return;
    point.conforms = gap_squared(origin.at + paths.motion, point.at) < AGREEING;
    const Warp warp = {paths.gradient.x + Vec2{1.0f, 0.0f}, paths.gradient.y + Vec2{0.0f, 1.0f}};
    const float change = sqrtf(gap_squared(warp.x, point.warp.x) + gap_squared(warp.y, point.warp.y));
    if (change > REWARP && determinant(warp) >= 0.25f && determinant(warp) < 4.0f) {
        cut_warped(anchor, query_view, origin.at, origin.look, warp);
        point.warp = warp;
    }
}

// Lets the neighbours carry a point that could not follow its own evidence, and looks for one that
// has lost its anchor where they expect it.
KERNEL consult(StepParameters p, const Texel* __restrict__ views, const Vec2* __restrict__ flows,
               const Origin* __restrict__ origins, Point* __restrict__ points, const Report* __restrict__ reports,
               float* __restrict__ templates, const Neighbour* __restrict__ neighbours,
               Observation* __restrict__ observations) {
    if (own_point() >= p.points) return;
    const Origin origin = origins[own_point()];
    const Around around = {neighbours + origin.first, neighbours + origin.end, reports};
    const View view = {views, p.size, p.view};
    const Template anchor = template_of(templates, ANCHOR);
    Point point = points[own_point()];
    if (point.state != WAITING && (point.state != ANCHORED || point.look.layer > TISSUE)) {
        const Fit steps = fit(around, STEPS, STEP_TOLERANCE, reports[own_point()].last_step);
        if (point.state == IN_DOUBT || point.state == COVERED) {
            carry(point, steps, view, flow_at(p, flows, point.before), p.has_masks, templates);
        } else if (steps.known) {
            steady(point, steps);
        }
    }
    if (point.state == CHAINED || point.state == COVERED) {
        const Fit paths = fit(around, ANCHORED_PATHS, PATH_TOLERANCE, {});
        const Vec2 expected = origin.at + paths.motion;
        if (paths.known && gap_squared(expected, point.at) > DISTINCT &&
            recover(point, anchor, view, expected, KEPT, point.state == CHAINED ? 1.0f : 0.0f)) {
            point.state = ANCHORED;
        }
    }
    if (point.state != WAITING && (p.step + 1) % REWARP_EVERY == 0) {
        rewarp(point, origin, around, {views, p.size, origin.view}, anchor);
    }
    const bool visible = point.state != WAITING && point.state != COVERED;
    if (visible) {
        const Look seen = sample(view, point.at).look;
        const float rate = is_glare(point.look) ? 1.0f : is_glare(seen) ? 0.0f : ADAPTATION;
        point.look.redness += rate * (seen.redness - point.look.redness);
        point.look.redness = clamp(point.look.redness, origin.look.redness - REDDENING, origin.look.redness + REDDENING);
        point.look.shade += rate * (seen.shade - point.look.shade);
    }
    __syncwarp();
    if (lane() > 0) return;
    points[own_point()] = point;
    observations[p.step * p.points + own_point()] = {point.at.x, point.at.y, visible};
}

}  // namespace tracker
