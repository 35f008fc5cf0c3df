// Put in front of every shader. The records mirror src/compute/backend.rs.

const THREADS: u32 = 128;

const SEEN: u32 = 1;
const SLIPPED: u32 = 2;

const OBSERVED: f32 = 1.0;
const DOUBTFUL: f32 = 0.5;
const HIDDEN: f32 = 0.0;
const DROPPED: f32 = -1.0;

const FAR: f32 = 3.4e38;

struct Control { position: vec3f, state: f32 }

struct Binding { controls: array<u32, 3>, weights: array<f32, 3>, offset: array<f32, 3> }

// fx, fy, cx, cy, and the rows of the world-to-camera matrix.
struct Eye { lens: vec4f, x: vec4f, y: vec4f, z: vec4f }

// By the bits, because a shader compiler may assume that no float is NaN or infinite.
fn is_finite(value: f32) -> bool {
    return (bitcast<u32>(value) & 0x7f800000u) != 0x7f800000u;
}

fn depth_of(eye: Eye, point: vec3f) -> f32 {
    return dot(eye.z.xyz, point) + eye.z.w;
}

fn to_camera(eye: Eye, point: vec3f) -> vec3f {
    return vec3f(dot(eye.x.xyz, point) + eye.x.w, dot(eye.y.xyz, point) + eye.y.w, depth_of(eye, point));
}

fn to_world(eye: Eye, point: vec3f) -> vec3f {
    return (point.x - eye.x.w) * eye.x.xyz + (point.y - eye.y.w) * eye.y.xyz + (point.z - eye.z.w) * eye.z.xyz;
}

fn unproject(eye: Eye, pixel: vec2f, depth: f32) -> vec3f {
    return to_world(eye, vec3f((pixel - eye.lens.zw) / eye.lens.xy * depth, depth));
}

fn squared_distance(a: vec3f, b: vec3f) -> f32 {
    return dot(a - b, a - b);
}
