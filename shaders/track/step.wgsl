// What `advance` and `consult` share. Each thread is one point (x) in its step from one frame to
// the next, as in src/perceive/track/builtin/point.rs. `advance` writes every report before
// `consult` reads any; all else that a thread writes is its own.

const KEPT: f32 = 0.75;
const SUDDEN: f32 = 1.5;
const UNCOVERED: f32 = 0.3;
const DISTINCT: f32 = 0.5;

const WAITING: u32 = 0;
const ANCHORED: u32 = 1;
const CHAINED: u32 = 2;
const IN_DOUBT: u32 = 3;
const COVERED: u32 = 4;

// Each point's templates, and then the weights of its current search. As a private array those take
// Mesa minutes to compile.
const ANCHOR: i32 = 0;
const LAST_SEEN: i32 = 1;
const RECENT: i32 = 2;
const SCRATCH: i32 = 3;

// The frame is in slot `view`, and the last one just before it. Points whose query frame is in slot
// `starting` join in.
struct Parameters { size: vec2i, view: i32, flow: i32, starting: i32, step: u32, points: u32, has_masks: u32 }

// A point in its query frame, whose view is in slot `view`. Its neighbours are first..end.
struct Origin { look: vec3f, view: i32, at: vec2f, first: u32, end: u32 }

struct Point {
    look: vec3f,
    state: u32,
    firmness: vec3f,
    conforms: u32,
    warp: mat2x2f,
    at: vec2f,
    before: vec2f,
    velocity: vec2f,
    has_last_seen: u32,
}

// Only a point that is anchored or chained has followed its own evidence.
struct Report { path: vec2f, step: vec2f, last_step: vec2f, state: u32, reliability: f32 }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage> views: array<vec4f>;
@group(0) @binding(2) var<storage> flows: array<vec2f>;
@group(0) @binding(3) var<storage> origins: array<Origin>;
@group(0) @binding(4) var<storage, read_write> points: array<Point>;
@group(0) @binding(5) var<storage, read_write> reports: array<Report>;
@group(0) @binding(6) var<storage, read_write> templates: array<f32>;

var<private> thread: i32;
var<private> origin: Origin;
var<private> point: Point;

fn template_of(slot: i32) -> i32 {
    return (thread / WEAVE * (SCRATCH * TEMPLATE + SIDE * SIDE) + slot * TEMPLATE) * WEAVE + thread % WEAVE;
}

fn flow_at(anywhere: vec2f) -> vec2f {
    let at = clamp(anywhere, vec2f(), vec2f(p.size - 1));
    let corner = whole(at);
    let upper = mix(flows[entry(p.size, p.flow, corner)], flows[entry(p.size, p.flow, corner + vec2i(1, 0))], fract(at.x));
    let lower = mix(flows[entry(p.size, p.flow, corner + vec2i(0, 1))], flows[entry(p.size, p.flow, corner + 1)], fract(at.x));
    return mix(upper, lower, fract(at.y));
}

fn sudden() -> f32 {
    return SUDDEN + dot(point.velocity, point.velocity);
}

fn holds(found: Match, least_score: f32) -> bool {
    return found.score > least_score && found.uncovered > UNCOVERED;
}
