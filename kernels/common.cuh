// Shared by every kernel. The records mirror src/compute/backend.rs. Nothing here needs a CUDA
// header, so NVRTC compiles it alone, and so does a C++ compiler for the tests.
#pragma once

using u32 = unsigned int;

constexpr u32 THREADS = 128;
constexpr unsigned char SEEN = 1, SLIPPED = 2;
constexpr float OBSERVED = 1.0f, DOUBTFUL = 0.5f, HIDDEN = 0.0f, DROPPED = -1.0f;
constexpr float FAR = 3.4e38f;

#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)
#define INLINE static __device__ __forceinline__

struct Vec3 { float x, y, z; };
struct alignas(8) Pixel { float x, y; };
struct alignas(16) Control { Vec3 position; float state; };
struct Binding { u32 controls[3]; float weights[3]; Vec3 offset; };
struct alignas(16) Row { Vec3 axis; float shift; };
// The lens, and the rows of the world-to-camera matrix.
struct alignas(16) Eye { float fx, fy, cx, cy; Row x, y, z; };

INLINE Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
INLINE Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
INLINE Vec3 operator*(float factor, Vec3 a) { return {factor * a.x, factor * a.y, factor * a.z}; }
INLINE float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
INLINE float squared_distance(Vec3 a, Vec3 b) { return dot(a - b, a - b); }
INLINE u32 least(u32 a, u32 b) { return a < b ? a : b; }
INLINE bool is_finite(float value) { return fabsf(value) <= FAR; }
INLINE u32 thread_x() { return blockIdx.x * THREADS + threadIdx.x; }

INLINE float along(Row row, Vec3 point) { return dot(row.axis, point) + row.shift; }
INLINE float depth_of(const Eye& eye, Vec3 point) { return along(eye.z, point); }

INLINE Vec3 to_camera(const Eye& eye, Vec3 point) {
    return {along(eye.x, point), along(eye.y, point), along(eye.z, point)};
}

INLINE Vec3 to_world(const Eye& eye, Vec3 point) {
    return (point.x - eye.x.shift) * eye.x.axis + (point.y - eye.y.shift) * eye.y.axis +
           (point.z - eye.z.shift) * eye.z.axis;
}

INLINE Vec3 unproject(const Eye& eye, Pixel pixel, float depth) {
    const float x = (pixel.x - eye.cx) / eye.fx, y = (pixel.y - eye.cy) / eye.fy;
    return to_world(eye, {x * depth, y * depth, depth});
}
