// The flow at one pixel (x) of one pair of frames (y): the mean shift of the patches that cover
// it, each weighted by how well it explains that pixel. The result has no margin.

const VOTE: f32 = 0.02;

struct Parameters { size: vec2i }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage> textures: array<f32>;
@group(0) @binding(2) var<storage> shifts: array<vec2f>;
@group(0) @binding(3) var<storage, read_write> flows: array<vec2f>;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2i(i32(id.x) % p.size.x, i32(id.x) / p.size.x);
    let frame = i32(id.y);
    if pixel.y >= p.size.y { return; }
    let own = textures[cell(p.size, frame, pixel)];
    let pitch = stride(p.size);
    var sums = vec3f();
    for (var cover = 0; cover < 4; cover++) {
        let place = (pixel + 2) / STEP - vec2i(cover % 2, cover / 2);
        if !is_inside(patches(p.size), place) { continue; }
        let shift = shifts[entry(patches(p.size), frame, place)];
        let inner = pixel - patch_corner(place);
        let moved = vec2f(patch_corner(place)) + shift;
        let at = square(p.size, frame + 1, whole(moved), PATCH + 1) + inner.y * pitch + inner.x;
        let corners = vec4f(textures[at], textures[at + 1], textures[at + pitch], textures[at + pitch + 1]);
        let difference = bilinear(corners, fract(moved)) - own;
        let tent = PATCH - abs(2 * inner - (PATCH - 1));
        sums += f32(tent.x * tent.y) / (VOTE + difference * difference) * vec3f(shift, 1.0);
    }
    flows[entry(p.size, frame, pixel)] = sums.xy / sums.z;
}
