// Lets the neighbours steady a point, or carry one that could not follow its own evidence, and
// looks for one that has lost its anchor where they expect it. See step.wgsl.

const SEEN_AGAIN: f32 = 0.6;
const LEAP: f32 = 25.0;
const ADAPTATION: f32 = 0.2;
const REDDENING: f32 = 0.06;
const REWARP: f32 = 0.08;
const COASTING: f32 = 0.7;
const SUPPLE: f32 = 2.0;
const RIGID: f32 = 20.0;
const SUPPLE_SLACK: f32 = 4.0;
const RIGID_SLACK: f32 = 100.0;
const STEP_TOLERANCE: f32 = 0.3;
const PATH_TOLERANCE: f32 = 1.0;
const AGREEING: f32 = 4.0;
const REWARP_EVERY: u32 = 4;

struct Observation { x: f32, y: f32, visible: u32 }

@group(0) @binding(8) var<storage, read_write> observations: array<Observation>;

// Moves the point to where a template is found near `start`, if it is. `doubt` raises the score that
// a match needs with its distance from the point.
fn recover(slot: i32, start: vec2f, least_score: f32, doubt: f32) -> bool {
    if !is_shown(point.look, p.view, start) { return false; }
    let found = find(template_of(slot), start, point.look);
    let leap = doubt * gap_squared(found.at, point.at);
    let needed = least_score + (1.0 - least_score) * leap / (leap + LEAP);
    if !holds(found, needed) || !is_shown(point.look, p.view, found.at) { return false; }
    point.at = found.at;
    point.state = select(CHAINED, ANCHORED, slot == ANCHOR);
    return true;
}

// Lets the neighbours decide the step in the directions that the point's own patch leaves open.
fn steady(steps: Fit) {
    let bond = select(vec2f(SUPPLE, SUPPLE_SLACK), vec2f(RIGID, RIGID_SLACK), point.look.z > TISSUE);
    let miss = steps.motion - point.velocity;
    let pull = bond.x / (1.0 + dot(miss, miss) / bond.y);
    point.velocity += solve(point.firmness, pull, pull * miss);
    point.at = point.before + point.velocity;
}

fn carry(steps: Fit) {
    let flowing = flow_at(point.before);
    let limit = sudden();
    let alone = select(COASTING * point.velocity, flowing, point.state == IN_DOUBT);
    point.velocity = select(alone, steps.motion, steps.known);
    point.at = point.before + point.velocity;
    let is_clear = p.has_masks != 0 || gap_squared(flowing, point.velocity) < limit;
    point.state = select(COVERED, CHAINED, is_clear && is_shown(point.look, p.view, point.at));
    for (var slot = ANCHOR; slot <= LAST_SEEN; slot++) {
        if recover(slot, point.at, select(SEEN_AGAIN, KEPT, slot == ANCHOR), 0.0) { return; }
    }
}

fn rewarp() {
    var paths = Fit();
    for (var evidence = ANCHORED_PATHS; evidence <= ALL_PATHS && !paths.known; evidence++) {
        paths = fit(evidence, PATH_TOLERANCE);
    }
    if !paths.known { return; }
    point.conforms = u32(gap_squared(origin.at + paths.motion, point.at) < AGREEING);
    let warp = paths.gradient + mat2x2f(1.0, 0.0, 0.0, 1.0);
    let change = sqrt(gap_squared(warp[0], point.warp[0]) + gap_squared(warp[1], point.warp[1]));
    if change > REWARP && determinant(warp) >= 0.25 && determinant(warp) < 4.0 {
        cut_warped(template_of(ANCHOR), origin.view, origin.at, origin.look, warp);
        point.warp = warp;
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.points { return; }
    thread = i32(id.x);
    origin = origins[thread];
    point = points[thread];
    if point.state != WAITING && (point.state != ANCHORED || point.look.z > TISSUE) {
        let steps = fit(STEPS, STEP_TOLERANCE);
        if point.state == IN_DOUBT || point.state == COVERED {
            carry(steps);
        } else if steps.known {
            steady(steps);
        }
    }
    if point.state == CHAINED || point.state == COVERED {
        let paths = fit(ANCHORED_PATHS, PATH_TOLERANCE);
        let expected = origin.at + paths.motion;
        if paths.known && gap_squared(expected, point.at) > DISTINCT {
            _ = recover(ANCHOR, expected, KEPT, f32(point.state == CHAINED));
        }
    }
    if point.state != WAITING && (p.step + 1) % REWARP_EVERY == 0 { rewarp(); }
    let visible = point.state != WAITING && point.state != COVERED;
    if visible {
        let seen = sampled(p.view, point.at).yzw;
        let rate = select(select(ADAPTATION, 0.0, is_glare(seen)), 1.0, is_glare(point.look));
        point.look += vec3f(rate, rate, 0.0) * (seen - point.look);
        point.look.x = clamp(point.look.x, origin.look.x - REDDENING, origin.look.x + REDDENING);
    }
    points[thread] = point;
    observations[p.step * p.points + id.x] = Observation(point.at.x, point.at.y, u32(visible));
}
