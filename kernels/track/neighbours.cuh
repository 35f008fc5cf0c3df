// What a point's neighbours say about its motion, as in src/perceive/track/builtin/neighbours.rs.
#pragma once
#include "template.cuh"

namespace tracker {

constexpr float RIDGE = 8.0f;
constexpr float KINDRED = 1.0f;
constexpr int MOST_NEIGHBOURS = 40;

enum State : u32 { WAITING, ANCHORED, CHAINED, IN_DOUBT, COVERED };

// A point in its query frame, whose view is in slot `view`. Its neighbours are first..end.
struct alignas(16) Origin { Look look; int view; Vec2 at; u32 first, end; };
struct alignas(16) Neighbour { Vec2 offset; float weight; u32 index; };
// Only a point that is anchored or chained has followed its own evidence.
struct alignas(8) Report { Vec2 path, step, last_step; State state; float say; };

struct Around { const Neighbour *first, *end; const Report* reports; };
// An affine motion: at the point itself, and how it changes across the query frame.
struct Fit { Vec2 motion; Warp gradient; bool known; };
struct Sample { Vec2 offset, motion; float weight; };
enum Evidence { ANCHORED_PATHS, ALL_PATHS, STEPS };

INLINE Fit least_squares(const Sample* samples, int count) {
    float total = 0.0f;
    Vec2 place = {}, motion = {};
    for (int index = 0; index < count; index++) {
        const Sample one = samples[index];
        total += one.weight, place = place + one.weight * one.offset, motion = motion + one.weight * one.motion;
    }
    place = (1.0f / total) * place, motion = (1.0f / total) * motion;
    Information spread = {};
    Warp joint = {};
    for (int index = 0; index < count; index++) {
        const Vec2 offset = samples[index].offset - place, moved = samples[index].motion - motion;
        const Vec2 lever = (samples[index].weight / total) * offset;
        spread.xx += lever.x * offset.x, spread.xy += lever.x * offset.y, spread.yy += lever.y * offset.y;
        joint = {joint.x + moved.x * lever, joint.y + moved.y * lever};
    }
    const Warp gradient = {solve(spread, RIDGE, joint.x), solve(spread, RIDGE, joint.y)};
    return {motion - apply(gradient, place), gradient, true};
}

// Fits the neighbours, then again with less say for those that were off by more than `tolerance`.
// For `STEPS`, those count most that last moved by `last_step` too.
OUTLINE Fit fit(Around around, Evidence evidence, float tolerance, Vec2 last_step) {
    Sample samples[MOST_NEIGHBOURS];
    int count = 0;
    for (const Neighbour* neighbour = around.first; neighbour < around.end; neighbour++) {
        const Report report = around.reports[neighbour->index];
        if (report.state != ANCHORED && (report.state != CHAINED || evidence == ANCHORED_PATHS)) continue;
        const float unlike = evidence == STEPS ? 1.0f + gap_squared(report.last_step, last_step) / KINDRED : 1.0f;
        samples[count++] = {neighbour->offset, evidence == STEPS ? report.step : report.path, neighbour->weight * report.say / (unlike * unlike)};
    }
    if (count < 3) return {};
    const Fit first = least_squares(samples, count);
    for (int index = 0; index < count; index++) {
        const Vec2 fitted = first.motion + apply(first.gradient, samples[index].offset);
        samples[index].weight /= 1.0f + gap_squared(fitted, samples[index].motion) / (tolerance * tolerance);
    }
    const Fit second = least_squares(samples, count);
    return is_finite(second.motion.x) && is_finite(second.motion.y) ? second : Fit{};
}

}  // namespace tracker
