// Where one patch (x) of one frame (y) went in the next, as in src/perceive/flow/search.rs.
// With a `reach` of 0, `others` are the coarser level's shifts, if there is one. Otherwise they are
// this level's, and the patch tries those of its neighbours that far away.

const MOST_PATCH_STEPS: i32 = 5;
const SAME_GUESS: f32 = 0.36;
const SETTLED: f32 = 0.005;
const DAMPING: f32 = 0.05;
const POOR: f32 = 0.6;
const BETTER: f32 = 0.85;

struct Parameters { size: vec2i, reach: i32, has_coarser: u32, far: u32 }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage> textures: array<f32>;
@group(0) @binding(2) var<storage> others: array<vec2f>;
@group(0) @binding(3) var<storage, read_write> found: array<Found>;
@group(0) @binding(4) var<storage, read_write> shifts: array<vec2f>;

// Distinct shifts to try; the first is the favourite.
var<private> guesses: array<vec2f, 17>;
var<private> count: i32;
// The patch: each pixel's value and gradient.
var<private> pixels: array<vec3f, PATCH * PATCH>;
var<private> frame: i32;
var<private> corner: vec2i;

fn add(shift: vec2f) {
    for (var known = 0; known < count; known++) {
        if !(gap_squared(guesses[known], shift) > SAME_GUESS) { return; }
    }
    guesses[count] = shift;
    count++;
}

fn inherit(place: vec2i) {
    let grid = patches((p.size + 1) / 2);
    let near = place / 2;
    let far = near + place % 2 * 2 - 1;
    let four = mat4x2f(others[entry(grid, frame, near)], others[entry(grid, frame, vec2i(far.x, near.y))],
                       others[entry(grid, frame, vec2i(near.x, far.y))], others[entry(grid, frame, far)]);
    add(four * vec4f(9.0, 3.0, 3.0, 1.0) / 8.0);
    for (var one = 0; one < 4; one++) { add(2.0 * four[one]); }
}

fn around(centre: vec2f) {
    let arms = mat4x2f(2.0, 0.0, 1.5, 1.5, 3.7, 1.5, 1.5, 3.7);
    count = 0;
    add(centre);
    for (var one = 0; one < 4; one++) {
        var arm = arms[one];
        for (var turn = 0; turn < 4; turn++) {
            add(centre + arm);
            arm = vec2f(-arm.y, arm.x);
        }
    }
}

// Fills `pixels`, and returns the patch's texture and energy.
fn cut() -> vec4f {
    let pitch = stride(p.size);
    var sums = vec4f();
    for (var pixel = 0; pixel < PATCH * PATCH; pixel++) {
        let at = cell(p.size, frame, corner + vec2i(pixel % PATCH, pixel / PATCH));
        let slope = 0.5 * vec2f(textures[at + 1] - textures[at - 1], textures[at + pitch] - textures[at - pitch]);
        let own = vec3f(slope, textures[at]);
        pixels[pixel] = own;
        sums += own.xxyz * own.xyyz;
    }
    return sums;
}

// Half the gradient of the error at `shift`, and that error.
fn compare(shift: vec2f) -> vec3f {
    let moved = vec2f(corner) + shift;
    let first = square(p.size, frame + 1, whole(moved), PATCH + 1);
    let pitch = stride(p.size);
    var sums = vec3f();
    for (var pixel = 0; pixel < PATCH * PATCH; pixel++) {
        let at = first + pixel / PATCH * pitch + pixel % PATCH;
        let corners = vec4f(textures[at], textures[at + 1], textures[at + pitch], textures[at + pitch + 1]);
        let own = pixels[pixel];
        let difference = bilinear(corners, fract(moved)) - own.z;
        sums += difference * vec3f(own.xy, difference);
    }
    return sums;
}

fn best_guess() -> i32 {
    var best = 0;
    var least = FAR;
    for (var guess = 0; guess < count && count > 1; guess++) {
        let error = select(1.0, BETTER, guess == 0) * compare(guesses[guess]).z;
        if error < least {
            best = guess;
            least = error;
        }
    }
    return best;
}

fn descend(texture: vec3f, start: vec2f) -> Found {
    var best = Found(texture, FAR, start);
    var before = start;
    for (var steps = 0; steps < MOST_PATCH_STEPS; steps++) {
        let sums = compare(best.shift);
        if sums.z > best.error { return Found(texture, best.error, before); }
        let step = limited(0.85 * solve(texture, DAMPING, sums.xy), 1.5);
        before = best.shift;
        best = Found(texture, sums.z, before - step);
        if dot(step, step) < SETTLED { break; }
    }
    return best;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let grid = patches(p.size);
    let place = vec2i(i32(id.x) % grid.x, i32(id.x) / grid.x);
    if place.y >= grid.y { return; }
    frame = i32(id.y);
    corner = patch_corner(place);
    let index = entry(grid, frame, place);
    var best = Found();
    if p.reach > 0 {
        best = found[index];
        let ways = array(vec2i(0, 0), vec2i(-1, 0), vec2i(1, 0), vec2i(0, -1), vec2i(0, 1));
        for (var way = 0; way < 5; way++) { add(others[entry(grid, frame, place + p.reach * ways[way])]); }
    } else if p.has_coarser != 0 {
        inherit(place);
    } else {
        add(vec2f());
    }
    // The favourite needs a descent only the first time. A poor match gets a second, wider round.
    var fresh = p.reach == 0;
    if fresh || count > 1 {
        let own = cut();
        loop {
            let guess = best_guess();
            if fresh || guess > 0 { best = descend(own.xyz, guesses[guess]); }
            if !(fresh && p.far != 0 && best.error > POOR * own.w) { break; }
            around(best.shift);
            fresh = false;
        }
    }
    found[index] = best;
    shifts[index] = best.shift;
}
