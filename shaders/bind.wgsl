// Finds the three nearest controls of one seed (x) of one batch (y), by brute force over tiles in
// shared memory, and turns them into weights. Dropped controls are never chosen.

struct Parameters { width: u32, softening: f32, anchored: u32 }
struct Seed { pixel: vec2f, depth: f32, part: u32 }
struct Batch {
    first_seed: u32, seeds: u32, first_control: u32, end_control: u32,
    frame: u32, key: u32, parts_row: u32,
}

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage> seeds: array<Seed>;
@group(0) @binding(2) var<storage> batches: array<Batch>;
@group(0) @binding(3) var<storage> controls: array<Control>;
@group(0) @binding(4) var<storage> gains: array<f32>;
@group(0) @binding(5) var<storage> parts: array<u32>;
@group(0) @binding(6) var<storage> eyes: array<Eye>;
@group(0) @binding(7) var<storage, read_write> bindings: array<Binding>;

const TILE: u32 = 512;
var<workgroup> tile: array<Control, TILE>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) lane: u32) {
    let batch = batches[block.y];
    if block.x * THREADS >= batch.seeds { return; }
    // Spare threads repeat the last seed, since all must help to load the tiles.
    let at = batch.first_seed + min(block.x * THREADS + lane, batch.seeds - 1);
    let seed = seeds[at];
    let point = unproject(eyes[batch.frame], seed.pixel, seed.depth);
    let row = batch.key * p.width;

    var squared = vec3f(FAR);
    var nearest = vec3u(0);
    for (var first = batch.first_control; first < batch.end_control; first += TILE) {
        let count = min(TILE, batch.end_control - first);
        for (var slot = lane; slot < count; slot += THREADS) { tile[slot] = controls[row + first + slot]; }
        workgroupBarrier();
        for (var slot = 0u; slot < count; slot++) {
            let candidate = tile[slot];
            let gap = squared_distance(candidate.position, point);
            if gap < squared.z && candidate.state >= HIDDEN {
                let beats = vec3f(gap) < squared;
                let shifts = vec3<bool>(false, beats.xy);
                squared = select(squared, select(vec3f(gap), squared.xxy, shifts), beats);
                nearest = select(nearest, select(vec3u(first + slot), nearest.xxy, shifts), beats);
            }
        }
        workgroupBarrier();
    }
    if block.x * THREADS + lane >= batch.seeds { return; }

    let found = squared < vec3f(FAR);
    var allowed = found;
    if seed.part != 0 {
        let places = batch.parts_row * p.width + nearest;
        let theirs = vec3u(parts[places.x], parts[places.y], parts[places.z]);
        let same = found & ((theirs == vec3u(0)) | (theirs == vec3u(seed.part)));
        if any(same) { allowed = same; }
    }
    var weights = select(vec3f(0.0), 1.0 / (squared + p.softening), allowed);
    let total = weights.x + weights.y + weights.z;
    if total > 0.0 { weights /= total; }

    var offset = vec3f(0.0);
    if p.anchored != 0 {
        var gain = 1.0;
        for (var rank = 0; rank < 3; rank++) {
            gain += weights[rank] * (gains[row + nearest[rank]] - 1.0);
            offset -= weights[rank] * controls[row + nearest[rank]].position;
        }
        offset += unproject(eyes[batch.frame], seed.pixel, seed.depth * gain);
    }
    bindings[at] = Binding(
        array(nearest.x, nearest.y, nearest.z),
        array(weights.x, weights.y, weights.z),
        array(offset.x, offset.y, offset.z),
    );
}
