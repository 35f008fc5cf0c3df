// The patch around a point and the search for it, as in src/perceive/track/builtin/{view,template}.rs.
// A view is a slot of `views`, whose pixels hold texture, redness, shade and layer. A look is the
// last three. A template is named by the index of its first element.

const REDNESS_RANGE: f32 = 0.2;
const SHADE_RANGE: f32 = 0.25;
const MASKED_RANGE: f32 = 2.5;
const LEAST_SUPPORT: f32 = 0.02;
const ADMITTED: f32 = 0.8;
const GLARE: f32 = 0.92;
const SIDE: i32 = 16;
const MOST_STEPS: i32 = 6;
const AT_REST: f32 = 0.004;
const PRIOR: f32 = 0.05;
const GRAIN: f32 = 0.3;
const WINDOW = array(0.15, 0.27, 0.42, 0.58, 0.74, 0.87, 0.96, 1.0, 1.0, 0.96, 0.87, 0.74, 0.58, 0.42, 0.27, 0.15);

// A template is its texture with a rim of one pixel, its weights, and these three numbers. Those of
// WEAVE neighbouring points are interleaved, so that their threads read adjacent words.
const RIMMED = SIDE + 2;
const WEIGHTS = RIMMED * RIMMED;
const CENTRE = WEIGHTS + SIDE * SIDE;
const WHOLE = CENTRE + 2;
const TEMPLATE = WHOLE + 1;
const WEAVE: i32 = 32;

struct Match { at: vec2f, score: f32, uncovered: f32, firmness: vec3f }

fn element(first: i32, index: i32) -> f32 {
    return templates[first + index * WEAVE];
}

fn put(first: i32, index: i32, value: f32) {
    templates[first + index * WEAVE] = value;
}

fn nearest(view: i32, at: vec2f) -> vec3f {
    return views[square(p.size, view, whole(at + 0.5), 1)].yzw;
}

fn sampled(view: i32, at: vec2f) -> vec4f {
    let first = square(p.size, view, whole(at), 2);
    let below = first + stride(p.size);
    let rest = fract(at);
    let upper = views[first] + rest.x * (views[first + 1] - views[first]);
    let lower = views[below] + rest.x * (views[below + 1] - views[below]);
    return vec4f((upper + rest.y * (lower - upper)).xyz, nearest(view, at).z);
}

fn is_glare(look: vec3f) -> bool {
    return look.y > GLARE;
}

fn colour_gap(look: vec3f, seen: vec3f) -> f32 {
    let range = select(1.0, MASKED_RANGE, look.z > TISSUE) * vec2f(REDNESS_RANGE, SHADE_RANGE);
    let apart = (seen - look).xy * (1.0 / range);
    return dot(apart, apart);
}

// Whether what lies at `at` can be this surface.
fn is_shown(look: vec3f, view: i32, at: vec2f) -> bool {
    if look.z > TISSUE {
        let first = square(p.size, view, whole(at), 2);
        let below = first + stride(p.size);
        return any(vec4f(views[first].w, views[first + 1].w, views[below].w, views[below + 1].w) == vec4f(look.z));
    }
    let seen = sampled(view, at).yzw;
    return look.z == seen.z && (is_glare(look) || is_glare(seen) || colour_gap(look, seen) < ADMITTED);
}

fn support(look: vec3f, seen: vec3f) -> f32 {
    return select(0.0, max(1.0 - colour_gap(look, seen), LEAST_SUPPORT), look.z == seen.z);
}

// Completes a template whose texture is there and whose weights hold the support.
fn weigh(first: i32, centre: vec2f) {
    var sum = 0.0;
    for (var pixel = 0; pixel < SIDE * SIDE; pixel++) {
        let own = element(first, WEIGHTS + pixel);
        let weight = own * WINDOW[pixel % SIDE] * WINDOW[pixel / SIDE];
        put(first, WEIGHTS + pixel, weight);
        sum += weight * own;
    }
    put(first, CENTRE, centre.x);
    put(first, CENTRE + 1, centre.y);
    put(first, WHOLE, sum + 1e-3);
}

