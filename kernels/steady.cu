// Smooths one control (x) at one key (y) by weighted parabolas through the frames in which it has
// the same state. Controls past `tracks` are copied from `given`.
#include "common.cuh"

struct SteadyParameters {
    u32 frames, tracks, extra;
    float across_ray, along_ray;
};

// As in src/compute/quadratic.rs.
constexpr float RIDGE = 0.02f;

INLINE Vec3 fit(const SteadyParameters& p, const Control* path, u32 centre, float deviation) {
    const Control own = path[centre * p.tracks];
    const u32 radius = u32(ceilf(2.5f * deviation)), end = least(p.frames, centre + radius + 1);
    float m[5] = {};
    Vec3 sums[3] = {};
    for (u32 frame = centre - least(centre, radius); frame < end; frame++) {
        const Control other = path[frame * p.tracks];
        if (other.state != own.state) continue;
        const float time = (float(frame) - float(centre)) / fmaxf(deviation, 1e-3f);
        float term = expf(-0.5f * time * time);
        for (int power = 0; power < 5; power++, term *= time) {
            m[power] += term;
            if (power < 3) sums[power] = sums[power] + term * (other.position - own.position);
        }
    }
    const float linear = m[2] + RIDGE, square = m[4] + RIDGE;
    const Vec3 row = {linear * square - m[3] * m[3], m[2] * m[3] - m[1] * square,
                      m[1] * m[3] - m[2] * linear};
    const Vec3 offset = row.x * sums[0] + row.y * sums[1] + row.z * sums[2];
    return own.position + (1.0f / dot({m[0], m[1], m[2]}, row)) * offset;
}

KERNEL steady(SteadyParameters p, const Control* __restrict__ paths,
              const Control* __restrict__ given, const u32* __restrict__ keys,
              const Eye* __restrict__ eyes, Control* __restrict__ controls,
              float* __restrict__ gains) {
    const u32 index = thread_x(), key = blockIdx.y, frame = keys[key];
    if (index >= p.tracks + p.extra) return;
    const bool tracked = index < p.tracks;
    Control control =
        tracked ? paths[frame * p.tracks + index] : given[key * p.extra + index - p.tracks];
    float gain = 1.0f;
    if (tracked && control.state > HIDDEN && (p.across_ray > 0.0f || p.along_ray > 0.0f)) {
        const Eye eye = eyes[frame];
        const Vec3 ray = to_camera(eye, fit(p, paths + index, frame, p.across_ray));
        const float depth = depth_of(eye, fit(p, paths + index, frame, p.along_ray));
        const float measured = depth_of(eye, control.position);
        if (ray.z > 0.0f && depth > 0.0f && measured > 0.0f) {
            control.position = to_world(eye, (depth / ray.z) * ray);
            gain = depth / measured;
        }
    }
    const u32 at = key * (p.tracks + p.extra) + index;
    controls[at] = control;
    gains[at] = gain;
}
