// Where one patch (x) of one frame (y) went in the next, as in src/perceive/flow/search.rs.
// With a `reach` of 0, `others` are the coarser level's shifts, if there is one. Otherwise they are
// this level's, and the patch tries those of its neighbours that far away.
#include "plane.cuh"

namespace tracker {

constexpr int MOST_PATCH_STEPS = 5;
constexpr float SAME_GUESS = 0.36f;
constexpr float SETTLED = 0.005f;
constexpr float DAMPING = 0.05f;
constexpr float POOR = 0.6f;
constexpr float BETTER = 0.85f;

struct SearchParameters { Int2 size; int reach, has_coarser, far; };

// Distinct shifts to try; the first is the favourite.
struct Guesses { Vec2 shifts[17]; int count; };

INLINE void add(Guesses& guesses, Vec2 shift) {
    for (int known = 0; known < guesses.count; known++) {
        if (!(gap_squared(guesses.shifts[known], shift) > SAME_GUESS)) return;
    }
    guesses.shifts[guesses.count++] = shift;
}

INLINE void inherit(Guesses& guesses, const Vec2* coarser, Int2 grid, Int2 place) {
    const Int2 near = {place.x / 2, place.y / 2};
    const Int2 far = near + Int2{place.x % 2 * 2 - 1, place.y % 2 * 2 - 1};
    const int frame = blockIdx.y;
    const Vec2 a = coarser[entry(grid, frame, near)], b = coarser[entry(grid, frame, {far.x, near.y})];
    const Vec2 c = coarser[entry(grid, frame, {near.x, far.y})], d = coarser[entry(grid, frame, far)];
    add(guesses, 0.125f * (9.0f * a + 3.0f * (b + c) + d));
    add(guesses, 2.0f * a), add(guesses, 2.0f * b), add(guesses, 2.0f * c), add(guesses, 2.0f * d);
}

INLINE void around(Guesses& guesses, Vec2 centre) {
    const Vec2 arms[] = {{2.0f, 0.0f}, {1.5f, 1.5f}, {3.7f, 1.5f}, {1.5f, 3.7f}};
    guesses.count = 0;
    add(guesses, centre);
    for (Vec2 arm : arms) {
        for (int turn = 0; turn < 4; turn++, arm = {-arm.y, arm.x}) add(guesses, centre + arm);
    }
}

struct Patch {
    const float *textures, *own;
    Int2 size, corner;
    float energy;
    Information texture;
};

// Twice the gradient.
INLINE Vec2 slope_at(const float* at, int pitch) { return {at[1] - at[-1], at[pitch] - at[-pitch]}; }

INLINE Patch cut_patch(const float* textures, Int2 size, Int2 corner) {
    Patch patch = {textures, textures + cell(size, blockIdx.y, corner), size, corner, 0.0f, {}};
    for (int y = 0; y < PATCH; y++) {
        for (int x = 0; x < PATCH; x++) {
            const float* at = patch.own + y * stride(size) + x;
            const Vec2 slope = 0.5f * slope_at(at, stride(size));
            patch.texture.xx += slope.x * slope.x, patch.texture.xy += slope.x * slope.y;
            patch.texture.yy += slope.y * slope.y, patch.energy += *at * *at;
        }
    }
    return patch;
}

// The error at `shift` and, if `SLOPE`, half its gradient.
template <bool SLOPE>
INLINE float compare(const Patch& patch, Vec2 shift, Vec2& slope) {
    const Vec2 moved = real(patch.corner) + shift, rest = rest_of(moved);
    const float* seen = patch.textures + square(patch.size, blockIdx.y + 1, whole(moved), PATCH + 1);
    const float* own = patch.own;
    const int pitch = stride(patch.size);
    float error = 0.0f;
    slope = {};
    for (int y = 0; y < PATCH; y++, seen += pitch, own += pitch) {
        for (int x = 0; x < PATCH; x++) {
            const float difference = bilinear(seen[x], seen[x + 1], seen[x + pitch], seen[x + pitch + 1], rest) - own[x];
            error += difference * difference;
            if (SLOPE) slope = slope + (0.5f * difference) * slope_at(own + x, pitch);
        }
    }
    return error;
}

INLINE int best_of(const Patch& patch, const Guesses& guesses) {
    int best = 0;
    float least = FAR;
    for (int guess = 0; guess < guesses.count && guesses.count > 1; guess++) {
        Vec2 unused;
        const float error = (guess == 0 ? BETTER : 1.0f) * compare<false>(patch, guesses.shifts[guess], unused);
        if (error < least) best = guess, least = error;
    }
    return best;
}

INLINE Found descend(const Patch& patch, Vec2 start) {
    Found found = {patch.texture, FAR, start};
    Vec2 before = start, slope;
    for (int steps = 0; steps < MOST_PATCH_STEPS; steps++) {
        const float error = compare<true>(patch, found.shift, slope);
        if (error > found.error) return found.shift = before, found;
        const Vec2 step = limited(0.85f * solve(patch.texture, DAMPING, slope), 1.5f);
        before = found.shift, found.error = error, found.shift = before - step;
        if (gap_squared(step, {}) < SETTLED) break;
    }
    return found;
}

KERNEL search(SearchParameters p, const float* __restrict__ textures, const Vec2* __restrict__ others,
              Found* __restrict__ found, Vec2* __restrict__ shifts) {
    const Int2 grid = patches(p.size), place = thread_place(grid.x);
    if (place.y >= grid.y) return;
    const int index = entry(grid, blockIdx.y, place);
    Guesses guesses;
    guesses.count = 0;
    Found best = {};
    if (p.reach > 0) {
        best = found[index];
        const Int2 ways[] = {{0, 0}, {-p.reach, 0}, {p.reach, 0}, {0, -p.reach}, {0, p.reach}};
        for (const Int2 way : ways) add(guesses, others[entry(grid, blockIdx.y, place + way)]);
    } else if (p.has_coarser) {
        inherit(guesses, others, patches(halved(p.size)), place);
    } else {
        add(guesses, {});
    }
    const Patch patch = cut_patch(textures, p.size, patch_corner(place));
    // The favourite needs a descent only the first time. A poor match gets a second, wider round.
    for (bool fresh = p.reach == 0;; fresh = false) {
        const int guess = best_of(patch, guesses);
        if (fresh || guess > 0) best = descend(patch, guesses.shifts[guess]);
        if (!(fresh && p.far && best.error > POOR * patch.energy)) break;
        around(guesses, best.shift);
    }
    found[index] = best;
    shifts[index] = best.shift;
}

}  // namespace tracker
