// Predicts one control (x) at one key (y) from its group, if its state is `p.state`; otherwise
// copies it. Threads of one group read the same donors at the same time.

struct Parameters { keys: u32, width: u32, state: f32, reach: f32, tolerance: f32, most_donors: u32 }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage> controls: array<Control>;
@group(0) @binding(2) var<storage> groups: array<vec2u>;
@group(0) @binding(3) var<storage, read_write> carried: array<Control>;

// `keys_away` is 0 if the control is never observed in that direction.
struct Prediction { position: vec3f, keys_away: f32, moved: f32, has_donors: bool }

fn predict(index: u32, key: u32, step: i32) -> Prediction {
    var seen = i32(key) + step;
    while seen >= 0 && seen < i32(p.keys) && controls[u32(seen) * p.width + index].state != OBSERVED {
        seen += step;
    }
    if seen < 0 || seen >= i32(p.keys) { return Prediction(); }
    let start = controls[u32(seen) * p.width + index].position;
    let group = groups[index];
    let stride = (group.y - group.x + p.most_donors - 1) / p.most_donors;
    let reach = p.reach * p.reach;
    var sum = vec4f(0.0);
    for (var donor = group.x; donor < group.y; donor += stride) {
        let earlier = controls[u32(seen) * p.width + donor];
        let now = controls[key * p.width + donor];
        if earlier.state == OBSERVED && now.state == OBSERVED {
            let nearness = reach / (reach + squared_distance(earlier.position, start));
            sum += nearness * nearness * vec4f(now.position - earlier.position, 1.0);
        }
    }
    var motion = vec3f(0.0);
    if sum.w > 0.0 { motion = sum.xyz / sum.w; }
    return Prediction(start + motion, abs(f32(seen) - f32(key)), length(motion), sum.w > 0.0);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.width { return; }
    var control = controls[id.y * p.width + id.x];
    if control.state == p.state {
        let before = predict(id.x, id.y, -1);
        let after = predict(id.x, id.y, 1);
        var first = before;
        if before.keys_away == 0.0 { first = after; }
        if p.state == DOUBTFUL {
            let error = distance(control.position, first.position);
            let astray = first.has_donors && error > p.tolerance + 0.5 * first.moved;
            control.state = select(OBSERVED, HIDDEN, astray);
        } else if before.keys_away > 0.0 && after.keys_away > 0.0 {
            let share = before.keys_away / (before.keys_away + after.keys_away);
            control.position = before.position + (after.position - before.position) * share;
        } else {
            control = Control(first.position, select(DROPPED, HIDDEN, first.keys_away > 0.0));
        }
    }
    carried[id.y * p.width + id.x] = control;
}
