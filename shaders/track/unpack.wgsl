// One pixel (x) of one frame (y): its calmed grey, and its guides: grey, redness, shade and layer.
// An uploaded pixel holds 64 times the grey in 14 bits, 4 times the red in 10, and the layer plus 1.

const SMOOTH: f32 = 0.1;

struct Parameters { size: vec2i }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage> pixels: array<u32>;
@group(0) @binding(2) var<storage, read_write> greys: array<f32>;
@group(0) @binding(3) var<storage, read_write> guides: array<vec4f>;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let pixel = padded_pixel(p.size, id.x);
    let frame = i32(id.y);
    if pixel.y >= p.size.y + MARGIN { return; }
    var guide = vec4f(0.0, 0.0, 0.0, OUTSIDE);
    if is_inside(p.size, pixel) {
        let taps = vec3f(SMOOTH, 1.0 - 2.0 * SMOOTH, SMOOTH);
        var grey = 0.0;
        for (var tap = 0; tap < 9; tap++) {
            let other = pixels[entry(p.size, frame, pixel + vec2i(tap % 3, tap / 3) - 1)];
            grey += taps[tap % 3] * taps[tap / 3] * f32(other & 0x3fff) / 64.0;
        }
        let own = pixels[entry(p.size, frame, pixel)];
        let red = f32((own >> 14) & 0x3ff) / 4.0;
        guide = vec4f(grey, (red - grey) / (red + 40.0), sqrt(grey / 255.0), f32(own >> 24) - 1.0);
    }
    greys[cell(p.size, frame, pixel)] = guide.x;
    guides[cell(p.size, frame, pixel)] = guide;
}
