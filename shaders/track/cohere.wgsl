// Half a sweep of smoothing: one patch (x) of one pair of frames (y), if it lies on a square of
// `p.colour`. It reads only its own shift and those of the other colour.

const COHESION: f32 = 1.0;
const SLACK: f32 = 0.15;
const NOISE: f32 = 0.3;

struct Parameters { size: vec2i, colour: i32 }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage> found: array<Found>;
@group(0) @binding(2) var<storage, read_write> shifts: array<vec2f>;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let grid = patches(p.size);
    let place = vec2i(i32(id.x) % grid.x, i32(id.x) / grid.x);
    if place.y >= grid.y || (place.x + place.y) % 2 != p.colour { return; }
    let index = entry(grid, i32(id.y), place);
    let own = found[index];
    let evidence = own.texture * (8.0 / (own.error + NOISE));
    var sum = vec2f(dot(evidence.xy, own.shift), dot(evidence.yz, own.shift));
    var total = 0.0;
    var way = vec2i(1, 0);
    for (var side = 0; side < 4; side++) {
        let shift = shifts[entry(grid, i32(id.y), place + way)];
        let pull = COHESION / sqrt(gap_squared(shift, shifts[index]) + SLACK * SLACK);
        sum += pull * shift;
        total += pull;
        way = vec2i(-way.y, way.x);
    }
    shifts[index] = solve(evidence, total, sum);
}
