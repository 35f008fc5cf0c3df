// One pixel (x) of one frame's texture (y) at one level. It is 0 in the margin and near the
// scope's border, where `clear`, one plane with no margin, is 0.

const SURROUND = array(0.1, 0.15, 1.0 / 6.0, 1.0 / 6.0, 1.0 / 6.0, 0.15, 0.1);

struct Parameters { size: vec2i }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage> greys: array<f32>;
@group(0) @binding(2) var<storage> clear: array<f32>;
@group(0) @binding(3) var<storage, read_write> textures: array<f32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let pixel = padded_pixel(p.size, id.x);
    let frame = i32(id.y);
    if pixel.y >= p.size.y + MARGIN { return; }
    var texture = 0.0;
    if is_inside(p.size, pixel) {
        var surround = 0.0;
        for (var y = 0; y < 7; y++) {
            var row = 0.0;
            for (var x = 0; x < 7; x++) {
                row += SURROUND[x] * greys[cell(p.size, frame, within(p.size, pixel + vec2i(x, y) - 3))];
            }
            surround += SURROUND[y] * row;
        }
        texture = saturated(greys[cell(p.size, frame, pixel)], surround) * clear[entry(p.size, 0, pixel)];
    }
    textures[cell(p.size, frame, pixel)] = texture;
}
