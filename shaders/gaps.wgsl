// The squared distance from one point (x) of one side (y) to the other tree, which is not empty.
// Points come in tree order, so neighbouring threads walk nearly the same nodes.
// Writes -1 if the driver cut the walk short, as Mesa's software one does after 65535 steps.

struct Parameters { first_side: u32 }
struct Spot { position: vec3f, index: u32 }
struct Node { low: vec3f, skip: u32, high: vec3f, first: u32 }
struct Side { first_point: u32, points: u32, root: u32, first_gap: u32 }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage> spots: array<Spot>;
@group(0) @binding(2) var<storage> nodes: array<Node>;
@group(0) @binding(3) var<storage> sides: array<Side>;
@group(0) @binding(4) var<storage, read_write> gaps: array<f32>;

fn outside(node: u32, point: vec3f) -> f32 {
    return squared_distance(point, clamp(point, nodes[node].low, nodes[node].high));
}

fn scan(leaf: u32, point: vec3f) -> f32 {
    var best = FAR;
    for (var spot = nodes[leaf].first; spot < nodes[leaf + 1].first; spot++) {
        best = min(best, squared_distance(point, spots[spot].position));
    }
    return best;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let side = sides[p.first_side + id.y];
    if id.x >= side.points { return; }
    let point = spots[side.first_point + id.x].position;

    // A greedy descent gives a bound, with which a walk in plain preorder needs no stack.
    var node = side.root;
    while nodes[node].skip != node + 1 {
        let second = nodes[node + 1].skip;
        node = select(node + 1, second, outside(second, point) < outside(node + 1, point));
    }
    var best = scan(node, point);
    let end = nodes[side.root].skip;
    node = side.root;
    while node < end {
        let skip = nodes[node].skip;
        if outside(node, point) < best {
            if skip == node + 1 { best = min(best, scan(node, point)); }
            node++;
        } else {
            node = skip;
        }
    }
    gaps[side.first_gap + id.x] = select(-1.0, best, node == end);
}
