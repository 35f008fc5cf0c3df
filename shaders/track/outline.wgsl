// One pixel (x) of one frame's view (y): its guides, with the grey replaced by its contrast to
// those pixels around it that have its colour and layer.

const REACH: i32 = 3;
const REDNESS_STEP: f32 = 0.15;
const SHADE_STEP: f32 = 0.12;

struct Parameters { size: vec2i, first_view: i32 }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage> guides: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> views: array<vec4f>;

fn likeness(own: vec4f, other: vec4f) -> f32 {
    let apart = (other - own).yzw * vec3f(1.0 / REDNESS_STEP, 1.0 / SHADE_STEP, 1.0);
    let near = max(1.0 - dot(apart, apart), 0.0);
    return near * near;
}

fn column_mean(middle: i32) -> f32 {
    let own = guides[middle];
    var sums = vec2f();
    for (var tap = -REACH; tap <= REACH; tap++) {
        let other = guides[middle + tap * stride(p.size)];
        sums += likeness(own, other) * vec2f(other.x, 1.0);
    }
    return sums.x / sums.y;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let pixel = padded_pixel(p.size, id.x);
    if pixel.y >= p.size.y + MARGIN { return; }
    let middle = cell(p.size, i32(id.y), pixel);
    var own = guides[middle];
    if is_inside(p.size, pixel) {
        var sums = vec2f();
        for (var tap = -REACH; tap <= REACH; tap++) {
            sums += likeness(own, guides[middle + tap]) * vec2f(column_mean(middle + tap), 1.0);
        }
        own.x = saturated(own.x, sums.x / sums.y);
    }
    views[cell(p.size, p.first_view + i32(id.y), pixel)] = own;
}
