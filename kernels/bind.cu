// Finds the three nearest controls of one seed (x) of one batch (y), by brute force over tiles in
// shared memory, and turns them into weights. Dropped controls are never chosen.
#include "common.cuh"

struct BindParameters { u32 width; float softening; u32 anchored; };
struct alignas(16) Seed { Pixel pixel; float depth; u32 part; };
struct Batch { u32 first_seed, seeds, first_control, end_control, frame, key, parts_row; };

constexpr u32 TILE = 1024;

KERNEL bind(BindParameters p, const Seed* __restrict__ seeds, const Batch* __restrict__ batches,
            const Control* __restrict__ controls, const float* __restrict__ gains,
            const u32* __restrict__ parts, const Eye* __restrict__ eyes,
            Binding* __restrict__ bindings) {
    __shared__ Control tile[TILE];
    const Batch batch = batches[blockIdx.y];
    if (blockIdx.x * THREADS >= batch.seeds) return;
    // Spare threads repeat the last seed, since all must help to load the tiles.
    const u32 at = batch.first_seed + least(thread_x(), batch.seeds - 1), row = batch.key * p.width;
    const Seed seed = seeds[at];
    const Vec3 point = unproject(eyes[batch.frame], seed.pixel, seed.depth);

    float squared[3] = {FAR, FAR, FAR};
    u32 nearest[3] = {};
    for (u32 first = batch.first_control; first < batch.end_control; first += TILE) {
        const u32 count = least(TILE, batch.end_control - first);
        for (u32 slot = threadIdx.x; slot < count; slot += THREADS) {
            tile[slot] = controls[row + first + slot];
        }
        __syncthreads();
        for (u32 slot = 0; slot < count; slot++) {
            const Control candidate = tile[slot];
            const float gap = squared_distance(candidate.position, point);
            if (!(gap < squared[2] && candidate.state >= HIDDEN)) continue;
            for (int rank = 2; rank >= 0; rank--) {
                if (gap >= squared[rank]) continue;
                const bool shifts = rank > 0 && gap < squared[rank - 1];
                squared[rank] = shifts ? squared[rank - 1] : gap;
                nearest[rank] = shifts ? nearest[rank - 1] : first + slot;
            }
        }
        __syncthreads();
    }
    if (thread_x() >= batch.seeds) return;

    bool same[3], any_same = false;
    for (int rank = 0; rank < 3; rank++) {
        const bool found = squared[rank] < FAR;
        const u32 theirs = found && seed.part ? parts[batch.parts_row * p.width + nearest[rank]] : 0;
        same[rank] = found && (theirs == 0 || theirs == seed.part);
        any_same |= same[rank];
    }
    Binding binding = {};
    float total = 0.0f, gain = 1.0f;
    for (int rank = 0; rank < 3; rank++) {
        const bool allowed = any_same ? same[rank] : squared[rank] < FAR;
        binding.controls[rank] = nearest[rank];
        binding.weights[rank] = allowed ? 1.0f / (squared[rank] + p.softening) : 0.0f;
        total += binding.weights[rank];
    }
    for (int rank = 0; rank < 3; rank++) {
        if (total > 0.0f) binding.weights[rank] /= total;
        if (!p.anchored) continue;
        gain += binding.weights[rank] * (gains[row + nearest[rank]] - 1.0f);
        binding.offset = binding.offset - binding.weights[rank] * controls[row + nearest[rank]].position;
    }
    if (p.anchored) {
        binding.offset = binding.offset + unproject(eyes[batch.frame], seed.pixel, seed.depth * gain);
    }
    bindings[at] = binding;
}
