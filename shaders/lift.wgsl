// Lifts one track per thread through all frames; neighbouring threads read neighbouring memory.
// Every position written is finite. src/compute/cpu/lift.rs explains the two ways.

struct Parameters {
    frames: u32, tracks: u32, jump: f32, forgiving: u32, growth: f32, most_growth: f32,
}

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage> pixels: array<vec2f>;
// Four to a word.
@group(0) @binding(2) var<storage> sightings: array<u32>;
@group(0) @binding(3) var<storage> depths: array<f32>;
@group(0) @binding(4) var<storage> eyes: array<Eye>;
@group(0) @binding(5) var<storage, read_write> paths: array<Control>;

fn sighting(at: u32) -> u32 {
    return (sightings[at / 4] >> (8 * (at % 4))) & 0xffu;
}

fn sees(at: u32) -> bool {
    return sighting(at) == SEEN && depths[at] > 0.0;
}

// Returns whether the track survives.
fn maintain(track: u32) -> bool {
    var first = 0u;
    while first < p.frames && !sees(first * p.tracks + track) { first++; }
    if first == p.frames { return false; }
    let start = first * p.tracks + track;
    var anchor = unproject(eyes[first], pixels[start], depths[start]);
    for (var frame = 0u; frame < p.frames; frame++) {
        let at = frame * p.tracks + track;
        let seen = sees(at);
        let expected = depth_of(eyes[frame], anchor);
        let depth = select(expected, depths[at], seen);
        let position = unproject(eyes[frame], pixels[at], depth);
        let jumped = frame > first && abs(depth - expected) > p.jump;
        if jumped || depth <= 0.0 || !is_finite(position.x + position.y + position.z) { return false; }
        if seen { anchor = position; }
        paths[at] = Control(position, select(HIDDEN, OBSERVED, seen));
    }
    return true;
}

fn walk(track: u32, home: u32, step: i32) {
    var anchor = paths[home * p.tracks + track].position;
    var unseen = 0.0;
    var slipped = false;
    for (var frame = i32(home) + step; frame >= 0 && frame < i32(p.frames); frame += step) {
        let at = u32(frame) * p.tracks + track;
        var control = Control(vec3f(0.0), HIDDEN);
        slipped = slipped || sighting(at) == SLIPPED;
        if sees(at) {
            let expected = depth_of(eyes[frame], anchor);
            let limit = p.jump * min(1.0 + p.growth * unseen, p.most_growth);
            if abs(depths[at] - expected) / depths[at] <= limit {
                anchor = unproject(eyes[frame], pixels[at], depths[at]);
                control = Control(anchor, select(OBSERVED, DOUBTFUL, slipped));
            } else {
                slipped = slipped || depths[at] < expected;
            }
        }
        unseen = select(0.0, unseen + 1.0, control.state == HIDDEN);
        paths[at] = control;
    }
}

fn forgive(track: u32) -> bool {
    let middle = i32(p.frames / 2);
    var home = p.frames;
    for (var frame = 0u; frame < p.frames; frame++) {
        let nearer = home == p.frames || abs(i32(frame) - middle) < abs(i32(home) - middle);
        if nearer && sees(frame * p.tracks + track) { home = frame; }
    }
    if home == p.frames { return false; }
    let at = home * p.tracks + track;
    paths[at] = Control(unproject(eyes[home], pixels[at], depths[at]), OBSERVED);
    walk(track, home, 1);
    walk(track, home, -1);
    return true;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.tracks { return; }
    var survives: bool;
    if p.forgiving != 0 { survives = forgive(id.x); } else { survives = maintain(id.x); }
    if survives { return; }
    for (var frame = 0u; frame < p.frames; frame++) {
        paths[frame * p.tracks + id.x] = Control(vec3f(0.0), select(DROPPED, HIDDEN, p.forgiving != 0));
    }
}
