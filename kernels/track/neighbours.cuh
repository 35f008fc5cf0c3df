// What a point's neighbours say about its motion, as in src/perceive/track/builtin/neighbours.rs.
#pragma once
#include "template.cuh"

namespace tracker {

constexpr float RIDGE = 8.0f;
constexpr float SPEED_TOLERANCE_SQUARED = 1.0f;
// Each lane takes this many of a point's 40 neighbours.
constexpr int SAMPLES = 2;

enum State : u32 { WAITING, ANCHORED, CHAINED, IN_DOUBT, COVERED };

// A point in its query frame, whose view is in slot `view`. Its neighbours are first..end.
struct alignas(16) Origin { Look look; int view; Vec2 at; u32 first, end; };
struct alignas(16) Neighbour { Vec2 offset; float weight; u32 index; };
// Only a point that is anchored or chained has followed its own evidence.
struct alignas(8) Report { Vec2 path, step, last_step; State state; float reliability; };

struct Around { const Neighbour *first, *end; const Report* reports; };
// An affine motion: at the point itself, and how it changes across the query frame.
struct Fit { Vec2 motion; Warp gradient; bool known; };
struct Sample { Vec2 offset, motion; float weight; };
enum Evidence { ANCHORED_PATHS, ALL_PATHS, STEPS };

INLINE Fit least_squares(const Sample (&samples)[SAMPLES]) {
    float total = 0.0f;
    Vec2 place = {}, motion = {};
    for (const Sample& one : samples) {
        total += one.weight, place = place + one.weight * one.offset, motion = motion + one.weight * one.motion;
    }
    total = over_lanes(total);
    place = (1.0f / total) * over_lanes(place), motion = (1.0f / total) * over_lanes(motion);
    Information spread = {};
    Warp joint = {};
    for (const Sample& one : samples) {
        const Vec2 offset = one.offset - place, moved = one.motion - motion;
        const Vec2 lever = (one.weight / total) * offset;
        spread.xx += lever.x * offset.x, spread.xy += lever.x * offset.y, spread.yy += lever.y * offset.y;
        joint = {joint.x + moved.x * lever, joint.y + moved.y * lever};
    }
    spread = over_lanes(spread), joint = {over_lanes(joint.x), over_lanes(joint.y)};
    const Warp gradient = {solve(spread, RIDGE, joint.x), solve(spread, RIDGE, joint.y)};
    return {motion - apply(gradient, place), gradient, true};
}

// Fits the neighbours, then again with less weight for those that were off by more than `tolerance`.
// For `STEPS`, those count most that last moved by `last_step` too.
OUTLINE Fit fit(Around around, Evidence evidence, float tolerance, Vec2 last_step) {
    Sample samples[SAMPLES] = {};
    float count = 0.0f;
    for (int index = 0; index < SAMPLES; index++) {
        if (index * LANES + lane() >= around.end - around.first) continue;
        const Neighbour* neighbour = around.first + index * LANES + lane();
        const Report report = around.reports[neighbour->index];
        if (report.state != ANCHORED && (report.state != CHAINED || evidence == ANCHORED_PATHS)) continue;
        const float unlike = evidence == STEPS ? 1.0f + gap_squared(report.last_step, last_step) / SPEED_TOLERANCE_SQUARED : 1.0f;
        count += 1.0f;
        samples[index] = {neighbour->offset, evidence == STEPS ? report.step : report.path, neighbour->weight * report.reliability / (unlike * unlike)};
    }
    if (over_lanes(count) < 3.0f) return {};
    const Fit first = least_squares(samples);
    for (Sample& one : samples) {
        const Vec2 fitted = first.motion + apply(first.gradient, one.offset);
        one.weight /= 1.0f + gap_squared(fitted, one.motion) / (tolerance * tolerance);
    }
    const Fit second = least_squares(samples);
    return is_finite(second.motion.x) && is_finite(second.motion.y) ? second : Fit{};
}

}  // namespace tracker
