// Predicts one control (x) at one key (y) from its group, if its state is `p.state`; otherwise
// copies it. Threads of one group read the same donors at the same time.
#include "common.cuh"

struct CarryParameters {
    u32 keys, width;
    float state, reach, tolerance;
    u32 most_donors;
};

struct alignas(8) Group { u32 first, end; };

// `keys_away` is 0 if the control is never observed in that direction.
struct Prediction { Vec3 position; float keys_away, moved; bool has_donors; };

INLINE Prediction predict(const CarryParameters& p, const Control* controls, Group group,
                          u32 index, int key, int step) {
    const int keys = p.keys;
    int seen = key + step;
    while (seen >= 0 && seen < keys && controls[seen * p.width + index].state != OBSERVED) seen += step;
    if (seen < 0 || seen >= keys) return {};
    const Vec3 start = controls[seen * p.width + index].position;
    const u32 stride = (group.end - group.first + p.most_donors - 1) / p.most_donors;
    const float reach = p.reach * p.reach;
    Vec3 sum = {};
    float total = 0.0f;
    for (u32 donor = group.first; donor < group.end; donor += stride) {
        const Control earlier = controls[seen * p.width + donor], now = controls[key * p.width + donor];
        if (earlier.state == OBSERVED && now.state == OBSERVED) {
            const float nearness = reach / (reach + squared_distance(earlier.position, start));
            sum = sum + (nearness * nearness) * (now.position - earlier.position);
            total += nearness * nearness;
        }
    }
    const Vec3 motion = total > 0.0f ? Vec3{sum.x / total, sum.y / total, sum.z / total} : Vec3{};
    return {start + motion, fabsf(float(seen - key)), sqrtf(dot(motion, motion)), total > 0.0f};
}

KERNEL carry(CarryParameters p, const Control* __restrict__ controls,
             const Group* __restrict__ groups, Control* __restrict__ carried) {
    const u32 index = thread_x(), key = blockIdx.y;
    if (index >= p.width) return;
    Control control = controls[key * p.width + index];
    if (control.state == p.state) {
        const Prediction before = predict(p, controls, groups[index], index, key, -1);
        const Prediction after = predict(p, controls, groups[index], index, key, 1);
        const Prediction first = before.keys_away > 0.0f ? before : after;
        if (p.state == DOUBTFUL) {
            const float error = sqrtf(squared_distance(control.position, first.position));
            const bool astray = first.has_donors && error > p.tolerance + 0.5f * first.moved;
            control.state = astray ? HIDDEN : OBSERVED;
        } else if (before.keys_away > 0.0f && after.keys_away > 0.0f) {
            const float share = before.keys_away / (before.keys_away + after.keys_away);
            control.position = before.position + share * (after.position - before.position);
        } else {
            control = {first.position, first.keys_away > 0.0f ? HIDDEN : DROPPED};
        }
    }
    carried[key * p.width + index] = control;
}
