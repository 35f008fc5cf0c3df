// The squared distance from one point (x) of one side (y) to the other tree, which is not empty.
// Points come in tree order, so neighbouring threads walk nearly the same nodes.
#include "common.cuh"

struct GapsParameters { u32 first_side; };
struct alignas(16) Spot { Vec3 position; u32 index; };
struct alignas(16) Node { Vec3 low; u32 skip; Vec3 high; u32 first; };
struct alignas(16) Side { u32 first_point, points, root, first_gap; };

INLINE float outside(const Node& node, Vec3 point) {
    const Vec3 inside = {fminf(fmaxf(point.x, node.low.x), node.high.x),
                         fminf(fmaxf(point.y, node.low.y), node.high.y),
                         fminf(fmaxf(point.z, node.low.z), node.high.z)};
    return squared_distance(point, inside);
}

INLINE float scan(const Spot* spots, const Node* leaf, Vec3 point) {
    float best = FAR;
    for (u32 spot = leaf[0].first; spot < leaf[1].first; spot++) {
        best = fminf(best, squared_distance(point, spots[spot].position));
    }
    return best;
}

KERNEL gaps(GapsParameters p, const Spot* __restrict__ spots, const Node* __restrict__ nodes,
            const Side* __restrict__ sides, float* __restrict__ results) {
    const Side side = sides[p.first_side + blockIdx.y];
    if (thread_x() >= side.points) return;
    const Vec3 point = spots[side.first_point + thread_x()].position;

    // A greedy descent gives a bound, with which a walk in plain preorder needs no stack.
    u32 node = side.root;
    while (nodes[node].skip != node + 1) {
        const u32 second = nodes[node + 1].skip;
        node = outside(nodes[second], point) < outside(nodes[node + 1], point) ? second : node + 1;
    }
    float best = scan(spots, nodes + node, point);
    const u32 end = nodes[side.root].skip;
    for (node = side.root; node < end;) {
        const Node here = nodes[node];
        const bool reached = outside(here, point) < best;
        if (reached && here.skip == node + 1) best = fminf(best, scan(spots, nodes + node, point));
        node = reached ? node + 1 : here.skip;
    }
    results[side.first_gap + thread_x()] = best;
}
