// Shared by every kernel of the tracker. Planes are laid out as in src/perceive/flow/plane.rs,
// with a margin, and one frame's follows another's.
#pragma once
#include "../common.cuh"

// Large and called from several places.
#define OUTLINE static __device__ __noinline__

namespace tracker {

constexpr int MARGIN = 12;
constexpr float TISSUE = 0.0f;
constexpr float OUTSIDE = -1.0f;
constexpr float CONTRAST = 0.05f;
constexpr float DARK = 30.0f;
// The side of the flow's patches, and their spacing.
constexpr int PATCH = 8;
constexpr int STEP = 4;

struct alignas(8) Int2 { int x, y; };
struct alignas(8) Vec2 { float x, y; };
struct Look { float redness, shade, layer; };
// One pixel of a view. `value` is its grey at first, and then its texture.
struct alignas(16) Texel { float value; Look look; };
// How firmly texture fixes a shift in each direction.
struct Information { float xx, xy, yy; };
// What the search knows of one patch.
struct alignas(16) Found { Information texture; float error; Vec2 shift; };

// A warp follows one point. Its lanes share out pixels and neighbours, and all make the same choices.
constexpr u32 LANES = 32, ALL_LANES = 0xffffffff;
INLINE int lane() { return threadIdx.x % LANES; }
INLINE u32 own_point() { return thread_x() / LANES; }

// Every lane gets the same bits, since both sides of each pair add the same two numbers.
INLINE float over_lanes(float value) {
    for (int apart = LANES / 2; apart > 0; apart /= 2) value += __shfl_xor_sync(ALL_LANES, value, apart);
    return value;
}

INLINE Vec2 over_lanes(Vec2 a) { return {over_lanes(a.x), over_lanes(a.y)}; }
INLINE Information over_lanes(Information a) { return {over_lanes(a.xx), over_lanes(a.xy), over_lanes(a.yy)}; }

INLINE Int2 operator+(Int2 a, Int2 b) { return {a.x + b.x, a.y + b.y}; }
INLINE Vec2 operator+(Vec2 a, Vec2 b) { return {a.x + b.x, a.y + b.y}; }
INLINE Vec2 operator-(Vec2 a, Vec2 b) { return {a.x - b.x, a.y - b.y}; }
INLINE Vec2 operator*(float factor, Vec2 a) { return {factor * a.x, factor * a.y}; }
INLINE float gap_squared(Vec2 a, Vec2 b) { return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y); }
INLINE Vec2 real(Int2 a) { return {float(a.x), float(a.y)}; }
INLINE int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }
INLINE float clamp(float value, float low, float high) { return fminf(fmaxf(value, low), high); }
INLINE Vec2 limited(Vec2 a, float most) { return {clamp(a.x, -most, most), clamp(a.y, -most, most)}; }
// Rounded down. The limit only keeps the conversion defined.
INLINE Int2 whole(Vec2 a) { return a = limited(a, 1e6f), Int2{int(floorf(a.x)), int(floorf(a.y))}; }
INLINE Vec2 rest_of(Vec2 a) { return {a.x - floorf(a.x), a.y - floorf(a.y)}; }

INLINE int stride(Int2 size) { return size.x + 2 * MARGIN; }

INLINE int cell(Int2 size, int frame, Int2 pixel) {
    return (frame * (size.y + 2 * MARGIN) + pixel.y + MARGIN) * stride(size) + pixel.x + MARGIN;
}

// The first cell of a square, moved if need be to stay within the margin.
INLINE int square(Int2 size, int frame, Int2 corner, int side) {
    const int beyond = MARGIN - side;
    return cell(size, frame, {clamp(corner.x, -MARGIN, size.x + beyond), clamp(corner.y, -MARGIN, size.y + beyond)});
}

// This thread's place in a grid `width` wide. Spare threads get a row beyond it.
INLINE Int2 thread_place(int width) { return {int(thread_x()) % width, int(thread_x()) / width}; }
INLINE Int2 padded_pixel(Int2 size) { return thread_place(stride(size)) + Int2{-MARGIN, -MARGIN}; }

INLINE bool is_inside(Int2 size, Int2 at) { return at.x >= 0 && at.y >= 0 && at.x < size.x && at.y < size.y; }
INLINE Int2 within(Int2 size, Int2 at) { return {clamp(at.x, 0, size.x - 1), clamp(at.y, 0, size.y - 1)}; }
INLINE Int2 halved(Int2 size) { return {(size.x + 1) / 2, (size.y + 1) / 2}; }
INLINE Int2 patches(Int2 size) { return {(size.x + STEP - 1) / STEP, (size.y + STEP - 1) / STEP}; }
INLINE Int2 patch_corner(Int2 place) { return {place.x * STEP - 2, place.y * STEP - 2}; }

// The index in a grid with no margin; its edge continues outward.
INLINE int entry(Int2 grid, int frame, Int2 place) {
    const Int2 inside = within(grid, place);
    return (frame * grid.y + inside.y) * grid.x + inside.x;
}

// Solves (texture + firmness in every direction) x = pull.
INLINE Vec2 solve(Information texture, float firmness, Vec2 pull) {
    const float xx = texture.xx + firmness, xy = texture.xy, yy = texture.yy + firmness;
    return (1.0f / fmaxf(xx * yy - xy * xy, 1e-12f)) * Vec2{yy * pull.x - xy * pull.y, xx * pull.y - xy * pull.x};
}

template <class T>
INLINE T bilinear(T upper_left, T upper_right, T lower_left, T lower_right, Vec2 rest) {
    const T upper = upper_left + rest.x * (upper_right - upper_left);
    const T lower = lower_left + rest.x * (lower_right - lower_left);
    return upper + rest.y * (lower - upper);
}

// A pixel's contrast to its surround, between -1 and 1.
INLINE float saturated(float value, float surround) {
    const float difference = value - surround;
    return difference / (fabsf(difference) + CONTRAST * (surround + DARK));
}

}  // namespace tracker
