// From uploaded pixels to views and pyramids. Each thread makes one pixel (x) of one frame (y).
#include "plane.cuh"

namespace tracker {

constexpr float SMOOTH = 0.1f;
constexpr int REACH = 3;
constexpr float REDNESS_STEP = 0.15f;
constexpr float SHADE_STEP = 0.12f;

struct OutlineParameters { Int2 size; int first_view; };

// The calmed grey, alone and with the pixel's look. An uploaded pixel holds 64 times the grey in
// 14 bits, 4 times the red in 10, and the layer plus 1.
KERNEL unpack(Int2 size, const u32* __restrict__ pixels, float* __restrict__ greys, Texel* __restrict__ guides) {
    const Int2 pixel = padded_pixel(size);
    const int frame = blockIdx.y;
    if (pixel.y >= size.y + MARGIN) return;
    Texel guide = {0.0f, {0.0f, 0.0f, OUTSIDE}};
    if (is_inside(size, pixel)) {
        const float taps[] = {SMOOTH, 1.0f - 2.0f * SMOOTH, SMOOTH};
        float grey = 0.0f;
        for (int tap = 0; tap < 9; tap++) {
            const u32 other = pixels[entry(size, frame, pixel + Int2{tap % 3 - 1, tap / 3 - 1})];
            grey += taps[tap % 3] * taps[tap / 3] * float(other & 0x3fff) / 64.0f;
        }
        const u32 own = pixels[entry(size, frame, pixel)];
        const float red = float(own >> 14 & 0x3ff) / 4.0f;
        guide = {grey, {(red - grey) / (red + 40.0f), sqrtf(grey / 255.0f), float(own >> 24) - 1.0f}};
    }
    greys[cell(size, frame, pixel)] = guide.value;
    guides[cell(size, frame, pixel)] = guide;
}

INLINE float likeness(Look own, Look other) {
    const Vec3 apart = {(other.redness - own.redness) * (1.0f / REDNESS_STEP),
                        (other.shade - own.shade) * (1.0f / SHADE_STEP), other.layer - own.layer};
    const float near = fmaxf(1.0f - dot(apart, apart), 0.0f);
    return near * near;
}

INLINE float column_mean(const Texel* middle, int pitch) {
    Vec2 sums = {};
    for (int tap = -REACH; tap <= REACH; tap++) {
        const Texel other = middle[tap * pitch];
        sums = sums + likeness(middle->look, other.look) * Vec2{other.value, 1.0f};
    }
    return sums.x / sums.y;
}

// Replaces the grey by its contrast to those pixels around it that have its colour and layer.
KERNEL outline(OutlineParameters p, const Texel* __restrict__ guides, Texel* __restrict__ views) {
    const Int2 pixel = padded_pixel(p.size);
    if (pixel.y >= p.size.y + MARGIN) return;
    const Texel* middle = guides + cell(p.size, blockIdx.y, pixel);
    Texel own = *middle;
    if (is_inside(p.size, pixel)) {
        Vec2 sums = {};
        for (int tap = -REACH; tap <= REACH; tap++) {
            sums = sums + likeness(own.look, middle[tap].look) * Vec2{column_mean(middle + tap, stride(p.size)), 1.0f};
        }
        own.value = saturated(own.value, sums.x / sums.y);
    }
    views[cell(p.size, p.first_view + blockIdx.y, pixel)] = own;
}

// Half the size. The margin is neither read nor written.
KERNEL halve(Int2 size, const float* __restrict__ finer, float* __restrict__ coarser) {
    const Int2 pixel = padded_pixel(halved(size));
    if (!is_inside(halved(size), pixel)) return;
    const float taps[] = {0.125f, 0.375f, 0.375f, 0.125f};
    float sum = 0.0f;
    for (int tap = 0; tap < 16; tap++) {
        const Int2 source = within(size, pixel + pixel + Int2{tap % 4 - 1, tap / 4 - 1});
        sum += taps[tap % 4] * taps[tap / 4] * finer[cell(size, blockIdx.y, source)];
    }
    coarser[cell(halved(size), blockIdx.y, pixel)] = sum;
}

// One level's texture. It is 0 in the margin and near the scope's border, where `clear`, one
// plane with no margin, is 0.
KERNEL contrast(Int2 size, const float* __restrict__ greys, const float* __restrict__ clear,
                float* __restrict__ textures) {
    const Int2 pixel = padded_pixel(size);
    const int frame = blockIdx.y;
    if (pixel.y >= size.y + MARGIN) return;
    float texture = 0.0f;
    if (is_inside(size, pixel)) {
        const float taps[] = {0.1f, 0.15f, 1.0f / 6.0f, 1.0f / 6.0f, 1.0f / 6.0f, 0.15f, 0.1f};
        float surround = 0.0f;
        for (int y = 0; y < 7; y++) {
            float row = 0.0f;
            for (int x = 0; x < 7; x++) row += taps[x] * greys[cell(size, frame, within(size, pixel + Int2{x - 3, y - 3}))];
            surround += taps[y] * row;
        }
        texture = saturated(greys[cell(size, frame, pixel)], surround) * clear[entry(size, 0, pixel)];
    }
    textures[cell(size, frame, pixel)] = texture;
}

}  // namespace tracker
