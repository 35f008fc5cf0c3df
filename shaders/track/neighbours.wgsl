// What a point's neighbours say about its motion, as in src/perceive/track/builtin/neighbours.rs.

const RIDGE: f32 = 8.0;
const SPEED_TOLERANCE_SQUARED: f32 = 1.0;
const MOST_NEIGHBOURS: i32 = 40;

// What a fit goes by.
const ANCHORED_PATHS: u32 = 0;
const ALL_PATHS: u32 = 1;
const STEPS: u32 = 2;

struct Neighbour { offset: vec2f, weight: f32, index: u32 }
// An affine motion: at the point itself, and how it changes across the query frame.
struct Fit { motion: vec2f, gradient: mat2x2f, known: bool }
struct Sample { offset: vec2f, motion: vec2f, weight: f32 }

@group(0) @binding(7) var<storage> neighbours: array<Neighbour>;

var<private> samples: array<Sample, MOST_NEIGHBOURS>;

fn least_squares(count: i32) -> Fit {
    var total = 0.0;
    var means = vec4f();
    for (var index = 0; index < count; index++) {
        let one = samples[index];
        total += one.weight;
        means += one.weight * vec4f(one.offset, one.motion);
    }
    means /= total;
    var spread = vec3f();
    var joint = vec4f();
    for (var index = 0; index < count; index++) {
        let one = samples[index];
        let apart = vec4f(one.offset, one.motion) - means;
        let lever = one.weight / total * apart.xy;
        spread += lever.xxy * apart.xyy;
        joint += lever.xyxy * apart.zzww;
    }
    let gradient = transpose(mat2x2f(solve(spread, RIDGE, joint.xy), solve(spread, RIDGE, joint.zw)));
    return Fit(means.zw - gradient * means.xy, gradient, true);
}

// Fits the neighbours, then again with less weight for those that were off by more than `tolerance`.
// For STEPS, those count most whose last step was like this point's.
fn fit(evidence: u32, tolerance: f32) -> Fit {
    let last_step = reports[thread].last_step;
    var count = 0;
    for (var index = origin.first; index < origin.end; index++) {
        let neighbour = neighbours[index];
        let report = reports[neighbour.index];
        if report.state != ANCHORED && (report.state != CHAINED || evidence == ANCHORED_PATHS) { continue; }
        let unlike = select(1.0, 1.0 + gap_squared(report.last_step, last_step) / SPEED_TOLERANCE_SQUARED, evidence == STEPS);
        let motion = select(report.path, report.step, evidence == STEPS);
        samples[count] = Sample(neighbour.offset, motion, neighbour.weight * report.reliability / (unlike * unlike));
        count++;
    }
    if count < 3 { return Fit(); }
    var fitted = least_squares(count);
    for (var index = 0; index < count; index++) {
        let miss = gap_squared(fitted.motion + fitted.gradient * samples[index].offset, samples[index].motion);
        samples[index].weight /= 1.0 + miss / (tolerance * tolerance);
    }
    fitted = least_squares(count);
    fitted.known = is_finite(fitted.motion.x) && is_finite(fitted.motion.y);
    return fitted;
}
