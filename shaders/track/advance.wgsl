// Follows a visible point by its own evidence, if that is enough. See step.wgsl.

const CONFIRMED: f32 = 0.5;
const CONFIRMED_SUDDENLY: f32 = 0.8;
const LEAD: f32 = 0.05;
const CROWDED: f32 = 0.85;
const MINIMUM_WEIGHT: f32 = 0.02;

// How much of the patch was in view at the second start of the latest search.
var<private> uncovered: f32;

// The better match from two starts. Shaders inline every call, so a loop keeps this one small.
fn better_of(first: i32, flowed: vec2f, coasted: vec2f) -> Match {
    var best = Match();
    for (var attempt = 0; attempt < 2; attempt++) {
        let found = find(first, select(coasted, flowed, attempt == 0), point.look);
        uncovered = found.uncovered;
        if attempt == 0 || found.score > best.score + LEAD { best = found; }
        if min(gap_squared(found.at, coasted), gap_squared(flowed, coasted)) < DISTINCT { break; }
    }
    return best;
}

fn is_gentle(at: vec2f) -> bool {
    return point.look.z > TISSUE || gap_squared(at, point.before + point.velocity) < sudden();
}

fn accept(found: Match, state: u32) -> bool {
    if !is_shown(point.look, p.view, found.at) { return false; }
    point.at = found.at;
    point.firmness = found.firmness;
    point.state = state;
    return true;
}

fn follow() {
    let flowed = point.at + flow_at(point.at);
    let coasted = point.at + point.velocity;
    var found = better_of(template_of(ANCHOR), flowed, coasted);
    if holds(found, KEPT) && accept(found, ANCHORED) { return; }
    let recent = template_of(select(LAST_SEEN, RECENT, point.has_last_seen != 0));
    cut(recent, p.view - 1, point.at, point.look);
    point.state = IN_DOUBT;
    point.has_last_seen = 1;
    if uncovered < CROWDED && point.conforms != 0 && point.look.z == TISSUE { return; }
    found = better_of(recent, flowed, coasted);
    if !holds(found, select(CONFIRMED_SUDDENLY, CONFIRMED, is_gentle(found.at))) {
        if !is_gentle(flowed) { return; }
        found = Match(flowed, 0.0, 0.0, vec3f());
    }
    _ = accept(found, CHAINED);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.points { return; }
    thread = i32(id.x);
    origin = origins[thread];
    if p.step > 0 { point = points[thread]; }
    if origin.view == p.starting {
        let identity = mat2x2f(1.0, 0.0, 0.0, 1.0);
        point = Point(origin.look, ANCHORED, vec3f(), 1, identity, origin.at, origin.at, flow_at(origin.at), 0);
        cut(template_of(ANCHOR), origin.view, origin.at, origin.look);
    }
    point.before = point.at;
    if point.state != WAITING && point.state != COVERED { follow(); }
    let step = point.at - point.before;
    let firm = point.firmness;
    let weakest = (firm.x * firm.z - firm.y * firm.y) / (firm.x + firm.z + 1e-6);
    let reliability = (weakest + MINIMUM_WEIGHT) / (weakest + 1.0);
    reports[thread] = Report(point.at - origin.at, step, point.velocity, point.state, reliability);
    if point.state == ANCHORED || point.state == CHAINED {
        point.velocity = step;
        point.has_last_seen = 0;
    }
    points[thread] = point;
}
