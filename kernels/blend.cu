// Moves one dense point per thread through at most 32 keys. A word of flags for each point follows
// the positions: bit k says whether it is observed at the kth key.
#include "common.cuh"

struct BlendParameters { u32 points, width, first_key, keys; };

KERNEL blend(BlendParameters p, const Binding* __restrict__ bindings,
             const Control* __restrict__ controls, Vec3* __restrict__ positions) {
    const u32 point = thread_x();
    if (point >= p.points) return;
    const Binding binding = bindings[point];
    u32 observed = 0;
    for (u32 key = 0; key < p.keys; key++) {
        Vec3 position = binding.offset;
        float seen = 0.0f;
        for (int rank = 0; rank < 3; rank++) {
            const Control control = controls[(p.first_key + key) * p.width + binding.controls[rank]];
            position = position + binding.weights[rank] * control.position;
            seen += binding.weights[rank] * control.state;
        }
        positions[key * p.points + point] = position;
        observed |= u32(seen >= 0.5f) << key;
    }
    reinterpret_cast<u32*>(positions + p.keys * p.points)[point] = observed;
}