// The whole pixels around `at`.
fn cut(first: i32, view: i32, at: vec2f, look: vec3f) {
    let inset = f32(SIDE / 2 - 1);
    let rimmed = square(p.size, view, whole(at - inset) - 1, RIMMED);
    let inner = square(p.size, view, whole(at - inset), SIDE);
    let pitch = stride(p.size);
    for (var pixel = 0; pixel < WEIGHTS; pixel++) {
        put(first, pixel, views[rimmed + pixel / RIMMED * pitch + pixel % RIMMED].x);
    }
    for (var pixel = 0; pixel < SIDE * SIDE; pixel++) {
        put(first, WEIGHTS + pixel, support(look, views[inner + pixel / SIDE * pitch + pixel % SIDE].yzw));
    }
    weigh(first, inset + fract(at - inset));
}

// The patch around `at` as it looks once `warp` has turned and stretched it.
fn cut_warped(first: i32, view: i32, at: vec2f, look: vec3f, warp: mat2x2f) {
    let back = mat2x2f(warp[1].y, -warp[0].y, -warp[1].x, warp[0].x) * (1.0 / determinant(warp));
    let middle = vec2f(f32(SIDE - 1) / 2.0);
    for (var pixel = 0; pixel < WEIGHTS; pixel++) {
        let inner = vec2i(pixel % RIMMED, pixel / RIMMED) - 1;
        let source = at + back * (vec2f(inner) - middle);
        put(first, pixel, sampled(view, source).x);
        if is_inside(vec2i(SIDE), inner) {
            put(first, WEIGHTS + inner.y * SIDE + inner.x, support(look, nearest(view, source)));
        }
    }
    weigh(first, middle);
}

fn slope_of(first: i32, own: i32) -> vec2f {
    return 0.5 * vec2f(element(first, own + 1) - element(first, own - 1),
                       element(first, own + RIMMED) - element(first, own - RIMMED));
}

// Descends from `start` to the best match nearby in this step's frame.
fn find(first: i32, start: vec2f, look: vec3f) -> Match {
    let centre = vec2f(element(first, CENTRE), element(first, CENTRE + 1));
    let here = square(p.size, p.view, whole(start - centre + 0.5), SIDE);
    let pitch = stride(p.size);
    let weights = template_of(SCRATCH);
    var texture = vec3f();
    var energy = 0.0;
    var left = 0.0;
    for (var pixel = 0; pixel < SIDE * SIDE; pixel++) {
        let own = (pixel / SIDE + 1) * RIMMED + pixel % SIDE + 1;
        let seen = views[here + pixel / SIDE * pitch + pixel % SIDE];
        let value = element(first, own);
        let weight = element(first, WEIGHTS + pixel) * support(look, seen.yzw);
        let slope = slope_of(first, own);
        put(weights, pixel, weight);
        texture += weight * slope.xxy * slope.xyy;
        energy += weight * value * value;
        left += weight;
    }

    var at = start;
    var before = start;
    var best = -1.0;
    for (var steps = 0; steps < MOST_STEPS; steps++) {
        let moved = square(p.size, p.view, whole(at - centre), SIDE + 1);
        let rest = fract(at - centre);
        var sums = vec4f();
        for (var pixel = 0; pixel < SIDE * SIDE; pixel++) {
            let own = (pixel / SIDE + 1) * RIMMED + pixel % SIDE + 1;
            let upper = moved + pixel / SIDE * pitch + pixel % SIDE;
            let lower = upper + pitch;
            let seen = bilinear(vec4f(views[upper].x, views[upper + 1].x, views[lower].x, views[lower + 1].x), rest);
            let value = element(first, own);
            sums += element(weights, pixel) * vec4f((seen - value) * slope_of(first, own), seen * value, seen * seen);
        }
        let score = sums.z / (sqrt(energy * sums.w) + 0.05);
        if score < best {
            at = before;
            break;
        }
        let step = limited(0.9 * solve(texture, PRIOR, sums.xy + PRIOR * (at - start)), 1.0);
        before = at;
        best = score;
        at -= step;
        if dot(step, step) < AT_REST { break; }
    }
    return Match(at, best, left / element(first, WHOLE), texture / ((1.0 - best) * energy + GRAIN));
}
