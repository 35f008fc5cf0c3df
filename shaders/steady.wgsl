// Smooths one control (x) at one key (y) by weighted parabolas through the frames in which it has
// the same state. Controls past `tracks` are copied from `given`.

struct Parameters { frames: u32, tracks: u32, extra: u32, across_ray: f32, along_ray: f32 }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage> paths: array<Control>;
@group(0) @binding(2) var<storage> given: array<Control>;
@group(0) @binding(3) var<storage> keys: array<u32>;
@group(0) @binding(4) var<storage> eyes: array<Eye>;
@group(0) @binding(5) var<storage, read_write> controls: array<Control>;
@group(0) @binding(6) var<storage, read_write> gains: array<f32>;

// As in src/compute/quadratic.rs.
const RIDGE: f32 = 0.02;

fn fit(track: u32, centre: u32, deviation: f32) -> vec3f {
    let own = paths[centre * p.tracks + track];
    let radius = u32(ceil(2.5 * deviation));
    var m0 = 0.0;
    var m = vec4f(0.0);
    var sums = mat3x3f();
    for (var frame = max(centre, radius) - radius; frame < min(p.frames, centre + radius + 1); frame++) {
        let other = paths[frame * p.tracks + track];
        if other.state != own.state { continue; }
        let time = (f32(frame) - f32(centre)) / max(deviation, 1e-3);
        let weight = exp(-0.5 * time * time);
        let offset = weight * (other.position - own.position);
        m0 += weight;
        m += weight * time * vec4f(1.0, time, time * time, time * time * time);
        sums += mat3x3f(offset, time * offset, time * time * offset);
    }
    let row = cross(vec3f(m.x, m.y + RIDGE, m.z), vec3f(m.y, m.z, m.w + RIDGE));
    return own.position + sums * row / dot(vec3f(m0, m.x, m.y), row);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.tracks + p.extra { return; }
    let at = id.y * (p.tracks + p.extra) + id.x;
    gains[at] = 1.0;
    if id.x >= p.tracks {
        controls[at] = given[id.y * p.extra + id.x - p.tracks];
        return;
    }
    let frame = keys[id.y];
    var control = paths[frame * p.tracks + id.x];
    if control.state > HIDDEN && (p.across_ray > 0.0 || p.along_ray > 0.0) {
        let ray = to_camera(eyes[frame], fit(id.x, frame, p.across_ray));
        let depth = depth_of(eyes[frame], fit(id.x, frame, p.along_ray));
        let measured = depth_of(eyes[frame], control.position);
        if ray.z > 0.0 && depth > 0.0 && measured > 0.0 {
            control.position = to_world(eyes[frame], ray * (depth / ray.z));
            gains[at] = depth / measured;
        }
    }
    controls[at] = control;
}
