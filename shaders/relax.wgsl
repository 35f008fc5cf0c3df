// Draws one control (x) at one key (y) toward its neighbours' motion. A control is dropped at all
// keys or at none. Dropped controls, and those without a stencil, are copied.

const STENCIL: u32 = 16;

struct Parameters { width: u32, stencils: u32, tolerance: f32 }
struct Stencil { home: u32, controls: array<u32, STENCIL>, weights: array<f32, STENCIL> }

@group(0) @binding(0) var<uniform> p: Parameters;
@group(0) @binding(1) var<storage> controls: array<Control>;
@group(0) @binding(2) var<storage> stencils: array<Stencil>;
@group(0) @binding(3) var<storage, read_write> relaxed: array<Control>;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.width { return; }
    let now = id.y * p.width;
    var control = controls[now + id.x];
    if id.x < p.stencils && control.state >= HIDDEN {
        let home = stencils[id.x].home * p.width;
        let own = control.position - controls[home + id.x].position;
        var pull = vec3f(0.0);
        for (var rank = 0u; rank < STENCIL; rank++) {
            let other = stencils[id.x].controls[rank];
            let weight = select(0.0, stencils[id.x].weights[rank], controls[now + other].state >= HIDDEN);
            pull += weight * (controls[now + other].position - controls[home + other].position - own);
        }
        let excess = pull / p.tolerance;
        control.position += (1.0 - 1.0 / (1.0 + dot(excess, excess))) * pull;
    }
    relaxed[now + id.x] = control;
}
