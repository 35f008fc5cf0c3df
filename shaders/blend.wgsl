// Moves one dense point per thread through at most 32 keys. A word of flags for each point follows
// the positions: bit k says whether it is observed at the kth key.

struct Parameters { points: u32, width: u32, first_key: u32, keys: u32 }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage> bindings: array<Binding>;
@group(0) @binding(2) var<storage> controls: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.points { return; }
    let tie = bindings[id.x];
    var observed = 0u;
    for (var key = 0u; key < p.keys; key++) {
        let row = (p.first_key + key) * p.width;
        let sum = vec4f(tie.offset[0], tie.offset[1], tie.offset[2], 0.0)
            + tie.weights[0] * controls[row + tie.controls[0]]
            + tie.weights[1] * controls[row + tie.controls[1]]
            + tie.weights[2] * controls[row + tie.controls[2]];
        for (var axis = 0u; axis < 3u; axis++) {
            words[3u * (key * p.points + id.x) + axis] = bitcast<u32>(sum[axis]);
        }
        observed |= u32(sum.w >= 0.5) << key;
    }
    words[3u * p.keys * p.points + id.x] = observed;
}
