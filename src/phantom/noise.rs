//! Seeded patterns that are functions of position, so that they look the same at every size.

/// A pattern of values between -1 and 1 that varies over about one unit.
#[derive(Debug, Clone, Copy)]
pub(super) struct Noise(pub u32);

impl Noise {
    /// An unrelated pattern.
    pub(super) fn other(self, index: u32) -> Self {
        Self(self.0.wrapping_mul(31).wrapping_add(index.wrapping_mul(0x632B_E5AB)))
    }

    /// An independent value at each whole position.
    #[inline(always)]
    pub(super) fn white(self, x: i32, y: i32) -> f32 {
        let mut bits = (x as u32).wrapping_mul(0x9E37_79B1) ^ (y as u32).wrapping_mul(0x85EB_CA77);
        bits = (bits ^ self.0 ^ (bits >> 15)).wrapping_mul(0x2C1B_3C6D);
        bits = (bits ^ (bits >> 13)).wrapping_mul(0x297A_2D39);
        (bits ^ (bits >> 16)) as i32 as f32 / i32::MAX as f32
    }

    pub(super) fn smooth(self, [x, y]: [f32; 2], frequency: f32) -> f32 {
        // Turned, so that the lattice does not line up with the pixels.
        let ((left, across), (top, down)) =
            (split((0.8 * x + 0.6 * y) * frequency), split((0.8 * y - 0.6 * x) * frequency));
        let ease = |share: f32| share * share * (3.0 - 2.0 * share);
        let (across, down) = (ease(across), ease(down));
        let row = |y| self.white(left, y) * (1.0 - across) + self.white(left + 1, y) * across;
        row(top) * (1.0 - down) + row(top + 1) * down
    }

    /// Three octaves, from `frequency` up.
    pub(super) fn cloudy(self, at: [f32; 2], frequency: f32) -> f32 {
        0.6 * self.smooth(at, frequency)
            + 0.35 * self.other(1).smooth([at[1], at[0]], frequency * 2.3)
            + 0.2 * self.other(2).smooth(at, frequency * 5.1)
    }

    /// 1 on winding lines of about `width` periods, falling to 0 between them.
    pub(super) fn veins(self, at: [f32; 2], frequency: f32, width: f32) -> f32 {
        (1.0 - self.cloudy(at, frequency).abs() / width).max(0.0)
    }

    /// The way from the nearest of some scattered centres, in cells, and how far inside its cell
    /// the position is.
    pub(super) fn cell(self, [x, y]: [f32; 2], frequency: f32) -> ([f32; 2], f32) {
        let ((column, across), (row, down)) = (split(x * frequency), split(y * frequency));
        let (mut way, mut nearest, mut second) = ([0.0; 2], f32::MAX, f32::MAX);
        for neighbour in 0..9 {
            let (right, below) = (neighbour % 3 - 1, neighbour / 3 - 1);
            let centre = |noise: Self| 0.5 + 0.45 * noise.white(column + right, row + below);
            let dx = across - right as f32 - centre(self);
            let dy = down - below as f32 - centre(self.other(1));
            let squared = dx * dx + dy * dy;
            second = second.min(squared.max(nearest));
            if squared < nearest {
                (way, nearest) = ([dx, dy], squared);
            }
        }
        (way, second.sqrt() - nearest.sqrt())
    }
}

/// The whole part, rounded down, and the rest.
#[inline(always)]
fn split(value: f32) -> (i32, f32) {
    let whole = value as i32 - i32::from(value < 0.0);
    (whole, value - whole as f32)
}
