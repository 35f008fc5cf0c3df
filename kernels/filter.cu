// The depth-gradient filter at given pixels. One thread per point; y counts the maps in `maps`.
// Writes a finite positive depth, or 0. Depth that is not finite and positive is unknown.
#include "common.cuh"

struct FilterParameters {
    u32 width, height, points, first_map;
    float limit, limit_per_depth;
    u32 subpixel;
};

// A pixel's neighbours along one side, mirrored at the ends.
INLINE u32 before(u32 at, u32 side) { return at > 0 ? at - 1 : least(side - 1, 1); }
INLINE u32 after(u32 at, u32 side) { return at + 1 < side ? at + 1 : side - least(side, 2); }

INLINE float known(float depth) { return depth > 0.0f && is_finite(depth) ? depth : 0.0f; }
INLINE bool all_known(Vec3 row) { return row.x > 0.0f && row.y > 0.0f && row.z > 0.0f; }

INLINE Vec3 three(const float* row, u32 x, u32 width) {
    return {known(row[before(x, width)]), known(row[x]), known(row[after(x, width)])};
}

KERNEL filter(FilterParameters p, const float* __restrict__ maps, const Pixel* __restrict__ pixels,
              float* __restrict__ depths) {
    if (thread_x() >= p.points) return;
    const u32 index = (p.first_map + blockIdx.y) * p.points + thread_x();
    const Pixel pixel = pixels[index];
    if (!(is_finite(pixel.x) && is_finite(pixel.y))) {
        depths[index] = 0.0f;
        return;
    }
    const float rounding = p.subpixel ? 0.5f : 0.0f;
    const u32 x = u32(fminf(fmaxf(pixel.x + rounding, 0.0f), float(p.width - 1)));
    const u32 y = u32(fminf(fmaxf(pixel.y + rounding, 0.0f), float(p.height - 1)));
    const float* map = maps + blockIdx.y * p.height * p.width;
    const Vec3 top = three(map + before(y, p.height) * p.width, x, p.width);
    const Vec3 middle = three(map + y * p.width, x, p.width);
    const Vec3 bottom = three(map + after(y, p.height) * p.width, x, p.width);

    const float across = (top.z - top.x) + 2.0f * (middle.z - middle.x) + (bottom.z - bottom.x);
    const float down = (bottom.x - top.x) + 2.0f * (bottom.y - top.y) + (bottom.z - top.z);
    const bool kept = sqrtf(across * across + down * down) <= p.limit + p.limit_per_depth * middle.y;

    const float shift_x = pixel.x - float(x), shift_y = pixel.y - float(y);
    const bool whole = all_known(top) && all_known(middle) && all_known(bottom);
    const bool outside = p.subpixel && fmaxf(fabsf(shift_x), fabsf(shift_y)) > 0.5f;
    const float mean = dot(top + middle + bottom, {1.0f, 1.0f, 1.0f}) / 9.0f;
    const float plane = mean + (across * shift_x + down * shift_y) / 8.0f;
    depths[index] = !kept || outside ? 0.0f : p.subpixel && whole && plane > 0.0f ? plane : middle.y;
}
