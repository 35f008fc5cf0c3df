// Put in front of every shader of the tracker. Planes are laid out as in
// src/perceive/flow/plane.rs, with a margin, and one frame's follows another's.

const MARGIN: i32 = 12;
const TISSUE: f32 = 0.0;
const OUTSIDE: f32 = -1.0;
const CONTRAST: f32 = 0.05;
const DARK: f32 = 30.0;
// The side of the flow's patches, and their spacing.
const PATCH: i32 = 8;
const STEP: i32 = 4;

// What the search knows of one patch. `texture` is the symmetric matrix [xx, xy, yy].
struct Found { texture: vec3f, error: f32, shift: vec2f }

fn stride(size: vec2i) -> i32 {
    return size.x + 2 * MARGIN;
}

fn cell(size: vec2i, frame: i32, pixel: vec2i) -> i32 {
    return (frame * (size.y + 2 * MARGIN) + pixel.y + MARGIN) * stride(size) + pixel.x + MARGIN;
}

// The first cell of a square, moved if need be to stay within the margin.
fn square(size: vec2i, frame: i32, corner: vec2i, side: i32) -> i32 {
    return cell(size, frame, clamp(corner, vec2i(-MARGIN), size + MARGIN - side));
}

// The pixel of a thread that fills a plane, margin included. Spare threads get a row beyond it.
fn padded_pixel(size: vec2i, thread: u32) -> vec2i {
    return vec2i(i32(thread) % stride(size), i32(thread) / stride(size)) - MARGIN;
}

fn is_inside(size: vec2i, pixel: vec2i) -> bool {
    return all(pixel >= vec2i(0)) && all(pixel < size);
}

fn within(size: vec2i, pixel: vec2i) -> vec2i {
    return clamp(pixel, vec2i(0), size - 1);
}

fn patches(size: vec2i) -> vec2i {
    return (size + STEP - 1) / STEP;
}

fn patch_corner(place: vec2i) -> vec2i {
    return place * STEP - 2;
}

// The index in a grid with no margin; its edge continues outward.
fn entry(grid: vec2i, frame: i32, place: vec2i) -> i32 {
    let inside = within(grid, place);
    return (frame * grid.y + inside.y) * grid.x + inside.x;
}

fn gap_squared(a: vec2f, b: vec2f) -> f32 {
    return dot(a - b, a - b);
}

// Solves (texture + firmness in every direction) x = pull.
fn solve(texture: vec3f, firmness: f32, pull: vec2f) -> vec2f {
    let m = texture + vec3f(firmness, 0.0, firmness);
    return vec2f(m.z * pull.x - m.y * pull.y, m.x * pull.y - m.y * pull.x) / max(m.x * m.z - m.y * m.y, 1e-12);
}

// The upper left, upper right, lower left and lower right value, blended.
fn bilinear(corners: vec4f, rest: vec2f) -> f32 {
    let rows = corners.xz + (corners.yw - corners.xz) * rest.x;
    return rows.x + (rows.y - rows.x) * rest.y;
}

// A pixel's contrast to its surround, between -1 and 1.
fn saturated(value: f32, surround: f32) -> f32 {
    let difference = value - surround;
    return difference / (abs(difference) + CONTRAST * (surround + DARK));
}

// Rounded down. The limit keeps sums with the result from overflowing.
fn whole(at: vec2f) -> vec2i {
    return vec2i(floor(clamp(at, vec2f(-1e6), vec2f(1e6))));
}

fn limited(step: vec2f, most: f32) -> vec2f {
    return clamp(step, vec2f(-most), vec2f(most));
}
