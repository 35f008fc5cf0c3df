// The depth-gradient filter at given pixels. One thread per point; y counts the maps in `maps`.
// Writes a finite positive depth, or 0. Depth that is not finite and positive is unknown.

struct Parameters {
    width: u32, height: u32, points: u32, first_map: u32,
    limit: f32, limit_per_depth: f32, subpixel: u32,
}

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage> maps: array<f32>;
@group(0) @binding(2) var<storage> pixels: array<vec2f>;
@group(0) @binding(3) var<storage, read_write> depths: array<f32>;

// A pixel and its neighbours along one side, mirrored at the ends.
fn around(at: u32, side: u32) -> vec3u {
    let last = side - 1;
    return vec3u(select(min(last, 1u), at - 1, at > 0), at, select(max(last, 1u) - 1, at + 1, at < last));
}

fn known(index: u32) -> f32 {
    return select(0.0, maps[index], is_finite(maps[index]) && maps[index] > 0.0);
}

fn row(start: u32, columns: vec3u) -> vec3f {
    return vec3f(known(start + columns.x), known(start + columns.y), known(start + columns.z));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.points { return; }
    let index = (p.first_map + id.y) * p.points + id.x;
    let pixel = pixels[index];
    if !(is_finite(pixel.x) && is_finite(pixel.y)) {
        depths[index] = 0.0;
        return;
    }
    let last = vec2f(f32(p.width - 1), f32(p.height - 1));
    let cell = vec2u(clamp(pixel + select(0.0, 0.5, p.subpixel != 0), vec2f(0.0), last));
    let columns = around(cell.x, p.width);
    let starts = (id.y * p.height + around(cell.y, p.height)) * p.width;
    let top = row(starts.x, columns);
    let middle = row(starts.y, columns);
    let bottom = row(starts.z, columns);

    let across = (top.z - top.x) + 2.0 * (middle.z - middle.x) + (bottom.z - bottom.x);
    let down = (bottom.x - top.x) + 2.0 * (bottom.y - top.y) + (bottom.z - top.z);
    let steepness = sqrt(across * across + down * down);
    let kept = is_finite(steepness) && steepness <= p.limit + p.limit_per_depth * middle.y;

    let shift = pixel - vec2f(cell);
    let whole = all(min(top, min(middle, bottom)) > vec3f(0.0));
    let fitted = p.subpixel != 0 && whole;
    let outside = p.subpixel != 0 && any(abs(shift) > vec2f(0.5));
    let plane = dot(top + middle + bottom, vec3f(1.0)) / 9.0 + (across * shift.x + down * shift.y) / 8.0;
    depths[index] = select(0.0, select(middle.y, plane, fitted && plane > 0.0), kept && !outside);
}
