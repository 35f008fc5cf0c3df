// One pixel (x) of one frame (y) at half the size. The margin is neither read nor written.

struct Parameters { size: vec2i }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage> finer: array<f32>;
@group(0) @binding(2) var<storage, read_write> coarser: array<f32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let halved = (p.size + 1) / 2;
    let pixel = padded_pixel(halved, id.x);
    if !is_inside(halved, pixel) { return; }
    let taps = vec4f(0.125, 0.375, 0.375, 0.125);
    var sum = 0.0;
    for (var tap = 0; tap < 16; tap++) {
        let source = within(p.size, 2 * pixel + vec2i(tap % 4, tap / 4) - 1);
        sum += taps[tap % 4] * taps[tap / 4] * finer[cell(p.size, i32(id.y), source)];
    }
    coarser[cell(halved, i32(id.y), pixel)] = sum;
}
