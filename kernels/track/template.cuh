// The patch around a point and the search for it, as in src/perceive/track/builtin/{view,template}.rs.
#pragma once
#include "plane.cuh"

namespace tracker {

constexpr float REDNESS_RANGE = 0.2f;
constexpr float SHADE_RANGE = 0.25f;
constexpr float MASKED_RANGE = 2.5f;
constexpr float LEAST_SUPPORT = 0.02f;
constexpr float ADMITTED = 0.8f;
constexpr float GLARE = 0.92f;
constexpr int SIDE = 16;
constexpr int MOST_STEPS = 6;
constexpr float AT_REST = 0.004f;
constexpr float PRIOR = 0.05f;
constexpr float GRAIN = 0.3f;

// A template is its texture with a rim of one pixel, its weights, and these three numbers.
constexpr int RIMMED = SIDE + 2, WEIGHTS = RIMMED * RIMMED;
constexpr int CENTRE = WEIGHTS + SIDE * SIDE, WHOLE = CENTRE + 2;
constexpr int TEMPLATE = WHOLE + 1;
// The pixels of a patch that each lane takes.
constexpr int SHARE = SIDE * SIDE / LANES;

using Template = float*;

struct View { const Texel* texels; Int2 size; int slot; };
// A linear map of the plane, by rows.
struct Warp { Vec2 x, y; };
struct Match { Vec2 at; float score, uncovered; Information firmness; };

INLINE Vec2 apply(Warp warp, Vec2 a) { return {warp.x.x * a.x + warp.x.y * a.y, warp.y.x * a.x + warp.y.y * a.y}; }
INLINE float determinant(Warp warp) { return warp.x.x * warp.y.y - warp.x.y * warp.y.x; }

INLINE const Texel* square_of(const View& view, Int2 corner, int side) {
    return view.texels + square(view.size, view.slot, corner, side);
}

INLINE Look nearest(const View& view, Vec2 at) { return square_of(view, whole(at + Vec2{0.5f, 0.5f}), 1)->look; }

INLINE Texel sample(const View& view, Vec2 at) {
    const Texel *upper = square_of(view, whole(at), 2), *lower = upper + stride(view.size);
    const auto numbers = [](Texel texel) { return Vec3{texel.value, texel.look.redness, texel.look.shade}; };
    const Vec3 blend = bilinear(numbers(upper[0]), numbers(upper[1]), numbers(lower[0]), numbers(lower[1]), rest_of(at));
    return {blend.x, {blend.y, blend.z, nearest(view, at).layer}};
}

INLINE bool is_glare(Look look) { return look.shade > GLARE; }

INLINE float colour_gap(Look look, Look seen) {
    const float range = look.layer > TISSUE ? MASKED_RANGE : 1.0f;
    const float redness = (seen.redness - look.redness) * (1.0f / (range * REDNESS_RANGE));
    const float shade = (seen.shade - look.shade) * (1.0f / (range * SHADE_RANGE));
    return redness * redness + shade * shade;
}

// Whether what lies at `at` can be this surface.
INLINE bool is_shown(Look look, const View& view, Vec2 at) {
    if (look.layer > TISSUE) {
        const Texel *upper = square_of(view, whole(at), 2), *lower = upper + stride(view.size);
        const auto is_own = [&](const Texel* texel) { return texel->look.layer == look.layer; };
        return is_own(upper) || is_own(upper + 1) || is_own(lower) || is_own(lower + 1);
    }
    const Look seen = sample(view, at).look;
    return look.layer == seen.layer && (is_glare(look) || is_glare(seen) || colour_gap(look, seen) < ADMITTED);
}

INLINE float support(Look look, Look seen) {
    const float apart = look.layer - seen.layer;
    return fmaxf(1.0f - colour_gap(look, seen), LEAST_SUPPORT) * fmaxf(1.0f - apart * apart, 0.0f);
}

__constant__ const float WINDOW[SIDE] = {0.15f, 0.27f, 0.42f, 0.58f, 0.74f, 0.87f, 0.96f, 1.0f,
                                         1.0f,  0.96f, 0.87f, 0.74f, 0.58f, 0.42f, 0.27f, 0.15f};

// Completes a template whose texture is there and whose weights hold the support.
INLINE void weigh(Template patch, Vec2 centre) {
    float all = 0.0f;
    __syncwarp();
    for (int pixel = lane(); pixel < SIDE * SIDE; pixel += LANES) {
        const float own = patch[WEIGHTS + pixel], weight = own * WINDOW[pixel % SIDE] * WINDOW[pixel / SIDE];
        patch[WEIGHTS + pixel] = weight, all += weight * own;
    }
    all = over_lanes(all);
    if (lane() == 0) patch[CENTRE] = centre.x, patch[CENTRE + 1] = centre.y, patch[WHOLE] = all + 1e-3f;
    __syncwarp();
}

// The whole pixels around `at`.
OUTLINE void cut(Template patch, View view, Vec2 at, Look look) {
    const Vec2 half = {SIDE / 2 - 1, SIDE / 2 - 1};
    const Texel* rimmed = square_of(view, whole(at - half) + Int2{-1, -1}, RIMMED);
    const Texel* inner = square_of(view, whole(at - half), SIDE);
    const int pitch = stride(view.size);
    __syncwarp();
    for (int pixel = lane(); pixel < WEIGHTS; pixel += LANES) patch[pixel] = rimmed[pixel / RIMMED * pitch + pixel % RIMMED].value;
    for (int pixel = lane(); pixel < SIDE * SIDE; pixel += LANES) {
        patch[WEIGHTS + pixel] = support(look, inner[pixel / SIDE * pitch + pixel % SIDE].look);
    }
    weigh(patch, half + rest_of(at - half));
}

// The patch around `at` as it looks once `warp` has turned and stretched it.
OUTLINE void cut_warped(Template patch, View view, Vec2 at, Look look, Warp warp) {
    const float scale = 1.0f / determinant(warp);
    const Warp back = {scale * Vec2{warp.y.y, -warp.x.y}, scale * Vec2{-warp.y.x, warp.x.x}};
    const Vec2 half = {(SIDE - 1) / 2.0f, (SIDE - 1) / 2.0f};
    __syncwarp();
    for (int pixel = lane(); pixel < WEIGHTS; pixel += LANES) {
        const Int2 inner = {pixel % RIMMED - 1, pixel / RIMMED - 1};
        const Vec2 source = at + apply(back, real(inner) - half);
        patch[pixel] = sample(view, source).value;
        if (is_inside({SIDE, SIDE}, inner)) patch[WEIGHTS + inner.y * SIDE + inner.x] = support(look, nearest(view, source));
    }
    weigh(patch, half);
}

// Descends from `start` to the best match nearby.
OUTLINE Match find(Template patch, View view, Vec2 start, Look look) {
    const Vec2 centre = {patch[CENTRE], patch[CENTRE + 1]};
    const int pitch = stride(view.size);
    // The template under this frame's weights. The slopes are the gradient times the weight.
    float values[SHARE], weights[SHARE];
    Vec2 slopes[SHARE];
    const Texel* here = square_of(view, whole(start - centre + Vec2{0.5f, 0.5f}), SIDE);
    Information texture = {};
    float energy = 0.0f, left = 0.0f;
    for (int share = 0; share < SHARE; share++) {
        const int pixel = share * LANES + lane(), x = pixel % SIDE, y = pixel / SIDE, own = (y + 1) * RIMMED + x + 1;
        const float value = patch[own], weight = patch[WEIGHTS + pixel] * support(look, here[y * pitch + x].look);
        const Vec2 slope = 0.5f * Vec2{patch[own + 1] - patch[own - 1], patch[own + RIMMED] - patch[own - RIMMED]};
        values[share] = value, weights[share] = weight, slopes[share] = weight * slope;
        texture.xx += weight * slope.x * slope.x, texture.xy += weight * slope.x * slope.y, texture.yy += weight * slope.y * slope.y;
        energy += weight * value * value, left += weight;
    }
    texture = over_lanes(texture), energy = over_lanes(energy), left = over_lanes(left);

    Match best = {start, -1.0f, left / patch[WHOLE], {}};
    Vec2 before = start;
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        const Texel* moved = square_of(view, whole(best.at - centre), SIDE + 1);
        const Vec2 rest = rest_of(best.at - centre);
        float product = 0.0f, seen_energy = 0.0f;
        Vec2 along = {};
        for (int share = 0; share < SHARE; share++) {
            const int pixel = share * LANES + lane();
            const Texel *upper = moved + pixel / SIDE * pitch + pixel % SIDE, *lower = upper + pitch;
            const float seen = bilinear(upper[0].value, upper[1].value, lower[0].value, lower[1].value, rest);
            product += weights[share] * seen * values[share], seen_energy += weights[share] * seen * seen;
            along = along + (seen - values[share]) * slopes[share];
        }
        product = over_lanes(product), seen_energy = over_lanes(seen_energy);
        const float score = product / (sqrtf(energy * seen_energy) + 0.05f);
        if (score < best.score) {
            best.at = before;
            break;
        }
        const Vec2 pull = over_lanes(along) + PRIOR * (best.at - start);
        const Vec2 step = limited(0.9f * solve(texture, PRIOR, pull), 1.0f);
        before = best.at, best.score = score, best.at = before - step;
        if (gap_squared(step, {}) < AT_REST) break;
    }
    const float trust = 1.0f / ((1.0f - best.score) * energy + GRAIN);
    best.firmness = {trust * texture.xx, trust * texture.xy, trust * texture.yy};
    return best;
}

}  // namespace tracker
