// From separate patches to one field, as in src/perceive/flow/blend.rs, for one pair of frames (y).
#include "plane.cuh"

namespace tracker {

constexpr float COHESION = 1.0f;
constexpr float SLACK = 0.15f;
constexpr float NOISE = 0.3f;
constexpr float VOTE = 0.02f;

struct CohereParameters { Int2 size; int colour; };

// Half a sweep of smoothing: one patch (x), if it lies on a square of `p.colour`. It reads only its
// own shift and those of the other colour.
KERNEL cohere(CohereParameters p, const Found* __restrict__ found, Vec2* shifts) {
    const Int2 grid = patches(p.size), place = thread_place(grid.x);
    if (place.y >= grid.y || (place.x + place.y) % 2 != p.colour) return;
    const int index = entry(grid, blockIdx.y, place);
    const Found own = found[index];
    const float trust = 8.0f / (own.error + NOISE);
    const Information evidence = {trust * own.texture.xx, trust * own.texture.xy, trust * own.texture.yy};
    Vec2 sum = own.shift.x * Vec2{evidence.xx, evidence.xy} + own.shift.y * Vec2{evidence.xy, evidence.yy};
    float total = 0.0f;
    Int2 way = {1, 0};
    for (int side = 0; side < 4; side++, way = {-way.y, way.x}) {
        const Vec2 shift = shifts[entry(grid, blockIdx.y, place + way)];
        const float pull = COHESION / sqrtf(gap_squared(shift, shifts[index]) + SLACK * SLACK);
        sum = sum + pull * shift, total += pull;
    }
    shifts[index] = solve(evidence, total, sum);
}

// The flow at one pixel (x): the mean shift of the patches that cover it, each weighted by how well
// it explains that pixel. The result has no margin.
KERNEL spread(Int2 size, const float* __restrict__ textures, const Vec2* __restrict__ shifts, Vec2* __restrict__ flows) {
    const Int2 pixel = thread_place(size.x);
    const int frame = blockIdx.y, pitch = stride(size);
    if (pixel.y >= size.y) return;
    const float own = textures[cell(size, frame, pixel)];
    Vec2 sum = {};
    float total = 0.0f;
    for (int cover = 0; cover < 4; cover++) {
        const Int2 place = {(pixel.x + 2) / STEP - cover % 2, (pixel.y + 2) / STEP - cover / 2};
        if (!is_inside(patches(size), place)) continue;
        const Vec2 shift = shifts[entry(patches(size), frame, place)];
        const Int2 corner = patch_corner(place), inner = {pixel.x - corner.x, pixel.y - corner.y};
        const Vec2 moved = real(corner) + shift;
        const float* seen = textures + square(size, frame + 1, whole(moved), PATCH + 1) + inner.y * pitch + inner.x;
        const float difference = bilinear(seen[0], seen[1], seen[pitch], seen[pitch + 1], rest_of(moved)) - own;
        const auto tent = [](int at) { return PATCH - fabsf(float(2 * at - (PATCH - 1))); };
        const float weight = tent(inner.x) * tent(inner.y) / (VOTE + difference * difference);
        sum = sum + weight * shift, total += weight;
    }
    flows[entry(size, frame, pixel)] = {sum.x / total, sum.y / total};
}

}  // namespace tracker
