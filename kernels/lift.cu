// Lifts one track per thread through all frames; neighbouring threads read neighbouring memory.
// Every position written is finite. src/compute/cpu/lift.rs explains the two ways.
#include "common.cuh"

struct LiftParameters {
    u32 frames, tracks;
    float jump;
    u32 forgiving;
    float growth, most_growth;
};

// One track's columns of the tables.
struct Track {
    LiftParameters p;
    const Pixel* pixels;
    const unsigned char* sightings;
    const float* depths;
    const Eye* eyes;
    Control* path;

    __device__ float depth(u32 frame) const { return depths[frame * p.tracks]; }
    __device__ unsigned char sighting(u32 frame) const { return sightings[frame * p.tracks]; }
    __device__ bool sees(u32 frame) const { return sighting(frame) == SEEN && depth(frame) > 0.0f; }
    __device__ void write(u32 frame, Control control) const { path[frame * p.tracks] = control; }
    __device__ Vec3 lifted(u32 frame, float z) const {
        return unproject(eyes[frame], pixels[frame * p.tracks], z);
    }
};

// Returns whether the track survives.
INLINE bool maintain(const Track& track) {
    u32 first = 0;
    while (first < track.p.frames && !track.sees(first)) first++;
    if (first == track.p.frames) return false;
    Vec3 anchor = track.lifted(first, track.depth(first));
    for (u32 frame = 0; frame < track.p.frames; frame++) {
        const bool seen = track.sees(frame);
        const float expected = depth_of(track.eyes[frame], anchor);
        const float depth = seen ? track.depth(frame) : expected;
        const Vec3 position = track.lifted(frame, depth);
        const bool jumped = frame > first && fabsf(depth - expected) > track.p.jump;
        if (jumped || !(depth > 0.0f && is_finite(position.x + position.y + position.z))) return false;
        if (seen) anchor = position;
        track.write(frame, {position, seen ? OBSERVED : HIDDEN});
    }
    return true;
}

INLINE void walk(const Track& track, int home, Vec3 anchor, int step) {
    const LiftParameters& p = track.p;
    float unseen = 0.0f;
    bool slipped = false;
    for (int frame = home + step; frame >= 0 && frame < int(p.frames); frame += step) {
        Control control = {{}, HIDDEN};
        slipped |= track.sighting(frame) == SLIPPED;
        if (track.sees(frame)) {
            const float depth = track.depth(frame), expected = depth_of(track.eyes[frame], anchor);
            const float limit = p.jump * fminf(1.0f + p.growth * unseen, p.most_growth);
            if (fabsf(depth - expected) / depth <= limit) {
                anchor = track.lifted(frame, depth);
                control = {anchor, slipped ? DOUBTFUL : OBSERVED};
            } else {
                slipped |= depth < expected;
            }
        }
        unseen = control.state == HIDDEN ? unseen + 1.0f : 0.0f;
        track.write(frame, control);
    }
}

INLINE bool forgive(const Track& track) {
    const int frames = track.p.frames, middle = frames / 2;
    int home = -1;
    for (int frame = 0; frame < frames; frame++) {
        const bool nearer = (frame - middle) * (frame - middle) < (home - middle) * (home - middle);
        if ((home < 0 || nearer) && track.sees(frame)) home = frame;
    }
    if (home < 0) return false;
    const Vec3 anchor = track.lifted(home, track.depth(home));
    track.write(home, {anchor, OBSERVED});
    walk(track, home, anchor, 1);
    walk(track, home, anchor, -1);
    return true;
}

KERNEL lift(LiftParameters p, const Pixel* __restrict__ pixels,
            const unsigned char* __restrict__ sightings, const float* __restrict__ depths,
            const Eye* __restrict__ eyes, Control* __restrict__ paths) {
    const u32 index = thread_x();
    if (index >= p.tracks) return;
    const Track track = {p, pixels + index, sightings + index, depths + index, eyes, paths + index};
    if (p.forgiving ? forgive(track) : maintain(track)) return;
    for (u32 frame = 0; frame < p.frames; frame++) {
        track.write(frame, {{}, p.forgiving ? HIDDEN : DROPPED});
    }
}
