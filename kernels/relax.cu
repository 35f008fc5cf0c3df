// Draws one control (x) at one key (y) toward its neighbours' motion. A control is dropped at all
// keys or at none. Dropped controls, and those without a stencil, are copied.
#include "common.cuh"

constexpr u32 STENCIL = 16;

struct RelaxParameters { u32 width, stencils; float tolerance; };
struct Stencil { u32 home, controls[STENCIL]; float weights[STENCIL]; };

KERNEL relax(RelaxParameters p, const Control* __restrict__ controls,
             const Stencil* __restrict__ stencils, Control* __restrict__ relaxed) {
    const u32 index = thread_x();
    if (index >= p.width) return;
    const Control* now = controls + blockIdx.y * p.width;
    Control control = now[index];
    if (index < p.stencils && control.state >= HIDDEN) {
        const Stencil& stencil = stencils[index];
        const Control* home = controls + stencil.home * p.width;
        const Vec3 own = control.position - home[index].position;
        Vec3 pull = {};
        for (u32 rank = 0; rank < STENCIL; rank++) {
            const u32 other = stencil.controls[rank];
            const float weight = now[other].state >= HIDDEN ? stencil.weights[rank] : 0.0f;
            pull = pull + weight * (now[other].position - home[other].position - own);
        }
        const Vec3 excess = (1.0f / p.tolerance) * pull;
        control.position = control.position + (1.0f - 1.0f / (1.0f + dot(excess, excess))) * pull;
    }
    relaxed[blockIdx.y * p.width + index] = control;
}
